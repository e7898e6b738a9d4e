"""The default model: linear heads on a frozen encoder's cached embeddings, and on n-grams."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

from annot import progress
from annot.aid.embeddings import embed
from annot.aid.features import Features, Scaler
from annot.aid.fitting import fit_heads, kernel_rows
from annot.aid.heads import Heads
from annot.aid.protocol import Array, Batch, Examples, Scores
from annot.errors import AnnotError
from annot.scheme.labels import DIMENSIONS
from annot.settings.aid import AidSettings

_TYPICAL = 1000
"""How many texts, the pool's before any others, set the embeddings' scale."""
_AT_ONCE = 2000


@dataclass(frozen=True)
class EncoderModel:
    heads: Heads
    scaler: Scaler
    settings: AidSettings

    @classmethod
    def fit(cls, examples: Examples, settings: AidSettings) -> tuple[Self, Array]:
        rows = kernel_rows(examples, settings.max_labels)
        pool = examples.unlabelled.texts[:_TYPICAL]
        with progress.bar("Encoding", len(pool) + len(rows)) as advance:
            embeddings = embed(pool + examples.batch.take(rows).texts, settings, advance)
        real = len(pool) + int(examples.own[rows].sum())
        scaler = Scaler.fit(embeddings[: min(real, _TYPICAL) if real >= 100 else _TYPICAL])
        scaled = scaler.transform(embeddings)
        heads, held_out = fit_heads(examples, rows, scaled[len(pool) :], scaled[: len(pool)])
        return cls(heads, scaler, settings), held_out

    def predict(self, batch: Batch) -> Scores:
        if not batch:
            return self.heads.predict(batch, np.zeros((0, len(self.scaler.mean))))
        parts = []
        with progress.bar("Encoding", len(batch)) as advance:
            for start in range(0, len(batch), _AT_ONCE):
                part = batch.take(range(len(batch))[start : start + _AT_ONCE])
                embeddings = embed(part.texts, self.settings, advance)
                if embeddings.shape[1] != len(self.scaler.mean):
                    raise AnnotError(
                        f"{self.settings.encoder} is no longer the encoder that this model was "
                        "trained on. Put it back, or set `aid.encoder` and run `annot model train`."
                    )
                parts.append(self.heads.predict(part, self.scaler.transform(embeddings)))
        shares = {name: np.concatenate([p.dimensions[name] for p in parts]) for name in DIMENSIONS}
        return Scores(np.concatenate([part.p_toxic for part in parts]), shares)

    def similarity(self, batch: Batch) -> Array:
        dense = self.scaler.transform(embed(batch.texts, self.settings))
        return Features(self.heads.sparse.transform(batch), dense).kernel()

    def save(self, folder: Path) -> None:
        self.heads.save(folder)
        save_file(vars(self.scaler), folder / "scaler.safetensors")

    @classmethod
    def load(cls, folder: Path, settings: AidSettings) -> Self:
        return cls(Heads.load(folder), Scaler(**load_file(folder / "scaler.safetensors")), settings)
