import csv
import json

import openpyxl
import pandas as pd
import pytest

from annot.gold import release as reading
from annot.gold.columns import COLUMNS
from annot.jobs.releases import read_release
from annot.jobs.releasing import release
from annot.store import gold as store
from tests.conftest import ROOT
from tests.people import INSULT, comments

AWKWARD = [
    '=HYPERLINK("a")',
    "+1 支持",
    "-_-无语",
    '两行\n"引号",逗号\\',
    "甲\u2028乙😀",
    "NA",
    "007",
]


@pytest.fixture
def awkward(ws, load, cli):
    load(ws, [{"text": text, "toxic": at % 2} for at, text in enumerate(AWKWARD)])
    cli.json(ws, "label", 1, *INSULT)
    release(ws, "v1", ["imported"])


def test_json_lines_and_parquet_hold_the_text_exactly(ws, awkward, cli, tmp_path):
    for name in ("a.jsonl", "a.parquet"):
        assert cli.json(ws, "gold", "export", "v1", "-o", tmp_path / name)["rows"] == len(AWKWARD)
    rows = [json.loads(line) for line in (tmp_path / "a.jsonl").read_bytes().splitlines()]
    assert [row["text"] for row in rows] == AWKWARD
    assert list(rows[0]) == list(COLUMNS) and rows[0]["answers"][0]["type"] == "A1"
    assert list(pd.read_parquet(tmp_path / "a.parquet").text) == AWKWARD
    frozen = (ws.path / "releases" / "v1" / "rows.jsonl").read_text("utf-8")
    assert len(frozen.splitlines()) == len(AWKWARD)


def test_a_comment_never_becomes_a_formula_and_excel_sees_utf8(ws, awkward, cli, tmp_path):
    for name in ("a.csv", "a.xlsx"):
        cli.json(ws, "gold", "export", "v1", "-o", tmp_path / name)
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfid,text,platform,toxic,type")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows] == [*("'" + t for t in AWKWARD[:3]), *AWKWARD[3:]]
    assert json.loads(rows[0]["soft"])["A1"] == 1 and rows[1]["soft"] == ""
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["B"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in AWKWARD]


def test_the_folder_opens_with_datasets_and_its_card_counts_its_rows(
    ws, worked, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")
    from datasets import load_dataset

    made, gold = release(ws, "1.0"), read_release(ws, "1.0")
    cli.json(ws, "gold", "export", "1.0", "-o", tmp_path / "gold-1.0")
    splits = load_dataset(str(tmp_path / "gold-1.0"), cache_dir=str(tmp_path / "cache"))
    assert set(splits) == set(gold.split)
    card = (tmp_path / "gold-1.0" / "README.md").read_text("utf-8")
    for name, rows in gold.groupby("split"):
        assert list(splits[name]["text"]) == list(rows.text)
        assert list(splits[name]["answers"]) == list(rows.answers)
        assert f"| {name} | {len(rows)} | {rows.toxic.sum()} |" in card
    assert made.sha256 in card and (tmp_path / "gold-1.0" / "guides" / "guide.zh.md").exists()

    cli.json(ws, "gold", "export", "1.0", "-o", tmp_path / "part", "--grade", "medium")
    toxic = gold.toxic.sum()
    assert f"{toxic} rows, {toxic} of them toxic" in (tmp_path / "part/README.md").read_text(
        "utf-8"
    )
    assert "not empty" in cli.error(ws, "gold", "export", "1.0", "-o", tmp_path / "part")


def test_filters_combine_across_batches(ws, load, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_BATCH", 7)
    monkeypatch.setattr(reading, "_BLOCK", 500)
    for platform in ("weibo", "xhs"):
        rows = [{"text": t, "toxic": int("垃圾" in t)} for t in comments(40, platform)]
        load(ws, rows, platform=platform)
    for item in (7, 8, 50):
        cli.json(ws, "label", item, *INSULT)
    release(ws, "v1", ["imported"])
    gold, out = read_release(ws, "v1"), tmp_path / "out.parquet"

    def ids(*filters):
        cli.json(ws, "gold", "export", "v1", "-o", out, *filters)
        return list(pd.read_parquet(out).id)

    assert ids() == list(range(1, 81)) and list(gold.dropna(subset="answers").id) == [7, 8, 50]
    assert ids("--origin", "human", "-p", "微博") == ids("--grade=medium", "-p", "weibo") == [7, 8]
    wanted = gold[gold.split.isin(["dev", "test"]) & (gold.toxic == 0)]
    assert ids("--split", "dev,test", "--grade", "non-toxic") == list(wanted.id) != []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("v2", "-o", "out.csv"), "The releases are v1"),
        (("v1", "-o", "out.xls"), "names no format"),
        (("v1", "-o", "out.csv", "--split", "val"), "Choose from train"),
        (("v1", "-o", "out.csv", "-p", "tieba"), "It has platform weibo"),
        (("v1", "-o", "out", "--grade", "high"), "nothing was written"),
        (("v1", "-o", "releases/v1/rows.jsonl"), "under releases/"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(ws, awkward, cli, monkeypatch, arguments, message):
    monkeypatch.chdir(ws.path)
    assert message in cli.error(ws, "gold", "export", *arguments)
    assert not list(ws.path.glob("*out*")) and cli.json(ws, "gold", "verify")["ok"]


def test_the_manual_describes_every_column():
    manual = (ROOT / "docs" / "releases.md").read_text("utf-8")
    assert [
        n for n, column in COLUMNS.items() if f"| `{n}` | {column.meaning} |" not in manual
    ] == []
