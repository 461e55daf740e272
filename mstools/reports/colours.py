"""Colours that people with any common colour blindness can tell apart."""

import re
from collections.abc import Iterable

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError

# Okabe and Ito's, without black, and then Paul Tol's wine, indigo and olive.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#882255", "#332288", "#999933"),
)
# Every fifteenth colour of Smith and van der Walt's viridis (CC0).
_VIRIDIS = bytes.fromhex(
    "440154 471669 472a79 433c84 3c4d8a 355d8c 2e6c8e 287a8e 23898d "
    "1e978a 20a585 2eb27c 45bf6f 64cb5d 88d547 afdc2e d7e219 fde724"
)
MOST_CLASSES = 60
NO_CLASS = "#bbbbbb"


def in_order(names: Iterable[str]) -> list[str]:
    """Sort names, with numbers in order of size."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))


def colours_of(names: list[str]) -> dict[str, str]:
    if len(names) > MOST_CLASSES:
        problem = f"{len(names):,} classes are over the limit of {MOST_CLASSES}"
        raise MsError(problem, "choose another --column, or one --class")
    ordered = in_order(names)
    if len(names) <= len(PALETTE):
        return dict(zip(ordered, PALETTE, strict=False))
    spread = (f"#{bytes(own[:3]).hex()}" for own in shades(np.linspace(0, 1, len(names))))
    return dict(zip(ordered, spread, strict=True))


def opaque(colours: list[str]) -> Array:
    """Return colours such as #0072b2 as RGBA."""
    return np.array([[*bytes.fromhex(colour[1:]), 255] for colour in colours], np.uint8)


def shades(shares: Array) -> Array:
    """Return the RGBA colours of values from 0 to 1. NaN has that of no class."""
    stops = np.frombuffer(_VIRIDIS, np.uint8).reshape(-1, 3).T
    levels = [np.interp(range(256), range(0, 256, 15), own).round() for own in stops]
    table = np.vstack([np.column_stack([*levels, np.full(256, 255)]), opaque([NO_CLASS])])
    places = np.nan_to_num(np.rint(shares.clip(0, 1) * 255), nan=256).astype(np.intp)
    colours: Array = table.astype(np.uint8)[places]
    return colours
