from collections import Counter
from random import Random

import pytest

from annot.errors import AnnotError
from annot.jobs import desk, team
from annot.routing.routes import choose_overlap, route
from annot.routing.sharing import Sharer
from annot.scheme.labels import Label
from annot.settings.team import TeamSettings
from annot.steps.revisit import second_looks
from annot.store import people
from annot.store.assignments import live_assignments
from annot.store.desk import Filter
from annot.store.people import Person
from annot.values import Candidate, Hit, Item, Job, Suggestion
from tests.people import CLEAN, INSULT, PLATFORM, MemoryTool, hire, stock, truth


@pytest.fixture
def tool():
    return MemoryTool()


def set_team(ws, **values):
    with ws.editing_settings() as settings:
        settings["team"] = values


def open_jobs(ws, purpose):
    with ws.db.connect() as db:
        live = live_assignments(db)
    return [a for a in live if a.state == "open" and a.job.purpose == purpose]


def job(number, purpose="review"):
    return Job(Item("text", id=number), purpose, "lexicon")


def test_work_is_shared_in_proportion_to_capacity_and_never_past_it():
    sharer = Sharer({"an": 30, "bo": 10}, max_high=99)
    assert Counter(sharer.give(job(n)) for n in range(20)) == {"an": 15, "bo": 5}
    assert Counter(sharer.give(job(n)) for n in range(20, 50)) == {"an": 15, "bo": 5, None: 10}


def test_high_grade_content_is_limited_but_never_by_thinning_the_random_slice():
    sharer = Sharer({"an": None, "bo": None}, max_high=2)
    assert Counter(sharer.give(job(n), high=True) for n in range(6)) == {"an": 2, "bo": 2, None: 2}
    assert sharer.give(job(7)) is not None
    assert sharer.give(job(8, "random"), high=True) is not None


def test_the_overlap_is_half_random_and_half_likely_toxic():
    selected = {item: item / 100 for item in range(20, 100)}
    overlap = choose_overlap(range(20), selected, 0.1, Random(0))
    assert overlap - set(range(20)) == {95, 96, 97, 98, 99}
    assert len(overlap) == 10


@pytest.mark.parametrize(
    ("changes", "hit", "expected"),
    [
        ({}, None, None),
        ({"confidence": 0.6}, None, "doubtful"),
        ({"disagreement": True}, None, "disagreement"),
        ({"refused": True}, None, "refused"),
        ({"label": Label(True, *INSULT, concept="friendly_irony")}, None, "violation"),
        ({"label": Label(True, *INSULT, concept="cyberbullying")}, None, "concept"),
        ({}, "jargon", "jargon"),
        ({}, "slur", "unusual"),
    ],
)
def test_each_kind_of_doubt_sends_an_item_to_people(scheme, changes, hit, expected):
    hits = (Hit("词", "general", hit, "literal", 0, 1, "词"),) if hit else ()
    suggestion = Suggestion(**{"label": Label(False), "p_toxic": 0, "confidence": 0.99, **changes})
    batch = [Candidate(Item("词", id=1), "aid_doubtful", 1, hits)]
    routes = route(scheme, TeamSettings(spot_check=0), batch, {1: suggestion}, Random(0))
    assert routes.get(1) == expected


def test_a_leaver_keeps_their_answers_and_their_open_items_move(any_ws, tool):
    stock(any_ws)
    hire(any_ws, "an", "bo")
    tool.round(any_ws)
    done, *left = tool.tasks("an")
    tool.answer(done, CLEAN)
    team.set_state(any_ws, tool, "an", "removed")
    assert (tool.tasks("an"), tool.revoked) == ([], {"an"})
    theirs = Counter(task.item.id for task in tool.tasks("bo"))
    assert {task.item.id for task in left} <= set(theirs)
    assert set(theirs.values()) == {1}
    assert desk.show(any_ws, done.item.id)["origin"] == "human"


def test_a_newcomer_gets_a_share_of_the_open_round(ws, tool):
    stock(ws)
    hire(ws, "an")
    before = tool.round(ws).pushed
    team.add(ws, tool, Person("bo"))
    ans, bos = tool.tasks("an"), tool.tasks("bo")
    assert abs(len(ans) - len(bos)) <= 1
    assert len({task.item.id for task in ans + bos}) == before


@pytest.mark.parametrize("name", ["an", "AN", "lead", "admin", "two words", "", "a/b"])
def test_a_name_that_cannot_be_a_new_login_is_refused(ws, tool, name):
    hire(ws, "an")
    with pytest.raises(AnnotError):
        team.add(ws, tool, Person(name))


def test_newcomers_qualify_on_what_the_lead_labelled_in_round_zero(ws, tool):
    stock(ws)
    team.round_zero(ws, tool, "boss", 25)
    seeds = tool.tasks("boss")
    assert len(seeds) == 25
    assert not any(task.codes or task.notes for task in seeds)
    tool.answer_all(lambda *_: INSULT)
    for name in ("keen", "careless"):
        assert team.add(ws, tool, Person(name)).person.state == "qualifying"
    assert len(desk.search(ws, Filter(origin="human"))) == 25
    assert tool.round(ws).state == "waiting"

    tool.answer_all(lambda person, _: INSULT if person == "keen" else CLEAN)
    outcome = tool.round(ws)
    with ws.db.connect() as db:
        states = {name: person.state for name, person in people.team(db).items()}
    assert (states["keen"], states["careless"]) == ("active", "paused")
    assert [work.person for work in outcome.waiting] == ["keen"]
    assert len(desk.search(ws, Filter(origin="human", codes=("A1",)))) == 25


def test_an_unsure_answer_gets_one_blind_second_opinion_from_a_colleague(ws, tool):
    stock(ws, 300)
    hire(ws, "an", "bo")
    set_team(ws, overlap=0, second_opinions=0.1)
    tool.round(ws)
    unsure = tool.tasks("an")[0]
    tool.answer(unsure, (*truth(unsure.item.text), "unsure"))
    tool.answer_all()
    tool.round(ws)
    [again] = [task for task in tool.tasks("bo") if task.item == unsure.item]
    assert (again.codes, again.notes) == ((), {})
    tool.answer_all()
    tool.round(ws)
    assert desk.show(ws, unsure.item.id)["labels"][0]["decided"] == "agreed"
    assert unsure.item not in [task.item for task in tool.tasks("an") + tool.tasks("bo")]


def test_the_machine_asks_for_no_second_look_at_a_dev_or_test_label(ws, tool):
    stock(ws, 300)
    set_team(ws, confident=0.5)
    tool.play(ws, size=150, decide=lambda _, text: CLEAN if truth(text) == INSULT else INSULT)
    again = second_looks(ws, PLATFORM, 1000)
    assert {desk.item(ws, item).split for item in again} == {"train"}


def test_checks_and_retests_measure_people_and_change_no_label(ws, tool):
    stock(ws, 300)
    hire(ws, "an")
    set_team(ws, checks=0.1, retests=0.1, retest_days=0, second_opinions=0)
    for found in desk.search(ws, Filter(), 5):
        desk.decide(ws, found.id, list(truth(found.text)))
    tool.play(ws)
    tool.round(ws)
    again = open_jobs(ws, "check") + open_jobs(ws, "retest")
    assert {a.job.purpose for a in again} == {"check", "retest"}
    assert all(a.job.blind for a in again)
    tool.answer_all(lambda *_: ("A3", "B3", "C3", "D3"))
    tool.round(ws, collect_only=True)
    for assignment in again:
        item = assignment.job.item
        assert desk.show(ws, item.id)["label"].codes == truth(item.text)


def test_work_is_counted_once_per_item_for_payment(ws, tool, cli, tmp_path):
    stock(ws)
    pushed = tool.round(ws).pushed
    corrected = tool.tasks("annotator")[0]
    tool.answer_all()
    tool.round(ws, collect_only=True)
    tool.answer(corrected, ("A3", "B3", "C3", "D3"))
    tool.round(ws, collect_only=True)
    [row] = cli.json(ws, "team", "work", "-o", tmp_path / "pay.csv")["work"]
    assert (row["person"], row["answers"]) == ("annotator", pushed)
    assert f"annotator,{pushed},0" in (tmp_path / "pay.csv").read_text("utf-8-sig").replace('"', "")
    assert cli.json(ws, "team", "work", "--until", "2020-01-01")["work"] == []
    assert cli.json(ws, "team", "list")["team"][0]["done"] == pushed


def test_capacity_caps_the_batch(ws, tool, cli):
    stock(ws)
    hire(ws, "an")
    assert "up to 8 items" in cli.text(ws, "team", "set", "an", "--capacity", 8)
    assert 0 < tool.round(ws).pushed <= 8
