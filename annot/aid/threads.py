"""What a comment's thread says of it: some posts draw abuse, and most draw none.

In a known thread the log-odds z of any model become a z + b + c climate + shift. The climate is how
toxic the model finds the thread's unlabelled comments, and the shift is the thread's own, learned
from its labels.

Elsewhere z is only calibrated, against what the threads say of the pool. Selection goes to the
threads that draw abuse, so the labels alone would make every text look more toxic than it is.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import expit, softmax
from xxhash import xxh3_64_intdigest

from annot.aid.calibration import log_odds
from annot.aid.holdout import calibration
from annot.aid.protocol import Array
from annot.values import Item

_FILE = "threads.safetensors"
_FEWEST = 3
"""A thread is known from this many comments."""
_CALM = 5
"""A climate is a mean that counts this many ordinary comments as well."""
_USUAL = np.array([1.0, 0.0, 0.5])
_LEEWAY = np.array([0.3, 0.5, 0.5])
"""The prior mean and standard deviation of a, b and c."""
_SPREADS = (0.05, 0.5, 1.0)
"""Standard deviations of the shifts, weighed by how well each predicts held-out labels."""
_FOLDS = 5


def keys(platforms: Iterable[str], threads: Iterable[str]) -> Array:
    """A hash of each thread, and 0 where there is none."""
    found = [
        xxh3_64_intdigest(f"{platform}\0{thread}".encode(errors="replace")) if thread else 0
        for platform, thread in zip(platforms, threads, strict=True)
    ]
    return np.array(found, np.uint64)


def keys_of(items: Sequence[Item]) -> Array:
    return keys((item.platform for item in items), (item.thread for item in items))


@dataclass(frozen=True)
class Threads:
    known: Array
    """Their keys, ascending."""
    shifts: Array
    slope: Array
    elsewhere: Array
    """The slope and shift of the log-odds in any other thread."""

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0, np.uint64), np.zeros(0), np.ones(1), np.array([1.0, 0.0]))

    @classmethod
    def fit(
        cls, labelled: Sequence[Item], held_out: Array, toxic: Array, pool: Array, in_pool: Array
    ) -> tuple[Self, Array]:
        """Also returns `held_out` as corrected by a fit that saw nothing of each item's group.

        `pool` has the thread keys of unlabelled items, and `in_pool` their `p_toxic`.
        """
        own = keys_of(labelled)
        names, counts = np.unique(np.append(own, pool), return_counts=True)
        known = names[(counts >= _FEWEST) & (names != 0)]
        if len(known) < 2:
            return cls.none(), held_out
        climate = _climate(known, pool, log_odds(in_pool))
        rows, thread = _find(known, own)
        shared = np.column_stack([log_odds(held_out[rows]), np.ones(len(rows)), climate[thread]])
        fold = np.array([labelled[row].group % _FOLDS for row in rows])
        fits, unseen = [], np.zeros((len(_SPREADS), len(rows)))
        for odds, spread in zip(unseen, _SPREADS, strict=True):
            for held in (fold == number for number in np.unique(fold)):
                seen = shared[~held], thread[~held], toxic[rows[~held]]
                line, shifts = _regress(*seen, len(known), spread)
                odds[held] = shared[held] @ line + shifts[thread[held]]
            fits.append(_regress(shared, thread, toxic[rows], len(known), spread))
        weights = softmax((toxic[rows] * unseen - np.logaddexp(0, unseen)).sum(axis=1))
        line, shifts = (weights @ np.array(part) for part in zip(*fits, strict=True))
        fitted = cls(known, shifts + line[1] + line[2] * climate, line[:1], cls.none().elsewhere)
        sample, _ = _find(known, pool)
        truer = fitted.apply(in_pool, pool)[sample]
        fitted = replace(fitted, elsewhere=calibration(log_odds(in_pool[sample]), truer))
        corrected = fitted.apply(held_out, own)
        corrected[rows] = expit(weights @ unseen)
        return fitted, corrected

    def apply(self, p_toxic: Array, threads: Array) -> Array:
        """The probabilities of comments in the threads with these `keys`."""
        if not len(self.known):
            return p_toxic
        odds, (rows, thread) = log_odds(p_toxic), _find(self.known, threads)
        found = np.polyval(self.elsewhere, odds)
        found[rows] = self.slope * odds[rows] + self.shifts[thread]
        return np.asarray(expit(found))

    def save(self, folder: Path) -> None:
        if len(self.known):
            save_file(vars(self), folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_file(folder / _FILE)) if (folder / _FILE).exists() else cls.none()


def _find(known: Array, threads: Array) -> tuple[Array, Array]:
    """The rows whose thread is known, and its place in `known`."""
    rows = np.flatnonzero(np.isin(threads, known))
    return rows, np.searchsorted(known, threads[rows])


def _climate(known: Array, pool: Array, odds: Array) -> Array:
    rows, thread = _find(known, pool)
    excess = odds[rows] - odds[rows].sum() / max(len(rows), 1)
    sizes = np.bincount(thread, minlength=len(known))
    return np.asarray(np.bincount(thread, excess, len(known)) / (sizes + _CALM))


def _regress(
    shared: Array, thread: Array, toxic: Array, count: int, spread: float
) -> tuple[Array, Array]:
    """The most probable (a, b, c) and shifts of a logistic model with normal priors."""
    from scipy.optimize import minimize

    usual = np.append(_USUAL, np.zeros(count))
    leeway = np.append(_LEEWAY, np.full(count, spread))

    def loss(moves: Array) -> tuple[float, Array]:
        line, shifts = np.split(usual + leeway * moves, [len(_USUAL)])
        odds = shared @ line + shifts[thread]
        errors = expit(odds) - toxic
        slopes = np.append(errors @ shared, np.bincount(thread, errors, count))
        misfit = (np.logaddexp(0, odds) - toxic * odds).sum()
        return misfit + moves @ moves / 2, leeway * slopes + moves

    moves = minimize(loss, np.zeros(len(usual)), jac=True, method="L-BFGS-B", tol=1e-6).x
    line, shifts = np.split(usual + leeway * moves, [len(_USUAL)])
    return line, shifts
