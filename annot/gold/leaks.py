"""Leaks between a release's splits. Making a release and verifying it run the same search."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from annot.gold.release import Release
from annot.intake.fingerprints import FINGERPRINT, fingerprints
from annot.intake.groups import SPLITS, near_pairs

Kind = Literal["group", "text", "synthetic"]
Rows = NDArray[np.intp]

_WORDING = {
    "group": "share a group",
    "text": "have the same or nearly the same text",
    "synthetic": "synthetic rows and their sources belong in train",
}
_TRAIN, _NONE = SPLITS.index("train"), SPLITS.index("none")
_ROW = np.dtype([("id", "<i8"), ("group", "<i8"), ("source", "<i8"), ("split", "u1")])


@dataclass(frozen=True, slots=True)
class Leak:
    kind: Kind
    rows: dict[int, str]
    """The ids that are involved, each with its split."""

    def __str__(self) -> str:
        rows = " and ".join(f"{item} ({split})" for item, split in self.rows.items())
        return f"{rows}{':' * (self.kind == 'synthetic')} {_WORDING[self.kind]}"


class LeakSearch:
    """Takes rows in order of id, and keeps their fingerprints but not their text.

    Texts are compared afresh, so that the answer does not rest on the groups that rows claim.
    """

    def __init__(self) -> None:
        self._rows, self._prints = bytearray(), bytearray()

    def add(self, table: pa.Table) -> None:
        """`table` has `id`, `text`, `split`, `source_item`, and `group` as a number."""
        rows = np.zeros(len(table), _ROW)
        rows["id"], rows["group"] = table["id"], table["group"]
        rows["source"] = table["source_item"].fill_null(0)
        rows["split"] = pc.index_in(table["split"], pa.array(SPLITS))
        self._rows += rows.tobytes()
        self._prints += fingerprints(table["text"].combine_chunks()).tobytes()

    def leaks(self) -> dict[int, Leak]:
        """By the id of the row that is more held out: test before dev before train."""
        rows, found = np.frombuffer(self._rows, _ROW), {}
        inside = np.flatnonzero(rows["split"] != _NONE)
        groups = np.asarray(pa.array(rows["group"][inside]).dictionary_encode().indices)
        searches: dict[Kind, tuple[Rows, Rows]] = {
            "text": self._alike(rows, inside),
            "group": _above_least(rows, inside, groups),
            "synthetic": _synthetic(rows, inside),
        }
        for kind, (held_out, others) in searches.items():
            for pair in zip(rows[held_out], rows[others], strict=True):
                splits = sorted((int(row["id"]), SPLITS[row["split"]]) for row in pair)
                found[int(pair[0]["id"])] = Leak(kind, dict(splits))
        return dict(sorted(found.items()))

    def set_aside(self) -> dict[int, str]:
        """Move rows to the split `none` until nothing leaks, and give each id's former split.

        The held-out row goes, since a model may have been trained on the other.
        """
        rows, moved = np.frombuffer(self._rows, _ROW), {}
        # The search is approximate, so with fewer rows it can find more.
        while found := self.leaks():
            moved |= {item: leak.rows[item] for item, leak in found.items()}
            rows["split"][np.searchsorted(rows["id"], list(found))] = _NONE
        return dict(sorted(moved.items()))

    def _alike(self, rows: NDArray[np.void], inside: Rows) -> tuple[Rows, Rows]:
        prints = np.frombuffer(self._prints, FINGERPRINT)
        _, first, skeletons = np.unique(
            prints["skeleton"][inside], return_index=True, return_inverse=True
        )
        near = near_pairs(prints.take(inside[first]))
        return _above_least(rows, inside, skeletons, near)


def leaks(release: Release) -> list[Leak]:
    search = LeakSearch()
    for table in release.tables(["id", "text", "split", "group", "source_item"]):
        groups = np.frombuffer(bytes.fromhex("".join(table["group"].to_pylist())), ">i8")
        search.add(table.drop_columns("group").append_column("group", [groups.astype("<i8")]))
    return list(search.leaks().values())


def _above_least(
    rows: NDArray[np.void],
    inside: Rows,
    keys: Rows,
    near: tuple[Rows, Rows] | None = None,
) -> tuple[Rows, Rows]:
    """Each row whose key is also in a less held-out split, with such a row.

    Keys are numbered from 0, and `near` pairs those that count as alike.
    """
    # Split and place in one number, whose least is the first row of the least held-out split.
    order = rows["split"][inside].astype(np.intp) * len(rows) + inside
    least = np.full(len(inside), _NONE * len(rows))
    np.minimum.at(least, keys, order)
    if near is not None:
        np.minimum.at(least, np.concatenate(near), least[np.concatenate(near[::-1])])
    splits, others = np.divmod(least[keys], len(rows))
    above = rows["split"][inside] > splits
    return inside[above], others[above]


def _synthetic(rows: NDArray[np.void], inside: Rows) -> tuple[Rows, Rows]:
    """A source that the release lacks, or has in no split, cannot leak."""
    made = inside[rows["source"][inside] != 0]
    at = np.searchsorted(rows["id"], rows["source"][made]).clip(max=len(rows) - 1)
    there = (rows["id"][at] == rows["source"][made]) & (rows["split"][at] != _NONE)
    pairs = np.stack([made, np.where(there, at, made)])
    pairs = np.where(rows["split"][pairs[0]] != _TRAIN, pairs, pairs[::-1])
    held_out, others = pairs[:, rows["split"][pairs[0]] != _TRAIN]
    return held_out, others
