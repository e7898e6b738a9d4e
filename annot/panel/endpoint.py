"""Calls to one LLM: its limits, the cap, retries, the cache, and when to give up on it."""

from __future__ import annotations

import asyncio
import hashlib
import json
import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol
from uuid import uuid4

from annot.panel.budget import Budget
from annot.panel.responses import Reading, Reply, adapted
from annot.settings.panel import LlmSettings

if TYPE_CHECKING:
    from annot.panel.transport import Line

FIRST_PAUSE = 0.5
"""Seconds before the first retry. Each further one waits twice as long."""
_LONGEST_PAUSE = 60
_TRIES = {"retry": 3, "wait": 8}
_TEMPLATE_TOKENS = 100
"""What a chat template may add to the messages."""


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str
    user: str

    def __str__(self) -> str:
        return f"[system]\n{self.system}\n\n[user]\n{self.user}"


@dataclass(frozen=True, slots=True)
class Charge:
    key: str
    voter: str
    input_tokens: int
    output_tokens: int
    cost: float


class Ledger(Protocol):
    """Where replies and charges outlive the process."""

    def recall(self, key: str) -> Reply | None:
        """A reply that was kept, whether or not it is saved yet."""

    def keep(self, key: str, item: int, reply: Reply) -> None: ...

    def charge(self, charge: Charge) -> None:
        """Record a charge, in place of any with the same key."""

    async def saved(self) -> None:
        """Return once everything recorded so far would survive a kill."""


class Endpoint:
    def __init__(
        self,
        name: str,
        llm: LlmSettings,
        key: str,
        budget: Budget,
        ledger: Ledger,
        defaults: dict[str, Any],
    ) -> None:
        """`defaults` are request options, which the LLM's own settings override."""
        self.name, self.llm = name, llm
        self.stopped: str | None = None
        """Why no more requests are sent."""
        self._places = asyncio.Semaphore(llm.concurrency)
        self._key, self._budget, self._ledger = key, budget, ledger
        self._options = {**defaults, **llm.options, "max_tokens": llm.max_tokens}
        self._identity = json.dumps([llm.base_url, llm.model, self._options], sort_keys=True)
        self._idle: list[Line] = []
        self._asking: dict[str, asyncio.Lock] = {}
        self._next_start = 0.0
        self._failures_in_a_row = 0

    def cache_key(self, prompt: Prompt) -> str:
        parts = (self._identity, prompt.system, prompt.user)
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()

    def recall(self, prompt: Prompt) -> Reply | None:
        return self._ledger.recall(self.cache_key(prompt))

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        """Callers hold this around `ask` and `send`, and build their prompt once they have it."""
        async with self._places:
            yield
        # With the place free, the next call's charge can share this reply's transaction.
        await self._ledger.saved()

    async def ask(self, prompt: Prompt, item: int) -> Reply:
        """The reply about an item: from the cache, or else sent for and stored."""
        key = self.cache_key(prompt)
        async with self._asking.setdefault(key, asyncio.Lock()):
            if known := self._ledger.recall(key):
                return known
            reply = await self.send(prompt)
            if reply.outcome not in ("failed", "skipped"):
                self._ledger.keep(key, item, reply)
        return reply

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().close()

    async def send(self, prompt: Prompt) -> Reply:
        """A fresh reply, which is not cached."""
        reply, tries = Reply("skipped"), 0
        while reading := await self._try(prompt, options := self._options):
            reply = reading.reply
            if reply.outcome != "failed":
                self._failures_in_a_row = 0
                return reply
            if reading.remedy == "adapt":
                self._options = adapted(self._options, reply.text)
                if self._options != options:
                    continue
            reply = replace(reply, text=" ".join(reply.text.split())[:300].rstrip("."))
            tries += 1
            if reading.remedy == "stop":
                # That is no fault of this item's, which can be asked about once it is put right.
                self.stopped = self.stopped or reply.text
                return Reply("skipped")
            if tries < _TRIES.get(reading.remedy, 1) and reading.retry_after <= _LONGEST_PAUSE:
                # The place stays taken meanwhile, which eases the load on a struggling provider.
                pause = FIRST_PAUSE * 2 ** (tries - 1) * random.uniform(0.75, 1.25)
                await asyncio.sleep(max(pause, reading.retry_after))
                continue
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= max(self.llm.concurrency, 8):
                self.stopped = self.stopped or f"kept failing: it {reply.text}"
            break
        return reply

    async def _try(self, prompt: Prompt, options: dict[str, Any]) -> Reading | None:
        """Send one request and pay for it. None if the LLM has stopped or the cap has no room."""
        # No tokeniser makes more than one token of a byte.
        longest = len(str(prompt).encode()) + _TEMPLATE_TOKENS
        most = self.llm.cost(longest, self.llm.max_tokens)
        if self.stopped or not await self._budget.reserve(most):
            return None
        charge = Charge(uuid4().hex, self.name, 0, 0, 0)
        try:
            await self._wait_for_turn()
            if self.stopped:
                return None
            if most and self._budget.cap is not None:
                self._ledger.charge(replace(charge, cost=most))
            await self._ledger.saved()  # So that a kill can cost only the requests under way.
            reading = await self._post(prompt, options)
            cost = self.llm.cost(*reading.tokens) if reading.tokens else most
            charge = Charge(charge.key, self.name, *(reading.tokens or (0, 0)), cost)
            self._ledger.charge(charge)
        finally:
            self._budget.settle(most, charge.cost)
        return reading

    async def _wait_for_turn(self) -> None:
        while self.llm.per_minute and not self.stopped:
            if (early := self._next_start - time.monotonic()) <= 0:
                self._next_start = time.monotonic() + 60 / self.llm.per_minute
                return
            await asyncio.sleep(early)

    async def _post(self, prompt: Prompt, options: dict[str, Any]) -> Reading:
        from annot.panel.transport import Line

        messages = [
            {"role": "system", "content": prompt.system},
            {"role": "user", "content": prompt.user},
        ]
        line = self._idle.pop() if self._idle else Line(self.llm, self._key)
        try:
            return await line.post({"model": self.llm.model, "messages": messages, **options})
        finally:
            self._idle.append(line)
