"""Putting the aid model to work: verdicts on comments, and feedback on those verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from annot.aid.explaining.attribution import Span
from annot.aid.protocol import Prediction
from annot.jobs.importing import NewItem, add_items
from annot.prefilter.explain import in_chinese
from annot.scheme.labels import DIMENSIONS, Dimension, Grade
from annot.scheme.pipeline import Action
from annot.steps.scoring import scorer
from annot.steps.spans import locate_spans
from annot.store import desk, pool
from annot.values import Hit, Item
from annot.workspace import Workspace

_DOUBT = 0.1
"""A comment this close to the model's threshold, on either side, is doubtful."""


@dataclass(frozen=True, slots=True)
class Marked:
    """`text[start:end]`, which a lexicon or the model singled out."""

    start: int
    end: int
    text: str
    source: str
    term: str | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    toxic: bool
    p_toxic: float
    doubtful: bool
    dimensions: Mapping[Dimension, str | None]
    probabilities: Mapping[Dimension, Mapping[str, float]]
    """Given that the comment is toxic."""
    grade: Grade
    action: Action
    spans: list[Marked]
    reason: str
    """In Chinese, for the comment's author. Empty if it is not toxic."""


class Moderator:
    """One version of the model, loaded, with the workspace's files as they then were."""

    def __init__(self, ws: Workspace, *, best: bool = False) -> None:
        self.ws = ws
        self.student = scorer(ws, student=True)
        self.scorer = scorer(ws, version=self.student.version.name) if best else self.student
        self.judge([Item("你好", platform) for platform in ws.pipelines])

    def judge(self, items: Sequence[Item]) -> list[Verdict]:
        hits = self.ws.hits(items)
        predictions = self.scorer.predict(items, hits)
        toxic = [at for at, prediction in enumerate(predictions) if prediction.label.toxic]
        located = locate_spans(self.student, [items[at] for at in toxic]) if toxic else []
        spans = dict(zip(toxic, located, strict=True))
        return [
            self._verdict(item, predictions[at], hits[at], spans.get(at, ()))
            for at, item in enumerate(items)
        ]

    def _verdict(
        self, item: Item, prediction: Prediction, hits: Sequence[Hit], spans: Sequence[Span]
    ) -> Verdict:
        label = prediction.label
        grading = self.ws.grade(label, item.platform, item.text)
        assert grading, "a prediction is complete"
        policy = self.ws.pipelines[item.platform].policy
        marked = [Marked(hit.start, hit.end, hit.found, "lexicon", hit.term) for hit in hits]
        marked += [Marked(span.start, span.end, span.text, "model") for span in spans]
        clues = [in_chinese(hit) for hit in hits] or [f"涉及“{span.text}”" for span in spans]
        reason = "；".join(dict.fromkeys([self.ws.scheme.in_chinese(label.codes), *clues[:3]]))
        return Verdict(
            toxic=label.toxic,
            p_toxic=prediction.p_toxic,
            doubtful=abs(prediction.p_toxic - self.scorer.threshold) < _DOUBT,
            dimensions={name: label.on(name) for name in DIMENSIONS},
            probabilities=prediction.dimensions,
            grade=grading.grade,
            action=getattr(policy, grading.grade) if label.toxic else "allow",
            spans=marked,
            reason=reason if label.toxic else "",
        )


def take_feedback(ws: Workspace, items: Sequence[Item], reason: str) -> list[int]:
    """Have comments join their platform's next round, unlabelled. Returns their item ids."""
    rows = [NewItem(item.text, item.platform, None, item.parent, item.post) for item in items]
    ids = add_items(ws, f"feedback: {reason}", rows, source="feedback")
    with ws.db.begin() as db:
        desk.set_aside(db, filter(None, ids))
        pool.request(db, set(filter(None, ids)), "feedback")
    return ids
