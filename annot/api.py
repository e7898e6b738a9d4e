"""The workspace as Python programs see it, through `annot.open`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from annot.scheme.labels import DIMENSIONS
from annot.scheme.pipeline import GENERAL
from annot.values import Item
from annot.workspace import Workspace

if TYPE_CHECKING:
    from pandas import DataFrame

    from annot.steps.outcome import Outcome


class OpenWorkspace(Workspace):
    def gold(self, name: str) -> DataFrame:
        """The rows of a release, checked against its hash."""
        from annot.jobs.releases import read_release

        return read_release(self, name)

    def predict(
        self,
        texts: Iterable[str] | str,
        platform: str = GENERAL,
        threads: Iterable[str] | None = None,
    ) -> DataFrame:
        """The aid model's view: a row per text, with `p_toxic`, `toxic`, dimensions and `grade`.

        `threads` has each text's post, by the id that it was imported with, or "" if unknown.
        """
        from pandas import DataFrame

        from annot.steps.scoring import predict

        platform = self.platform(platform)
        texts = [texts] if isinstance(texts, str) else list(texts)
        threads = [""] * len(texts) if threads is None else list(threads)
        if len(threads) != len(texts):
            raise ValueError(f"there are {len(texts)} texts and {len(threads)} threads")
        for name, values in (("texts", texts), ("threads", threads)):
            if wrong := [at for at, value in enumerate(values) if not isinstance(value, str)]:
                raise TypeError(f"{name}[{wrong[0]}] is {values[wrong[0]]!r}, not a string")
        items = [Item(text, platform, thread=t) for text, t in zip(texts, threads, strict=True)]
        rows = []
        for item, prediction in zip(items, predict(self, items), strict=True):
            label = prediction.label
            grading = self.grade(label, platform, item.text)
            verdict = (prediction.p_toxic, int(label.toxic), *map(label.on, DIMENSIONS))
            rows.append((item.text, *verdict, grading and grading.grade))
        return DataFrame(rows, columns=["text", "p_toxic", "toxic", *DIMENSIONS, "grade"])

    def round(
        self,
        platform: str,
        *,
        size: int | None = None,
        wait: bool = False,
        close: bool = False,
        collect_only: bool = False,
    ) -> Outcome:
        """Do what `annot round` does; the result has its JSON keys as attributes."""
        from annot.jobs.rounds import conduct
        from annot.round import Options

        if size is not None and size < 1:
            raise ValueError("size must be 1 or more")
        return conduct(self, self.platform(platform), Options(size, close, collect_only), wait=wait)
