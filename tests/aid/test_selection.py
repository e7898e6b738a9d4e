from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np

from annot.routing.selection import Scored, choose, most_telling, rarity, toxic_share
from annot.scheme.pipeline import Budget
from annot.steps.select import select
from tests import people


def scored(p_toxic, groups=None, rare=None):
    size = len(p_toxic)
    groups = np.arange(size) if groups is None else np.array(groups)
    rare = np.zeros(size) if rare is None else rare
    return Scored(groups, np.array(p_toxic), np.array(p_toxic), np.zeros(size, bool), rare)


def test_doubt_is_of_the_text_alone_and_a_group_gives_one_item():
    pool = scored([0.5, 0.51, 0.8, 0.4, 0.01], groups=[1, 1, 2, 3, 4])
    in_threads = replace(pool, p_toxic=np.array([0.1, 0.1, 0.5, 0.1, 0.9]))
    assert choose(in_threads, 3, 1 / 3) == {4: "aid_toxic", 0: "aid_doubtful", 3: "aid_doubtful"}


def test_a_batch_covers_the_topics_that_no_label_covers():
    topics = np.eye(3, dtype=np.float32) * 2
    rows = topics[[0, 0, 0, 0, 1, 1, 1, 2, 2, 2] + [0] * 5]
    picked = most_telling(rows @ rows.T, doubtful=10, count=2)
    assert sorted(rows[picked].argmax(axis=1)) == [1, 2]


def test_toxic_items_are_sought_while_labels_are_mostly_clean():
    pool = scored(np.linspace(0, 1, 200))
    for toxic, prevalence, sought in ((5, 0.3, 17), (35, 0.3, 10), (35, 0.05, 17), (50, 0.05, 2)):
        chosen = choose(pool, 20, toxic_share(toxic, 100, prevalence))
        assert Counter(chosen.values()) == {"aid_toxic": sought, "aid_doubtful": 20 - sought}


def test_a_scarce_label_is_sought_before_a_likelier_common_one():
    shares = {"type": np.array([[1.0, 0], [0, 1], *[[1, 0]] * 10])}
    p_toxic = [0.95, 0.7, *[0.5] * 10]
    for counts, first in (([0, 0], 0), ([40, 1], 1)):
        chosen = choose(scored(p_toxic, rare=rarity(shares, {"type": counts})), 10, 0.1)
        assert next(iter(chosen.items())) == (first, "aid_toxic")


def test_a_batch_is_the_union_of_every_selector(ws):
    people.stock(ws, [text.replace("垃圾", "傻逼") for text in people.comments(200)])
    batch = select(ws, people.PLATFORM, 50, Random(0)).candidates
    by_selector = Counter(candidate.selector for candidate in batch)
    assert by_selector.keys() == {"random", "lexicon", "aid_toxic", "aid_doubtful"}
    assert (by_selector["random"], len({c.item.group for c in batch})) == (5, 50)
    assert all(c.item.split == "train" for c in batch if c.selector != "random")
    assert all(c.hits for c in batch if c.selector == "lexicon")


def test_the_random_slice_grows_once_labels_are_plenty(content):
    budget = content.pipelines[people.PLATFORM].budget
    assert [budget.share_at(labels) for labels in (0, 999, 1000)] == [0.1, 0.1, 0.2]
    assert Budget(random_share=0.5).share_at(0) == 0.5
