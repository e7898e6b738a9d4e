"""What a scan says of each text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from annot.aid.protocol import Array, Batch
from annot.prefilter.matcher import Matcher
from annot.scheme.labels import DIMENSIONS, Label
from annot.values import Hit, Item
from annot.workspace import Content

if TYPE_CHECKING:
    from annot.aid.judge import Judge

FINDINGS = pa.schema(
    [
        ("terms", pa.string()),
        ("disguises", pa.string()),
        ("p_toxic", pa.float64()),
        *((name, pa.string()) for name in (*DIMENSIONS, "grade")),
    ]
)


@dataclass(frozen=True)
class Scanner:
    """Holds all that it needs, so that a pickled copy reads no file."""

    content: Content
    """With its scheme, pipelines and the matchers of the platforms to come already loaded."""
    matcher: Matcher | None
    """Gives `terms`, in place of each platform's own."""
    judge: Judge | None

    def __call__(self, rows: pa.Table) -> pa.Table:
        """`FINDINGS` for a table of clean `text`, `platform` and the key of each `thread`."""
        platforms = rows["platform"].combine_chunks().dictionary_encode()
        numbers = np.asarray(platforms.indices)
        parts = [
            self._findings(rows.filter(numbers == number), platform)
            for number, platform in enumerate(platforms.dictionary.to_pylist())
        ]
        return in_order([FINDINGS.empty_table(), *parts], numbers)

    def _findings(self, rows: pa.Table, platform: str) -> pa.Table:
        # Copies of a text are matched and scored once.
        encoded = rows["text"].combine_chunks().dictionary_encode()
        texts, index = encoded.dictionary.to_pylist(), np.asarray(encoded.indices)
        hits = (self.matcher or self.content.matcher(platform)).find(texts)
        found: dict[str, Any] = {name: pa.nulls(len(rows)) for name in FINDINGS.names}
        for name, describe in ("terms", _terms), ("disguises", _disguises):
            found[name] = pa.array([describe(its) if its else "" for its in hits]).take(index)
        if self.judge:
            # The model has learnt from the workspace's own lexicons.
            own = self.content.matcher(platform).find(texts) if self.matcher else hits
            batch = Batch([Item(text, platform) for text in texts], own)
            found |= self._judged(self.judge, batch, index, np.asarray(rows["thread"]))
        return pa.table(found).cast(FINDINGS)

    def _judged(self, judge: Judge, batch: Batch, index: Array, threads: Array) -> dict[str, Any]:
        """Columns for rows whose texts are at `index` in the batch. An empty text gets no score."""
        scores, platform = judge.by_text(batch), batch.items[0].platform
        p_toxic = judge.threads.apply(scores.p_toxic[index], threads)
        texts = np.array(batch.texts, object)[index]
        empty = texts == ""
        toxic = (p_toxic >= judge.threshold) & ~empty
        codes = {
            name: np.array(judge.values[name], object)[scores.dimensions[name].argmax(1)[index]]
            for name in DIMENSIONS
        }
        grades = np.full(len(index), "non_toxic", object)
        labels = zip(*(column[toxic] for column in codes.values()), strict=True)
        grades[toxic] = list(self._grades(labels, texts[toxic], platform))
        return {
            "p_toxic": pa.array(p_toxic.round(4), mask=empty),
            **{name: pa.array(column, pa.string(), ~toxic) for name, column in codes.items()},
            "grade": pa.array(grades, pa.string(), empty),
        }

    def _grades(
        self, labels: Iterable[tuple[str, ...]], texts: Iterable[str], platform: str
    ) -> Iterator[str]:
        """Each label is graded once, unless its grade depends on the text."""
        rules = self.content.pipelines[platform].calibration
        by_text = {rule.labels for rule in rules if rule.needs_jargon}
        known: dict[tuple[str, ...], str] = {}
        for codes, text in zip(labels, texts, strict=True):
            if codes not in known or codes in by_text:
                grading = self.content.grade(Label(True, *codes), platform, text)
                known[codes] = grading.grade if grading else ""
            yield known[codes]


def in_order(parts: list[pa.Table], numbers: Array) -> pa.Table:
    """Rows that were dealt to `parts` by their `numbers`, lowest first, as they stood before."""
    return pa.concat_tables(parts).take(np.argsort(np.argsort(numbers, kind="stable")))


def _terms(hits: tuple[Hit, ...]) -> str:
    return "|".join(dict.fromkeys(hit.term for hit in hits))


def _disguises(hits: tuple[Hit, ...]) -> str:
    shown = (f"{h.found}→{h.term} ({h.disguise})" for h in hits if h.disguise != "literal")
    return "|".join(dict.fromkeys(shown))
