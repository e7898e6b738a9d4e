"""Faults come from a scripted server. Only the last test talks to a real one."""

import asyncio
import subprocess
import sys
import threading
import time
from collections import Counter
from dataclasses import replace

import pytest
from sqlalchemy import event

from annot.scheme.labels import Label
from annot.store.votes import cost_by_round, spending_by_voter
from tests.panel.batches import Batch, configure
from tests.services.llm import (
    CLEAN,
    INSULT,
    MALFORMED,
    NO_BALANCE,
    PASSING,
    REFUSALS,
    SMALL_MODEL,
    UNTIDY,
    Response,
    completion,
    error,
)

pytestmark = pytest.mark.usefixtures("undecided_aid")
PRICED = {"price_in": 100, "price_out": 200}
CALL = 0.11
"""What the scripted server's usual token counts cost at those prices."""


def outcomes(ws, llm_server, table):
    """Each response's vote, by its name, and how often each was asked for."""
    server = llm_server(lambda request: table.get(request.comment, CLEAN)).join(ws)
    batch = Batch(ws, list(table))
    result = batch.annotate()
    names = dict(zip(batch.ids, table, strict=True))
    asked = Counter(request.comment for request in server.requests)
    return result, {names[vote.item]: vote for vote in batch.votes()}, asked


def test_every_kind_of_refusal_is_an_abstention_that_is_not_retried(ws, llm_server):
    result, votes, asked = outcomes(ws, llm_server, REFUSALS)
    assert {name: v.abstention for name, v in votes.items()} == dict.fromkeys(REFUSALS, "refused")
    assert {asked[name] for name in REFUSALS} == {1}
    assert (result.refused, result.failed) == (len(REFUSALS), 0)
    assert all(suggestion.refused for suggestion in result.suggestions.values())


def test_an_untidy_answer_reads_like_a_tidy_one(any_ws, llm_server):
    broken = completion('{"toxic": true, "type": "A1 人身攻击/辱骂", "intensity": "b2", '
        '"target": "特定个人", "intent": "D2", "concept": "无", "confidence": "90%", '
        '"reason": "半个\\ud83d\\u0000"}')  # fmt: skip
    table = {**UNTIDY, "loose values": broken}
    _, votes, _ = outcomes(any_ws, llm_server, table)
    expected = (Label(True, "A1", "B2", "C1", "D2"), 0.9)
    assert {n: (v.label, v.confidence) for n, v in votes.items()} == dict.fromkeys(table, expected)


def test_a_malformed_answer_is_no_vote_and_the_lead_is_told(ws, llm_server):
    result, votes, _ = outcomes(ws, llm_server, MALFORMED)
    assert {n: v.abstention for n, v in votes.items()} == dict.fromkeys(MALFORMED, "malformed")
    assert "gave no valid label" in " ".join(result.remarks)


def test_a_passing_fault_is_retried(ws, llm_server):
    faults = dict(PASSING)
    llm_server(lambda request: faults.pop(request.comment, CLEAN)).join(ws, timeout=1.5)
    batch = Batch(ws, list(PASSING))
    result = batch.annotate()
    assert not faults
    assert [vote.label for vote in batch.votes()] == [Label(False)] * len(PASSING)
    assert (result.calls, result.failed) == (len(PASSING), 0)


def test_a_rate_limit_is_waited_out_for_as_long_as_the_provider_says(ws, llm_server):
    replies = [CLEAN, replace(error(429), headers={"Retry-After": "1"})]
    server = llm_server(lambda _: replies.pop()).join(ws)
    assert Batch(ws, 1).annotate().failed == 0
    assert server.requests[1].at - server.requests[0].at >= 1


def test_an_empty_balance_stops_that_provider_and_no_other(ws, llm_server):
    broke = {
        name: llm_server(lambda _, response=response: response).join(ws, name, concurrency=1)
        for name, response in NO_BALANCE.items()
    }
    llm_server().join(ws, "sound")
    batch = Batch(ws, 10)
    result = batch.annotate()
    assert {len(server.requests) for server in broke.values()} == {1}
    assert all(f"{name} is out of balance. Top it up." in result.remarks for name in broke)
    assert [vote.voter for vote in batch.votes()] == ["sound"] * 10
    broke["zhipu"].respond = lambda _: CLEAN
    assert batch.annotate().calls == 10


def test_a_provider_that_is_down_is_given_up_and_the_next_is_asked(ws, llm_server):
    llm_server().join(ws, "cheap", price_in=0, price_out=0).stop()
    llm_server().join(ws, "dear", **PRICED)
    batch = Batch(ws, 60, "lexicon")
    result = batch.annotate()
    assert [vote.voter for vote in batch.votes() if vote.label] == ["dear"] * 60
    assert result.failed < 20
    assert "cheap kept failing: it could not be reached" in result.remarks[0]


def test_rejected_parameters_are_dropped_but_the_length_limit_stays(ws, llm_server):
    complaints = {
        "temperature": "invalid temperature: only 1 is allowed for this model",
        "response_format": "json_object is not available",
        "enable_thinking": "Unrecognized request argument supplied: enable_thinking",
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
    }

    def respond(request):
        return next((error(400, why) for k, why in complaints.items() if k in request.body), CLEAN)

    server = llm_server(respond).join(ws, options={"enable_thinking": False, "seed": 1})
    assert Batch(ws, 20).annotate().failed == 0
    assert set(server.requests[-1].body) == {"model", "messages", "seed", "max_completion_tokens"}


@pytest.mark.parametrize(
    ("offends", "dropped"),
    [("参考示例：", "the similar examples"), ("边界案例", "the guide and the examples")],
)
def test_a_prompt_that_is_refused_itself_is_cut_down(ws, llm_server, offends, dropped):
    def respond(request):
        return REFUSALS["deepseek"] if offends in request.system + request.user else CLEAN

    server = llm_server(respond).join(ws)
    result = Batch(ws, 40).annotate()
    assert result.refused == 0
    assert f"asked without {dropped}" in result.remarks[0]
    assert len(server.requests) <= 40 + 8 + 2


def test_concurrency_and_rate_are_limited_per_provider(ws, llm_server):
    narrow = llm_server(delay=0.1).join(ws, "narrow", concurrency=3)
    slow = llm_server().join(ws, "slow", per_minute=600)
    Batch(ws, 12).annotate()
    assert narrow.most_active == 3
    assert slow.requests[-1].at - slow.requests[2].at >= 0.7


def test_the_cap_holds_across_providers_and_runs(ws, llm_server):
    servers = [llm_server(delay=0.01).join(ws, name, concurrency=32, **PRICED) for name in "ab"]
    configure(ws, cap=5)
    batch = Batch(ws, 60)
    first, again = batch.annotate(), batch.annotate()
    billed = CALL * sum(len(server.requests) for server in servers)
    assert 3.5 < billed <= 5
    assert (first.cost, again.cost) == (pytest.approx(billed), 0)
    assert len(first.suggestions) == 60
    assert first.suggestions == again.suggestions
    assert "The cap of 5 was reached" in first.remarks[0]


def test_under_a_cap_a_reply_and_the_next_charge_are_saved_together(ws, llm_server):
    llm_server().join(ws, concurrency=1, **PRICED)
    configure(ws, cap=100)
    batch, commits = Batch(ws, 20), []
    event.listen(ws.db, "commit", commits.append)
    assert batch.annotate().calls == 20 < len(commits) < 30


def test_on_a_slow_disk_many_calls_share_each_transaction(ws, llm_server):
    llm_server(delay=0.05).join(ws, concurrency=32, **PRICED)
    configure(ws, cap=1000)
    batch, commits = Batch(ws, 300), []
    event.listen(ws.db, "commit", lambda _: commits.append(time.sleep(0.02)))
    assert batch.annotate().calls == 300 > 3 * len(commits)


def test_a_reply_that_states_no_usage_is_charged_at_the_most_it_can_cost(ws, llm_server):
    silent = Response(200, {"choices": completion(CLEAN).body["choices"]})
    server = llm_server(lambda _: silent).join(ws, **PRICED)
    cost = Batch(ws, 1).annotate().cost
    [request] = server.requests
    assert cost > (len((request.system + request.user).encode()) * 100 + 1024 * 200) / 1e6


def test_a_repeated_round_costs_nothing_until_the_prompt_or_the_model_changes(any_ws, llm_server):
    server = llm_server(lambda _: INSULT).join(any_ws, **PRICED)
    batch = Batch(any_ws, ["你真垃圾", "你真垃圾", "真烦人"])

    def next_round():
        with any_ws.db.begin() as db:
            batch.restart(db)
        return batch.annotate()

    first = batch.annotate()
    assert (first.calls, first.cached, first.cost) == (2, 1, pytest.approx(2 * CALL))
    for repeat in (batch.annotate(), next_round()):
        assert (repeat.calls, repeat.cached, repeat.cost) == (0, 3, 0)
        assert repeat.suggestions == first.suggestions
    server.join(any_ws, **PRICED, concurrency=1, timeout=5)
    assert next_round().calls == 0
    for change in ({"model": "other"}, {"options": {"temperature": 1}}, {"max_tokens": 99}):
        server.join(any_ws, **PRICED, **change)
        assert next_round().calls == 2
    any_ws.guide_path().write_text(any_ws.guide() + "\n## 补充\n\n新规则", encoding="utf-8")
    assert next_round().calls == 2


def test_a_kill_repeats_no_finished_call_and_hides_no_spending(ws, llm_server):
    stuck = threading.Event()

    def respond(_request):
        if len(server.requests) == 14:
            stuck.set()
        return PASSING["time-out"] if 10 < len(server.requests) <= 14 else CLEAN

    server = llm_server(respond).join(ws, concurrency=4, **PRICED)
    configure(ws, cap=100)
    batch = Batch(ws, 20)
    script = f"""
from annot.steps import annotate
from annot.aid.protocol import Label, Prediction
from annot.store.rounds import batch_of
from annot.workspace import Workspace
annotate.predict = lambda ws, items: [Prediction(Label(False), 0.49, dict())] * len(items)
ws = Workspace({str(ws.path)!r})
with ws.db.connect() as db:
    batch = batch_of(db, {batch.round})
annotate.pre_annotate(ws, {batch.round}, batch)
"""
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        try:
            assert stuck.wait(120)
        finally:
            process.kill()
    result = batch.annotate()
    assert (result.cached, result.calls, len(server.requests)) == (10, 10, 24)
    with ws.db.connect() as db:
        assert cost_by_round(db)[batch.round] > 24 * CALL


def test_it_runs_inside_a_notebooks_event_loop(ws, llm_server):
    llm_server().join(ws)

    async def cell():
        return Batch(ws, 2).annotate()

    assert asyncio.run(cell()).calls == 2


def test_a_real_server_is_understood(ws, real_llm):
    llm = {"base_url": real_llm, "model": SMALL_MODEL, "max_tokens": 12, "timeout": 300}
    configure(ws, llms={"smol": {**llm, "guide": False}})
    batch = Batch(ws, ["你真垃圾"])
    result = batch.annotate()
    [vote] = batch.votes()
    # A model this small writes anything, but what it writes must arrive and be paid for.
    assert vote.abstention != "failed", vote.reason
    assert list(result.suggestions) == batch.ids
    with ws.db.connect() as db:
        spent = spending_by_voter(db)["smol"]
    assert spent.input_tokens > 100 and 0 < spent.output_tokens <= 12
    assert batch.annotate().calls == 0
