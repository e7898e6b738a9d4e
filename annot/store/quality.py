"""What the quality checks read, besides the answers."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, and_, exists, select

from annot.scheme.labels import LABEL_FIELDS, Label
from annot.store.tables.corpus import items
from annot.store.tables.votes import votes
from annot.store.tables.work import answers, assignments, candidates, labels
from annot.values import AID


def offered(db: Connection, platform: str | None) -> list[tuple[int, int, Label, float]]:
    """The round, item, suggestion and confidence of each candidate that went to people."""
    query = select(
        *candidates.c["round_id", "item_id", "confidence"], *candidates.c[LABEL_FIELDS]
    ).where(candidates.c.route.is_not(None), candidates.c.confidence.is_not(None))
    rows = _rows(db, query.join_from(candidates, items), platform)
    return [(row[0], row[1], Label(*row[3:]), row[2]) for row in rows]


def malformed_answers(db: Connection, platform: str | None) -> list[tuple[str, list[str]]]:
    """The person and the codes of each answer that could not be used."""
    query = (
        select(assignments.c.person, answers.c.codes)
        .select_from(answers.join(assignments).join(items))
        .where(answers.c.problem.is_not(None))
    )
    return [(person, codes) for person, codes in _rows(db, query, platform)]


def random_slice(db: Connection, platform: str | None) -> list[tuple[int, bool, bool, bool | None]]:
    """For each random draw that people answered: its round, whether they call the item toxic,
    whether a lexicon hit it, and whether the aid model called it toxic."""
    labelled = and_(labels.c.item_id == candidates.c.item_id, labels.c.decided.is_not(None))
    # An item that went back to the pool, and that a selector then picked, is no fair draw.
    answered = exists().where(_same_draw(assignments), assignments.c.state == "answered")
    query = (
        select(candidates.c.round_id, labels.c.toxic, candidates.c.hits, votes.c.toxic)
        .select_from(candidates.join(items).join(labels, labelled))
        .outerjoin(votes, and_(_same_draw(votes), votes.c.voter == AID))
        .where(candidates.c.selector == "random", answered)
    )
    return [(r, toxic, bool(hits), aid) for r, toxic, hits, aid in _rows(db, query, platform)]


def _same_draw(table: Table) -> ColumnElement[bool]:
    return and_(table.c.item_id == candidates.c.item_id, table.c.round_id == candidates.c.round_id)


def _rows(
    db: Connection, query: Select[*tuple[Any, ...]], platform: str | None
) -> Sequence[Row[*tuple[Any, ...]]]:
    if platform is not None:
        query = query.where(items.c.platform == platform)
    return db.execute(query.where(items.c.text.is_not(None))).all()
