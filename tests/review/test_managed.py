"""The Doccano that annot runs for a workspace."""

import json
import shutil
import socket
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from annot.errors import AnnotError
from annot.review.environments import environment
from annot.review.protocol import Queue, Task
from annot.steps.tool import back_up_tool, check_tool, managed_server, review_tool
from annot.values import Item
from annot.workspace import Workspace

ALICE = Queue("alice")


def process_of(ws):
    return psutil.Process(json.loads((managed_server(ws).home / "run.json").read_text())["pid"])


def give_work(ws, queue=ALICE, text="你好"):
    with review_tool(ws) as tool:
        tool.prepare(queue, ws.scheme, "")
        return tool.push(queue, [Task("k", Item(text))])


def test_it_outlives_the_command_on_loopback_and_comes_back_after_a_crash(ws, cli, managed_doccano):
    assert cli.json(ws, "doccano", "status")["running"] is False
    up = [sys.executable, "-m", "annot", "doccano", "up", "--json", "-w", ws.path]
    both = [subprocess.Popen(up, stdout=subprocess.PIPE) for _ in range(2)]
    [url] = {json.loads(command.communicate()[0])["url"] for command in both}

    listening = [c.laddr for c in process_of(ws).net_connections() if c.status == "LISTEN"]
    assert [f"http://{ip}:{port}" for ip, port in listening] == [url]
    assert url.startswith("http://127.0.0.1:")
    assert cli.json(ws, "doccano", "status")["url"] == url
    ids = give_work(ws)
    for name in ("doccano.db", "ledger.json", "secret"):
        assert stat.S_IMODE((managed_server(ws).home / name).stat().st_mode) == 0o600

    crashed = process_of(ws)
    crashed.kill()
    with suppress(psutil.NoSuchProcess):
        while managed_server(ws).address() or crashed.num_threads() > 1:
            time.sleep(0.05)
    with review_tool(ws) as tool:
        assert tool.url == url
        assert [held.tool_id for held in tool.pull(ALICE)] == [ids["k"]]

    assert cli.json(ws, "doccano", "down")["stopped"] is True
    assert check_tool(ws) == (False, "Doccano is not running. Start it with `annot doccano up`.")
    with pytest.raises(httpx.ConnectError):
        httpx.get(url, trust_env=False)


def test_a_copy_a_backup_and_a_moved_workspace_each_get_their_own(ws, tmp_path, managed_doccano):
    give_work(ws)
    alice, url = managed_doccano.person("alice"), managed_server(ws).address()
    alice.answer(alice.items()[0], ["clean"])

    copy = Workspace(shutil.copytree(ws.path, tmp_path / "copy"))
    assert not check_tool(copy)[0]
    assert managed_server(copy).stop() is False
    assert check_tool(ws)[0]

    shutil.rmtree(copy.private)
    back_up_tool(ws, copy.path)
    try:
        with review_tool(copy) as tool:
            assert tool.url != url
            assert [held.codes for held in tool.pull(ALICE) if held.confirmed] == [("clean",)]
            assert tool.password("alice") == alice.login[2]
    finally:
        managed_server(copy).stop()

    old = process_of(ws)
    moved = Workspace(ws.path.rename(tmp_path / "moved"))
    try:
        with review_tool(moved) as tool:
            assert tool.url == url
            assert len(tool.pull(ALICE)) == 1
        assert process_of(moved) != old
    finally:
        managed_server(moved).stop()
        moved.path.rename(ws.path)


def test_down_spares_a_process_that_has_only_the_same_id(ws, cli):
    home = managed_server(ws).home
    with subprocess.Popen(
        [sys.executable, "-c", "input()"], cwd=home, stdin=subprocess.PIPE
    ) as other:
        (home / "run.json").write_text(json.dumps({"pid": other.pid, "started": 1}))
        assert cli.json(ws, "doccano", "down")["stopped"] is False
        assert other.poll() is None
        other.communicate(b"\n")


def test_a_fixed_port_that_is_taken_is_named(ws, cli, managed_doccano):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with ws.editing_settings() as settings:
            settings["review"] = {"port": port}
        assert f"cannot listen on 127.0.0.1:{port}" in cli.error(ws, "doccano", "up")


def test_a_python_that_does_not_fit_is_refused_and_not_saved(ws, cli, tmp_path):
    newer = tmp_path / "python"
    newer.write_text("#!/bin/sh\necho Python 3.13.1\n")
    newer.chmod(0o700)
    for python in (newer, tmp_path / "missing"):
        assert "not a Python 3.10 or 3.11" in cli.error(ws, "doccano", "up", "--python", python)
    assert Workspace(ws.path).settings.review.python == ""


def test_an_install_that_was_cut_short_is_done_again_and_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr("annot.review.environments.user_cache_path", lambda *_, **__: tmp_path)
    pins, finished = tmp_path / "pins.txt", []
    pins.write_text("# nothing\n")

    def cut_short(_python):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        environment("tool", pins, sys.executable, cut_short)
    with ThreadPoolExecutor() as pool:
        both = [
            pool.submit(environment, "tool", pins, sys.executable, finished.append) for _ in "12"
        ]

    [python] = {install.result() for install in both}
    assert len(finished) == 1
    assert not list(tmp_path.glob(".tool.*"))
    subprocess.run([python, "-c", "pass"], check=True)
    with pytest.raises(AnnotError, match="could not get Python"):
        environment("other", pins, str(tmp_path / "missing"))


def test_annotators_reach_only_their_own_work(ws, doccano, doccano_server):
    give_work(ws)
    give_work(ws, Queue("bob"))
    alice, bob = doccano.person("alice"), doccano.person("bob")
    [mine], [his] = alice.items(), bob.items()

    assert alice.project("bob") is None
    for project in (mine.project, his.project):
        for read in ("find_example_by_id", "list_categories"):
            with pytest.raises(RuntimeError):
                alice.call(read, project, his.id)
    with httpx.Client(base_url=f"{doccano_server.address()}/v1/", trust_env=False) as visitor:
        assert visitor.get(f"projects/{his.project}/answers").status_code == 403
        assert visitor.post("fp/process/", files={"filepond": b"x"}).status_code == 403


def test_a_removed_task_leaves_no_text_in_any_file(ws, doccano, doccano_server):
    def files_with_text():
        files = (path for path in doccano_server.home.rglob("*") if path.is_file())
        return [path.name for path in files if b"a-text-to-forget" in path.read_bytes()]

    ids = give_work(ws, text="a-text-to-forget")
    assert files_with_text() == ["doccano.db"]
    with review_tool(ws) as tool:
        tool.remove(ALICE, ids.values())
    assert files_with_text() == []


def test_it_listens_where_it_is_told_but_beyond_loopback_only_with_a_public_url(
    ws, managed_doccano, llm_server, monkeypatch
):
    with pytest.raises(AnnotError, match="needs public_url"), ws.editing_settings() as settings:
        settings["review"] = {"listen": "0.0.0.0"}
    with ws.editing_settings() as settings:
        settings["review"] = {"listen": "127.0.0.2"}
    managed_server(ws).start()
    # The administrator's password must not go to a proxy for the internet.
    monkeypatch.setenv("http_proxy", llm_server().url.removesuffix("/v1"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)

    with review_tool(ws) as tool:
        assert tool.url.startswith("http://127.0.0.2:")
        assert tool.pull(ALICE) == []
