"""The round's rules. `test_round_doccano.py` runs it against the real review tool."""

from collections import Counter

import pytest

from annot.errors import AnnotError
from annot.jobs import desk
from annot.review.notes import RETURNED
from annot.review.protocol import Queue
from annot.store.answers import current_answers
from annot.store.assignments import live_assignments
from annot.store.desk import Filter
from annot.store.labels import labelled
from tests.people import CLEAN, INSULT, MemoryTool, comments, hire, stock, truth


@pytest.fixture
def tool():
    return MemoryTool()


def human_labels(ws):
    with ws.db.connect() as db:
        return {one.item.text: one.label.codes for one in labelled(db, ["human"])}


def assigned(ws):
    with ws.db.connect() as db:
        return live_assignments(db)


def shared_tasks(tool, first="an", second="bo"):
    theirs = {task.item.id: task for task in tool.tasks(second)}
    return [(t, theirs[t.item.id]) for t in tool.tasks(first) if t.item.id in theirs]


def test_with_nothing_configured_a_team_of_one_gets_a_batch(any_ws, tool):
    stock(any_ws)
    first = tool.round(any_ws)
    tasks = tool.tasks("annotator")
    assert (first.round, first.state, first.pushed) == (1, "started", len(tasks))
    assert len({task.item.id for task in tasks}) == len(tasks) > 10
    assert any("annot llm add" in remark for remark in first.remarks)

    again = tool.round(any_ws)
    assert (again.round, again.state, again.pushed, again.collected) == (1, "waiting", 0, 0)
    assert [(work.person, work.left) for work in again.waiting] == [("annotator", len(tasks))]
    assert human_labels(any_ws) == {}

    tool.answer_all()
    second = tool.round(any_ws)
    assert (second.round, second.state, second.collected) == (2, "started", len(tasks))
    assert human_labels(any_ws) == {t.item.text: truth(t.item.text) for t in tasks}
    assert second.learned.labels > 0


def test_whatever_measures_is_blind_and_the_rest_is_prefilled(ws, tool):
    stock(ws, 300)
    hire(ws, "an", "bo")
    tool.round(ws, size=60)
    tasks = {task.key: task for task in tool.tasks("an") + tool.tasks("bo")}
    jobs = [(a.job, tasks[a.key]) for a in assigned(ws)]
    for job, task in jobs:
        if job.purpose in ("random", "overlap") or job.item.split != "train":
            assert (task.codes, task.notes) == ((), {})
        assert job.item.split == "train" or job.selector == "random"
    assert {job.purpose for job, _ in jobs} == {"random", "overlap", "review"}
    assert any(task.codes and "垃圾" in task.notes.get("词库提示", "") for _, task in jobs)
    drawn = {job.item.id: job.probability for job, _ in jobs if job.selector == "random"}
    assert list(drawn.values()) == pytest.approx([6 / 300] * 6)


def test_a_conflict_is_adjudicated_with_only_the_dispute_left_open(any_ws, tool):
    stock(any_ws)
    hire(any_ws, "an", "bo", adjudicator="judge")
    tool.round(any_ws)
    ans, bos = shared_tasks(tool)[0]
    tool.answer(ans, ("A1", "B2", "C1", "D2", "unsure"), "像是在骂人")
    tool.answer(bos, ("A4", "B2", "C1", "D2"))
    tool.answer_all()

    assert tool.round(any_ws).state == "waiting"
    assert ans.item.text not in human_labels(any_ws)
    [case] = tool.tasks("judge", adjudication=True)
    assert (case.codes, case.notes["分歧所在"]) == (("B2", "C1", "D2"), "类型")
    said = " ".join(case.notes.values())
    assert "像是在骂人" in said
    assert "an" not in said
    assert "bo" not in said

    tool.answer(case, ("A4", "B2", "C1", "D2"))
    assert tool.round(any_ws, collect_only=True).state == "closed"
    [label] = desk.show(any_ws, ans.item.id)["labels"]
    assert (label["type"], label["decided"], label["grade"]) == ("A4", "adjudicated", "medium")
    assert label["soft"] == {"A1": 0.5, "A4": 0.5, "B2": 1, "C1": 1, "D2": 1}


def test_the_machines_view_is_kept_from_a_ruling_that_it_is_measured_against(ws, tool):
    stock(ws, 300)
    hire(ws, "an", "bo", adjudicator="judge")
    tool.round(ws, size=100)
    tool.answer_all(lambda person, _: CLEAN if person == "an" else INSULT)
    tool.round(ws)
    cases = [a.job for a in assigned(ws) if a.job.purpose == "adjudication"]
    told = {(job.selector == "random", "机器建议" in job.notes) for job in cases}
    assert told == {(True, False), (False, True)}


def test_nobody_adjudicates_their_own_conflict_where_someone_else_could(ws, tool):
    stock(ws, 200)
    hire(ws, "an", "bo", "cy", adjudicates=True)
    tool.round(ws, size=80)
    tool.answer_all(lambda person, _: {"an": CLEAN, "bo": INSULT}.get(person, ("A4", *INSULT[1:])))
    tool.round(ws)
    cases = [a for a in assigned(ws) if a.job.purpose == "adjudication"]
    with ws.db.connect() as db:
        answered = {(answer.person, answer.item) for answer in current_answers(db)}
    assert cases
    assert not answered & {(a.person, a.job.item.id) for a in cases}


def test_a_conflict_that_nobody_can_settle_waits_for_the_lead(ws, tool):
    stock(ws)
    hire(ws, "an", "bo")
    tool.round(ws)
    disputed = {task.item.id for task, _ in shared_tasks(tool)}
    tool.answer_all(lambda person, _: CLEAN if person == "an" else INSULT)
    outcome = tool.round(ws)
    assert outcome.state == "started"
    assert any(f"{len(disputed)} conflicts have nobody" in remark for remark in outcome.remarks)
    assert {found.id for found in desk.search(ws, Filter(disputed=True))} == disputed
    assert not disputed & {task.item.id for task in tool.tasks("an") + tool.tasks("bo")}


def test_a_malformed_answer_comes_back_once_with_its_reason(any_ws, tool):
    stock(any_ws)
    tool.round(any_ws)
    task = tool.tasks("annotator")[0]
    tool.answer(task, ("A1", "B2", "C1"))
    tool.answer_all()
    assert tool.round(any_ws).returned == 1
    assert tool.round(any_ws).pushed == 0
    [back] = tool.tasks("annotator")
    assert (back.item, back.codes) == (task.item, ("A1", "B2", "C1"))
    assert "“意图”还没有选" in back.notes[RETURNED]

    tool.answer(back, ("A1", "B2", "C1"))
    assert tool.round(any_ws).returned == 1
    tool.answer(back, INSULT)
    assert tool.round(any_ws, collect_only=True).state == "closed"
    assert human_labels(any_ws)[task.item.text] == INSULT


def test_an_answer_changed_after_collection_is_a_new_version(ws, tool):
    stock(ws)
    tool.round(ws)
    task = tool.tasks("annotator")[0]
    tool.answer(task, CLEAN)
    tool.answer_all()
    tool.round(ws, collect_only=True)
    tool.answer(task, (*INSULT, "cyberbullying", "no_context"), "看错了")
    assert tool.round(ws, collect_only=True).collected == 1
    shown = desk.show(ws, task.item.id)
    first, second = shown["answers"]
    assert (first["codes"], second["supersedes"]) == (["clean"], first["id"])
    assert (second["comment"], shown["label"].concept) == ("看错了", "cyberbullying")


def test_an_answer_whose_note_cannot_be_stored_as_typed_is_still_collected_once(any_ws, tool):
    stock(any_ws)
    tool.round(any_ws)
    tool.answer(tool.tasks("annotator")[0], CLEAN, "粘贴\0来的")
    assert [tool.round(any_ws).collected for _ in range(2)] == [1, 0]


def test_closing_takes_what_is_there_and_returns_the_rest_to_the_pool(ws, tool):
    texts = stock(ws, 30)
    tool.round(ws)
    answered, *rest = tool.tasks("annotator")
    tool.answer(answered, CLEAN)
    outcome = tool.round(ws, close=True, collect_only=True)
    assert (outcome.state, outcome.collected, outcome.waiting) == ("closed", 1, [])
    assert rest
    assert tool.tasks("annotator") == []

    while tool.play(ws).state != "exhausted":
        pass
    assert set(human_labels(ws)) == set(texts)


def test_an_answer_given_while_its_task_is_being_taken_back_is_kept(ws, tool):
    stock(ws)
    tool.round(ws)
    late, pull = tool.tasks("annotator")[0], tool.pull

    def answer_after_the_first_pull(queue):
        held = pull(queue)
        tool.answer(late, INSULT)
        return held

    tool.pull = answer_after_the_first_pull
    tool.round(ws, close=True, collect_only=True)
    assert human_labels(ws) == {late.item.text: INSULT}


def test_old_rounds_leave_the_queue_when_new_work_comes(ws, tool):
    stock(ws, 200)
    tool.play(ws, rounds=2)
    outcome = tool.round(ws)
    assert len(tool.pull(Queue("annotator"))) == outcome.pushed == len(assigned(ws))


def test_two_platforms_have_rounds_open_at_once(ws, tool):
    stock(ws)
    stock(ws, platform="weibo")
    first, second = tool.round(ws), tool.round(ws, "weibo")
    assert (first.round, second.round, second.state) == (1, 1, "started")
    for task in tool.tasks("annotator"):
        if task.item.platform == "weibo":
            tool.answer(task, CLEAN)
    assert tool.round(ws).state == "waiting"
    assert tool.round(ws, "weibo").round == 2


def test_a_batch_holds_one_item_of_each_group(ws, tool):
    stock(ws, [text + sticker for text in comments(20) for sticker in ("", "[笑哭R]", "[doge]")])
    tool.round(ws, size=50)
    groups = Counter(task.item.group for task in tool.tasks("annotator"))
    assert set(groups.values()) == {1}
    assert len(groups) <= 20


def test_labels_keep_the_scheme_and_grade_that_they_were_made_under(ws, tool, cli):
    stock(ws)
    tool.round(ws)
    task = tool.tasks("annotator")[0]
    scheme = ws.scheme_path.read_text("utf-8")
    ws.scheme_path.write_text(scheme.replace('["A3", "B3"]', '["A1", "A3", "B3"]'), "utf-8")
    edited = type(ws)(ws.path)
    tool.answer(task, INSULT)
    tool.round(edited)
    assert desk.show(edited, task.item.id)["grade"] == "medium"
    assert "1 labels were made under an earlier scheme" in cli.text(ws, "status")


def test_a_round_with_everyone_paused_says_so(ws, tool):
    stock(ws)
    hire(ws, "an", state="paused")
    with pytest.raises(AnnotError, match="Nobody is there to annotate"):
        tool.round(ws)


def test_a_round_without_comments_says_how_to_add_them(ws, cli):
    stock(ws, 5, platform="weibo")
    message = cli.error(ws, "round", "--platform", "xhs")
    assert "annot import FILE --platform xiaohongshu" in message
    assert "weibo (5)" in message


def test_a_dry_run_stores_nothing_and_shows_the_batch_that_follows(ws, tool, cli):
    stock(ws)
    preview = cli.json(ws, "round", "--platform", "xhs", "--size", 30, "--dry-run")
    assert (preview["state"], preview["pushed"], assigned(ws)) == ("dry_run", 0, [])
    assert tool.round(ws, seed=None).routed.selected == preview["selected"]


def test_a_good_answer_stands_if_its_malformed_correction_is_never_mended(any_ws, tool):
    stock(any_ws)
    tool.round(any_ws)
    task = tool.tasks("annotator")[0]
    tool.answer(task, INSULT)
    tool.round(any_ws)
    tool.answer(task, ("A4",))
    assert tool.round(any_ws).returned == 1
    tool.round(any_ws, close=True, collect_only=True)
    assert human_labels(any_ws) == {task.item.text: INSULT}
    assert tool.tasks("annotator") == []
    assert [a["state"] for a in desk.show(any_ws, task.item.id)["assignments"]] == ["answered"]
