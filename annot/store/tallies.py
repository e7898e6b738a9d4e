"""Running counts of each platform's items and labels, so that nobody has to count the pool.

Whatever adds or withdraws items, or writes labels, keeps them right in the same transaction.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from sqlalchemy import Connection, func, select

from annot.scheme.labels import Origin
from annot.store.database import chunks, insert_new
from annot.store.pool import IS_COMMENT
from annot.store.tables.corpus import items, tallies
from annot.store.tables.work import labels, rank

What = Literal["items"] | Origin
"""Real items that were not withdrawn, or items of any kind whose label has that origin."""


def item_counts(db: Connection) -> dict[str, int]:
    """How many real items each platform has."""
    query = select(tallies.c.platform, tallies.c.total).filter_by(what="items")
    return dict(db.execute(query.where(tallies.c.total > 0).order_by("platform")).all())


def label_counts(db: Connection) -> dict[str, dict[Origin, int]]:
    """Each platform's labels by origin. An item counts once, by its highest origin."""
    query = select(tallies).where(tallies.c.what != "items", tallies.c.total > 0)
    counts: dict[str, dict[Origin, int]] = defaultdict(dict)
    for platform, origin, total in db.execute(query.order_by("platform", rank(tallies.c.what))):
        counts[platform][origin] = total
    return counts


def add(db: Connection, what: What, by_platform: Mapping[str, int]) -> None:
    """Count new items, or the labels that came with them."""
    for platform, more in by_platform.items():
        insert_new(db, tallies, [{"platform": platform, "what": what, "total": 0}])
        this = tallies.update().filter_by(platform=platform, what=what)
        db.execute(this.values(total=tallies.c.total + more))


@contextmanager
def changing(db: Connection, item_ids: Collection[int]) -> Iterator[None]:
    """Count whatever the block does to these items and their labels."""
    before = _count(db, item_ids)
    yield
    change = _count(db, item_ids)
    change.subtract(before)
    for (what, platform), more in change.items():
        if more:
            add(db, what, {platform: more})


def _count(db: Connection, item_ids: Collection[int]) -> Counter[tuple[What, str]]:
    its = select(labels.c.origin).where(labels.c.item_id == items.c.id)
    best = its.order_by(rank(labels.c.origin)).limit(1).scalar_subquery()
    each = select(items.c.platform, IS_COMMENT.label("real"), best.label("origin"))
    counts = Counter[tuple[What, str]]()
    for chunk in chunks(item_ids):
        rows = each.where(items.c.id.in_(chunk), items.c.text.is_not(None)).subquery()
        for platform, real, origin, n in db.execute(select(rows, func.count()).group_by(*rows.c)):
            counts["items", platform] += n * real
            if origin:
                counts[origin, platform] += n
    return counts
