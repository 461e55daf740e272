"""The searches of several fits, made in step so that a cluster gets all their candidates."""

import math
from collections.abc import Callable
from itertools import islice

from mstools.core.frame import Frame
from mstools.core.parallel import Workers
from mstools.core.recipe import Params
from mstools.training.fits import Method
from mstools.training.train import Fold, Study
from mstools.training.tuning.sharing import Outcome
from mstools.training.tuning.strategies import Proposals, following
from mstools.training.tuning.trials import Part, Trials

Opener = Callable[[Method, Frame, Frame | None], Trials]


class Searches:
    def __init__(self, study: Study, opener: Opener, folds: list[Fold], workers: Workers) -> None:
        self._shared, self._workers = (study, opener), workers
        self.trials = {fold: _opened(self._shared, fold) for fold in folds}

    def follow(self, proposals: dict[Fold, Proposals]) -> None:
        asked = {fold: next(own) for fold, own in proposals.items()}
        while asked:
            self.try_out(asked)
            asked = {
                fold: more
                for fold, candidates in asked.items()
                if (more := following(proposals[fold], self.trials[fold].score(candidates)))
            }

    def try_out(self, asked: dict[Fold, list[Params]]) -> None:
        """Fit these candidates on the cluster, so that their scores are known here."""
        assert self._workers.cluster
        share = math.ceil(self._workers.cluster.appetite() / len(asked))
        new = {fold: own for fold in asked if (own := self.trials[fold].untried(asked[fold]))}
        parts = {fold: self.trials[fold].parts(own, share) for fold, own in new.items()}
        tasks = [(fold, part) for fold, own in parts.items() for part in own]
        results = iter(list(self._workers.map(_search, self._shared, tasks, "searching")))
        for fold, own in new.items():
            self.trials[fold].note(own, islice(results, len(parts[fold])))


def _opened(shared: tuple[Study, Opener], fold: Fold) -> Trials:
    study, opener = shared
    return opener(study.method_of(fold), *study.frames(*study.roles(fold)))


def _search(shared: tuple[Study, Opener], task: tuple[Fold, Part]) -> list[Outcome]:
    return _opened(shared, task[0]).fit_part(task[1])
