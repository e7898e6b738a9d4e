"""`annot model compare`: several kinds of aid model, trained and measured on the same labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np

from annot import progress
from annot.aid.evaluation import gain
from annot.aid.holdout import folds
from annot.aid.kinds import KINDS, check_kind, model_class
from annot.aid.measures import Estimate, Measures, measure
from annot.aid.protocol import Examples
from annot.aid.trials import Transfer, transfer, try_kind
from annot.errors import AnnotError
from annot.intake.fields import Layout
from annot.jobs.labelled_files import labelled_rows
from annot.settings.aid import AidSettings
from annot.steps.examples import as_examples, gather, own_labels
from annot.workspace import Workspace

PRETRAINED = ("encoder", "cogate", "bert", "roberta")
"""These download a model and are slow without a GPU, so they run only when asked for."""
_FOLDS = 3
_ENOUGH = 300
_FEWEST = 30
_FEWEST_OF_A_CLASS = 5


@dataclass(frozen=True, slots=True)
class Entry:
    kind: str
    measures: Measures
    threshold: float
    training_seconds: float
    per_second: float
    transfer: Transfer | None
    behind: Estimate | None = None
    """Its macro-F1 less the winner's, with a paired interval."""


@dataclass(frozen=True, slots=True)
class Comparison:
    winner: str
    labels: int
    """The team's labels that were there to learn from."""
    dev: int
    cross_validated: int
    kinds: list[Entry]
    """Best first."""
    skipped: dict[str, str]
    """Kinds that could not run here, and why."""


def usual_kinds(ws: Workspace) -> list[str]:
    return [kind for kind in KINDS if kind not in PRETRAINED or kind == ws.settings.aid.kind]


def compare(
    ws: Workspace, kinds: Sequence[str], labels: int | None, rows: int, other: Path | None
) -> Comparison:
    """Nothing is stored, and test labels are never read: choosing by them would spoil them.

    A kind may name its pretrained model, as in `bert:NAME`. `labels` caps what is learned from,
    and `rows` what is measured.
    """
    entrants = {name: _entrant(ws, name) for name in kinds}
    data = gather(ws)
    own = np.flatnonzero(data.examples.own)[:labels]
    examples = data.examples.take(np.append(own, np.flatnonzero(~data.examples.own)))
    dev = [row for row in own_labels(ws, "dev", rows) if row.item.id not in data.picked]
    splits = _splits(examples, as_examples(ws, dev), data.picked, rows)
    truth = _joined([measured for _, measured in splits])
    _require_both_classes(truth, "This workspace has", "Run more rounds, or import labels.")
    outside = _read(ws, other, set(examples.batch.texts), rows) if other else None
    entries, called, skipped = [], {}, {}
    for name, (kind, settings) in entrants.items():
        progress.note(f"Trying {name}.")
        try:
            trial = try_kind(model_class(kind), settings, splits)
        except AnnotError as error:
            skipped[name] = str(error)
            continue
        called[name] = trial.called
        measures = measure(truth, trial.called, trial.scores)
        moved = transfer(trial, outside) if outside else None
        entries.append(
            Entry(name, measures, trial.threshold, trial.training_seconds, trial.per_second, moved)
        )
    if not entries:
        raise AnnotError("\n".join(dict.fromkeys(skipped.values())))
    best, *rest = sorted(entries, key=lambda entry: -entry.measures.macro_f1.value)
    gaps = (gain(truth.toxic > 0.5, called[best.kind], called[entry.kind]) for entry in rest)
    behind = (
        replace(entry, behind=Estimate(gap.macro_f1, gap.low, gap.high))
        for entry, gap in zip(rest, gaps, strict=True)
    )
    crossed = len(truth.own) - len(dev)
    return Comparison(best.kind, len(own), len(dev), crossed, [best, *behind], skipped)


def _entrant(ws: Workspace, name: str) -> tuple[str, AidSettings]:
    kind, _, model = name.partition(":")
    check_kind(kind)
    if model and kind not in PRETRAINED:
        raise AnnotError(f"{kind} uses no pretrained model. These do: {', '.join(PRETRAINED)}.")
    changes = {"kind": kind, "encoder": model or ws.settings.aid.encoder}
    return kind, ws.settings.aid.model_copy(update=changes)


def _splits(
    examples: Examples, dev: Examples, picked: set[int], most: int
) -> list[tuple[Examples, Examples]]:
    """The dev labels, and then, until there are enough, folds of the labels drawn at random."""
    fair = np.array([item.id not in picked for item in examples.batch.items])
    fold, found, count = folds(examples, _FOLDS), [], len(dev.own)
    for number in range(_FOLDS):
        rows = np.flatnonzero((fold == number) & fair)[: most - count]
        if count < _ENOUGH and len(rows):
            groups = [examples.batch.items[row].group for row in rows]
            seen = np.isin([item.group for item in examples.batch.items], groups)
            found.append((examples.take(np.flatnonzero(~seen)), examples.take(rows)))
            count += len(rows)
    if not found:
        return [(examples, dev)]
    learned, measured = found.pop()
    return [*found, (learned, _joined([measured, dev]))]


def _joined(parts: Sequence[Examples]) -> Examples:
    first = parts[0]
    return Examples(
        sum((part.batch for part in parts[1:]), first.batch),
        np.concatenate([part.toxic for part in parts]),
        {name: np.concatenate([p.dimensions[name] for p in parts]) for name in first.dimensions},
        first.values,
        np.concatenate([part.own for part in parts]),
    )


def _read(ws: Workspace, path: Path, learned: set[str], most: int) -> Examples:
    """A random sample of a file's labelled rows, less any text that the models learn from."""
    rows = labelled_rows(ws, path, None, Layout())
    found = {row.item.text: row for row in rows if row.item.text not in learned}
    examples = as_examples(ws, Random(0).sample(list(found.values()), min(most, len(found))))
    advice = "It needs a column of labels, such as `toxic`, and texts that were not imported."
    _require_both_classes(examples, f"{path} has", advice)
    return examples


def _require_both_classes(examples: Examples, where: str, advice: str) -> None:
    count, toxic = len(examples.own), int(examples.toxic.sum())
    if count < _FEWEST or min(toxic, count - toxic) < _FEWEST_OF_A_CLASS:
        raise AnnotError(
            f"{where} {count:,} labels to measure on ({toxic:,} toxic). It takes {_FEWEST} drawn "
            f"at random, with {_FEWEST_OF_A_CLASS} or more of each class. {advice}"
        )
