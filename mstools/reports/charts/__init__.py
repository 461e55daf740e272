"""Figures, drawn with matplotlib's objects. Each module draws a family of them."""

import atexit
import logging
import shutil
import tempfile
from importlib import import_module

from mstools.store.scratch import temporary


def _import_matplotlib() -> None:
    """With no home to write in, as under cron, it complains and leaves a folder behind."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    with temporary() as folder:
        usual, tempfile.tempdir = tempfile.tempdir, str(folder)
        try:
            import_module("matplotlib.figure")
        finally:
            tempfile.tempdir = usual
        if any(folder.iterdir()):
            atexit.unregister(shutil.rmtree)


_import_matplotlib()
