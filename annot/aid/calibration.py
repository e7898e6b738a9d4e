"""From regression outputs to probabilities."""

import numpy as np
from scipy.special import expit, log_softmax, logit

from annot.aid.protocol import Array

_USUAL = np.array([2.7, 0.0])
"""The slope and shift that suit a regression on -1 and 1."""
_FIRMNESS = np.diag([2.0, 4.0])


def log_odds(p_toxic: Array) -> Array:
    """Finite even where a model is certain."""
    return np.asarray(logit(p_toxic.astype(float).clip(1e-6, 1 - 1e-6)))


def platt(outputs: Array, toxic: Array) -> Array:
    """The slope and shift of the log-odds. A few labels move them little from the usual."""
    design = np.column_stack([outputs, np.ones(len(outputs))])
    # Each step minimises a quadratic bound on the loss, so unlike Newton's it cannot overshoot.
    step = np.linalg.inv(design.T @ design / 4 + _FIRMNESS)
    line = _USUAL.copy()
    for _ in range(100):
        line -= step @ (design.T @ (expit(design @ line) - toxic) + _FIRMNESS @ (line - _USUAL))
    return line


def sharpness(outputs: Array, codes: Array) -> float:
    """The factor on one-hot regression outputs whose softmax best predicts `codes`."""
    factors = np.geomspace(1, 12, 15)
    rows = np.arange(len(codes))
    fits = [log_softmax(factor * outputs, axis=1)[rows, codes].sum() for factor in factors]
    return float(factors[np.argmax(fits - np.log(factors / 4) ** 2)])
