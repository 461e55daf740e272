"""Stops a gzipped file that unpacks to far more than any instrument's data would."""

from typing import BinaryIO

from mstools.core.errors import MsError

FREE_BYTES = 1 << 26
MAX_RATIO = 200


def check_expansion(file: BinaryIO) -> None:
    """Call it between reads from a file of `streams.opened`."""
    packed = getattr(file, "fileobj", None)
    if packed and file.tell() > max(FREE_BYTES, MAX_RATIO * packed.tell()):
        raise MsError(
            f"it unpacks to over the limit of {MAX_RATIO} times its size",
            "if it is the right file, unpack it first",
        )
