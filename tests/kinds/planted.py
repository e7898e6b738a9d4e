"""Made-up comments that are toxic exactly when they hold one of two planted words."""

import csv
from random import Random

import numpy as np

from annot.aid.protocol import Batch, Examples
from annot.scheme.labels import DIMENSIONS
from annot.steps.examples import as_batch
from annot.values import Item

FILLER = ["今天", "天气", "朋友", "电影", "音乐", "学校", "周末", "公园", "咖啡", "旅行", "照片"]
FILLER += ["衣服", "手机", "早餐", "故事", "城市", "夏季", "工作", "邻居", "超市", "火车", "小说"]
PLANTED = {"傻逼": ("A1", "B2", "C1", "D1"), "贱人": ("A4", "B3", "C2", "D2")}


def comments(count, seed=0, share=0.4):
    """Each with its planted word, or None."""
    rng, found = Random(seed), []
    for _ in range(count):
        words = rng.sample(FILLER, rng.randint(4, 6))
        planted = rng.choice(list(PLANTED)) if rng.random() < share else None
        words[rng.randrange(len(words))] = planted or rng.choice(FILLER)
        found.append(("".join(words), planted))
    return found


def batch(content, texts) -> Batch:
    return as_batch(content, [Item(text) for text in texts])


def examples(content, rows) -> Examples:
    values = {name: content.scheme.values(name) for name in DIMENSIONS}
    codes = {
        name: np.array([values[name].index(PLANTED[word][at]) if word else -1 for _, word in rows])
        for at, name in enumerate(DIMENSIONS)
    }
    toxic = np.array([word is not None for _, word in rows], float)
    texts = [text for text, _ in rows]
    return Examples(batch(content, texts), toxic, codes, values, np.ones(len(rows), bool))


def write(path, rows, split=""):
    with path.open("w", encoding="utf-8", newline="") as file:
        out = csv.writer(file)
        out.writerow(["text", "toxic", *DIMENSIONS, "split"])
        out.writerows([t, int(bool(w)), *PLANTED.get(w, [""] * 4), split] for t, w in rows)
    return path
