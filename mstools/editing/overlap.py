"""What the inputs of a join have in common: file names, rows, spectra and groups."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted, listing
from mstools.core.matrix import default_groups, named_groups
from mstools.core.table import Table, Text, distinct, numbers, text

log = logging.getLogger(__name__)
Digests = dict[int, int]  # by spectrum


def told_apart(tables: Sequence[Table], names: Sequence[str]) -> list[Table]:
    """Where different files share a name, put the matrix's name before each."""
    uses = Counter(file for obs in tables for file in text(obs, "file").present())
    versions: dict[str, list[tuple[str, Digests]]] = defaultdict(list)
    homes: list[dict[str, str]] = []
    for obs, name in zip(tables, names, strict=True):
        shared = _digests(obs, [file for file in text(obs, "file").names if uses[file] > 1])
        homes.append({file: _home(versions[file], own, name) for file, own in shared.items()})
    if not (clashing := {file for file, known in versions.items() if len(known) > 1}):
        return list(tables)
    log.warning(
        f"different files share {counted(len(clashing), 'name')}, such as {min(clashing)}; "
        "each now starts with its matrix's name, and so do their default groups"
    )
    return [
        with_files(obs, {file: f"{home}/{file}" for file, home in own.items() if file in clashing})
        for obs, own in zip(tables, homes, strict=True)
    ]


def _home(versions: list[tuple[str, Digests]], digests: Digests, name: str) -> str:
    """Return the first matrix whose file of this name may be the same file."""
    for home, known in versions:
        if all(known.get(number, digest) == digest for number, digest in digests.items()):
            known.update(digests)
            return home
    versions.append((name, digests))
    return name


def _digests(obs: Table, files: list[str]) -> dict[str, Digests]:
    rows = text(obs, "file").coded_by(files) >= 0
    columns = (obs[name][rows].tolist() for name in ("file", "spectrum", "digest"))
    found: dict[str, Digests] = defaultdict(dict)
    for file, number, digest in zip(*columns, strict=True):
        found[file][number] = digest
    return found


def with_files(obs: Table, renamed: dict[str, str]) -> Table:
    files, groups = text(obs, "file"), text(obs, "group")
    result = obs | {"file": Text.of(renamed.get(name, name) for name in files.names)[files.codes]}
    for independent in (False, True):
        default = default_groups(obs, independent).coded_by(groups.names) == groups.codes
        given = text(result, "group")
        given = Text(np.where(default, -1, given.codes), given.names)
        result["group"] = given.or_else(default_groups(result, independent))
    return result


def first_copies(obs: Table, inputs: Text) -> Array:
    """Mark the rows to keep: a row that several inputs hold is kept once."""
    files, spectra, digests = text(obs, "file"), numbers(obs, "spectrum"), numbers(obs, "digest")
    copies, first = distinct(files.codes, spectra, digests)
    original = first[copies]
    for name in ("label", "group"):
        cells = text(obs, name)
        if (differs := cells.codes != cells.codes[original]).any():
            pair = np.array([original[row := int(differs.argmax())], row])
            (one, other), (here, there) = cells[pair].tolist(), inputs[pair].tolist()
            raise MsError(
                f"spectrum {spectra[row]} of {files[pair].tolist()[0]} has the {name} '{other}', "
                f"but '{one}' in {here}",
                "make them agree, or drop one, with ms-label",
                there,
            )
    staying: Array = original == np.arange(len(original))
    if repeated := int((~staying).sum()):
        log.warning(f"left out {counted(repeated, 'row')} that an earlier input holds too")
    return staying


def report_shared(obs: Table, inputs: Text) -> None:
    digests, groups = numbers(obs, "digest"), text(obs, "group")
    if copied := len(_in_several(digests, inputs, digests != 0)):
        log.warning(
            f"several inputs hold {counted(copied, 'spectrum')} under different names; "
            "ms-split will keep the copies together"
        )
    if len(shared := _in_several(groups.codes, inputs, named_groups(obs))):
        log.warning(
            f"several inputs name {counted(len(shared), 'group')} alike, each now one patient: "
            + listing(Text(shared, groups.names).present(), 3)
        )


def _in_several(keys: Array, inputs: Text, among: Array) -> Array:
    keys = keys[among]
    values, counts = np.unique(keys[distinct(keys, inputs.codes[among])[1]], return_counts=True)
    several: Array = values[counts > 1]
    return several
