"""The floor for any comparison: the same answer for every text, the one most often right."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

from annot.aid.protocol import Array, Batch, Examples, Scores
from annot.scheme.labels import DIMENSIONS
from annot.settings.aid import AidSettings


@dataclass(frozen=True)
class Majority:
    """A subclass that sorts items into cells gives each cell an answer of its own."""

    tables: dict[str, Array]
    """For toxic-or-not and for each dimension, a row of probabilities per cell."""
    cell_count = 1

    @staticmethod
    def cells(batch: Batch) -> Array:
        return np.zeros(len(batch), int)

    @classmethod
    def fit(cls, examples: Examples, settings: AidSettings) -> tuple[Self, Array]:
        cells = cls.cells(examples.batch)
        # Hints are no sample of the team's comments, so they only break ties.
        weights = np.where(examples.own, 1.0, 0.01)

        def table(answers: Array) -> Array:
            counts = np.zeros((cls.cell_count, answers.shape[1]))
            np.add.at(counts, cells, answers * weights[:, None])
            counts += (counts.sum(axis=0) + 0.1) / (counts.sum() + 0.1 * answers.shape[1])
            return np.asarray(counts / counts.sum(axis=1, keepdims=True))

        tables = {"toxic": table(np.column_stack([1 - examples.toxic, examples.toxic]))}
        for name, codes in examples.dimensions.items():
            tables[name] = table(codes[:, None] == np.arange(len(examples.values[name])))
        return cls(tables), np.full(len(cells), np.nan)

    def predict(self, batch: Batch) -> Scores:
        cells = self.cells(batch)
        shares = {name: self.tables[name][cells] for name in DIMENSIONS}
        return Scores(self.tables["toxic"][cells, 1], shares)

    def save(self, folder: Path) -> None:
        save_file(self.tables, folder / "tables.safetensors")

    @classmethod
    def load(cls, folder: Path, settings: AidSettings) -> Self:
        return cls(load_file(folder / "tables.safetensors"))
