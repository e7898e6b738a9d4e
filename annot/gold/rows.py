"""Rows as JSON Lines. The bytes depend on the rows alone, and on no library's version."""

import hmac
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from json.encoder import encode_basestring
from operator import attrgetter
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from annot.gold.leaks import LeakSearch
from annot.intake.cleaning import patched
from annot.intake.masking import MAY_HIDE, mask
from annot.provenance import Asked, Entries, Provenance, Said, Standing
from annot.scheme.labels import CLEAN, DIMENSIONS

EXAMPLES = 10
# JSON allows these raw, but `str.splitlines` would break a row at them.
_LINE_BREAKS = "\x85\u2028\u2029"
_NEEDS_ESCAPES = rf'["\\\x00-\x1f{_LINE_BREAKS}]'
T = TypeVar("T")


class Encoder:
    """Encodes entries, leaving out empty cells, and counts what it has seen."""

    def __init__(self, secret: str, *, masked: bool) -> None:
        self.standings, self.provenances = Counter[Standing](), Counter[Provenance]()
        self.examples: dict[Standing, list[int]] = defaultdict(list)
        """The first few ids with each standing."""
        self.annotators: set[str] = set()
        self.search = LeakSearch()
        """Has every row, with its text as the release shows it."""
        self._secret, self._masked = secret.encode(), masked
        self._standing, self._provenance = cache(_standing), cache(_provenance)
        self._asked, self._said = cache(self._pseudonymous), cache(_said)

    def encode(self, entries: Entries) -> bytes:
        ids = entries.ids
        for item, standing in zip(ids, entries.standings, strict=True):
            if len(examples := self.examples[standing]) < EXAMPLES:
                examples.append(item)
        self.standings.update(entries.standings)
        self.provenances.update(entries.provenances)
        texts, groups = self._shown(entries.texts), np.array(entries.groups, ">i8")
        numbers, sources = pa.array(ids, pa.int64()), pa.array(entries.source_items, pa.int64())
        splits = _each(attrgetter("split"), entries.standings)
        columns = {"id": numbers, "text": texts, "split": splits, "source_item": sources}
        self.search.add(pa.table({**columns, "group": groups.astype(np.int64)}))
        lines = _join(
            '{"id":',
            numbers.cast(pa.string()),
            _text_cell("text", texts),
            _each(self._standing, entries.standings),
            _each(self._provenance, entries.provenances),
            ',"group":"',
            pa.array(np.frombuffer(groups.tobytes().hex().encode(), "S16")).cast(pa.string()),
            '"',
            pa.array(
                [given and self._answers(given) for given in map(entries.answers.get, ids)],
                pa.string(),
            ),
            pc.binary_join_element_wise(',"source_item":', sources.cast(pa.string()), ""),
            self._context("parent", entries.parents),
            self._context("post", entries.posts),
            "}\n",
        )
        whole = pa.ListArray.from_arrays([0, len(lines)], lines.cast(pa.binary()))
        return bytes(pc.binary_join(whole, b"")[0].as_py())

    def _shown(self, texts: Sequence[str] | pa.Array) -> pa.Array:
        column = pa.array(texts, pa.string())
        if not self._masked:
            return column
        return patched(column, pc.match_substring_regex(column, MAY_HIDE), mask)

    def _context(self, name: str, texts: Sequence[str]) -> pa.Array | str:
        if not any(texts):
            return ""
        # A post is repeated on each of its comments.
        encoded = pa.array(texts, pa.string()).dictionary_encode()
        cells = _text_cell(name, self._shown(encoded.dictionary))
        return pc.if_else(pc.equal(encoded.dictionary, ""), "", cells).take(encoded.indices)

    def _answers(self, given: Sequence[tuple[Asked, Said]]) -> str:
        objects = [f"{{{self._asked(asked)}{self._said(said)}}}" for asked, said in given]
        return f',"answers":[{",".join(objects)}]'

    def _pseudonymous(self, asked: Asked) -> str:
        # Keyed, since anyone could hash a list of likely names.
        digest = hmac.digest(self._secret, f"annotator:{asked.person}".encode(), "sha256")
        self.annotators.add(name := f"annotator_{digest.hex()[:10]}")
        cells = _cells(annotator=name, purpose=asked.purpose, round=asked.round, blind=asked.blind)
        return cells.removeprefix(",")


def in_no_split(lines: Iterable[bytes], splits: Mapping[int, str]) -> Iterator[bytes]:
    """Runs of whole lines, with the split of these ids changed from the one given to `none`."""
    left = sorted(splits.items(), reverse=True)
    for run in lines:
        parts, at = [], 0
        # Neither pattern can stand inside a JSON string, where every quote is escaped.
        while left and (start := run.find(b'{"id":%d,' % left[-1][0], at)) >= 0:
            cell = _cells(split=left.pop()[1]).encode()
            start = run.index(cell, start)
            parts += [run[at:start], _cells(split="none").encode()]
            at = start + len(cell)
        yield b"".join([*parts, run[at:]])


def _each(cell: Callable[[T], str], values: Sequence[T]) -> pa.Array:
    """A column of `cell(value)`, for values of which few differ."""
    places = {value: place for place, value in enumerate(set(values))}
    index = np.fromiter(map(places.__getitem__, values), np.int32, len(values))
    return pa.array(map(cell, places), pa.string()).take(index)


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "", null_handling="replace")


def _text_cell(name: str, texts: pa.Array) -> pa.Array:
    escaped = patched(texts, pc.match_substring_regex(texts, _NEEDS_ESCAPES), _escape)
    return _join(f',"{name}":"', escaped, '"')


def _escape(text: str) -> str:
    escaped = encode_basestring(text)[1:-1]
    for character in _LINE_BREAKS:
        escaped = escaped.replace(character, f"\\u{ord(character):04x}")
    return escaped


def _said(said: Said) -> str:
    dimensions: dict[str, object] = {name: said.label.on(name) for name in DIMENSIONS}
    return _cells(toxic=int(said.label.toxic), **dimensions, unsure=said.unsure)


def _standing(known: Standing) -> str:
    soft = known.soft and {code: round(share, 6) for code, share in sorted(known.soft.items())}
    return _cells(
        platform=known.platform,
        **known.label.fields() | {"toxic": int(known.label.toxic)},
        grade=known.grade,
        origin=known.origin,
        split=known.split,
        base_grade=known.base_grade,
        complete=int(known.label.complete),
        jargon=known.jargon,
        soft_toxic=round(1.0 - soft.get(CLEAN, 0), 6) if soft else None,
        soft=soft,
        decided=known.decided,
        certificate=known.certificate,
    )


def _provenance(known: Provenance) -> str:
    return _cells(
        round=known.round,
        guide_version=known.guide_version,
        scheme_version=known.scheme_version,
        selector=known.selector,
        probability=known.probability,
    )


def _cells(**cells: object) -> str:
    """Members of a JSON object, each after a comma."""
    filled = {name: value for name, value in cells.items() if value is not None}
    members = json.dumps(filled, ensure_ascii=False, separators=(",", ":"))[1:-1]
    return f",{members}" if filled else ""
