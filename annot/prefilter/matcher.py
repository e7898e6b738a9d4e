"""Finding terms in texts, as written or disguised."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any
from unicodedata import normalize

import numpy as np
from ahocorasick_rs import AhoCorasick, Implementation

from annot.prefilter.evidence import Found
from annot.prefilter.folding import Folded, fold
from annot.prefilter.lexicons import HARMLESS, Term
from annot.prefilter.patterns import Patterns
from annot.prefilter.readings import DISGUISES, HOW, SPLITS
from annot.prefilter.search import Search
from annot.prefilter.tables import SIZE, Array, strength, tables
from annot.prefilter.tokens import Tokens
from annot.values import Hit

_BATCH = 150_000
"""Characters matched at once: enough to spread NumPy's overhead, few enough to stay in cache."""


class Matcher:
    """Safe to share between threads. It pickles as its terms, and is built again from them."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self._terms = terms = tuple(dict.fromkeys(terms))
        folded = fold([term.text for term in terms])
        written = {
            n: folded[n] for n, term in enumerate(terms) if term.match != "regex" and folded[n]
        }
        self._harmless = np.array([term.kind == HARMLESS for term in terms], bool)
        self._patterns = Patterns({n: t.text for n, t in enumerate(terms) if t.match == "regex"})
        self._search = Search(
            {n: text for n, text in written.items() if terms[n].kind != HARMLESS},
            exact=np.array([term.match == "exact" for term in terms], bool),
        )
        # One pass finds the parts of split characters, which come first, and the terms.
        self._literal = AhoCorasick(
            [*self._search.readings.split_spellings, *written.values()],
            implementation=Implementation.ContiguousNFA,
        )
        self._written = np.fromiter(written, np.intp)
        self._spelling = np.unique(np.array(folded, object), return_inverse=True)[1]
        """By term: a number that it shares with the same term in other lexicons."""
        self._rarity = _rarity(folded)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self._terms,)

    def find(self, texts: Sequence[str]) -> list[tuple[Hit, ...]]:
        """Each text's hits, in order of position.

        Literal hits may overlap. Of disguised hits that overlap, only the likeliest is given.
        """
        return [hits for batch in _batches(texts) for hits in self._find(batch)]

    def _find(self, texts: Sequence[str]) -> list[tuple[Hit, ...]]:
        batch = Folded(texts)
        tokens, literal = self._read(batch)
        is_harmless = self._harmless.take(literal.term)
        harmless, found = literal.where(is_harmless), literal.where(~is_harmless)
        if disguised := self._search.find(tokens):
            found = Found.joined([found, self._likeliest(Found.joined(disguised), found)])
        found = found.where(_reach(harmless, found.start) < found.end)
        return self._hits(batch, found.take(np.lexsort((found.term, -found.end, found.start))))

    def _read(self, batch: Folded) -> tuple[Tokens, Found]:
        """The batch's tokens, and the terms that stand in it as they are written."""
        matches = self._literal.find_matches_as_indexes(batch.text, overlapping=True)
        number, start, end = _columns(matches)
        splits = len(self._search.readings.split_spellings)
        split = number < splits
        tokens = Tokens(batch.text, batch.codes, start[split], SPLITS + number[split])
        whole = ~(split | tokens.inside_run(start) | tokens.inside_run(end))
        written = self._written.take(number[whole] - splits), start[whole], end[whole]
        term, start, end = np.hstack([written, _columns(list(self._patterns.find(batch)))])
        how = np.full(len(term), HOW["literal"])
        return tokens, Found(term, start, end, how, np.full(len(term), np.inf))

    def _likeliest(self, found: Found, literal: Found) -> Found:
        """The disguised hits that say more than the literal ones do, and overlap no likelier."""
        reach = _reach(literal, found.start)
        # A term before a repeat or a stray symbol is no new, longer hit.
        padded = (found.how <= HOW["repeat"]) & (reach > found.start)
        found = found.where((reach < found.end) & ~padded)
        found = found.take(np.lexsort((found.term, self._rarity.take(found.term), -found.score)))
        taken: set[int] = set()
        # A term that is in several lexicons is a hit in each.
        chosen: dict[tuple[int, int, int], dict[int, int]] = {}
        places = zip(found.term.tolist(), found.start.tolist(), found.end.tolist(), strict=True)
        for row, (term, start, end) in enumerate(places):
            hit = start, end, self._spelling.item(term)
            if taken.isdisjoint(range(start, end)):
                taken.update(range(start, end))
                chosen[hit] = {term: row}
            elif hit in chosen:
                chosen[hit].setdefault(term, row)
        return found.take(np.array([r for same in chosen.values() for r in same.values()], np.intp))

    def _hits(self, batch: Folded, found: Found) -> list[tuple[Hit, ...]]:
        """Each text's share of `found`, which is in order, with places in the text as written."""
        starts, ends = batch.span(found.start, found.end)
        offsets = batch.walls.take(batch.walls.searchsorted(starts) - 1) + 1
        columns = (column.tolist() for column in (found.term, found.how, starts, ends, offsets))
        hits = []
        for number, how, start, end, offset in zip(*columns, strict=True):
            term, text, name = self._terms[number], batch.written[start:end], DISGUISES[how]
            if name == "literal" and text != term.text and term.match != "regex":
                name = _folded_away(text, term.text)
            span = start - offset, end - offset
            hits.append(Hit(term.text, term.lexicon, term.kind, name, *span, text, term.note))
        edges = starts.searchsorted(batch.walls).tolist()
        return [tuple(hits[first:last]) for first, last in pairwise(edges)]


@lru_cache(maxsize=16)
def _rebuilt(terms: tuple[Term, ...]) -> Matcher:
    """A worker that is sent the same matcher with every task builds it once."""
    return Matcher(terms)


def _rarity(terms: list[str]) -> Array:
    """How unlikely each term is as ordinary text, which settles a tie between terms."""
    batch = Folded(terms)
    chars = batch.codes.clip(max=SIZE - 1)
    nats = tables().surprisal[chars[1:]] - strength(tables().bond(chars[:-1], chars[1:]))
    return np.diff(np.concatenate([[0], nats.cumsum(dtype=float)])[batch.walls]).round(3)


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    batch = np.fromiter(map(len, texts), np.intp, len(texts)).cumsum() // _BATCH
    first = 0
    for last in [*(batch[1:] != batch[:-1]).nonzero()[0] + 1, len(texts)]:
        yield texts[first:last]
        first = last


def _columns(matches: Sequence[tuple[int, int, int]]) -> Array:
    return np.fromiter(chain.from_iterable(matches), np.intp, 3 * len(matches)).reshape(-1, 3).T


def _reach(found: Found, places: Array) -> Array:
    """For each place, the furthest end of the hits that start at or before it."""
    order = found.start.argsort()
    furthest = np.maximum.accumulate(np.concatenate([[0], found.end.take(order)]))
    return furthest.take(found.start.take(order).searchsorted(places, "right"))


def _folded_away(found: str, term: str) -> str:
    """The disguise of a term that folding alone uncovered."""
    if len(found) > len(term):
        return "symbols"
    chinese = (
        a != b and normalize("NFKC", a) >= "\u3400" for a, b in zip(found, term, strict=False)
    )
    return "traditional" if any(chinese) else "width"
