"""Leaks between a release's splits. Making a release and verifying it run the same search."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from annot.gold.release import Release
from annot.intake.fingerprints import FINGERPRINT, fingerprints
from annot.intake.groups import SPLITS, Rows, near_pairs

Kind = Literal["group", "text", "synthetic"]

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
        """By the id of the row that is more held out: test before dev before train.

        Which rows are compared does not depend on their splits. So once these rows are in the
        split `none`, the search finds nothing, although it is approximate.
        """
        rows, found = np.frombuffer(self._rows, _ROW), {}
        searches: dict[Kind, tuple[Rows, Rows]] = {
            "text": _above_least(rows["split"], *self._alike()),
            "group": _above_least(rows["split"], _numbered(rows["group"])),
            "synthetic": _synthetic(rows),
        }
        for kind, (held_out, others) in searches.items():
            for pair in zip(rows[held_out], rows[others], strict=True):
                splits = sorted((int(row["id"]), SPLITS[row["split"]]) for row in pair)
                found[int(pair[0]["id"])] = Leak(kind, dict(splits))
        return dict(sorted(found.items()))

    def _alike(self) -> tuple[Rows, tuple[Rows, Rows]]:
        """A number for each row's skeleton, and the pairs of those numbers that are near."""
        prints = np.frombuffer(self._prints, FINGERPRINT)
        skeletons = _numbered(prints["skeleton"])
        one_each = np.zeros(skeletons.max() + 1, np.intp)
        one_each[skeletons] = np.arange(len(prints))
        return skeletons, near_pairs(prints.take(one_each))


def leaks(release: Release) -> list[Leak]:
    search = LeakSearch()
    for table in release.tables(["id", "text", "split", "group", "source_item"]):
        groups = np.frombuffer(bytes.fromhex("".join(table["group"].to_pylist())), ">i8")
        search.add(table.drop_columns("group").append_column("group", [groups.astype("<i8")]))
    return list(search.leaks().values())


def _numbered(values: NDArray[np.int64]) -> Rows:
    """Equal values get the same number, counted from 0 in order of value."""
    return np.unique(values, return_inverse=True)[1]


def _above_least(
    splits: NDArray[np.uint8], keys: Rows, near: tuple[Rows, Rows] | None = None
) -> tuple[Rows, Rows]:
    """Each row whose key, or a `near` one, is also in a less held-out split, with such a row."""
    size = len(keys)
    # Split and row in one number, whose least is the first row of the least held-out split.
    least = np.full(size, _NONE * size)
    np.minimum.at(least, keys, splits.astype(np.intp) * size + np.arange(size))
    if near:
        np.minimum.at(least, np.concatenate(near), least[np.concatenate(near[::-1])])
    lowest, others = np.divmod(least[keys], size)
    above = np.flatnonzero((splits > lowest) & (splits != _NONE))
    return above, others[above]


def _synthetic(rows: NDArray[np.void]) -> tuple[Rows, Rows]:
    """Each synthetic row or source that is in dev or test, with the other of the two."""
    placed = rows["split"] != _NONE
    made = np.flatnonzero(placed & (rows["source"] != 0))
    at = np.searchsorted(rows["id"], rows["source"][made]).clip(max=len(rows) - 1)
    # A row stands in for a source that the release lacks, or has in no split.
    sources = np.where((rows["id"][at] == rows["source"][made]) & placed[at], at, made)
    one, other = np.concatenate([made, sources]), np.concatenate([sources, made])
    held_out = rows["split"][one] != _TRAIN
    return one[held_out], other[held_out]
