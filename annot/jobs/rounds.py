"""`annot round`: the round with the workspace's own review tool, or a preview of it."""

from collections import Counter
from dataclasses import dataclass, replace
from time import sleep

from annot.errors import AnnotError
from annot.jobs.reporting import Request, report
from annot.progress import note
from annot.round import Options, run_round
from annot.steps.annotate import Preview, preview
from annot.steps.outcome import Outcome
from annot.steps.start import next_batch
from annot.steps.tool import review_tool
from annot.store.overview import OpenWork, open_work
from annot.store.rounds import coming_number, latest_round
from annot.store.tallies import item_counts
from annot.workspace import Workspace

POLL_SECONDS = 15


@dataclass(frozen=True, slots=True)
class DryRun:
    platform: str
    round: int
    pool: int
    selected: dict[str, int]
    panel: Preview
    waiting: list[OpenWork]
    state: str = "dry_run"
    pushed: int = 0
    collected: int = 0


def conduct(ws: Workspace, platform: str, options: Options, *, wait: bool = False) -> Outcome:
    """Run the round. With `wait`, poll while work is out; other commands can run in between."""
    _require_comments(ws, platform)
    outcome = _once(ws, platform, options)
    while wait and outcome.state == "waiting":
        note("Waiting for " + ", ".join(f"{w.person} ({w.left})" for w in outcome.waiting))
        sleep(POLL_SECONDS)
        before, outcome = outcome, _once(ws, platform, options, patient=True)
        moved = ("pushed", "collected", "returned", "repaired")
        totals = {name: getattr(before, name) + getattr(outcome, name) for name in moved}
        outcome = replace(outcome, **totals)
    return outcome


def dry_run(ws: Workspace, platform: str, options: Options) -> DryRun:
    """The batch that would come next and what it would cost. Nothing is sent or assigned."""
    _require_comments(ws, platform)
    batch = next_batch(ws, platform, options.size, options.seed)
    with ws.db.connect() as db:
        number, waiting = coming_number(db, platform), open_work(db, platform)
    selected = Counter(str(candidate.selector) for candidate in batch.candidates)
    return DryRun(
        platform, number, batch.pool, dict(selected), preview(ws, batch.candidates), waiting
    )


def _once(ws: Workspace, platform: str, options: Options, *, patient: bool = False) -> Outcome:
    with ws.exclusive(wait=patient), review_tool(ws) as tool:
        outcome = run_round(ws, platform, tool, options)
    if outcome.state == "waiting" and not outcome.collected:
        return outcome
    return replace(outcome, report=str(report(ws, Request())["path"]))


def _require_comments(ws: Workspace, platform: str) -> None:
    with ws.db.connect() as db:
        counts = item_counts(db)
        if platform in counts or latest_round(db, platform) or open_work(db, platform):
            return
    others = ", ".join(f"{name} ({count:,})" for name, count in counts.items())
    raise AnnotError(
        f"There are no {platform} comments yet. Add some with `annot import FILE --platform "
        f"{platform}`." + (f" The workspace holds: {others}." if others else "")
    )
