"""Step 2: conflicts and moved work, and whether the round can close."""

from dataclasses import dataclass

from sqlalchemy import Connection

from annot.steps.audit import audit_needs
from annot.steps.resolve import refer_conflicts
from annot.steps.staffing import assign_audit, judge_newcomers, move_work
from annot.store import assignments, people, rounds
from annot.workspace import Workspace

_NOBODY = "The audit waits for an annotator. Use `annot team add NAME` or `annot team resume NAME`."


@dataclass(frozen=True, slots=True)
class Standing:
    waiting: bool
    """Whether the next batch must wait for work that is out."""
    remarks: tuple[str, ...]


def settle(ws: Workspace, platform: str, *, close: bool = False) -> Standing:
    """Act on the answers so far, and close the platform's round if no work is out.

    With `close`, unanswered items go back to the pool. Conflicts stay with their adjudicator.
    """
    with ws.db.begin() as db:
        this = rounds.latest_round(db, platform)
        if this and close:
            live = assignments.live_assignments(db)
            ours = (a for a in live if a.round == this.id and a.job.purpose != "adjudication")
            assignments.cancel(db, (assignment.id for assignment in ours))
            if this.state != "closed":
                rounds.close_round(db, this.id)
        remarks = tidy(ws, db)
        states = {person.state for person in people.team(db).values() if person.annotates}
        if this and this.state == "open" and not close:
            assign_audit(ws, db, this.id, needed := audit_needs(db, platform))
            if assignments.loads(db, this.id, only_open=True):
                return Standing(True, remarks)
            if needed and "active" not in states:
                # Closing would count the rest as errors, and spend the audit for nothing.
                return Standing(True, (*remarks, _NOBODY))
            rounds.close_round(db, this.id)
    return Standing("qualifying" in states and "active" not in states, remarks)


def tidy(ws: Workspace, db: Connection) -> tuple[str, ...]:
    """Act on new answers and on changes to the team, and say what the lead should know."""
    remarks = judge_newcomers(ws, db)
    if moved := move_work(ws, db):
        remarks.append(f"{moved} open items moved to another annotator.")
    if stuck := refer_conflicts(ws, db):
        remarks.append(
            f"{stuck} conflicts have nobody to settle them. Add an adjudicator with `annot team "
            "add NAME --adjudicator`, or see `annot search --disputed` and use `annot label`."
        )
    return tuple(remarks)
