"""What the aid model learns from: the workspace's labels, the seed set and the pool."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from annot.aid.protocol import Array, Batch, Examples, Values
from annot.files import read_text
from annot.scheme.labels import DIMENSIONS, Label, Origin
from annot.scheme.pipeline import GENERAL
from annot.store import learning
from annot.store.labels import labelled
from annot.store.votes import soft_labels
from annot.values import Item, Labelled, Split
from annot.workspace import CONTENT, Content, Workspace

SEEDS = CONTENT / "seed_gold" / "examples.jsonl"
OWN: tuple[Origin, ...] = ("human", "imported")
_MAX_TRAIN = 100_000
_MAX_DEV = 1000
_MAX_VOTED = 2000


@dataclass(frozen=True, slots=True)
class Gathered:
    examples: Examples
    origins: list[str]
    """Where each example's label came from."""
    dev: Batch
    dev_toxic: Array
    picked: set[int]
    """The ids of labelled items that are no fair sample of the pool."""


def gather(ws: Workspace, extra: Sequence[Labelled] = ()) -> Gathered:
    """`extra` holds synthetic examples on trial, which are not stored but have an id."""
    own, dev = own_labels(ws, "train", _MAX_TRAIN), own_labels(ws, "dev", _MAX_DEV)
    with ws.db.connect() as db:
        synthetic = labelled(db, ["synthetic"], splits=["train"], limit=_MAX_TRAIN)
        pool = learning.unlabelled(db, pool_sample(len(own)))
        picked = learning.picked(db)
        voted = soft_labels(db, _MAX_VOTED)
    # Every platform's matcher would take longer to build than the model does to train.
    general = [replace(row, item=Item(row.item.text)) for row in seeds(ws)]
    rows = [*own, *general, *extra, *synthetic]
    guesses = [Labelled(item, label, "machine") for item, label, _ in voted]
    hard = frozenset(row["text"] for row in _seed_rows() if row["case"])
    examples = replace(as_examples(ws, rows + guesses, pool), hard=hard)
    examples.toxic[len(rows) :] = [p_toxic for *_, p_toxic in voted]
    return Gathered(
        examples,
        [row.origin for row in rows] + ["votes"] * len(voted),
        as_batch(ws, [row.item for row in dev]),
        np.array([row.label.toxic for row in dev], bool),
        picked,
    )


def pool_sample(labels: int) -> int:
    """How many unlabelled items a model looks at. It grows, so no one round encodes them all."""
    return min(1000 + 8 * labels, max(10_000 - labels, 5000))


def own_labels(ws: Workspace, split: Split, limit: int) -> list[Labelled]:
    """Up to `limit` of the team's labels in a split: human ones first, then imported ones."""
    found: list[Labelled] = []
    with ws.db.connect() as db:
        for origin in OWN:
            found += labelled(db, [origin], splits=[split], limit=limit - len(found))
    return found


def as_batch(content: Content, items: Sequence[Item]) -> Batch:
    return Batch(items, content.hits(items))


def as_examples(ws: Workspace, rows: Sequence[Labelled], pool: Sequence[Item] = ()) -> Examples:
    """A code that the workspace's scheme no longer has counts as unknown."""
    values: Values = {name: ws.scheme.values(name) for name in DIMENSIONS}
    dimensions = {}
    for name in DIMENSIONS:
        index: dict[str | None, int] = {code: at for at, code in enumerate(values[name])}
        dimensions[name] = np.array([index.get(row.label.on(name), -1) for row in rows], int)
    return Examples(
        as_batch(ws, [row.item for row in rows]),
        np.array([row.label.toxic for row in rows], float),
        dimensions,
        values,
        np.array([row.origin in OWN for row in rows], bool),
        as_batch(ws, pool),
    )


def seeds(ws: Workspace) -> list[Labelled]:
    return [
        Labelled(
            Item(row["text"], row["platform"] if row["platform"] in ws.pipelines else GENERAL),
            Label.from_fields(row),
            "seed",
        )
        for row in _seed_rows()
    ]


@cache
def _seed_rows() -> list[dict[str, Any]]:
    return [json.loads(line) for line in read_text(SEEDS).split("\n") if line.strip()]
