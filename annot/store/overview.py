"""Counts that say where things stand."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, case, exists, func, select

from annot.store.tables.corpus import items
from annot.store.tables.work import answers, assignments, labels


@dataclass(frozen=True, slots=True)
class OpenWork:
    person: str
    left: int
    conflicts: int
    """How many of those are for them to adjudicate."""


def open_work(db: Connection, platform: str | None = None) -> list[OpenWork]:
    """Who has what left, on a platform and outside any round."""
    conflicts = func.sum(case((assignments.c.purpose == "adjudication", 1), else_=0))
    query = (
        select(assignments.c.person, func.count(), conflicts)
        .join(items)
        .where(assignments.c.state == "open")
        .group_by(assignments.c.person)
        .order_by(assignments.c.person)
    )
    if platform is not None:
        query = query.where((items.c.platform == platform) | assignments.c.round_id.is_(None))
    return [OpenWork(*row) for row in db.execute(query)]


def labels_by_version(db: Connection, kind: str) -> dict[str, int]:
    """How many human labels were made under each version of the guide or the scheme."""
    version = assignments.c[f"{kind}_version"]
    # Asked from the assignments' side, since imported labels can run to millions.
    decided = exists().where(
        labels.c.item_id == assignments.c.item_id,
        labels.c.origin == "human",
        labels.c.assignment_id == assignments.c.id,
    )
    return dict(db.execute(select(version, func.count()).where(decided).group_by(version)).all())


def work_done(db: Connection) -> list[tuple[str, str, datetime]]:
    """Person, purpose and time of each assignment's first usable answer."""
    earlier = answers.alias("earlier")
    repeated = exists().where(
        earlier.c.assignment_id == answers.c.assignment_id,
        earlier.c.id < answers.c.id,
        earlier.c.problem.is_(None),
    )
    query = (
        select(assignments.c.person, assignments.c.purpose, answers.c.answered_at)
        .join_from(answers, assignments)
        .where(answers.c.problem.is_(None), ~repeated)
    )
    return [(person, purpose, at) for person, purpose, at in db.execute(query)]
