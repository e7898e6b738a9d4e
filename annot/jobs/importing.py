"""`annot import`, and the other ways in which items enter a workspace."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from annot import progress
from annot.errors import AnnotError
from annot.intake.cleaning import MAX_COMMENT, clean_text
from annot.intake.comments import (
    CONFIDENCE,
    VOTE,
    CommentReader,
    Comments,
    Posts,
    counts,
    reference,
)
from annot.intake.fields import Layout
from annot.intake.labels import LabelReader, Labels
from annot.intake.tables import files_in
from annot.scheme.labels import Label, Origin
from annot.steps.storing import Ids, Source, Storer
from annot.store import imports as store
from annot.workspace import CONTENT, Workspace

SEEDS = "seed examples"


@dataclass(slots=True)
class FileResult:
    """Of the rows read, each was added, a duplicate, or skipped."""

    path: str
    import_id: int | None = None
    """None if the file brought nothing new."""
    read: int = 0
    added: int = 0
    duplicates: int = 0
    skipped: int = 0
    skip_reasons: dict[str, int] = field(default_factory=dict)
    items: int = 0
    """New things to judge. Comments with the same text and context share one."""
    labelled: int = 0
    contexts: int = 0
    """New texts of posts and parent comments."""
    platforms: dict[str, int] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class ImportResult:
    read: int
    added: int
    duplicates: int
    skipped: int
    items: int
    labelled: int
    skip_reasons: dict[str, int]
    files: list[FileResult]


@dataclass(frozen=True, slots=True)
class NewItem:
    """An item that comes from no file."""

    text: str
    platform: str = "general"
    label: Label | None = None
    parent: str = ""
    post: str = ""
    source_item: int | None = None
    """What a synthetic item was made from."""


@dataclass(frozen=True, slots=True)
class Recorded:
    """What a row of a file says of its item."""

    item: int
    platform: str
    label: Label | None
    votes: dict[str, Label | None]
    """By voter, from the `vote:*` columns. None is an abstention."""
    confidences: dict[str, float]
    """From the `confidence:*` columns, where they are filled."""


def import_files(
    ws: Workspace,
    paths: Collection[Path],
    *,
    platform: str | None = None,
    labels: bool = True,
    layout: Layout | None = None,
) -> ImportResult:
    """Add the files' comments, and their labels. An error or a kill leaves nothing behind."""
    platform = platform and ws.platform(platform)
    scheme = ws.scheme if labels else None
    readers = [
        CommentReader(path, ws.aliases, platform, scheme, layout or Layout())
        for path in files_in(paths)
    ]
    with ws.exclusive(), store.adding(ws.db) as db:
        storer = Storer(ws, db, "comment", "imported")
        try:
            files = [_import(storer, reader, reader.path.name) for reader in readers]
        except AnnotError as error:
            raise AnnotError(f"{error} Nothing was imported.") from None
    summed = ("read", "added", "duplicates", "skipped", "items", "labelled")
    totals = {name: sum(getattr(file, name) for file in files) for name in summed}
    reasons = sum((Counter(file.skip_reasons) for file in files), Counter[str]())
    return ImportResult(**totals, skip_reasons=dict(reasons), files=files)


def import_recorded(
    ws: Workspace, path: Path, *, platform: str | None = None, layout: Layout | None = None
) -> list[Recorded]:
    """Import a file without its labels, and give what each stored row says, in the file's order."""
    platform = platform and ws.platform(platform)
    reader = CommentReader(path, ws.aliases, platform, ws.scheme, layout or Layout())
    voting, recorded = LabelReader(ws.scheme, {}), list[Recorded]()

    def record(rows: Comments, items: Ids) -> None:
        votes = _prefixed(rows.cells, VOTE)
        reading = {cell: voting.vote(cell) for cell in set().union(*votes.values())}
        numbers = {
            name: list(map(_share, c)) for name, c in _prefixed(rows.cells, CONFIDENCE).items()
        }
        said = zip(items.tolist(), rows.platform.to_pylist(), rows.labels.tolist(), strict=True)
        for i, (item, own_platform, label) in enumerate(said):
            if item:
                cast = {name: reading[cells[i]] for name, cells in votes.items()}
                sure = {name: s for name, shares in numbers.items() if (s := shares[i]) is not None}
                recorded.append(Recorded(item, own_platform, label, cast, sure))

    with ws.exclusive(), store.adding(ws.db) as db:
        _import(Storer(ws, db, "comment", "imported"), reader, path.name, record)
    return recorded


def add_items(
    ws: Workspace,
    name: str,
    rows: Sequence[NewItem],
    *,
    source: Source,
    origin: Origin = "imported",
) -> list[int]:
    """Store items under an import called `name`, with any labels as of `origin`.

    Gives each row's item, whether new or there already, or 0 if that item was withdrawn.
    """
    text, parent, post = (
        clean_text(pa.array([getattr(row, part) for row in rows], pa.string()))
        for part in ("text", "parent", "post")
    )
    lengths = np.asarray(pc.utf8_length(text))
    if np.any((lengths == 0) | (lengths > MAX_COMMENT)):
        raise AnnotError(f"A comment must have between 1 and {MAX_COMMENT:,} characters.")
    blank = pa.repeat("", len(rows))
    comments = Comments(
        text=text,
        platform=pa.array([ws.platform(row.platform) for row in rows], pa.string()),
        id=blank,
        thread=reference(blank, post),
        parent_id=reference(blank, parent),
        parent=parent,
        post=post,
        author=blank,
        split=blank,
        time=np.full(len(rows), np.datetime64("NaT", "us")),
        labels=Labels.of([row.label for row in rows]),
        cells=pa.table({"text": text}),
    )
    made_from = np.array([row.source_item or 0 for row in rows], np.int64)
    with store.adding(ws.db) as db:
        import_id = store.start_import(db, name)
        storer = Storer(ws, db, source, origin)
        stored = storer.add(comments, import_id, made_from)
        storer.finish(import_id, changed=any((stored.new_items, stored.added, stored.labelled)))
    return list(stored.items.tolist())


def add_seeds(ws: Workspace) -> int:
    """Store the shipped examples that are not there yet, and count them."""
    path = CONTENT / "seed_gold" / "examples.jsonl"
    reader = CommentReader(path, ws.aliases, None, ws.scheme, Layout(encoding="utf-8"))
    with store.adding(ws.db) as db:
        return _import(Storer(ws, db, "seed", "seed"), reader, SEEDS).items


def _import(
    storer: Storer,
    reader: CommentReader,
    name: str,
    record: Callable[[Comments, Ids], None] | None = None,
) -> FileResult:
    """With `record`, the labels go to it and not to the store."""
    db, result = storer.db, FileResult(str(reader.path))
    import_id = store.start_import(db, name.encode(errors="replace").decode())
    platforms, conflicts = Counter[str](), 0
    with progress.bar(f"Importing {name}") as advance:
        for rows in reader.chunks():
            if isinstance(rows, Posts):
                result.contexts += store.add_contexts(
                    db, "post", rows.platform, rows.thread, rows.post
                )
                continue
            stored = storer.add(rows.unlabelled() if record else rows, import_id)
            if record:
                record(rows, stored.items)
            reader.skipped += {"withdrawn": int(np.sum(stored.items == 0))}
            platforms.update(counts(rows.platform))
            result.added += stored.added
            result.items += stored.new_items
            result.labelled += stored.labelled
            result.contexts += stored.contexts
            conflicts += stored.conflicts
            advance(len(rows))
    changed = any((result.added, result.items, result.labelled, result.contexts))
    storer.finish(import_id, changed=changed)
    result.import_id = import_id if changed else None
    result.read, result.skipped = reader.read, reader.skipped.total()
    result.duplicates = result.read - result.added - result.skipped
    result.skip_reasons, result.platforms = dict(reader.skipped), dict(platforms)
    result.columns, result.warnings = reader.columns, reader.warnings
    if not reader.columns:
        result.warnings.append("Read as posts. If it holds comments, give --text-column.")
    if conflicts:
        result.warnings.append(
            f"Labels left out, as an earlier row gives the same item another one: {conflicts:,}."
        )
    return result


def _prefixed(cells: pa.Table, prefix: str) -> dict[str, list[str]]:
    names = (name for name in cells.column_names if name.lower().startswith(prefix))
    return {name[len(prefix) :].strip(): cells[name].to_pylist() for name in names}


def _share(cell: str) -> float | None:
    try:
        return float(cell) if 0 <= float(cell) <= 1 else None
    except ValueError:
        return None
