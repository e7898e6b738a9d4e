"""How much toxicity each selector misses, measured on the random slice."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from annot.quality.intervals import Share, share

ENOUGH_TOXIC = 100


class Drawn(NamedTuple):
    """A random item that people labelled, and what the selectors made of it beforehand."""

    round: int
    toxic: bool
    hit: bool
    flagged: bool | None
    """Whether the aid model called it toxic, at the threshold that it then had."""


@dataclass(frozen=True, slots=True)
class Misses:
    rounds: int
    prevalence: Share
    missed: dict[str, Share]
    """Of the toxic comments: with no `lexicon` hit, that the `model` took for clean, and `both`."""


def selector_misses(drawn: Iterable[Drawn]) -> Misses:
    """Models and lexicons change, so this goes back only as far as `ENOUGH_TOXIC` needs."""
    recent: list[Drawn] = []
    for _, group in groupby(sorted(drawn, key=lambda d: -d.round), key=lambda d: d.round):
        recent += group
        if sum(d.toxic for d in recent) >= ENOUGH_TOXIC:
            break
    toxic = [d for d in recent if d.toxic]
    scored = [d for d in toxic if d.flagged is not None]
    missed = {
        "lexicon": share(not d.hit for d in toxic),
        "model": share(not d.flagged for d in scored),
        "both": share(not (d.flagged or d.hit) for d in scored),
    }
    return Misses(len({d.round for d in recent}), share(d.toxic for d in recent), missed)
