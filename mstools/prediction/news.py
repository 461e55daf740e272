"""Answers the inputs that a state lacks, and records what became of each."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from mstools.core.errors import DeferredError, MsError, UsageError
from mstools.core.parallel import Workers
from mstools.core.record import record
from mstools.prediction.answers import Predictor
from mstools.prediction.finishing import Finish
from mstools.prediction.results import results_in
from mstools.prediction.settling import of_still_files
from mstools.readers import marked_by
from mstools.readers.inputs import Input
from mstools.readers.places import acquisition, real_path
from mstools.readers.stamps import Stamp, contexts_of, digest_of, stamp_of, unless_unsettled
from mstools.steps import kind_of
from mstools.store.state import ANSWERED, DEFERRED, Known, Result, State

# Work is recorded in lots, which bounds the temporary files, and what a kill undoes.
_LOT_FILES, _LOT_BYTES = 4096, 1 << 30
_DIGEST_FILES, _DIGEST_BYTES = 1024, 1 << 25


@record
class _File:
    item: Input
    path: bytes
    stamp: Stamp
    context: str
    answer: Known | None
    trouble: Known | None
    digest: str = ""

    @property
    def trusted(self) -> str:
        return "" if self.stamp.fresh else self.stamp.text

    def same_stamp(self, known: Known | None) -> bool:
        return known is not None and known.stamp == self.stamp.text != ""


def check_independent(predictor: Predictor) -> None:
    for step in predictor.bundle.recipe.steps:
        if kind_of(step.name).joint:
            raise MsError(
                f"its step '{step.name}' makes an answer depend on the files that come along",
                "train without it for --state, or run each whole batch without --state",
            )
    if predictor.bundle.recipe.embedding:
        raise UsageError("it takes embeddings, and --state takes raw files", "leave out --state")


def in_doubt(found: Sequence[Input], added: Sequence[str], pending: Sequence[str]) -> bool:
    """Say whether a whole search might disagree with one that looked only near `added` files.

    They may replace a `pending` input, as its namesake or by making its folder a vendor's. And a
    folder that is only named like a vendor's passes for one while its spectra are overlooked.
    """
    waiting = [Path(real_path(path)) for path in pending]
    stems, above = {*map(_stem, waiting)}, {own for path in waiting for own in path.parents}
    for name in added if waiting else ():
        path = Path(real_path(name))
        marks_above = path.parent in above and acquisition(name) != name
        if marks_above or not stems.isdisjoint(map(_stem, (path, *path.parents))):
            return True
    return any(map(_unmarked_folder, {item.path for item in found} - {*pending}))


def _stem(path: Path) -> tuple[Path, str]:
    return path.parent, path.name.partition(".")[0]


def _unmarked_folder(path: str) -> bool:
    try:
        return not marked_by(os.listdir(path))
    except OSError:
        return False


@record
class News:
    state: State
    setup: int
    predictor: Predictor
    finish: Finish
    settle: float
    workers: Workers

    def answer(
        self, inputs: Sequence[Input], named: Sequence[str], everything: bool
    ) -> tuple[dict[int, Result], list[str]]:
        """Return what is to be shown, and the paths to try again even if nothing changes.

        Other commands may share the state. This one's are its inputs, and all below `named` paths.
        Unless `inputs` are `everything` there, the others are as they were.
        """
        paths, due, pending = [os.fsencode(real_path(item.path)) for item in inputs], [], []
        roots = tuple(os.path.join(os.fsencode(os.path.realpath(name)), b"") for name in named)

        def below(path: bytes) -> bool:
            return os.path.join(path, b"").startswith(roots)

        answers, troubles = self.state.known(self.setup, None if everything else paths)
        for item, path, context in zip(inputs, paths, contexts_of(inputs), strict=True):
            stamp = stamp_of(item.path, self.predictor.axis_file)
            file = _File(item, path, stamp, context, answers.get(path), troubles.pop(path, None))
            known = file.answer
            if known and not stamp.text:
                continue  # it was answered, and has been cleared away since
            if file.trouble or not (known and file.same_stamp(known) and known.context == context):
                due.append(file)
        over = [own.id for path, own in troubles.items() if below(path) and _is_over(path, own)]
        self.state.record(self.setup, ended=over)
        for lot in _lots(due, _LOT_FILES, _LOT_BYTES * self.workers.jobs):
            pending += self._answer(self._digested(lot))
        unshown, own = self.state.unshown(self.setup).items(), set(paths)
        return {n: each for n, each in unshown if each.path in own or below(each.path)}, pending

    def _digested(self, files: list[_File]) -> list[_File]:
        """A file that is only touched, or copied over itself, keeps its digest and its answer."""
        files = [replace(f, item=unless_unsettled(f.item, f.stamp, self.settle)) for f in files]
        digests = {
            file.path: known.digest
            for file in files
            for known in (file.answer, file.trouble)
            if known and known.digest and file.same_stamp(known)
        }
        unread = [f for f in files if f.path not in digests and (f.answer or not _deferred(f.item))]
        lots = list(_lots(unread, _DIGEST_FILES, _DIGEST_BYTES))
        tasks = [[os.path.abspath(file.item.path) for file in lot] for lot in lots]
        found = self.workers.map(_digests, self.predictor.axis_file, tasks, "hashing")
        digests |= zip((file.path for file in unread), chain.from_iterable(found), strict=True)
        return [replace(file, digest=digests.get(file.path, "")) for file in files]

    def _answer(self, files: list[_File]) -> list[str]:
        same = [file for file in files if _unchanged(file)]
        self.state.record(
            self.setup,
            stamps=[(file.trusted, file.answer.id) for file in same if file.answer],
            ended=[file.trouble.id for file in same if file.trouble],
            again=[file.answer.id for file in same if file.answer and file.trouble],
        )
        pending = [file.item.path for file in files if file.stamp.fresh]
        new, failure = {file.item.name: file for file in files if not _unchanged(file)}, None
        stamped = [(file.item, file.stamp) for file in new.values()]
        for table in of_still_files(self.predictor, stamped, self.workers):
            if isinstance(table, MsError):
                failure = table
                continue
            results, stamps, ended = [], [], []
            for name, result in results_in(table, self.finish, failure):
                file = new[name]
                result = result._replace(
                    path=file.path,
                    stamp=file.trusted,
                    digest=file.digest,
                    context=file.context,
                    modified=file.stamp.modified,
                )
                pending += [file.item.path] * (result.outcome != ANSWERED)
                if file.trouble and _same_trouble(file.trouble, result):
                    stamp = result.stamp if file.digest == file.trouble.digest else ""
                    stamps.append((stamp, file.trouble.id))
                    continue
                results.append(result)
                ended += [file.trouble.id] if file.trouble else []
            self.state.record(self.setup, results, stamps, ended)
            failure = None
        return list(dict.fromkeys(pending))


def _deferred(item: Input) -> bool:
    return isinstance(item.error, DeferredError)


def _is_over(path: bytes, trouble: Known) -> bool:
    """For what is no input now: a folder that can be read again, or a copy that was renamed."""
    return trouble.outcome == DEFERRED or os.path.lexists(path)


def _unchanged(file: _File) -> bool:
    known = file.answer
    return known is not None and known.digest == file.digest != "" and known.context == file.context


def _same_trouble(known: Known, result: Result) -> bool:
    """A file that keeps growing is reported once."""
    alike = known.digest == result.digest and known.message == result.message
    return known.outcome == result.outcome and (alike or known.outcome == DEFERRED)


def _digests(axis_file: str | None, paths: list[str]) -> list[str]:
    return [digest_of(path, axis_file) for path in paths]


def _lots(files: list[_File], most_files: int, most_bytes: int) -> Iterator[list[_File]]:
    lot, size = [], 0
    for file in files:
        lot.append(file)
        size += file.stamp.size
        if len(lot) == most_files or size >= most_bytes:
            yield lot
            lot, size = [], 0
    yield from [lot] if lot else []
