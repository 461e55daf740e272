"""Colours for classes that people with any common colour blindness can tell apart."""

from mstools.core.errors import MsError

# Okabe and Ito's, without black, and then Paul Tol's wine, indigo and olive.
_PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#882255", "#332288", "#999933"),
)
MOST_CLASSES = 60
NO_CLASS = "#dddddd"


def colours_of(names: list[str]) -> dict[str, str]:
    """Give colours in the order of the names, with numbers in order of size."""
    if len(names) > MOST_CLASSES:
        problem = f"{len(names):,} classes are over the limit of {MOST_CLASSES}"
        raise MsError(problem, "choose another --column, or one --class")
    ordered = sorted(names, key=lambda name: (len(name) if name.isdigit() else 0, name))
    if len(names) <= len(_PALETTE):
        return dict(zip(ordered, _PALETTE, strict=False))
    from matplotlib import colormaps, colors

    shades = colormaps["viridis"].resampled(len(names))
    return {name: colors.to_hex(shades(number)) for number, name in enumerate(ordered)}
