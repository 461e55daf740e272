"""Saved progress: one file for each fit, named by a digest of its rows and settings."""

import json
import logging
import time
import zipfile
from pathlib import Path

import numpy as np

from mstools.core.recipe import Params, State
from mstools.store.pipes import output
from mstools.store.scratch import writing

log = logging.getLogger(__name__)
# Saving waits this many times as long as it last took, and so costs a twentieth of the time.
_WAIT = 20
_NOTES = "notes"


class Checkpoints:
    def __init__(self, folder: str) -> None:
        self.folder, self._used = Path(folder), list[Path]()
        self._due = 0.0

    def load(self, digest: str) -> tuple[State, Params] | None:
        """Return what was saved for a fit. Later saves are for this fit."""
        with writing(str(self.folder)):
            self.folder.mkdir(exist_ok=True)
        path, first = self.folder / f"fit-{digest}.npz", not self._used
        self._used.append(path)
        self._due = time.monotonic() + 1
        if not path.exists():
            if first and any(self.folder.glob("fit-*.npz")):
                log.warning(f"{self.folder} is from other rows or settings; starting afresh")
            return None
        try:
            with np.load(path) as saved:
                arrays = dict(saved)
        except (zipfile.BadZipFile, EOFError, ValueError):
            log.warning(f"{path} is damaged; starting that fit afresh")
            return None
        return arrays, json.loads(arrays.pop(_NOTES).item())

    @property
    def due(self) -> bool:
        return time.monotonic() > self._due

    def save(self, arrays: State, notes: Params) -> None:
        start = time.monotonic()
        with output(str(self._used[-1])) as path, open(path, "wb") as file:
            np.savez(file, **arrays, **{_NOTES: json.dumps(notes)})  # type: ignore[arg-type]
        now = time.monotonic()
        self._due = now + max(_WAIT * (now - start), 1)

    def clear(self) -> None:
        """Remove what this run saved, once its bundle is written."""
        for path in self._used:
            path.unlink(missing_ok=True)
