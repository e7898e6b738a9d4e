"""`annot augment`: make synthetic training comments, and keep them if they do no harm."""

import math
from dataclasses import dataclass, replace
from random import Random
from typing import Literal

import numpy as np

from annot.aid import evaluation
from annot.aid.kinds import model_class
from annot.aid.protocol import Array, Examples
from annot.errors import AnnotError
from annot.jobs.importing import NewItem, add_items
from annot.quality.coverage import ENOUGH, thin_cells
from annot.scheme.labels import Label
from annot.steps.examples import Gathered, gather, own_labels
from annot.steps.learn import Learned, learn
from annot.steps.synthesis import Made, twins, variants
from annot.store import pool
from annot.store.synthetic import cell_counts, synthetic_items
from annot.values import Labelled
from annot.workspace import Workspace

Method = Literal["llm", "disguise"]
_PAIRS, _VARIANTS = 100, 2000
_MIN_SCORED = 50
_SAMPLE = 0.1


@dataclass(frozen=True, slots=True)
class Trial:
    """Macro-F1 on the same held-out labels, without the synthetic rows and with them."""

    before: float
    after: float
    labels: int
    passed: bool


@dataclass(frozen=True, slots=True)
class Augmented:
    method: Method
    made: int
    dropped: dict[str, int]
    cost: float
    remarks: tuple[str, ...]
    trial: Trial | None = None
    kept: int = 0
    to_people: int = 0
    learned: Learned | None = None


def augment(
    ws: Workspace,
    platform: str | None,
    method: Method | None = None,
    count: int | None = None,
    label: Label | None = None,
    seed: int | None = None,
) -> Augmented:
    """`count` is pairs for the LLMs, which write `label` or else the thin cells, or variants."""
    method = method or ("llm" if ws.settings.panel.llms or label else "disguise")
    if label and method != "llm":
        raise AnnotError("Only LLMs write to a label. Leave out the label or --method disguise.")
    rng = Random(seed)
    with ws.exclusive():
        plain = gather(ws)
        if (scored := int(plain.examples.own.sum()) + len(plain.dev)) < _MIN_SCORED:
            raise AnnotError(
                f"It takes {_MIN_SCORED} labels to tell whether synthetic comments do harm, and "
                f"there are {scored}. Run more rounds first."
            )
        if method == "llm":
            made = twins(ws, platform or "general", _wanted(ws, platform, label, count), rng)
        else:
            made = variants(ws, _sources(ws, platform, count or _VARIANTS, rng), rng)
        total = len(made.rows) + made.dropped.total()
        result = Augmented(method, total, dict(made.dropped), made.cost, tuple(made.remarks))
        trial = _trial(ws, plain, gather(ws, made.rows)) if made.rows else None
        ids = _store(ws, method, made) if trial and trial.passed else []
        if method == "disguise":
            with ws.editing_settings() as settings:
                settings.setdefault("aid", {})["restore"] = True
        sample = rng.sample(ids, math.ceil(len(ids) * _SAMPLE)) if method == "llm" else []
        with ws.db.begin() as db:
            pool.request(db, sample, "synthetic")
        return replace(result, trial=trial, kept=len(ids), to_people=len(sample), learned=learn(ws))


def _wanted(
    ws: Workspace, platform: str | None, label: Label | None, count: int | None
) -> list[Label]:
    if not ws.settings.panel.llms:
        raise AnnotError("Writing comments takes an LLM. Add one with `annot llm add`.")
    if label and not label.toxic:
        raise AnnotError("Ask for a toxic label: each comment comes with a non-toxic twin.")
    if label:
        return [label] * (count or ENOUGH)
    with ws.db.connect() as db:
        thin = thin_cells(ws.scheme, cell_counts(db, platform))
    lacking = [cell for level in range(ENOUGH) for cell, has in thin.items() if has <= level]
    return lacking[: count or _PAIRS]


def _sources(ws: Workspace, platform: str | None, count: int, rng: Random) -> list[Labelled]:
    """Training comments, those without a variant first."""
    with ws.db.connect() as db:
        used = {source for _, source in synthetic_items(db)}
    rows = [r for r in own_labels(ws, "train", 20 * count) if platform in (None, r.item.platform)]
    rng.shuffle(rows)
    rows.sort(key=lambda row: row.item.id in used)
    return rows[:count]


def _trial(ws: Workspace, plain: Gathered, augmented: Gathered) -> Trial:
    """Score on the dev labels and, where the kind cross-validates, on the training labels too."""

    def held_out(examples: Examples) -> Array:
        model, own = model_class(ws.settings.aid.kind).fit(examples, ws.settings.aid)
        own = np.full(len(examples.own), np.nan) if own is None else own
        return np.concatenate([own[examples.own], model.predict(plain.dev).p_toxic])

    truth = np.concatenate([plain.examples.toxic[plain.examples.own] > 0.5, plain.dev_toxic])
    views = np.stack([held_out(plain.examples), held_out(augmented.examples)])
    known = ~np.isnan(views).any(axis=0)
    truth, views = truth[known], views[:, known]
    # Each model gets its own best cut, so that a mere shift of the scores counts for nothing.
    before, after = (
        evaluation.macro_f1(truth, view >= evaluation.best_threshold(view, truth.astype(float)))
        for view in views
    )
    return Trial(before, after, len(truth), len(truth) > 0 and after >= before)


def _store(ws: Workspace, method: Method, made: Made) -> list[int]:
    """A variant is linked to its source, and a harmless twin to its toxic comment."""

    def add(rows: list[Labelled], sources: list[int]) -> list[int]:
        new = [
            NewItem(row.item.text, row.item.platform, row.label, source_item=source)
            for row, source in zip(rows, sources, strict=True)
        ]
        return add_items(ws, f"augment: {method}", new, source="synthetic", origin="synthetic")

    if method == "disguise":
        ids = add(made.rows, [row.item.id for row in made.rows])
    else:
        ids = add(made.rows[::2], [0] * (len(made.rows) // 2))
        ids += add(made.rows[1::2], ids)
    return sorted(set(ids) - {0})
