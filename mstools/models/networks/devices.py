"""Where a network runs, and at what precision."""

import ctypes
import os
import platform
import re
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch

from mstools.core.compute import Compute, usable_cores
from mstools.core.errors import MsError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def device_of(compute: Compute) -> torch.device:
    """Choose the device, and set the process up for it."""
    if not compute.guest:
        torch.set_num_threads(compute.threads or usable_cores())
        _keep_freed_memory()
        # Nothing is compiled, but PyTorch would leave a new, empty cache folder behind.
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", tempfile.gettempdir())
    if compute.device == "cpu":
        return torch.device("cpu")
    present = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    present += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    name = {"auto": present[0], "cuda": "cuda:0"}.get(compute.device, compute.device)
    if name not in present:
        raise MsError(
            f"PyTorch {torch.__version__} finds no device '{compute.device}' here",
            f"give --device {' or '.join(present)}",
        )
    if name.startswith("cuda"):
        # Otherwise convolutions keep only ten bits, and answers differ from a CPU's.
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.deterministic = True
    return torch.device(name)


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, and each step would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, -1)


def precision_on(device: torch.device, asked: str) -> str:
    """Without the hardware's own instructions, bfloat16 is slow, and some layers lack it."""
    if device.type == "cpu":
        native = (
            torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        )
    else:
        native = device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)
    return "bfloat16" if native and asked != "float32" else "float32"


def mixed_precision(device: torch.device, asked: str) -> AbstractContextManager[object]:
    if precision_on(device, asked) == "float32":
        return nullcontext()
    return torch.autocast(device.type, torch.bfloat16)


@contextmanager
def memory_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not re.search("out of memory|allocate memory|not enough memory|bad_alloc", str(error)):
            raise
        raise MsError(
            "the network ran out of memory",
            "use a smaller --batch-size, wider bins or another --device",
        ) from None
