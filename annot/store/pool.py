"""The pool: items that nobody has answered or been asked about."""

from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import ColumnElement, Connection, Row, and_, func, select

from annot.store.database import chunks, insert_new, upsert
from annot.store.tables.corpus import items
from annot.store.tables.work import assignments, candidates, labels, requests
from annot.values import Selector, now

IS_COMMENT = and_(items.c.source.in_(("comment", "feedback")), items.c.text.is_not(None))
"""A condition on `items`: real, as opposed to seed or synthetic, and not withdrawn."""

_ASKED = select(assignments.c.item_id).where(assignments.c.state != "cancelled")


def in_pool() -> ColumnElement[bool]:
    """A condition on `items`."""
    return and_(IS_COMMENT, items.c.split != "none", items.c.id.not_in(_ASKED))


def asked_about(db: Connection, platform: str) -> int:
    """How many of the platform's items people have been given."""
    query = select(func.count()).where(items.c.id.in_(_ASKED), items.c.platform == platform)
    return db.scalar(query) or 0


def pool_rows(db: Connection, platform: str) -> Iterator[Sequence[Row[int, int, bool]]]:
    """The pool in parts, as rows of id, group and whether the split is `train`."""
    query = (
        select(items.c.id, items.c.group_id, items.c.split == "train")
        .where(in_pool(), items.c.platform == platform)
        .order_by(items.c.id)
    )
    return db.execute(query.execution_options(yield_per=50_000)).partitions()


def seen_groups(db: Connection) -> list[int]:
    """Groups with an item that people were asked about, or that the panel has settled."""
    suggested = select(candidates.c.item_id).where(
        candidates.c.route.is_(None), candidates.c.toxic.is_not(None)
    )
    certified = select(labels.c.item_id).filter_by(origin="machine")
    seen = _ASKED.union(suggested, certified)
    return list(db.scalars(select(items.c.group_id).where(items.c.id.in_(seen))))


def texts_of(db: Connection, ids: Iterable[int]) -> dict[int, str]:
    query = select(items.c.id, items.c.text)
    parts = (query.where(items.c.id.in_(chunk)) for chunk in chunks(ids))
    return {item: text for part in parts for item, text in db.execute(part)}


def texts_and_threads(db: Connection, ids: Iterable[int]) -> dict[int, tuple[str, str]]:
    """What the student reads, which is much quicker to fetch than an item's whole context."""
    query = select(items.c.id, items.c.text, func.coalesce(items.c.thread, ""))
    parts = (query.where(items.c.id.in_(chunk)) for chunk in chunks(ids))
    return {item: (text, thread) for part in parts for item, text, thread in db.execute(part)}


def request(db: Connection, item_ids: Iterable[int], selector: Selector) -> None:
    """Have these items join their platform's next round."""
    rows = [{"item_id": item, "selector": selector, "requested_at": now()} for item in item_ids]
    (upsert if selector == "requeue" else insert_new)(db, requests, rows)


def requested(db: Connection, platform: str, limit: int) -> dict[int, Selector]:
    """The oldest requests. Feedback counts only until someone is asked about its item."""
    query = (
        select(requests.c.item_id, requests.c.selector)
        .join(items)
        .where(items.c.platform == platform, items.c.text.is_not(None))
        .where((requests.c.selector != "feedback") | items.c.id.not_in(_ASKED))
        .order_by(requests.c.requested_at, requests.c.item_id)
        .limit(limit)
    )
    return dict(db.execute(query).all())
