"""The workspace's LLMs, joined to their keys and to the store."""

import asyncio
import os
import time
from collections.abc import Coroutine, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from annot.errors import AnnotError
from annot.files import read_text
from annot.panel.budget import Budget
from annot.panel.endpoint import Charge, Endpoint
from annot.panel.polling import run
from annot.panel.protocol import Vote
from annot.panel.responses import Reply
from annot.scheme.labels import LABEL_FIELDS
from annot.store import votes as store
from annot.values import now
from annot.workspace import Workspace

T = TypeVar("T")
NO_LLM = "No LLM is set up, so the aid model votes alone. Add one with `annot llm add`."
_LONGEST_REST = 0.05


def key_file(ws: Workspace, name: str) -> Path:
    return ws.private / f"llm-{name}.key"


def usable_key(key: str) -> bool:
    """Whether it can go into a header."""
    return key.isascii() and key.isprintable() and " " not in key


class Journal:
    """Stores votes, replies and charges as they arrive, in one transaction for all that are due."""

    def __init__(self, ws: Workspace, round_id: int | None) -> None:
        self._ws, self._round_id = ws, round_id
        self._votes: list[dict[str, Any]] = []
        self._replies: dict[str, dict[str, Any]] = {}
        self._charges: dict[str, dict[str, Any]] = {}
        self._flushes, self._next_flush = 0, 0.0

    def recall(self, key: str) -> Reply | None:
        if unsaved := self._replies.get(key):
            return Reply(unsaved["outcome"], unsaved["text"], cached=True)
        with self._ws.db.connect() as db:
            found = store.cached_reply(db, key)
        return Reply(found[0], found[1], cached=True) if found else None

    def keep(self, key: str, item: int, reply: Reply) -> None:
        row = {"key": key, "item_id": item, "outcome": reply.outcome, "text": reply.text}
        self._replies[key] = row

    def charge(self, charge: Charge) -> None:
        self._charges[charge.key] = {"round_id": self._round_id, **asdict(charge)}

    def vote(self, item: int, vote: Vote) -> None:
        self._votes.append(
            {
                "item_id": item,
                "round_id": self._round_id,
                "voter": vote.voter,
                "model": vote.model,
                **(vote.label.fields() if vote.label else dict.fromkeys(LABEL_FIELDS)),
                "abstention": vote.abstention,
                "confidence": vote.confidence,
                "reason": vote.reason,
                "shares": dict(vote.shares),
                "voted_at": now(),
            }
        )

    async def saved(self) -> None:
        if self._replies or self._charges:
            flushes = self._flushes
            await asyncio.sleep(self._next_flush - time.monotonic())  # Other calls join meanwhile.
            if self._flushes == flushes:
                self.flush()

    def flush(self) -> None:
        start = time.monotonic()
        with self._ws.db.begin() as db:
            store.save(db, self._votes, list(self._replies.values()), list(self._charges.values()))
        self._votes, self._replies, self._charges = [], {}, {}
        self._flushes += 1
        # A commit stalls every call, so the next one waits for as long as this one took.
        end = time.monotonic()
        self._next_flush = end + min(end - start, _LONGEST_REST)


class Llms:
    """The configured LLMs under one cap: a round's, or a fresh one for work outside any round."""

    def __init__(self, ws: Workspace, round_id: int | None, defaults: dict[str, Any]) -> None:
        """`defaults` are the request options that suit the work."""
        with ws.db.connect() as db:
            self._spent_before = store.cost_by_round(db).get(round_id, 0.0) if round_id else 0.0
        self.journal = Journal(ws, round_id)
        self.budget = Budget(ws.settings.panel.cap, self._spent_before)
        self.endpoints: list[Endpoint] = []
        for name, llm in ws.settings.panel.llms.items():
            try:
                key, fault = _key(ws, name, llm.key_env), None
            except AnnotError as error:
                key, fault = "", str(error)
            self.endpoints.append(Endpoint(name, llm, key, self.budget, self.journal, defaults))
            self.endpoints[-1].stopped = fault

    @property
    def cost(self) -> float:
        """What has been spent through this object."""
        return self.budget.spent - self._spent_before

    def run(self, calls: Sequence[Coroutine[Any, Any, T]]) -> list[T]:
        """Run the calls together, and store what they leave behind even if one of them raises."""

        async def together() -> list[T]:
            tasks = [asyncio.create_task(call) for call in calls]
            try:
                return await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
                for endpoint in self.endpoints:
                    await endpoint.close()
                self.journal.flush()

        return run(together())

    def remarks(self) -> list[str]:
        found = [f"{each.name} {each.stopped}." for each in self.endpoints if each.stopped]
        if self.budget.reached:
            found.append(
                f"The cap of {self.budget.cap:g} was reached, so some calls were not made. "
                "It is `cap` under [panel] in annot.toml."
            )
        return found


def _key(ws: Workspace, name: str, variable: str) -> str:
    if variable:
        key = os.environ.get(variable, "").strip()
        if not key:
            raise AnnotError(f"has no key. Set the environment variable {variable}")
    else:
        key = read_text(key_file(ws, name)).strip() if key_file(ws, name).exists() else ""
    if not usable_key(key):
        raise AnnotError("has a key with a space or a character that no key has. Copy it again")
    return key
