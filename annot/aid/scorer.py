"""A saved version, ready to score."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from annot.aid.kinds import model_class
from annot.aid.protocol import Array, Batch, Comparing, Model, Prediction, Scores
from annot.aid.registry import Version, reading
from annot.settings.aid import AidSettings
from annot.values import Hit, Item

if TYPE_CHECKING:
    from annot.aid.judge import Judge

Hits = Sequence[Sequence[Hit]]


@dataclass
class Scorer:
    """Loads its model when first used."""

    folder: Path
    version: Version
    student: bool
    """Whether this is the version's fast student, and not the model itself."""
    hits: Callable[[Sequence[Item]], Hits] = field(repr=False)

    @property
    def name(self) -> str:
        """Such as `v3 (encoder)` or `v3 (student)`."""
        return f"{self.version.name} ({'student' if self.student else self.version.kind})"

    @property
    def threshold(self) -> float:
        return self.version.threshold

    @cached_property
    def judge(self) -> Judge:
        from safetensors import SafetensorError

        from annot.aid.judge import Judge
        from annot.aid.threads import Threads

        settings, restorer = AidSettings(**self.version.settings), None
        kind, part = ("linear", "student") if self.student else (self.version.kind, "model")
        with reading(self.folder, SafetensorError):
            if settings.restore:
                from annot.aid.restoring import Restorer

                restorer = Restorer(self.folder)
            model = model_class(kind).load(self.folder / part, settings)
            threads = Threads.load(self.folder)
        return Judge(model, restorer, threads, self.version.values, self.threshold)

    @property
    def model(self) -> Model:
        return self.judge.model

    def scores(self, items: Sequence[Item], hits: Hits | None = None) -> Scores:
        """Arrays, whose columns follow `version.values`. Pass `hits` if they are at hand."""
        return self.judge.scores(Batch(items, self.hits(items) if hits is None else hits))

    def predict(self, items: Sequence[Item], hits: Hits | None = None) -> list[Prediction]:
        return self.scores(items, hits).predictions(self.version.values, self.threshold)

    def similarity(self, items: Sequence[Item]) -> Array:
        """The model's own kernel over the items, or else that of their n-grams."""
        import numpy as np

        from annot.aid.features import Features, Sparse

        batch = Batch(items, self.hits(items))
        if isinstance(self.model, Comparing):
            return self.model.similarity(batch)
        return Features(Sparse.fit(batch)[1], np.zeros((len(batch), 0), np.float32)).kernel()
