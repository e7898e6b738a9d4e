"""What a simulation checks before it starts, and counts as it goes."""

from collections.abc import Iterable

from sqlalchemy import Connection, func, select

from annot.store.pool import in_pool
from annot.store.tables.corpus import items
from annot.store.tables.work import assignments, labels


def asked(db: Connection) -> int:
    """How many answers have been paid for, whatever their purpose."""
    return db.scalar(select(func.count()).where(assignments.c.state != "cancelled")) or 0


def unpaid_labels(db: Connection) -> int:
    """Labels that came with an import, and through no answer."""
    unpaid = labels.c.origin == "imported", labels.c.decided.is_(None)
    return db.scalar(select(func.count()).where(*unpaid)) or 0


def label_count(db: Connection, origin: str, *, toxic_only: bool = False) -> int:
    query = select(func.count()).where(labels.c.origin == origin)
    return db.scalar(query.where(labels.c.toxic) if toxic_only else query) or 0


def pool_ids(db: Connection, platforms: Iterable[str]) -> set[int]:
    return set(db.scalars(select(items.c.id).where(in_pool(), items.c.platform.in_(platforms))))
