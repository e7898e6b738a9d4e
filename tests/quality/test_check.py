"""`annot agreement` on what real rounds stored."""

import pytest
from sklearn.metrics import cohen_kappa_score

from annot.aid.protocol import Prediction
from annot.cli.agreement import brief
from annot.jobs import desk
from annot.scheme.labels import Label
from annot.steps.check import check
from annot.store.answers import current_answers
from annot.store.assignments import live_assignments
from tests.people import CLEAN, INSULT, PLATFORM, MemoryTool, hire, stock, truth


def test_an_empty_workspace_says_why_it_has_no_figures(ws, cli):
    assert "no blind answers" in cli.text(ws, "agreement")
    assert cli.json(ws, "agreement")["dimensions"]["grade"]["krippendorff_alpha"] is None
    assert brief(check(ws)) == []


def test_a_teams_rounds_are_measured(any_ws, cli):
    with any_ws.editing_settings() as settings:
        settings["team"] = {"overlap": 0.8}
    stock(any_ws, 300)
    hire(any_ws, "an", "bo", adjudicator="judge")
    tool = MemoryTool()
    tool.round(any_ws, size=100)
    tool.answer(tool.tasks("an")[0], ("A1",))
    tool.play(any_ws, decide=lambda p, text: CLEAN if p == "bo" and "山" in text else truth(text))

    with any_ws.db.connect() as db:
        answers = [a for a in current_answers(db) if a.purpose != "adjudication"]
    an, bo = ({a.item: a.label.toxic for a in answers if a.person == p} for p in ("an", "bo"))
    both = [(an[item], bo[item]) for item in an if item in bo]
    found = cli.json(any_ws, "agreement", "--platform", "小红书")
    [pair] = found["dimensions"]["toxic"]["pairs"]
    assert pair["cohen_kappa"] == pytest.approx(cohen_kappa_score(*zip(*both, strict=True)))
    assert pair["cohen_kappa"] < 1
    assert found["dimensions"]["type"]["items"] == sum(map(all, both))
    assert found["random"]["toxic"]["items"] + found["selected"]["toxic"]["items"] == len(both)
    assert list(found["annotators"]) == ["an", "bo"]
    assert sum(found["annotators"]["an"]["violations"].values()) == 1
    drawn = {a.item for a in answers if a.selector == "random"}
    assert found["misses"]["prevalence"]["total"] == len(drawn)

    assert "an broke rules: no intensity" in cli.text(any_ws, "agreement")
    assert "the lexicons miss" in " ".join(brief(check(any_ws, PLATFORM)))
    assert cli.json(any_ws, "agreement", "--platform", "weibo")["annotators"] == {}


def test_the_model_misses_only_what_it_puts_under_its_own_threshold(ws, monkeypatch):
    def predict(_ws, items):
        flagged, passed = Prediction(Label(True, *INSULT), 0.3, {}), Prediction(Label(False), 0, {})
        return [passed if "山" in item.text else flagged for item in items]

    monkeypatch.setattr("annot.steps.annotate.predict", predict)
    stock(ws, 300)
    MemoryTool().play(ws, size=200)
    with ws.db.connect() as db:
        jobs = [a.job for a in live_assignments(db) if a.job.purpose == "random"]
    toxic = [job.item.text for job in jobs if truth(job.item.text) == INSULT]
    missed = check(ws).misses.missed["model"]
    assert 0 < missed.count == sum("山" in text for text in toxic) < missed.total == len(toxic)


def test_a_draw_that_nobody_answered_stays_out_of_the_random_slice(ws):
    stock(ws)
    tool = MemoryTool()
    tool.round(ws)
    with ws.db.connect() as db:
        drawn = next(a.job.item for a in live_assignments(db) if a.job.purpose == "random")
    tool.round(ws, close=True, collect_only=True)
    desk.decide(ws, drawn.id, list(INSULT))
    assert check(ws).misses.prevalence.total == 0
