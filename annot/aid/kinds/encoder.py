"""The default model: linear heads on frozen encoders' cached embeddings, and on n-grams."""

from collections.abc import Callable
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
_SAY = {1: (1.0,), 2: (0.8, 0.3)}
"""Each encoder's weight in the kernel, by how many there are. The n-grams have 1."""
_FILES = ("scaler.safetensors", "second_scaler.safetensors")


@dataclass(frozen=True)
class EncoderModel:
    heads: Heads
    scalers: list[Scaler]
    """One for each encoder."""
    settings: AidSettings

    @classmethod
    def fit(cls, examples: Examples, settings: AidSettings) -> tuple[Self, Array]:
        rows = kernel_rows(examples, settings.max_labels)
        pool = examples.unlabelled.texts[:_TYPICAL]
        texts, encoders = pool + examples.batch.take(rows).texts, settings.encoders
        with progress.bar("Encoding", len(texts) * len(encoders)) as advance:
            views = [embed(texts, name, settings.precision, advance) for name in encoders]
        real = len(pool) + int(examples.own[rows].sum())
        typical = min(real, _TYPICAL) if real >= 100 else _TYPICAL
        scalers = [Scaler.fit(view[:typical]) for view in views]
        scaled = _joined(scalers, views)
        heads, held_out = fit_heads(examples, rows, scaled[len(pool) :], scaled[: len(pool)])
        return cls(heads, scalers, settings), held_out

    def predict(self, batch: Batch) -> Scores:
        if not batch:
            return self.heads.predict(batch, np.zeros((0, sum(len(s.mean) for s in self.scalers))))
        parts = []
        with progress.bar("Encoding", len(batch) * len(self.scalers)) as advance:
            for start in range(0, len(batch), _AT_ONCE):
                part = batch.take(range(len(batch))[start : start + _AT_ONCE])
                parts.append(self.heads.predict(part, self._dense(part, advance)))
        shares = {name: np.concatenate([p.dimensions[name] for p in parts]) for name in DIMENSIONS}
        return Scores(np.concatenate([part.p_toxic for part in parts]), shares)

    def similarity(self, batch: Batch) -> Array:
        return Features(self.heads.sparse.transform(batch), self._dense(batch)).kernel()

    def save(self, folder: Path) -> None:
        self.heads.save(folder)
        for scaler, name in zip(self.scalers, _FILES, strict=False):
            save_file(vars(scaler), folder / name)

    @classmethod
    def load(cls, folder: Path, settings: AidSettings) -> Self:
        files = _FILES if (folder / _FILES[1]).exists() else _FILES[:1]
        return cls(Heads.load(folder), [Scaler(**load_file(folder / f)) for f in files], settings)

    def _dense(self, batch: Batch, advance: Callable[[int], None] = lambda _: None) -> Array:
        views = []
        for scaler, name in zip(self.scalers, self.settings.encoders, strict=False):
            views.append(embed(batch.texts, name, self.settings.precision, advance))
            if views[-1].shape[1] != len(scaler.mean):
                raise AnnotError(
                    f"{name} is no longer the encoder that this model was trained on. Put it back, "
                    "or set `aid.encoder` and run `annot model train`."
                )
        return _joined(self.scalers, views)


def _joined(scalers: list[Scaler], views: list[Array]) -> Array:
    parts = zip(scalers, views, _SAY[len(views)], strict=True)
    return np.hstack([scaler.transform(view, say) for scaler, view, say in parts])
