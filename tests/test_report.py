import csv
import json
from datetime import datetime, timedelta
from random import Random

import numpy as np
import pytest

from annot.jobs.importing import import_files
from annot.report.prevalence import Asked, prevalence
from annot.report.robustness import robustness
from annot.scheme.labels import Label
from annot.values import Item, Labelled
from tests.people import CLEAN, INSULT, MemoryTool, comments, hire, stock, truth


def add(ws, rows, name="labelled.csv"):
    """Import rows of text, toxic, platform and day."""
    path = ws.path.parent / name
    start = datetime(2026, 1, 1)
    with path.open("w", encoding="utf-8", newline="") as file:
        table = ([t, int(y), p, start + timedelta(days=day)] for t, y, p, day in rows)
        csv.writer(file).writerows([["text", "toxic", "platform", "time"], *table])
    import_files(ws, [path])
    return path


def corpus(size, insult, platform="weibo", first_day=0):
    """Every third comment ends in the insult and is toxic."""
    stems = (text[:14] for text in comments(size, f"{platform}{first_day}"))
    return [
        (stem + "，" + (insult if n % 3 == 0 else "很好"), n % 3 == 0, platform, first_day + n % 90)
        for n, stem in enumerate(stems)
    ]


def section(cli, ws, name, *options):
    return cli.json(ws, "report", "--section", name, *options)[name]


def test_every_section_says_when_it_has_too_little_data(any_ws, cli):
    report = cli.json(any_ws, "report", "--full", "--language", "zh")
    parts = [
        report[name]
        for name in ("rounds", "consistency", "coverage", "transfer", "robustness", "bias")
    ]
    for part in (*parts, report["freshness"]["novelty"], report["freshness"]["decay"]):
        assert part["too_little"]["en"].startswith("Too little data")
    assert report["next"][0]["command"].startswith("annot import")
    assert (any_ws.path / "reports" / "report.html").read_text("utf-8").count("数据不足") == 8


@pytest.mark.parametrize(("later_insult", "drifted"), [("榴莲", True), ("苦瓜", False)])
def test_planted_drift_is_found_and_none_is_invented(ws, cli, later_insult, drifted):
    add(ws, corpus(450, "苦瓜") + corpus(450, later_insult, first_day=100))
    found = section(cli, ws, "freshness")
    assert [t["term"] for t in found["novelty"]["terms"] if t["new"]] == ["榴莲"] * drifted
    assert found["decay"]["decayed"] == drifted
    assert cli.json(ws, "report")["freshness"] == found


def test_new_terms_are_found_against_a_release(ws, cli):
    add(ws, corpus(150, "苦瓜"))
    cli.json(ws, "gold", "release", "v1", "--origin", "imported")
    add(ws, corpus(150, "榴莲", "tieba"), "more.csv")
    terms = cli.json(ws, "report", "--since", "v1")["freshness"]["novelty"]["terms"]
    assert [term["term"] for term in terms if term["new"]] == ["榴莲"]
    assert "neither a release nor a day" in cli.error(ws, "report", "--since", "v2")


def test_a_platform_with_its_own_insults_does_not_transfer(ws, cli):
    add(ws, corpus(300, "苦瓜") + corpus(300, "苦瓜", "tieba") + corpus(300, "榴莲", "douban"))
    scores = section(cli, ws, "transfer")["scores"]["weibo"]
    assert scores["tieba"]["macro_f1"] > 0.9
    assert scores["douban"]["high"] < scores["tieba"]["low"]


def test_each_disguise_is_measured_on_the_test_split_alone():
    def rows(split):
        return [
            Labelled(Item(f"第{n}个废物", split=split), Label(True), "human") for n in range(40)
        ]

    def literal(items):
        assert {item.split for item in items} == {"test"}
        return np.array(["废物" in item.text or "廢物" in item.text for item in items])

    def last_word(items):
        return [[(len(item.text) - 2, len(item.text))] for item in items]

    kinds = robustness(rows("train") + rows("test"), literal, last_word).kinds
    assert (kinds["traditional"].drop, kinds["homophone"].drop, kinds["swap"].drop) == (0, 1, 1)
    assert "width" not in kinds


def test_planted_bias_is_found_with_the_word_that_drives_it(ws, cli, page):
    add(ws, corpus(300, "河南"))
    stems = [text[:14] for text in comments(120, "probes")]
    endings = ["，河南<img src=x>", "，女生很好", "，很好"]
    probes = ws.path.parent / "probes.jsonl"
    rows = ({"text": s + endings[n % 3], "toxic": 0, "mark": n % 3} for n, s in enumerate(stems))
    probes.write_text("\n".join(map(json.dumps, rows)))
    report = cli.json(ws, "report", "--probes", probes, "--probe-column", "mark")
    kinds = report["bias"]["kinds"]
    assert {kind for kind, found in kinds.items() if found["biased"]} == {"region", "mark = 0"}
    assert "河南" in next(iter(kinds["region"]["words"]))

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"file://{report['path']}")
    assert page.locator("h2").first.inner_text() == "What to do next"
    assert "<img src=x>" in page.locator("#bias").text_content()
    assert (page.locator("img").count(), len(requests)) == (0, 1)


def test_prevalence_is_corrected_for_selectors_that_drain_the_pool():
    estimates, covered = [], 0
    for seed in range(200):
        rng, pool, asked, pools = Random(seed), [True] * 200 + [False] * 800, [], {}
        for number in range(1, 6):
            pools[number] = len(pool)
            rng.shuffle(pool)
            asked += [Asked(number, True, pool.pop()) for _ in range(20)]
            pool.sort()
            asked += [Asked(number, False, pool.pop()) for _ in range(30)]
        found = prevalence(asked, pools)
        estimates.append(found.value)
        covered += found.interval[0] <= 0.2 <= found.interval[1]
    assert np.mean(estimates) == pytest.approx(0.2, abs=0.007)
    assert covered >= 182


def test_the_quick_sections_count_what_the_rounds_did(any_ws, cli):
    ws = any_ws
    stock(ws, 400)
    hire(ws, "an", "bo", adjudicator="judge")
    with ws.editing_settings() as settings:
        settings["team"] = {"overlap": 0.5}
        settings["report"] = {"reference": {"小红书": 3, "wb": 1}}
    rng = Random(0)

    def careless_about_type(person, text):
        if truth(text) == CLEAN or person == "judge":
            return truth(text)
        return (rng.choice(["A1", "A2", "A4"]), *INSULT[1:])

    MemoryTool().play(ws, rounds=3, size=100, decide=careless_about_type)
    report = cli.json(ws, "report", "--language", "zh")
    labels = cli.json(ws, "status")["platforms"]["xiaohongshu"]["labels"]["human"]
    assert sum(one["labels"] for one in report["rounds"]["rounds"]) == labels
    assert len(report["consistency"]["by_round"]) == 3
    assert report["next"][0]["command"] == "annot guide suggest"
    platforms = report["coverage"]["platforms"]
    assert (platforms["weibo"]["share"], platforms["weibo"]["reference"]) == (0, 0.25)
    assert platforms["xiaohongshu"]["prevalence"]["drawn"] == 30
    assert platforms["xiaohongshu"]["prevalence"]["value"] == pytest.approx(1 / 3, abs=0.2)
    assert "A1 B2 C1 D2" not in report["coverage"]["thin"]
    assert "A3 B3 C3 D3" in report["coverage"]["thin"]


def test_the_report_replaces_no_other_kind_of_file(ws, cli):
    assert ".html" in cli.error(ws, "report", "-o", ws.path / "annot.db")
    assert cli.json(ws, "status")["platforms"] == {}


def test_a_mistyped_reference_platform_is_traced_to_its_setting(ws, cli):
    stock(ws, 3)
    cli.json(ws, "label", 1, "clean")
    with ws.editing_settings() as settings:
        settings["report"] = {"reference": {"wiebo": 1}}
    assert "report.reference" in cli.error(ws, "report")
