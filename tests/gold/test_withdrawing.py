import json
from contextlib import nullcontext

import pytest
from sqlalchemy import select

from annot.errors import AnnotError
from annot.jobs import withdrawing
from annot.jobs.importing import NewItem, add_items
from annot.jobs.releases import read_release
from annot.jobs.releasing import release
from annot.scheme.labels import ORIGINS, Label
from annot.store import votes
from annot.store.labels import labelled
from annot.store.tables import metadata
from annot.store.tables.work import assignments
from annot.store.tallies import item_counts
from annot.store.versions import keep_versions
from annot.values import now
from tests.people import CLEAN, INSULT, MemoryTool, comments, hire

SECRET = "我家住在梧桐巷九号你真垃圾"
OTHERS = comments(6)
THREAD = [
    {"id": "c1", "text": SECRET, "thread": "t", "user_id": "u1", "split": "train"},
    {"id": "c2", "text": "别骂人啊楼上的", "thread": "t", "parent_id": "c1", "user_id": "u2"},
    {"id": "c3", "text": "这条引用了原话", "thread": "t", "parent_id": "x", "parent_text": SECRET},
    *({"id": f"d{at}", "text": text} for at, text in enumerate(OTHERS)),
]


def traces(ws, text):
    """The tables and the files, outside releases, in which the text can still be found."""
    with ws.db.connect() as db:
        found = [t.name for t in metadata.sorted_tables if text in str(db.execute(select(t)).all())]
    forms = (text.encode(), json.dumps(text)[1:-1].encode())
    paths = (p for p in ws.path.rglob("*") if p.is_file() and "releases" not in p.parts)
    return found + [p.name for p in paths if any(form in p.read_bytes() for form in forms)]


@pytest.fixture
def tool(monkeypatch):
    tool = MemoryTool()
    monkeypatch.setattr(withdrawing, "review_tool", lambda ws, start: nullcontext(tool))
    return tool


def down(queue):
    raise AnnotError("The tool does not answer.")


def everything_to_people(ws):
    with ws.editing_settings() as settings:
        settings["team"] = {"confident": 1.0}
    hire(ws, "zhang")


def test_a_withdrawn_comment_is_erased_from_all_that_quotes_it(any_ws, load, cli, tool):
    ws = any_ws
    load(ws, THREAD)
    everything_to_people(ws)
    tool.round(ws, "weibo")
    for task in tool.tasks("zhang"):
        quoting = SECRET in (task.item.text, task.item.parent)
        tool.answer(task, INSULT if quoting else CLEAN, f"原话是{SECRET}" if quoting else "")
    tool.round(ws, "weibo", collect_only=True)
    reply = {"key": "k", "item_id": 1, "outcome": "answered", "text": SECRET}
    shipped = ws.guide()
    ws.guide_path().write_text(f"{shipped}- “{SECRET}”：应标 A1。\n", "utf-8")
    with ws.db.begin() as db:
        votes.save(db, [], [reply], [])
        keep_versions(db, {"guide": ws.guide()})
        db.execute(assignments.update().filter_by(item_id=1).values(notes={"理由": SECRET}))
    copy = NewItem(f"{SECRET}呀", "weibo", Label(True), source_item=1)
    add_items(ws, "augment", [copy], source="synthetic", origin="synthetic")
    (ws.path / "reports" / "with.html").write_text(f"<td>{SECRET[:12]}…</td>", "utf-8")
    (ws.path / "reports" / "without.html").write_text("<td>别的</td>", "utf-8")
    before = release(ws, "v1", ["synthetic"])
    planted = {"items", "contexts", "answers", "replies", "versions", "assignments", "guide.zh.md"}
    assert planted <= set(traces(ws, "梧桐巷"))

    plan = cli.json(ws, "withdraw", 1, "--dry-run")
    assert plan["examples"]["1"] == SECRET and planted <= set(traces(ws, "梧桐巷"))
    done = cli.json(ws, "withdraw", 1)

    assert traces(ws, "梧桐巷") == [] and "梧桐巷" not in str(tool.queues)
    assert (done["items"], done["synthetic"], done["answered"]) == (2, 1, 1)
    assert done["releases"] == [{"name": "v1", "rows": 2, "as_context": 2}]
    assert ws.guide() == shipped and (ws.path / "reports" / "without.html").exists()
    with ws.db.connect() as db:
        assert len(labelled(db, ORIGINS)) == before.manifest.rows - 2
    assert release(ws, "v2", ["synthetic"]).manifest.rows == before.manifest.rows - 2
    assert read_release(ws, "v2").parent.isna().all()
    assert read_release(ws, "v1").text[0] == SECRET
    assert load(ws, THREAD)["added"] == 0 and traces(ws, "梧桐巷") == []
    again = cli.json(ws, "withdraw", 1)
    assert (again["items"], again["releases"][0]["rows"]) == (0, 2)


def test_a_withdrawn_comment_leaves_the_real_doccano(ws, managed_doccano, load, cli):
    load(ws, THREAD)
    everything_to_people(ws)
    cli.json(ws, "round", "-p", "weibo")
    zhang = managed_doccano.person("zhang")
    seen = {item.text: item for item in zhang.items()}
    zhang.answer(seen["别骂人啊楼上的"], CLEAN)
    assert any("doccano" in name for name in traces(ws, "梧桐巷"))

    assert cli.json(ws, "withdraw", "--comment-id", "c1")["tool_error"] is None
    assert traces(ws, "梧桐巷") == []
    assert {item.text for item in zhang.items()} == set(seen) - {SECRET, "别骂人啊楼上的"}
    release(ws, "v1")
    assert list(read_release(ws, "v1").text) == ["别骂人啊楼上的"]


def test_a_review_tool_that_was_down_is_cleared_later(ws, load, cli, tool, monkeypatch):
    load(ws, THREAD)
    everything_to_people(ws)
    tool.round(ws, "weibo")
    with monkeypatch.context() as patch:
        patch.setattr(tool, "pull", down)
        assert "annot withdraw --finish" in cli.text(ws, "withdraw", "--author", "u1")
        assert "does not answer" in cli.error(ws, "withdraw", "--finish")
    assert traces(ws, "梧桐巷") == [] and SECRET in str(tool.queues)
    cli.json(ws, "withdraw", "--finish")
    assert SECRET not in str(tool.queues) and len(tool.tasks("zhang")) == len(THREAD) - 1


def test_a_round_after_an_outage_collects_no_quote_and_clears_the_tool(
    ws, load, cli, tool, monkeypatch
):
    load(ws, THREAD)
    everything_to_people(ws)
    tool.round(ws, "weibo")
    [reply] = (task for task in tool.tasks("zhang") if task.item.text == THREAD[1]["text"])
    tool.answer(reply, CLEAN, f"原话是{SECRET}")
    with monkeypatch.context() as patch:
        patch.setattr(tool, "pull", down)
        assert cli.json(ws, "withdraw", 1)["tool_error"]
    assert tool.round(ws, "weibo").collected == 1
    assert traces(ws, "梧桐巷") == [] and "梧桐巷" not in str(tool.queues)

    [again] = (task for task in tool.tasks("zhang") if task.item.text == THREAD[2]["text"])
    tool.answer(again, CLEAN, "看不到上文")
    cli.json(ws, "withdraw", "--finish")
    tool.round(ws, "weibo")
    assert "answers" in traces(ws, "看不到上文")


def give_reasons(ws, reasons):
    """Have an LLM say this of each item, in a vote, its cached reply and the task's notes."""
    with ws.db.begin() as db:
        for item, reason in reasons.items():
            vote = {"item_id": item, "round_id": 1, "voter": "llm", "model": "m", "shares": {}}
            reply = {"key": str(item), "item_id": item, "outcome": "answered", "text": reason}
            votes.save(db, [{**vote, "reason": reason, "voted_at": now()}], [reply], [])
            db.execute(assignments.update().filter_by(item_id=item).values(notes={"理由": reason}))


def test_reasons_that_quote_it_are_erased_from_any_item(any_ws, load, cli, tool):
    load(any_ws, THREAD)
    everything_to_people(any_ws)
    tool.round(any_ws, "weibo")
    give_reasons(any_ws, {2: "回应梧桐巷那句", 4: f"与示例“{SECRET[1:]}”相似", 5: "只是在夸风景"})
    cli.json(any_ws, "withdraw", 1)
    assert traces(any_ws, "梧桐巷") == []
    assert {"votes", "replies", "assignments"} <= set(traces(any_ws, "夸风景"))


def test_reasons_about_a_reply_go_with_the_import_of_its_parent(ws, load, cli, tool):
    load(ws, THREAD[:1], "parent.csv")
    load(ws, THREAD[1:2], "reply.csv")
    everything_to_people(ws)
    tool.round(ws, "weibo")
    give_reasons(ws, {2: "回应梧桐巷那句"})
    cli.json(ws, "withdraw", "--import", "parent.csv")
    assert traces(ws, "梧桐巷") == [] and "梧桐巷" not in str(tool.queues)


def test_a_parent_that_a_file_gave_shortened_is_erased_too(ws, load, cli):
    load(ws, [THREAD[0], {**THREAD[1], "parent_text": f"{SECRET[:8]}…"}])
    cli.json(ws, "withdraw", 1)
    assert traces(ws, "梧桐巷") == []


def test_an_export_without_the_withdrawn_does_not_show_it_as_context(ws, load, cli, tmp_path):
    other = {"text": "说得对", "thread": "u", "parent_id": "y", "parent_text": "天气不错"}
    load(ws, [{**row, "toxic": 0} for row in (*THREAD[:3], other)])
    release(ws, "v1", ["imported"])
    cli.json(ws, "withdraw", 1)
    cli.json(ws, "gold", "export", "v1", "-o", tmp_path / "out.jsonl", "--drop-withdrawn")
    rows = map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines())
    assert [row["parent"] for row in rows] == [None, None, "天气不错"]


def test_an_old_release_exports_with_or_without_what_was_withdrawn(ws, load, cli, tmp_path):
    load(ws, [{"text": SECRET, "toxic": 1, "thread": thread} for thread in "abc"])
    load(ws, [{"text": f"同意//{SECRET}"}])
    release(ws, "v1", ["imported"])
    assert cli.json(ws, "withdraw", 1)["same_text"] == [2, 3, 4]
    export = ("gold", "export", "v1", "-o", tmp_path / "out.csv")
    assert "1 of them were withdrawn since" in cli.text(ws, *export)
    assert cli.json(ws, *export, "--drop-withdrawn")["rows"] == 2
    assert cli.json(ws, "withdraw", "--text", f" {SECRET}\n")["items"] == 2


def test_a_short_comment_is_erased_only_from_its_own_threads_context(ws, load, cli):
    replies = [{"text": "笑什么", "thread": t, "parent_id": t, "parent_text": "哈哈"} for t in "ab"]
    load(ws, [{**row, "toxic": 0} for row in ({"text": "哈哈", "thread": "a"}, *replies)])
    cli.json(ws, "withdraw", 1)
    release(ws, "v1", ["imported"])
    assert list(read_release(ws, "v1").parent.fillna("")) == ["", "哈哈"]


def test_an_import_on_the_wrong_platform_can_be_withdrawn_and_imported_again(any_ws, load, cli):
    ws = any_ws
    rows = [{"text": text, "toxic": 0, "post": "一篇独特的原帖"} for text in OTHERS]
    load(ws, rows, "wrong.csv")
    cli.json(ws, "label", 1, *INSULT)
    release(ws, "v1", ["imported"])
    splits = list(read_release(ws, "v1").split)
    assert "--yes" in cli.error(ws, "withdraw", "--import", "wrong.csv")
    done = cli.json(ws, "withdraw", "--import", "wrong.csv", "--yes")
    assert (done["items"], done["releases"][0]["rows"]) == (6, 6)
    assert traces(ws, OTHERS[0]) == traces(ws, "独特的原帖") == []

    assert [load(ws, rows, "wrong.csv", p)["added"] for p in ("tieba", "weibo")] == [6, 6]
    assert "Give one of these numbers: 2" in cli.error(ws, "withdraw", "--import", "wrong.csv")
    cli.json(ws, "withdraw", "--import", 3)
    release(ws, "v2", ["imported"])
    gold = read_release(ws, "v2")
    assert (list(gold.text), list(gold.split), set(gold.platform)) == (OTHERS, splits, {"tieba"})
    assert set(gold.post) == {"一篇独特的原帖"}
    assert "its import was withdrawn" in cli.text(ws, "gold", "diff", "v1", "v2")


def test_what_another_import_also_holds_stays(any_ws, load, cli):
    rows = [{"id": at, "text": text} for at, text in enumerate(OTHERS)]
    load(any_ws, rows[:4], "monday.csv")
    load(any_ws, [{**rows[2], "id": "same words"}, *rows[3:]], "tuesday.csv")
    assert cli.json(any_ws, "withdraw", "--import", "monday.csv")["items"] == 2
    assert cli.json(any_ws, "withdraw", "--import", "tuesday.csv")["items"] == 4
    with any_ws.db.connect() as db:
        assert item_counts(db) == {}


def test_a_comment_withdrawn_on_request_outlasts_its_imports_withdrawal(ws, load, cli):
    load(ws, THREAD)
    cli.json(ws, "withdraw", 1)
    cli.json(ws, "withdraw", "--import", 1)
    assert load(ws, THREAD)["added"] == len(THREAD) - 1
    assert traces(ws, "梧桐巷") == []


def test_a_round_goes_on_after_its_whole_import_is_withdrawn(ws, load, cli, tool):
    load(ws, THREAD, "wrong.csv")
    everything_to_people(ws)
    tool.round(ws, "weibo")
    cli.json(ws, "withdraw", "--import", "wrong.csv")
    assert tool.tasks("zhang") == []
    load(ws, THREAD[3:])
    tool.round(ws, "weibo")
    assert {task.item.text for task in tool.tasks("zhang")} == set(OTHERS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Say what to withdraw"),
        ((1, "--import", "rows.csv"), "Say what to withdraw"),
        ((1, 10**30), "There is no item"),
        (("--text", "梧桐巷"), "annot search"),
        (("--author", ""), "No comment has that author"),
        (("--import", "other.csv"), "1 (rows.csv"),
    ],
)
def test_a_mistaken_request_withdraws_nothing(ws, load, cli, arguments, message):
    load(ws, THREAD)
    assert message in cli.error(ws, "withdraw", *arguments)
    with ws.db.connect() as db:
        assert item_counts(db) == {"weibo": len(THREAD)}
