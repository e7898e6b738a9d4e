"""What the linear heads see: sparse n-grams and tags, beside embeddings if there are any."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from annot.aid import ngrams
from annot.aid.protocol import Array, Batch

_COMMON = 50
"""A feature that one row in this many has is multiplied faster as a dense column."""


@dataclass(frozen=True)
class Features:
    """One matrix in two parts. `dense` may have no columns."""

    sparse: sparse.csr_array
    dense: Array

    def take(self, rows: Array) -> "Features":
        return Features(self.sparse[rows], self.dense[rows])

    def kernel(self) -> Array:
        counts = np.bincount(self.sparse.indices, minlength=self.sparse.shape[1])
        is_common = counts > max(len(self.dense) / _COMMON, 10)
        common = self.sparse[:, is_common].toarray()
        rare = self.sparse[:, ~is_common & (counts > 0)]
        return np.asarray(self.dense @ self.dense.T + common @ common.T + (rare @ rare.T).toarray())

    def times(self, weights: Array) -> Array:
        split = self.sparse.shape[1]
        return np.asarray(self.sparse @ weights[:split] + self.dense @ weights[split:])

    def weights(self, dual: Array) -> Array:
        """The weights that give the same outputs as `dual` does on the kernel."""
        dual = dual.astype(np.float32)
        return np.concatenate([self.sparse.T @ dual, self.dense.T @ dual])


@dataclass(frozen=True)
class Sparse:
    """The n-grams and tags that training saw."""

    columns: Array
    idf: Array
    tag_columns: Array

    @classmethod
    def fit(cls, batch: Batch, *, rarest: bool = True) -> tuple[Self, sparse.csr_array]:
        counted, tags = ngrams.count(batch.texts), ngrams.tags(batch)
        vocabulary = ngrams.Vocabulary.fit(counted, rarest=rarest)
        fitted = cls(vocabulary.columns, vocabulary.idf, np.unique(tags.indices))
        return fitted, fitted._join(counted, tags)

    def transform(self, batch: Batch) -> sparse.csr_array:
        return self._join(ngrams.count(batch.texts), ngrams.tags(batch))

    def _join(self, counted: sparse.csr_array, tags: sparse.csr_array) -> sparse.csr_array:
        grams = ngrams.Vocabulary(self.columns, self.idf).transform(counted)
        return sparse.hstack([grams, ngrams.keep(tags, self.tag_columns)], "csr")


@dataclass(frozen=True)
class Scaler:
    """Standardises embeddings, and gives each of the encoder's poolings the same say."""

    mean: Array
    gain: Array

    @classmethod
    def fit(cls, embeddings: Array) -> Self:
        rows = embeddings.astype(np.float32)
        spread = rows.std(axis=0)
        for part in _poolings(spread):
            part += 0.1 * part.mean() + 1e-6
        return cls(rows.mean(axis=0), 1 / spread)

    def transform(self, embeddings: Array, say: float = 1) -> Array:
        """Rows whose squared length is `say`."""
        rows = embeddings.astype(np.float32)
        rows -= self.mean
        rows *= self.gain
        parts = _poolings(rows)
        for part in parts:
            part /= np.sqrt(len(parts) / say * np.einsum("ij,ij->i", part, part) + 1e-9)[:, None]
        return rows


def _poolings(vectors: Array) -> list[Array]:
    """Views of three poolings of a layer's outputs and two of its four times as many neurons."""
    edges = [vectors.shape[-1] * edge // 11 for edge in (0, 1, 2, 3, 7, 11)]
    return [vectors[..., start:end] for start, end in pairwise(edges)]
