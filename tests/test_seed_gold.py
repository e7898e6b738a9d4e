import csv
import json
import re
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest

from annot.scheme.labels import DIMENSIONS, LABEL_FIELDS, Label
from annot.scheme.pipeline import GENERAL
from annot.scheme.rules import error_in, findings

FOLDER = Path(__file__).parents[1] / "seed_gold"
FIELDS = ["text", "platform", *LABEL_FIELDS, "case", "reason", "origin", "labelled_by"]
CLEAN_CASES = {
    "banter",
    "quoted_abuse",
    "group_mention",
    "fair_criticism",
    "self_mockery",
    "literal_use",
}


@pytest.fixture(scope="module")
def examples():
    with (FOLDER / "examples.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def comments():
    with (FOLDER / "demo_comments.csv").open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


def bare(text):
    return re.sub(r"\W", "", text).casefold()


def toxic_share(examples):
    return sum(example["toxic"] for example in examples) / len(examples)


def test_there_are_hundreds_of_examples_and_about_half_are_toxic(examples):
    assert len(examples) >= 640
    assert 0.45 <= toxic_share(examples) <= 0.55


def test_every_example_has_its_fields_and_says_that_a_model_labelled_it(examples):
    for example in examples:
        assert list(example) == FIELDS
        assert example["text"]
        assert example["reason"]
        assert example["toxic"] in (0, 1)
        assert (example["origin"], example["labelled_by"]) == ("seed", "model")


def test_every_example_obeys_the_scheme(examples, scheme):
    for example in examples:
        label = Label.from_fields(example)
        assert error_in(scheme, label) is None, example
        assert findings(scheme, label) == [], example
        assert (label.group_kind is not None) == (label.target == "C2"), example


@pytest.mark.parametrize(
    ("field", "least"), [*((name, 25) for name in DIMENSIONS), ("concept", 15), ("group_kind", 5)]
)
def test_every_value_has_examples(examples, scheme, field, least):
    counts = Counter(example[field] for example in examples)
    assert [value for value in scheme.values(field) if counts[value] < least] == []


def test_every_combination_has_an_example(examples, scheme):
    found = {Label.from_fields(example).codes for example in examples if example["toxic"]}
    assert found == {label.codes for label in scheme.combinations()}


def test_every_platform_has_toxic_and_non_toxic_examples(examples, content):
    platforms = set(content.pipelines) - {GENERAL}
    found = {(example["platform"], example["toxic"]) for example in examples}
    assert found == {(platform, toxic) for platform in platforms for toxic in (0, 1)}


def test_hard_cases_are_many_and_on_the_right_side(examples):
    clean = [example["case"] for example in examples if not example["toxic"]]
    toxic = [example["case"] for example in examples if example["toxic"]]
    assert set(clean) == {None, "disguised", *CLEAN_CASES}
    assert set(toxic) == {None, "disguised", "veiled"}
    assert len(clean) - clean.count(None) > len(clean) / 4


@pytest.mark.parametrize("placeholder", ["某某", "某博主", "某地", "某族", "X省", "那类人"])
def test_a_placeholder_does_not_give_the_label_away(examples, placeholder):
    assert 0.35 <= toxic_share([e for e in examples if placeholder in e["text"]]) <= 0.65


def test_no_example_is_repeated(examples):
    counts = Counter(bare(example["text"]) for example in examples)
    assert [text for text, count in counts.items() if count > 1] == []


def test_no_demo_comment_is_an_example(examples, comments):
    assert not {bare(e["text"]) for e in examples} & {bare(c["content"]) for c in comments}


def test_the_demo_comments_are_distinct_and_mostly_from_xiaohongshu(comments):
    assert len({c["comment_id"] for c in comments}) == len(comments)
    assert len({c["content"] for c in comments}) == len(comments)
    platforms = Counter(c["platform"] for c in comments)
    assert platforms == {"xiaohongshu": 240, "weibo": 40, "bilibili": 40, "tieba": 40}


def test_a_demo_reply_follows_its_parent_under_the_same_post(comments):
    by_id = {c["comment_id"]: c for c in comments}
    replies = [c for c in comments if c["parent_comment_id"]]
    assert replies
    for reply in replies:
        parent = by_id[reply["parent_comment_id"]]
        assert parent["note_id"] == reply["note_id"]
        asked, answered = (datetime.fromisoformat(c["create_time"]) for c in (parent, reply))
        assert asked < answered
