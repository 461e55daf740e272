"""ms-select"""

from typing import TYPE_CHECKING, Any

import click

from mstools.cli.shared.shell import Command, Run, input_argument
from mstools.cli.shared.types import Positive, Size, Tolerance

if TYPE_CHECKING:
    from mstools.core.matrix import Matrix

# The options that each method takes, besides a list of positions.
METHODS = {
    "abundance": ("top",),
    "ttest": ("top",),
    "variance": ("top", "threshold"),
    "prevalence": ("top", "threshold"),
    "relieff": ("top", "threshold", "neighbours"),
    "list": (),
    "pca": ("top", "components"),
    "fusion": ("top", "threshold", "neighbours", "components"),
}
DEFAULT_COMPONENTS, DEFAULT_WEIGHT = 0.95, 0.02


@click.command("ms-select", cls=Command)
@input_argument
@click.option(
    "--method",
    type=click.Choice(list(METHODS), case_sensitive=False),
    help="How to choose (default: ttest, or what --positions or --components alone imply).",
)
@click.option("--top", type=click.IntRange(1), metavar="K", help="Keep the best K features.")
@click.option(
    "--threshold",
    type=Positive(or_zero=True),
    metavar="X",
    help="Keep those whose variance, share of rows or ReliefF weight is at least X.",
)
@click.option(
    "--components",
    type=Size(),
    metavar="SIZE",
    help="Keep this many principal components, or enough to explain this share of the variance "
    f"(default: {DEFAULT_COMPONENTS}).",
)
@click.option(
    "--neighbours",
    "--neighbors",
    type=click.IntRange(1),
    metavar="K",
    help="ReliefF's neighbours in each class (default: 10, or as many as there are).",
)
@click.option(
    "--positions",
    "--bands",
    metavar="LIST",
    help="Keep, or choose among, only these m/z or shifts, as in 1004,1440:1460.",
)
@click.option(
    "--positions-from",
    "file",
    metavar="FILE",
    type=click.Path(readable=False),
    help="Read them from a file: a list, or a table with the column 'position'.",
)
@click.option(
    "--tolerance",
    type=Tolerance(),
    metavar="D",
    help="How far a feature may lie from its listed position, such as 0.5 or 10ppm (default: half "
    "a bin).",
)
@click.option(
    "--shrink",
    is_flag=True,
    help="Drop the other features from the file. Rows that chose them can then not be scored.",
)
def command(
    run: Run,
    source: str,
    method: str | None,
    positions: str | None,
    file: str | None,
    tolerance: tuple[float, bool] | None,
    shrink: bool,
    **options: Any,
) -> None:
    """Keep fewer features. Each scored fit chooses them again from its own rows."""
    if positions is not None and file:
        raise click.UsageError("give --positions or --positions-from, not both")
    is_listed = positions is not None or bool(file)
    given = {key: options[key] for key in METHODS["fusion"] if options[key] is not None}
    implied = "pca" if "components" in given else "list" if is_listed and not given else "ttest"
    name = method or implied
    if not is_listed and (name == "list" or tolerance is not None):
        raise click.UsageError("give --positions or --positions-from")
    params = _params(name, given)

    from mstools.cli.shared.filters import rewrite
    from mstools.core.recipe import Step
    from mstools.steps.chain import extended, shrunk

    run.check_output([file] if file else [])
    if is_listed:
        from mstools.steps.positions import default_tolerance, positions_in, typed_positions

        listed = positions_in(file) if file else typed_positions(positions or "")

    def select(matrix: "Matrix") -> "Matrix":
        steps = [Step(name, params)]
        if is_listed:
            near, ppm = tolerance or (default_tolerance(matrix.recipe.grid, listed), False)
            among = {"positions": listed, "tolerance": near} | ({"ppm": True} if ppm else {})
            # Fusion takes its components from all features, and only its bands from the list.
            own = name in ("list", "fusion")
            steps = [Step(name, params | among)] if own else [Step("list", among), *steps]
        selected = extended(matrix, steps)
        _report(selected)
        return shrunk(selected) if shrink else selected

    rewrite(run, source, select)


def _params(method: str, given: dict[str, Any]) -> dict[str, Any]:
    if odd := [key for key in given if key not in METHODS[method]]:
        raise click.UsageError(f"--{odd[0]} does not go with --method {method}")
    sizes = ("top", "components" if method == "pca" else "threshold")
    if set(sizes) <= set(given):
        raise click.UsageError("give --{} or --{}, not both".format(*sizes))
    if method == "pca" and "top" in given:
        given = {"components": given["top"]}
    if method in ("pca", "fusion"):
        size = given.get("components", DEFAULT_COMPONENTS)
        given = given | {"components": int(size) if size >= 1 else size}
    if method == "fusion" and "top" not in given:
        given = {"threshold": DEFAULT_WEIGHT} | given
    if method not in ("pca", "list") and not set(sizes) & set(given):
        either = " or --threshold X" if "threshold" in METHODS[method] else ""
        raise click.UsageError(f"say how many features to keep, with --top K{either}")
    if method in ("prevalence", "relieff", "fusion") and given.get("threshold", 0) > 1:
        raise click.UsageError(f"--threshold is at most 1 for --method {method}")
    return given


def _report(matrix: "Matrix") -> None:
    import logging

    log, step = logging.getLogger(__name__), matrix.recipe.steps[-1]
    params, state = step.params, step.state
    if "scores" in state:
        if params.get("top", 0) > len(state["scores"]):
            log.warning(f"keeping all {len(state['scores']):,} features")
        if "threshold" in params and (best := state["scores"].max()) < params["threshold"]:
            log.warning(f"no feature reaches the threshold; keeping the best, at {best:.3g}")
    if "explained" in state:
        if params["components"] > (count := len(state["explained"])):
            log.warning(f"the rows have only {count:,} components")
        log.info(f"{count:,} components explain {state['explained'].sum():.1%} of the variance")
    log.info(f"{matrix.rows.width:,} features are left")
