"""The report's slow sections, which train or run models and are made on request."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median_low

from pydantic import RootModel

from annot.aid.kinds import model_class
from annot.aid.protocol import Array
from annot.files import parse_toml, read_text
from annot.report import bias as biases
from annot.report.freshness import Decay, Novelty, decay, novelty
from annot.report.probing import Judge, held_out
from annot.report.robustness import Robustness, robustness
from annot.report.transfer import Transfer, transfer
from annot.report.words import TooLittle
from annot.steps.examples import OWN, as_batch, as_examples
from annot.steps.scoring import scorer
from annot.steps.spans import locate_spans, top_spans
from annot.store.labels import labelled
from annot.store.report import posting_times
from annot.store.tallies import item_counts
from annot.values import Item, Labelled
from annot.workspace import Workspace

_PER_PLATFORM = 20_000


@dataclass(frozen=True, slots=True)
class Freshness:
    novelty: Novelty | TooLittle
    decay: Decay | TooLittle


class Probes:
    """Each works on one random sample of the team's labels."""

    def __init__(self, ws: Workspace) -> None:
        self.ws = ws
        with ws.db.connect() as db:
            self.rows = [
                row
                for platform in item_counts(db)
                for row in labelled(db, OWN, platform=platform, limit=_PER_PLATFORM)
            ]
        # Platforms are mixed, so that any first rows are a fair sample.
        self.rows.sort(key=lambda row: row.item.group % 10_007)

    def freshness(self, earlier: datetime | set[int] | None) -> Freshness:
        """`earlier` is a release's items, or the time before which comments count as earlier;
        by default, the older half does."""
        with self.ws.db.connect() as db:
            times = posting_times(db, (row.item.id for row in self.rows))
        if isinstance(earlier, set):
            periods = {row.item.id: row.item.id in earlier for row in self.rows}
        else:
            cut = earlier or median_low(times.values() or [datetime.min])
            periods = {item: posted < cut for item, posted in times.items()}
        before, after = (
            [r for r in self.rows if periods.get(r.item.id) is side] for side in (True, False)
        )
        return Freshness(novelty(before, after), decay(self.rows, times, self._fit))

    def transfer(self) -> Transfer | TooLittle:
        return transfer(self.rows, self._fit)

    def robustness(self) -> Robustness | TooLittle:
        def telling(items: Sequence[Item]) -> list[list[tuple[int, int]]]:
            hits = self.ws.hits(items)
            spans = locate_spans(scorer(self.ws, student=True), items)
            return [[(s.start, s.end) for s in a or b] for a, b in zip(hits, spans, strict=True)]

        return robustness(self.rows, self._judge, telling)

    def bias(self, probes: dict[str, list[Item]] | None) -> biases.Bias | TooLittle:
        """`probes` are harmless comments by kind, to use in place of the dev and test labels."""
        path = self.ws.path / "guides" / "mentions.toml"
        words = parse_toml(RootModel[dict[str, list[str]]], read_text(path), path).root
        items = [row.item for row in held_out(self.rows) if not row.label.toxic]
        if probes is not None:
            items = [item for its in probes.values() for item in its]
        marked = {kind: its for kind, its in (probes or {}).items() if kind}
        kinds = biases.by_mention(items, words) | marked
        return biases.bias(kinds, self._judge, lambda wrong: top_spans(self.ws, wrong))

    def _judge(self, items: Sequence[Item]) -> Array:
        model = scorer(self.ws)
        return model.scores(items).p_toxic >= model.threshold

    def _fit(self, rows: Sequence[Labelled]) -> Judge:
        """The linear kind, as these sections train many times."""
        model, _ = model_class("linear").fit(as_examples(self.ws, rows), self.ws.settings.aid)
        cut = (0.5 + sum(row.label.toxic for row in rows) / len(rows)) / 2
        return lambda items: model.predict(as_batch(self.ws, items)).p_toxic >= cut
