"""The other kinds of aid model: CoGate's ablations, English transfer, COLD, and explanations.

    python benchmarks/kinds.py --data DIR ablations|english|cold|explanations [--full]

The default sizes suit one CPU core. `--full` is for a GPU: CoGate at its real width, all of
ToxiGen and CAD, and BERT fine-tuned on all of COLD.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import corpora
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from annot.aid.evaluation import gain
from annot.aid.explaining.choosing import attribute
from annot.aid.explaining.perturbing import blanked
from annot.aid.kinds import KINDS, model_class
from annot.aid.measures import measure
from annot.aid.protocol import Batch, Examples
from annot.aid.trials import Trial, transfer, try_kind
from annot.scheme.labels import DIMENSIONS
from annot.settings.aid import AidSettings
from annot.steps.examples import as_batch
from annot.values import Item
from annot.workspace import Content

CONTENT = Content()
ABLATIONS = {
    "whole": {},
    "no gate": {"gate": "none"},
    "fixed random prototype": {"gate": "random"},
    "no characters": {"with_characters": False},
    "no attention": {"with_attention": False},
}


def ablations(data: Path, full: bool, kinds: list[str]) -> None:
    """One half of the Jigsaw sample is scored by models that learn the other; in full, 5 folds."""
    rows, count = english_rows(data, "jigsaw_sample.csv"), 5 if full else 2
    fold, scored = np.arange(len(rows)) % count, range(count if full else 1)
    folds = [(examples(rows[fold != n]), examples(rows[fold == n])) for n in scored]
    truth = examples(pd.concat(rows[fold == n] for n in scored))
    cogate = model_class("cogate")
    narrow = {} if full else {"width": 128, "recipe": replace(cogate.recipe, epochs=4)}
    entrants = {name: type(name, (cogate,), narrow | change) for name, change in ABLATIONS.items()}
    entrants["whole, another seed"] = type("reseeded", (cogate,), narrow | {"seed": 1})
    entrants |= {kind: model_class(kind) for kind in kinds or ["logistic"]}
    report(entrants, folds, truth)


def english(data: Path, full: bool, kinds: list[str]) -> None:
    rows, cad = english_rows(data, "toxigen.csv"), english_rows(data, "cad_test.csv.gz")
    test, train = (rows[:1500], rows[1500:]) if full else (rows[:600], rows[1500:2000])
    entrants = {kind: model_class(kind) for kind in kinds or ["bert", "roberta", "logistic"]}
    other = examples(cad if full else cad[:750])
    report(entrants, [(examples(train), examples(test))], examples(test), other, explained=10)


def cold(data: Path, full: bool, kinds: list[str]) -> None:
    """The whole official test file, repeated texts included, as in the published figures."""
    train, _ = corpora.load(data, "cold")
    test = pd.read_csv(data / "cold" / "test.csv").rename(columns={"TEXT": "text"})
    truth = examples(test.assign(text=test.text.str.strip(), toxic=test.label))
    kinds = kinds or (["bert", "encoder"] if full else ["encoder", "linear", "logistic", "svm"])
    report({kind: model_class(kind) for kind in kinds}, [(examples(train), truth)], truth)


def explanations(data: Path, full: bool, kinds: list[str]) -> None:
    train, test = corpora.load(data, "toxicn")
    train, truth = examples(train if full else train[:2000]), examples(test[:1000])
    kinds = kinds or (list(KINDS) if full else ["linear", "svm", "lstm", "cnn", "bilstm"])
    report({kind: model_class(kind) for kind in kinds}, [(train, truth)], truth, explained=40)


def report(
    entrants: dict, folds: list, truth: Examples, other: Examples | None = None, explained: int = 0
) -> None:
    toxic, first = truth.toxic > 0.5, None
    print(f"{len(folds[0][0].own):,} to learn from; {len(toxic):,} scored, {toxic.sum():,} toxic")
    for name, kind in entrants.items():
        started = time.process_time()
        trial = try_kind(kind, AidSettings(), folds)
        first = trial.called if first is None else first
        found, change = measure(truth, trial.called, trial.scores), gain(toxic, first, trial.called)
        print(
            f"{name}: macro-F1 {found.macro_f1}; against the first {change.macro_f1:+.3f} "
            f"({change.low:+.3f} to {change.high:+.3f}); accuracy {found.accuracy.value:.3f}; "
            f"AUC {roc_auc_score(toxic, trial.scores.p_toxic):.3f}; "
            f"{time.process_time() - started:.0f} CPU-seconds",
            flush=True,
        )
        if other:
            report_transfer(trial, other)
        if explained and trial.called.any():
            report_deletion(trial, truth.batch.take(np.flatnonzero(trial.called)[:explained]))


def report_deletion(trial: Trial, batch: Batch) -> None:
    """How far `p_toxic` falls without the top span, and without as many words from anywhere."""
    rng, falls, seconds = np.random.default_rng(0), [], 0.0
    for item, hits in zip(batch.items, batch.hits, strict=True):
        started = time.process_time()
        found = attribute(trial.model, item, hits)
        seconds += time.process_time() - started
        for top in found.top(item.text)[:1]:
            size = sum(top.start <= word.start < top.end for word in found.tokens)
            firsts = rng.integers(len(found.tokens) - size + 1, size=5)
            chance = [(found.tokens[at].start, found.tokens[at + size - 1].end) for at in firsts]
            cut = [blanked(item, hits, [gone])[0] for gone in [(top.start, top.end), *chance]]
            whole, *rest = trial.model.predict(as_batch(CONTENT, [item, *cut])).p_toxic
            falls.append((whole - rest[0], whole - np.mean(rest[1:])))
    by_top, by_chance = np.array(falls).T
    print(
        f"  {found.method}, {seconds / len(batch):.2f} CPU-seconds a text: p_toxic falls "
        f"{by_top.mean():.3f} without the top span, {by_chance.mean():.3f} without a random one; "
        f"further in {np.sum(by_top > by_chance)} of {len(falls)}",
        flush=True,
    )


def report_transfer(trial: Trial, other: Examples) -> None:
    moved = transfer(trial, other)
    print(
        f"  on {moved.measured_on:,} of CAD: {moved.unadapted.macro_f1} at {trial.threshold:.2f}; "
        f"{moved.adapted.macro_f1} at {moved.threshold:.2f}, adapted on {moved.adapted_on} others",
        flush=True,
    )


def english_rows(data: Path, name: str) -> pd.DataFrame:
    rows = pd.read_csv(data / "english" / name).rename(columns={"comment_text": "text"})
    rows = rows.dropna(subset="text").assign(text=lambda rows: rows.text.str.strip())
    return rows.drop_duplicates("text").sample(frac=1, random_state=0)


def examples(rows: pd.DataFrame) -> Examples:
    return Examples(
        as_batch(CONTENT, [Item(text) for text in rows.text]),
        rows.toxic.to_numpy(float),
        {name: np.full(len(rows), -1) for name in DIMENSIONS},
        {name: CONTENT.scheme.values(name) for name in DIMENSIONS},
        np.ones(len(rows), bool),
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ablations, english, cold, explanations)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--kind", action="append", default=[], help="Try these kinds instead.")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.data, arguments.full, arguments.kind)
