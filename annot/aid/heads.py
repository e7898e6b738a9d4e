"""Linear heads: one for toxic-or-not, and one per dimension."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import expit, softmax

from annot.aid.features import Features, Sparse
from annot.aid.protocol import Array, Batch, Scores
from annot.scheme.labels import DIMENSIONS


@dataclass(frozen=True)
class Heads:
    sparse: Sparse
    weights: Array
    """A row per feature; a column of log-odds for toxic, then one per code of each dimension."""
    bias: Array
    sizes: Array
    """How many codes each dimension has."""

    def predict(self, batch: Batch, dense: Array | None = None) -> Scores:
        dense = np.zeros((len(batch), 0), np.float32) if dense is None else dense
        logits = Features(self.sparse.transform(batch), dense).times(self.weights) + self.bias
        parts = np.split(logits[:, 1:].astype(float), np.cumsum(self.sizes)[:-1], axis=1)
        shares = (softmax(part, axis=1) for part in parts)
        return Scores(expit(logits[:, 0].astype(float)), dict(zip(DIMENSIONS, shares, strict=True)))

    def save(self, folder: Path) -> None:
        parts = {**vars(self.sparse), "weights": self.weights.astype(np.float16), "bias": self.bias}
        arrays = {name: np.ascontiguousarray(part) for name, part in parts.items()}
        save_file({**arrays, "sizes": self.sizes}, folder / "heads.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        parts = load_file(folder / "heads.safetensors")
        weights, bias, sizes = (parts.pop(name) for name in ("weights", "bias", "sizes"))
        return cls(Sparse(**parts), weights.astype(np.float32), bias, sizes)
