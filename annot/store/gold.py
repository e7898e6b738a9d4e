"""Reading what a release holds, and keeping the record of releases."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Text,
    and_,
    bindparam,
    case,
    cast,
    func,
    null,
    select,
)

from annot.provenance import Asked, Entries, Provenance, Said, Standing
from annot.scheme.labels import DIMENSIONS, LABEL_FIELDS, UNSURE, Label, Origin
from annot.store.answers import is_current
from annot.store.items import item_columns
from annot.store.labels import is_best
from annot.store.tables.certificates import certificates
from annot.store.tables.corpus import items
from annot.store.tables.releases import releases
from annot.store.tables.work import answers, assignments, candidates, labels, rounds

_BATCH = 4096
_UNSELECTED = (None, None)
_NO_PROVENANCE = Provenance(None, None, None, None, *_UNSELECTED)


@dataclass(frozen=True, slots=True)
class Record:
    name: str
    sha256: str
    rows: int
    released_at: datetime


def records(db: Connection) -> dict[str, Record]:
    """Every release ever made, oldest first."""
    rows = db.execute(select(releases).order_by(releases.c.released_at, releases.c.name))
    return {row.name: Record(*row) for row in rows}


def save_record(db: Connection, record: Record) -> None:
    db.execute(releases.insert(), asdict(record))


def answered_blind_twice(db: Connection) -> list[int]:
    """The only items that can bear on agreement."""
    query = (
        select(assignments.c.item_id)
        .where(assignments.c.blind, assignments.c.state != "cancelled")
        .group_by(assignments.c.item_id)
        .having(func.count() > 1)
        .order_by(assignments.c.item_id)
    )
    return list(db.scalars(query))


def open_assignments(db: Connection) -> int:
    query = select(func.count()).select_from(assignments).filter_by(state="open")
    return int(db.execute(query).scalar_one())


def entries(db: Connection, origins: Collection[Origin]) -> Iterator[Entries]:
    """The items whose label has one of these origins, in batches, by id."""
    standing, provenance = cache(_standing), cache(_provenance)
    asked, said = cache(_asked), cache(_said)
    page = _labelled(db, origins).where(labels.c.item_id > bindparam("last")).limit(_BATCH)
    answered, picked, last = _answers(db), _selections(), 0
    while rows := _fetch(db, page, last=last):
        ids, texts, parents, posts, groups, sources, stands, made = zip(*rows, strict=True)
        first, last = ids[0], ids[-1]
        selected, given = {}, defaultdict[int, list[tuple[Asked, Said]]](list)
        if "machine" in origins:
            selected = {row[0]: row[1:] for row in _fetch(db, picked, first=first, last=last)}
        for item, selector, chance, task, reply in _fetch(db, answered, first=first, last=last):
            if item not in given:
                selected[item] = (selector, chance)
            given[item].append((asked(task), said(reply)))
        provenances = [
            provenance(cells, *selected.get(item, _UNSELECTED)) if cells else _NO_PROVENANCE
            for item, cells in zip(ids, made, strict=True)
        ]
        standings = list(map(standing, stands))
        yield Entries(ids, texts, parents, posts, groups, sources, standings, provenances, given)


def _fetch(db: Connection, query: Select[Any], **values: int) -> Sequence[Any]:
    """The driver's own tuples, which take a third less time than SQLAlchemy's rows."""
    with db.execute(query, values) as result:
        return result.cursor.fetchall()


def _packed(db: Connection, *columns: ColumnElement[Any]) -> ColumnElement[str]:
    """Cells that many rows share, as one JSON array: a driver's time goes by the cell."""
    array = func.json_array if db.dialect.name == "sqlite" else func.json_build_array
    return cast(array(*columns), Text)


def _labelled(db: Connection, origins: Collection[Origin]) -> Select[Any]:
    text, platform, parent, post, item, group, split, _ = item_columns()
    label = labels.c[("origin", *LABEL_FIELDS, "grade", "base_grade", "jargon", "decided")]
    standing = (platform, split, *label, cast(labels.c.soft, Text), labels.c.certificate_id)
    versions = assignments.c["guide_version", "scheme_version", "pipeline_version"]
    answered = (
        select(_packed(db, rounds.c.number, *versions))
        .select_from(assignments.outerjoin(rounds))
        .where(assignments.c.id == labels.c.assignment_id)
    )
    certified = (
        select(_packed(db, rounds.c.number, *(null() for _ in versions)))
        .select_from(certificates.join(rounds))
        .where(certificates.c.id == labels.c.certificate_id)
    )
    # A label that came with its item has no round, and owes nothing to a selection.
    made = case(
        (labels.c.assignment_id.is_not(None), answered.scalar_subquery()),
        (labels.c.certificate_id.is_not(None), certified.scalar_subquery()),
    )
    return (
        select(item, text, parent, post, group, items.c.source_item_id)
        .add_columns(_packed(db, *standing), made)
        .join_from(labels, items)
        .where(is_best(origins), items.c.text.is_not(None))
        .order_by(labels.c.item_id)
    )


def _standing(packed: str) -> Standing:
    platform, split, origin, toxic, *cells = json.loads(packed)
    *codes, grade, base_grade, jargon, decided, soft, certificate = cells
    label, shares = Label(bool(toxic), *codes), json.loads(soft) if soft else None
    return Standing(
        platform, split, origin, label, grade, base_grade, jargon, decided, shares, certificate
    )


def _provenance(packed: str, selector: str | None, probability: float | None) -> Provenance:
    number, guide, scheme, pipeline = json.loads(packed)
    return Provenance(number, guide, scheme, pipeline, selector, probability)


def _answers(db: Connection) -> Select[Any]:
    """Rows of an item, how it was selected, and what was asked and said; oldest first."""
    by_lead = assignments.c.purpose == "lead"
    selector = case((by_lead, assignments.c.purpose), else_=assignments.c.selector)
    asked = (*assignments.c["person", "purpose", "blind"], rounds.c.number)
    said = (cast(answers.c.codes, Text), *answers.c[("toxic", *DIMENSIONS)])
    answered = and_(answers.c.assignment_id == assignments.c.id, is_current())
    return (
        select(assignments.c.item_id, selector, assignments.c.probability)
        .add_columns(_packed(db, *asked), _packed(db, *said))
        .select_from(assignments.outerjoin(rounds).join(answers, answered))
        .where(assignments.c.item_id.between(bindparam("first"), bindparam("last")))
        .order_by(assignments.c.item_id, assignments.c.id)
    )


def _asked(packed: str) -> Asked:
    person, purpose, blind, number = json.loads(packed)
    return Asked(person, purpose, number, bool(blind))


def _said(packed: str) -> Said:
    codes, toxic, *dimensions = json.loads(packed)
    return Said(Label(bool(toxic), *dimensions), UNSURE in json.loads(codes))


def _selections() -> Select[Any]:
    """How items that no person was asked about were selected, oldest round first."""
    return (
        select(*candidates.c["item_id", "selector", "probability"])
        .where(candidates.c.item_id.between(bindparam("first"), bindparam("last")))
        .order_by(candidates.c.round_id)
    )
