"""Tables and progress bars for a terminal."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from mstools.core.errors import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS, _REDRAW_SECONDS = 0.5, 0.1
_UNFOLDED = 16  # columns no wider than this, such as numbers, stay on one line
_bars: list["Progress"] = []


def draw(header: Sequence[str], rows: Sequence[Sequence[str]], title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # Text objects keep brackets in labels from being read as markup.
    table = Table(
        box=box.SIMPLE_HEAD, show_edge=False, show_header=any(header), collapse_padding=True
    )
    lines = [[Text(printable(cell)) for cell in line] for line in (header, *rows)]
    widths = [max(cell.cell_len for cell in column) for column in zip(*lines, strict=True)]
    for name, width in zip(lines[0], widths, strict=True):
        table.add_column(name, overflow="fold", no_wrap=width <= _UNFOLDED)
    for line in lines[1:]:
        table.add_row(*line)
    console = Console()
    # On a screen too narrow even for that, the terminal wraps the lines, and nothing is cut off.
    console.width = max(console.width, sum(min(width, _UNFOLDED) + 2 for width in widths) + 1)
    if title:
        console.print(Text(printable(title), "bold"))
    console.print(table, "")


def progress(results: Iterable[Any], total: int, title: str) -> Iterator[Any]:
    """Show a bar on stderr once the work has taken a moment."""
    due = time.monotonic() + _QUIET_SECONDS
    try:
        for done, result in enumerate(results, 1):
            if done < total and time.monotonic() > due:
                bar = _bars[0] if _bars else _new_bar(title, total)
                bar.update(bar.task_ids[0], completed=done, refresh=True)
                due = time.monotonic() + _REDRAW_SECONDS
            yield result
    finally:
        restore()


def _new_bar(title: str, total: int) -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    )
    bar.add_task(title, total=total)
    _bars.append(bar)
    bar.start()
    return bar


def restore() -> None:
    """Remove the bar and bring the cursor back."""
    while _bars:
        _bars.pop().stop()
