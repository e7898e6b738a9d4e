"""The default model without its encoder, for machines that cannot download one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from annot.aid.fitting import fit_heads, kernel_rows
from annot.aid.heads import Heads
from annot.aid.protocol import Array, Batch, Examples, Scores
from annot.settings.aid import AidSettings


@dataclass(frozen=True)
class LinearModel:
    heads: Heads

    @classmethod
    def fit(cls, examples: Examples, settings: AidSettings) -> tuple[Self, Array]:
        rows = kernel_rows(examples, settings.max_labels)
        dense = np.zeros((len(rows), 0), np.float32)
        heads, held_out = fit_heads(examples, rows, dense, dense[:0])
        return cls(heads), held_out

    def predict(self, batch: Batch) -> Scores:
        return self.heads.predict(batch)

    def save(self, folder: Path) -> None:
        self.heads.save(folder)

    @classmethod
    def load(cls, folder: Path, settings: AidSettings) -> Self:
        return cls(Heads.load(folder))
