"""Rounds that are killed at seeded random moments, against a real Doccano and each database.

`ANNOT_KILL_ROUNDS` and `ANNOT_KILL_SEED` make the same test longer or different, and `-s` shows
how many kills it took.
"""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from annot.store.answers import current_answers
from annot.store.assignments import live_assignments
from annot.store.labels import labelled
from annot.store.rounds import latest_round
from tests.people import CLEAN, INSULT, hire, stock, truth
from tests.services import llm

ROUNDS = int(os.environ.get("ANNOT_KILL_ROUNDS", "2"))
SEED = int(os.environ.get("ANNOT_KILL_SEED", "0"))


@pytest.fixture(scope="module")
def attempt():
    """`attempt(ws, moment, **options)` runs a round, and tells whether it lived to the end."""
    command = [sys.executable, Path(__file__).with_name("killed_rounds.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as driver:

        def run(ws, moment, **options):
            print(json.dumps([str(ws.path), moment, options]), file=driver.stdin, flush=True)
            code = int(driver.stdout.readline())
            assert code in (0, -signal.SIGKILL)
            return code == 0

        yield run


def test_a_killed_round_loses_nothing_and_repeats_nothing(any_ws, use_doccano, llm_server, attempt):
    ws, rng = any_ws, Random(SEED)
    stock(ws, 60 * ROUNDS)
    hire(ws, "an", "bo", adjudicator="judge")
    with ws.editing_settings() as settings:
        settings["team"] = {"second_opinions": 0}
    server = llm_server(lambda request: llm.INSULT if "垃圾" in request.comment else llm.CLEAN)
    server.join(ws, concurrency=1)
    an, bo, judge = map(use_doccano(ws).person, ("an", "bo", "judge"))
    said, kills = {}, 0

    def survive():
        """Run the round until it lives to the end, and return what then waits in Doccano."""
        nonlocal kills
        moment = 0
        # A run redoes little of the last one's work, so the moment need only creep forward.
        while not attempt(ws, (moment := moment + rng.randint(1, 4)), size=10, seed=SEED):
            kills += 1
        with ws.db.connect() as db:
            due = [a.key for a in live_assignments(db) if a.state == "open"]
        held = [(who, item) for who in (an, bo, judge) for item in who.items(None, who is judge)]
        waiting = [(who, item) for who, item in held if not item.confirmed]
        assert sorted(item.key for _, item in waiting) == sorted(due) != []
        return waiting

    for number in range(1, ROUNDS + 1):
        for adjudicating in (False, True):
            for who, item in survive():
                assert (who is judge) == adjudicating and (who.name, item.text) not in said
                codes = truth(item.text)
                if who is bo and ("an", item.text) in said:
                    codes = CLEAN if codes == INSULT else INSULT
                who.answer(item, codes)
                said[who.name, item.text] = codes
            with ws.db.connect() as db:
                assert latest_round(db, "xiaohongshu").number == number

    assert attempt(ws, 0, collect_only=True)
    with ws.db.connect() as db:
        labels = {one.item.text: one.label.codes for one in labelled(db, ["human"])}
        assert labels == {text: truth(text) for _, text in said}
        assert len(current_answers(db)) == len(said)
    print(f"{ROUNDS} rounds, {kills} kills, {len(said)} answers")
    assert kills >= 4 * ROUNDS
    # Only a call that was in flight at a kill may be made again.
    calls = Counter(request.comment for request in server.requests)
    assert len(calls) >= 3 * ROUNDS
    assert calls.total() - len(calls) <= kills
