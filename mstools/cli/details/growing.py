"""ms-bin --update and --settle, for a folder that an instrument writes to."""

import logging
import os
from pathlib import Path

from mstools.binning.defaults import Request
from mstools.binning.study import Study, bin_study, spool_folder
from mstools.cli.bin import report_failures, write
from mstools.cli.shared.shell import Run
from mstools.core.errors import MsError, about, counted, listing
from mstools.editing.growing import check_extensible, grown, lacking, marked, marks_of
from mstools.readers.inputs import Input
from mstools.readers.stamps import STILL_WRITTEN, stamp_of, unsettled
from mstools.store.matrix_file import open_matrix

log = logging.getLogger(__name__)


def bin_still_files(
    run: Run, inputs: list[Input], request: Request, keep_going: bool, update: bool, settle: float
) -> int:
    axis_file = request.binning.axis_file
    stamps = [stamp_of(item.path, axis_file) for item in inputs]
    marks = marks_of(inputs, stamps)
    stamped = zip(inputs, stamps, strict=True)
    waiting = dict.fromkeys(item.name for item, stamp in stamped if unsettled(stamp, settle))
    inputs = [item for item in inputs if item.name not in waiting]
    if waiting and not (inputs or update):
        raise MsError(*STILL_WRITTEN, listing(waiting, 1))
    if waiting:
        # The next update takes them up, whereas a plain run leaves the matrix without them.
        tell = log.info if update else log.warning
        tell(f"deferring {counted(len(waiting), 'input')}: {listing(waiting, 3)}")
    with spool_folder() as folder:
        if update and os.path.exists(run.output):
            with about(run.output), open_matrix(Path(run.output)) as old:
                check_extensible(old, request)
                new = lacking(old, inputs, marks)
                study = grown(old, new, marks, axis_file, folder, run.workers, keep_going)
                if study:
                    return (report_failures if study.matrix is old else write)(run, study)
        if not inputs:
            return 0
        study = bin_study(inputs, request, folder, run.workers, keep_going)
        return write(run, Study(marked(study.matrix, marks), study.failures))
