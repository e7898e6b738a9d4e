import hashlib
import json
import shutil
import subprocess
import sys

import pytest
from sklearn.metrics import cohen_kappa_score

import annot
from annot.errors import AnnotError
from annot.jobs.creating import create_workspace
from annot.jobs.releases import read_release
from annot.jobs.releasing import release
from annot.scheme.labels import Label
from annot.store import gold as store
from annot.store.certificates import Design, Judged, Result, conclude, freeze
from annot.store.database import salt
from annot.store.items import get_items
from annot.store.labels import label_row, save_labels
from annot.store.rounds import start_round
from annot.values import Candidate
from tests.people import CLEAN, INSULT, PLATFORM, MemoryTool, comments, hire, stock, truth

FULL = dict(zip(("type", "intensity", "target", "intent"), INSULT, strict=True))
ROWS = [
    {"text": "今天的晚霞真好看", "toxic": 0},
    {"text": "说不上哪里坏但就是坏", "toxic": 1},
    {"text": "@小王 你真垃圾，电话13812345678", "toxic": 1, **FULL, "post": "来信 a.b@example.com"},
]


def files(ws, name):
    return {path.name: path.read_bytes() for path in (ws.path / "releases" / name).iterdir()}


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def test_a_release_holds_exactly_the_human_decisions_and_how_they_came_about(ws, worked, cli):
    answered = {task.item.text for held in worked.queues.values() for task, _ in held.values()}
    worked.round(ws)
    made = cli.json(ws, "gold", "release", "v1")
    gold = annot.open(ws.path).gold("v1")

    assert set(gold.text) == answered
    assert (made["rows"], made["sha256"]) == (len(gold), gold.attrs["sha256"])
    assert "still out" in made["warnings"][-1]
    assert list(gold.toxic) == [truth(text) == INSULT for text in gold.text]
    assert set(gold.origin) == {"human"} and set(gold["round"]) == {1}
    drawn = gold[gold.selector == "random"]
    assert len(drawn) and set(drawn.probability) == {len(drawn) / 120}
    row = gold[gold.text == worked.disputed].iloc[0]
    assert (row.type, row.grade, row.decided, row.soft_toxic) == ("A1", "medium", "adjudicated", 1)
    assert [row.soft[code] for code in ("A1", "A2", "B2", "clean")] == [0.5, 0.5, 1, 0]
    assert sorted(answer["type"] for answer in row.answers) == ["A1", "A1", "A2"]
    assert row.answers[-1]["purpose"] == "adjudication"
    assert files(ws, "v1")[f"guide-{row.guide_version}.md"].decode() == ws.guide()


def test_annotators_keep_a_pseudonym_that_the_release_cannot_undo(ws, worked):
    def pseudonyms(name):
        release(ws, name)
        return {a["annotator"] for given in read_release(ws, name).answers for a in given}

    first = pseudonyms("v1")
    assert len(first) == 3 and pseudonyms("v2") == first
    everything = b"".join(files(ws, "v1").values()).decode()
    with ws.db.begin() as db:
        assert not any(secret in everything for secret in ("zhang", "wang", "laoli", salt(db)))
        db.exec_driver_sql("UPDATE facts SET value = 'another' WHERE name = 'salt'")
    assert not pseudonyms("v3") & first


def test_the_same_content_gives_the_same_bytes_in_any_workspace(any_ws, load, tmp_path):
    other = create_workspace(tmp_path / "other", aid="linear")
    for place in (any_ws, other):
        load(place, ROWS)
    dry = release(any_ws, "a", ["imported"], dry_run=True)
    assert not list((any_ws.path / "releases").iterdir())
    made = [release(place, name, ["imported"]) for place, name in ((any_ws, "a"), (other, "b"))]

    assert files(any_ws, "a") == files(other, "b")
    assert dry.sha256 == made[0].sha256 == made[1].sha256
    assert dry.sha256 == hashlib.sha256(files(other, "b")["SHA256SUMS"]).hexdigest()
    if shutil.which("sha256sum"):
        subprocess.run(["sha256sum", "-c", "--strict", "SHA256SUMS"], cwd=made[0].path, check=True)
    load(other, [{**ROWS[0], "toxic": 1}])
    assert release(other, "c", ["imported"]).sha256 != dry.sha256


def test_other_origins_come_only_when_asked_for_and_add_to_human(ws, load, cli):
    assert "annot round" in cli.error(ws, "gold", "release", "v1")
    load(ws, ROWS)
    assert "3 imported; add --origin imported" in cli.error(ws, "gold", "release", "v1")
    assert "Choose from human" in cli.error(ws, "gold", "release", "v1", "--origin", "robot")
    cli.json(ws, "label", 2, "clean")

    assert cli.json(ws, "gold", "release", "v1")["counts"]["origin"] == {"human": 1}
    more = cli.json(ws, "gold", "release", "v2", "--origin", "Imported,seed")["counts"]["origin"]
    assert more.pop("seed") >= 500 and more == {"human": 1, "imported": 2}


def test_an_unknown_dimension_differs_from_one_that_does_not_apply(ws, load):
    load(ws, ROWS)
    release(ws, "v1", ["imported"])
    gold = read_release(ws, "v1")[["toxic", "type", "grade", "complete"]].fillna("")
    assert gold.values.tolist() == [[0, "", "non_toxic", 1], [1, "", "", 0], [1, "A1", "medium", 1]]


def test_personal_details_are_masked_in_text_and_context_by_default(ws, load, cli):
    load(ws, ROWS)
    cli.json(ws, "gold", "release", "v1", "--origin", "imported")
    row = read_release(ws, "v1").iloc[2]
    assert (row.text, row.post) == ("@用户 你真垃圾，电话[电话]", "来信 [邮箱]")
    assert "NOT masked" in cli.text(ws, "gold", "release", "raw", "--origin=imported", "--no-mask")
    assert read_release(ws, "raw").text[2] == ROWS[2]["text"]


def test_a_name_is_never_reused_and_never_a_path(ws, load, cli):
    load(ws, ROWS)
    release(ws, "v1", ["imported"])
    shutil.rmtree(ws.path / "releases" / "v1")
    for name in ("v1", "V1"):
        assert "never reused" in cli.error(ws, "gold", "release", name, "--origin", "imported")
    for name in ("../v2", "a/b", ".v2", "", "v2\n", "x" * 65):
        assert "cannot name" in cli.error(ws, "gold", "release", name, "--origin", "imported")
    release(ws, "第一版-1.0", ["imported"])
    assert [r["name"] for r in cli.json(ws, "gold", "list")["releases"]] == ["v1", "第一版-1.0"]


def test_a_kill_leaves_no_half_release(ws, load, cli):
    load(ws, ROWS)
    script = (
        "import os, sys; from annot.gold.sealing import Sealer; from annot.workspace import *;"
        "from annot.jobs.releasing import release; Sealer.seal = lambda self: os._exit(9);"
        "release(Workspace(sys.argv[1]), 'v1', ['imported'])"
    )
    assert subprocess.run([sys.executable, "-c", script, ws.path]).returncode == 9
    assert cli.json(ws, "gold", "list")["releases"] == []
    release(ws, "v1", ["imported"])
    assert [path.name for path in (ws.path / "releases").iterdir()] == ["v1"]


def test_a_release_that_missed_its_record_is_whole_and_gets_one(ws, load, monkeypatch):
    load(ws, ROWS)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(store, "save_record", lambda *_: 1 / 0)
        release(ws, "v1", ["imported"])
    assert len(read_release(ws, "v1")) == 3
    assert release(ws, "v2", ["imported"]).same_as == ["v1"]
    with ws.db.connect() as db:
        assert list(store.records(db)) == ["v1", "v2"]


def test_labels_that_break_the_scheme_are_refused_until_they_are_mended(ws, load, cli):
    load(ws, ROWS)
    cli.json(ws, "label", 3, "A4", "B2", "C1", "D2")
    edit(ws.path / "guides" / "scheme.toml", "A4", "A5")
    refusal = cli.error(ws, "gold", "release", "v1")
    assert "A4 is no type" in refusal and "`annot requeue 3`" in refusal
    assert not list((ws.path / "releases").iterdir())
    cli.json(ws, "label", 3, "A5", "B2", "C1", "D2")
    assert cli.json(ws, "gold", "release", "v1")["rows"] == 1


def test_a_label_keeps_the_grade_and_the_scheme_that_it_was_made_under(ws, load, cli):
    load(ws, ROWS)
    cli.json(ws, "label", 3, *INSULT)
    path = ws.path / "guides" / "scheme.toml"
    old = path.read_bytes()
    edit(path, "up = [", 'up = ["A1 B2 C1 D2", ')
    made = cli.json(ws, "gold", "release", "v1")
    row = read_release(ws, "v1").iloc[0]
    assert (row.grade, row.selector, made["graded_otherwise"]) == ("medium", "lead", 1)
    assert files(ws, "v1")[f"scheme-{row.scheme_version}.toml"] == old


def test_poor_kappa_is_refused_unless_overridden_and_then_the_card_says_so(ws, cli, tmp_path):
    with ws.editing_settings() as settings:
        settings["team"] = {"overlap": 1.0, "confident": 1.0, "max_high": 500}
    texts, said = stock(ws, comments(90)), {"zhang": {}, "wang": {}, "laoli": {}}

    def decide(person, text):
        at = texts.index(text)
        intent = "D1" if (at + (person == "wang" and at % 7 > 0)) % 2 else "D2"
        said[person][text] = (*INSULT[:3], intent) if at % 3 else CLEAN
        return said[person][text]

    hire(ws, "zhang", "wang", adjudicator="laoli")
    MemoryTool().play(ws, decide=decide, size=90)
    refusal = cli.error(ws, "gold", "release", "v1", "--allow-poor-kappa", "type")
    assert "--allow-poor-kappa intent" in refusal
    with pytest.raises(AnnotError, match="no release"):
        read_release(ws, "v1")

    made = cli.json(ws, "gold", "release", "v1", "--allow-poor-kappa", "intent,toxic")
    both = [t for t in said["zhang"] if t in said["wang"] and said["wang"][t] != CLEAN]
    kappa = cohen_kappa_score(*([said[p][t][3] for t in both] for p in ("zhang", "wang")))
    assert made["overridden"] == ["intent"]
    assert made["agreement"]["intent"]["items"] == len(both)
    assert made["agreement"]["intent"]["fleiss_kappa"] == pytest.approx(kappa, abs=0.02)
    assert json.loads(files(ws, "v1")["release.json"])["overridden"] == ["intent"]
    cli.json(ws, "gold", "export", "v1", "-o", tmp_path / "out")
    assert "Kappa on intent is poor" in (tmp_path / "out" / "README.md").read_text("utf-8")


def test_a_machine_label_comes_with_its_certificate(any_ws, cli, tmp_path):
    stock(any_ws, 3)
    design = Design("suggestions", "toxic", 0.1, 0.2, 0.9, 1, 102, 100, 7)
    result = Result(2, 3, 1, 0, 9, 0.071234567, 0.15, {}, [])
    with any_ws.db.begin() as db:
        batch = [Candidate(item, "aid_toxic", 1.0) for item in get_items(db, [1, 2]).values()]
        judged = [Judged(one.item.id, Label(False), any_ws.grade(Label(False))) for one in batch]
        freeze(db, start_round(db, PLATFORM, batch, 3).id, design, "", judged, ())
        conclude(db, 1, True, "At most 7% are wrong.", result)
        rows = [label_row(j.item, "machine", j.label, j.grading, certificate_id=1) for j in judged]
        save_labels(db, rows)
    cli.json(any_ws, "label", 2, *INSULT)
    assert cli.json(any_ws, "gold", "release", "v1")["certificates"] == []

    [frozen] = cli.json(any_ws, "gold", "release", "v2", "--origin", "machine")["certificates"]
    assert (frozen["missed"], frozen["wrong"], frozen["error_bound"]) == (0.2, 3, 0.0712)
    row = read_release(any_ws, "v2").iloc[0]
    assert (row.origin, row.certificate, row["round"], row.selector) == (
        "machine",
        1,
        1,
        "aid_toxic",
    )
    cli.json(any_ws, "gold", "export", "v2", "-o", tmp_path / "out")
    assert "At most 7% are wrong." in (tmp_path / "out" / "README.md").read_text("utf-8")
