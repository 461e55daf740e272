"""Keeps a spreadsheet from running a cell's text as a formula."""

import re

# Apostrophes that were there already get one more, so that `unescaped` can tell them from ours.
_FORMULA = re.compile(r"[' ]*[=+\-@\t\r]")
_RUNNABLE = re.compile(r"\s*([=@']|[+-].*[(|!])", re.S)
_NEGATIVE = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def escaped(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) and not _NEGATIVE.fullmatch(cell) else cell


def defused(cell: str) -> str:
    """Escape only what could run, for tables that scripts read too: +/+ stays as it is."""
    return escaped(cell) if _RUNNABLE.match(cell) else cell


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and escaped(cell[1:]) == cell else cell
