"""An audit from start to end: freeze a set of machine labels, draw from it, and look once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from random import Random
from typing import Any

from sqlalchemy import Connection

from annot.quality.intervals import share
from annot.routing import sentences
from annot.routing.certificate import DEFAULT, STRICT, Claim, Tally, bounds
from annot.routing.forecast import MIN_AUDIT, Terms
from annot.scheme.labels import DIMENSIONS
from annot.steps.cohorts import cohorts, differs, graded
from annot.store import certificates as store
from annot.store.answers import current_answers
from annot.store.certificates import Certificate, Design, Judged, Result
from annot.store.cohorts import answered_labels, confirmed_toxic, still_free
from annot.store.database import salt
from annot.store.items import get_items
from annot.store.labels import label_row, save_labels
from annot.store.people import active
from annot.values import Job
from annot.workspace import Workspace


def plan_audit(
    ws: Workspace,
    platform: str,
    round_id: int,
    *,
    budget: int | None = None,
    seed: int | None = None,
) -> str:
    """Freeze a set and draw its audit, if that is forecast to accept more labels than it costs.

    Returns what the audit covers, or how far off one is. `budget` is in answers. A round that has
    its audit already keeps it.
    """
    if not ws.settings.certificate.enabled:
        return "Audits are off, so no machine label is accepted."
    with ws.db.connect() as db:
        history = store.list_certificates(db, platform=platform)
        if drawn := store.list_certificates(db, round_id=round_id) or _open(db, platform):
            return drawn[0].sentence
        audited = [one for past in history for one in store.frozen(db, past.id, audited=True)]
        attempt = 1 + next(
            (at for at, past in enumerate(reversed(history)) if past.state == "passed"),
            len(history),
        )
        terms = _terms(ws, db, platform, history, attempt, budget)
        rng = Random(f"{salt(db) if seed is None else seed} audit {round_id}")
    if terms.max_audit < MIN_AUDIT:
        return f"None: an audit takes {MIN_AUDIT} items, and there is no room for them."
    found = cohorts(ws, platform, terms, audited, rng)
    paying = [(c.forecast, c) for c in found if c.forecast and c.labels]
    if not paying:
        hopes = [c.forecast for c in found if c.forecast]
        return sentences.far_off(terms.claim, hopes, max(c.evidence for c in found))
    hope, cohort = max(paying, key=lambda pair: pair[0].gain)
    design = Design(
        cohort.source,
        **asdict(terms.claim),
        attempt=attempt,
        size=len(cohort.labels),
        audited=hope.audit,
        confirmed_toxic=terms.confirmed_toxic,
    )
    sample = {one.item for one in rng.sample(cohort.labels, hope.audit)}
    labels, sentence = graded(ws, platform, cohort.labels), sentences.planned(hope)
    with ws.db.begin() as db:
        store.freeze(db, round_id, design, sentence, labels, sample)
    return sentence


def audit_needs(db: Connection, platform: str) -> list[Job]:
    """Audit items with no answer, or with one that disputes the machine and wants a second."""
    return [job for audit in _open(db, platform) for job in _needs(db, audit)]


def conclude_audit(ws: Workspace, platform: str) -> Certificate | None:
    """Judge the open audit, once, and accept the rest of its set if it passes.

    Call it when its round has closed: an audited item that still has no label counts as wrong.
    """
    with ws.db.begin() as db:
        audit = next(iter(_open(db, platform)), None)
        if audit is None:
            return None
        drawn, claim = store.frozen(db, audit.id, audited=True), _claim(audit.design)
        human = answered_labels(db, (one.item for one in drawn))
        free = still_free(db, audit.id, platform)
        rest = [one for one in store.frozen(db, audit.id, audited=False) if one.item in free]
        tally = _tally(audit.design, drawn, human, rest)
        shown = bounds(tally, claim.alpha(audit.design.attempt))
        passed, unanswered = shown.meet(claim), len(drawn) - len(human)
        if passed:
            rows = [
                label_row(one.item, "machine", one.label, one.grading, certificate_id=audit.id)
                for one in rest
            ]
            save_labels(db, rows)
        pairs = [(one, human[one.item]) for one in drawn if one.item in human]
        result = Result(
            accepted=len(rest) if passed else 0,
            wrong=tally.wrong,
            missed=tally.missed,
            unanswered=unanswered,
            confirmed_toxic=tally.confirmed_toxic,
            error_bound=shown.error,
            missed_bound=shown.missed,
            uncertified=_uncertified(pairs, claim),
            mistakes=_mistakes(pairs, claim),
        )
        sentence = sentences.concluded(claim, tally, shown, unanswered)
        store.conclude(db, audit.id, passed, sentence, result)
        return store.list_certificates(db, ids=[audit.id])[0]


def _open(db: Connection, platform: str) -> list[Certificate]:
    return [c for c in store.list_certificates(db, platform=platform) if c.state == "open"]


def _claim(design: Design) -> Claim:
    return Claim(design.measure, design.error, design.missed, design.confidence)


def _terms(
    ws: Workspace,
    db: Connection,
    platform: str,
    history: Sequence[Certificate],
    attempt: int,
    budget: int | None,
) -> Terms:
    settings = ws.settings.certificate
    claim = STRICT if settings.strict else DEFAULT
    capacities = [person.capacity for person in active(db) if person.annotates]
    # A disputed answer brings a second opinion, and often an adjudication.
    price = 1 + 2 * claim.error if len(capacities) > 1 else 1
    team = sum(filter(None, capacities)) if all(capacities) else None
    room = [int(limit / price) for limit in (budget, team) if limit is not None]
    # A toxic comment that people caught makes up for misses in one certificate only.
    used = sum(c.result.confirmed_toxic for c in history if c.result and c.state == "passed")
    confirmed = max(0, confirmed_toxic(db, platform) - used)
    return Terms(claim, claim.alpha(attempt), confirmed, min([settings.max_audit, *room]), price)


def _needs(db: Connection, audit: Certificate) -> list[Job]:
    drawn = {one.item: one for one in store.frozen(db, audit.id, audited=True)}
    human, people = answered_labels(db, drawn), defaultdict(set)
    for answer in current_answers(db, item_ids=drawn):
        people[answer.item].add(answer.person)

    def is_disputed(item: int) -> bool:
        return item in human and differs(drawn[item], human[item], _claim(audit.design))

    return [
        Job(item, "audit", "audit", audit.design.audited / audit.design.size)
        for item in get_items(db, drawn).values()
        if not people[item.id] or (len(people[item.id]) == 1 and is_disputed(item.id))
    ]


def _tally(
    design: Design, drawn: Sequence[Judged], human: Mapping[int, Judged], rest: Sequence[Judged]
) -> Tally:
    claim = _claim(design)
    wrong = [one for one in drawn if one.item not in human or differs(one, human[one.item], claim)]
    return Tally(
        size=design.size,
        audited=len(drawn),
        wrong=len(wrong),
        missed=sum(not one.label.toxic for one in wrong),
        accepted=len(rest),
        accepted_toxic=sum(one.label.toxic for one in rest),
        confirmed_toxic=design.confirmed_toxic + sum(one.label.toxic for one in human.values()),
    )


def _uncertified(pairs: Sequence[tuple[Judged, Judged]], claim: Claim) -> dict[str, dict[str, Any]]:
    """The error on what the claim leaves out, wherever machine and people both gave it."""
    values: dict[str, list[tuple[str | None, str | None]]] = {
        name: [(a.label.on(name), b.label.on(name)) for a, b in pairs] for name in DIMENSIONS
    }
    if claim.measure != "grade":
        graded = ((a.grading, b.grading) for a, b in pairs if a.label.toxic and b.label.toxic)
        values["grade"] = [(a.grade, b.grade) for a, b in graded if a and b]
    return {
        name: asdict(share(a != b for a, b in both if a and b)) for name, both in values.items()
    }


def _mistakes(pairs: Sequence[tuple[Judged, Judged]], claim: Claim) -> list[dict[str, Any]]:
    wrong = [(machine, human) for machine, human in pairs if differs(machine, human, claim)]
    return [
        {"item": a.item, "machine": str(a.label), "human": str(b.label), "p_toxic": a.p_toxic}
        for a, b in sorted(wrong, key=lambda pair: -abs(pair[0].p_toxic - 0.5))
    ]
