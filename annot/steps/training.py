"""Making one version of the aid model: fit, distil, measure, compare, save."""

import time
from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from annot.aid import evaluation
from annot.aid.kinds import FAST, model_class
from annot.aid.protocol import Array, Batch
from annot.aid.registry import Registry, Score, Version, reading
from annot.aid.restoring import save_words, telling_words
from annot.aid.scorer import Scorer
from annot.aid.student import distil
from annot.aid.threads import Threads, keys_of
from annot.steps.examples import Gathered, gather
from annot.values import now
from annot.workspace import Workspace

_HELD_OUT = "held_out.safetensors"
_MIN_SCORED = 30
_MIN_DEV = 300
_MIN_CLASS = 5
_CLEAR = 2.33
"""The t statistic beyond which a difference is real, at 1% one-sided."""
_WORTH_IT = 0.9
"""The share of its Brier score that a model must get under to replace the lead's choice."""


@dataclass(frozen=True, slots=True)
class _Trial:
    """Labelled items, with a new model's view of each when it had not learned from it."""

    batch: Batch
    ids: Array
    truth: Array
    p_toxic: Array
    is_dev: Array
    is_fair: Array


def train(ws: Workspace, registry: Registry, fingerprint: str) -> Version:
    started, settings = time.perf_counter(), ws.settings.aid
    data = gather(ws)
    examples, labels = data.examples, int(data.examples.own.sum())
    model, held_out = model_class(settings.kind).fit(examples, settings)
    pool = model.predict(examples.unlabelled)
    student = None if settings.kind in FAST else distil(model, examples, pool, settings.max_labels)
    pool_threads = keys_of(examples.unlabelled.items)
    rows = np.flatnonzero(examples.own & ~np.isnan(held_out))
    threads, held_out = Threads.fit(
        examples.batch.take(rows).items,
        held_out[rows],
        examples.toxic[rows],
        pool_threads,
        pool.p_toxic,
    )
    dev = threads.apply(model.predict(data.dev).p_toxic, keys_of(data.dev.items))
    trial = _trial(data, rows, np.append(held_out, dev))
    threshold = _threshold(threads.apply(pool.p_toxic, pool_threads), trial)
    score, method = _score(trial, threshold)
    promoted, reason = _verdict(ws, registry, trial)
    values = {name: list(codes) for name, codes in examples.values.items()}
    version = Version(
        name=registry.next_name(),
        kind=settings.kind,
        trained_at=now().isoformat(timespec="seconds"),
        fingerprint=fingerprint,
        labels=labels,
        toxic_labels=int(examples.toxic[examples.own].sum()),
        data={**Counter(data.origins), "unlabelled": len(examples.unlabelled)},
        settings=settings.model_dump(),
        values=values,
        code_counts={
            name: [int(np.sum(examples.own & (codes == at))) for at in range(len(values[name]))]
            for name, codes in examples.dimensions.items()
        },
        threshold=threshold,
        has_student=student is not None,
        score=score,
        method=method,
        gain=_gain(ws, registry, trial, labels, threshold),
        promoted=promoted,
        reason=reason,
        seconds=round(time.perf_counter() - started, 2),
    )
    with registry.adding(version) as folder:
        (folder / "model").mkdir()
        model.save(folder / "model")
        threads.save(folder)
        if settings.restore:
            texts = list(compress(examples.batch.texts, examples.own)) + examples.unlabelled.texts
            p_toxic = np.append(examples.toxic[examples.own], pool.p_toxic)
            save_words(folder, telling_words(texts, p_toxic))
        if student:
            (folder / "student").mkdir()
            student.save(folder / "student")
        learned = np.array([item.id for item in examples.batch.items], np.int64)[examples.own]
        seen = {"ids": trial.ids, "p_toxic": trial.p_toxic, "learned": learned}
        save_file(seen, folder / _HELD_OUT)
    return version


def held_out_scores(registry: Registry, version: Version) -> dict[int, float]:
    """By item id, the `p_toxic` that a version gave its labelled items without seeing them."""
    with reading(registry.path / version.name, SafetensorError):
        saved = load_file(registry.path / version.name / _HELD_OUT)
    return dict(zip(saved["ids"].tolist(), saved["p_toxic"].tolist(), strict=True))


def unseen_view(registry: Registry, model: Scorer, batch: Batch) -> Array:
    """A version's `p_toxic` for each item: held out if it learned from it, NaN if it cannot be."""
    known = held_out_scores(registry, model.version)
    found = np.array([known.get(item.id, np.nan) for item in batch.items], float)
    learned = load_file(model.folder / _HELD_OUT)["learned"]
    is_new = np.isnan(found) & ~np.isin([item.id for item in batch.items], learned)
    if is_new.any():
        new = batch.take(np.flatnonzero(is_new))
        # Held-out scores are of the text as written, so these are too.
        found[is_new] = replace(model.judge, restorer=None).scores(new).p_toxic
    return found


def _trial(data: Gathered, rows: Array, p_toxic: Array) -> _Trial:
    """`p_toxic` is for these rows of the examples, and then for the dev items."""
    examples = data.examples
    batch = examples.batch.take(rows) + data.dev
    ids = np.array([item.id for item in batch.items], np.int64)
    return _Trial(
        batch,
        ids,
        np.concatenate([examples.toxic[rows] > 0.5, data.dev_toxic]),
        p_toxic,
        np.arange(len(batch)) >= len(rows),
        ~np.isin(ids, list(data.picked)),
    )


def _threshold(pool: Array, trial: _Trial) -> float:
    """Tuned on dev labels if there are enough, or else on what the model expects of the pool."""
    dev = trial.is_dev & trial.is_fair
    if dev.sum() >= _MIN_DEV and _rarer(trial.truth[dev]) >= _MIN_DEV / 6:
        # The expectation steadies what a few hundred labels would decide by chance.
        scores = np.concatenate([trial.p_toxic[dev], pool[: dev.sum()]])
        return evaluation.best_threshold(scores, np.append(trial.truth[dev], pool[: dev.sum()]))
    return evaluation.best_threshold(pool, pool) if len(pool) >= _MIN_DEV else 0.5


def _score(trial: _Trial, threshold: float) -> tuple[Score | None, str]:
    truth = trial.truth[trial.is_fair]
    if len(truth) < _MIN_SCORED or _rarer(truth) < _MIN_CLASS:
        return None, (
            f"it takes {_MIN_SCORED} labels drawn at random, {_MIN_CLASS} or more of each class, "
            f"and there are {len(truth):,} ({truth.sum():,} toxic)"
        )
    dev = int(trial.is_dev[trial.is_fair].sum())
    parts = {"dev": dev, "cross-validated": len(truth) - dev}
    counts = " and ".join(f"{count:,} {name}" for name, count in parts.items() if count)
    called = trial.p_toxic[trial.is_fair] >= threshold
    return evaluation.score(truth, called), f"on {counts} labels"


def _verdict(ws: Workspace, registry: Registry, trial: _Trial) -> tuple[bool, str]:
    """Whether to promote the new model, and why."""
    current = registry.current()
    if current is None:
        return True, "it is the first model"
    if current.settings != ws.settings.aid.model_dump():
        return True, "the settings asked for another model"
    if current.values != {name: list(ws.scheme.values(name)) for name in current.values}:
        return True, "the scheme has changed"
    before = _earlier_view(ws, registry, current, trial)
    both = ~np.isnan(before)

    def advantage(rows: Array) -> float:
        if rows.sum() < _MIN_SCORED:
            return 0.0
        return evaluation.advantage(trial.truth[rows], before[rows], trial.p_toxic[rows])

    # Enough bad training labels would outvote the dev set, so it also has a say of its own.
    for rows, name in ((both, "labels"), (both & trial.is_dev, "dev labels")):
        if advantage(rows) < -_CLEAR:
            return (
                False,
                f"it is worse than {current.name} in a paired test on {rows.sum():,} {name}",
            )
    test = f"than {current.name} in a paired test on {both.sum():,} labels"
    if registry.is_chosen(current):
        errors = [((p - trial.truth)[both] ** 2).sum() for p in (before, trial.p_toxic)]
        if advantage(both) > _CLEAR and errors[1] < _WORTH_IT * errors[0]:
            return True, f"it is better {test}"
        return False, f"you chose {current.name}, and it is not clearly better {test}"
    enough = both.sum() >= _MIN_SCORED
    return True, f"it is no worse {test}" if enough else "there are too few labels to compare"


def _gain(
    ws: Workspace, registry: Registry, trial: _Trial, labels: int, threshold: float
) -> Score | None:
    settings = ws.settings.aid.model_dump()
    halves = [v for v in registry.versions() if v.settings == settings and v.labels * 2 <= labels]
    if not halves or trial.is_fair.sum() < _MIN_SCORED:
        return None
    half = halves[-1]
    before = _earlier_view(ws, registry, half, trial)
    rows = trial.is_fair & ~np.isnan(before)
    if rows.sum() < _MIN_SCORED:
        return None
    after = trial.p_toxic[rows] >= threshold
    return evaluation.gain(trial.truth[rows], before[rows] >= half.threshold, after)


def _earlier_view(ws: Workspace, registry: Registry, version: Version, trial: _Trial) -> Array:
    model = Scorer(registry.path / version.name, version, False, ws.hits)
    return unseen_view(registry, model, trial.batch)


def _rarer(truth: Array) -> int:
    return int(min(truth.sum(), (~truth).sum()))
