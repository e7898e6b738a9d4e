"""Turning answers into labels, and sending conflicts to an adjudicator."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import Connection

from annot.review import notes
from annot.review.resolution import Conflict, Decision, resolve
from annot.steps.giving import give
from annot.store import answers, labels, synthetic
from annot.store.assignments import assignments_on
from annot.store.people import active
from annot.store.rounds import last_suggestions
from annot.store.versions import schemes
from annot.values import Answer, Job
from annot.workspace import Workspace


def derive_labels(ws: Workspace, db: Connection, item_ids: Collection[int]) -> None:
    """Derive these items' labels afresh. Call it in the transaction that adds their answers."""
    if not item_ids:
        return
    asked = {a.id: a for on_item in assignments_on(db, item_ids).values() for a in on_item}
    # A label that has not changed keeps its grade, whatever the lexicons say by now.
    kept, known = labels.derived_gradings(db, item_ids), schemes(db)
    rows, made_up = [], synthetic.synthetic_among(db, item_ids)
    for item_id, outcome in _outcomes(db, item_ids).items():
        if isinstance(outcome, Decision):
            label, assignment = outcome.label, asked[outcome.answer.assignment]
            item, scheme = assignment.job.item, known[assignment.scheme_version]
            grading = kept.get((item_id, str(label))) or ws.grade(
                label, item.platform, item.text, scheme
            )
            how = {"decided": outcome.decided, "soft": outcome.soft, "assignment_id": assignment.id}
            # A person's check does not make a made-up comment a real one.
            origin = "synthetic" if item_id in made_up else outcome.answer.origin
            rows.append(labels.label_row(item_id, origin, label, grading, **how))
    labels.drop_derived(db, item_ids)
    labels.save_labels(db, rows)
    synthetic.drop_outdated_variants(db)


def refer_conflicts(ws: Workspace, db: Connection) -> int:
    """Give each conflict to someone who can settle it, and return how many nobody can."""
    disputed = answers.disputed_items(db)
    asked = assignments_on(db, disputed)
    suggestions, people = last_suggestions(db, disputed), active(db)
    work, loads, stuck = defaultdict(list), Counter[str](), 0
    for item_id, outcome in _outcomes(db, disputed).items():
        if not isinstance(outcome, Conflict) or any(a.state == "open" for a in asked[item_id]):
            continue
        involved = {answer.person for answer in outcome.opinions}
        able = [p for p in people if p.adjudicates or (p.annotates and p.name not in involved)]
        if not able:
            stuck += 1
            continue
        judge = min(able, key=lambda p: (p.name in involved, not p.adjudicates, loads[p.name]))
        loads[judge.name] += 1
        first = next(a.job for a in asked[item_id] if a.id == outcome.opinions[0].assignment)
        # The machine's view would sway a label that the machine is then measured against.
        by_chance = any(answer.selector in ("random", "audit") for answer in outcome.opinions)
        measuring = by_chance or first.item.split != "train"
        suggestion = None if measuring else suggestions.get(item_id)
        agreed, said = notes.for_adjudication(ws.scheme, outcome.opinions, suggestion)
        job = Job(first.item, "adjudication", first.selector, first.probability, agreed, said)
        work[max(answer.round for answer in outcome.opinions)].append((judge.name, job))
    for round_id, jobs in work.items():
        give(ws, db, round_id, jobs)
    return stuck


def _outcomes(db: Connection, item_ids: Iterable[int]) -> dict[int, Decision | Conflict | None]:
    by_item: dict[int, list[Answer]] = defaultdict(list)
    for answer in answers.current_answers(db, item_ids=item_ids):
        by_item[answer.item].append(answer)
    return {item: resolve(given) for item, given in by_item.items()}
