"""Reading disguised words as the words that they stand for, before a model scores them."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from annot.aid.protocol import Array, Batch, Scores
from annot.aid.tokens import words
from annot.files import write_text
from annot.prefilter.lexicons import Term
from annot.prefilter.matcher import Matcher

_FILE = "words.json"
_MOST_WORDS = 2500
_LEAST_USES = 3
_WORD = re.compile(r"[\u4e00-\u9fff]{2,4}")


def telling_words(texts: Sequence[str], p_toxic: Array) -> list[str]:
    """The Chinese words whose texts lean most surely towards toxic, by labels or by a model."""
    uses = Counter[str]()
    lean: dict[str, float] = defaultdict(float)
    for text, excess in zip(texts, (p_toxic - p_toxic.mean()).tolist(), strict=True):
        for word in filter(_WORD.fullmatch, {text[start:end] for start, end in words(text)}):
            uses[word] += 1
            lean[word] += excess
    common = sorted(word for word, count in uses.items() if count >= _LEAST_USES)
    common.sort(key=lambda word: -lean[word] / math.sqrt(uses[word]))
    return common[:_MOST_WORDS]


def save_words(folder: Path, known: Sequence[str]) -> None:
    write_text(folder / _FILE, json.dumps(list(known), ensure_ascii=False))


class Restorer:
    """Knows the words that were saved in a version's folder."""

    def __init__(self, folder: Path) -> None:
        known = json.loads((folder / _FILE).read_bytes())
        self._matcher = Matcher([Term(word) for word in known])

    def scores(self, batch: Batch, predict: Callable[[Batch], Scores]) -> Scores:
        """Each item's scores under the more toxic of its two readings.

        A restoration is a guess, as with initials, so it may never clear a comment.
        """
        scores, restored = predict(batch), self._restore(batch.texts)
        if not restored:
            return scores
        again = batch.take(restored)
        items = [
            replace(i, text=text) for i, text in zip(again.items, restored.values(), strict=True)
        ]
        second, rows = predict(Batch(items, again.hits)), np.array(list(restored))
        worse = second.p_toxic > scores.p_toxic[rows]
        scores.p_toxic[rows[worse]] = second.p_toxic[worse]
        for name, shares in scores.dimensions.items():
            shares[rows[worse]] = second.dimensions[name][worse]
        return scores

    def _restore(self, texts: Sequence[str]) -> dict[int, str]:
        """By position, the texts that hold a known word in disguise, with it spelled out."""
        restored = {}
        for at, (text, hits) in enumerate(zip(texts, self._matcher.find(texts), strict=True)):
            pieces, done = [], 0
            for hit in hits:
                if hit.disguise != "literal" and hit.start >= done:
                    pieces += [text[done : hit.start], hit.term]
                    done = hit.end
            if pieces:
                restored[at] = "".join([*pieces, text[done:]])
        return restored
