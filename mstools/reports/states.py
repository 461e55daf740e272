"""What ms-info says of a state file, and its answers as a table."""

import os
from collections import Counter
from datetime import datetime
from typing import Any

from mstools.core.table import Table, Text
from mstools.prediction.results import lines_of
from mstools.store.state import ANSWERED, DEFERRED, FAILED, State


def describe_state(state: State) -> dict[str, Any]:
    state.verify()
    history = state.history(lines=False)
    outcomes = Counter(result.outcome for _, _, result in history)
    return {
        "kind": "state",
        "files": len({result.path for _, _, result in history}),
        **{outcome: outcomes[outcome] for outcome in (ANSWERED, DEFERRED, FAILED)},
        "first": _shown(history[0][1]) if history else None,
        "last": _shown(history[-1][1]) if history else None,
        "models": [
            {"name": own.facts["name"], "digest": own.model, "options": own.options}
            for own in state.setups().values()
        ],
    }


def every_answer(state: State) -> Table:
    """`latest` is "no" once the same model has answered the same path again."""
    history, setups = state.history(lines=True), state.setups()
    lines, sources = lines_of([result for _, _, result in history])
    last = {(setup, result.path): result for setup, _, result in history}
    about = {
        "time": (_shown(time) for _, time, _ in history),
        "path": (os.fsdecode(result.path) for _, _, result in history),
        "input_digest": (result.digest for _, _, result in history),
        "model_digest": (setups[setup].model for setup, _, _ in history),
        "options": (setups[setup].options for setup, _, _ in history),
        "latest": ("yes" if last[setup, own.path] is own else "no" for setup, _, own in history),
    }
    lines = {f"{name}_given" if name in about else name: own for name, own in lines.items()}
    return lines | {name: Text.of(cells)[sources] for name, cells in about.items()}


def _shown(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")
