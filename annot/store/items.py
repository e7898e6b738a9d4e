"""Reading items with their context."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, case, func, select

from annot.store.database import chunks
from annot.store.tables.corpus import comments, contexts, items
from annot.values import Item


def _context(kind: str, ref: ColumnElement[Any]) -> ColumnElement[Any]:
    same = and_(contexts.c.platform == items.c.platform, contexts.c.kind == kind)
    return select(contexts.c.text).where(same, contexts.c.ref == ref).scalar_subquery()


def _parent_comment() -> ColumnElement[Any]:
    parents = items.alias("parents")
    return (
        select(parents.c.text)
        .join(comments, comments.c.item_id == parents.c.id)
        .where(
            comments.c.source_id == items.c.parent_ref,
            parents.c.platform == items.c.platform,
            parents.c.thread.is_not_distinct_from(items.c.thread),
        )
        .limit(1)
        .correlate(items)
        .scalar_subquery()
    )


def item_columns() -> list[ColumnElement[Any]]:
    """What to select from `items` for `as_item`."""
    # Most items reply to nothing, and the test spares them both look-ups.
    found = func.coalesce(_context("parent", items.c.parent_ref), _parent_comment(), "")
    parent = case((items.c.parent_ref.is_(None), ""), else_=found)
    post = func.coalesce(_context("post", items.c.thread), "")
    own = (items.c.id, items.c.group_id, items.c.split)
    thread = func.coalesce(items.c.thread, "").label("thread")
    context = (parent.label("parent"), post.label("post"))
    return [items.c.text, items.c.platform, *context, *own, thread]


def as_item(row: Sequence[Any]) -> Item:
    """The item in a row that begins with `item_columns()`."""
    return Item(*row[:8])


def existing(db: Connection, typed: Iterable[int]) -> set[int]:
    """Those of these numbers, however large, that are an item's id, withdrawn or not."""
    parts = chunks(number for number in typed if 0 < number < 2**31)
    return {n for part in parts for n in db.scalars(select(items.c.id).where(items.c.id.in_(part)))}


def get_items(db: Connection, ids: Iterable[int]) -> dict[int, Item]:
    """The items with these ids, less any that were withdrawn."""
    query = select(*item_columns()).where(items.c.text.is_not(None))
    return {
        row.id: as_item(row)
        for chunk in chunks(ids)
        for row in db.execute(query.where(items.c.id.in_(chunk)))
    }


def keep_out(db: Connection, ids: Iterable[int]) -> None:
    """Take items out of their splits, and so out of the pool, for good."""
    for chunk in chunks(ids):
        db.execute(items.update().where(items.c.id.in_(chunk)).values(split="none"))
