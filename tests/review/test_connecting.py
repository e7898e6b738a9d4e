"""Using a server that the team runs itself."""

import io
import signal

import pytest

from annot.errors import AnnotError
from annot.jobs.connecting import server_address
from annot.jobs.creating import create_workspace
from annot.review.protocol import Queue, Task
from annot.steps.tool import check_tool, review_tool
from annot.values import Item
from annot.workspace import Workspace
from tests.services.label_studio import OWNER, free_port

ALICE = Queue("alice")


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        (" http://label.example:8000/ ", "http://label.example:8000"),
        ("https://label.example/zh/projects/3/dataset?limit=10", "https://label.example"),
        ("https://example.org/studio/user/login/", "https://example.org/studio"),
    ],
)
def test_any_page_of_a_server_gives_its_address(typed, address):
    assert server_address(typed) == address


@pytest.mark.parametrize("typed", ["label.example", "ftp://x", "http://me:hunter2@x", "http://x:y"])
def test_anything_else_is_refused_without_repeating_it(typed):
    with pytest.raises(AnnotError, match="address in full") as refusal:
        server_address(typed)
    assert "hunter2" not in str(refusal.value)


def test_connecting_to_doccano_checks_the_login_and_shows_no_password(
    ws, cli, stock_server, monkeypatch
):
    url, password = stock_server.url, stock_server.login.password
    monkeypatch.setattr("sys.stdin", io.StringIO())
    assert "Set ANNOT_DOCCANO_PASSWORD" in cli.error(ws, "doccano", "connect", url)
    monkeypatch.setenv("ANNOT_DOCCANO_PASSWORD", "wrong")
    assert "does not accept that password" in cli.error(ws, "doccano", "connect", url)
    monkeypatch.setenv("ANNOT_DOCCANO_PASSWORD", password)
    assert "Check its address" in cli.error(ws, "doccano", "connect", f"{url}/elsewhere")
    assert Workspace(ws.path).settings.review.url == ""

    done = cli.run(ws, "doccano", "connect", f"{url}/zh/projects")

    assert password not in done.stdout + done.stderr + (ws.path / "annot.toml").read_text()
    status = cli.json(ws, "doccano", "status")
    assert (status["url"], status["running"], status["managed"]) == (url, True, False)
    assert "uses the server at" in cli.error(ws, "doccano", "up")


def test_a_server_that_is_down_gives_a_clear_message(ws):
    with ws.editing_settings() as settings:
        settings["review"] = {"url": (url := f"http://127.0.0.1:{free_port()}")}
    with review_tool(ws) as tool:
        with tool.ledger.editing() as entries:
            entries.username = entries.password = "admin"
        with pytest.raises(AnnotError, match=f"Doccano at {url} does not answer"):
            tool.pull(ALICE)


def test_workspaces_share_a_server_and_leave_each_others_accounts_alone(
    ws, tmp_path, doccano, use_doccano
):
    other = create_workspace(tmp_path / "other", aid="linear")
    use_doccano(other)
    with review_tool(ws) as first, review_tool(other) as second:
        for tool, key in ((first, "a"), (second, "b")):
            tool.prepare(ALICE, ws.scheme, "")
            tool.push(ALICE, [Task(key, Item("你好"))])

        assert [held.key for tool in (first, second) for held in tool.pull(ALICE)] == ["a", "b"]
        assert second.password("alice") is None
        with pytest.raises(AnnotError, match="did not make"):
            second.password("alice", reset=True)
        second.revoke("alice")
    assert [item.key for item in doccano.person("alice").items()] == ["a"]


def test_a_kill_while_preparing_leaves_one_account_and_one_project(ws, doccano):
    with review_tool(ws) as tool:
        tool.prepare(ALICE, ws.scheme, "")
        password = tool.password("alice")
        with tool.ledger.editing() as entries:  # As it stood before each reply came.
            entries.accounts["alice"].id, entries.projects = None, {}

        assert not tool.prepare(ALICE, ws.scheme, "")
        assert tool.password("alice") == password
    assert len(doccano.person("alice").call("list_projects")) == 1


def test_answers_survive_the_renaming_of_an_account(ws, doccano):
    with review_tool(ws) as tool:
        tool.prepare(ALICE, ws.scheme, "")
        tool.push(ALICE, [Task("k", Item("你好"))])
        alice = doccano.person("alice")
        alice.answer(alice.items()[0], ["clean"])
        alice.call("update_current_user_details", username="alicia")

        tool.prepare(ALICE, ws.scheme, "")
        assert [held.confirmed for held in tool.pull(ALICE)] == [True]


def test_an_upload_that_waited_for_a_stopped_worker_never_lands(
    ws, stock_doccano, stock_server, monkeypatch
):
    work = [Task("k", Item("你好"))]
    with review_tool(ws) as tool:
        tool.prepare(ALICE, ws.scheme, "")
        stock_server.worker.send_signal(signal.SIGSTOP)
        try:
            with monkeypatch.context() as patch, pytest.raises(AnnotError, match="doccano task"):
                patch.setattr("annot.review.doccano.api.PATIENCE", 0.2)
                tool.push(ALICE, work)
            assert tool.pull(ALICE) == []
        finally:
            stock_server.worker.send_signal(signal.SIGCONT)
        tool.push(ALICE, work)
    assert [item.key for item in stock_doccano.admin.items("alice")] == ["k"]


@pytest.mark.parametrize("kind", ["personal", "legacy"])
def test_label_studio_takes_either_kind_of_token(ws, cli, label_studio_server, monkeypatch, kind):
    url, token = label_studio_server.url, label_studio_server.tokens[kind]
    monkeypatch.setenv("ANNOT_LABEL_STUDIO_TOKEN", token[:-6] + "abcdef")
    assert "does not accept the token" in cli.error(ws, "label-studio", "connect", url)
    monkeypatch.setenv("ANNOT_LABEL_STUDIO_TOKEN", f"{token}\n")

    assert cli.json(ws, "label-studio", "connect", url) == {"url": url}

    connected = Workspace(ws.path)
    assert token not in (ws.path / "annot.toml").read_text()
    assert check_tool(connected) == (True, f"Label Studio answers at {url}")
    with review_tool(connected) as tool:
        tool.prepare(ALICE, ws.scheme, "")
        assert list(tool.push(ALICE, [Task("k", Item("你好"))])) == ["k"]


def test_an_existing_label_studio_account_is_used_and_left_alone(ws, label_studio):
    queue, owner = Queue(OWNER), label_studio.admin
    with review_tool(ws) as tool:
        tool.prepare(queue, ws.scheme, "")
        tool.push(queue, [Task("k", Item("你好"))])
        assert tool.password(OWNER) is None
        with pytest.raises(AnnotError, match="did not make"):
            tool.password(OWNER, reset=True)
        tool.revoke(OWNER)
        owner.answer(owner.items(OWNER)[0], ["clean"])
        assert [(held.codes, held.seconds) for held in tool.pull(queue)] == [(("clean",), 4.5)]


@pytest.mark.parametrize("url", ["localhost:8000", "http://127.0.0.1:eight", "http://a:secret@b"])
def test_a_mistyped_address_in_the_settings_is_named_and_not_repeated(ws, cli, url):
    (ws.path / "annot.toml").write_text(f'[review]\nurl = "{url}"\n')
    message = cli.error(ws, "status")
    assert "review.url" in message and "secret" not in message
