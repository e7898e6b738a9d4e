"""Making synthetic comments: with LLMs, or by disguising confirmed ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from random import Random

import pyarrow as pa

from annot.intake.groups import Groups
from annot.panel import synthesis
from annot.panel.endpoint import Endpoint
from annot.panel.llm import VOTING, LlmVoter
from annot.panel.parsing import is_refusal
from annot.panel.prompts import Prompts
from annot.panel.protocol import Vote
from annot.prefilter.disguises import KINDS, disguise
from annot.progress import bar
from annot.scheme.labels import Label
from annot.steps.examples import seeds
from annot.steps.llms import Llms
from annot.steps.scoring import predict
from annot.store.imports import saved_fingerprints
from annot.store.synthetic import known_groups, synthetic_items
from annot.values import Item, Labelled
from annot.workspace import Workspace

# Folding undoes these before a model sees the text.
_VISIBLE = [kind for kind in KINDS if kind not in ("width", "zero_width", "traditional")]


@dataclass(frozen=True, slots=True)
class Made:
    """A variant's `item.id` and `item.group` are its source's. Twins share negative ones."""

    rows: list[Labelled]
    dropped: Counter[str] = field(default_factory=Counter)
    cost: float = 0.0
    remarks: Sequence[str] = ()


def variants(ws: Workspace, sources: Sequence[Labelled], rng: Random) -> Made:
    """A disguised copy of each source, toxic or clean, so that odd spelling is no sign of abuse."""
    texts = []
    for row, hits in zip(sources, ws.hits([row.item for row in sources]), strict=True):
        # People disguise the insult itself; other words are disguised so that both classes are.
        spans = [(hit.start, hit.end) for hit in hits] if rng.random() < 0.5 else []
        texts.append(disguise(row.item.text, rng.choice(_VISIBLE), rng, spans))
    rows = [
        Labelled(replace(row.item, text=text), row.label, "synthetic")
        for row, text in zip(sources, texts, strict=True)
        if text != row.item.text
    ]
    return Made(rows, +Counter(unchanged=len(sources) - len(rows)))


def twins(ws: Workspace, platform: str, wanted: Sequence[Label], rng: Random) -> Made:
    """For each wanted label, a comment and its harmless twin, kept or dropped together.

    The LLMs take turns to write, and the others vote, all under one cap.
    """
    writing, dropped = Llms(ws, None, synthesis.WRITING), Counter[str]()
    authors = list(islice(cycle(writing.endpoints), len(wanted)))

    async def write(label: Label, author: Endpoint, number: int) -> tuple[str, str] | None:
        async with author.place():
            reply = await author.send(
                synthesis.request(ws.scheme, ws.pipelines[platform], label, number)
            )
        advance(1)
        if not (pair := synthesis.read_pair(reply)):
            dropped["refused" if is_refusal(reply) else "no usable reply"] += 2
        return pair

    with bar("Writing", len(wanted)) as advance:
        topics = range(first := rng.randrange(1000), first + len(wanted))
        pairs = writing.run(list(map(write, wanted, authors, topics)))
    rows, written_by = [], {}
    for number, (label, author, pair) in enumerate(zip(wanted, authors, pairs, strict=True), 1):
        written_by[-number] = author.name
        for text, its_label in zip(pair or (), (label, Label(False)), strict=False):
            item = Item(text, platform, id=-number, group=-number, split="train")
            rows.append(Labelled(item, its_label, "synthetic"))
    rows = _without(rows, _duplicates(ws, rows), dropped, "near duplicate")

    voting = Llms(ws, None, VOTING)
    voting.budget.spent = writing.cost
    votes = _votes(ws, voting, rows, written_by)
    views = zip(rows, votes, predict(ws, [row.item for row in rows]), strict=True)
    missed = {r.item.group for r, v, aid in views if not synthesis.confirms(r.label, v, aid.label)}
    rows = _without(rows, missed, dropped, "missed the request")
    return Made(
        rows, dropped, voting.cost, list(dict.fromkeys(writing.remarks() + voting.remarks()))
    )


def _votes(
    ws: Workspace, llms: Llms, rows: Sequence[Labelled], written_by: dict[int, str]
) -> list[list[Vote]]:
    prompts = Prompts(ws.scheme, ws.guide(), ws.pipelines, {})
    voters = [LlmVoter(endpoint, prompts) for endpoint in llms.endpoints]

    async def votes_on(item: Item) -> list[Vote]:
        others = (voter for voter in voters if voter.name != written_by[item.group])
        return [await voter.fresh_vote(item) for voter in others]

    with bar("Voting"):
        return llms.run([votes_on(row.item) for row in rows])


def _duplicates(ws: Workspace, rows: Sequence[Labelled]) -> set[int]:
    """The pairs with a text that is near a stored one, a seed, or one of an earlier pair."""
    if not rows:
        return set()
    with ws.db.connect() as db:
        groups = Groups(saved_fingerprints(db))
        earlier = [text for text, _ in synthetic_items(db)] + [row.item.text for row in seeds(ws)]

        def place(texts: list[str]) -> list[int]:
            return list(groups.place(pa.array(texts), pa.repeat("train", len(texts)))[0].tolist())

        taken = set(place(earlier))
        placed = place([row.item.text for row in rows])
        owner = dict.fromkeys(taken | known_groups(db, placed), 0)
    return {
        row.item.group
        for row, group in zip(rows, placed, strict=True)
        if owner.setdefault(group, row.item.group) != row.item.group
    }


def _without(
    rows: Sequence[Labelled], pairs: set[int], dropped: Counter[str], reason: str
) -> list[Labelled]:
    kept = [row for row in rows if row.item.group not in pairs]
    dropped += Counter({reason: len(rows) - len(kept)})
    return kept
