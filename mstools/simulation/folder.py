"""Writes a simulated study as a folder that appears whole or not at all."""

import re
from pathlib import Path

from mstools.core.errors import MsError
from mstools.simulation.mzml import write_mzml
from mstools.simulation.study import Design, Population, class_names
from mstools.store.scratch import temporary, writing

NOTICE = "This study is simulated. Nothing in it was measured."
_OURS = re.compile(r"sim\d+-\d+(-\d+\.mzML|\.imzML|\.ibd|\.geojson)")


def write_study(name: str, design: Design, command: str) -> None:
    target = Path(name).resolve()
    if target.exists() and not _replaceable(target):
        raise MsError("it exists and holds more than a simulated study", "name a new folder", name)
    population, names = Population(design), class_names(design.classes)
    with writing(name), temporary(target.parent) as scratch:
        (folder := scratch / "study").mkdir()
        if design.image:
            from mstools.simulation.slides import write_slides

            sheet = write_slides(folder, population, design.image)
        else:
            sheet = _write_runs(folder, population)
        markers = zip(population.mz[population.markers], population.raised_in, strict=True)
        notice = [
            NOTICE,
            f"Made by: {command}",
            "",
            "Planted markers (m/z, class in which it is raised):",
        ]
        notice += [f"{mz}\t{names[code]}" for mz, code in markers]
        for file, lines in (("samples.csv", sheet), ("README.txt", notice)):
            (folder / file).write_text("\n".join(lines) + "\n", "utf-8", "replace")
        if target.exists():
            target.rename(scratch / "replaced")
        folder.rename(target)


def _write_runs(folder: Path, population: Population) -> list[str]:
    sheet = ["file,label,group"]
    for sample in population.samples():
        file = f"{sample.group}-{sample.replicate}.mzML"
        write_mzml(folder / file, sample)
        sheet.append(f"{file},{sample.label},{sample.group}")
    return sheet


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
