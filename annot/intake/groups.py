"""Groups of near duplicates, and the split that each group has for good."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from annot.intake.fingerprints import BANDS, COMPARED_FROM, FINGERPRINT, are_near, fingerprints

SPLITS = ("train", "dev", "test", "none")
_NONE = SPLITS.index("none")
_MEMBER = np.dtype([("print", FINGERPRINT), ("split", "<u4"), ("group", "<i8")])
_SKETCH = np.dtype([("low", "<u8"), ("high", "<u8"), ("length", "<u8")])

Rows = NDArray[np.intp]


class Groups:
    """The groups that exist, restored from what earlier calls of `place` gave to be saved."""

    def __init__(self, saved: Iterable[bytes]) -> None:
        self._saved = bytearray()
        for part in saved:
            self._saved += part

    @property
    def _members(self) -> NDArray[np.void]:
        return np.frombuffer(self._saved, _MEMBER)

    def place(self, texts: pa.Array, wanted: pa.Array) -> tuple[NDArray[np.int64], pa.Array, bytes]:
        """Each text's group and split, and the new members to save.

        A text joins the group of its near duplicates. If they lie in two splits, it starts a
        group of split `none`. Any other new group takes the most held-out split that is `wanted`
        for its texts, or else 80/10/10 by its hash.
        """
        prints = fingerprints(texts)
        _, first, inverse = np.unique(prints["skeleton"], return_index=True, return_inverse=True)
        members = np.zeros(len(first), _MEMBER)
        members["print"] = prints.take(first)
        asked = np.full(len(members), -1)
        np.maximum.at(
            asked, inverse, np.asarray(pc.index_in(wanted, pa.array(SPLITS)).fill_null(-1))
        )

        skeletons = pa.array(members["print"]["skeleton"])
        at = np.asarray(pc.index_in(self._members["print"]["skeleton"], skeletons).fill_null(-1))
        known = at[at >= 0]
        fresh = np.delete(np.arange(len(members)), known)
        new = members.take(fresh)
        self._assign(new, asked[fresh])
        for name in ("group", "split"):
            members[name][known], members[name][fresh] = self._members[name][at >= 0], new[name]
        self._saved += (saved := new.tobytes())
        return members["group"][inverse], pa.array(SPLITS).take(members["split"][inverse]), saved

    def _assign(self, new: NDArray[np.void], asked: Rows) -> None:
        """`new` is in order of skeleton, so a group's name does not depend on the order of rows."""
        root = _components(len(new), *near_pairs(new["print"]))
        touching, touched = self._near_members(new["print"])
        group = new["print"]["skeleton"].copy()
        split = np.full(len(new), -1)
        np.maximum.at(split, root, asked)
        drawn = np.digitize(group.view(np.uint64) % np.uint64(10), [8, 9])
        split = np.where(split < 0, drawn, split)

        # Of several assignments to one place the last stays: the lowest split, then the highest.
        order = np.lexsort((touched["group"], touched["split"]))[::-1]
        touching, touched = root[touching[order]], touched.take(order)
        own = group.copy()
        group[touching], split[touching] = touched["group"], touched["split"]
        torn = touching[(touched["split"] != split[touching]) & (touched["split"] != _NONE)]
        group[torn], split[torn] = own[torn], _NONE
        new["group"], new["split"] = group[root], split[root]

    def _near_members(self, prints: NDArray[np.void]) -> tuple[Rows, NDArray[np.void]]:
        """Rows of `prints` that are near a member, and that member."""
        known = self._members["print"]
        if not len(known):
            return np.zeros(0, np.intp), np.zeros(0, _MEMBER)
        ours, theirs, found = _sketches(prints), _sketches(known), []
        for band in range(BANDS):
            pairs = _across(*_by_band(prints, band), known["bands"][:, band])
            found.append(pairs[:, are_near(ours, pairs[0], theirs, pairs[1])])
        rows, places = np.concatenate(found, axis=1)
        return rows, self._members.take(places)


def near_pairs(prints: NDArray[np.void]) -> tuple[Rows, Rows]:
    """Rows that are near each other. The prints have distinct skeletons. A pair may repeat."""
    sketches, found = _sketches(prints), []
    for band in range(BANDS):
        pairs = _in_buckets(*_by_band(prints, band))
        found.append(pairs[:, are_near(sketches, pairs[0], sketches, pairs[1])])
    left, right = np.concatenate(found, axis=1)
    return left, right


def _sketches(prints: NDArray[np.void]) -> NDArray[np.void]:
    """Only what `are_near` reads. Pairs fall all over the rows, so small rows are quicker."""
    return prints[["low", "high", "length"]].astype(_SKETCH)


def _by_band(prints: NDArray[np.void], band: int) -> tuple[NDArray[np.uint32], Rows]:
    """The band's keys in order, and their rows, for the texts that are long enough to compare."""
    rows = np.flatnonzero(prints["length"] >= COMPARED_FROM)
    return _sorted(prints["bands"][rows, band], rows)


def _sorted(keys: NDArray[np.uint32], rows: Rows) -> tuple[NDArray[np.uint32], Rows]:
    """Both, in order of key and then row. One sort of packed pairs beats a stable `argsort`."""
    pairs = np.sort(keys.astype(np.uint64) << 32 | rows.astype(np.uint64))
    return (pairs >> 32).astype(np.uint32), (pairs & 0xFFFFFFFF).astype(np.intp)


def _in_buckets(keys: NDArray[np.uint32], rows: Rows) -> Rows:
    """Each row with the few before it that share its key, which keeps a crowded bucket linear."""
    pairs = []
    for step in (1, 2, 3):
        same = np.flatnonzero(keys[step:] == keys[:-step])
        pairs.append(np.stack([rows[same], rows[same + step]]))
    return np.concatenate(pairs, axis=1)


def _across(keys: NDArray[np.uint32], rows: Rows, known: NDArray[np.uint32]) -> Rows:
    """Rows paired with places in `known` that share their key, a few for each of either."""
    seen = np.zeros(1 << 22, bool)
    seen[keys >> 10] = True
    places = np.flatnonzero(seen.take(known >> 10))
    known, places = _sorted(known[places], places)
    return np.concatenate(
        [_first_few(keys, rows, known, places), _first_few(known, places, keys, rows)[::-1]], axis=1
    )


def _first_few(
    keys: NDArray[np.uint32], rows: Rows, others: NDArray[np.uint32], places: Rows
) -> Rows:
    start = np.searchsorted(others, keys)
    pairs = []
    for step in range(3):
        at = np.flatnonzero(start + step < len(others))
        at = at[others[start[at] + step] == keys[at]]
        pairs.append(np.stack([rows[at], places[start[at] + step]]))
    return np.concatenate(pairs, axis=1)


def _components(size: int, left: Rows, right: Rows) -> Rows:
    """The lowest row that each row is linked to, through any number of pairs."""
    root = np.arange(size)
    while (apart := root[left] != root[right]).any():
        one, other = root[left[apart]], root[right[apart]]
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
        while (root[root] != root).any():
            root = root[root]
    return root
