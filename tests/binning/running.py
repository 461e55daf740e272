"""Bins in this process, where sizes can be patched and many cases are cheap."""

from mstools.binning.defaults import request_for
from mstools.binning.study import bin_study, spool_folder
from mstools.core.parallel import Workers
from mstools.readers.inputs import find_inputs


class Binned:
    """What `ms-bin` would write; the options have its names."""

    def __init__(self, *paths, samples=None, label_from=None, keep_going=False, **options):
        inputs = find_inputs(
            list(map(str, paths)), samples and str(samples), label_from, options.get("axis_file")
        )
        with spool_folder() as folder:
            study = bin_study(inputs, request_for(**options), folder, Workers(), keep_going)
            self.x = study.matrix.rows.array()
        self.positions, self.recipe = study.matrix.positions, study.matrix.recipe
        self.matrix, self.failures = study.matrix, study.failures
        self.obs = {name: column.tolist() for name, column in study.matrix.obs.items()}
