"""Making items of comments: their keys, groups, context and labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from sqlalchemy import Connection

from annot.intake.comments import Comments, counts
from annot.intake.groups import Groups, Rows
from annot.intake.hashing import hash_authors, hashes
from annot.scheme.labels import Label, Origin
from annot.store import imports as store
from annot.store import tallies
from annot.store.database import salt
from annot.store.items import get_items
from annot.store.labels import label_row
from annot.workspace import Workspace

Source = Literal["comment", "feedback", "seed", "synthetic"]
Ids = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Stored:
    items: Ids
    """Each row's item, or 0 if that item was withdrawn."""
    added: int
    """Comments that were not there."""
    new_items: int
    contexts: int
    labelled: int
    conflicts: int
    """Rows whose label differs from the one that an earlier row gave the same item."""


class Storer:
    """Stores comments within one transaction of `store.adding`."""

    def __init__(self, ws: Workspace, db: Connection, source: Source, origin: Origin) -> None:
        self.ws, self.db, self.source, self.origin = ws, db, source, origin
        self._repeats: list[Ids] = []
        """The keys of the comments met since `finish` that an earlier import had added."""
        self._numbers: dict[Label, int] = {}
        self._given = np.zeros(0, np.int32)
        """By item, the number of the label that this transaction has seen for it, or 0."""

    @cached_property
    def _groups(self) -> Groups:
        return Groups(store.saved_fingerprints(self.db))

    def add(self, rows: Comments, import_id: int, made_from: Ids | None = None) -> Stored:
        real = self.source in ("comment", "feedback")
        # A seed or a synthetic item never stands for a real comment with the same text.
        space = [] if real else [pa.repeat(self.source, len(rows))]
        keys = hashes(rows.platform, rows.text, rows.thread, rows.parent_id, *space)
        distinct, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        ids, withdrawn = store.find_items(self.db, distinct)
        fresh = ids == 0
        new = np.sort(first[fresh])
        if len(new):
            sources = np.zeros(len(new), np.int64) if made_from is None else made_from[new]
            ids[inverse[new]] = self._add_items(rows, new, keys[new], sources)
            if real:
                tallies.add(self.db, "items", counts(rows.platform.take(new)))
        ids[withdrawn] = 0
        items, existed = ids[inverse], ~fresh[inverse]
        live = np.flatnonzero(items)
        kept = rows if len(live) == len(rows) else rows.take(live)
        added = (
            self._add_comments(kept, keys[live], items[live], existed[live], import_id)
            if real
            else 0
        )
        contexts = store.add_contexts(self.db, "post", kept.platform, kept.thread, kept.post)
        contexts += store.add_contexts(
            self.db, "parent", kept.platform, kept.parent_id, kept.parent
        )
        labelled, conflicts = self._add_labels(kept, items[live], existed[live], import_id)
        return Stored(items, added, len(new), contexts, labelled, conflicts)

    def finish(self, import_id: int, *, changed: bool) -> None:
        """An import that changed nothing leaves no record."""
        if changed:
            repeats = np.unique(np.concatenate([np.zeros(0, np.int64), *self._repeats]))
            store.finish_import(self.db, import_id, repeats)
        else:
            store.forget_import(self.db, import_id)
        self._repeats = []

    def _add_items(self, rows: Comments, new: Rows, keys: Ids, sources: Ids) -> Ids:
        text, train = rows.text.take(new), pa.repeat("train", len(new))
        if self.source == "seed":
            groups, splits = keys, train
        elif self.source == "synthetic":
            groups, splits = self._place_synthetic(text, keys, sources)
        else:
            # Feedback is picked by hand, so it must not start a dev or test group.
            wanted = train if self.source == "feedback" else rows.split.take(new)
            groups, splits, members = self._groups.place(text, wanted)
            store.save_fingerprints(self.db, members)
        columns = {
            "key": keys,
            "source_item_id": pa.array(sources, mask=sources == 0),
            "text": text,
            "platform": rows.platform.take(new),
            "thread": rows.thread.take(new),
            "parent_ref": rows.parent_id.take(new),
            "group_id": groups,
            "split": splits,
        }
        return store.add_items(self.db, columns, source=self.source)

    def _place_synthetic(self, text: pa.Array, keys: Ids, sources: Ids) -> tuple[Ids, pa.Array]:
        """It joins its source's group, unless that or a near duplicate is not for training."""
        groups, splits, _ = self._groups.place(text, pa.repeat("train", len(text)))
        out = np.array(pc.not_equal(splits, "train"))
        made_from = get_items(self.db, sources.tolist())
        for row, source in enumerate(map(made_from.get, sources.tolist())):
            if source:
                groups[row], out[row] = source.group, out[row] or source.split != "train"
        return np.where(out, keys, groups), pc.if_else(out, "none", "train")

    def _add_comments(
        self, rows: Comments, item_keys: Ids, items: Ids, existed: NDArray[np.bool_], import_id: int
    ) -> int:
        authors = hash_authors(rows.author, salt(self.db))
        # Without an id, a comment is known by author and minute: spreadsheets drop the seconds.
        named = pc.not_equal(rows.id, "")
        minutes = np.where(named, 0, rows.time.astype("datetime64[m]").view(np.int64))
        numbers = (pa.array(column).cast(pa.string()) for column in (item_keys, minutes))
        keys = hashes(*numbers, pc.if_else(named, rows.id, authors))
        keys, first = np.unique(keys, return_index=True)
        known, added_by = store.known_comments(self.db, keys[existed[first]]).T
        self._repeats.append(known[added_by != import_id])
        fresh = ~np.isin(keys, known)
        new = first[fresh]
        columns = {
            "key": keys[fresh],
            "item_id": items[new],
            "source_id": rows.id.take(new),
            "author": authors.take(new),
            "posted_at": rows.time[new],
        }
        store.add_comments(self.db, columns, import_id)
        return len(new)

    def _add_labels(
        self, rows: Comments, items: Ids, existed: NDArray[np.bool_], import_id: int
    ) -> tuple[int, int]:
        """An item's first label in a transaction counts, and replaces an earlier import's."""
        labelled = np.flatnonzero(rows.labels.index >= 0)
        if not len(labelled):
            return 0, 0
        distinct, index = rows.labels.distinct, rows.labels.index
        numbers = np.array([self._numbers.setdefault(x, len(self._numbers) + 1) for x in distinct])
        self._given = np.pad(self._given, (0, max(0, items.max() + 1 - len(self._given))))
        first = labelled[np.unique(items[labelled], return_index=True)[1]]
        first = first[self._given[items[first]] == 0]
        self._given[items[first]] = numbers[index[first]]
        conflicts = int(np.sum(self._given[items[labelled]] != numbers[index[labelled]]))

        new, changed = first[~existed[first]], self._changed(rows, first[existed[first]], items)
        self._save_labels(rows, new, items[new], import_id)
        tallies.add(self.db, self.origin, counts(rows.platform.take(new)))
        with tallies.changing(self.db, items[changed].tolist()):
            store.drop_labels(self.db, items[changed].tolist(), self.origin)
            self._save_labels(rows, changed, items[changed], import_id)
        return len(new) + len(changed), conflicts

    def _changed(self, rows: Comments, again: Rows, items: Ids) -> Rows:
        """Those of the rows `again` whose label says something that the stored one does not."""
        stored = store.stored_labels(self.db, items[again], self.origin)
        same: dict[tuple[Label | None, int], bool] = {
            (old, i): _tells_no_more(label, old)
            for old in set(stored.values())
            for i, label in enumerate(rows.labels.distinct)
        }
        olds = map(stored.get, items[again].tolist())
        pairs = zip(olds, rows.labels.index[again].tolist(), strict=True)
        return again[np.array([not same.get(pair) for pair in pairs], np.bool_)]

    def _save_labels(self, rows: Comments, new: Rows, ids: Ids, import_id: int) -> None:
        """Each label is graded once per platform, unless its grade depends on the text."""
        if not len(new):
            return
        distinct, index = rows.labels.distinct, rows.labels.index[new]
        rules = [rule for p in self.ws.pipelines.values() for rule in p.calibration]
        by_text = [any(r.needs_jargon and r.labels == x.codes for r in rules) for x in distinct]
        platforms = np.asarray(rows.platform.take(new).dictionary_encode().indices, np.int64)
        cases = np.where(np.array(by_text)[index], -1 - new, platforms * len(distinct) + index)
        _, first, inverse = np.unique(cases, return_index=True, return_inverse=True)
        saved = []
        for row in new[first].tolist():
            label = distinct[rows.labels.index[row]]
            grading = self.ws.grade(label, rows.platform[row].as_py(), rows.text[row].as_py())
            saved.append(label_row(0, self.origin, label, grading, import_id=import_id))
        store.add_labels(self.db, ids, saved, inverse)


def _tells_no_more(label: Label, stored: Label) -> bool:
    return all(value in (None, getattr(stored, name)) for name, value in label.fields().items())
