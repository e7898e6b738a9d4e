"""What each part of the default model is worth, and what two parts that it lacks would be.

Models learn from random labels and are scored on other rows of the training file, so this is the
benchmark to choose by. Only `votes` reads test rows, the only ones that have recorded votes.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from annot import progress
from annot.aid.evaluation import best_threshold, macro_f1
from annot.aid.kinds import model_class
from annot.aid.protocol import Batch
from annot.aid.threads import Threads, keys_of
from annot.jobs.creating import create_workspace
from annot.scheme.labels import Label
from annot.settings.aid import AidSettings
from annot.steps.examples import as_batch, as_examples, gather, seeds
from annot.values import Item, Labelled

POOL, DRAWS = 1000, 4


class Draw:
    """Rows to score, a pool, and labels."""

    def __init__(self, ws, rows, labels, seed):
        rows = rows.assign(id=range(1, len(rows) + 1))
        scored = min(2000, len(rows) * 2 // 5)
        rest = rows[scored:].sample(frac=1, random_state=seed)
        self.ws, self.pool_rows, self.truth = ws, rest[-POOL:], rows.toxic[:scored].to_numpy(bool)
        self.scored, self.pool = as_batch(ws, items(rows[:scored])), items(self.pool_rows)
        self.own_rows = rest[:labels]
        pairs = zip(items(self.own_rows), self.own_rows.toxic, strict=True)
        self.own = [Labelled(item, Label(bool(toxic)), "imported") for item, toxic in pairs]
        self.seeds = [replace(row, item=Item(row.item.text)) for row in seeds(ws)]
        self.hard = gather(ws).examples.hard
        self.whole = self.examples(self.seeds)

    def examples(self, hints):
        return replace(as_examples(self.ws, self.own + hints, self.pool), hard=self.hard)

    def with_guesses(self, rows, p_toxic):
        """Pool rows join as the panel's votes would."""
        guesses = [Labelled(self.pool[row], Label(False), "machine") for row in rows]
        examples = self.examples(self.seeds + guesses)
        examples.toxic[-len(rows) :] = p_toxic
        return examples

    def run(self, examples, kind="encoder", scored=None, threads=False, **settings):
        model, held_out = model_class(kind).fit(examples, AidSettings(**settings))
        p_toxic = model.predict(scored or self.scored).p_toxic
        if threads:
            pool = keys_of(self.pool), model.predict(examples.unlabelled).p_toxic
            own = [row.item for row in self.own], held_out[examples.own]
            layer, _ = Threads.fit(*own, examples.toxic[examples.own], *pool)
            p_toxic = layer.apply(p_toxic, keys_of(self.scored.items))
        called = p_toxic >= best_threshold(p_toxic, p_toxic)
        return macro_f1(self.truth, called), roc_auc_score(self.truth, p_toxic)


def items(rows):
    threads = rows.get("thread", [""] * len(rows))
    cells = zip(rows.text, rows.id.tolist(), threads, strict=True)
    return [Item(text, id=at, group=at, thread=thread) for text, at, thread in cells]


def no_hits(batch):
    return Batch(batch.items, [()] * len(batch))


def parts(draw):
    whole = draw.whole
    yield "whole, by text", draw.run(whole)
    if draw.pool[0].thread:
        yield "with threads", draw.run(whole, threads=True)
    yield "no second encoder", draw.run(whole, second_encoder="none")
    yield "no encoder", draw.run(whole, "linear")
    yield "no seeds", draw.run(draw.examples([]))
    yield "hard seeds like any others", draw.run(replace(whole, hard=frozenset()))
    blind = replace(whole, batch=no_hits(whole.batch), unlabelled=no_hits(whole.unlabelled))
    yield "no lexicons", draw.run(blind, scored=no_hits(draw.scored))
    p_toxic = model_class("encoder").fit(whole, AidSettings())[0].predict(whole.unlabelled).p_toxic
    surest = np.argsort(-abs(p_toxic - 0.5))[: POOL // 2]
    yield "self-training", draw.run(draw.with_guesses(surest, p_toxic[surest] > 0.5))


def votes(draw):
    """A vote's probability is the toxic share of the labelled rows that got the same vote."""
    yield "no votes", draw.run(draw.whole)
    shares = draw.own_rows.groupby("vote").toxic.mean()
    p_toxic = draw.pool_rows.vote.map(shares).to_numpy()
    yield f"{POOL} votes", draw.run(draw.with_guesses(range(POOL), p_toxic))


def fine_tuning(draw):
    for kind in ("encoder", "bert"):
        started = time.process_time()
        yield kind, draw.run(draw.whole, kind)
        print(f"  {kind}: {time.process_time() - started:.0f} CPU-s")


def report(ws, title, rows, labels, draws, variants):
    for count in labels:
        print(f"{title}, {count:,} labels")
        found = [
            (name, *scores)
            for seed in range(draws)
            for name, scores in variants(Draw(ws, rows, count, seed))
        ]
        table = pd.DataFrame(found, columns=["", "macro-F1", "AUC"])
        print(table.groupby("", sort=False).mean().round(3), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("parts", "votes", "fine-tuning"))
    parser.add_argument("--data", type=Path, required=True)
    args = parser.parse_args()
    progress.console.quiet = True
    with TemporaryDirectory() as folder:
        ws = create_workspace(Path(folder))
        if args.part == "parts":
            for name in corpora.NAMES:
                report(ws, name, corpora.load(args.data, name)[0], (100, 500), DRAWS, parts)
        elif args.part == "votes":
            rows = pd.read_csv(args.data / "votes" / "toxicn_gpt4.csv")
            rows = rows.assign(vote=rows["vote:gpt-4"], text=rows.text.str.strip())
            rows = rows.dropna(subset="vote").sample(frac=1, random_state=0)
            report(ws, "GPT-4 on toxicn", rows, (100, 300), DRAWS, votes)
        else:
            report(ws, "toxicn", corpora.load(args.data, "toxicn")[0], (5000,), 1, fine_tuning)


if __name__ == "__main__":
    main()
