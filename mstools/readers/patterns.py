"""Labels, groups and other columns taken from the inputs' paths."""

import os
import re
from collections.abc import Iterator, Sequence

from mstools.core.errors import MsError, UsageError

_FIELD = re.compile(r"\{(\w+)\}")
_END = r"(?:\.[A-Za-z][A-Za-z0-9]*(?:\.gz)?)??(?:/|$)"


def cells_from(pattern: str, paths: Sequence[str], root: str) -> Iterator[dict[str, str] | MsError]:
    """Match each path, taken from `root` on."""
    expression = _compiled(pattern)
    prefix = os.path.join(os.path.abspath(root), "")
    for path in paths:
        relative = os.path.abspath(path).removeprefix(prefix).replace(os.sep, "/")
        if match := expression.search(relative):
            yield {name: cell.strip() for name, cell in match.groupdict("").items()}
        else:
            yield MsError(
                f"'{relative}' does not fit --label-from {pattern}",
                "change the pattern, or name the folder above the classes' folders",
                path,
            )


def _compiled(pattern: str) -> re.Pattern[str]:
    if pattern == "folder":
        return re.compile("^(?P<label>[^/]+)/")
    try:
        expression = re.compile(pattern if "(?P<" in pattern else _from_template(pattern))
    except re.error as error:
        raise UsageError(f"--label-from is not valid: {error.msg}", "see man ms-bin") from None
    if not expression.groupindex:
        raise UsageError(
            "--label-from names no column", "give 'folder', or a pattern like '{label}/{group}'"
        )
    return expression


def _from_template(template: str) -> str:
    template = template.replace("\\", "/")
    pieces = _FIELD.split(template.strip("/"))
    # Were "p1_rep2" to pass for the {group} of {label}_{group}, replicates would be split.
    stops = re.escape("/" + re.sub(r"[^-_ ]", "", "".join(pieces[::2])))
    body = "".join(
        f"(?P<{piece}>[^{stops}]+?)" if at % 2 else "[^/]*?".join(map(re.escape, piece.split("*")))
        for at, piece in enumerate(pieces)
    )
    if "/" not in template:
        return f"(?:^|/)(?=[^/]*$){body}{_END}"
    # A folder's name is taken whole, even if it has a dot.
    return f"^{body}(?:/|(?=[^/]*$){_END})" if template[-1] != "/" else f"^{body}/"
