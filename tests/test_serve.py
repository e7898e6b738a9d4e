"""`annot serve` as a real process on loopback."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import openai
import pytest

import annot
from annot.jobs import desk
from annot.jobs.creating import create_workspace
from annot.steps.learn import learn, use
from annot.store.desk import Filter
from tests.people import MemoryTool, comments, stock, truth

ABUSE, KIND = "你真垃圾，滚出去，脑残", "今天的晚霞真好看，谢谢分享"
TOKEN = "a-long-enough-token"


@contextmanager
def serving(ws, token=""):
    command = [sys.executable, "-m", "annot", "serve", "--port", "0", "--json", "-w", ws.path]
    environment = {**os.environ, "ANNOT_SERVE_TOKEN": token}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    ws = create_workspace(tmp_path_factory.mktemp("served") / "ws", aid="linear")
    with ws.editing_settings() as settings:
        settings["serve"] = {"max_body": 100_000, "max_batch": 20, "feedback_per_minute": 10}
    stock(ws)
    return ws


@pytest.fixture(scope="module")
def api(served):
    with serving(served) as client:
        yield client


def judge(api, *comments, **fields):
    return api.post("/v1/comments", json={"comments": comments, **fields})


def test_each_comment_gets_dimensions_a_grade_spans_and_an_action(api, served):
    reply = judge(api, "😀" + ABUSE, {"text": KIND, "post": "晚霞"}, "", platform="小红书")
    toxic, clean, _ = reply.json()["results"]
    policy = served.pipelines["xiaohongshu"].policy
    assert toxic["toxic"]
    assert toxic["action"] == getattr(policy, toxic["grade"])
    assert toxic["dimensions"]["type"] == "A1"
    assert sum(toxic["probabilities"]["type"].values()) == pytest.approx(1, abs=1e-4)
    assert "脑残" in [span["term"] for span in toxic["spans"]]
    assert all(("😀" + ABUSE)[s["start"] : s["end"]] == s["text"] for s in toxic["spans"])
    assert (clean["grade"], clean["action"], clean["reason"]) == ("non_toxic", "allow", "")
    assert judge(api).json()["results"] == []


def test_the_official_openai_client_works_unchanged(api):
    client = openai.OpenAI(base_url=str(api.base_url.join("/v1")), api_key="none")
    toxic, clean = client.moderations.create(
        input=[ABUSE, KIND], model="omni-moderation-latest"
    ).results
    assert (toxic.flagged, toxic.categories.harassment, toxic.categories.sexual) == (
        True,
        True,
        False,
    )
    assert toxic.category_scores.harassment > clean.category_scores.harassment
    assert toxic.category_applied_input_types.self_harm == []
    assert not clean.flagged
    type(toxic).model_validate(toxic.to_dict())
    assert client.moderations.create(input=[{"type": "text", "text": ABUSE}]).results[0].flagged
    with pytest.raises(openai.BadRequestError, match="only text"):
        client.moderations.create(input=[{"type": "image_url", "image_url": {"url": "data:,"}}])


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"comments": ["好"] * 21}, 413, "20 comments at most"),
        ({"comments": ["a" * 200_000]}, 413, "100,000 bytes at most"),
        ({"comments": ["a" * 20_001]}, 400, "at most 20000 characters"),
        ({"comments": ["好"], "platform": "myspace"}, 400, "no platform 'myspace'"),
        ({"texts": ["好"]}, 400, "texts: no such field"),
        ({"comments": ["\ud800"]}, 400, "comments.0"),
        ({"comments": [5]}, 400, "comments.0"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(api, body, status, message):
    headers = {"Content-Type": "application/json"}
    reply = api.post("/v1/comments", content=json.dumps(body), headers=headers)
    assert reply.status_code == status
    assert message in reply.json()["error"]["message"]


def test_a_body_of_undeclared_length_is_cut_off_too(api):
    assert api.post("/v1/comments", content=iter([b" " * 60_000] * 2)).status_code == 413


@pytest.mark.parametrize("headers", [{"Host": "site.example"}, {"Origin": "https://site.example"}])
def test_another_sites_page_cannot_use_a_server_without_a_token(api, headers):
    assert api.post("/v1/feedback", json={"comments": ["好"]}, headers=headers).status_code == 403


def test_a_new_model_is_taken_up_without_dropping_a_request(api, served):
    first = api.get("/health").json()["model"]
    for found in desk.search(served, Filter(), 3):
        desk.decide(served, found.id, list(truth(found.text)))

    def call_until_the_model_changes(text):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            reply = judge(api, text).raise_for_status().json()
            assert [result["toxic"] for result in reply["results"]] == [text == ABUSE]
            if reply["model"] != first:
                return reply["model"]
            time.sleep(0.02)
        return first

    with ThreadPoolExecutor(4) as clients:
        seen = clients.map(call_until_the_model_changes, [ABUSE, KIND] * 2)
        promoted = use(served, learn(served).version)
        assert set(seen) == {f"{promoted.name} (linear)"}


def test_a_toxic_comment_is_kept_from_the_feed_and_text_stays_text(api, served, page):
    markup = "谢谢分享，真好看 <img src=x onerror=alert(1)>"
    page.goto(str(api.base_url))
    page.get_by_label("评论", exact=True).fill(markup)
    page.get_by_role("button", name="发布").click()
    page.locator("#feed li").wait_for()
    page.get_by_label("评论", exact=True).fill(ABUSE + "<img src=x>")
    page.keyboard.press("Control+Enter")
    page.get_by_text("这条评论没有发布").wait_for()
    assert "人身攻击" in page.get_by_role("alert").inner_text()
    assert page.locator("#feed li").all_inner_texts() == [markup]
    assert page.locator("img").count() == 0
    page.get_by_role("button", name="申请人工复核").click()
    page.get_by_text("已提交人工复核").wait_for()
    assert len(desk.search(served, Filter(text=ABUSE))) == 1


def test_feedback_joins_the_next_round_unlabelled_and_is_limited(api, served):
    texts = ["这句被误判了，其实没有恶意", "阴阳怪气却没被拦住", "拿不准的第三句话"]
    reply = api.post("/v1/feedback", json={"comments": texts, "platform": "xhs"})
    assert reply.status_code == 202
    assert [desk.show(served, item)["label"] for item in reply.json()["items"]] == [None] * 3
    tool = MemoryTool()
    assert tool.round(served).routed.selected["feedback"] == 3
    assert set(texts) <= {task.item.text for task in tool.tasks("annotator")}
    flood = api.post("/v1/feedback", json={"comments": ["好"] * 15})
    assert flood.status_code == 429
    assert int(flood.headers["Retry-After"]) > 0


def test_any_other_address_needs_a_token_and_a_token_is_enforced(served, cli):
    assert "needs a token" in cli.error(served, "serve", "--host", "0.0.0.0")
    with serving(served, TOKEN) as api:
        assert judge(api, KIND).status_code == 401
        api.headers["Authorization"] = "Bearer wrong"
        assert judge(api, KIND).status_code == 401
        api.headers["Authorization"] = f"Bearer {TOKEN}"
        assert judge(api, KIND).status_code == 200


def test_a_known_thread_bears_on_the_verdict_here_and_in_python(ws, cli, tmp_path):
    # The text tells nothing: three threads are abusive, and three are calm.
    rows = (f"{text[:14]},n{at % 6},{int(at % 6 < 3)}" for at, text in enumerate(comments(240)))
    (tmp_path / "threads.csv").write_text("\n".join(["text,thread,toxic", *rows]), "utf-8")
    cli.json(ws, "import", tmp_path / "threads.csv", "--platform", "weibo")
    learn(ws)
    threads = ["n0", "", "n5"]
    with serving(ws) as api:
        reply = judge(api, *({"text": KIND, "thread": t} for t in threads), platform="weibo")
    abusive, unknown, calm = (verdict["p_toxic"] for verdict in reply.json()["results"])
    assert abusive > unknown > calm
    scored = annot.open(ws.path).predict([KIND] * 3, "weibo", threads)
    assert scored.p_toxic.tolist() == pytest.approx([abusive, unknown, calm], abs=1e-4)
