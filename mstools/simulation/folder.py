"""Writes a simulated study as a folder that appears whole or not at all."""

import re
from pathlib import Path

import numpy as np

from mstools.core.errors import MsError
from mstools.core.parallel import Progress
from mstools.simulation.curves import as_maldi, as_raman
from mstools.simulation.mzml import write_mzml
from mstools.simulation.study import Design, Population, Sample, class_names
from mstools.store.scratch import temporary, writing

NOTICE = "This study is simulated. Nothing in it was measured."
_OURS = re.compile(r"sim\d+-\d+(-\d+\.(mzML|txt)|\.imzML|\.ibd|\.geojson)")


def write_study(name: str, design: Design, command: str, progress: Progress) -> None:
    target = Path(name).resolve()
    if target.exists() and not _replaceable(target):
        raise MsError("it exists and holds more than a simulated study", "name a new folder", name)
    population = Population(design)
    with writing(name), temporary(target.parent) as scratch:
        (folder := scratch / "study").mkdir()
        if design.image:
            from mstools.simulation.slides import write_slides

            sheet = write_slides(folder, population, design.image, progress)
        else:
            sheet = _write_runs(folder, population, progress)
        for file, lines in (("samples.csv", sheet), ("README.txt", _notice(population, command))):
            (folder / file).write_text("\n".join(lines) + "\n", "utf-8", "replace")
        if target.exists():
            target.rename(scratch / "replaced")
        folder.rename(target)


def _write_runs(folder: Path, population: Population, progress: Progress) -> list[str]:
    """Write a file for each patient and replicate, and return the sheet's lines."""
    design, sheet = population.design, [["file", "label", "group", "site"]]
    random = np.random.default_rng([4, design.seed])
    for sample in progress(population.samples(), design.groups * design.replicates, "Simulating"):
        suffix = "txt" if design.kind == "raman" else "mzML"
        path = folder / f"{sample.group}-{sample.replicate}.{suffix}"
        if design.kind == "raman":
            _write_columns(path, as_raman(sample, random))
        elif design.kind == "maldi":
            write_mzml(path, as_maldi(sample, random), profile=True)
        else:
            write_mzml(path, sample)
        sheet.append([path.name, sample.label, sample.group, f"site{sample.site + 1}"])
    return [",".join(cells if design.sites > 1 else cells[:-1]) for cells in sheet]


def _write_columns(path: Path, sample: Sample) -> None:
    points = np.column_stack([sample.positions[0], sample.intensities[0]]).astype(int)
    lines = "%d\t%d\n" * len(points) % tuple(points.ravel().tolist())
    path.write_text(f"# {NOTICE}\nRaman shift (cm-1)\tIntensity\n{lines}", "utf-8")


def _notice(population: Population, command: str) -> list[str]:
    design, places = population.design, population.positions[population.markers]
    names, axis = class_names(design.classes), "shift" if design.kind == "raman" else "m/z"
    title = f"Planted markers ({axis}, class in which it is raised):"
    markers = (f"{at}\t{names[c]}" for at, c in zip(places, population.raised_in, strict=True))
    return [NOTICE, f"Made by: {command}", "", title, *markers]


def _replaceable(folder: Path) -> bool:
    """Allow an empty folder, or one with only what an earlier run wrote."""
    if not folder.is_dir() or folder == Path.cwd():
        return False
    files = {path.name for path in folder.iterdir()}
    others = [name for name in files - {"samples.csv", "README.txt"} if not _OURS.fullmatch(name)]
    notice = folder / "README.txt"
    return not files or (
        not others and notice.is_file() and notice.read_bytes().startswith(NOTICE.encode())
    )
