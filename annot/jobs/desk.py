"""The lead's desk: look an item up, decide it, or send it back for relabelling."""

from dataclasses import replace
from typing import Any

from annot.errors import AnnotError
from annot.scheme.rules import codes_from_words, label_from_words
from annot.steps.resolve import derive_labels
from annot.store import assignments, desk, people, pool
from annot.store.desk import Filter, Found
from annot.store.items import existing, get_items
from annot.store.versions import keep_versions
from annot.store.votes import votes_for
from annot.values import LEAD, Item, Reply
from annot.workspace import Workspace


def item(ws: Workspace, item_id: int) -> Item:
    with ws.db.connect() as db:
        found = get_items(db, existing(db, [item_id]))
    if not found:
        raise AnnotError(f"There is no item {item_id}. `annot search TEXT` finds an item's id.")
    return found[item_id]


def show(ws: Workspace, item_id: int) -> dict[str, Any]:
    """An item with its label and all that led to it."""
    this = item(ws, item_id)
    with ws.db.connect() as db:
        [found] = desk.find(db, Filter(ids=(item_id,)))
        votes = votes_for(db, [item_id])
        past = desk.history(db, item_id)
    standing = {"label": found.label, "grade": found.grade, "origin": found.origin}
    return {"item": this, **standing, "votes": votes, **past}


def search(ws: Workspace, wanted: Filter, limit: int | None = None) -> list[Found]:
    for item_id in wanted.ids:
        item(ws, item_id)
    with ws.db.connect() as db:
        if wanted.annotator and wanted.annotator not in people.team(db):
            raise AnnotError(f"{wanted.annotator} is not on the team. See `annot team list`.")
        return desk.find(
            db, replace(wanted, codes=codes_from_words(ws.scheme, wanted.codes)), limit
        )


def decide(ws: Workspace, item_id: int, words: list[str], comment: str = "") -> Found:
    """Record the lead's own answer, which outranks any other, and take back open work on it."""
    this, label = item(ws, item_id), label_from_words(ws.scheme, words)
    with ws.exclusive(), ws.db.begin() as db:
        desk.set_aside(db, [item_id])
        people.save_person(db, people.Person(LEAD, annotates=False))
        assignments.cancel(db, (a.id for a in assignments.assignments_on(db, [item_id])[item_id]))
        versions = keep_versions(db, ws.versioned_texts(this.platform))
        assignment = assignments.assign_to_lead(db, LEAD, item_id, versions)
        reply = Reply(codes_from_words(ws.scheme, words), comment)
        assignments.add_answers(db, [(assignment, None, reply, label)])
        derive_labels(ws, db, [item_id])
        return desk.find(db, Filter(ids=(item_id,)))[0]


def requeue(ws: Workspace, wanted: Filter, term: str = "", *, dry_run: bool = False) -> list[Found]:
    """Have the matching items answered afresh. Each keeps its label until then.

    Items named by id need no label; a filter takes human labels unless it names an origin.
    """
    if not term and wanted == Filter(platform=wanted.platform):
        raise AnnotError(
            "Say which items: by id, or with --label, --annotator, --term or --guide-version."
        )
    if not wanted.ids and not wanted.origin:
        wanted = replace(wanted, origin="human")
    found = search(ws, wanted)
    if term:
        found = _holding(ws, found, term)
    if not dry_run:
        with ws.exclusive(), ws.db.begin() as db:
            desk.set_aside(db, (one.id for one in found))
            pool.request(db, (one.id for one in found), "requeue")
    return found


def _holding(ws: Workspace, found: list[Found], term: str) -> list[Found]:
    """Those whose text holds the term, as written or as a disguised lexicon hit."""
    hits = ws.hits([Item(one.text, one.platform) for one in found])
    return [
        one
        for one, its in zip(found, hits, strict=True)
        if term.casefold() in one.text.casefold() or any(hit.term == term for hit in its)
    ]
