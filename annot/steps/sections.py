"""The report's quick sections, which every round refreshes."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from annot.aid.registry import Registry, Score
from annot.errors import AnnotError
from annot.quality.agreement import NAMES, Rating, agreements, values_of
from annot.quality.annotators import independent
from annot.quality.coverage import ENOUGH, thin_cells
from annot.quality.summary import Quality
from annot.report.prevalence import Asked, Prevalence, prevalence
from annot.report.words import TooLittle, too_little
from annot.scheme.labels import Label
from annot.steps.check import check
from annot.store import report as store
from annot.store.answers import current_answers
from annot.store.certificates import Certificate, list_certificates
from annot.store.votes import cost_by_round
from annot.workspace import Workspace

_ROUNDS_SHOWN = 12


@dataclass(frozen=True, slots=True)
class Rounds:
    rounds: list[dict[str, Any]]
    cost: float
    machine_labels: int
    answers_saved: int
    """Certified machine labels, less the answers that all audits took."""
    certificates: list[Certificate]
    learning_curve: list[tuple[int, Score]]


@dataclass(frozen=True, slots=True)
class Consistency:
    quality: Quality
    by_round: list[dict[str, Any]]
    """The latest rounds, each with the kappa and item count of every dimension."""


@dataclass(frozen=True, slots=True)
class PlatformCoverage:
    labels: int
    share: float
    reference: float | None
    toxic_share: float | None
    """Among its labels, however they were selected."""
    prevalence: Prevalence | None


@dataclass(frozen=True, slots=True)
class Coverage:
    cells: dict[str, int]
    enough: int
    thin: list[str]
    platforms: dict[str, PlatformCoverage]


def rounds(ws: Workspace) -> Rounds | TooLittle:
    with ws.db.connect() as db:
        funnels, costs, certificates = store.funnels(db), cost_by_round(db), list_certificates(db)
    if not funnels:
        return too_little("no round has been run.", "还没有进行过任何一轮标注。")
    accepted = sum(c.result.accepted for c in certificates if c.result and c.state == "passed")
    curve = {v.labels: v.score for v in Registry(ws.path).versions() if v.score}
    return Rounds(
        [{**funnel, "cost": costs.get(funnel["id"], 0.0)} for funnel in funnels],
        sum(costs.get(funnel["id"], 0.0) for funnel in funnels),
        accepted,
        accepted - sum(funnel["audit_answers"] for funnel in funnels),
        certificates,
        sorted(curve.items()),
    )


def consistency(ws: Workspace) -> Consistency | TooLittle:
    with ws.db.connect() as db:
        answers, funnels = current_answers(db), store.funnels(db)
    if not answers:
        return too_little("nobody has answered yet.", "还没有人提交答案。")
    latest = {funnel["id"]: funnel for funnel in funnels[-_ROUNDS_SHOWN:]}
    ratings: dict[int, list[Rating]] = defaultdict(list)
    for group in independent(answer for answer in answers if answer.round in latest):
        for a in group if len(group) > 1 else ():
            ratings[a.round].append(Rating(a.item, a.person, values_of(ws.scheme, a.label)))
    by_round = []
    for round_id, its in sorted(ratings.items()):
        found = agreements(its, NAMES, {})
        kappas = {n: {"kappa": a.fleiss_kappa, "items": a.items} for n, a in found.items()}
        place = {key: latest[round_id][key] for key in ("platform", "number")}
        by_round.append({**place, "dimensions": kappas})
    return Consistency(check(ws), by_round)


def coverage(ws: Workspace) -> Coverage | TooLittle:
    with ws.db.connect() as db:
        tally, first, funnels = store.label_tally(db), store.first_asked(db), store.funnels(db)
    if not tally:
        return too_little("there are no labels yet.", "还没有任何标签。")
    cells, totals, toxic = Counter[Label](), Counter[str](), Counter[str]()
    for platform, label, count in tally:
        cells[label] += count
        totals[platform] += count
        toxic[platform] += count * label.toxic
    pools = {funnel["id"]: funnel["pool"] for funnel in funnels}
    try:
        wanted = {ws.platform(name): share for name, share in ws.settings.report.reference.items()}
    except AnnotError as error:
        raise AnnotError(f"The setting report.reference is wrong. {error}") from None
    whole, platforms = sum(wanted.values()), {}
    for name in sorted({*totals, *wanted}, key=lambda name: (-totals[name], name)):
        platforms[name] = PlatformCoverage(
            totals[name],
            totals[name] / totals.total(),
            wanted.get(name, 0) / whole if whole else None,
            toxic[name] / totals[name] if totals[name] else None,
            prevalence([Asked(*row[1:]) for row in first if row[0] == name], pools),
        )
    counts = {str(label): cells[label] for label in ws.scheme.combinations()}
    return Coverage(counts, ENOUGH, [str(cell) for cell in thin_cells(ws.scheme, cells)], platforms)
