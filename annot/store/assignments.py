"""Giving items to people, and recording what comes back."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, bindparam, case, exists, func, select

from annot.scheme.labels import LABEL_FIELDS, Label
from annot.store.database import chunks
from annot.store.items import as_item, item_columns
from annot.store.tables.corpus import items
from annot.store.tables.work import answers, assignments, rounds
from annot.values import Job, Reply, now


@dataclass(frozen=True, slots=True)
class Assignment:
    id: int
    key: str
    person: str
    job: Job
    round: int | None
    round_closed: bool
    state: Literal["open", "answered", "cancelled"]
    returned: str | None
    tool_id: str | None
    guide_version: str
    scheme_version: str


@dataclass(frozen=True, slots=True)
class Recorded:
    """A stored reply, usable or not."""

    id: int
    reply: Reply
    problem: str | None


def assign(
    db: Connection,
    round_id: int | None,
    work: Iterable[tuple[str, Job]],
    versions: Mapping[str, str],
) -> None:
    """Give each person their job. The review tool has one guide and one scheme, so work that
    is still open comes under these versions too."""
    rows = [
        {
            "key": secrets.token_hex(8),
            "round_id": round_id,
            "item_id": job.item.id,
            "person": person,
            "purpose": job.purpose,
            "blind": job.blind,
            "shown": job.shown.fields() if job.shown else {},
            "notes": dict(job.notes),
            "selector": job.selector,
            "probability": job.probability,
            "state": "open",
            "live": True,
            "created_at": now(),
            **versions,
        }
        for person, job in work
    ]
    if rows:
        shared = {name: versions[name] for name in ("guide_version", "scheme_version")}
        db.execute(assignments.update().filter_by(state="open").values(shared))
        db.execute(assignments.insert(), rows)


def assign_to_lead(db: Connection, lead: str, item: int, versions: Mapping[str, str]) -> int:
    """The assignment for a decision that the lead makes outside the review tool."""
    insert = assignments.insert().values(
        key=secrets.token_hex(8),
        item_id=item,
        person=lead,
        purpose="lead",
        blind=False,
        shown={},
        notes={},
        selector="earlier",
        probability=1,
        state="open",
        live=False,
        created_at=now(),
        **versions,
    )
    return int(db.execute(insert.returning(assignments.c.id)).scalar_one())


def live_assignments(db: Connection, person: str | None = None) -> list[Assignment]:
    """Those that the review tool holds or should hold. A withdrawn item's text is empty."""
    return _assignments(
        db, assignments.c.live, *([assignments.c.person == person] if person else [])
    )


def assignments_on(db: Connection, item_ids: Iterable[int]) -> dict[int, list[Assignment]]:
    """Each item's assignments that were not cancelled, oldest first."""
    found = defaultdict(list)
    for chunk in chunks(item_ids):
        conditions = (assignments.c.item_id.in_(chunk), assignments.c.state != "cancelled")
        for assignment in _assignments(db, *conditions):
            found[assignment.job.item.id].append(assignment)
    return found


def _assignments(db: Connection, *conditions: ColumnElement[bool]) -> list[Assignment]:
    query = (
        select(*item_columns(), assignments.c.id.label("own_id"), rounds.c.state.label("phase"))
        .add_columns(*(column for column in assignments.c if column.name != "id"))
        .select_from(assignments.join(items).outerjoin(rounds))
        .where(*conditions)
        .order_by(assignments.c.id)
    )
    return [
        Assignment(
            row.own_id,
            row.key,
            row.person,
            Job(
                as_item((row.text or "", *row[1:])),
                row.purpose,
                row.selector,
                row.probability,
                Label.from_fields(row.shown) if row.shown else None,
                row.notes,
            ),
            row.round_id,
            row.phase in ("closed", None),
            row.state,
            row.returned,
            row.tool_id,
            row.guide_version,
            row.scheme_version,
        )
        for row in db.execute(query)
    ]


def loads(db: Connection, round_id: int | None, *, only_open: bool = False) -> Counter[str]:
    """Each person's number of assignments in a round, or outside any."""
    states = ["open"] if only_open else ["open", "answered"]
    query = (
        select(assignments.c.person, func.count())
        .where(assignments.c.round_id == round_id, assignments.c.state.in_(states))
        .group_by(assignments.c.person)
    )
    return Counter(dict(db.execute(query).all()))


def cancel(db: Connection, ids: Iterable[int]) -> None:
    """Take open assignments back. An answer that still arrives for one is kept.

    One that a malformed correction had opened again goes back to its earlier answer.
    """
    usable = exists().where(
        answers.c.assignment_id == assignments.c.id, answers.c.problem.is_(None)
    )
    for chunk in chunks(ids):
        chosen = assignments.update().where(assignments.c.id.in_(chunk)).filter_by(state="open")
        db.execute(chosen.values(state=case((usable, "answered"), else_="cancelled")))


def retire(db: Connection, ids: Iterable[int]) -> None:
    for chunk in chunks(ids):
        db.execute(assignments.update().where(assignments.c.id.in_(chunk)).values(live=False))


def note_tool_ids(db: Connection, by_key: Mapping[str, str]) -> None:
    if rows := [{"ours": key, "tool_id": tool_id} for key, tool_id in by_key.items()]:
        db.execute(assignments.update().filter_by(key=bindparam("ours")), rows)


def live_replies(db: Connection, person: str) -> dict[int, list[Recorded]]:
    """What a person has replied to their live assignments, oldest first."""
    query = select(answers).join(assignments).filter_by(live=True, person=person)
    found = defaultdict(list)
    for row in db.execute(query.order_by(answers.c.id)):
        reply = Reply(tuple(row.codes), row.comment, row.tool_id, row.answered_at, row.seconds)
        found[row.assignment_id].append(Recorded(row.id, reply, row.problem))
    return found


def add_answers(db: Connection, new: Sequence[tuple[int, int | None, Reply, Label | str]]) -> None:
    """Append (assignment, superseded answer, reply, its label or why it has none).

    A usable answer settles its assignment; any other opens it again.
    """
    rows: list[dict[str, Any]] = []
    for assignment, supersedes, reply, reading in new:
        usable = isinstance(reading, Label)
        rows.append(
            {
                "assignment_id": assignment,
                "supersedes": supersedes,
                "tool_id": reply.tool_id,
                "codes": list(reply.codes),
                **{name: getattr(reading, name) if usable else None for name in LABEL_FIELDS},
                "problem": None if usable else reading,
                "comment": reply.comment,
                "seconds": reply.seconds,
                "answered_at": reply.answered_at or now(),
                "collected_at": now(),
            }
        )
    if not rows:
        return
    db.execute(answers.insert(), rows)
    this = assignments.update().filter_by(id=bindparam("this"))
    if settled := [{"this": r["assignment_id"]} for r in rows if not r["problem"]]:
        db.execute(this.values(state="answered", returned=None), settled)
    if back := [
        {"this": r["assignment_id"], "returned": r["problem"]} for r in rows if r["problem"]
    ]:
        db.execute(this.where(assignments.c.state != "cancelled").values(state="open"), back)
