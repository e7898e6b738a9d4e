"""Writing a release's rows as one table, or as a folder for `datasets.load_dataset`."""

import json
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from annot.errors import AnnotError
from annot.files import parse_toml, read_text
from annot.gold.card import Figures, card
from annot.gold.release import MANIFEST, ROWS, SCHEME, Release, building
from annot.gold.sealing import listed
from annot.intake.groups import SPLITS
from annot.intake.writing import check_output, write_table
from annot.progress import bar
from annot.scheme.model import Scheme
from annot.values import Item

_NESTED = ("soft", "answers")


@dataclass
class Export:
    """The rows that have a wanted value in each column of `filters`."""

    release: Release
    filters: Mapping[str, Collection[str]]
    withdrawn: Collection[int]
    drop_withdrawn: bool
    look_up: Callable[[list[int]], Mapping[int, Item]]
    """Items as they are now, with no context where that was withdrawn."""
    rows: int = 0
    """How many were written."""
    withdrawn_rows: int = 0
    """How many of the wanted rows are withdrawn, whether they were dropped or not."""

    def to_file(self, path: Path) -> None:
        narrowed = self.filters or self.drop_withdrawn
        suffix = check_output(path, 0 if narrowed else self.release.manifest.rows)
        schema, tables = self.release.schema, self._tables()
        if suffix in (".csv", ".tsv", ".xlsx"):
            schema, tables = _flat(schema.empty_table()).schema, map(_flat, tables)
        write_table(path, schema, tables)

    def to_folder(self, path: Path) -> None:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise AnnotError(f"{path} is not empty. Name a new folder.")
        release, figures = self.release, Figures()
        with building(path) as folder, ExitStack() as stack:
            writers: dict[str, pq.ParquetWriter] = {}
            (folder / "data").mkdir()
            for table in self._tables():
                figures.add(table)
                for split in table["split"].unique().to_pylist():
                    if split not in writers:
                        writer = pq.ParquetWriter(folder / _file(split), release.schema)
                        writers[split] = stack.enter_context(writer)
                    writers[split].write_table(table.filter(pc.field("split") == split))
            (folder / "guides").mkdir()
            for name in listed(release.folder).keys() - {ROWS, MANIFEST}:
                shutil.copyfile(release.folder / name, folder / "guides" / name)
            scheme = parse_toml(Scheme, read_text(release.folder / SCHEME), SCHEME)
            files = {split: _file(split) for split in SPLITS if split in writers}
            left_out = self.withdrawn_rows * self.drop_withdrawn
            text = card(release, scheme, figures, files, self.filters, left_out)
            (folder / "README.md").write_text(text, encoding="utf-8", newline="")

    def _tables(self) -> Iterator[pa.Table]:
        gone = pa.array(self.withdrawn, pa.int64())
        with bar("Exporting", self.release.manifest.rows) as advance:
            for table in self.release.tables():
                advance(len(table))
                for column, values in self.filters.items():
                    table = table.filter(pc.is_in(table[column], pa.array(values)))
                is_gone = pc.is_in(table["id"], gone)
                self.withdrawn_rows += pc.sum(is_gone, min_count=0).as_py()
                if self.drop_withdrawn:
                    table = self._less_withdrawn_context(table.filter(pc.invert(is_gone)))
                self.rows += len(table)
                if len(table):
                    yield table
        if not self.rows:
            counts = self.release.manifest.counts
            held = "; ".join(f"{name} {', '.join(counts[name])}" for name in self.filters)
            raise AnnotError(
                f"No row of {self.release.name} is left, so nothing was written. "
                + (f"It has {held}." if held else "All of them were withdrawn.")
            )

    def _less_withdrawn_context(self, table: pa.Table) -> pa.Table:
        placed = table.filter(pc.field("parent").is_valid() | pc.field("post").is_valid())
        today = self.look_up(placed["id"].to_pylist())
        for name in ("parent", "post"):
            kept = pa.array([n for n, item in today.items() if getattr(item, name)], pa.int64())
            column = pc.if_else(pc.is_in(table["id"], kept), table[name], None)
            table = table.set_column(table.schema.get_field_index(name), name, column)
        return table


def _file(split: str) -> str:
    return f"data/{split}.parquet"


def _flat(table: pa.Table) -> pa.Table:
    """Nested cells as JSON text."""
    dump = json.JSONEncoder(ensure_ascii=False).encode
    for name in _NESTED:
        cells = pa.array([cell and dump(cell) for cell in table[name].to_pylist()], pa.string())
        table = table.set_column(table.schema.get_field_index(name), name, cells)
    return table
