"""Explains a model of embeddings in the spectra's own terms, through the network that made them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.core.table import Table, Text
from mstools.explain.cases import Batch, Case, level_of
from mstools.explain.gradients import Integral
from mstools.explain.interface import Explainer
from mstools.explain.routes import sources
from mstools.explain.stored import Stored
from mstools.explain.study import slack_of
from mstools.models.networks.running import outputs
from mstools.prediction.embeddings import embedding_recipe
from mstools.steps.chain import apply_steps


def check_made_by(head: Bundle, network: Bundle) -> None:
    wanted, own = head.recipe.embedding, embedding_recipe(network.model, 0, [], {}).embedding
    if not (wanted and own and wanted.same_as(own)):
        raise MsError(
            "it did not make the embeddings that the model was trained on",
            "give --network the bundle that ms-predict --embed was given",
        )


@record
class Embedded(Case):
    """`bundle` is the network's, and `head` the model that was trained on its embeddings."""

    head: Bundle | None = None

    @property
    def classes(self) -> list[str]:
        assert self.head
        return self.head.model.classes

    @cached_property
    def stored(self) -> Stored | None:
        """What the network's bundle stores is about its own head."""
        return None

    def _embedded(self, x: Array) -> tuple[Case, Batch]:
        assert self.head
        recipe, level = self.head.recipe, level_of(self.head)
        found = outputs(self.bundle.model, Rows.of(x), self.effort.compute, embed=True)
        obs: Table = {"spectrum": np.arange(len(x))}
        frame = Frame(Rows.of(np.concatenate(list(found))), obs, recipe.positions(0), new=True)
        effort = replace(self.effort, method=None, draws=None)
        case = Case(self.head, apply_steps(recipe.steps[:level], frame), level, effort)
        return case, next(case.batches(np.ones(len(x), bool), len(x)))

    def predictions(self, batch: Batch) -> Text:
        case, embedded = self._embedded(batch.features)
        return case.predictions(embedded)

    def explainer(self, study: Array | None) -> Explainer:
        def explain(x: Array) -> Array:
            case, batch = self._embedded(x)
            shares = case.shares(case.explainer(None if study is None else batch.features), batch)
            recipe = case.bundle.recipe
            bins = sources(recipe.steps[: case.level], recipe.positions(0))[1][shares.columns]
            weights = np.zeros((len(shares.contributions), len(x), recipe.grid.count), np.float32)
            weights[..., bins] = shares.slopes(slack_of(case.subject))
            return Integral(self.subject, embed=True).of(x, weights, study is not None)

        return explain
