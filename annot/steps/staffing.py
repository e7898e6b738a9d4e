"""Keeping open work with people who can do it, as they join, qualify and leave."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from annot.routing.sharing import Sharer
from annot.steps.giving import give, sharer_for
from annot.store import assignments
from annot.store.answers import current_answers
from annot.store.assignments import Assignment
from annot.store.labels import decided_as
from annot.store.people import save_person, team
from annot.store.rounds import open_rounds
from annot.values import Job
from annot.workspace import Workspace


def move_work(ws: Workspace, db: Connection) -> int:
    """Pass on the open items of those who have left, and give a share to those who have none.

    Returns how many moved. What nobody else can take goes back to the pool.
    """
    people, by_round = team(db), defaultdict(list)
    for assignment in assignments.live_assignments(db):
        if assignment.state == "open":
            by_round[assignment.round].append(assignment)
    left = {name for name, person in people.items() if person.state in ("paused", "removed")}
    stranded = [a for waiting in by_round.values() for a in waiting if a.person in left]
    assignments.cancel(db, (a.id for a in stranded))
    moved = 0
    for this in open_rounds(db):
        sharer = sharer_for(ws, db, this.id)
        idle = [name for name in sharer.names if not sharer.loads[name]]
        if not idle and not stranded:
            continue
        # Checks and retests are personal, and conflicts are referred afresh.
        movable = [
            a for a in by_round[this.id] if a.job.purpose not in ("check", "retest", "adjudication")
        ]
        asked = _asked(db, (a.job.item.id for a in movable))
        for assignment in movable:
            if assignment.person in left:
                sharer.give(assignment.job, avoid=asked[assignment.job.item.id])
        kept = [a for a in movable if a.person in sharer.names and not a.returned]
        assignments.cancel(db, _share_with(idle, kept, sharer, asked))
        give(ws, db, this.id, sharer.work)
        moved += len(sharer.work)
    return moved


def _share_with(
    idle: list[str], waiting: list[Assignment], sharer: Sharer, asked: dict[int, set[str]]
) -> list[int]:
    """Move work from the ends of colleagues' queues while that evens the load out."""
    taken = []
    for assignment in sorted(waiting, key=lambda a: a.key, reverse=True):
        able = [name for name in idle if name not in asked[assignment.job.item.id]]
        name = min(able, key=sharer.busyness, default=None)
        fairer = name and sharer.busyness(name) < sharer.busyness(assignment.person, 0)
        if name and fairer and sharer.give_to(name, assignment.job):
            sharer.loads[assignment.person] -= 1
            taken.append(assignment.id)
    return taken


def assign_audit(ws: Workspace, db: Connection, round_id: int, jobs: Sequence[Job]) -> None:
    """Give each audit item to someone who has not seen it, unless it is out already."""
    sharer = sharer_for(ws, db, round_id)
    asked = assignments.assignments_on(db, (job.item.id for job in jobs))
    for job in jobs:
        if not any(a.state == "open" for a in asked[job.item.id]):
            sharer.give(job, avoid={a.person for a in asked[job.item.id]})
    give(ws, db, round_id, sharer.work)


def judge_newcomers(ws: Workspace, db: Connection) -> list[str]:
    """Admit or pause those who have finished their qualifying items, and say so."""
    waiting, remarks = assignments.loads(db, None, only_open=True), []
    for person in team(db).values():
        if person.state != "qualifying" or waiting[person.name]:
            continue
        truth = decided_as(db, "adjudicated", "lead")
        own = [a for a in current_answers(db, item_ids=truth) if a.person == person.name]
        right = sum(answer.label.toxic == truth[answer.item].toxic for answer in own)
        passed = right >= ws.settings.team.pass_mark * len(own)
        save_person(db, replace(person, state="active" if passed else "paused"))
        outcome = "now gets work" if passed else "is paused until `annot team resume`"
        remarks.append(
            f"{person.name} got {right} of {len(own)} qualifying items right and {outcome}."
        )
    return remarks


def _asked(db: Connection, item_ids: Iterable[int]) -> dict[int, set[str]]:
    found: dict[int, set[str]] = defaultdict(set)
    for item, on_item in assignments.assignments_on(db, item_ids).items():
        found[item] = {assignment.person for assignment in on_item}
    return found
