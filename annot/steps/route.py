"""Step 7: decide what people see, and who sees it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

from annot.review.notes import for_review
from annot.routing import routes as rules
from annot.steps.giving import give, sharer_for
from annot.steps.revisit import revisit, second_looks
from annot.steps.spans import top_spans
from annot.store.people import active
from annot.store.rounds import Round, open_round
from annot.values import Candidate, Job, Purpose, Suggestion
from annot.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Routed:
    selected: dict[str, int]
    """The batch, by selector."""
    routes: dict[str, int]
    """The items that went to people, by reason."""
    suggestions: int
    """Confident items that nobody was asked about."""
    deferred: int
    """Items that went back to the pool because the team had no room for them."""
    purposes: dict[str, int]
    """The assignments, by purpose."""


def route(
    ws: Workspace,
    this: Round,
    batch: Sequence[Candidate],
    suggestions: Mapping[int, Suggestion],
    rng: Random,
) -> Routed:
    """Route the batch and assign it, which opens the round."""
    settings, by_id = ws.settings.team, {candidate.item.id: candidate for candidate in batch}
    routes = rules.route(ws.scheme, settings, batch, suggestions, rng)
    with ws.db.connect() as db:
        annotators = [person for person in active(db) if person.annotates]
    # Asking a file the same question twice teaches nothing.
    real_people = all(person.origin == "human" for person in annotators)
    wanted = int(len(routes) * settings.second_opinions) if real_people else 0
    doubted = [item for item in second_looks(ws, this.platform, wanted) if item not in by_id]
    overlap = rules.choose_overlap(
        [item for item, reason in routes.items() if reason == "random"],
        {item: suggestions[item].p_toxic for item, why in routes.items() if why != "random"},
        settings.overlap if len(annotators) > 1 else 0,
        rng,
    )
    jobs = {item: _blind(by_id[item], why, item in overlap) for item, why in routes.items()}
    helped = [job.item for item, job in jobs.items() if not _measures(job, routes[item])]
    for one, spans in zip(helped, top_spans(ws, helped), strict=True):
        notes = for_review(ws.scheme, suggestions[one.id], by_id[one.id].hits, spans)
        jobs[one.id] = replace(jobs[one.id], shown=suggestions[one.id].label, notes=notes)
    with ws.db.begin() as db:
        sharer, deferred = sharer_for(ws, db, this.id), set()
        for item, job in jobs.items():
            grading = ws.grade(suggestions[item].label, this.platform)
            high = grading is not None and grading.grade == "high"
            if not sharer.give(job, high=high):
                deferred.add(item)
            elif item in overlap:
                sharer.give(replace(job, purpose="overlap"), high=high)
        if real_people:
            revisit(ws, db, this.platform, sharer, doubted, set(by_id), rng)
        give(ws, db, this.id, sharer.work)
        sent = {item: reason for item, reason in routes.items() if item not in deferred}
        open_round(db, this.id, suggestions, sent, deferred)
    return Routed(
        selected=dict(Counter(candidate.selector for candidate in batch)),
        routes=dict(Counter(sent.values())),
        suggestions=len(batch) - len(routes),
        deferred=len(deferred),
        purposes=dict(Counter(job.purpose for _, job in sharer.work)),
    )


def _blind(candidate: Candidate, reason: str, overlap: bool) -> Job:
    purpose: Purpose = "random" if reason == "random" else "overlap" if overlap else "review"
    return Job(candidate.item, purpose, candidate.selector, candidate.probability)


def _measures(job: Job, reason: str) -> bool:
    """Whatever is used to measure stays blind; the rest comes pre-filled."""
    checks_machine = reason == "spot_check" or job.selector == "synthetic"
    return job.purpose != "review" or checks_machine or job.item.split != "train"
