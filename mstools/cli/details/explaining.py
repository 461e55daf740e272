"""Carries out what ms-explain is asked, apart from its options so that --help stays quick."""

import logging
from dataclasses import replace
from itertools import chain

import numpy as np

from mstools.cli.shared.shell import Run
from mstools.core.bundle import Bundle
from mstools.core.compute import Compute
from mstools.core.errors import MsError, UsageError, about, listing
from mstools.core.recipe import Params
from mstools.core.record import record
from mstools.core.table import Table, length, numbers, text
from mstools.explain import shuffling
from mstools.explain.cases import Case
from mstools.explain.chromatograms import chromatograms, runs_of
from mstools.explain.inputs import Reading, reading
from mstools.explain.interface import Effort
from mstools.explain.ions import ions_of
from mstools.explain.known import read_known, with_known
from mstools.explain.layout import check_classes
from mstools.explain.markers import markers_in, markers_of
from mstools.explain.methods import method_for
from mstools.explain.spectra import contributions_in, rankings_in
from mstools.explain.stored import stored_in
from mstools.prediction.sources import load_bundle, sorted_out
from mstools.readers.inputs import Input, files_behind
from mstools.readers.listings import lists_files
from mstools.store.matrix_file import open_matrix
from mstools.store.pipes import input_name, seekable

log = logging.getLogger(__name__)
_ONLY_IN_FILES = (
    *("low", "high", "axis", "in_folds", "log2_fold_change", "effect_size", "p", "method", "group"),
    *("mz_low", "mz_high", "rt_low", "rt_high", "files", "prediction", "error"),
)
_ROUNDED = ("importance", "contribution", "intensity", "z", "fold_change", "fdr")
Outcome = tuple[Table, list[MsError]]


@record
class Request:
    model: str
    paths: tuple[str, ...]
    compute: Compute
    top: int | None
    samples: str | None
    label_from: str | None
    axis_file: str | None
    method: str | None
    positive: str | None
    per: str | None
    contributions: bool
    trace: bool
    chromatograms: bool
    annotate: str | None
    tolerance: Params | None
    data: str | None
    unrelated_groups: bool
    network: str | None
    rows: int | None
    draws: int | None


@record
class _Job:
    run: Run
    asked: Request
    bundle: Bundle
    front: Bundle  # the one that reads the spectra: the same, or the network before it
    matrices: list[str]
    inputs: list[Input]

    @property
    def effort(self) -> Effort:
        """The candidates for shuffling are named by the usual method."""
        asked, run = self.asked, self.run
        effort = Effort(asked.method, asked.draws, run.seed, asked.compute, run.workers)
        shuffles = asked.method == shuffling.METHOD
        return replace(effort, method=None, draws=None) if shuffles else effort

    def markers(self) -> Outcome:
        """Return whichever table needs no scans."""
        asked = self.asked
        if not (self.matrices or self.inputs):
            with about(input_name(asked.model)):
                return markers_of(self.bundle, asked.top, asked.positive, self.effort), []
        sources = self.matrices, self.inputs, asked.axis_file
        with reading(self.front, *sources, self.run.workers) as read:
            names = chain(map(input_name, self.matrices), (item.name for item in self.inputs))
            with about(listing(names, 1)):
                return self._table(self._case(read)), read.failures

    def _case(self, read: Reading) -> Case:
        parts = self.front, read.frame, read.done, self.effort, self.asked.positive
        if not self.asked.network:
            return Case(*parts)
        from mstools.explain.embedded import Embedded

        return Embedded(*parts, head=self.bundle)

    def _table(self, case: Case) -> Table:
        asked = self.asked
        if asked.method == shuffling.METHOD:
            return self._shuffled(case)
        if asked.contributions:
            return contributions_in(case, asked.top, asked.rows)
        if (asked.per or ("spectrum" if case.frame.rows.count == 1 else "study")) == "spectrum":
            return rankings_in(case, asked.top)
        return markers_in(case, asked.top, asked.rows)

    def _shuffled(self, case: Case) -> Table:
        asked = self.asked
        ranking, shuffler = shuffling.prepared(case, asked.top, asked.draws)
        if not asked.data:
            losses = [shuffling.on_new_groups(case, shuffler, asked.unrelated_groups)]
        else:
            from mstools.training.refits import losses_in_folds

            with seekable(asked.data) as path, open_matrix(path) as matrix:
                losses = losses_in_folds(self.bundle, matrix, shuffler, self.run.workers)
        return shuffling.reranked(case, ranking, losses, asked.top)

    def traced(self) -> Outcome:
        """Trace the training study's markers, if the bundle has them, or else those of the runs."""
        asked, recipe = self.asked, self.front.recipe
        if self.matrices:
            problem = "a matrix has no exact m/z values or times"
            raise MsError(problem, "give the raw LC-MS files", input_name(self.matrices[0]))
        if recipe.binning.axis != "mz" or (recipe.grid.names and recipe.grid.times is None):
            problem = "its features are no m/z values, so there are no ions to trace"
            raise MsError(problem, "leave out --trace and --chromatograms", input_name(asked.model))
        stored = stored_in(self.bundle) and not (asked.method or asked.network)
        # A model of a feature table cannot bin runs.
        inputs = [] if stored or recipe.gaps else self.inputs
        markers, _ = replace(self, asked=replace(asked, per="study"), inputs=inputs).markers()
        wanted = recipe.binning.wanted
        runs, failures = runs_of(self.inputs, markers, recipe.grid, wanted, self.run.workers)
        if asked.chromatograms:
            return chromatograms(markers, runs), failures
        return ions_of(markers, runs, self.bundle.model.classes, asked.tolerance), failures


def explained(run: Run, asked: Request) -> Outcome:
    bundle, front = _bundles(asked)
    paths, axis_file = list(asked.paths), asked.axis_file or front.recipe.binning.axis_file
    sheet, features = asked.samples, front.recipe.grid.names or ()
    if not sheet and len(paths) == 1 and lists_files(paths[0], features):
        log.info(f"taking {paths[0]} as a sample sheet")
        sheet = paths.pop()
    matrices, inputs = [asked.data] if asked.data else [], list[Input]()
    if paths or sheet:
        matrices, inputs = sorted_out(paths, sheet, asked.label_from, axis_file)
    others = filter(None, [asked.model, asked.network, asked.annotate])
    run.check_output(chain(others, matrices, files_behind(inputs, sheet, axis_file)))
    known = read_known(asked.annotate) if asked.annotate else None
    job = _Job(run, replace(asked, axis_file=axis_file), bundle, front, matrices, inputs)
    table, failures = job.traced() if asked.trace or asked.chromatograms else job.markers()
    if known and length(table):
        with about(input_name(asked.model)):
            table = with_known(table, known, front.recipe.grid, asked.tolerance)
    return table, failures


def _bundles(asked: Request) -> tuple[Bundle, Bundle]:
    front = bundle = load_bundle(asked.model, asked.compute)
    with about(input_name(asked.model)):
        check_classes(bundle, asked.positive)
    if asked.network:
        if not bundle.recipe.embedding or asked.method not in (None, "gradients"):
            raise UsageError("--network is for the gradients of a model of embeddings", "drop it")
        front = load_bundle(asked.network, asked.compute)
        from mstools.explain.embedded import check_made_by

        with about(input_name(asked.network)):
            check_made_by(bundle, front)
    elif asked.method != shuffling.METHOD:
        method_for(bundle.model, asked.method)
    return bundle, front


def caption(table: Table, stored: bool) -> str:
    """Say what a terminal's columns do not: the method, and on which rows it worked."""
    methods, classes = (text(table, key).present() for key in ("method", "class"))
    if not methods:
        return ""
    words = f"Importance by {methods[0]}, from the {'bundle alone' if stored else 'spectra given'}."
    if len(classes) == 1:
        words += f" 'up' speaks for {classes[0]}; --positive names another class."
    return words


def for_a_screen(table: Table) -> Table:
    """Keep what fits a terminal: the main columns, with three digits."""
    hidden = {*_ONLY_IN_FILES}
    if "contribution" in table:
        hidden |= {"importance", "intensity", "stability"}
    if "ion" in table:
        hidden |= {"importance", "direction", *(key for key in table if key.startswith("area_"))}
    shown = {key: cells for key, cells in table.items() if key not in hidden}
    return shown | {
        key: np.array([float(f"{value:.3g}") for value in numbers(shown, key).tolist()])
        for key in _ROUNDED
        if key in shown
    }
