"""Choosing the set to audit, and the audit's size, from labels that people gave earlier.

A poor forecast can waste an audit. It cannot make a certificate wrong.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from annot.routing.certificate import Bounds, Claim, missed_share

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

MIN_EVIDENCE = 100
MIN_AUDIT = 50
MIN_CHANCE = 0.7
"""A failed audit spends confidence as well as answers, so a long shot is never taken."""
_CUTS = 16
_SIZES = 6
_DRAWS = 128


class Scored(NamedTuple):
    """Machine labels."""

    risk: Floats
    """From 0 to 1. It need not be calibrated."""
    says_toxic: Mask

    @classmethod
    def by_confidence(cls, p_toxic: Floats, says_toxic: Mask) -> "Scored":
        return cls(np.where(says_toxic, 1 - p_toxic, p_toxic), says_toxic)

    def take(self, rows: slice | NDArray[np.intp]) -> "Scored":
        return Scored(self.risk[rows], self.says_toxic[rows])


@dataclass(frozen=True, slots=True)
class Terms:
    claim: Claim
    alpha: float
    confirmed_toxic: int
    max_audit: int
    answers_per_item: float = 1.0
    """What an audited item costs, with second opinions and adjudication."""


@dataclass(frozen=True, slots=True)
class Forecast:
    risks: tuple[float, float]
    """The highest risk that the set takes, for clean labels and for toxic ones."""
    size: int
    audit: int
    cost: float
    chance: float
    bounds: Bounds
    """What the audit would typically show."""

    @property
    def pays(self) -> bool:
        return self.chance >= MIN_CHANCE and self.gain > 0

    @property
    def gain(self) -> float:
        """The labels that it is expected to accept, less the answers that it costs."""
        return self.chance * (self.size - self.audit) - self.cost

    def takes(self, labels: Scored) -> Mask:
        return labels.risk <= np.where(labels.says_toxic, self.risks[1], self.risks[0])


class _Side(NamedTuple):
    """Nested sets of the labels that say one thing, from none of them to all."""

    risks: Floats
    sizes: Floats
    errors: Floats
    """Draws of each set's error rate."""


def forecast(
    cohort: Scored, earlier: Scored, wrong: Mask, terms: Terms, scale: float = 1.0
) -> Forecast | None:
    """The audit that gains most, or else the one nearest to passing; None if no set is big enough.

    `wrong` says which of the `earlier` labels people overturned. Each of the cohort's labels
    stands for `scale` items, so that a sample can speak for a pool that is not yet scored.
    """
    rng = np.random.default_rng(0)
    clean, toxic = (_side(says, cohort, earlier, wrong, scale, rng) for says in (False, True))
    audits = np.unique(np.geomspace(MIN_AUDIT, terms.max_audit, _SIZES).round())
    i, j, m = (
        a.ravel() for a in np.meshgrid(*(range(len(s.sizes)) for s in (clean, toxic)), audits)
    )
    roomy = clean.sizes[i] + toxic.sizes[j] > m * (1 + terms.answers_per_item / MIN_CHANCE)
    if not roomy.any():
        return None
    i, j, m = i[roomy], j[roomy], m[roomy, None]
    n = (clean.sizes[i] + toxic.sizes[j])[:, None]
    toxic_share = toxic.sizes[j][:, None] / n
    miss_rate, other_rate = clean.errors[i] * (1 - toxic_share), toxic.errors[j] * toxic_share
    # Every plan meets the same luck, so that the choice among them is not a matter of luck.
    k_missed, k_other = (
        np.maximum(0, m * rate + np.sqrt(m * rate * (1 - rate)) * rng.normal(size=_DRAWS))
        for rate in (miss_rate, other_rate)
    )
    most_wrong = _most(k_missed + k_other, n, m, terms.alpha / 2)
    confirmed = terms.confirmed_toxic + k_missed + np.maximum(0, m * toxic_share - k_other)
    most_missed = _most(k_missed, n, m, terms.alpha / 2)
    error = most_wrong / (n - m)
    missed = missed_share(most_missed, most_wrong, (n - m) * toxic_share, confirmed)
    excess = np.maximum(error / terms.claim.error, missed / terms.claim.missed)
    chance, cost = (excess <= 1).mean(axis=1), m[:, 0] * terms.answers_per_item
    if (likely := chance >= MIN_CHANCE).any():
        best = np.where(likely, chance * (n - m)[:, 0] - cost, -np.inf).argmax()
    else:
        best = excess.mean(axis=1).argmin()
    return Forecast(
        (float(clean.risks[i[best]]), float(toxic.risks[j[best]])),
        int(n[best, 0]),
        int(m[best, 0]),
        float(cost[best]),
        float(chance[best]),
        Bounds(float(np.median(error[best])), float(np.median(missed[best]))),
    )


def _side(
    says: bool, cohort: Scored, earlier: Scored, wrong: Mask, scale: float, rng: np.random.Generator
) -> _Side:
    risks = np.sort(cohort.risk[cohort.says_toxic == says])
    known, failed = earlier.risk[earlier.says_toxic == says], wrong[earlier.says_toxic == says]
    if not len(risks) or not len(known):
        return _Side(np.array([-1.0]), np.zeros(1), np.zeros((1, _DRAWS)))
    cuts = np.unique(np.quantile(risks, np.arange(1, _CUTS + 1) / _CUTS, method="lower"))
    sizes, inside = np.searchsorted(risks, cuts, side="right"), known <= cuts[:, None]
    # Counts alone would favour whichever cut was lucky; a curve alone cannot see the floor that
    # confident mistakes and people's own slips put under the error. Each gets half the say.
    smooth = _error_curve(known, failed, risks).cumsum()[sizes - 1] / sizes
    seen = inside.sum(axis=1)
    errors = ((inside & failed).sum(axis=1) + seen * smooth) / 2
    rates = rng.beta(errors + 0.5, seen - errors + 0.5, size=(_DRAWS, len(cuts))).T
    return _Side(
        np.append(-1.0, cuts), np.append(0, sizes * scale), np.vstack([np.zeros(_DRAWS), rates])
    )


def _error_curve(known: Floats, failed: Mask, risks: Floats) -> Floats:
    """The chance of error at each of `risks`, by logistic regression on the known ones."""
    from scipy.special import logit
    from sklearn.linear_model import LogisticRegression

    x, at = (logit(np.clip(values, 1e-4, 1 - 1e-4)) for values in (known, risks))
    # One imagined label of each outcome keeps the fit defined when all are right.
    model = LogisticRegression().fit(
        np.append(x, [x.mean()] * 2)[:, None], np.append(failed, [False, True])
    )
    return np.asarray(model.predict_proba(at[:, None])[:, 1], dtype=float)


def _most(found: Floats, size: Floats, audited: Floats, alpha: float) -> Floats:
    """`most_errors` by Wilson's approximation, which is quick enough for every plan and draw."""
    z, rate = NormalDist().inv_cdf(1 - alpha), np.minimum(1, (found + 0.5) / audited)
    spread = z**2 * (1 / audited + 1 / (size - audited))
    upper = (rate + spread / 2 + np.sqrt(spread * (rate * (1 - rate) + spread / 4))) / (1 + spread)
    return np.asarray(upper * (size - audited), dtype=float)
