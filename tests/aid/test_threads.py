import csv
from random import Random

import numpy as np
import pytest
from scipy.special import expit, logit

from annot.aid.threads import Threads, keys, keys_of
from annot.jobs.importing import import_files
from annot.steps import scoring
from annot.steps.learn import learn
from annot.values import Item
from tests.kinds import planted

NO_POOL = np.zeros(0, np.uint64), np.zeros(0)


def drawn(count, effect, seed):
    """Items in 40 threads, a model's calibrated view of their text, and their labels."""
    rng = np.random.default_rng(seed)
    thread, odds = rng.integers(40, size=count), rng.normal(-0.5, 1.2, count)
    toxic = rng.random(count) < expit(odds + effect * (thread % 2 * 2 - 1))
    items = [Item("", thread=f"t{name}", group=at) for at, name in enumerate(thread)]
    return items, expit(odds), toxic.astype(float)


def brier(p_toxic, toxic):
    return np.mean((p_toxic - toxic) ** 2)


@pytest.mark.parametrize(("effect", "low", "high"), [(1.5, 0.05, 0.2), (0, -0.003, 0.001)])
def test_threads_help_where_they_differ_and_do_no_harm_where_they_do_not(effect, low, high):
    items, p_toxic, toxic = drawn(600, effect, 0)
    threads, held_out = Threads.fit(items, p_toxic, toxic, *NO_POOL)
    new_items, new_p, new_toxic = drawn(20_000, effect, 1)
    saved = brier(new_p, new_toxic) - brier(threads.apply(new_p, keys_of(new_items)), new_toxic)
    assert low < saved < high
    # The held-out scores promise no more than new comments get.
    assert brier(p_toxic, toxic) - brier(held_out, toxic) < saved + 0.015


def test_a_thread_without_labels_is_judged_by_its_other_comments():
    pool = keys(["weibo"] * 40, ["row"] * 20 + ["calm"] * 20)
    threads, _ = Threads.fit([], np.zeros(0), np.zeros(0), pool, np.repeat([0.8, 0.1], 20))
    asked = keys(["weibo"] * 4 + ["tieba"], ["row", "calm", "new", "", "row"])
    row, calm, *unknown = threads.apply(np.full(5, 0.4), asked)
    assert row > 0.5 and calm < 0.3 and unknown == [unknown[0]] * 3 and calm < unknown[0] < row


def test_labels_from_the_worst_threads_do_not_darken_a_text_without_one():
    items, p_toxic, toxic = drawn(4000, 1.5, 0)
    rows = [at for at, item in enumerate(items[:800]) if int(item.thread[1:]) % 2 or at < 100]
    gloomy = expit(logit(p_toxic) + 1.2)
    labelled = [items[row] for row in rows], gloomy[rows], toxic[rows]
    threads, _ = Threads.fit(*labelled, keys_of(items[800:]), gloomy[800:])
    assert gloomy.mean() > toxic.mean() + 0.15
    assert threads.apply(gloomy, np.zeros(4000, np.uint64)).mean() < gloomy.mean() - 0.05


def test_the_model_learns_threads_from_an_import(ws):
    rng, path = Random(0), ws.path.parent / "threads.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "note_id", "toxic"])
        for text, _ in planted.comments(300, share=0):
            thread = rng.randrange(6)
            writer.writerow([text, f"n{thread}", int(rng.random() < (0.9 if thread < 3 else 0.1))])
    import_files(ws, [path])
    assert learn(ws).score.macro_f1 > 0.8
    items = [Item("周末公园照片", thread=thread) for thread in ("n0", "", "n5")]
    row, alone, calm = (found.p_toxic for found in scoring.predict(ws, items))
    assert row > 0.7 > alone > 0.3 > calm
