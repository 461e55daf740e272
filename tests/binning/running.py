"""Bins in this process, where sizes can be patched and many cases are cheap."""

from mstools.binning.defaults import Request
from mstools.binning.study import bin_study, spool_folder
from mstools.core.grid import Grid
from mstools.core.parallel import Workers
from mstools.core.recipe import Binning
from mstools.readers.inputs import find_inputs


class Binned:
    """What `ms-bin` would write; the options have its names."""

    def __init__(
        self, *paths, samples=None, width=None, ppm=None, method=None, keep_going=False, **options
    ):
        label_from = options.pop("label_from", None)
        grid = Grid("width", width) if width else Grid("ppm", ppm) if ppm else None
        inputs = find_inputs(
            list(map(str, paths)), samples and str(samples), label_from, options.get("axis_file")
        )
        with spool_folder() as folder:
            request = Request(Binning(**options), grid, method)
            study = bin_study(inputs, request, folder, Workers(), keep_going)
            self.x = study.matrix.rows.array()
        self.positions, self.recipe = study.matrix.positions, study.matrix.recipe
        self.failures = study.failures
        self.obs = {name: column.tolist() for name, column in study.matrix.obs.items()}
