"""What the toxic-or-not head believes before any label: lines that the labels then weigh.

Seed examples are far from most pools, and as ordinary rows they cost more than they give.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from annot.aid import ridge
from annot.aid.features import Features
from annot.aid.protocol import Array, Batch, Examples

_NOISE = 10.0
_HARD_NOISE = {False: 30.0, True: 100.0}
"""A veiled insult reads like a courtesy, and would teach that courtesy is toxic."""
_FEWEST_HITS = 10
_HIT_SPREAD = 0.3


@dataclass(frozen=True, slots=True)
class Line:
    weights: Array
    bias: float

    def __call__(self, features: Features) -> Array:
        return features.times(self.weights) + self.bias


def from_seeds(features: Features, seeds: Examples) -> Line:
    """Heavily smoothed, then stretched back to the scale of the labels."""
    pairs = zip(seeds.batch.texts, (seeds.toxic > 0.5).tolist(), strict=True)
    noise = np.array([_HARD_NOISE[toxic] if t in seeds.hard else _NOISE for t, toxic in pairs])
    targets = 2 * seeds.toxic - 1
    dual, held = ridge.solve(features.kernel() + 1, noise, targets[:, None], np.arange(len(noise)))
    stretch = max(np.polyfit(held[:, 0], targets, 1)[0], 0)
    return Line(features.weights(dual[:, 0]) * stretch, float(dual.sum()) * stretch)


def from_hits(pool: Batch, dense: Array, skipped: int) -> Line | None:
    """How much a comment reads like those of this pool that a lexicon hits.

    It sees embeddings alone, which follow `skipped` other features: n-grams would give the terms
    away, and the line would learn nothing of the comments around them.
    """
    hit = np.array(list(map(bool, pool.hits)), float)
    if min(hit.sum(), len(hit) - hit.sum()) < _FEWEST_HITS:
        return None
    noise, targets = np.full(len(hit), _NOISE), (hit - hit.mean())[:, None]
    dual, held = ridge.solve(dense @ dense.T, noise, targets, np.arange(len(hit)))
    weights = dense.T @ dual[:, 0] * _HIT_SPREAD / max(held.std(), 1e-6)
    return Line(np.pad(weights, (skipped, 0)), 0.0)


def from_ngrams(features: sparse.csr_array, toxic: Array, noise: float, padding: int) -> Line:
    """For labels too many for the kernel. `padding` embedding features follow the n-grams."""
    weights, bias = ridge.solve_sparse(features, 2 * toxic - 1, noise)
    return Line(np.pad(weights, (0, padding)), bias)
