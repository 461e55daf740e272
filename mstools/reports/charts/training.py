"""A network's loss and accuracy, epoch by epoch."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mstools.core.bundle import Bundle
from mstools.core.errors import MsError
from mstools.core.recipe import Params
from mstools.reports.charts.canvas import caption, panels
from mstools.reports.charts.keys import INK, legend, looks
from mstools.reports.inputs.asked import Asked
from mstools.store.pipes import STDIO

_PANELS = ("Pretraining loss", "Loss", "Accuracy")
_DASHES: dict[str, Any] = {"training": "--", "validation": "-"}


def training(asked: Asked) -> Figure:
    for source in asked.sources:
        if not source.bundle.model.training:
            problem = f"{source.bundle.model.name} is no network, so it has no epochs"
            raise MsError(problem, "give a network's bundle", source.file)
    names = [own.bundle.model.name if own.name == STDIO else own.name for own in asked.sources]
    return epochs(asked.named(names), [own.bundle for own in asked.sources])


def epochs(names: Sequence[str], bundles: Sequence[Bundle]) -> Figure:
    """Draw the final fit of each bundle and, for a single one, each fold's too."""
    finals = [_stages(own.model.training or {}, bool(own.model.classes)) for own in bundles]
    folds = (bundles[0].validation.fold_training or []) if len(bundles) == 1 else []
    titles = [title for title in _PANELS if any(title in own for own in finals)]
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
    entries = [*zip((Line2D([], [], color=look["color"]) for look in styles), names, strict=True)]
    dashes = {line.get_linestyle() for axes in each for line in axes.lines}
    drawn = [rows for rows, dash in _DASHES.items() if dash in dashes]
    entries += [(Line2D([], [], color=INK, linestyle=_DASHES[rows]), rows) for rows in drawn]
    legend(each[-1], [*entries, (Line2D([], [], color=INK, marker="o", ls=""), "epoch kept")])
    if "validation" in drawn:
        caption(page, "Validation rows chose the epoch, so theirs is no held-out score.")
    if folds:
        caption(page, "Thin lines are the folds' fits.")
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
