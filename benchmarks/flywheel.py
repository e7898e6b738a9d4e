"""`annot simulate` beside small-text and a fine-tuned BERT: labels, retraining and toxic yield.

Each finished run is kept under --work, so a benchmark that is stopped can go on.
"""

import argparse
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import corpora
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from annot import progress
from annot.aid.registry import Registry
from annot.jobs.creating import create_workspace
from annot.jobs.curves import Stage, learning_curve
from annot.jobs.simulating import simulate
from annot.scheme.labels import Label
from annot.steps.learn import learn
from annot.steps.scoring import scorer
from annot.values import Item, Labelled
from annot.workspace import Content

STRATEGIES = ("RandomSampling", "BreakingTies")
"""With two classes, least confidence and entropy choose what breaking ties does, and the other
strategies need a neural classifier."""
TOXIC_SHARE = 0.05
YIELD_BUDGETS = (150, 300)


def macro_f1(test, called):
    return f1_score(test.toxic, called, average="macro")


def run_simulate(folder, pool, budget, seed, test=None):
    ws = create_workspace(folder / "ws")
    pool.to_csv(folder / "pool.csv", index=False)
    if test is not None:
        test.to_csv(folder / "test.csv", index=False)
    tested = None if test is None else folder / "test.csv"
    return ws, simulate(ws, folder / "pool.csv", budget, seed=seed, test=tested)


def annot_curve(pool, test, seed):
    with tempfile.TemporaryDirectory() as name:
        ws, done = run_simulate(Path(name), pool, 1000, seed, test)
        platforms = test.get("platform", ["general"] * len(test))
        items = [Item(text, ws.platform(p)) for text, p in zip(test.text, platforms, strict=True)]
        pairs = zip(items, test.toxic, strict=True)
        bare = [Labelled(item, Label(bool(toxic)), "imported") for item, toxic in pairs]
        stages = [Stage(point.answers, point.toxic_found, point.version) for point in done.curve]
        by_text = learning_curve(ws, stages, bare)[0] if "thread" in test else done.curve
        student = scorer(ws, student=True).predict(items)
        teacher = scorer(ws).predict(items)
        # Hiding the newest version makes `learn` train on the same labels again.
        registry = Registry(ws.path)
        (registry.path / registry.names()[-1]).rename(Path(name) / "newest")
        started = time.process_time()
        assert learn(ws).trained
        return {
            "answers": [point.answers for point in done.curve],
            "macro_f1": [point.score.macro_f1 for point in done.curve],
            "by_text": [point.score.macro_f1 for point in by_text],
            "seconds": time.process_time() - started,
            "teacher": macro_f1(test, [p.label.toxic for p in teacher]),
            "student": macro_f1(test, [p.label.toxic for p in student]),
        }


def small_text(pool, test, strategy, seed):
    """Character 1-3-grams and balanced logistic regression: 100 at random, then 19 queries."""
    import small_text as st

    np.random.seed(seed)
    tfidf = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), min_df=2, sublinear_tf=True)
    truth = pool.toxic.to_numpy()
    data = st.SklearnDataset(tfidf.fit_transform(pool.text), truth, target_labels=np.arange(2))
    regression = LogisticRegression(C=4, class_weight="balanced", solver="liblinear")
    factory = st.SklearnClassifierFactory(regression, 2)
    learner = st.PoolBasedActiveLearner(factory, getattr(st, strategy)(), data)
    first = np.random.choice(len(pool), 100, replace=False)
    learner.initialize_data(first, truth[first])
    for _ in range(19):
        learner.update(truth[learner.query(100)])
    held = st.SklearnDataset(
        tfidf.transform(test.text), test.toxic.to_numpy(), target_labels=np.arange(2)
    )
    return {"macro_f1": macro_f1(test, learner.classifier.predict(held))}


def bert(pool, test, save_to, seed):
    from bert_peer import fine_tune

    called, seconds = fine_tune(
        pool.sample(1000, random_state=seed), test.text.tolist(), seed, save_to
    )
    return {"macro_f1": macro_f1(test, called), "seconds": seconds}


def toxic_yield(pool, budget, seed):
    """Toxic comments per answer; the two peers' figures are their expectations."""
    clean = pool[pool.toxic == 0]
    toxic = round(len(clean) * TOXIC_SHARE / (1 - TOXIC_SHARE))
    thinned = pd.concat([clean, pool[pool.toxic == 1].sample(toxic, random_state=seed)])
    thinned = thinned.sample(frac=1, random_state=seed)
    with tempfile.TemporaryDirectory() as name:
        _, done = run_simulate(Path(name), thinned, budget, seed)
    content, platforms = Content(), thinned.get("platform", ["general"] * len(thinned))
    pairs = zip(thinned.text, platforms, strict=True)
    hit = np.array([bool(content.matcher(content.platform(p)).find([t])[0]) for t, p in pairs])
    first = min(hit.sum() / budget, 1)
    return {
        "annot": done.toxic_found / done.human_labels,
        "random": thinned.toxic.mean(),
        "lexicon": first * thinned.toxic[hit].mean() + (1 - first) * thinned.toxic[~hit].mean(),
    }


def over_seeds(work, name, seeds, run):
    found = []
    for seed in range(seeds):
        path = work / f"{name}-{seed}.json"
        if not path.exists():
            path.write_text(json.dumps(run(seed=seed)))
        found.append(json.loads(path.read_text()))
    return pd.DataFrame(found)


def reaches(curve, goal):
    """The answers from which the mean curve stays at or above the goal."""
    below = np.flatnonzero(curve < goal)
    if not len(below):
        return "0 answers"
    return f"{below[-1] + 1} answers" if below[-1] + 1 < len(curve) else "not within 1,000 answers"


def mean_curve(runs, column):
    curves = [np.interp(range(1001), run["answers"], run[column]) for _, run in runs.iterrows()]
    return np.mean(curves, axis=0), np.std(curves, axis=0)


def report(name, args):
    train, test = corpora.load(args.data, name)
    pool, test = train[: args.pool], test[: args.test]
    runs = partial(over_seeds, args.work)
    print(f"{name}: pool {len(pool):,}, test {len(test):,}")
    for budget in YIELD_BUDGETS:
        found = runs(f"yield{budget}-{name}", args.seeds, partial(toxic_yield, pool, budget)).mean()
        print(
            f"  toxic per answer at 5%, {budget} answers: {found.annot:.3f}, "
            f"{found.annot / found.random:.1f} times random order, "
            f"{found.annot / found.lexicon:.1f} times hits first ({found.lexicon:.3f})"
        )
    ours = runs(f"annot-{name}", args.seeds, partial(annot_curve, pool, test))
    curves = {"annot": mean_curve(ours, "macro_f1")}
    if "thread" in test:
        curves["annot, test rows without their thread"] = mean_curve(ours, "by_text")
    for label, (curve, spread) in curves.items():
        marks = (f" {n}: {curve[n]:.3f} ±{spread[n]:.3f}" for n in (0, 100, 250, 500, 1000))
        print(f"  {label}", *marks)

    def reached(goal):
        return "; ".join(f"{label}: {reaches(curve, goal)}" for label, (curve, _) in curves.items())

    print(
        f"  by text at 1,000: teacher {ours.teacher.mean():.3f}, student {ours.student.mean():.3f}"
    )
    print(f"  retraining at 1,000: {ours.seconds.mean():.1f} CPU-s")
    peers = {
        s: runs(f"{s}-{name}", args.seeds, partial(small_text, pool, test, s)) for s in STRATEGIES
    }
    scores = {strategy: found.macro_f1.mean() for strategy, found in peers.items()}
    print("  small-text at 2,000:", *(f" {s} {score:.3f}" for s, score in scores.items()))
    print(f"    {reached(max(scores.values()))}")
    if name in args.bert:
        save_to = args.work / f"peer-{name}"
        tuned = runs(f"bert-{name}", args.bert_seeds, partial(bert, pool, test, save_to)).mean()
        print(f"  BERT at 1,000: {tuned.macro_f1:.3f}; {reached(tuned.macro_f1)}")
        print(
            f"    {tuned.seconds:.0f} CPU-s, {tuned.seconds / ours.seconds.mean():.0f} times ours"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--corpora", nargs="+", default=corpora.NAMES, choices=corpora.NAMES)
    parser.add_argument("--bert", nargs="*", default=corpora.NAMES, help="corpora to fine-tune on")
    parser.add_argument("--pool", type=int, default=10_000)
    parser.add_argument("--test", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--bert-seeds", type=int, default=2)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    progress.console.quiet = True
    for name in args.corpora:
        report(name, args)


if __name__ == "__main__":
    main()
