"""Unix commands that turn raw mass spectra and Raman spectra into validated classifiers.

The names in `__all__` are the public library. All else may change with any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from mstools.core.errors import MsError

__version__ = "0.3.0"
__all__ = [
    "MsError",
    "bin_files",
    "held_out",
    "markers",
    "predict",
    "read_matrix",
    "read_spectra",
    "scores",
    "write_matrix",
]

if TYPE_CHECKING:
    from mstools.api import (
        bin_files,
        held_out,
        markers,
        predict,
        read_matrix,
        read_spectra,
        scores,
        write_matrix,
    )
else:
    # Every command imports this module, so NumPy must wait until a function is asked for.
    def __getattr__(name):
        if name in __all__:
            return getattr(import_module("mstools.api"), name)
        raise AttributeError(f"module 'mstools' has no attribute '{name}'")

    def __dir__():
        return [*__all__, "__version__"]
