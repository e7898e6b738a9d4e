"""Starting a round, or picking up one that was cut short before it reached people."""

from random import Random

from annot.errors import AnnotError
from annot.steps.select import Batch, select
from annot.store import people, rounds
from annot.store.database import salt
from annot.store.rounds import Round
from annot.values import Candidate
from annot.workspace import Workspace

DEFAULT_ANNOTATOR = "annotator"


def draws(ws: Workspace, platform: str, seed: int | None) -> Random:
    """The random numbers of the platform's coming round: a dry run draws what the round will."""
    with ws.db.connect() as db:
        number = rounds.coming_number(db, platform)
        return Random(f"{salt(db) if seed is None else seed} {platform} {number}")


def next_batch(ws: Workspace, platform: str, size: int | None, seed: int | None) -> Batch:
    """What the coming round selects: no more than the team can take. Nothing is stored."""
    size = size or ws.pipelines[platform].budget.size
    with ws.db.connect() as db:
        capacities = [person.capacity for person in people.active(db) if person.annotates]
    if capacities and all(capacities):
        size = min(size, sum(filter(None, capacities)))
    return select(ws, platform, size, draws(ws, platform, seed))


def start(
    ws: Workspace, platform: str, size: int | None, seed: int | None
) -> tuple[Round | None, list[Candidate]]:
    """The round to pre-annotate and its batch, or no round if the pool is empty."""
    with ws.db.begin() as db:
        annotators = [person for person in people.team(db).values() if person.annotates]
        if not annotators:
            people.save_person(db, people.Person(DEFAULT_ANNOTATOR))
        elif not any(person.state == "active" for person in annotators):
            raise AnnotError(
                "Nobody is there to annotate. Use `annot team add NAME` or "
                "`annot team resume NAME`."
            )
        this = rounds.latest_round(db, platform)
    if this is None or this.state != "selected":
        batch = next_batch(ws, platform, size, seed)
        if not batch.candidates:
            return None, []
        with ws.db.begin() as db:
            this = rounds.start_round(db, platform, batch.candidates, batch.pool)
    with ws.db.connect() as db:
        return this, rounds.batch_of(db, this.id)
