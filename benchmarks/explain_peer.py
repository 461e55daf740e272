"""The lime package on one spectrum: STUDY.npz DRAWS quartiles|gaussian OUTPUT."""

import sys

import numpy as np
from lime.lime_tabular import LimeTabularExplainer

study, draws, mode, output = np.load(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:]
x, weights, bias = study["x"], study["weights"], study["bias"]


def predict(rows):
    second = 1 / (1 + np.exp(-(rows @ weights + bias)))
    return np.hstack([1 - second, second])


explainer = LimeTabularExplainer(x, discretize_continuous=mode == "quartiles", random_state=0)
found = explainer.explain_instance(x[1], predict, num_features=10, num_samples=draws)
np.savetxt(output, [column for column, _ in found.local_exp[1]], "%d")
