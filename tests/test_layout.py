"""Imports point one way, and only the commands know of click and rich."""

import ast
from pathlib import Path

import pytest

import mstools

ROOT = Path(mstools.__file__).parent
LAYERS = [
    {"cli", "api"},
    {"reports"},
    {"training"},
    {"explain"},
    {"prediction", "editing", "simulation"},
    {"evaluation"},
    {"models", "imaging"},
    {"steps", "binning", "splitting"},
    {"store", "readers"},
    {"core"},
]
FOLDERS = sorted(path.parent.name for path in ROOT.glob("*/__init__.py"))


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("folder", FOLDERS)
def test_imports_point_downwards(folder):
    level = next(n for n, layer in enumerate(LAYERS) if folder in layer)
    allowed = {folder, "__version__"}.union(*LAYERS[level + 1 :])
    assert {name[1] for name in imports(folder) if name[0] == "mstools"} <= allowed


@pytest.mark.parametrize("folder", FOLDERS)
def test_banned_libraries(folder):
    banned = {"pickle", "joblib", "anndata", "pandas"}
    if folder != "cli":
        banned |= {"click", "rich"}
    assert not banned & {name[0] for name in imports(folder)}
