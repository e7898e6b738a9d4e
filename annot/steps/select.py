"""Step 5: select the next batch."""

import math
from dataclasses import dataclass
from itertools import chain, compress, islice
from random import Random

import numpy as np
from numpy.typing import NDArray

from annot.aid.protocol import Array
from annot.aid.scorer import Scorer
from annot.aid.threads import keys_of
from annot.routing.selection import Scored, choose, one_per_group, rarity, toxic_share
from annot.steps.examples import OWN, as_batch
from annot.steps.scoring import scorer
from annot.store import learning, pool
from annot.store.database import chunks
from annot.store.items import get_items
from annot.store.labels import labelled
from annot.values import Candidate, Item, Selector
from annot.workspace import Workspace

WINDOW = 100_000
"""The selectors look at a fresh random window of a larger pool in each round."""
SHORTLIST = 3
"""The student passes on this many items for each one that is selected."""
_SHORTEST_LIST = 600
_COMPARED = 1000
"""The most labelled items that a batch is made to differ from."""


@dataclass(frozen=True, slots=True)
class Batch:
    candidates: list[Candidate]
    pool: int


def select(ws: Workspace, platform: str, size: int, rng: Random) -> Batch:
    """Choose up to `size` items, one from each group. Nothing is stored."""
    with ws.db.connect() as db:
        share = ws.pipelines[platform].budget.share_at(pool.asked_about(db, platform))
        wanted_random = math.ceil(size * share)
        cells = chain.from_iterable(chain.from_iterable(pool.pool_rows(db, platform)))
        table = np.fromiter(cells, np.int64).reshape(-1, 3)
        seen = pool.seen_groups(db)
        chosen = pool.requested(db, platform, max(1, size - wanted_random))
        taken = {item.group for item in get_items(db, chosen).values()}
    ids, groups, train = table[np.random.default_rng(rng.getrandbits(64)).permutation(len(table))].T

    # The pool is shuffled, so its head is a uniform draw.
    head = one_per_group(range(len(ids)), groups, taken)
    drawn = list(islice(head, min(wanted_random, size - len(chosen))))
    fresh = (train == 1) & ~np.isin(groups, [*seen, *taken])
    room = size - len(chosen) - len(drawn)
    if room > (found := len(np.unique(groups[fresh][:WINDOW]))):
        # The selectors cannot fill the batch, so the random slice takes up the rest.
        for position in head:
            drawn.append(position)
            room, found = room - 1, found - int(fresh[position])
            if room <= found:
                break
        fresh &= ~np.isin(groups, list(taken))
    chosen |= dict.fromkeys(ids[drawn].tolist(), "random")
    if room and fresh.any():
        chosen |= _by_selectors(ws, platform, ids[fresh][:WINDOW], groups[fresh][:WINDOW], room)

    with ws.db.connect() as db:
        items = list(get_items(db, chosen).values())
    hits = ws.matcher(platform).find([item.text for item in items])
    chance = len(drawn) / max(1, len(ids))
    candidates = [
        Candidate(item, chosen[item.id], chance if chosen[item.id] == "random" else 1.0, item_hits)
        for item, item_hits in zip(items, hits, strict=True)
    ]
    return Batch(candidates, len(ids))


def _by_selectors(
    ws: Workspace, platform: str, ids: NDArray[np.int64], groups: NDArray[np.int64], size: int
) -> dict[int, Selector]:
    """The student screens the window, and the model proper chooses from a shortlist."""
    student, model = scorer(ws, student=True), scorer(ws)
    with ws.db.connect() as db:
        by_id = pool.texts_and_threads(db, ids.tolist())
        # The model has looked at these while it trained, so they cost nothing more.
        sample = learning.unlabelled(db, model.version.data["unlabelled"])
        known = labelled(db, OWN, splits=["train"], limit=_COMPARED)
    window = map(by_id.__getitem__, ids.tolist())
    rough = _scored(ws, student, [Item(t, platform, thread=thread) for t, thread in window], groups)
    share = toxic_share(model.version.toxic_labels, model.version.labels, rough.p_toxic.mean())
    screened = choose(rough, max(size * SHORTLIST, _SHORTEST_LIST), share)
    with ws.db.connect() as db:
        short = get_items(db, ids[list(screened)].tolist())
    is_free = np.isin([item.id for item in sample], ids)
    items = sorted({*short.values(), *compress(sample, is_free)}, key=lambda item: item.id)
    exact = _scored(ws, model, items, np.array([item.group for item in items]))

    def similarity(positions: list[int]) -> Array:
        return model.similarity([items[at] for at in positions] + [row.item for row in known])

    chosen = choose(exact, size, share, similarity)
    return {items[at].id: selector for at, selector in chosen.items()}


def _scored(ws: Workspace, model: Scorer, items: list[Item], groups: NDArray[np.int64]) -> Scored:
    columns = []
    for part in chunks(items):
        batch = as_batch(ws, part)
        scores = model.judge.by_text(batch)
        p_toxic = model.judge.threads.apply(scores.p_toxic, keys_of(part))
        rare = rarity(scores.dimensions, model.version.code_counts)
        columns.append((p_toxic, scores.p_toxic, np.array(list(map(bool, batch.hits))), rare))
    return Scored(groups, *map(np.concatenate, zip(*columns, strict=True)))
