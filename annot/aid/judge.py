"""A model with all that its version adds to it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from annot.aid.protocol import Batch, Model, Scores, Values
from annot.aid.threads import Threads, keys_of

if TYPE_CHECKING:
    from annot.aid.restoring import Restorer


@dataclass(frozen=True)
class Judge:
    """Reads no file, so a pickled copy works on another machine."""

    model: Model
    restorer: Restorer | None
    threads: Threads
    values: Values
    threshold: float

    def by_text(self, batch: Batch) -> Scores:
        """The scores before `threads` has its say."""
        if self.restorer:
            return self.restorer.scores(batch, self.model.predict)
        return self.model.predict(batch)

    def scores(self, batch: Batch) -> Scores:
        found = self.by_text(batch)
        return replace(found, p_toxic=self.threads.apply(found.p_toxic, keys_of(batch.items)))
