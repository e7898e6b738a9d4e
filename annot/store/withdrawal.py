"""Finding what is to be withdrawn, and erasing its text wherever the store holds it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    Connection,
    Engine,
    Select,
    and_,
    func,
    or_,
    select,
    tuple_,
)

from annot.errors import AnnotError
from annot.store import tallies
from annot.store.database import chunks
from annot.store.pool import texts_of
from annot.store.quotes import erasing_notes
from annot.store.tables import metadata
from annot.store.tables.corpus import comments, contexts, imports, items, repeats
from annot.store.tables.work import assignments, candidates, labels, requests, versions
from annot.values import now

# An item whose import was withdrawn gives up its key, so that it can be imported again.
_KEYLESS = items.c.key == items.c.id
TELLING = 10
"""Characters. A shorter text elsewhere is more likely someone else's than a quote."""


@dataclass(frozen=True, slots=True)
class Import:
    id: int
    name: str
    started_at: datetime
    withdrawn_at: datetime | None


def all_imports(db: Connection) -> list[Import]:
    query = select(*imports.c[tuple(Import.__dataclass_fields__)]).order_by(imports.c.id)
    return [Import(*row) for row in db.execute(query)]


def with_text(db: Connection, texts: Collection[str]) -> set[int]:
    return set(db.scalars(select(items.c.id).where(items.c.text.in_(texts))))


def repeating(db: Connection, texts: Collection[str]) -> set[int]:
    """The items that have one of these texts, or quote it."""
    long = (text for text in texts if len(text) >= TELLING)
    found = with_text(db, texts)
    for chunk in chunks(long, 100):
        quotes = or_(*(items.c.text.contains(text, autoescape=True) for text in chunk))
        found.update(db.scalars(select(items.c.id).where(quotes)))
    return found


def with_source_id(db: Connection, source_id: str) -> dict[int, str]:
    """The items that hold a comment with this id on its platform, each with that platform."""
    query = select(items.c.id, items.c.platform).join(comments).filter_by(source_id=source_id)
    return dict(db.execute(query).all())


def by_author(db: Connection, hashed: str) -> set[int]:
    return set(db.scalars(select(comments.c.item_id).filter_by(author=hashed)))


def held_only_by(db: Connection, import_id: int) -> set[int]:
    ours = select(comments.c.item_id).filter_by(import_id=import_id)
    repeated = comments.c.key.in_(
        select(repeats.c.comment_key).where(repeats.c.import_id != import_id)
    )
    others = select(comments.c.item_id).where((comments.c.import_id != import_id) | repeated)
    return set(db.scalars(ours.except_(others)))


def made_from(db: Connection, ids: Collection[int]) -> set[int]:
    """The synthetic items that derive from these, however indirectly."""
    query = select(items.c.id, items.c.source_item_id).where(items.c.source_item_id.is_not(None))
    found: set[int] = set()
    for item, source in db.execute(query.order_by(items.c.id)):
        if source in ids or source in found:
            found.add(item)
    return found


def texts(db: Connection, ids: Iterable[int]) -> dict[int, str]:
    """The text of those that have not been withdrawn yet."""
    return {item: text for item, text in texts_of(db, ids).items() if text}


def answered(db: Connection) -> set[int]:
    """The items that people have answered."""
    return set(db.scalars(select(assignments.c.item_id).filter_by(state="answered")))


def withdrawn(db: Connection) -> dict[int, str]:
    """Each withdrawn item, and why it left."""
    query = select(items.c.id, _KEYLESS, items.c.source).where(items.c.text.is_(None))
    return {
        item: "what it was made from was withdrawn"
        if source == "synthetic"
        else ("its import was withdrawn" if keyless else "withdrawn on request")
        for item, keyless, source in db.execute(query)
    }


def erase_comments(db: Connection, ids: Collection[int]) -> None:
    """Erase these items for good, also where a file gave them as another's context."""
    gone, refs = set(texts(db, ids).values()), set[str]()
    with erasing_notes(db), tallies.changing(db, ids):
        for chunk in chunks(ids):
            theirs = comments.update().where(comments.c.item_id.in_(chunk))
            theirs = theirs.values(author=None, posted_at=None)
            refs.update(filter(None, db.scalars(theirs.returning(comments.c.source_id))))
        _erase(db, ids)
        nearby = tuple_(*contexts.c["platform", "ref"]).in_(_parents_beside_withdrawn())
        telling = func.length(contexts.c.text) >= TELLING
        # An empty row, unlike a missing one, is not filled by the next import.
        emptied = contexts.update().values(text="")
        for some in chunks(gone):
            db.execute(emptied.where(contexts.c.text.in_(some), telling | nearby))
        # A file may give a parent shortened, or with its author's name.
        for some in chunks(refs):
            db.execute(emptied.filter_by(kind="parent").where(contexts.c.ref.in_(some), nearby))


def erase_import(db: Connection, import_id: int, ids: Collection[int]) -> None:
    """Undo an import. `ids` are the items that only it holds, and those made from them."""
    db.execute(repeats.delete().filter_by(import_id=import_id))
    heirs = select(repeats.c.comment_key, func.min(repeats.c.import_id).label("heir"))
    heir = heirs.group_by(repeats.c.comment_key).subquery()
    ours = comments.update().filter_by(import_id=import_id)
    db.execute(ours.where(comments.c.key == heir.c.comment_key).values(import_id=heir.c.heir))
    labelled = db.scalars(select(labels.c.item_id).filter_by(import_id=import_id))
    with erasing_notes(db), tallies.changing(db, sorted({*ids, *labelled})):
        db.execute(comments.delete().filter_by(import_id=import_id))
        db.execute(labels.delete().filter_by(import_id=import_id))
        for chunk in chunks(sorted(ids)):
            # One that was withdrawn on request keeps its key, and so stays out.
            present = items.update().where(items.c.id.in_(chunk), items.c.text.is_not(None))
            db.execute(present.values(key=items.c.id))
        _erase(db, ids)
    db.execute(
        imports.update().filter_by(id=import_id, withdrawn_at=None).values(withdrawn_at=now())
    )


def redact_guides(db: Connection, redact: Callable[[str], str]) -> None:
    for version, text in db.execute(
        select(*versions.c["version", "text"]).filter_by(kind="guide")
    ).all():
        if (redacted := redact(text)) != text:
            db.execute(versions.update().filter_by(version=version).values(text=redacted))


def compact(engine: Engine) -> None:
    """Rewrite the database's files, in whose free space erased text lives on."""
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
        if engine.dialect.name != "sqlite":
            db.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {', '.join(metadata.tables)}")
            return
        db.exec_driver_sql("VACUUM")
        if db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise AnnotError(
                "The text is withdrawn, but another program is reading the database, so a copy "
                "remains in its files. Close that program and run `annot withdraw --finish`."
            )


def _parents_beside_withdrawn() -> Select[Any]:
    """What is replied to in the threads from which something was withdrawn."""
    gone = items.alias("gone")
    threads = select(gone.c.platform, func.coalesce(gone.c.thread, "")).where(gone.c.text.is_(None))
    thread = tuple_(items.c.platform, func.coalesce(items.c.thread, ""))
    parents = select(items.c.platform, items.c.parent_ref).where(items.c.parent_ref.is_not(None))
    return parents.where(thread.in_(threads))


def _erase(db: Connection, ids: Collection[int]) -> None:
    for chunk in chunks(sorted(ids)):
        db.execute(items.update().where(items.c.id.in_(chunk)).values(text=None))
        for table in (labels, requests):
            db.execute(table.delete().where(table.c.item_id.in_(chunk)))
        db.execute(candidates.update().where(candidates.c.item_id.in_(chunk)).values(hits=[]))
        theirs = assignments.c.item_id.in_(chunk)
        db.execute(
            assignments.update().where(theirs).filter_by(state="open").values(state="cancelled")
        )
    for kind, ref in (("post", items.c.thread), ("parent", items.c.parent_ref)):
        needed = select(items.c.platform, ref).where(items.c.text.is_not(None), ref.is_not(None))
        unused = select(*contexts.c["platform", "ref"]).filter_by(kind=kind).except_(needed)
        ours = and_(contexts.c.kind == kind, contexts.c.text != "")
        db.execute(
            contexts.delete().where(ours, tuple_(*contexts.c["platform", "ref"]).in_(unused))
        )
