"""A workspace and a release that version 0.1.0 made from the demo's comments and scripted answers.

Every later version must open them whole. Never make the fixture again: add a migration.
"""

import tarfile
from pathlib import Path

import pytest

import annot
from annot.store.answers import current_answers
from annot.store.votes import votes_in
from tests.people import MemoryTool

FIXTURE = Path(__file__).with_name("fixtures") / "workspace-0.1.0.tar.xz"
SHA256 = "857254e3e48616615eafe6cfbb92a9b65bd49769e2dbfb282c14b396665ea282"


@pytest.fixture
def old(tmp_path):
    with tarfile.open(FIXTURE) as archive:
        archive.extractall(tmp_path, filter="data")
    workspace = annot.open(tmp_path / "workspace")
    yield workspace
    workspace.db.dispose()


def test_the_release_opens_and_verifies(old, cli):
    gold = old.gold("v1")
    assert (len(gold), gold.attrs["sha256"], gold.toxic.sum()) == (40, SHA256, 18)
    cli.text(old, "gold", "verify", "v1")


def test_the_history_and_the_model_are_whole(old, cli):
    with old.db.connect() as db:
        assert (len(current_answers(db)), len(votes_in(db))) == (60, 99)
    status = cli.json(old, "status")
    assert status["platforms"]["xiaohongshu"]["labels"] == {"human": 40}
    assert status["platforms"]["xiaohongshu"]["items"] == len(
        cli.json(old, "search", "-p", "xiaohongshu", "--limit", 1000)["items"]
    )
    assert status["model"]["name"] == "v3"
    scored = old.predict(["你真垃圾", "拍得真好看"])
    assert scored.p_toxic.tolist() == pytest.approx([0.942, 0.095], abs=0.005)


def test_its_open_round_carries_on(old):
    tool = MemoryTool()
    assert tool.round(old).pushed == 7
    tool.answer_all()
    outcome = tool.round(old)
    assert (outcome.collected, outcome.round, outcome.state) == (7, 4, "started")
