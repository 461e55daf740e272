"""The positive class: the one that a study is about."""

import re
from collections.abc import Sequence

from mstools.core.errors import MsError, listing

_REFERENCE = re.compile(
    r"((healthy|normal|adjacent)[ _-]?)?"
    r"(control|ctrl?|ctl|hc|healthy|normal|benign|neg(ative)?|wt|wild[ _-]?type|reference"
    r"|baseline|un(treated|infected|affected)|placebo|vehicle|sham|mock)s?"
    r"|no|no[nt]?[ _-].+",
    re.I,
)


def usual_positive(classes: Sequence[str]) -> str:
    """Return the one that sorts last, unless that alone is named like a control."""
    first, last = sorted(classes)
    return first if _REFERENCE.fullmatch(last) and not _REFERENCE.fullmatch(first) else last


def code_of(positive: str, classes: Sequence[str]) -> int:
    if positive not in classes:
        remedy = f"give --positive one of {listing(classes, 12)}"
        raise MsError(f"there is no class '{positive}'", remedy)
    return classes.index(positive)
