"""`annot gold export`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from annot.gold.choices import chosen, words
from annot.gold.exporting import Export
from annot.intake.groups import SPLITS
from annot.jobs.releases import open_release, outside_releases
from annot.scheme.labels import GRADES, ORIGINS
from annot.store.items import get_items
from annot.store.withdrawal import withdrawn
from annot.workspace import Workspace

_ALLOWED = {"origin": ORIGINS, "grade": GRADES, "split": SPLITS}


@dataclass(frozen=True, slots=True)
class Exported:
    name: str
    sha256: str
    """The release's, whatever the filters."""
    path: Path
    rows: int
    withdrawn: int
    """Rows that were withdrawn after the release was made."""


def export(
    ws: Workspace,
    name: str,
    output: Path,
    typed: Mapping[str, Sequence[str]],
    *,
    drop_withdrawn: bool = False,
) -> Exported:
    """`typed` has the wanted values of `platform`, `origin`, `grade` and `split`."""
    path, release = outside_releases(ws, output), open_release(ws, name)
    filters = {c: chosen(c, values, _ALLOWED[c]) for c, values in typed.items() if c in _ALLOWED}
    if "platform" in typed:
        # A release may hold a platform whose pipeline is gone.
        held = release.manifest.counts["platform"]
        filters["platform"] = [p if p in held else ws.platform(p) for p in words(typed["platform"])]
    with ws.db.connect() as db:
        job = Export(release, filters, withdrawn(db).keys(), drop_withdrawn, partial(get_items, db))
        # The last part of `v1.2` is no file type.
        if path.is_dir() or not path.suffix[1:].isalpha():
            job.to_folder(path)
        else:
            job.to_file(path)
    return Exported(name, release.sha256, path, job.rows, job.withdrawn_rows)
