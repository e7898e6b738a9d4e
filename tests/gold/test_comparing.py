import hashlib
import json

import pandas as pd
import pytest

from annot.errors import AnnotError
from annot.gold.leaks import LeakSearch
from annot.jobs.importing import NewItem, add_items
from annot.jobs.releases import read_release
from annot.jobs.releasing import release
from annot.scheme.labels import Label
from tests.people import INSULT, comments

TEXTS = comments(4)


@pytest.fixture
def four(ws, load):
    load(ws, [{"text": text, "toxic": 0, "split": "train"} for text in TEXTS])


def rewrite(path, change):
    path.chmod(0o644)
    path.write_bytes(change(path.read_bytes()))


def test_diff_says_what_changed_and_why(ws, four, load, cli, tmp_path):
    release(ws, "v1", ["imported"])
    cli.json(ws, "label", 1, *INSULT)
    cli.json(ws, "withdraw", 2)
    cli.json(ws, "label", 3, "clean")
    load(ws, [{"text": "后来才有的一条", "toxic": 1}])
    release(ws, "v2", ["imported"])
    release(ws, "v3")

    found = cli.json(ws, "gold", "diff", "v1", "v2", "-o", tmp_path / "all.csv")
    rows = {row["id"]: row for row in found["rows"]}
    assert [found[kind] for kind in ("added", "removed", "relabelled", "changed")] == [1, 1, 1, 1]
    assert (rows[1]["before"], rows[1]["after"]) == ("clean", "A1 B2 C1 D2 (medium)")
    assert rows[1]["why"] == "the human label outranks the imported one"
    assert (rows[2]["why"], rows[2]["text"]) == ("withdrawn on request", None)
    assert "origin" in rows[3]["why"] and rows[5]["why"] == "imported with its label"
    assert list(pd.read_csv(tmp_path / "all.csv").id) == [1, 2, 3, 5]
    assert "v3 holds no imported labels" in cli.text(ws, "gold", "diff", "v2", "v3", "--limit", 0)
    assert cli.json(ws, "gold", "diff", "v2", "v2")["reasons"] == []


def test_diff_tells_a_new_round_from_a_ruling_under_a_new_guide(ws, worked, cli):
    release(ws, "v1")
    first = int(read_release(ws, "v1").query("toxic == 0").id.iloc[0])
    ws.guide_path().write_text(ws.guide() + "\n补充一句。\n", "utf-8")
    worked.play(ws)
    cli.json(ws, "label", first, *INSULT)
    release(ws, "v2")
    found = cli.json(ws, "gold", "diff", "v1", "v2")
    reasons = {(reason["change"], reason["why"]) for reason in found["reasons"]}
    assert ("added", "decided by agreeing answers in round 2") in reasons
    assert ("relabelled", "decided by the lead, under another guide") in reasons
    assert "guide.zh.md" in found["files"]


def test_verify_finds_a_change_to_any_file(ws, four, cli, tmp_path):
    folder = release(ws, "v1", ["imported"]).path
    for path in sorted(folder.iterdir()):
        rewrite(path, lambda data: data + b"\n")
        assert f"{path.name} was changed" in cli.run(ws, "gold", "verify").stdout
        assert path.name in cli.error(ws, "gold", "export", "v1", "-o", tmp_path / "a.csv")
        with pytest.raises(AnnotError, match="not as it was made"):
            read_release(ws, "v1")
        rewrite(path, lambda data: data[:-1])
    (folder / ".DS_Store").touch()
    assert cli.json(ws, "gold", "verify", "v1")["ok"]
    (folder / "scheme.toml").rename(folder / "other.toml")
    done = cli.run(ws, "gold", "verify", "v1", "--json")
    [verdict] = json.loads(done.stdout)["releases"]
    assert done.returncode == 1
    assert verdict["changes"] == ["other.toml was added", "scheme.toml is missing"]


def test_an_edit_with_matching_checksums_is_found_too(ws, four, cli):
    folder = release(ws, "v1", ["imported"]).path

    def digest():
        return hashlib.sha256((folder / "rows.jsonl").read_bytes()).hexdigest().encode()

    before = digest()
    rewrite(folder / "rows.jsonl", lambda data: data.replace(b'"toxic":0', b'"toxic":1', 1))
    rewrite(folder / "SHA256SUMS", lambda data: data.replace(before, digest()))
    assert "SHA256SUMS was changed" in cli.run(ws, "gold", "verify").stdout


PLANTED = pytest.mark.parametrize(
    ("planted", "kind"),
    [
        ("group_id = (SELECT group_id FROM items WHERE id = 1)", "group"),
        (f"text = '{TEXTS[0]}'", "text"),
        (f"text = '{TEXTS[0]}啊！！[doge]'", "text"),
        ("source_item_id = 1", "synthetic"),
    ],
)


def plant(ws, change):
    with ws.db.begin() as db:
        db.exec_driver_sql(f"UPDATE items SET split = 'test', {change} WHERE id = 3")


@PLANTED
def test_verify_finds_a_planted_leak(ws, four, cli, monkeypatch, planted, kind):
    plant(ws, planted)
    with monkeypatch.context() as patch:
        patch.setattr(LeakSearch, "leaks", lambda self: {})
        release(ws, "v1", ["imported"])
    done = cli.run(ws, "gold", "verify", "--json")
    [verdict] = json.loads(done.stdout)["releases"]
    assert done.returncode == 1
    assert verdict["examples"] == [{"kind": kind, "rows": {"1": "train", "3": "test"}}]


@PLANTED
def test_a_release_sets_aside_the_held_out_row_of_a_leak_for_good(ws, four, cli, planted, kind):
    plant(ws, planted)
    dry = release(ws, "v1", ["imported"], dry_run=True)
    made = cli.json(ws, "gold", "release", "v1", "--origin", "imported")
    assert dry.set_aside == made["set_aside"] == [3] and "Set aside" in made["warnings"][0]
    assert list(read_release(ws, "v1").split) == ["train", "train", "none", "train"]
    assert made["counts"]["split"] == {"none": 1, "train": 3}
    assert cli.json(ws, "gold", "verify")["ok"]
    assert cli.json(ws, "show", 3)["item"]["split"] == "none"
    again = release(ws, "v2", ["imported"])
    assert again.set_aside == [] and again.sha256 == dry.sha256 == made["sha256"]


def test_a_test_row_that_a_synthetic_row_was_made_from_is_set_aside(ws, four):
    made = NewItem("完全换了一种说法", "weibo", Label(False), source_item=3)
    add_items(ws, "augment", [made], source="synthetic", origin="synthetic")
    assert release(ws, "sound", ["imported", "synthetic"]).set_aside == []
    plant(ws, "thread = NULL")
    assert release(ws, "mended", ["imported", "synthetic"]).set_aside == [3]


def test_a_test_comment_that_repeats_a_seed_example_is_set_aside(ws, load, cli):
    release(ws, "seeds", ["seed"])
    load(ws, [{"text": read_release(ws, "seeds").text[0], "toxic": 0, "split": "test"}])
    assert len(release(ws, "v1", ["imported", "seed"]).set_aside) == 1
    assert cli.json(ws, "gold", "verify")["ok"]


def test_a_crowd_of_near_duplicates_leaves_no_leak(ws, load, cli):
    texts = comments(300)
    load(ws, [{"text": text, "toxic": 0} for text in texts])
    rows = [{"id": at + 1, "text": texts[0] * 3 + text[:2]} for at, text in enumerate(texts)]
    with ws.db.begin() as db:
        db.exec_driver_sql("UPDATE items SET text = :text WHERE id = :id", rows)
    made = release(ws, "v1", ["imported"])
    assert made.set_aside and cli.json(ws, "gold", "verify")["ok"]
    assert read_release(ws, "v1").query("split == 'none'").id.tolist() == made.set_aside


def test_text_that_looks_like_a_cell_survives_setting_aside(ws, four):
    text = '{"id":3,"split":"test"}\n\\ \u2028\x7f\t' + TEXTS[0]
    with ws.db.begin() as db:
        db.exec_driver_sql("UPDATE items SET text = ? WHERE id IN (1, 3)", (text,))
    plant(ws, "thread = NULL")
    made = release(ws, "v1", ["imported"])
    rows = list(map(json.loads, (made.path / "rows.jsonl").read_text("utf-8").splitlines()))
    assert [(row["text"], row["split"]) for row in rows[::2]] == [(text, "train"), (text, "none")]


def test_texts_that_differ_only_in_what_is_masked_do_not_leak(ws, load, cli):
    load(ws, [{"text": f"加我1381234{n:04}", "toxic": 0} for n in range(0, 9000, 300)])
    release(ws, "v1", ["imported"])
    assert cli.json(ws, "gold", "verify")["ok"]
