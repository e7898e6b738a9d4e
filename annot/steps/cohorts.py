"""The two cohorts that an audit can cover: the rounds' suggestions, and the scored pool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from annot.aid.registry import Registry
from annot.routing.certificate import Claim
from annot.routing.forecast import MIN_EVIDENCE, Forecast, Mask, Scored, Terms, forecast
from annot.routing.risk import ErrorModel
from annot.scheme.labels import Label
from annot.scheme.rules import error_in
from annot.steps.scoring import predict
from annot.steps.training import held_out_scores
from annot.store import cohorts as store
from annot.store.certificates import Judged
from annot.store.items import get_items
from annot.store.pool import texts_of
from annot.workspace import Workspace

_SAMPLE = 500
_MOST_JUDGED = 5000


@dataclass(frozen=True, slots=True)
class Cohort:
    source: str
    evidence: int
    """The earlier blind labels that the forecast rests on."""
    forecast: Forecast | None = None
    labels: Sequence[Judged] = ()
    """The set to freeze, if the forecast pays."""


def differs(machine: Judged, human: Judged, claim: Claim) -> bool:
    """Whether a machine label is wrong. A grade that either side lacks cannot be right."""
    if machine.label.toxic != human.label.toxic:
        return True
    if claim.measure == "toxic" or not human.label.toxic:
        return False
    return not (machine.grading and human.grading and machine.grading.grade == human.grading.grade)


def cohorts(
    ws: Workspace, platform: str, terms: Terms, audited: Sequence[Judged], rng: Random
) -> list[Cohort]:
    """Each cohort with its forecast. `audited` holds the machine labels of earlier audits."""
    with ws.db.connect() as db:
        blind = store.blind_suggestions(db, platform)
        human = store.answered_labels(db, {one.item for one in [*audited, *(s for s, _ in blind)]})
    earlier = graded(ws, platform, [one for one, _ in blind if one.item in human])
    guesses = {one.item: one for one in [*earlier, *audited] if one.item in human}
    random = {one.item for one, is_random in blind if is_random}
    return [
        *_suggestions(ws, platform, terms, earlier, _wrong(earlier, human, terms.claim)),
        _pool(ws, platform, terms, guesses, human, random, rng),
    ]


def graded(ws: Workspace, platform: str, labels: Sequence[Judged]) -> list[Judged]:
    """The labels, each with its grade if the scheme gives it one."""
    with ws.db.connect() as db:
        texts = texts_of(db, (one.item for one in labels if one.label.toxic))
    valid = {label: error_in(ws.scheme, label) is None for label in {one.label for one in labels}}
    return [
        replace(one, grading=ws.grade(one.label, platform, texts.get(one.item, "")))
        if valid[one.label]
        else one
        for one in labels
    ]


def _suggestions(
    ws: Workspace, platform: str, terms: Terms, earlier: Sequence[Judged], wrong: Mask
) -> list[Cohort]:
    """The suggestions as their confidence ranks them, and as their learnt risk does."""
    cohort = Cohort("suggestions", len(earlier))
    if len(earlier) < MIN_EVIDENCE:
        return [cohort]
    with ws.db.connect() as db:
        waiting = store.free_suggestions(db, platform)
    usable = [one for one in waiting if error_in(ws.scheme, one.label, partial=True) is None]
    plain = _planned(cohort, usable, _scored(usable), _scored(earlier), wrong, terms)
    if plain.forecast is None:  # Too few for an audit, in any order.
        return [plain]
    learnt = _by_learnt_risk(ws, platform, terms.claim, [*earlier, *usable])
    known, scored = learnt.take(slice(len(earlier))), learnt.take(slice(len(earlier), None))
    return [plain, _planned(cohort, usable, scored, known, wrong, terms)]


def _by_learnt_risk(ws: Workspace, platform: str, claim: Claim, labels: Sequence[Judged]) -> Scored:
    """Learnt from the latest suggestions that people judged, pre-filled ones included."""
    with ws.db.connect() as db:
        judged = store.judged_suggestions(db, platform, _MOST_JUDGED)
        human = store.answered_labels(db, (one.item for one in judged))
        every = {one.item: one for one in [*judged, *labels]}
        texts = texts_of(db, every)
    plain, row_of = _scored(list(every.values())), {item: row for row, item in enumerate(every)}
    model = ErrorModel(plain.says_toxic, 1 - plain.risk, [texts[item] for item in every])
    wrong = _wrong(graded(ws, platform, judged), human, claim)
    risks = model.held_out_risks(np.arange(len(judged)), wrong)
    return Scored(risks, plain.says_toxic).take(np.array([row_of[one.item] for one in labels]))


def _pool(
    ws: Workspace,
    platform: str,
    terms: Terms,
    guesses: Mapping[int, Judged],
    human: Mapping[int, Judged],
    random: set[int],
    rng: Random,
) -> Cohort:
    """Scoring is costly, so it goes from none to a sample to all while the forecast still pays.

    The aid model has learnt from the same words and labels as a model of its errors would.
    """
    registry, most = Registry(ws.path), ws.settings.certificate.max_cohort
    version = registry.current()
    if version is None:
        return Cohort("pool", 0)
    # A held-out score says only toxic or not; the earlier suggestion stands in for its grade.
    earlier = [
        replace(guesses[item], label=Label(p_toxic >= version.threshold), p_toxic=p_toxic)
        for item, p_toxic in held_out_scores(registry, version).items()
        if item in guesses
    ]
    cohort, fair = Cohort(version.name, len(earlier)), [e for e in earlier if e.item in random]
    if len(earlier) < MIN_EVIDENCE or not fair:
        return cohort
    known, wrong = _scored(earlier), _wrong(earlier, human, terms.claim)
    with ws.db.connect() as db:
        size = len(store.free_items(db, platform, most))
        hope = forecast(_scored(fair), known, wrong, terms, size / len(fair))
        if hope is None or not hope.pays:
            return replace(cohort, forecast=hope)
        chosen = rng.sample(store.free_items(db, platform), size)
    labels = _predicted(ws, chosen[:_SAMPLE])
    hope = forecast(_scored(labels), known, wrong, terms, size / len(labels))
    if hope is None or not hope.pays:
        return replace(cohort, forecast=hope)
    labels += _predicted(ws, chosen[_SAMPLE:])
    return _planned(cohort, labels, _scored(labels), known, wrong, terms)


def _planned(
    cohort: Cohort,
    labels: Sequence[Judged],
    scored: Scored,
    earlier: Scored,
    wrong: Mask,
    terms: Terms,
) -> Cohort:
    found = forecast(scored, earlier, wrong, terms)
    taken = np.flatnonzero(found.takes(scored)).tolist() if found and found.pays else []
    return replace(cohort, forecast=found, labels=[labels[at] for at in taken])


def _predicted(ws: Workspace, ids: Sequence[int]) -> list[Judged]:
    with ws.db.connect() as db:
        items = list(get_items(db, ids).values())
    return [
        Judged(item.id, prediction.label, None, prediction.p_toxic)
        for item, prediction in zip(items, predict(ws, items), strict=True)
    ]


def _scored(labels: Sequence[Judged]) -> Scored:
    return Scored.by_confidence(
        np.array([one.p_toxic for one in labels], dtype=float),
        np.array([one.label.toxic for one in labels], dtype=bool),
    )


def _wrong(labels: Sequence[Judged], human: Mapping[int, Judged], claim: Claim) -> Mask:
    return np.array([differs(one, human[one.item], claim) for one in labels], dtype=bool)
