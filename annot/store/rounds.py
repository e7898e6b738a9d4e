"""Rounds and their batches."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from sqlalchemy import Connection, bindparam, select

from annot.scheme.labels import Label
from annot.store.database import chunks
from annot.store.items import as_item, item_columns
from annot.store.tables.corpus import items
from annot.store.tables.work import candidates, requests, rounds
from annot.values import Candidate, Hit, Suggestion, now


@dataclass(frozen=True, slots=True)
class Round:
    id: int
    platform: str
    number: int
    state: Literal["selected", "open", "closed"]


_ROUNDS = select(*rounds.c["id", "platform", "number", "state"])


def latest_round(db: Connection, platform: str) -> Round | None:
    row = db.execute(_ROUNDS.filter_by(platform=platform).order_by(rounds.c.id.desc())).first()
    return Round(*row) if row else None


def coming_number(db: Connection, platform: str) -> int:
    """The number of the next round to reach people, which may have been selected already."""
    last = latest_round(db, platform)
    return last.number + (last.state != "selected") if last else 1


def open_rounds(db: Connection) -> list[Round]:
    return [Round(*row) for row in db.execute(_ROUNDS.filter_by(state="open"))]


def start_round(db: Connection, platform: str, batch: Sequence[Candidate], pool: int) -> Round:
    """Store the platform's next round with its batch, which was drawn from `pool` items."""
    last = latest_round(db, platform)
    number = last.number + 1 if last else 1
    values = {"platform": platform, "number": number, "pool": pool, "opened_at": now()}
    insert = rounds.insert().values(state="selected", **values).returning(rounds.c.id)
    started = Round(db.execute(insert).scalar_one(), platform, number, "selected")
    rows = [
        {
            "round_id": started.id,
            "item_id": candidate.item.id,
            "selector": candidate.selector,
            "probability": candidate.probability,
            "hits": [asdict(hit) for hit in candidate.hits],
        }
        for candidate in batch
    ]
    db.execute(candidates.insert(), rows)
    return started


def batch_of(db: Connection, round_id: int) -> list[Candidate]:
    query = (
        select(*item_columns(), *candidates.c["selector", "probability", "hits"])
        .join_from(candidates, items)
        .where(candidates.c.round_id == round_id, items.c.text.is_not(None))
        .order_by(items.c.key + 0)
    )
    return [
        Candidate(as_item(row), row.selector, row.probability, tuple(Hit(**h) for h in row.hits))
        for row in db.execute(query)
    ]


def open_round(
    db: Connection,
    round_id: int,
    suggestions: Mapping[int, Suggestion],
    routes: Mapping[int, str],
    deferred: Collection[int],
) -> None:
    """Record each item's suggestion and, for those that go to people, why."""
    rows = [
        {
            "item": item,
            **suggestion.label.fields(),
            "p_toxic": suggestion.p_toxic,
            "confidence": suggestion.confidence,
            "route": "deferred" if item in deferred else routes.get(item),
        }
        for item, suggestion in suggestions.items()
    ]
    if rows:
        this = candidates.update().filter_by(round_id=round_id, item_id=bindparam("item"))
        db.execute(this, rows)
    for chunk in chunks(routes):
        db.execute(requests.delete().where(requests.c.item_id.in_(chunk)))
    db.execute(rounds.update().filter_by(id=round_id).values(state="open"))


def close_round(db: Connection, round_id: int) -> None:
    db.execute(rounds.update().filter_by(id=round_id).values(state="closed", closed_at=now()))


def last_suggestions(db: Connection, item_ids: Iterable[int]) -> dict[int, Suggestion]:
    """The latest suggestion for each of these items that has one."""
    query = select(candidates).where(candidates.c.toxic.is_not(None)).order_by("round_id")
    return {
        row.item_id: Suggestion(Label.from_fields(row._mapping), row.p_toxic, row.confidence)
        for chunk in chunks(item_ids)
        for row in db.execute(query.where(candidates.c.item_id.in_(chunk)))
    }
