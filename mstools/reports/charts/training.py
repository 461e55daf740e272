"""A network's loss and accuracy, epoch by epoch."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mstools.core.bundle import Bundle
from mstools.core.errors import MsError
from mstools.core.recipe import Params
from mstools.reports.charts.canvas import INK, caption, legend, looks, panels, shown
from mstools.reports.charts.reading import bundle_of
from mstools.reports.charts.scored import named
from mstools.reports.charts.sources import Asked, Source
from mstools.store.pipes import STDIO

_DASHES: dict[str, Any] = {"training": "--", "validation": "-"}


def training(sources: Sequence[Source], asked: Asked) -> Figure:
    bundles = [*map(bundle_of, sources)]
    for source, bundle in zip(sources, bundles, strict=True):
        if not bundle.model.training:
            problem = f"{bundle.model.name} is no network, so it has no epochs"
            raise MsError(problem, "give a network's bundle", source.file)
    pairs = zip(sources, bundles, strict=True)
    names = named([own.model.name if s.name == STDIO else s.name for s, own in pairs], asked)
    return epochs(names, bundles)


def epochs(names: Sequence[str], bundles: Sequence[Bundle]) -> Figure:
    """Draw the final fit of each bundle and, for a single one, each fold's too."""
    finals = [_stages(own.model.training or {}, bool(own.model.classes)) for own in bundles]
    folds = (bundles[0].validation.fold_training or []) if len(bundles) == 1 else []
    titles = [
        title
        for title in ("Pretraining loss", "Loss", "Accuracy")
        if any(title in own for own in finals)
    ]
    page, each = panels(len(titles), (2.8, 2.4), 3)
    styles = looks(len(bundles))
    for axes, title in zip(each, titles, strict=True):
        measure = title.split()[-1].lower()
        for account in (_stages(own, True).get(title) for own in folds):
            _draw(axes, account, measure, color=styles[0]["color"], linewidth=0.5, alpha=0.3)
        for final, look in zip(finals, styles, strict=True):
            _draw(axes, final.get(title), measure, color=look["color"])
        axes.set(xlabel="Epoch", ylabel=title)
        axes.locator_params("x", integer=True, nbins=6, min_n_ticks=1)
    entries: list[tuple[Artist, str]] = [
        (Line2D([], [], color=look["color"]), shown(name))
        for name, look in zip(names, styles, strict=True)
    ]
    dashes = {line.get_linestyle() for axes in each for line in axes.lines}
    drawn = [rows for rows, dash in _DASHES.items() if dash in dashes]
    entries += [(Line2D([], [], color=INK, linestyle=_DASHES[rows]), rows) for rows in drawn]
    legend(each[-1], [*entries, (Line2D([], [], color=INK, marker="o", ls=""), "epoch kept")])
    if "validation" in drawn:
        caption(page, "Validation rows chose the epoch, so theirs is no held-out score.")
    caption(page, "Thin lines are the folds' fits." * bool(folds))
    return page


def _stages(account: Params, classifies: bool) -> dict[str, Params]:
    """Return the account that each panel shows."""
    if not classifies:
        return {"Pretraining loss": account.get("pretraining") or account}
    before = {"Pretraining loss": account["pretraining"]} if account.get("pretraining") else {}
    return before | {"Loss": account, "Accuracy": account}


def _draw(axes: Axes, account: Params | None, measure: str, **look: Any) -> None:
    if not account:
        return
    log, kept = account["epochs"], account["kept_epoch"]
    for rows, dash in _DASHES.items():
        if log and (key := f"{rows}_{measure}") in log[0]:
            values = [own[key] for own in log]
            spots = [kept - 1] if kept and "alpha" not in look else []
            axes.plot(range(1, len(log) + 1), values, "o", ls=dash, markevery=spots, **look)
