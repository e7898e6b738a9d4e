"""The student: an n-gram model that imitates a slower one, for big pools and for serving."""

import numpy as np
from scipy.special import logit

from annot.aid import ridge
from annot.aid.features import Sparse
from annot.aid.heads import Heads
from annot.aid.protocol import Examples, Model, Scores
from annot.scheme.labels import DIMENSIONS

_NOISE = 0.2
_LABEL_ODDS = 2.0
"""The log-odds that a label stands for, beside the teacher's."""
_DIMENSION_ROWS = 2000


def distil(teacher: Model, examples: Examples, pool: Scores, max_labels: int) -> Heads:
    """Regress on the teacher's log-odds. `pool` is its view of `examples.unlabelled`."""
    own = np.flatnonzero(examples.own)
    rows = np.append(np.flatnonzero(~examples.own)[:_DIMENSION_ROWS], own[:max_labels])
    shown, rest = examples.batch.take(rows), own[max_labels:]
    views = teacher.predict(shown), pool
    every = shown + examples.unlabelled + examples.batch.take(rest)
    vocabulary, features = Sparse.fit(every, rarest=False)
    p_toxic = np.concatenate([view.p_toxic for view in views])
    odds = logit(p_toxic.clip(0.01, 0.99))
    odds = np.append(odds, _LABEL_ODDS * (2 * examples.toxic[rest] - 1))
    lines = [ridge.solve_sparse(features, odds, _NOISE)]
    # Dimensions matter only where a comment may be toxic.
    likeliest = np.argsort(-p_toxic)[:_DIMENSION_ROWS]
    features = features[likeliest]
    for name in DIMENSIONS:
        shares = np.concatenate([view.dimensions[name] for view in views])[likeliest]
        lines += [
            ridge.solve_sparse(features, c, _NOISE, steps=8) for c in np.log(shares.T.clip(1e-3))
        ]
    weights, bias = zip(*lines, strict=True)
    sizes = np.array([len(examples.values[name]) for name in DIMENSIONS])
    return Heads(vocabulary, np.column_stack(weights), np.array(bias), sizes)
