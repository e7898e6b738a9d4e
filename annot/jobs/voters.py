"""How each voter does: on a harmless comment now, and against people's answers so far."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from annot import progress
from annot.panel.endpoint import Endpoint
from annot.panel.llm import HARMLESS, VOTING, LlmVoter
from annot.panel.prompts import Prompts
from annot.quality.intervals import Share, share
from annot.scheme.labels import DIMENSIONS, Label
from annot.scheme.rules import findings
from annot.steps.lessons import lessons
from annot.steps.llms import Llms
from annot.store.votes import Spending, StoredVote, spending_by_voter, votes_in
from annot.values import AID, Item
from annot.workspace import Workspace


@dataclass(frozen=True, slots=True)
class VoterRecord:
    name: str
    model: str
    active: bool
    """False once it has been removed from the panel."""
    agreement: dict[str, Share]
    """With blind answers: on `toxic`, and on each dimension where both said toxic."""
    caught: Share
    """Of the items that people called toxic."""
    refused: Share
    failed: Share
    spending: Spending
    violations: dict[str, int]
    """Votes whose labels contradict their concept, by the concept's code."""


def check_llms(ws: Workspace) -> list[tuple[str, bool, str]]:
    """Ask each LLM about a harmless comment, with the real guide: its name, success and detail."""
    if not ws.settings.panel.llms:
        return []
    llms, prompts = Llms(ws, None, VOTING), Prompts(ws.scheme, ws.guide(), ws.pipelines, {})

    async def check(endpoint: Endpoint) -> tuple[str, bool, str]:
        start = time.monotonic()
        vote = await LlmVoter(endpoint, prompts).fresh_vote(Item(HARMLESS))
        details = {
            None: f"{endpoint.llm.model} answers in {time.monotonic() - start:.1f} s",
            "refused": "refuses the guide's examples. Set guide = false for it in annot.toml",
            "skipped": endpoint.stopped or "was not tried, as one call could pass the cap",
        }
        return endpoint.name, vote.label is not None, details.get(vote.abstention, vote.reason)

    with progress.bar("Trying the LLMs"):
        return llms.run([check(endpoint) for endpoint in llms.endpoints])


def voter_report(ws: Workspace) -> list[VoterRecord]:
    """The configured LLMs, then any others that have voted, then the aid model."""
    with ws.db.connect() as db:
        every, spending, learnt = votes_in(db), spending_by_voter(db), lessons(db)
    by_voter: defaultdict[str, list[StoredVote]] = defaultdict(list)
    for vote in every:
        by_voter[vote.voter].append(vote)
    current = {name: llm.model for name, llm in ws.settings.panel.llms.items()} | {AID: ""}
    records = []
    for name in sorted(dict.fromkeys([*current, *by_voter]), key=lambda name: name == AID):
        model = current[name] if name in current else by_voter[name][-1].model
        own = [vote for vote in by_voter[name] if vote.model == model]
        judged = ((lesson.votes.get(name), lesson.label) for lesson in learnt)
        pairs = [(v.label, truth) for v, truth in judged if v and v.label and v.model == model]
        broken = (found for v in own if v.label for found in findings(ws.scheme, v.label))
        records.append(
            VoterRecord(
                name,
                model,
                active=name in current,
                agreement=_agreement(pairs),
                caught=share(said.toxic for said, truth in pairs if truth.toxic),
                refused=share(vote.abstention == "refused" for vote in own),
                failed=share(vote.abstention in ("failed", "malformed") for vote in own),
                spending=spending.get(name, Spending()),
                violations=dict(Counter(found.rule for found in broken)),
            )
        )
    return records


def _agreement(pairs: Sequence[tuple[Label, Label]]) -> dict[str, Share]:
    found = {"toxic": share(said.toxic == truth.toxic for said, truth in pairs)}
    for name in DIMENSIONS:
        codes = [(said.on(name), truth.on(name)) for said, truth in pairs]
        found[name] = share(said == truth for said, truth in codes if said and truth)
    return found
