"""Keeps a spreadsheet from running a cell's text as a formula."""

import re

# Apostrophes that were there already get one more, so that `unescaped` can tell them from ours.
_FORMULA = re.compile(r"[' ]*[=+\-@\t\r]")
_NEGATIVE = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def escaped(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) and not _NEGATIVE.fullmatch(cell) else cell


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and escaped(cell[1:]) == cell else cell
