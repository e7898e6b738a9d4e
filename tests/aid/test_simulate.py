import csv
from pathlib import Path
from xml.etree import ElementTree

import pytest

from annot.jobs.creating import create_workspace
from annot.jobs.simulating import simulate
from annot.review.replay import ReplayedTool
from annot.steps.scoring import predict
from annot.store.answers import current_answers
from annot.store.labels import labelled
from annot.values import Item
from tests import people

TEXTS = people.comments(300)


def write(path, texts=TEXTS, label=lambda text: int("垃圾" in text), **columns):
    with path.open("w", encoding="utf-8", newline="") as file:
        out = csv.writer(file)
        out.writerow(["text", "toxic", *columns])
        out.writerows([t, label(t), *(cell(t) for cell in columns.values())] for t in texts)
    return path


def bought(ws):
    with ws.db.connect() as db:
        return {row.item.text: row.label.toxic for row in labelled(db, ["imported"])}


def test_it_spends_the_budget_and_ends_with_a_model_of_all_it_bought(ws, cli, tmp_path):
    test = write(tmp_path / "test.csv", TEXTS[:5] + people.comments(60, 1))
    done = cli.json(ws, "simulate", write(tmp_path / "a.csv"), "--budget", 60, "--test", test)
    with ws.db.connect() as db:
        assert len(current_answers(db)) == done["human_labels"] == 60
        assert done["model"]["labels"] == len(labelled(db, ["imported"], splits=["train"]))
        assert not labelled(db, ["human"])
    assert (done["machine_labels"], done["llm_calls"]) == (0, 0)
    assert done["toxic_found"] == sum(bought(ws).values())
    last = done["curve"][-1]
    assert (last["answers"], last["score"]["items"]) == (60, 60) and last["score"]["macro_f1"] > 0.9
    assert ElementTree.parse(Path(done["plot"])).find("{*}polyline") is not None
    cli.text(ws, "scan", test, "-o", tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").open(encoding="utf-8-sig")))
    assert all((row["grade"] != "non_toxic") == ("垃圾" in row["text"]) for row in rows)


def test_labels_that_it_did_not_pay_for_change_nothing(ws, tmp_path):
    simulate(ws, write(tmp_path / "a.csv"), 30, seed=3, size=15)
    paid = bought(ws)
    lying = write(tmp_path / "b.csv", label=lambda text: int(paid.get(text, "垃圾" not in text)))
    same, other = (create_workspace(tmp_path / name, aid="linear") for name in "xy")
    simulate(same, lying, 30, seed=3, size=15)
    items = [Item(text) for text in TEXTS]
    assert bought(same) == paid and predict(same, items) == predict(ws, items)
    simulate(other, lying, 5, seed=4)
    assert not bought(other).keys() <= paid.keys()


def test_vote_columns_answer_for_llms_and_platforms_take_turns(ws, cli, tmp_path):
    columns = {
        "vote:one": lambda text: int("垃圾" in text),
        "platform": lambda text: "weibo" if text[0] < "水" else "zhihu",
    }
    path = write(tmp_path / "a.csv", **columns)
    done = simulate(ws, path, 30, size=15)
    with ws.db.connect() as db:
        assert {row.item.platform for row in labelled(db, ["imported"])} == {"weibo", "zhihu"}
    assert done.human_labels == 30 and done.llm_calls > 0


def test_a_small_pool_runs_out_and_unlabelled_rows_are_never_asked(ws, cli, tmp_path):
    path = write(
        tmp_path / "a.csv", TEXTS[:30], lambda t: int("垃圾" in t) if t in TEXTS[:20] else ""
    )
    shown = cli.text(ws, "simulate", path, "--budget", 100)
    assert "ran out after 20 answers" in shown and "10 comments have no label" in shown
    assert "●" in shown


def test_a_killed_run_goes_on_within_the_same_budget(ws, tmp_path, monkeypatch):
    path = write(tmp_path / "a.csv")
    with monkeypatch.context() as patch:
        patch.setattr(ReplayedTool, "push", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            simulate(ws, path, 20, size=10)
    assert simulate(ws, path, 20, size=10).human_labels == 20 == len(bought(ws))


def test_it_refuses_what_would_spoil_real_work_or_the_count(ws, cli, tmp_path):
    path, bare = write(tmp_path / "a.csv"), write(tmp_path / "b.csv", label=lambda _: "")
    assert "has no labels" in cli.error(ws, "simulate", bare, "--budget", 10)
    people.stock(ws, 5, "general")
    assert "5 other comments" in cli.error(ws, "simulate", path, "--budget", 10)
    cli.text(ws, "import", path)
    assert "imported labels" in cli.error(ws, "simulate", path, "--budget", 10)
    cli.text(ws, "label", 1, "clean")
    assert "human answers" in cli.error(ws, "simulate", path, "--budget", 10)


@pytest.mark.parametrize("kind", ["majority", "svm", "cnn"])
def test_other_kinds_go_through_whole_rounds(ws, tmp_path, kind):
    done = simulate(ws, write(tmp_path / "a.csv"), 40, aid=kind, size=20)
    assert (done.human_labels, done.model.kind) == (40, kind) and done.rounds >= 2
    assert kind == "majority" or done.toxic_found > 40 * sum("垃圾" in t for t in TEXTS) / 300
