"""Weighing a possible disguise against the text's being ordinary.

The evidence is the surprisal of what is written (see `sources._word_model`), less the cost of each
disguise, in nats. Arrays here have a row for each character of the term and a column for each case.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from annot.prefilter import tables as t
from annot.prefilter.readings import HOW, Readings
from annot.prefilter.spellings import Spellings
from annot.prefilter.tables import WORD, Array, strength
from annot.prefilter.tokens import Tokens

THRESHOLD = 7.0
FEW_TERMS = 600
"""With more terms of one length than this, a disguise of one of them needs more evidence."""
CHARACTER_COST = 2.0
"""Ordinary phrases are likelier than their words taken singly, and more so the longer they are."""
NEAR_COST = 3.0
SWAP_COST = 2.0
WORD_COST = 8.0
"""For a stand-in that makes an ordinary word with its neighbour in the hit, or a hit that a
longer word or idiom runs into."""
CROSSING_COST = 1.5
"""For an end of the hit that lies inside an ordinary word, besides that word's bond."""
CUT_COST = 6.0
"""For an end of the hit that lies inside a run of letters or digits."""
PINYIN_CUT_COST = 1.5
INSERTION_GAINS = {t.HAN: 6.0, t.SPACE: 2.0, t.PAUSE: -1.0, t.SYMBOL: 9.0}
"""By the kind of what stands between a term's own characters."""
GAP_COSTS = {t.HAN: 9.0, t.LETTER: 4.0, t.SPACE: 3.0, t.PAUSE: 8.0, t.SYMBOL: 3.0}
"""The same, where the term is also altered."""


class Found(NamedTuple):
    """Hits as columns. Their places are in a batch's folded text."""

    term: Array
    start: Array
    end: Array
    how: Array
    score: Array

    @classmethod
    def joined(cls, parts: Iterable["Found"]) -> "Found":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Array) -> "Found":
        return Found(*(column.take(rows) for column in self))

    def where(self, wanted: Array) -> "Found":
        return self.take(wanted.nonzero()[0])


def thresholds(terms_by_length: Array) -> Array:
    """The evidence that a hit needs. Each term is one more that text may resemble by chance."""
    needed: Array = THRESHOLD + np.log(np.maximum(terms_by_length / FEW_TERMS, 1))
    return needed


def weigh(
    text: Tokens,
    places: Array,
    readings: Readings,
    rows: Array,
    spellings: Spellings,
    entry: Array,
) -> Found:
    """The evidence that the tokens at `places`, read by `rows`, are each `entry`'s spelling.

    A case that is no disguise of its term scores minus infinity.
    """
    length = len(rows)
    chars, form = spellings.chars[entry, :length].T, spellings.how.take(entry)
    how, only = readings.how.take(rows), readings.char.take(rows)
    ends = places + readings.length.take(rows)
    gaps = text.gap_kinds(ends[:-1], places[1:])
    bonds = text.bonds.take(ends[:-1]) * (gaps == 0)
    same = (text.chars.take(places) == chars) & (how <= HOW["homophone"])
    near = (readings.syllable.take(rows) != spellings.syllables[entry, :length].T) & ~same
    near &= only == 0

    written = readings.gain.take(rows).sum(0) - strength(bonds).sum(0) - CHARACTER_COST * length
    crossing = _end_cost(text, places[0], how[0]) + _end_cost(text, ends[-1], how[-1])
    inserted = _by_kind(INSERTION_GAINS, gaps).sum(0)
    # Someone who stars a word has marked it off from its neighbours.
    if_intact = written + inserted - crossing * (inserted < INSERTION_GAINS[t.SYMBOL])

    pinyin = how == HOW["pinyin"]
    odd_gaps = gaps * ~((gaps == t.SPACE) & (pinyin[:-1] | pinyin[1:]))
    swapped = form == HOW["swap"]
    cost = (readings.cost.take(rows) * ~same + NEAR_COST * near).sum(0) + SWAP_COST * swapped
    cost += WORD_COST * ((bonds >= WORD) & (swapped | ~(same[:-1] & same[1:]))).any(0)
    cost += WORD_COST * (text.in_long_word(places[0]) | text.in_long_word(ends[-1] - 1))
    if_altered = written - crossing - cost - _by_kind(GAP_COSTS, odd_gaps).sum(0)

    unaltered, is_term = same.all(0), form == HOW["literal"]
    intact = unaltered & is_term
    # An intact term with no gap is a literal hit. A swap or initials take no stand-ins on top.
    valid = np.where(intact, gaps.any(0), (unaltered | is_term) & ~spellings.exact.take(entry))
    valid &= ((only == 0) | (only == chars)).all(0)
    score = np.where(valid, np.where(intact, if_intact, if_altered), -np.inf)

    replaced = np.where(near & (how == HOW["homophone"]), HOW["near_homophone"], how) * ~same
    skipped = np.where(gaps >= t.SPACE, HOW["symbols"], HOW["repeat"]) * (gaps > 0)
    name = np.vstack([replaced, skipped, form]).max(0)
    return Found(spellings.term.take(entry), places[0], ends[-1], name, score)


def _by_kind(values: Mapping[int, float], kinds: Array) -> Array:
    return np.array([values.get(kind, 0) for kind in range(t.SYMBOL + 1)], np.float32).take(kinds)


def _end_cost(text: Tokens, place: Array, how: Array) -> Array:
    """The evidence against a hit's starting or ending at each of these places."""
    bonds = text.spoken_bonds(place)
    cut = np.where(how == HOW["pinyin"], PINYIN_CUT_COST, CUT_COST) * text.inside_run(place)
    cost: Array = strength(bonds) + CROSSING_COST * (bonds >= WORD) + cut
    return cost
