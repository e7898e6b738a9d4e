"""After each fault there is a clear message, and a workspace that carries on."""

import resource
import shutil
import subprocess
import sys

import pytest

from annot.errors import AnnotError
from annot.review.doccano.api import Api
from annot.steps.tool import managed_server
from annot.store.answers import current_answers
from tests.people import CLEAN, MemoryTool, comments, hire, stock


def answer_count(ws):
    with ws.db.connect() as db:
        return len(current_answers(db))


def with_little_room(ws, *arguments):
    """Run annot where no file can grow past 64 kB, as on a disk that has filled up."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (65_536, 65_536))

    command = [sys.executable, "-B", "-m", "annot", *map(str, arguments), "-w", ws.path]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=limit, check=False)


def test_a_full_disk_stops_each_writer_cleanly(ws, doccano, cli, tmp_path):
    stock(ws, 300)
    hire(ws, "an")
    cli.json(ws, "round", "-p", "xhs", "--size", 6)
    an = doccano.person("an")
    for item in (asked := an.items()):
        an.answer(item, CLEAN)
    more = tmp_path / "more.txt"
    more.write_text("\n".join(comments(3000, "more")), "utf-8")
    ws.db.dispose()
    commands = [
        ("round", "-p", "xhs", "--size", 6),
        ("import", more),
        ("backup", tmp_path / "copy.zip"),
    ]
    for command in commands:
        failed = with_little_room(ws, *command)
        assert failed.returncode == 1
        assert failed.stderr.splitlines()[-1].startswith("Error: "), failed.stderr
    assert not (tmp_path / "copy.zip").exists()

    assert cli.json(ws, *commands[0])["round"] == 2
    assert answer_count(ws) == len(asked)
    assert cli.json(ws, *commands[1])["added"] == 3000


def test_doccano_stopping_in_mid_push_doubles_nothing(ws, managed_doccano, cli, monkeypatch):
    stock(ws)
    hire(ws, "an", "bo")
    send = Api.send

    def stop_after_the_first_upload(api, method, path, **options):
        reply = send(api, method, path, **options)
        if method == "POST" and path.endswith("/upload"):
            managed_server(ws).stop()
        return reply

    with monkeypatch.context() as patch:
        patch.setattr(Api, "send", stop_after_the_first_upload)
        assert "does not answer" in cli.error(ws, "round", "-p", "xhs", "--size", 8)
    outcome = cli.json(ws, "round", "-p", "xhs")
    assert (outcome["round"], outcome["state"]) == (1, "waiting")
    for work in outcome["waiting"]:
        keys = [item.key for item in managed_doccano.person(work["person"]).items()]
        assert len(keys) == len(set(keys)) == work["left"]


@pytest.mark.parametrize("pattern", ["v*/version.json", "v*/model/*"])
def test_a_damaged_model_is_named_and_can_be_made_again(ws, pattern):
    stock(ws)
    tool = MemoryTool()
    tool.play(ws)
    before = answer_count(ws)
    for path in (ws.path / "models").glob(pattern):
        path.write_bytes(b"\x00 damaged")
    with pytest.raises(AnnotError, match=r"models.v\d is damaged.*annot model train"):
        tool.round(ws)
    for folder in (ws.path / "models").glob("v*"):
        shutil.rmtree(folder)
    assert tool.round(ws).state == "started"
    assert answer_count(ws) == before
