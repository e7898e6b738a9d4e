"""Reading and writing labels."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, exists, select

from annot.scheme.grading import Grading
from annot.scheme.labels import LABEL_FIELDS, ORIGINS, Label, Origin
from annot.store import tallies
from annot.store.database import chunks, upsert
from annot.store.items import as_item, item_columns
from annot.store.tables.corpus import items
from annot.store.tables.work import labels, rank
from annot.values import Labelled, Split


def is_best(origins: Collection[Origin] = ORIGINS) -> ColumnElement[bool]:
    """A condition on `labels`: of one of these origins, and not outranked by another label."""
    other = labels.alias("other")
    outranked = exists().where(
        other.c.item_id == labels.c.item_id,
        other.c.origin != labels.c.origin,
        rank(other.c.origin) < rank(labels.c.origin),
    )
    return and_(labels.c.origin.in_(origins), ~outranked)


def labelled(
    db: Connection,
    origins: Collection[Origin],
    *,
    splits: Collection[Split] | None = None,
    platform: str | None = None,
    limit: int | None = None,
) -> list[Labelled]:
    """Items whose label has one of these origins, in an order that is fixed but random."""
    query = (
        select(*item_columns(), labels.c.origin, *labels.c[LABEL_FIELDS])
        .join_from(labels, items)
        .where(is_best(origins), items.c.text.is_not(None))
        .order_by(items.c.key + 0)  # The sum keeps SQLite from walking the whole index on `key`.
        .limit(limit)
    )
    if splits is not None:
        query = query.where(items.c.split.in_(splits))
    if platform is not None:
        query = query.where(items.c.platform == platform)
    return [
        Labelled(as_item(row), Label.from_fields(row._mapping), row.origin)
        for row in db.execute(query)
    ]


def label_row(
    item: int, origin: Origin, label: Label, grading: Grading | None, **provenance: object
) -> dict[str, Any]:
    """A row for `save_labels`. `provenance` fills the table's other columns."""
    grades = {name: getattr(grading, name, None) for name in ("grade", "base_grade", "jargon")}
    return {"item_id": item, "origin": origin, **label.fields(), **grades, **provenance}


def save_labels(db: Connection, rows: Sequence[Mapping[str, Any]]) -> None:
    with tallies.changing(db, {row["item_id"] for row in rows}):
        upsert(db, labels, rows)


def drop_derived(db: Connection, item_ids: Iterable[int]) -> None:
    """Remove the labels that answers gave these items; the answers stay."""
    derived = labels.delete().where(labels.c.decided.is_not(None))
    for chunk in chunks(item_ids):
        with tallies.changing(db, chunk):
            db.execute(derived.where(labels.c.item_id.in_(chunk)))


def derived_gradings(db: Connection, item_ids: Iterable[int]) -> dict[tuple[int, str], Grading]:
    """The grades that answers' labels were stored with, by item and the label's codes."""
    query = select(labels).where(labels.c.decided.is_not(None), labels.c.grade.is_not(None))
    return {
        (row.item_id, str(Label.from_fields(row._mapping))): Grading(
            row.grade, row.base_grade, (), row.jargon
        )
        for chunk in chunks(item_ids)
        for row in db.execute(query.where(labels.c.item_id.in_(chunk)))
    }


def decided_as(db: Connection, *ways: str, platform: str | None = None) -> dict[int, Label]:
    """Human labels that were decided in one of these ways, by item."""
    query = (
        select(labels)
        .join(items)
        .where(labels.c.origin == "human", labels.c.decided.in_(ways), items.c.text.is_not(None))
        .order_by(labels.c.item_id)
    )
    if platform is not None:
        query = query.where(items.c.platform == platform)
    return {row.item_id: Label.from_fields(row._mapping) for row in db.execute(query)}
