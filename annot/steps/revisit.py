"""Items that are shown again, blind: second looks, hidden checks and retests."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from random import Random

from sqlalchemy import Connection

from annot.quality.boundaries import quoted
from annot.routing.sharing import Sharer
from annot.scheme.rules import findings
from annot.steps.scoring import suspects
from annot.store.answers import current_answers
from annot.store.items import get_items
from annot.store.labels import decided_as
from annot.store.rounds import last_suggestions
from annot.values import Answer, Job, Purpose, now
from annot.workspace import Workspace


def second_looks(ws: Workspace, platform: str, wanted: int) -> list[int]:
    """The labels resting on one answer that another opinion is likeliest to change.

    First come those that their annotator doubted or that contradict their concept, then those
    that the model doubts out of fold, then those that went against a confident suggestion.
    """
    if not wanted:
        return []
    with ws.db.connect() as db:
        single = decided_as(db, "single", platform=platform)
        answers = current_answers(db, item_ids=single)
        # Looking again only where the machine objects would bend dev and test labels its way.
        train = (item.id for item in get_items(db, single).values() if item.split == "train")
        suggestions = last_suggestions(db, train)
    doubted = [a.item for a in answers if _is_shaky(ws, a)]
    odds = {i: abs(single[i].toxic - suggestion.p_toxic) for i, suggestion in suggestions.items()}
    against = sorted(odds, key=odds.__getitem__, reverse=True)
    against = [item for item in against if odds[item] >= ws.settings.team.confident]
    looked_again = {a.item for a in answers if (a.selector, a.purpose) == ("earlier", "review")}
    ranked = dict.fromkeys([*doubted, *suspects(ws, platform, 5 * wanted), *against])
    return [item for item in ranked if item in single and item not in looked_again][:wanted]


def revisit(
    ws: Workspace,
    db: Connection,
    platform: str,
    sharer: Sharer,
    doubted: Iterable[int],
    in_batch: set[int],
    rng: Random,
) -> None:
    """Add the second looks, and each annotator's checks and retests, to a round's work."""
    settings, loads = ws.settings.team, dict(sharer.loads)
    answers = current_answers(db, platform=platform)
    answered_by: dict[int, set[str]] = defaultdict(set)
    for answer in answers:
        answered_by[answer.item].add(answer.person)
    for item in get_items(db, doubted).values():
        job = Job(item, "review", "earlier")
        # With no colleague to ask, the second look is the annotator's own.
        sharer.give(job, avoid=answered_by[item.id] if len(sharer.names) > 1 else ())

    settled = check_items(ws, db, platform)
    cutoff = now() - timedelta(days=settings.retest_days)
    for name, load in loads.items():
        own = [answer for answer in answers if answer.person == name]
        repeated = {answer.item for answer in own if answer.selector == "earlier"}
        old = [a.item for a in own if a.blind and a.answered_at and a.answered_at <= cutoff]
        kinds: list[tuple[Purpose, float, list[int]]] = [
            ("check", settings.checks, [i for i in settled if name not in answered_by[i]]),
            ("retest", settings.retests, [item for item in old if item not in repeated]),
        ]
        for purpose, share, found in kinds:
            found = [item for item in found if item not in in_batch]
            drawn = rng.sample(found, min(len(found), round(load * share)))
            for item in get_items(db, drawn).values():
                sharer.give_to(name, Job(item, purpose, "earlier"))


def check_items(ws: Workspace, db: Connection, platform: str | None = None) -> list[int]:
    """Items that an adjudicator or the lead has settled, less those that the guide gives away."""
    settled = get_items(db, decided_as(db, "adjudicated", "lead", platform=platform))
    guide = ws.guide()
    return [item.id for item in settled.values() if f"“{quoted(item.text)}”" not in guide]


def _is_shaky(ws: Workspace, answer: Answer) -> bool:
    broken = any(found.severity == "violation" for found in findings(ws.scheme, answer.label))
    return answer.unsure or answer.no_context or broken
