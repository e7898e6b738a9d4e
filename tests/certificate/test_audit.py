"""Audits through real rounds, with scripted annotators."""

import re
import shutil
import zlib
from collections import Counter

import pytest

import annot
from annot.jobs import desk, team
from annot.jobs.creating import create_workspace
from annot.panel.replay import ReplayedVoter
from annot.routing.certificate import DEFAULT, most_errors
from annot.scheme.labels import Label
from annot.steps.audit import conclude_audit, plan_audit
from annot.store.assignments import live_assignments
from annot.store.certificates import frozen, list_certificates
from annot.store.items import get_items
from annot.store.labels import labelled
from annot.store.rounds import latest_round
from annot.workspace import Workspace
from tests.people import CLEAN, INSULT, PLATFORM, MemoryTool, comments, hire, stock, truth


def with_random_share(ws, share):
    path = ws.path / "pipelines" / f"{PLATFORM}.toml"
    path.write_text(re.sub(r"share = [\d.]+", f"share = {share}", path.read_text("utf-8")), "utf-8")
    ws.db.dispose()
    return Workspace(ws.path)


def prepare(ws):
    """Play one round, whose random slice gives a forecast enough to go on."""
    ws = with_random_share(ws, 0.9)
    stock(ws, 1500)
    hire(ws, "an", "bo", adjudicator="judge")
    tool = MemoryTool()
    assert "needs 100 blind labels" in tool.round(ws, size=200).audit
    tool.play(ws)
    ws.db.dispose()


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    ws = create_workspace(tmp_path_factory.mktemp("audit") / "ws", aid="linear")
    prepare(ws)
    return ws.path


@pytest.fixture
def ws(prepared, tmp_path):
    workspace = Workspace(shutil.copytree(prepared, tmp_path / "ws"))
    yield workspace
    workspace.db.dispose()


@pytest.fixture
def tool():
    return MemoryTool()


def latest(ws):
    with ws.db.connect() as db:
        return list_certificates(db)[-1]


def frozen_items(ws, *, audited):
    with ws.db.connect() as db:
        return list(
            get_items(db, [j.item for j in frozen(db, latest(ws).id, audited=audited)]).values()
        )


def labels(ws, origin):
    with ws.db.connect() as db:
        return {one.item.id: one for one in labelled(db, [origin])}


def flipped(text):
    return CLEAN if truth(text) == INSULT else INSULT


def configure(ws, **certificate):
    with ws.editing_settings() as settings:
        settings["certificate"] = certificate


def test_a_blind_audit_that_holds_up_accepts_the_rest(any_ws, tool, cli):
    prepare(any_ws)
    assert "go to people, blind" in tool.round(any_ws, size=10).audit
    drawn, rest = (frozen_items(any_ws, audited=audited) for audited in (True, False))
    with any_ws.db.connect() as db:
        jobs = [a.job for a in live_assignments(db) if a.job.purpose == "audit"]
    assert sorted(job.item.id for job in jobs) == sorted(item.id for item in drawn)
    assert all(job.blind for job in jobs)
    assert {job.probability for job in jobs} == {len(drawn) / len(drawn + rest)}
    assert {item.split for item in drawn + rest} == {"train"}
    assert tool.round(any_ws).certificate is None
    assert labels(any_ws, "machine") == {}

    certificate = tool.play(any_ws).certificate
    machine = labels(any_ws, "machine")
    assert (certificate.state, certificate.result.accepted) == ("passed", len(machine))
    assert set(machine) == {item.id for item in rest} and len(machine) > 5 * len(drawn)
    assert all(one.label.toxic == (truth(one.item.text) == INSULT) for one in machine.values())
    assert {item.id for item in drawn} <= set(labels(any_ws, "human"))
    assert certificate.result.uncertified["type"]["total"] > 0
    assert "With 95% confidence" in cli.text(any_ws, "certificates")
    assert cli.json(any_ws, "certificates")["certificates"][0]["result"]["error_bound"] <= 0.1
    assert conclude_audit(any_ws, PLATFORM) is None
    assert "None yet" in tool.round(any_ws, size=10).audit


def hidden(text):
    """A truth that the aid model cannot learn from the text."""
    return INSULT if zlib.crc32(text.encode()) % 5 < 2 else CLEAN


def test_suggestions_gathered_over_rounds_are_certified(tool, tmp_path):
    ws = with_random_share(create_workspace(tmp_path / "voted", aid="linear"), 0.2)
    stock(ws, 2500)
    with ws.db.connect() as db:
        items = get_items(db, range(1, 2501)).values()
    said = {i.id: Label(True, *INSULT) if hidden(i.text) == INSULT else Label(False) for i in items}
    voters = [ReplayedVoter(name, said) for name in "abc"]
    certificate = tool.play(ws, 2, lambda _, t: hidden(t), size=700, voters=voters).certificate
    machine = labels(ws, "machine").values()
    ws.db.dispose()
    assert (certificate.design.source, certificate.state) == ("suggestions", "passed")
    assert len(machine) > certificate.design.audited
    assert all(one.label.codes == hidden(one.item.text) for one in machine)


def test_suggestions_are_certified_around_a_blind_spot_that_their_confidence_hides(tool, tmp_path):
    ws = with_random_share(create_workspace(tmp_path / "voted", aid="linear"), 0.4)
    # On one topic the LLMs merely guess, and are as sure as ever.
    stock(ws, [text[:14] + "，说说方言" * (n % 3 == 0) for n, text in enumerate(comments(3000))])
    with ws.db.connect() as db:
        items = get_items(db, range(1, 3001)).values()
    with ws.editing_settings() as settings:
        settings["team"], settings["certificate"] = {"confident": 0.6}, {"max_cohort": 100}
    codes = {i.id: hidden(i.text[::-1] if "方言" in i.text else i.text) for i in items}
    said = {n: Label(True, *INSULT) if its == INSULT else Label(False) for n, its in codes.items()}
    voters = [ReplayedVoter(name, said) for name in "abc"]
    certificate = tool.play(ws, 2, lambda _, t: hidden(t), size=1100, voters=voters).certificate
    machine = labels(ws, "machine").values()
    ws.db.dispose()
    assert (certificate.design.source, certificate.state) == ("suggestions", "passed")
    assert len(machine) > 400
    assert sum("方言" in one.item.text for one in machine) < 0.15 * len(machine)


def test_planning_again_gives_the_same_audit(ws, tool):
    first, drawn = tool.round(ws, size=10).audit, frozen_items(ws, audited=True)
    with ws.db.connect() as db:
        again = plan_audit(ws, PLATFORM, latest_round(db, PLATFORM).id, seed=7)
    assert (again, frozen_items(ws, audited=True), latest(ws).id) == (first, drawn, 1)


def test_an_audit_outlasts_a_pause_of_the_whole_team(ws, tool):
    tool.round(ws, size=10)
    for name in ("an", "bo"):
        team.set_state(ws, tool, name, "paused")
    outcome = tool.round(ws, collect_only=True)
    assert outcome.state == "waiting" and "audit waits" in outcome.remarks[-1]
    team.set_state(ws, tool, "an", "active")
    assert tool.play(ws).certificate.state == "passed"


def test_an_audit_goes_through_doccano_blind_and_its_labels_reach_a_release(ws, doccano, cli):
    def run(*options):
        return cli.json(ws, "round", "--platform", PLATFORM, "--size", 2, *options)

    def waiting(person, **queue):
        return [item for item in person.items(**queue) if not item.confirmed]

    configure(ws, max_audit=120)
    assert "go to people, blind" in run()["audit"]
    drawn = [item.text for item in frozen_items(ws, audited=True)]
    an, bo, judge = map(doccano.person, ("an", "bo", "judge"))
    work = [(person, item) for person in (an, bo) for item in waiting(person)]
    audited = [item for _, item in work if item.text in drawn]
    assert sorted(item.text for item in audited) == sorted(drawn)
    assert {(item.codes, item.meta["提示"]) for item in audited} == {((), "—")}
    for person, item in work:
        person.answer(item, (flipped if item.text == drawn[0] else truth)(item.text))

    assert run("--collect-only")["state"] == "waiting"
    [colleague] = [who for who in (an, bo) if (who, drawn[0]) not in [(p, i.text) for p, i in work]]
    [second] = waiting(colleague)
    assert (second.text, second.codes, second.meta["提示"]) == (drawn[0], (), "—")
    colleague.answer(second, truth(second.text))
    assert run("--collect-only")["state"] == "waiting"
    [case] = waiting(judge, adjudication=True)
    assert case.text == drawn[0] and "机器建议" not in case.meta["提示"]
    judge.answer(case, truth(case.text))

    certificate = run("--collect-only")["certificate"]
    assert (certificate["state"], certificate["result"]["wrong"]) == ("passed", 0)
    cli.json(ws, "gold", "release", "v1", "--origin", "machine")
    origins = Counter(annot.open(ws.path).gold("v1").origin)
    assert origins["machine"] == certificate["result"]["accepted"] > 5 * len(drawn)


def test_a_disputed_answer_gets_a_second_blind_opinion_and_the_review_decides(ws, tool, cli):
    tool.round(ws, size=10)
    slip, mistake = frozen_items(ws, audited=True)[:2]
    tool.answer_all(lambda _, t: flipped(t) if t in (slip.text, mistake.text) else truth(t))
    assert tool.round(ws).state == "waiting"
    assert latest(ws).state == "open"
    again = tool.tasks("an") + tool.tasks("bo")
    assert {task.item.id for task in again} == {slip.id, mistake.id}
    assert not any(task.codes or task.notes for task in again)

    certificate = tool.play(
        ws, decide=lambda _, t: flipped(t) if t == mistake.text else truth(t)
    ).certificate
    assert [m["item"] for m in certificate.result.mistakes] == [mistake.id]
    assert certificate.result.wrong == 1
    assert str(mistake.id) in cli.text(ws, "certificates", 1).split("Confident mistakes")[1]
    assert "no certificate 2" in cli.error(ws, "certificates", 2)


def test_a_failed_audit_accepts_nothing_and_says_why(ws, tool):
    tool.round(ws, size=10)
    certificate = tool.play(
        ws, decide=lambda _, t: flipped(t) if "山" in t else truth(t)
    ).certificate
    assert (certificate.state, certificate.result.accepted) == ("failed", 0)
    assert (
        f"{len(certificate.result.mistakes)} of {certificate.design.audited}"
        in certificate.sentence
    )
    assert labels(ws, "machine") == {}


def test_unanswered_items_count_as_errors_and_a_retry_is_fresh_and_harder(ws, tool):
    tool.round(ws, size=10)
    for task in tool.tasks("an"):
        tool.answer(task, truth(task.item.text))
    first = tool.round(ws, size=10, close=True).certificate
    assert first.state == "failed" and first.result.wrong == first.result.unanswered > 20
    assert "left unanswered" in first.sentence

    second = latest(ws)
    assert (second.state, second.design.attempt) == ("open", 2)
    assert not {item.id for item in frozen_items(ws, audited=True)} & set(labels(ws, "human"))
    design, result = second.design, tool.play(ws).certificate.result
    first_time = most_errors(design.size, design.audited, result.wrong, DEFAULT.alpha(1) / 2)
    assert result.error_bound > first_time / (design.size - design.audited)


def test_what_the_lead_labels_meanwhile_is_not_accepted(ws, tool):
    tool.round(ws, size=10)
    rest = frozen_items(ws, audited=False)
    desk.decide(ws, rest[0].id, list(truth(rest[0].text)))
    assert tool.play(ws).certificate.result.accepted == len(rest) - 1


def test_the_strict_setting_holds_the_grade_to_account(ws, tool):
    configure(ws, strict=True)
    tool.round(ws, size=10)
    assert (latest(ws).design.measure, latest(ws).design.error) == ("grade", 0.05)
    threat = ("A3", "B3", "C1", "D3")
    result = tool.play(
        ws, decide=lambda _, t: threat if truth(t) == INSULT else CLEAN
    ).certificate.result
    said = Counter(mistake["human"] for mistake in result.mistakes)
    assert said.keys() == {" ".join(threat)} and result.missed == 0 and result.accepted == 0


@pytest.mark.parametrize(
    ("settings", "budget", "said"), [({"enabled": False}, None, "are off"), ({}, 55, "no room")]
)
def test_no_audit_starts_when_it_is_off_or_cannot_be_paid_for(ws, tool, settings, budget, said):
    configure(ws, **settings)
    assert said in tool.round(ws, size=10, audit_budget=budget).audit
    with ws.db.connect() as db:
        assert list_certificates(db) == []
