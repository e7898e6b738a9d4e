"""The words that make the aid model suspect an item, quickly enough for every item shown."""

from collections.abc import Sequence

from annot.aid.explaining.attribution import Span
from annot.aid.protocol import Batch
from annot.aid.scorer import Scorer
from annot.steps.scoring import scorer
from annot.values import Item
from annot.workspace import Workspace

_SUSPECT = 0.7
"""Spans are sought from this share of the threshold, so that doubtful items have them too."""
_TELLING = 0.3
"""The least that a span must add to the log-odds."""
_AT_ONCE = 200


def top_spans(ws: Workspace, items: Sequence[Item]) -> list[tuple[str, ...]]:
    """Up to three stretches of each item's text, strongest first; none if nothing is telling."""
    found = locate_spans(scorer(ws, student=True), items) if items else []
    return [tuple(dict.fromkeys(span.text for span in spans)) for spans in found]


def locate_spans(student: Scorer, items: Sequence[Item]) -> list[tuple[Span, ...]]:
    """The same with their offsets and weights. `student` is `scorer(ws, student=True)`."""
    from annot.aid.explaining.perturbing import occlusion

    batch = Batch(items, student.hits(items))
    suspects = (student.judge.scores(batch).p_toxic >= _SUSPECT * student.threshold).nonzero()[0]
    found: list[tuple[Span, ...]] = [()] * len(items)
    for start in range(0, len(suspects), _AT_ONCE):
        rows = suspects[start : start + _AT_ONCE]
        weighed = occlusion(student.judge.by_text, batch.take(rows))
        for row, weights in zip(rows, weighed, strict=True):
            found[row] = tuple(s for s in weights.top(items[row].text) if s.weight >= _TELLING)
    return found
