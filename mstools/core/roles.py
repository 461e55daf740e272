"""Blanks and pooled QCs. They carry a role and no label, so no command takes them for a class."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.table import Table, Text, length, text

BLANK, QC = "blank", "qc"
CONTROLS = [BLANK, QC]
_ALSO = {"blanks": BLANK, "pool": QC, "pooled": QC, "pooledqc": QC, "qcpool": QC}


def has_role(obs: Table, *roles: str) -> Array:
    if "role" not in obs:
        return np.zeros(length(obs), bool)
    return text(obs, "role").coded_by(roles) >= 0


def is_control(obs: Table) -> Array:
    return has_role(obs, *CONTROLS)


def with_roles(obs: Table) -> Table:
    """Give the rows that a label or a role marks as controls their role, and no label."""
    given = next((name for name in ("role", *obs) if name in obs and name.lower() == "role"), "")
    labels = text(obs, "label")
    by_label = labels.mapped(lambda name: name.lower() if name.lower() in CONTROLS else "")
    if not given and not by_label.names:
        return obs
    roles = by_label.or_else(text(obs, given or "role").mapped(_spelled))
    obs = {name: column for name, column in obs.items() if name != given or name == "role"}
    obs["role"] = roles
    if "label" in obs:
        labels = Text(np.where(is_control(obs), -1, labels.codes), labels.names)
        present = set(labels.present())
        classes = [name for name in labels.names if name in present]
        obs["label"] = Text(labels.coded_by(classes), classes)
    return obs


def _spelled(role: str) -> str:
    word = "".join(filter(str.isalnum, role.lower()))
    return word if word in CONTROLS else _ALSO.get(word, role)
