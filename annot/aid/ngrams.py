"""Sparse features: character n-grams of the folded text, lexicon hits and the platform.

Features are hashed, so a model holds none of the text that it learned from.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from annot.aid.protocol import Array, Batch
from annot.prefilter.folding import fold
from annot.values import Hit, Item

_BITS = 22
_MIX = np.uint64(0x9E3779B97F4A7C15)
_ORDER_WEIGHTS = (1.0, 0.7, 0.5)
_MAX_CHARACTERS = 2000
_FEW = 100_000


@dataclass(frozen=True)
class Vocabulary:
    """The hashed features that training saw, in ascending order, and their weights."""

    columns: Array
    idf: Array

    @classmethod
    def fit(cls, counted: sparse.csr_array, *, rarest: bool = True) -> Self:
        """Without `rarest`, features that only one text has are left out, unless all are such."""
        columns, documents = np.unique(counted.indices, return_counts=True)
        if not rarest and (shared := documents > 1).any():
            columns, documents = columns[shared], documents[shared]
        idf = 1 + np.log((1 + counted.shape[0]) / (1 + documents))
        return cls(columns.astype(np.int32), idf.astype(np.float32))

    def transform(self, counted: sparse.csr_array) -> sparse.csr_array:
        """TF-IDF rows of unit length, with a column for each known feature."""
        known = keep(counted, self.columns)
        known.data *= self.idf[known.indices]
        lengths = np.sqrt(known.power(2).sum(axis=1))
        known.data /= np.repeat(lengths, np.diff(known.indptr))
        return known


def keep(hashed: sparse.csr_array, columns: Array) -> sparse.csr_array:
    """`hashed[:, columns]` for ascending columns, without a pass over all the others."""
    if hashed.nnz > _FEW or not len(columns):
        return hashed[:, columns]
    places = np.searchsorted(columns, hashed.indices).clip(max=len(columns) - 1)
    known = columns[places] == hashed.indices
    starts = np.append(0, known.cumsum())[hashed.indptr]
    shape = hashed.shape[0], len(columns)
    return sparse.csr_array((hashed.data[known], places[known], starts), shape=shape)


def count(texts: Sequence[str]) -> sparse.csr_array:
    """A row per text, with the square root of each hashed n-gram's weighted count."""
    folded = [f" {text} " for text in fold([text[:_MAX_CHARACTERS] for text in texts])]
    joined = "".join(folded).encode("utf-32-le", "surrogatepass")
    characters = np.frombuffer(joined, np.uint32).astype(np.uint64)
    row = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in folded])
    hashes = np.zeros(len(characters) + 1, np.uint64)
    rows, columns, weights = [], [], []
    for back, weight in enumerate(_ORDER_WEIGHTS):
        hashes = (hashes[:-1] + characters[back:]) * _MIX
        inside = row[: len(hashes)] == row[back:]
        rows.append(row[back:][inside])
        columns.append((hashes[inside] >> np.uint64(64 - _BITS)).astype(np.int32))
        weights.append(np.full(len(rows[-1]), weight**2, np.float32))
    entries = np.concatenate(weights), (np.concatenate(rows), np.concatenate(columns))
    return sparse.csr_array(entries, shape=(len(texts), 1 << _BITS)).sqrt()


def tags(batch: Batch) -> sparse.csr_array:
    """A row per item, with a hashed column for each fact about it other than its text."""
    rows, columns, weights = [], [], []
    for row, (item, hits) in enumerate(zip(batch.items, batch.hits, strict=True)):
        for tag, weight in dict(_tags(item, hits)).items():
            rows.append(row)
            columns.append(zlib.crc32(tag.encode(errors="surrogatepass")) >> (32 - _BITS))
            weights.append(weight)
    entries = np.array(weights, np.float32), (np.array(rows, int), np.array(columns, int))
    return sparse.csr_array(entries, shape=(len(batch), 1 << _BITS))


def _tags(item: Item, hits: Sequence[Hit]) -> Iterator[tuple[str, float]]:
    yield f"platform {item.platform}", 0.2
    for hit in hits:
        yield "hit", 0.45
        yield f"kind {hit.kind}", 0.45
        yield f"term {hit.term}", 0.2
