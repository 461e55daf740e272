"""What matrices and bundles share: a versioned HDF5 file with rows described and JSON records."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mstools import __version__
from mstools.core.errors import MsError
from mstools.core.grid import Grid
from mstools.core.plan import Plan
from mstools.core.recipe import Binning, Recipe, Step
from mstools.core.table import Table, Text, length
from mstools.store import elements
from mstools.store.hdf5 import new_hdf5
from mstools.store.pipes import is_hdf5

HOME = "uns/mstools"
FORMAT_VERSIONS = {"matrix": 1, "bundle": 2}
MAKERS = {"matrix": "ms-bin", "bundle": "ms-train"}

Records = dict[str, Any]


@contextmanager
def create(path: Path, kind: str, obs: Table, records: Records) -> Iterator[h5py.File]:
    with new_hdf5(path) as file:
        elements.write_table(file, "obs", obs, range(length(obs)))
        home = elements.write_group(elements.write_group(file, "uns"), "mstools")
        arrays = elements.write_group(home, "arrays")
        version = str(FORMAT_VERSIONS[kind])
        texts = {"format": kind, "version": version, "writer": f"mstools {__version__}"}
        for name, record in records.items():
            texts[name] = json.dumps(_encoded(record, name, arrays))
        for name, value in {**texts, "digest": _digest(texts, obs)}.items():
            elements.write_string(home, name, value)
        yield file


@contextmanager
def reading() -> Iterator[None]:
    """Report what HDF5 raises for a broken file."""
    try:
        yield
    except (OSError, KeyError, ValueError, RuntimeError, TypeError) as error:
        problem = "cut short" if "truncated" in str(error) else "damaged"
        raise MsError(f"the file is {problem}", "copy it or make it again") from None


def kind_of(path: Path) -> str | None:
    """Return "matrix", "bundle", or None for any other file."""
    if not path.is_file() or not is_hdf5(path):
        return None
    with reading(), h5py.File(path, locking=False) as file:
        return _text(file[HOME]["format"]) if HOME in file else None


def _text(scalar: h5py.Dataset) -> str:
    return str(scalar[()], "utf-8")


@contextmanager
def open_as(path: Path, kind: str) -> Iterator[tuple[h5py.File, Table, Records]]:
    found = kind_of(path)
    if found != kind:
        what = f"a {found}, not a {kind}" if found in MAKERS else f"not an mstools {kind}"
        raise MsError(f"this is {what}", f"give the output of {MAKERS[kind]}")
    # A file that is never changed in place needs no lock, which some NFS mounts refuse.
    with h5py.File(path, locking=False, rdcc_nbytes=0) as file:
        with reading():
            home = file[HOME]
            texts = {n: _text(home[n]) for n in home if n not in ("arrays", "kept")}
            if int(texts["version"]) > FORMAT_VERSIONS[kind]:
                raise MsError(
                    f"format version {texts['version']} is newer than this mstools reads",
                    f"upgrade to {texts['writer']} or later",
                )
            obs = elements.read_table(file["obs"])
            if texts.pop("digest") != _digest(texts, obs):
                raise MsError("its labels or recipe were damaged or edited", "make it again")
            records = {
                name: _decoded(json.loads(value), home["arrays"])
                for name, value in texts.items()
                if name not in ("format", "version", "writer")
            }
        yield file, obs, records


def _digest(texts: dict[str, str], obs: Table) -> str:
    """Checksum the text, which HDF5's own checksums do not cover."""
    names = [[key, column.names if isinstance(column, Text) else []] for key, column in obs.items()]
    return f"{zlib.crc32(json.dumps([sorted(texts.items()), names]).encode()):08x}"


def _encoded(value: Any, name: str, arrays: h5py.Group) -> Any:
    """Return `value` as JSON data, with each array stored in `arrays` and replaced by its name."""
    if isinstance(value, np.ndarray):
        elements.write_array(arrays, name, value)
        return {"$array": name}
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _encoded(item, f"{name}.{key}", arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encoded(item, f"{name}.{at}", arrays) for at, item in enumerate(value)]
    return value


def _decoded(value: Any, arrays: h5py.Group) -> Any:
    if isinstance(value, list):
        return [_decoded(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        return arrays[value["$array"]][...]
    return {key: _decoded(item, arrays) for key, item in value.items()}


def recipe_from(record: Records) -> Recipe:
    options = record["binning"].items()
    binning = Binning(**{key: tuple(v) if isinstance(v, list) else v for key, v in options})  # type: ignore[arg-type]
    return Recipe(binning, Grid(**record["grid"]), tuple(Step(**step) for step in record["steps"]))


def plan_from(record: Records | None) -> Plan | None:
    return Plan(**record) if record else None
