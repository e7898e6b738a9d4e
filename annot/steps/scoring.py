"""Scoring items with the workspace's aid model."""

from collections.abc import Sequence

from annot.aid.protocol import Prediction
from annot.aid.registry import Registry
from annot.aid.scorer import Scorer
from annot.values import Item
from annot.workspace import Workspace

BEST_UP_TO = 10_000
"""The most rows that are worth the best model's time, unless the user asks for it."""
_DOUBTED = 0.3


def current_version(ws: Workspace) -> str | None:
    version = Registry(ws.path).current()
    return version.name if version else None


def scorer(ws: Workspace, *, student: bool = False, version: str | None = None) -> Scorer:
    """The model in use, or its fast student. With no model yet, this trains the first.

    A kind that is fast itself has no student, and stands in for one.
    """
    registry = Registry(ws.path)
    chosen = registry.get(version) if version else registry.current()
    if chosen is None:
        from annot.steps.learn import learn

        chosen = registry.get(learn(ws).version)
    student = student and chosen.has_student
    return Scorer(registry.path / chosen.name, chosen, student, ws.hits)


def predict(ws: Workspace, items: Sequence[Item]) -> list[Prediction]:
    return scorer(ws).predict(items) if items else []


def suspects(ws: Workspace, platform: str, n: int) -> list[int]:
    """Up to `n` items whose human label the model doubts when it has not seen it, worst first."""
    from annot.steps.training import held_out_scores
    from annot.store.labels import labelled

    registry = Registry(ws.path)
    version = registry.latest()
    if version is None:
        return []
    p_toxic = held_out_scores(registry, version)
    with ws.db.connect() as db:
        rows = labelled(db, ["human"], splits=["train"], platform=platform)
    belief = {
        row.item.id: p_toxic[row.item.id] if row.label.toxic else 1 - p_toxic[row.item.id]
        for row in rows
        if row.item.id in p_toxic
    }
    return sorted((item for item in belief if belief[item] < _DOUBTED), key=belief.__getitem__)[:n]
