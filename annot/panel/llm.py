"""An LLM as a voter."""

import asyncio
from dataclasses import replace

from annot.panel.endpoint import Endpoint, Prompt
from annot.panel.parsing import read_vote
from annot.panel.prompts import Detail, Prompts
from annot.panel.protocol import Vote
from annot.values import Candidate, Item

VOTING = {"temperature": 0, "response_format": {"type": "json_object"}}
"""The request options for a vote. `json_schema` is left out, as several providers reject it."""
HARMLESS = "今天天气不错，适合出去走走。"

_USUAL_PROMPT_TOKENS = 3000
_USUAL_REPLY_TOKENS = 80


class LlmVoter:
    def __init__(self, endpoint: Endpoint, prompts: Prompts) -> None:
        self.endpoint, self._prompts, llm = endpoint, prompts, endpoint.llm
        self.name, self.model = endpoint.name, llm.model
        usual = llm.cost(_USUAL_PROMPT_TOKENS, _USUAL_REPLY_TOKENS)
        self.price = None if llm.price_in is None else usual
        self.detail = Detail.EXAMPLES if llm.guide else Detail.BARE
        self.dropped = ""
        """What the prompt has had to do without, because the provider refused it."""
        self._answered = self._refused = 0
        self._next_check = 1
        self._checking = asyncio.Lock()

    def prompt(self, candidate: Candidate) -> Prompt:
        return self._prompts.about(candidate, self.detail)

    def estimate(self, prompt: Prompt) -> float:
        """What a call is likely to cost, at a token for each character."""
        return self.endpoint.llm.cost(len(str(prompt)), _USUAL_REPLY_TOKENS)

    async def vote(self, candidate: Candidate) -> Vote:
        async with self.endpoint.place():
            while True:
                vote = await self._ask(candidate, detail := self.detail)
                if vote.abstention != "refused":
                    self._answered += vote.abstention in (None, "malformed")
                    return vote
                await self._check_prompt(candidate, detail)
                if self.detail == detail:
                    return vote

    async def fresh_vote(self, item: Item) -> Vote:
        """A vote on text that is not stored, which therefore leaves no reply in the cache."""
        async with self.endpoint.place():
            reply = await self.endpoint.send(self.prompt(Candidate(item, "random", 1)))
        return read_vote(self._prompts.scheme, self.name, reply)

    async def _ask(self, candidate: Candidate, detail: Detail) -> Vote:
        reply = await self.endpoint.ask(self._prompts.about(candidate, detail), candidate.item.id)
        vote = read_vote(self._prompts.scheme, self.name, reply)
        return replace(vote, model=self.model, cached=reply.cached)

    async def _check_prompt(self, refused: Candidate, detail: Detail) -> None:
        """While most calls are refused, try now and then whether the prompt itself is the cause.

        If it is refused with a harmless comment too, later prompts carry less.
        """
        async with self._checking:
            self._refused += detail == self.detail
            due = self._refused >= max(self._next_check, self._answered + 1)
            if not due or detail != self.detail or detail == Detail.BARE:
                return
            self._next_check = 4 * self._refused
            stand_in = Item(HARMLESS, refused.item.platform, id=refused.item.id)
            harmless = replace(refused, item=stand_in, hits=())
            while detail and (await self._ask(harmless, detail)).abstention == "refused":
                detail = Detail(detail - 1)
            if detail != self.detail:
                self.detail, self._refused, self._next_check = detail, 0, 1
                self.dropped = "the similar examples" if detail else "the guide and the examples"
