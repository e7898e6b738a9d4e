"""Comparing a task in the review tool with what was asked and what was collected before."""

from collections.abc import Collection

from annot.review.notes import TEXT_EDITED
from annot.review.protocol import Held
from annot.scheme.labels import Label
from annot.scheme.model import Scheme
from annot.scheme.rules import Malformed, read_codes
from annot.values import Job, Reply


def is_edited(held: Held, job: Job) -> bool:
    """Tools trim and rewrite white space by themselves; any other change is an edit."""
    return held.text.split() != job.item.text.split()


def new_reply(held: Held, last: Reply | None, lost: Collection[str]) -> Reply | None:
    """What was confirmed, unless it is `last` again, or `last` less the `lost` choices."""
    if not held.confirmed:
        return None
    comment = held.comment.replace("\0", "")  # PostgreSQL cannot store a NUL.
    if last and (set(last.codes) - set(lost), last.comment) == (set(held.codes), comment):
        return None
    return Reply(held.codes, comment, held.tool_id, held.answered_at, held.seconds)


def read_reply(scheme: Scheme, held: Held, job: Job, *, partial: bool) -> Label | str:
    """The confirmed label, or why it must go back, in Chinese."""
    if is_edited(held, job):
        return TEXT_EDITED
    reading = read_codes(scheme, held.codes, partial=partial)
    return reading.zh if isinstance(reading, Malformed) else reading
