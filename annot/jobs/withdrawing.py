"""`annot withdraw`: take a comment, or a whole import, out of the workspace."""

import heapq
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

import pyarrow as pa
from ahocorasick_rs import AhoCorasick
from sqlalchemy import Connection

from annot.aid.embeddings import forget
from annot.errors import AnnotError
from annot.files import read_text, write_text
from annot.intake.cleaning import clean_text
from annot.intake.hashing import hash_authors
from annot.intake.masking import mask
from annot.jobs.releases import known_releases, locate_release
from annot.progress import bar, note
from annot.quality.boundaries import quoted
from annot.steps.exchange import Exchange
from annot.steps.tool import review_tool
from annot.store import withdrawal as store
from annot.store.answers import current_answers
from annot.store.database import salt
from annot.store.items import existing
from annot.store.quotes import erase_quotes, stale_tasks
from annot.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Request:
    """What to withdraw: comments, named in any of these ways, or else an import."""

    ids: Sequence[int] = ()
    text: str | None = None
    comment_id: str | None = None
    author: str | None = None
    import_name: str | None = None


@dataclass(frozen=True, slots=True)
class Holder:
    """An old release, which never changes, and so still holds what was withdrawn."""

    name: str
    rows: int
    as_context: int


@dataclass
class Withdrawal:
    items: int = 0
    """Those withdrawn by this call, synthetic ones included."""
    synthetic: int = 0
    answered: int = 0
    """Those that people had answered."""
    already: int = 0
    examples: dict[int, str] = field(default_factory=dict)
    same_text: list[int] = field(default_factory=list)
    """Other items with the same words, whole or quoted, which stay."""
    releases: list[Holder] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """Guides that were edited, and reports that were deleted."""
    tool_error: str | None = None
    """Why the review tool may still show it."""


def withdraw(
    ws: Workspace, request: Request, go_ahead: Callable[[Withdrawal], bool] = lambda _plan: True
) -> Withdrawal:
    """`go_ahead` sees what would leave. If it says no, nothing changes."""
    with ws.exclusive():
        with ws.db.connect() as db:
            import_id = _find_import(db, request.import_name) if request.import_name else None
            named = store.held_only_by(db, import_id) if import_id else _find_items(db, request)
            synthetic = store.made_from(db, named)
            ids = named | synthetic
            texts, answered = store.texts(db, ids), store.answered(db)
            twins = () if import_id else store.repeating(db, set(texts.values())) - ids
            unquote = _unquoter(db, texts)
        result = Withdrawal(
            items=len(texts),
            synthetic=len(synthetic & texts.keys()),
            answered=len(answered & texts.keys()),
            already=len(ids) - len(texts),
            examples={item: texts[item] for item in heapq.nsmallest(5, texts)},
            same_text=sorted(twins),
            releases=_holders(ws, ids, () if import_id else texts.values()),
        )
        if not go_ahead(result):
            return result
        with bar("Erasing"):
            # The store goes last: until it forgets the text, a second run can finish the rest.
            result.files = [*_edit_guides(ws, unquote), *_drop_reports(ws, texts, bool(import_id))]
            forget(texts.values())
            with ws.db.begin() as db:
                store.redact_guides(db, unquote)
                if import_id:
                    store.erase_import(db, import_id, ids)
                else:
                    store.erase_comments(db, ids)
                    erase_quotes(db, _quote_finder(texts.values()))
        result.examples, result.tool_error = {}, finish(ws)
    return result


def finish(ws: Workspace) -> str | None:
    """Clear withdrawn text out of the review tool and the database's files. Safe to repeat.

    Returns why the tool could not be cleared, if it could not.
    """
    with ws.exclusive():
        try:
            _clear_tool(ws)
        except AnnotError as error:
            fault: str | None = str(error)
        else:
            fault = None
        with bar("Rewriting the database"):
            store.compact(ws.db)
    return fault


def _find_import(db: Connection, name: str) -> int:
    known = store.all_imports(db)
    found = [one for one in known if str(one.id) == name]
    found = found or [one for one in known if Path(one.name).name == Path(name).name]
    found = [one for one in found if not one.withdrawn_at] or found[-1:]
    if len(found) == 1:
        return found[0].id
    listed = "; ".join(
        f"{one.id} ({one.name}, {one.started_at:%Y-%m-%d %H:%M})"
        for one in (found or known)[-20:]
        if not one.withdrawn_at
    )
    cause = f"{len(found)} imports are called {name}" if found else f"There is no import {name!r}"
    raise AnnotError(f"{cause}. " + (f"Give one of these numbers: {listed}." if listed else ""))


def _find_items(db: Connection, request: Request) -> set[int]:
    found = existing(db, request.ids)
    if unknown := sorted(set(request.ids) - found):
        raise AnnotError(
            f"There is no item {unknown[0]}, so nothing was withdrawn. `annot search TEXT` finds "
            "an item's id."
        )
    if request.text is not None:
        forms = {request.text, *clean_text(pa.array([request.text])).to_pylist()}
        found |= _some(store.with_text(db, forms), "that very text")
    if request.author is not None:
        [author] = hash_authors(pa.array([request.author.strip()]), salt(db)).to_pylist()
        found |= _some(store.by_author(db, author), "that author")
    if request.comment_id is not None:
        platforms = store.with_source_id(db, request.comment_id.strip())
        if len(platforms) > 1:
            listed = ", ".join(f"{item} ({platform})" for item, platform in platforms.items())
            raise AnnotError(f"Several items have that comment id: {listed}. Name one by its id.")
        found |= _some(set(platforms), "that comment id")
    return found


def _some(found: set[int], what: str) -> set[int]:
    if not found:
        raise AnnotError(
            f"No comment has {what}, so nothing was withdrawn. It may be gone already; "
            "`annot search TEXT` finds an item from part of its text."
        )
    return found


def _forms(texts: Iterable[str]) -> set[str]:
    """Each as it is, and masked, as releases and LLMs have it."""
    return {form for text in texts for form in (text, mask(text))}


def _holders(ws: Workspace, ids: set[int], texts: Iterable[str]) -> list[Holder]:
    forms, found = _forms(texts), []
    for name in known_releases(ws):
        release, rows, as_context = locate_release(ws, name), 0, 0
        # A release whose files are damaged or gone must not stand in the way of an erasure.
        try:
            for table in release.tables(["id", "parent"]):
                rows += len(ids.intersection(table["id"].to_pylist()))
                as_context += sum(text in forms for text in table["parent"].drop_null().to_pylist())
        except (AnnotError, OSError, pa.ArrowInvalid):
            note(f"Release {name} cannot be read, so it may hold what is withdrawn.")
        if rows or as_context:
            found.append(Holder(name, rows, as_context))
    return found


def _unquoter(db: Connection, texts: Mapping[int, str]) -> Callable[[str], str]:
    """Takes out of a guide the examples and notes that `annot guide` made of these items."""
    answers = current_answers(db, item_ids=texts.keys() & store.answered(db))
    examples = {f"- “{quoted(texts[answer.item])}”" for answer in answers}
    notes = {f"；留言：{quoted(answer.comment)}" for answer in answers if answer.comment}

    def unquote(guide: str) -> str:
        kept = [ln for ln in guide.split("\n") if ln.partition("：应标")[0] not in examples]
        return reduce(lambda left, note: left.replace(note, ""), notes, "\n".join(kept))

    return unquote


def _quote_finder(texts: Iterable[str]) -> Callable[[str], bool]:
    """Tells whether some writing shares a telling run of characters with one of the texts."""
    forms, size = _forms(texts), store.TELLING
    runs = AhoCorasick({f[at : at + size] for f in forms for at in range(len(f) - size + 1)})
    return lambda writing: bool(runs.find_matches_as_indexes(writing))


def _edit_guides(ws: Workspace, unquote: Callable[[str], str]) -> list[Path]:
    edited = []
    for path in sorted((ws.path / "guides").glob("*.md")):
        if (text := unquote(old := read_text(path))) != old:
            write_text(path, text)
            edited.append(path)
    return edited


def _drop_reports(ws: Workspace, texts: Mapping[int, str], every: bool) -> list[Path]:
    """Delete the reports that may quote a text. `annot report` makes them again."""
    # A run of letters survives masking, escaping and shortening.
    runs = () if every else (re.findall(r"\w{1,12}", mask(text)[:40]) for text in texts.values())
    marks = {max(found, key=len, default="") for found in runs}
    marks |= {json.dumps(mark)[1:-1] for mark in marks}
    dropped = []
    for path in sorted((ws.path / "reports").rglob("*")):
        if texts and path.suffix in (".html", ".json"):
            page = path.read_bytes()
            if every or any(mark.encode() in page for mark in marks):
                path.unlink()
                dropped.append(path)
    return dropped


def _clear_tool(ws: Workspace) -> None:
    """Collecting drops the stale tasks, and pushing brings open ones back without the text."""
    with ws.db.connect() as db:
        if not stale_tasks(db):
            return
    with review_tool(ws, start=False) as tool:
        exchange = Exchange(ws, tool)
        exchange.collect()
        exchange.push()
