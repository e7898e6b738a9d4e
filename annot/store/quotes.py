"""Erasing what people and LLMs wrote, where it may quote a withdrawn comment."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, select, union

from annot.store.database import chunks
from annot.store.items import item_columns
from annot.store.tables.corpus import items
from annot.store.tables.votes import replies, votes
from annot.store.tables.work import answers, assignments, candidates
from annot.store.votes import erase as erase_reasons


@contextmanager
def erasing_notes(db: Connection) -> Iterator[None]:
    """Erase all that was written about the items whose text or context the block changes."""
    worked_on = union(*(select(t.c.item_id) for t in (assignments, candidates, votes, replies)))
    shown = select(*item_columns()).where(items.c.id.in_(worked_on))
    before = set(db.execute(shown))
    yield
    changed = {row.id for row in before.difference(db.execute(shown))}
    erase_reasons(db, changed)
    for chunk in chunks(changed):
        theirs = select(assignments.c.id).where(assignments.c.item_id.in_(chunk))
        _erase_beside(db, db.scalars(theirs).all())


def erase_quotes(db: Connection, quotes: Callable[[str], bool]) -> None:
    """Erase what `quotes` finds in writing about any item, as a prompt's example can lead to."""
    reasons = select(votes.c.item_id, votes.c.reason).union_all(
        select(replies.c.item_id, replies.c.text)
    )
    erase_reasons(db, {item for item, text in db.execute(reasons) if quotes(text)})
    remarks = db.execute(select(answers.c.assignment_id, answers.c.comment))
    found = {assignment for assignment, text in remarks if quotes(text)}
    notes = db.execute(select(assignments.c.id, assignments.c.notes))
    found |= {assignment for assignment, its in notes if any(map(quotes, its.values()))}
    _erase_beside(db, found)


def stale_tasks(db: Connection) -> set[str]:
    """The keys of the tasks that the review tool may still hold with what was erased."""
    return set(db.scalars(select(assignments.c.key).where(assignments.c.live, assignments.c.stale)))


def note_cleared(db: Connection, keys: Iterable[str]) -> None:
    """Record that the review tool has dropped these stale tasks."""
    for chunk in chunks(keys):
        db.execute(assignments.update().where(assignments.c.key.in_(chunk)).values(stale=False))


def _erase_beside(db: Connection, assignment_ids: Iterable[int]) -> None:
    """The notes that were shown with these assignments, and those on their answers."""
    for chunk in chunks(assignment_ids):
        theirs = assignments.update().where(assignments.c.id.in_(chunk))
        db.execute(theirs.values(notes={}, stale=assignments.c.live))
        db.execute(answers.update().where(answers.c.assignment_id.in_(chunk)).values(comment=""))
