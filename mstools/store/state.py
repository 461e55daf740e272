"""The state file: SQLite, with every answer that ms-predict --state has given.

A run from cron usually needs no more than this and a survey, so it imports nothing heavy.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from mstools.core.errors import MsError

ANSWERED, DEFERRED, FAILED = "answered", "deferred", "failed"
_APPLICATION, _VERSION = int.from_bytes(b"mstl", "big"), 1
_PATIENCE_SECONDS = 15 * 60
_DAMAGED = "the file is damaged", "restore it from a backup, or start a new one"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE setups (id INTEGER PRIMARY KEY, model TEXT, options TEXT, facts TEXT,
    UNIQUE (model, options));
CREATE TABLE results (id INTEGER PRIMARY KEY, setup INTEGER, time REAL, shown INTEGER,
    path BLOB, stamp TEXT, digest TEXT, context TEXT, outcome TEXT, message BLOB, modified REAL,
    spectra INTEGER, rejected INTEGER, signal REAL, shift REAL, distance REAL, lines TEXT);
CREATE INDEX paths ON results (setup, path);
CREATE INDEX unshown ON results (setup) WHERE NOT shown;
CREATE TABLE surveys (command TEXT PRIMARY KEY, digest TEXT, pending TEXT);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {_VERSION};
COMMIT;
"""


class Known(NamedTuple):
    """What is needed of a result to tell whether its file has changed."""

    id: int
    stamp: str
    digest: str
    context: str
    outcome: str
    message: bytes


class Result(NamedTuple):
    """What became of one input. docs/file-formats.md describes the fields."""

    path: bytes
    stamp: str
    digest: str
    context: str
    outcome: str
    message: bytes
    modified: float | None
    spectra: int
    rejected: int
    signal: float | None
    shift: float | None
    distance: float | None
    lines: str


class Setup(NamedTuple):
    model: str
    options: str
    facts: dict[str, Any]


class State:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection

    def setup(self, setup: Setup) -> int:
        """Return the number of a model with the options that shape its answers."""
        with self._sql:
            self._sql.execute(
                "INSERT OR IGNORE INTO setups VALUES (NULL, ?, ?, ?)",
                (setup.model, setup.options, json.dumps(setup.facts)),
            )
        query = "SELECT id FROM setups WHERE model = ? AND options = ?"
        return int(self._sql.execute(query, setup[:2]).fetchone()[0])

    def setups(self) -> dict[int, Setup]:
        rows = self._sql.execute("SELECT * FROM setups ORDER BY id")
        return {row[0]: Setup(row[1], row[2], json.loads(row[3])) for row in rows}

    def known(
        self, setup: int, paths: Iterable[bytes] | None = None
    ) -> tuple[dict[bytes, Known], dict[bytes, Known]]:
        """Return the latest answer, and any failure or deferral since, of these paths or of all."""
        answers: dict[bytes, Known] = {}
        troubles: dict[bytes, Known] = {}
        query = f"SELECT path, {', '.join(Known._fields)} FROM results WHERE "
        asked: list[tuple[str, list[object]]] = [("+setup = ?", [setup])]  # + spares the index
        if paths is not None:
            asked = [("setup = ? AND path = ?", [setup, path]) for path in paths]
        for condition, values in asked:
            for row in self._sql.execute(f"{query}{condition} ORDER BY id", values):
                (answers if row[5] == ANSWERED else troubles)[row[0]] = Known._make(row[1:])
        return answers, troubles

    def record(
        self,
        setup: int,
        results: Iterable[Result] = (),
        stamps: Iterable[tuple[str, int]] = (),
        ended: Iterable[int] = (),
        again: Iterable[int] = (),
    ) -> None:
        """Add results, renew stamps, drop troubles and have answers shown `again`: all or none."""
        now, marks = time.time(), ", ?" * len(Result._fields)
        with self._sql:
            self._sql.executemany("DELETE FROM results WHERE id = ?", zip(ended))
            self._sql.executemany("UPDATE results SET stamp = ? WHERE id = ?", stamps)
            self._sql.executemany("UPDATE results SET shown = 0 WHERE id = ?", zip(again))
            self._sql.executemany(
                f"INSERT INTO results VALUES (NULL, ?, ?, 0{marks})",
                ((setup, now, *result) for result in results),
            )

    def unshown(self, setup: int) -> dict[int, Result]:
        """These include any that a run recorded, and was killed before it could print."""
        query = f"SELECT id, {', '.join(Result._fields)} FROM results INDEXED BY unshown"
        rows = self._sql.execute(f"{query} WHERE setup = ? AND NOT shown ORDER BY id", [setup])
        return {row[0]: Result._make(row[1:]) for row in rows}

    def mark_shown(self, results: Iterable[int]) -> None:
        with self._sql:
            self._sql.executemany("UPDATE results SET shown = 1 WHERE id = ?", zip(results))

    def history(self, lines: bool) -> list[tuple[int, float, Result]]:
        """Return every result, oldest first, with its setup and its time."""
        fields = ", ".join([*Result._fields[:-1], "lines" if lines else "''"])
        rows = self._sql.execute(f"SELECT setup, time, {fields} FROM results ORDER BY id")
        return [(row[0], row[1], Result._make(row[2:])) for row in rows]

    def verify(self) -> None:
        if self._sql.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise MsError(*_DAMAGED)

    def last_survey(self, command: str) -> tuple[str, list[str]]:
        """Return how this command left the inputs, and those that it must try again."""
        query = "SELECT digest, pending FROM surveys WHERE command = ?"
        survey, pending = self._sql.execute(query, [command]).fetchone() or ("", "[]")
        return survey, json.loads(pending)

    def note_survey(self, command: str, survey: str, pending: list[str]) -> None:
        with self._sql:
            self._sql.execute(
                "REPLACE INTO surveys VALUES (?, ?, ?)", (command, survey, json.dumps(pending))
            )


def is_state(path: Path) -> bool:
    with open(path, "rb") as file:
        head = file.read(72)
    return head.startswith(b"SQLite format 3") and head[68:] == _APPLICATION.to_bytes(4, "big")


def own_files(name: str) -> list[str]:
    real = os.path.realpath(name)
    return [real, f"{real}-journal", f"{real}.lock"]


@contextmanager
def read_state(path: Path) -> Iterator[State]:
    # Not read-only: what a killed run left half-written must first be undone.
    with _connected(path, None, "rw") as connection:
        if _is_empty(connection, None):
            raise MsError("no run has used it yet", "run ms-predict --state first")
        yield State(connection)


@contextmanager
def locked_state(name: str) -> Iterator[State]:
    """Wait for other runs to end. The system lifts the lock of one that is killed."""
    if not Path(name).parent.is_dir():
        raise MsError("its folder does not exist", "create the folder first", name)
    with _connected(Path(name), name, "rwc") as connection:
        _is_empty(connection, name)  # nothing is put beside a file that is not ours
        # The lock has a file of its own, so that the state can be listed during a long run.
        with _connected(Path(own_files(name)[-1]), name, "rwc", 0.05) as lock:
            _acquire(lock, name)
            if _is_empty(connection, name):
                connection.executescript(_SCHEMA)
            yield State(connection)


def _acquire(lock: sqlite3.Connection, name: str) -> None:
    """SQLite's own waiting cannot be interrupted, so it is kept short."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
    raise MsError(
        f"another run has held it for {_PATIENCE_SECONDS // 60} minutes",
        "let that one finish, or kill it; nothing is lost either way",
        name,
    )


def _is_empty(connection: sqlite3.Connection, name: str | None) -> bool:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != _APPLICATION:
        raise _foreign(name)
    if version > _VERSION:
        problem = f"format version {version} is newer than this mstools reads"
        raise MsError(problem, "upgrade mstools", name)
    return not tables


def _foreign(name: str | None) -> MsError:
    return MsError("this is not a state file of mstools", "name one that only --state writes", name)


@contextmanager
def _connected(
    path: Path, name: str | None, mode: str, timeout: float = 60
) -> Iterator[sqlite3.Connection]:
    try:
        address = f"{path.absolute().as_uri()}?mode={mode}"
        with closing(sqlite3.connect(address, timeout, uri=True)) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        kind = error.sqlite_errorcode & 0xFF
        if kind == sqlite3.SQLITE_NOTADB:
            raise _foreign(name) from None
        if kind == sqlite3.SQLITE_CORRUPT:
            raise MsError(*_DAMAGED, name) from None
        remedy = "check the disk's space and the folder's permissions; no answer in it is lost"
        raise MsError(str(error), remedy, name) from None
