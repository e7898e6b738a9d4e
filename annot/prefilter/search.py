"""Finding disguised terms in a batch of folded text.

A walk starts wherever a word may start and descends a trie of the terms' sounds, by every reading
of each token. One that spells a term is a hit if the evidence for it is enough. Every step is an
array operation over all the walks in the batch.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from annot.prefilter import tables as t
from annot.prefilter.evidence import (
    CHARACTER_COST,
    GAP_COSTS,
    NEAR_COST,
    THRESHOLD,
    WORD_COST,
    Found,
    thresholds,
    weigh,
)
from annot.prefilter.readings import HOW, key_of, readings_for
from annot.prefilter.spellings import LONGEST, spell
from annot.prefilter.tables import WORD, Array, strength
from annot.prefilter.tokens import Tokens
from annot.prefilter.trie import PairFilter, Trie

INSIDE_WORD = 4.0
"""No walk starts after a bond this strong."""
LEAST_HOPE = (2.0, 5.5, 6.0)
"""By depth: a walk that has met a stand-in is given up below this."""

_MOST_WALKS = 200_000


class _Walks(NamedTuple):
    node: Array
    end: Array
    hope: Array
    """The most evidence that the walk can have gathered so far."""
    intact: Array
    """Whether it may have met only a spelling's own characters."""
    places: list[Array]
    """For each character so far, where its token starts."""
    rows: list[Array]
    """For each character so far, its reading."""

    @property
    def gapped(self) -> Array:
        """Whether it is intact but for a gap, which is evidence that `hope` leaves out."""
        gapped: Array = self.intact & (self.end - self.places[0] > len(self.rows))
        return gapped

    def only(self, kept: Array) -> "_Walks":
        return _Walks(
            self.node.take(kept),
            self.end.take(kept),
            self.hope.take(kept),
            self.intact.take(kept),
            [column.take(kept) for column in self.places],
            [column.take(kept) for column in self.rows],
        )


class Search:
    def __init__(self, terms: Mapping[int, str], exact: Array) -> None:
        """`terms` are folded. Where `exact[number]`, only the term's own characters will do."""
        self._spellings = spellings = spell(terms, exact)
        keys, used = key_of(spellings.chars, spellings.syllables), spellings.chars > 0
        self._trie = trie = Trie(keys, spellings.length)
        self._reached_by = PairFilter(trie.paths[used], spellings.chars[used])
        self._openings = PairFilter(spellings.chars[:, 0], spellings.chars[:, 1])
        self._loose = (spellings.how == HOW["literal"]) & ~spellings.exact
        """By spelling: whether other characters may stand in for its own."""
        self._takes_stand_ins = np.zeros(len(trie.ending), bool)
        self._takes_stand_ins[trie.paths[self._loose]] = True
        lengths = np.fromiter(map(len, terms.values()), np.intp)
        self._thresholds = thresholds(np.bincount(lengths, minlength=LONGEST + 1)).tolist()
        # Where hits need more evidence, walks need their share of it sooner.
        extra = min(self._thresholds[2:4]) - THRESHOLD
        self._least_hope = [hope + extra * min(n / 2, 1) for n, hope in enumerate(LEAST_HOPE, 1)]
        self.readings = readings_for(spellings.chars[used], keys[used])

    def find(self, text: Tokens) -> list[Found]:
        starts = self._starts(text)
        hope, intact = np.zeros(len(starts), np.float32), np.ones(len(starts), bool)
        walks = _Walks(np.zeros(len(starts), np.intp), starts, hope, intact, [], [])
        return list(self._descend(text, walks))

    def _starts(self, text: Tokens) -> Array:
        """Where a hit may start: not inside a word, and not at a word that no term opens with."""
        free = text.bonds[:-2] & (WORD - 1) < INSIDE_WORD / t.BOND_STEP
        free |= text.kinds[1:] == t.SYMBOL
        free &= text.kinds[:-1] != t.PAUSE
        starts = free.nonzero()[0]
        opening = self._openings.holds(text.chars.take(starts), text.chars.take(starts + 1))
        wanted = (text.bonds.take(starts + 1) < WORD) | opening
        return starts.compress(wanted | text.has_unit.take(starts))

    def _descend(self, text: Tokens, walks: _Walks) -> Iterator[Found]:
        if len(walks.node) > _MOST_WALKS:
            for half in np.array_split(np.arange(len(walks.node)), 2):
                yield from self._descend(text, walks.only(half))
            return
        walks = self._advance(text, walks)
        length = len(walks.rows)
        promising = walks.hope - strength(text.bonds.take(walks.end)) >= self._thresholds[length]
        if length == 1:  # Any one character sounds like many others, so it can only be split.
            promising &= self.readings.how.take(walks.rows[0]) == HOW["split"]
        else:
            promising |= walks.gapped
        whole = promising.nonzero()[0]
        if len(whole := whole[self._trie.ending.take(walks.node.take(whole)) > 0]):
            yield self._hits(text, walks.only(whole))
        going = self._trie.branches.take(walks.node)
        if going.any():
            yield from self._descend(text, walks if going.all() else walks.only(going.nonzero()[0]))

    def _advance(self, text: Tokens, walks: _Walks) -> _Walks:
        """Take each walk one character further in every way that leaves it some hope."""
        readings, depth = self.readings, len(walks.rows)
        walk, places, rows = text.read(walks.end, readings, skipping=depth > 0)
        alive, nodes = self._trie.step(walks.node.take(walk), readings.key.take(rows))
        walk, places, rows = walk.take(alive), places.take(alive), rows.take(alive)

        only = readings.char.take(rows)
        held = self._reached_by.holds(nodes, np.where(only, only, text.chars.take(places)))
        same = held & (readings.how.take(rows) <= HOW["homophone"])
        hope = readings.gain.take(rows) - readings.cost.take(rows) * ~same - CHARACTER_COST
        bonds, intact = text.bonds.take(places), same
        if depth:
            joints = walks.end.take(walk)
            adjacent = places == joints
            paused = ~adjacent & (text.kinds.take(joints) == t.PAUSE)
            bonds *= adjacent
            intact = same & walks.intact.take(walk)
            hope += walks.hope.take(walk) - np.float32(GAP_COSTS[t.PAUSE]) * paused
            hope -= np.float32(WORD_COST) * ((bonds >= WORD) & ~same)
        hope -= strength(bonds)
        hopeful = (hope >= self._least_hope[min(depth, 2)]) & self._takes_stand_ins.take(nodes)
        kept = (intact | (hopeful & (held | (only == 0)))).nonzero()[0]

        walk, places, rows = walk.take(kept), places.take(kept), rows.take(kept)
        return _Walks(
            nodes.take(kept),
            places + readings.length.take(rows),
            hope.take(kept),
            intact.take(kept),
            [*(column.take(walk) for column in walks.places), places],
            [*(column.take(walk) for column in walks.rows), rows],
        )

    def _hits(self, text: Tokens, walks: _Walks) -> Found:
        """Weighing is slow, so it is spared the spellings that a walk's hope already rules out."""
        spellings, needed = self._spellings, self._thresholds[len(walks.rows)]
        walk, entry = self._trie.entries(walks.node)
        hope = (walks.hope - strength(text.bonds.take(walks.end))).take(walk)
        for depth, rows in enumerate(walks.rows):
            heard = self.readings.syllable.take(rows).take(walk)
            by_sound = (self.readings.char.take(rows) == 0).take(walk)
            hope -= NEAR_COST * (by_sound & (heard != spellings.syllables[entry, depth]))
        possible = (hope >= needed) & (self._loose.take(entry) | walks.intact.take(walk))
        possible |= walks.gapped.take(walk)
        walk, entry = walk.compress(possible), entry.compress(possible)
        places, rows = np.take(walks.places, walk, axis=1), np.take(walks.rows, walk, axis=1)
        found = weigh(text, places, self.readings, rows, spellings, entry)
        return found.where(found.score >= needed)
