"""What a scan says of each text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from annot.aid.protocol import Batch, Model, Values
from annot.prefilter.matcher import Matcher
from annot.scheme.labels import DIMENSIONS, Label
from annot.values import Hit, Item
from annot.workspace import Content

FINDINGS = pa.schema(
    [
        ("terms", pa.string()),
        ("disguises", pa.string()),
        ("p_toxic", pa.float64()),
        *((name, pa.string()) for name in (*DIMENSIONS, "grade")),
    ]
)


@dataclass(frozen=True)
class Judge:
    model: Model
    values: Values
    threshold: float


@dataclass(frozen=True)
class Scanner:
    """Holds all that it needs, so that a pickled copy reads no file."""

    content: Content
    """With its scheme, pipelines and the matchers of the platforms to come already loaded."""
    matcher: Matcher | None
    """Gives `terms`, in place of each platform's own."""
    judge: Judge | None

    def __call__(self, rows: pa.Table) -> pa.Table:
        """`FINDINGS` for a table of clean `text` and `platform`. An empty text gets no score."""
        encoded = rows["text"].combine_chunks().dictionary_encode()
        platforms = rows["platform"].combine_chunks().dictionary_encode()
        # Copies of a text on one platform are scored once.
        size = len(encoded.dictionary)
        pairs = np.asarray(platforms.indices, np.int64) * size + np.asarray(encoded.indices)
        pairs, inverse = np.unique(pairs, return_inverse=True)
        parts = [
            self._findings(encoded.dictionary.take(pairs[pairs // size == i] % size), platform)
            for i, platform in enumerate(platforms.dictionary.to_pylist())
        ]
        return pa.concat_tables([FINDINGS.empty_table(), *parts]).take(inverse)

    def _findings(self, column: pa.Array, platform: str) -> pa.Table:
        texts = column.to_pylist()
        hits = (self.matcher or self.content.matcher(platform)).find(texts)
        found: dict[str, Any] = {name: pa.nulls(len(texts)) for name in FINDINGS.names}
        found["terms"] = [
            "|".join(dict.fromkeys(h.term for h in its)) if its else "" for its in hits
        ]
        found["disguises"] = [_disguises(its) if its else "" for its in hits]
        if self.judge:
            # The model has learnt from the workspace's own lexicons.
            own = self.content.matcher(platform).find(texts) if self.matcher else hits
            found |= self._judged(self.judge, Batch([Item(t, platform) for t in texts], own))
        return pa.table(found).cast(FINDINGS)

    def _judged(self, judge: Judge, batch: Batch) -> dict[str, Any]:
        scores, platform = judge.model.predict(batch), batch.items[0].platform
        empty = np.array([not item.text for item in batch.items])
        toxic = (scores.p_toxic >= judge.threshold) & ~empty
        codes = {
            name: np.array(judge.values[name], object)[scores.dimensions[name].argmax(1)]
            for name in DIMENSIONS
        }
        grades = np.full(len(batch), "non_toxic", object)
        known: dict[tuple[str, ...], str] = {}
        rules = self.content.pipelines[platform].calibration
        by_text = {rule.labels for rule in rules if rule.needs_jargon}
        rows = np.flatnonzero(toxic)
        for row, *chosen in zip(rows, *(column[rows] for column in codes.values()), strict=True):
            if (key := tuple(chosen)) not in known or key in by_text:
                grading = self.content.grade(Label(True, *key), platform, batch.items[row].text)
                known[key] = grading.grade if grading else ""
            grades[row] = known[key]
        return {
            "p_toxic": pa.array(scores.p_toxic.astype(float).round(4), mask=empty),
            **{name: pa.array(column, pa.string(), ~toxic) for name, column in codes.items()},
            "grade": pa.array(grades, pa.string(), empty),
        }


def _disguises(hits: tuple[Hit, ...]) -> str:
    shown = (f"{h.found}→{h.term} ({h.disguise})" for h in hits if h.disguise != "literal")
    return "|".join(dict.fromkeys(shown))
