import csv
import json
import pickle
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest

from annot.aid.restoring import Restorer, save_words
from annot.aid.threads import Threads, keys
from annot.errors import AnnotError
from annot.jobs import scanning
from annot.jobs.creating import create_workspace
from annot.jobs.scanning import scan_files
from annot.scheme.labels import DIMENSIONS, Label
from annot.steps import scoring, spreading
from annot.steps.scoring import scorer
from annot.values import Item

TEXTS = ["你这个傻逼，滚", "", "今天天气真好", "煞笔东西", "=1+1", "今天天气真好"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    ws = create_workspace(tmp_path_factory.mktemp("scan") / "ws", aid="linear")
    scorer(ws)
    yield ws
    ws.db.dispose()


def write(path, texts):
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ((10**18 + i, text, ("xhs", "wb")[i % 2]) for i, text in enumerate(texts))
        csv.writer(file).writerows([("id", "content", "platform"), *rows])
    return path


def read(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_each_row_comes_out_in_order_with_the_models_view(trained, cli, tmp_path):
    out = tmp_path / "out.jsonl"
    result = cli.json(trained, "scan", write(tmp_path / "a.csv", TEXTS), "-o", out)
    rows = read(out)
    assert [(r["id"], r["content"]) for r in rows] == [
        (str(10**18 + i), t) for i, t in enumerate(TEXTS)
    ]
    assert (result["rows"], result["with_terms"]) == (6, 2)
    assert (rows[1]["terms"], rows[1]["p_toxic"], rows[1]["grade"]) == ("", None, None)
    assert (rows[2]["terms"], rows[2]["type"], rows[2]["grade"]) == ("", None, "non_toxic")
    [expected] = scorer(trained).predict([Item(TEXTS[0], "xiaohongshu")])
    assert rows[0]["p_toxic"] == pytest.approx(expected.p_toxic, abs=1e-4)
    assert Label(True, *(rows[0][name] for name in DIMENSIONS)) == expected.label
    assert rows[0]["grade"] == trained.grade(expected.label, "xiaohongshu").grade


def test_a_scan_reads_threads_and_disguised_words_as_the_scorer_does(
    trained, tmp_path, monkeypatch
):
    chosen = scorer(trained)
    save_words(tmp_path, ["恶心"])
    known = np.sort(keys(["weibo"] * 2, ["7391234567890123456", "n2"]))
    threads = Threads(known, np.array([9.0, -9.0]), np.ones(1), np.array([1.0, 0.0]))
    chosen.judge = replace(chosen.judge, restorer=Restorer(tmp_path), threads=threads)
    monkeypatch.setattr(scoring, "scorer", lambda ws, student: chosen)
    said = [("还行吧", t) for t in ("'7391234567890123456", "n2", "n3", "")] + [("真e xin", "")]
    path = tmp_path / "a.csv"
    path.write_text("text,note_id\n" + "".join(f"{a},{b}\n" for a, b in said), "utf-8")
    scan_files(trained, [path], tmp_path / "out.jsonl", platform="weibo")
    rows = read(tmp_path / "out.jsonl")
    items = [Item(text, "weibo", thread=thread.lstrip("'")) for text, thread in said]
    found = [row["p_toxic"] for row in rows]
    assert found == pytest.approx(chosen.scores(items).p_toxic, abs=1e-4)
    assert min(found[:2]) < found[2] == found[3] < max(found[:2])
    assert sorted(row["grade"] == "non_toxic" for row in rows[:2]) == [False, True]
    assert found[4] > scorer(trained).scores(items[4:]).p_toxic[0] + 0.01


def test_terms_are_found_outside_a_workspace_but_scores_are_not(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.csv", TEXTS)
    assert "--lexicon-only" in cli.error(None, "scan", "a.csv", "-o", "out.jsonl")
    cli.text(None, "scan", "a.csv", "-o", "out.jsonl", "--lexicon-only")
    assert "傻逼" in read(tmp_path / "out.jsonl")[0]["terms"].split("|")
    (tmp_path / "mine.txt").write_text("天气\n傻逼\n", encoding="utf-8")
    cli.text(None, "scan", "a.csv", "-o", "out.jsonl", "--lexicon-only", "--lexicon", "mine.txt")
    rows = read(tmp_path / "out.jsonl")
    assert [row["terms"] for row in rows] == ["傻逼", "", "天气", "傻逼", "", "天气"]
    assert rows[3]["disguises"].startswith("煞笔→傻逼")


def test_files_with_different_columns_lose_none(content, tmp_path):
    (tmp_path / "b.jsonl").write_text('{"text": "好", "type": "video"}\n{"other": 1}\n', "utf-8")
    files = [write(tmp_path / "a.csv", ["嗯"]), tmp_path / "b.jsonl"]
    scan_files(content, files, tmp_path / "out.jsonl", lexicon_only=True)
    found = [(r["content"], r["input_type"], r["other"]) for r in read(tmp_path / "out.jsonl")]
    assert found == [("嗯", "", ""), ("", "video", ""), ("", "", "1")]


def test_a_file_without_rows_gives_a_header(trained, tmp_path):
    assert scan_files(trained, [write(tmp_path / "a.csv", [])], tmp_path / "out.csv").rows == 0
    assert (tmp_path / "out.csv").read_text("utf-8-sig").startswith("id,content,platform,terms")


@pytest.mark.parametrize(("name", "cause"), [("a.csv", "one of the files"), ("a.doc", "no format")])
def test_a_bad_output_is_refused(content, tmp_path, name, cause):
    with pytest.raises(AnnotError, match=cause):
        scan_files(content, [write(tmp_path / "a.csv", TEXTS)], tmp_path / name, lexicon_only=True)


@pytest.fixture
def many(trained, tmp_path, monkeypatch):
    """A file of several parts, and its scan in this process."""
    monkeypatch.setattr(scanning, "PART_ROWS", 100)
    path = write(tmp_path / "many.csv", [f"{TEXTS[i % 6]}{i}" for i in range(1500)])
    scan_files(trained, [path], tmp_path / "expected.jsonl")
    return path, read(tmp_path / "expected.jsonl")


def test_all_cores_give_the_same_rows(trained, many, tmp_path, monkeypatch):
    monkeypatch.setattr(scanning, "ONE_PROCESS_UP_TO", 0)
    scan_files(trained, [many[0]], tmp_path / "out.jsonl")
    assert read(tmp_path / "out.jsonl") == many[1]


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=0, processes=False, **options) as cluster:
        yield cluster


def test_a_cluster_without_our_files_survives_a_killed_worker(
    trained, many, cluster, tmp_path, monkeypatch
):
    copy = create_workspace(tmp_path / "copy", aid="linear")
    shutil.copytree(trained.path / "models", copy.path / "models", dirs_exist_ok=True)
    command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
    command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
    command += ["--dashboard-address=127.0.0.1:0", f"--local-directory={tmp_path}"]
    with ExitStack() as stack:
        workers = [stack.enter_context(subprocess.Popen(command)) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.kill)
        deadline = time.monotonic() + 120
        while len(cluster.scheduler.workers) < 2 and time.monotonic() < deadline:
            time.sleep(0.1)
        assert len(cluster.scheduler.workers) == 2

        def with_faults(address, work, parts):
            shutil.rmtree(copy.path)
            for number, found in enumerate(spreading.on_cluster(address, work, parts)):
                if number == 2:
                    workers[0].kill()
                yield found

        monkeypatch.setattr(scanning, "on_cluster", with_faults)
        scan_files(copy, [many[0]], tmp_path / "out.jsonl", scheduler=cluster.scheduler_address)
        assert workers[0].wait(5) != 0
    assert read(tmp_path / "out.jsonl") == many[1]


def test_no_personal_detail_reaches_a_worker_and_no_finding_changes(
    trained, cluster, tmp_path, monkeypatch
):
    details = ["小明", "13812345678", "a.b@qq.com", "11010119900307123X", "阿狸", "小红"]
    texts = [
        "@小明傻逼",
        "煞笔东西",
        "打13812345678骂他",
        "发a.b@qq.com",
        "曝光11010119900307123X",
        "&#64;阿狸 滚",
        '<a href="/n/小红">今天天气真好</a>',
    ]
    files, sent = [write(tmp_path / "a.csv", texts)], []

    def overheard(address, work, parts):
        parts = list(parts)
        sent.append(pickle.dumps(parts))
        return spreading.on_cluster(address, work, parts)

    monkeypatch.setattr(scanning, "on_cluster", overheard)
    monkeypatch.setattr(scanning, "PART_ROWS", 2)
    cluster.scale(1)
    scan_files(trained, files, tmp_path / "there.jsonl", scheduler=cluster.scheduler_address)
    scan_files(trained, files, tmp_path / "here.jsonl")
    assert "煞笔东西".encode() in sent[0]
    assert [detail for detail in details if detail.encode() in sent[0]] == []
    assert read(tmp_path / "there.jsonl") == read(tmp_path / "here.jsonl")
    assert "傻逼" in read(tmp_path / "there.jsonl")[0]["terms"]


def test_a_cluster_that_cannot_work_is_named(content, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(spreading, "WORKER_PATIENCE", 0.2)
    files, out = [write(tmp_path / "a.csv", TEXTS)], tmp_path / "out.csv"
    address = cluster.scheduler_address
    with pytest.raises(AnnotError, match="has no worker"):
        scan_files(content, files, out, lexicon_only=True, scheduler=address)
    cluster.close()
    monkeypatch.setattr(spreading, "CONNECT_PATIENCE", 0.2)
    with pytest.raises(AnnotError, match="No Dask scheduler answers"):
        scan_files(content, files, out, lexicon_only=True, scheduler=address)
    assert not out.exists()
