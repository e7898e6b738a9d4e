"""What augmentation reads, and keeping synthetic labels true to their sources."""

from collections.abc import Iterable

from sqlalchemy import Connection, func, or_, select

from annot.scheme.labels import DIMENSIONS, Label
from annot.store import tallies
from annot.store.database import chunks
from annot.store.labels import is_best
from annot.store.tables.corpus import items
from annot.store.tables.work import labels

_SYNTHETIC = items.c.source == "synthetic"


def cell_counts(db: Connection, platform: str | None) -> dict[Label, int]:
    """Toxic training labels by combination, the synthetic ones included."""
    query = (
        select(*labels.c[DIMENSIONS], func.count())
        .join_from(labels, items)
        .where(is_best(("human", "imported", "synthetic")), labels.c.toxic)
        .where(items.c.split == "train", items.c.text.is_not(None))
        .group_by(*labels.c[DIMENSIONS])
    )
    if platform is not None:
        query = query.where(items.c.platform == platform)
    return {Label(True, *codes): count for *codes, count in db.execute(query)}


def synthetic_items(db: Connection) -> list[tuple[str, int | None]]:
    """Each one's text and the item that it was made from."""
    query = select(items.c.text, items.c.source_item_id).where(
        _SYNTHETIC, items.c.text.is_not(None)
    )
    return [(text, source) for text, source in db.execute(query)]


def known_groups(db: Connection, groups: Iterable[int]) -> set[int]:
    query = select(items.c.group_id)
    return {
        g for part in chunks(groups) for g in db.scalars(query.where(items.c.group_id.in_(part)))
    }


def synthetic_among(db: Connection, item_ids: Iterable[int]) -> set[int]:
    query = select(items.c.id).where(_SYNTHETIC)
    return {n for part in chunks(item_ids) for n in db.scalars(query.where(items.c.id.in_(part)))}


def drop_outdated_variants(db: Connection) -> None:
    """Remove the label of a disguised variant whose source people now label otherwise."""
    source = labels.alias("source")
    differs = or_(*(source.c[n].is_distinct_from(labels.c[n]) for n in ("toxic", *DIMENSIONS)))
    outdated = (
        select(labels.c.item_id)
        .join_from(labels, items)
        .join(source, source.c.item_id == items.c.source_item_id)
        .where(labels.c.origin == "synthetic", labels.c.decided.is_(None))
        .where(source.c.origin == "human", differs)
    )
    for chunk in chunks(db.scalars(outdated).all()):
        with tallies.changing(db, chunk):
            theirs = labels.delete().where(labels.c.item_id.in_(chunk))
            db.execute(theirs.filter_by(origin="synthetic"))
