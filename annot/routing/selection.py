"""Choosing a batch: what the lexicons hit, and what the aid model finds toxic or doubtful."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from annot.scheme.labels import Dimension
from annot.values import Selector

Floats = NDArray[np.float64]

Similarity = Callable[[list[int]], NDArray[np.float32]]
"""Gives a kernel over the items at these positions, followed by those labelled already."""

_LEXICON_SHARE = 0.15
_NOISE = 2.0
_CHOICE = 6
"""Doubtful items are picked from this many times as many."""
_LOOKED_AT = range(600, 1200)


@dataclass(frozen=True, slots=True)
class Scored:
    """Items that may be selected, as parallel arrays."""

    groups: NDArray[np.int64]
    p_toxic: Floats
    by_text: Floats
    """`p_toxic` before the item's thread is counted."""
    hit: NDArray[np.bool_]
    rarity: Floats
    """From 0 to 1: how likely the item is, if toxic, to have a label that is scarce so far."""


def rarity(shares: Mapping[Dimension, Floats], counts: Mapping[Dimension, Iterable[int]]) -> Floats:
    """`shares` has each code's probability per item, and `counts` its labels so far."""
    expected = []
    for name, table in shares.items():
        seen = np.array(list(counts[name])) + 1
        expected.append(table @ (1 - seen / seen.mean()).clip(min=0))
    return np.asarray(np.max(expected, axis=0))


def one_per_group(
    order: Iterable[int], groups: NDArray[np.int64], taken: set[int]
) -> Iterator[int]:
    """The positions in `order` whose group is not in `taken`, which grows as they are drawn."""
    for position in order:
        if (group := int(groups[position])) not in taken:
            taken.add(group)
            yield int(position)


def toxic_share(toxic: int, labels: int, prevalence: float) -> float:
    """The share of places for the likeliest toxic items.

    It is large while the labels are mostly clean, and the larger the rarer they are in the pool.
    """
    so_far = toxic / labels if labels else 0.25
    return min(max((0.5 - so_far) / max(prevalence, 0.01), 0.1), 0.85)


def choose(
    scored: Scored,
    size: int,
    toxic_share: float,
    similarity: Similarity | None = None,
) -> dict[int, Selector]:
    """Up to `size` positions from as many groups, each with its selector.

    Doubtful items fill whatever the others leave. With `similarity` they are also varied.
    """
    likeliest = np.argsort(-scored.p_toxic * (1 + scored.rarity), kind="stable")
    # Doubt that counted the thread would pick mild texts from abusive threads and harsh ones from
    # calm threads, and teach that the text says little. And it is measured from a half, because
    # where toxic comments are rare, the items around the model's threshold are nearly all clean.
    doubtful = np.argsort(np.abs(scored.by_text - 0.5), kind="stable")
    hits = likeliest if toxic_share > 0.5 else doubtful
    quotas: list[tuple[Selector, NDArray[np.intp], float]] = [
        ("lexicon", hits[scored.hit[hits]], _LEXICON_SHARE),
        ("aid_toxic", likeliest, toxic_share),
    ]
    chosen: dict[int, Selector] = {}
    taken: set[int] = set()
    for selector, order, share in quotas:
        quota = min(size - len(chosen), round(size * share))
        chosen |= dict.fromkeys(islice(one_per_group(order, scored.groups, taken), quota), selector)
    left, rest = size - len(chosen), one_per_group(doubtful, scored.groups, taken)
    if similarity and 0 < 2 * left < _LOOKED_AT.stop:
        near = list(islice(rest, min(max(_CHOICE * left, _LOOKED_AT.start), _LOOKED_AT.stop)))
        if len(near) > left:
            telling = most_telling(similarity([*near, *chosen]), len(near), left)
            near = [near[at] for at in telling]
        rest = iter(near)
    return chosen | dict.fromkeys(islice(rest, left), "aid_doubtful")


def most_telling(kernel: NDArray[np.float32], doubtful: int, count: int) -> list[int]:
    """The rows whose labels would most reduce the variance of the first `doubtful` rows.

    Those come most doubtful first, and the kernel's other rows are labelled. This is greedy
    experimental design for a Gaussian process: an item like many doubtful ones tells much, and
    one like an item that is labelled or just picked tells little.
    """
    kernel, free = kernel + 1, np.ones(min(_CHOICE * count, doubtful), bool)
    known = kernel[doubtful:, doubtful:] + _NOISE * np.eye(len(kernel) - doubtful, dtype="f4")
    explained = np.linalg.solve(known, kernel[doubtful:, : len(free)])
    covariance = kernel[:doubtful, : len(free)] - kernel[:doubtful, doubtful:] @ explained
    picked = []
    for _ in range(count):
        variance = covariance.diagonal() + _NOISE
        worth = np.einsum("ij,ij->j", covariance, covariance) / variance
        picked.append(best := int(np.where(free, worth, -1).argmax()))
        free[best] = False
        covariance -= np.outer(covariance[:, best], covariance[best] / variance[best])
    return picked
