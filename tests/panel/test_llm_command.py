"""`annot llm`, and the panel inside real rounds."""

import io
import subprocess
import sys

import pytest

from annot.jobs.voters import check_llms
from annot.panel.presets import PRESETS
from annot.steps.lessons import lessons
from annot.store.votes import soft_labels
from annot.workspace import Workspace
from tests.people import MemoryTool, stock
from tests.services.llm import CLEAN, INSULT, NO_BALANCE, REFUSALS, error

KEY = "sk-0123456789abcdef"


def add(cli, ws, server, name, *options):
    return cli.text(ws, "llm", "add", name, "--model", "m", "--base-url", server.url, *options)


def test_every_preset_can_be_added_listed_and_removed(cli, ws):
    for name, preset in PRESETS.items():
        address = () if preset.base_url else ("--base-url", "https://example.invalid/openai/v1/")
        cli.text(ws, "llm", "add", name, "--model", "m", "--key-env", "SOME_KEY", *address)
    listed = {llm["name"]: llm for llm in cli.json(ws, "llm", "list")["llms"]}
    assert list(listed) == list(PRESETS)
    assert listed["deepseek"]["options"] == {"thinking": {"type": "disabled"}}
    assert (listed["deepseek"]["price_in"], listed["ollama"]["price_in"]) == (None, 0)
    help_text = cli.text(None, "llm", "add", "--help")
    for name in PRESETS:
        assert name in help_text
        cli.text(ws, "llm", "remove", name)
    assert "No LLM is set up" in cli.text(ws, "llm", "list")


def test_openai_is_told_to_keep_nothing_also_when_a_model_rejects_the_rest(cli, ws, llm_server):
    complaints = {
        "reasoning_effort": "Unrecognized request argument supplied: reasoning_effort",
        "temperature": "Unsupported value: 'temperature'. Restore its default.",
    }

    def respond(request):
        return next((error(400, why) for k, why in complaints.items() if k in request.body), CLEAN)

    add(cli, ws, server := llm_server(respond), "openai")
    assert check_llms(Workspace(ws.path))[0][1]
    assert [request.body["store"] for request in server.requests] == [False] * 3


def test_a_key_reaches_its_endpoint_and_nothing_else(cli, ws, llm_server, monkeypatch):
    server = llm_server(lambda request: error(400, f"bad {request.headers['authorization']}"))
    monkeypatch.setattr(sys, "stdin", io.StringIO(f" {KEY}\r\n"))
    monkeypatch.setenv("MY_KEY", KEY.upper())
    shown = add(cli, ws, server, "typed", "--ask-key") + add(
        cli, ws, server, "named", "--key-env", "MY_KEY"
    )
    shown += str(check_llms(Workspace(ws.path))) + cli.text(ws, "llm", "list", "--json")
    sent = {request.headers["authorization"] for request in server.requests}
    assert sent == {f"Bearer {KEY}", f"Bearer {KEY.upper()}"}
    assert "bad Bearer [key]" in shown and KEY not in shown.lower()

    def holders():
        return [
            p for p in ws.path.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes().lower()
        ]

    [file] = holders()
    assert (file.parent, file.stat().st_mode & 0o777) == (ws.private, 0o600)
    cli.text(ws, "llm", "remove", "typed")
    assert holders() == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mine"], "--base-url"),
        (["azure"], "RESOURCE"),
        (["deepseek"], "needs a key"),
        (["mine", "--preset", "nope"], "no preset"),
        (["deepseek", "--key-env", KEY], "name of a variable"),
        (["mine", "--base-url", "localhost:8000"], "must look like"),
        (["mine", "--base-url", f"https://example.invalid/v1?key={KEY}"], "no query"),
        (["aid", "--preset", "vllm"], "not 'aid'"),
        (["../up", "--preset", "vllm"], "an LLM's name"),
        (["openai", "--price-in", "1"], "both price_in and price_out"),
        (["vllm", "--concurrency", "0"], "concurrency"),
    ],
)
def test_a_bad_llm_is_refused_and_changes_nothing(cli, ws, monkeypatch, arguments, message):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    before = (ws.path / "annot.toml").read_text()
    said = cli.error(ws, "llm", "add", *arguments, "--model", "m")
    assert message in said and KEY not in said
    assert (ws.path / "annot.toml").read_text() == before


def test_a_cap_needs_prices(cli, ws):
    with ws.editing_settings() as settings:
        settings["panel"] = {"cap": 5}
    assert "a cap needs price_in" in cli.error(ws, "llm", "add", "openai", "--model", "m")


def test_doctor_says_what_is_wrong_with_each_llm(ws, llm_server):
    llm_server().join(ws, "sound")
    llm_server().join(ws, "keyless", key_env="NOT_SET_ANYWHERE")
    llm_server(lambda _: NO_BALANCE["zhipu"]).join(ws, "broke")
    llm_server(lambda _: REFUSALS["zhipu"]).join(ws, "strict")
    llm_server(lambda _: error(401, "Incorrect key sk-01***def")).join(ws, "denied")
    too_long = error(400, "The request exceeds the context", type="exceed_context_size_error")
    llm_server(lambda _: too_long).join(ws, "small")
    found = {name: (ok, detail) for name, ok, detail in check_llms(ws)}
    assert [name for name, (ok, _) in found.items() if ok] == ["sound"]
    causes = {
        "keyless": "NOT_SET_ANYWHERE",
        "broke": "balance",
        "strict": "refuses",
        "denied": "401",
        "small": "guide = false",
    }
    assert all(cause in found[name][1] for name, cause in causes.items())
    assert "sk-" not in found["denied"][1]


def test_rounds_teach_the_panel_and_the_list_reports_on_it(cli, any_ws, llm_server):
    good = llm_server(lambda request: INSULT if "垃圾" in request.comment else CLEAN)
    good.join(any_ws, "good", price_in=1, price_out=2)
    llm_server(lambda _: {**CLEAN, "concept": "toxic_irony"}).join(any_ws, "lax")
    stock(any_ws, 200)
    tool = MemoryTool()
    tool.play(any_ws, size=60)
    with any_ws.db.connect() as db:
        learnt = lessons(db)
    assert learnt and all(set(lesson.votes) == {"aid", "good", "lax"} for lesson in learnt)
    voters = {voter["name"]: voter for voter in cli.json(any_ws, "llm", "list")["voters"]}
    agreed = voters["good"]["agreement"]["toxic"]
    assert (agreed["count"], agreed["total"], agreed["value"]) == (len(learnt), len(learnt), 1)
    assert voters["good"]["spending"]["cost"] == pytest.approx(len(good.requests) * 0.0011)
    assert voters["lax"]["caught"]["count"] == 0
    assert voters["lax"]["violations"] == {"toxic_irony": voters["lax"]["refused"]["total"]}
    assert "toxic_irony" in cli.text(any_ws, "llm", "list")

    tool.round(any_ws, size=60)
    with any_ws.db.connect() as db:
        soft = soft_labels(db)
    assert soft and all(item.split == "train" for item, _, _ in soft)
    assert all((p_toxic > 0.5) == ("垃圾" in item.text) for item, _, p_toxic in soft)


def test_openai_is_imported_only_to_send_a_request():
    script = "import sys, annot.round, annot.jobs.voters; sys.exit('openai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
