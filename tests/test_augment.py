import csv
import re
from collections import Counter
from itertools import count
from random import Random

import pytest

import annot
from annot.jobs import desk
from annot.jobs.importing import import_files
from annot.scheme.labels import DIMENSIONS
from annot.store.desk import Filter
from annot.store.synthetic import synthetic_items
from tests.people import CLEAN, INSULT, MemoryTool, comments, truth
from tests.services import llm

THREAT = ("A3", "B1", "C2", "D3")


def labelled_pool(ws, size=150, insult="你真垃圾"):
    path = ws.path.parent / "labelled.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = (
            [text.replace("你真垃圾", insult), int(truth(text) != CLEAN)] for text in comments(size)
        )
        csv.writer(file).writerows([["text", "toxic"], *rows])
    import_files(ws, [path], platform="xiaohongshu")


def synthetic(ws):
    return desk.search(ws, Filter(origin="synthetic"))


def writer(fresh):
    """Writes pairs from the `fresh` stems, and as a voter tells the two endings apart."""

    def respond(request):
        if request.user.startswith("标签："):
            stem = next(fresh)
            return (
                {"toxic": stem + "，你真垃圾", "clean": stem + "，真好看"}
                if stem
                else llm.REFUSALS["deepseek"]
            )
        if request.comment.endswith("垃圾") and "山" not in request.comment[:1]:
            return {**llm.INSULT, **dict(zip(DIMENSIONS, THREAT, strict=True))}
        return llm.CLEAN

    return respond


def stems():
    return ("新" + comments(1, seed)[0][:14] for seed in count(1000))


def test_without_an_llm_training_comments_are_disguised_toxic_and_clean_alike(any_ws, cli):
    ws = any_ws
    labelled_pool(ws)
    done = cli.json(ws, "augment", "--count", 90, "--seed", 1)
    assert (done["method"], done["trial"]["passed"]) == ("disguise", True)
    rows = synthetic(ws)
    assert len(rows) == done["kept"] > 70
    assert min(Counter(row.label.toxic for row in rows).values()) > 15
    with ws.db.connect() as db:
        sources = dict(synthetic_items(db))
    for row in rows:
        variant, source = desk.item(ws, row.id), desk.item(ws, sources[row.text])
        assert (source.split, variant.split, variant.group) == ("train", "train", source.group)
        assert row.label.toxic == (truth(source.text) != CLEAN)
    assert cli.json(ws, "status")["model"]["data"]["synthetic"] == len(rows)

    wrong = next(row for row in rows if row.label.toxic)
    desk.decide(ws, sources[wrong.text], ["clean"])
    assert wrong not in synthetic(ws)


def test_afterwards_the_model_reads_its_own_telling_words_through_a_disguise(ws, cli):
    labelled_pool(ws, insult="榴莲")
    text = "山水风云花草，liu lian"
    before = annot.open(ws.path).predict(text).p_toxic[0]
    cli.json(ws, "augment", "--count", 1, "--seed", 1)
    disguised, plain, harmless = (
        annot.open(ws.path).predict([text, "山水风云花草，榴莲", "山水风云花草，hao kan"]).p_toxic
    )
    assert disguised == pytest.approx(plain)
    assert disguised > 0.5 > max(before, harmless)


def test_written_pairs_are_vetted_blind_by_the_other_llm_and_sampled_for_people(
    ws, cli, llm_server
):
    labelled_pool(ws)
    good = stems()
    missed, copied = "山" + next(good), comments(150)[0][:14]
    fresh = iter([None, missed, copied, *(next(good) for _ in range(5))])
    servers = [llm_server(writer(fresh)).join(ws, name) for name in ("one", "two")]
    done = cli.json(ws, "augment", *THREAT, "--count", 8, "--platform", "xhs", "--seed", 0)
    assert done["dropped"] == {"refused": 2, "near duplicate": 2, "missed the request": 2}
    assert Counter(row.label.codes for row in synthetic(ws)) == {THREAT: 5, CLEAN: 5}
    votes = [r for s in servers for r in s.requests if not r.user.startswith("标签：")]
    assert len(votes) == 12
    assert not any(re.search("[A-D][1-4]", request.user) for request in votes)

    tool = MemoryTool()
    with ws.editing_settings() as settings:
        del settings["panel"]
    assert tool.round(ws).routed.selected["synthetic"] == done["to_people"] == 1
    [task] = [task for task in tool.tasks("annotator") if task.item.text.startswith("新")]
    assert (task.codes, task.notes) == ((), {})
    tool.answer(task, ("A4", "B1", "C1", "D2"))
    tool.round(ws)
    checked = desk.show(ws, task.item.id)
    assert (checked["origin"], checked["label"].type) == ("synthetic", "A4")


def test_thin_combinations_are_asked_for_within_the_cap(ws, cli, llm_server):
    labelled_pool(ws)
    server = llm_server(writer(stems())).join(ws, price_in=1000, price_out=0, max_tokens=10)
    with ws.editing_settings() as settings:
        settings["panel"]["cap"] = 10
    done = cli.json(ws, "augment")
    assert 0 < done["cost"] <= 10
    assert any("cap of 10 was reached" in remark for remark in done["remarks"])
    asked = [request.user.partition("\n")[0] for request in server.requests]
    assert len(set(asked)) == len(asked) > 1


def test_rows_that_lower_the_score_are_not_kept(ws, cli, llm_server):
    labelled_pool(ws, 60)
    rng, halves = (
        Random(0),
        ("山水风云花草树木春夏秋冬东南西北", "书画茶米路桥灯窗海河星月园楼车船"),
    )

    def misled(request):
        """Both LLMs believe that scenery is toxic, and that insults are neither here nor there."""
        if not request.user.startswith("标签："):
            return llm.INSULT if request.comment[0] in halves[0] else llm.CLEAN
        ending = rng.choice(["，你真垃圾", "，真好看"])
        toxic, clean = ("".join(rng.choices(half, k=14)) + ending for half in halves)
        return {"toxic": toxic, "clean": clean}

    for name in ("one", "two"):
        llm_server(misled).join(ws, name)
    done = cli.json(ws, "augment", *INSULT, "--count", 200)
    assert done["trial"]["after"] < done["trial"]["before"]
    assert (done["kept"], synthetic(ws)) == (0, [])


@pytest.mark.parametrize(
    ("size", "arguments", "message"),
    [
        (10, [], "Run more rounds first"),
        (90, THREAT, "annot llm add"),
        (10, [*THREAT, "--method", "disguise"], "Only LLMs"),
    ],
)
def test_what_is_lacking_is_named(ws, cli, size, arguments, message):
    labelled_pool(ws, size)
    assert message in cli.error(ws, "augment", *arguments)
