"""Explaining any model by blanking parts of its input."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from annot.aid.calibration import log_odds
from annot.aid.explaining.attribution import Attribution
from annot.aid.protocol import Batch, Scores
from annot.aid.tokens import Place, clip, words
from annot.values import Hit, Item

Predict = Callable[[Batch], Scores]

_MAX_WORDS = 160
_STRETCH = 20
"""Occlusion reads a text this many words at a time, so its cost grows with the length alone."""
_SAMPLES = 1000
_KERNEL_WIDTH = 0.25


def occlusion(predict: Predict, batch: Batch) -> list[Attribution]:
    """How far the log-odds fall without each word, among the words around it."""
    items: list[Item] = []
    hits: list[list[Hit]] = []
    plans = []
    for item, found in zip(batch.items, batch.hits, strict=True):
        tokens, rows = clip(words(item.text), _MAX_WORDS), []
        for stretch in _stretches(tokens):
            whole, first, last = len(items), stretch[0][0], stretch[-1][1]
            inside = [hit for hit in found if hit.start < last and first < hit.end]
            for start, end in [(last, last), *stretch]:
                text = f"{item.text[first:start]} {item.text[end:last]}".strip()
                items.append(Item(text, item.platform))
                hits.append([hit for hit in inside if start == last or not _cuts(hit, start, end)])
            rows += [(whole, row) for row in range(whole + 1, len(items))]
        plans.append((item.text, tokens, rows))
    odds = log_odds(predict(Batch(items, hits)).p_toxic).tolist()
    return [
        Attribution.of("occlusion", text, tokens, [odds[whole] - odds[row] for whole, row in rows])
        for text, tokens, rows in plans
    ]


def lime(predict: Predict, item: Item, hits: Sequence[Hit]) -> Attribution:
    """A ridge regression of the log-odds on which words were kept (Ribeiro, arXiv 1602.04938)."""
    from sklearn.linear_model import Ridge

    tokens = clip(words(item.text), _MAX_WORDS)
    if not tokens:
        return Attribution("LIME", ())
    rng = np.random.default_rng(0)
    kept = rng.random((_SAMPLES, len(tokens))) >= rng.uniform(0, 0.6, (_SAMPLES, 1))
    kept[0] = True
    variants = [blanked(item, hits, [tokens[at] for at in np.flatnonzero(~row)]) for row in kept]
    odds = log_odds(predict(Batch(*zip(*variants, strict=True))).p_toxic)
    cosine_distance = 1 - np.sqrt(kept.mean(axis=1))
    nearness = np.exp(-((cosine_distance / _KERNEL_WIDTH) ** 2) / 2)
    weights = Ridge().fit(kept.astype(float), odds - odds[0], nearness).coef_
    return Attribution.of("LIME", item.text, tokens, weights.tolist())


def blanked(item: Item, hits: Sequence[Hit], gone: Sequence[Place]) -> tuple[Item, list[Hit]]:
    """The item with a space for each of these places, in order, and the hits that are untouched."""
    edges = [0, *(edge for place in gone for edge in place), len(item.text)]
    parts = (item.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    left = [hit for hit in hits if not any(_cuts(hit, *place) for place in gone)]
    return replace(item, text=" ".join(filter(None, map(str.strip, parts)))), left


def _stretches(tokens: list[Place]) -> list[list[Place]]:
    """Cut where there is a gap in the text, or else evenly."""
    found: list[list[Place]] = []
    size = -(-len(tokens) // (-(-len(tokens) // _STRETCH) or 1))
    for token in tokens:
        if not found or len(found[-1]) >= size or token[0] - found[-1][-1][1] > _STRETCH:
            found.append([])
        found[-1].append(token)
    return found


def _cuts(hit: Hit, start: int, end: int) -> bool:
    return hit.start < end and start < hit.end
