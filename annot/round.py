"""The round: eight steps, safe to run at any time, twice, or after a kill."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from annot.panel.protocol import Voter
from annot.review.protocol import ReviewTool
from annot.steps.annotate import pre_annotate
from annot.steps.audit import conclude_audit, plan_audit
from annot.steps.check import check
from annot.steps.exchange import Exchange
from annot.steps.learn import learn
from annot.steps.outcome import Outcome, finish
from annot.steps.route import route
from annot.steps.settle import settle
from annot.steps.start import draws, start
from annot.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Options:
    size: int | None = None
    """Items to select, if not the pipeline's number."""
    close: bool = False
    collect_only: bool = False
    seed: int | None = None
    audit_budget: int | None = None
    """The most answers that an audit may cost."""


def run_round(
    ws: Workspace,
    platform: str,
    tool: ReviewTool,
    options: Options,
    voters: Sequence[Voter] | None = None,
) -> Outcome:
    """Do whatever is next for the platform. Without `voters`, the configured LLMs vote."""
    with ws.exclusive():
        exchange = Exchange(ws, tool)
        exchange.collect()
        standing = settle(ws, platform, close=options.close)
        exchange.push()  # Returned answers and conflicts go out before the slow steps.
        outcome = Outcome(platform, remarks=standing.remarks)
        if standing.waiting:
            return finish(ws, exchange, outcome, "waiting")

        certificate = conclude_audit(ws, platform)
        quality = check(ws, platform)
        outcome = replace(outcome, certificate=certificate, quality=quality, learned=learn(ws))
        if options.collect_only:
            return finish(ws, exchange, outcome, "closed")

        this, batch = start(ws, platform, options.size, options.seed)
        if this is None:
            return finish(ws, exchange, outcome, "exhausted")
        annotated = pre_annotate(ws, this.id, batch, voters)
        routed = route(ws, this, batch, annotated.suggestions, draws(ws, platform, options.seed))
        audit = plan_audit(ws, platform, this.id, budget=options.audit_budget, seed=options.seed)
        settle(ws, platform)  # Gives out the audit's items.
        exchange.push()
        outcome = outcome.with_batch(annotated, routed, audit)
        return finish(ws, exchange, outcome, "started")
