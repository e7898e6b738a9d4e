"""A file's rows as comments: text, context, platform, time and label."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from annot.errors import AnnotError
from annot.intake.chunks import Chunk, place, plain
from annot.intake.cleaning import MAX_COMMENT, MISSING, clean_ids, clean_text, without
from annot.intake.fields import Layout, holds_posts
from annot.intake.hashing import hex_hashes
from annot.intake.labels import LabelReader, Labels
from annot.intake.recognising import recognised
from annot.intake.times import read_times
from annot.scheme.model import Scheme
from annot.scheme.pipeline import GENERAL

VOTE = "vote:"
CONFIDENCE = "confidence:"

_SPLITS = {
    "train": "train",
    "training": "train",
    "训练集": "train",
    "test": "test",
    "测试集": "test",
}
_SPLITS |= dict.fromkeys(("dev", "val", "valid", "validation", "验证集"), "dev")


@dataclass(frozen=True, slots=True)
class Comments:
    """Rows that can be stored, as columns. A text column is empty where a row has no value."""

    text: pa.Array
    platform: pa.Array
    id: pa.Array
    thread: pa.Array
    parent_id: pa.Array
    parent: pa.Array
    post: pa.Array
    author: pa.Array
    split: pa.Array
    time: NDArray[np.datetime64]
    labels: Labels
    cells: pa.Table
    """The file's own columns."""

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: NDArray[np.intp]) -> "Comments":
        return Comments(*(getattr(self, field.name).take(rows) for field in fields(self)))

    def unlabelled(self) -> "Comments":
        return replace(self, labels=Labels([], np.full(len(self), -1)))


@dataclass(frozen=True, slots=True)
class Posts:
    """What threads are about, from a sheet or file of posts."""

    platform: pa.Array
    thread: pa.Array
    post: pa.Array


class CommentReader:
    """Reads one file, and keeps count of what it read and left out.

    `aliases` gives each platform by its names. `platform` overrides the file's own column.
    Without a `scheme`, labels are ignored.
    """

    def __init__(
        self,
        path: Path,
        aliases: Mapping[str, str],
        platform: str | None,
        scheme: Scheme | None,
        layout: Layout,
    ) -> None:
        self.path, self.platform, self.layout = path, platform, layout
        self.aliases = {plain(alias): name for alias, name in aliases.items()}
        insisted = {k: v for k, v in layout.columns.items() if k == "label"}
        self.labels = LabelReader(scheme, insisted) if scheme else None
        self.read = 0
        self.columns: dict[str, str] = {}
        self.skipped: Counter[str] = Counter()
        self._remarks: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def chunks(self, rows: int = 340_000) -> Iterator[Comments | Posts]:
        for chunk, found in recognised(self.path, self.layout, rows, importing=True):
            if holds_posts(found):
                yield Posts(
                    self.platforms(chunk, found),
                    self._ids(chunk, found, "thread"),
                    _post(chunk, found),
                )
                continue
            self.columns |= found
            self.read += len(chunk) + len(chunk.faults)
            for number, fault in chunk.faults.items():
                self.skipped[fault] += 1
                self._remark(f"Skipped, {fault}", 1, f"row {number}")
            yield self._comments(chunk, found)

    @property
    def warnings(self) -> list[str]:
        foreign = self.labels.foreign if self.labels else {}
        return [
            *(
                f"{what}: {n:,} (first: {self._examples[what]})."
                for what, n in self._remarks.items()
            ),
            *(
                f"The column {c} is ignored: {v[:40]!r} is no toxicity label."
                for c, v in foreign.items()
            ),
        ]

    def platforms(self, chunk: Chunk, found: Mapping[str, str]) -> pa.Array:
        encoded = without(_cells(chunk, found, "platform"), MISSING).dictionary_encode()
        index, names = np.asarray(encoded.indices), []
        for i, value in enumerate(encoded.dictionary.to_pylist()):
            own = self.aliases.get(plain(value))
            if plain(value) and not own and not self.platform:
                row = chunk.numbers[np.argmax(index == i)]
                raise AnnotError(
                    f"{place(self.path, chunk.sheet, row)}: there is no platform {value[:40]!r}. "
                    "Give the whole file one with --platform (`general` will do), or add the name "
                    "to `aliases` in a file of pipelines/."
                )
            if own and self.platform and own != self.platform:
                remark = "Rows whose own platform --platform overrides"
                self._remark(remark, int(np.sum(index == i)), value)
            names.append(self.platform or own or GENERAL)
        return pa.array(names, pa.string()).take(index)

    def threads(
        self, chunk: Chunk, found: Mapping[str, str], post: pa.Array | None = None
    ) -> pa.Array:
        """Each row's thread as it is stored. Pass the texts of the posts if they are at hand."""
        post = _post(chunk, found) if post is None else post
        return reference(self._ids(chunk, found, "thread"), post)

    def _comments(self, chunk: Chunk, found: Mapping[str, str]) -> Comments:
        text = clean_text(_cells(chunk, found, "text"))
        lengths = np.asarray(pc.utf8_length(text))
        self.skipped += {
            "empty": int(np.sum(lengths == 0)),
            f"longer than {MAX_COMMENT:,} characters": int(np.sum(lengths > MAX_COMMENT)),
        }
        keep = (lengths > 0) & (lengths <= MAX_COMMENT)
        if not keep.all():
            text = text.filter(keep)
            chunk = replace(chunk, table=chunk.table.filter(keep), numbers=chunk.numbers[keep])
        parent, post = _context(_cells(chunk, found, "parent")), _post(chunk, found)
        parent_id = without(self._ids(chunk, found, "parent_id"), ("0", "-1"))
        own_id = self._ids(chunk, found, "id")
        parent_id = pc.if_else(pc.equal(parent_id, own_id), "", parent_id)
        return Comments(
            text=text,
            platform=self.platforms(chunk, found),
            id=own_id,
            thread=self.threads(chunk, found, post),
            parent_id=reference(parent_id, parent),
            parent=parent,
            post=post,
            author=clean_ids(_cells(chunk, found, "author"))[0],
            split=_splits(_cells(chunk, found, "split")),
            time=self._times(_cells(chunk, found, "time")),
            labels=self._labels(chunk, found),
            cells=chunk.table,
        )

    def _labels(self, chunk: Chunk, found: Mapping[str, str]) -> Labels:
        if self.labels is None:
            return Labels([], np.full(len(chunk), -1))
        return self.labels.read(
            chunk.table, found, lambda i: place(self.path, chunk.sheet, chunk.numbers[i])
        )

    def _ids(self, chunk: Chunk, found: Mapping[str, str], name: str) -> pa.Array:
        ids, rounded = clean_ids(_cells(chunk, found, name))
        if rounded:
            self._remark("Ids left out, as a spreadsheet rounded them", rounded, found[name])
        return ids

    def _times(self, cells: pa.Array) -> NDArray[np.datetime64]:
        times, unread = read_times(cells)
        if len(unread):
            remark = "Times left out, as they are ambiguous or no date like 2024-07-15"
            self._remark(remark, len(unread), repr(cells[unread[0]].as_py()[:40]))
        return times

    def _remark(self, what: str, count: int, example: str) -> None:
        self._remarks[what] += count
        self._examples.setdefault(what, example)


def reference(ids: pa.Array, texts: pa.Array) -> pa.Array:
    """The ids. Context that comes without one is known by a hash of its text."""
    nameless = pc.and_(pc.equal(ids, ""), pc.not_equal(texts, ""))
    if not nameless.true_count:
        return ids
    return pc.replace_with_mask(ids, nameless, hex_hashes(texts.filter(nameless)))


def counts(column: pa.Array) -> dict[str, int]:
    """How often each value occurs."""
    return {found["values"]: found["counts"] for found in column.value_counts().to_pylist()}


def _cells(chunk: Chunk, found: Mapping[str, str], name: str) -> pa.Array:
    if name not in found:
        return pa.repeat("", len(chunk))
    return chunk.table[found[name]].combine_chunks()


def _context(cells: pa.Array) -> pa.Array:
    encoded = cells.dictionary_encode()
    texts = pc.utf8_slice_codeunits(clean_text(encoded.dictionary), 0, MAX_COMMENT)
    return without(texts, MISSING).take(encoded.indices)


def _post(chunk: Chunk, found: Mapping[str, str]) -> pa.Array:
    title, body = (_context(_cells(chunk, found, name)) for name in ("title", "post"))
    if "title" not in found:
        return body
    title = pc.if_else(pc.equal(title, body), "", title)
    return pc.utf8_trim(pc.binary_join_element_wise(title, body, "\n"), "\n")


def _splits(cells: pa.Array) -> pa.Array:
    encoded = cells.dictionary_encode()
    splits = [_SPLITS.get(plain(value), "") for value in encoded.dictionary.to_pylist()]
    return pa.array(splits, pa.string()).take(encoded.indices)
