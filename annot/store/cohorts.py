"""What an audit can cover, and the earlier labels that its forecast rests on."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, and_, exists, func, or_, select

from annot.store.certificates import Judged, as_judged
from annot.store.database import chunks
from annot.store.pool import IS_COMMENT, in_pool
from annot.store.tables.certificates import frozen_labels
from annot.store.tables.corpus import items
from annot.store.tables.work import candidates, labels, requests


def _is_free(platform: str) -> ColumnElement[bool]:
    """A training item in the pool that has no label, and that nobody has asked to see."""
    return and_(
        in_pool(),
        items.c.platform == platform,
        items.c.split == "train",
        ~exists().where(labels.c.item_id == items.c.id),
        items.c.id.not_in(select(requests.c.item_id)),
    )


def free_items(db: Connection, platform: str, limit: int | None = None) -> list[int]:
    query = select(items.c.id).where(_is_free(platform)).order_by(items.c.id).limit(limit)
    return list(db.scalars(query))


def free_suggestions(db: Connection, platform: str) -> list[Judged]:
    """The confident suggestions that nobody was asked about."""
    query = select(candidates).join(items).where(candidates.c.route.is_(None), _is_free(platform))
    rows = db.execute(query.where(candidates.c.toxic.is_not(None)).order_by("round_id", "item_id"))
    return list({row.item_id: as_judged(row) for row in rows}.values())


def still_free(db: Connection, certificate: int, platform: str) -> set[int]:
    query = select(items.c.id).join(frozen_labels).where(_is_free(platform))
    return set(db.scalars(query.where(frozen_labels.c.certificate_id == certificate)))


def blind_suggestions(db: Connection, platform: str) -> list[tuple[Judged, bool]]:
    """Suggestions for items that went to people by chance, and whether by the random slice.

    Test items are left out, as no choice may rest on them.
    """
    audited = select(frozen_labels.c.item_id).where(frozen_labels.c.audited)
    by_chance = candidates.c.route.in_(("random", "spot_check"))
    query = (
        select(candidates)
        .join(items)
        .where(items.c.platform == platform, items.c.split.in_(("train", "dev")))
        .where(candidates.c.toxic.is_not(None), or_(by_chance, items.c.id.in_(audited)))
        .order_by("round_id", "item_id")
    )
    latest = {row.item_id: (as_judged(row), row.route == "random") for row in db.execute(query)}
    return list(latest.values())


def judged_suggestions(db: Connection, platform: str, limit: int) -> list[Judged]:
    """The latest suggestions for training items that people have labelled, one for each."""
    query = (
        select(candidates)
        .select_from(candidates.join(items).join(labels))
        .where(labels.c.decided.is_not(None), candidates.c.toxic.is_not(None), IS_COMMENT)
        .where(items.c.platform == platform, items.c.split == "train")
        .order_by(candidates.c.round_id.desc(), candidates.c.item_id)
        .limit(limit)
    )
    return list({row.item_id: as_judged(row) for row in db.execute(query).all()[::-1]}.values())


def answered_labels(db: Connection, item_ids: Iterable[int]) -> dict[int, Judged]:
    """The labels that people's answers gave these items."""
    query = select(labels).join(items).where(labels.c.decided.is_not(None), IS_COMMENT)
    parts = (query.where(labels.c.item_id.in_(chunk)) for chunk in chunks(item_ids))
    return {row.item_id: as_judged(row) for part in parts for row in db.execute(part)}


def confirmed_toxic(db: Connection, platform: str) -> int:
    """The platform's training items that people called toxic."""
    query = (
        select(func.count())
        .select_from(labels.join(items))
        .where(labels.c.decided.is_not(None), labels.c.toxic, IS_COMMENT)
        .where(items.c.platform == platform, items.c.split == "train")
    )
    return db.execute(query).scalar_one()
