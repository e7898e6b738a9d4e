"""Fitting the linear heads.

Toxic-or-not is a ridge regression on the team's labels, with votes and synthetic examples as
noisier rows. It starts from the lines of `priors`, whose weights the labels then correct.
"""

import numpy as np
from scipy.special import expit

from annot.aid import priors, ridge
from annot.aid.calibration import platt, sharpness
from annot.aid.features import Features, Sparse
from annot.aid.heads import Heads
from annot.aid.priors import Line
from annot.aid.protocol import Array, Examples
from annot.scheme.labels import DIMENSIONS

_NOISE = 1.6
_HINT_NOISE = 4.0
_DIMENSION_NOISE = 1.0
_MAX_HINTS = 2000
_TRUST_SPREAD = 0.3
_BIAS_SPREAD = 0.35
"""Narrow, so that a few labels of one class cannot overturn the prior."""


def kernel_rows(examples: Examples, max_labels: int) -> Array:
    """The examples that are fitted exactly, and that need an embedding if any do."""
    own, seed = examples.own, examples.seed
    hints = np.flatnonzero(~own & ~seed)[:_MAX_HINTS]
    return np.concatenate([np.flatnonzero(own)[:max_labels], hints, np.flatnonzero(seed)])


def fit_heads(examples: Examples, rows: Array, dense: Array, pool: Array) -> tuple[Heads, Array]:
    """The heads, and each example's held-out `p_toxic`.

    `dense` has a row for each of `rows`, and `pool` for the first of `examples.unlabelled`.
    """
    vocabulary, every = Sparse.fit(examples.batch)
    features, chosen = Features(every[rows], dense), examples.take(rows)
    every_group = np.array([i.group or -1 - at for at, i in enumerate(examples.batch.items)])
    groups = every_group[rows]
    seeds, main = np.flatnonzero(chosen.seed), np.flatnonzero(~chosen.seed)
    trust, lines = 0.2 + 0.65 * 20 / (20 + examples.own.sum()), []
    if len(seeds):
        lines.append((priors.from_seeds(features.take(seeds), chosen.take(seeds)), trust))
    if line := priors.from_hits(examples.unlabelled.take(range(len(pool))), pool, every.shape[1]):
        lines.append((line, trust / 2))
    # Near duplicates of the kernel's rows would make this prior look better than it is.
    others = examples.own & ~np.isin(every_group, groups)
    if others.any():
        line = priors.from_ngrams(every[others], examples.toxic[others], _NOISE, dense.shape[1])
        lines.append((line, 0.5))
    toxic, held = _toxic_head(features.take(main), chosen.take(main), groups[main], lines)
    weights, biases = _dimension_heads(features, chosen, groups)
    sizes = np.array([len(examples.values[name]) for name in DIMENSIONS])
    weights = np.column_stack([toxic.weights, weights]).astype(np.float32)
    held_out = np.full(len(examples.own), np.nan)
    held_out[rows[main]] = held
    return Heads(vocabulary, weights, np.append(toxic.bias, biases), sizes), held_out


def _toxic_head(
    features: Features, examples: Examples, groups: Array, lines: list[tuple[Line, float]]
) -> tuple[Line, Array]:
    """The line of the log-odds, and each row's probability with its group left out."""
    own, kernel = examples.own, features.kernel() + _BIAS_SPREAD**2
    views = [prior(features) for prior, _ in lines]
    expected = np.zeros(len(own))
    for view, (_, trust) in zip(views, lines, strict=True):
        expected += trust * view
        kernel += _TRUST_SPREAD**2 * np.outer(view, view)
    surprise = 2 * examples.toxic - 1 - expected
    dual, held = ridge.solve(kernel, np.where(own, _NOISE, _HINT_NOISE), surprise[:, None], groups)
    weights, bias = features.weights(dual[:, 0]), _BIAS_SPREAD**2 * float(dual.sum())
    for view, (prior, trust) in zip(views, lines, strict=True):
        earned = trust + _TRUST_SPREAD**2 * float(view @ dual[:, 0])
        weights, bias = weights + earned * prior.weights, bias + earned * prior.bias
    outputs = held[:, 0] + expected
    slope, shift = platt(outputs[own], examples.toxic[own])
    return Line(weights * slope, bias * slope + shift), expit(outputs * slope + shift)


def _dimension_heads(features: Features, examples: Examples, groups: Array) -> tuple[Array, Array]:
    """Weights and biases, each dimension from the rows on which it is known."""
    known = np.flatnonzero(np.max([examples.dimensions[name] for name in DIMENSIONS], axis=0) >= 0)
    features = features.take(known)
    kernel, noise = features.kernel() + 1, np.where(examples.own[known], 1, 2) * _DIMENSION_NOISE
    duals = []
    for name in DIMENSIONS:
        codes, size = examples.dimensions[name][known], len(examples.values[name])
        rows = np.flatnonzero(codes >= 0)
        one_hot = np.eye(size)[codes[rows]]
        dual, held = ridge.solve(
            kernel[np.ix_(rows, rows)], noise[rows], one_hot, groups[known][rows]
        )
        duals.append(np.zeros((len(known), size)))
        duals[-1][rows] = dual * sharpness(held, codes[rows])
    return features.weights(np.hstack(duals)), np.hstack(duals).sum(axis=0)
