"""The man pages, completions and specification are complete and current."""

import re
import runpy
import shutil
import subprocess
import tomllib

import h5py
import pytest

from mstools.models import MODELS
from mstools.steps import STEPS
from tests.manual.pages import FENCED, PAGES, ROOT, blocks_in, read, spans_in
from tests.manual.warm import COMMANDS
from tests.shell import MatrixFile


def test_generated_files_are_current():
    expected = runpy.run_path(str(ROOT / "docs/generate.py"))["generated"]()
    assert {*ROOT.glob("man/*"), *ROOT.glob("completions/*/*")} == set(expected)
    stale = [path.name for path, text in expected.items() if path.read_text("utf-8") != text]
    assert not stale, "run `make generate`"


def test_every_command_is_a_script():
    assert set(tomllib.loads(read("pyproject.toml"))["project"]["scripts"]) == set(COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_page_is_complete_and_renders(name):
    page = read(f"man/{name}.1")
    for section in ("NAME", "DESCRIPTION", "EXAMPLES", "EXIT STATUS", "SEE ALSO"):
        assert f"\n.SH {section}\n" in page
    for section in ("SYNOPSIS", "OPTIONS"):
        assert f'\n.SH {section}\n.\\" BEGIN generated {section.lower()}\n' in page
    assert "sh" in [block.language for block in blocks_in(f"man/{name}.1")]
    if not shutil.which("groff"):
        pytest.skip("groff is not installed")
    done = subprocess.run(
        ["groff", "-man", "-Tutf8", "-ww", "-z"], input=page, text=True, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("page", [page for page in PAGES if page.endswith(".md")])
def test_links_and_paths_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", FENCED.sub("", read(page))):
        path = (ROOT / page).parent / (target or ROOT / page)
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", read(path).lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in titles]
    paths = [span for span in spans_in(page) if re.fullmatch(r"[a-z_]+/[a-z_/]+\.py", span)]
    assert [p for p in paths if not ((ROOT / p).exists() or (ROOT / "mstools" / p).exists())] == []


def test_specification_names_every_step_and_model():
    text = read("docs/file-formats.md")
    assert [name for name in (*STEPS, *MODELS) if f"`{name}`" not in text] == []


def test_specified_digests_are_those_in_the_files(study):
    code = {}
    for language, text in blocks_in("docs/file-formats.md"):
        exec(text * (language == "python"), code)
    for name in ("study.h5", "model.h5"):
        with h5py.File(study.folder / name) as file:
            assert code["text_digest"](file) == file["uns/mstools/digest"].asstr()[()]
    matrix = MatrixFile(study.folder / "study.h5")
    first = int(matrix.positions[0] / 0.1)
    assert [code["row_digest"](row.tolist(), first) for row in matrix.x] == matrix.obs["digest"]
