"""The one reader of files: any supported table, streamed as chunks of text columns."""

import io
import json
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from annot.errors import AnnotError
from annot.intake.chunks import Chunk, cell_text, place
from annot.intake.delimited import read_delimited
from annot.intake.records import read_records
from annot.intake.streams import check_unpacked, line_blocks, open_bytes, suffix_of, text_blocks

JSON = (".json", ".jsonl", ".ndjson")
DELIMITED = (".csv", ".tsv", ".tab")
BINARY = (".xlsx", ".xlsm", ".parquet")
_FORMATS = "CSV, TSV, JSON, JSON Lines, xlsx, Parquet or plain text (.txt)"


def read_table(
    path: Path,
    expect: Collection[str] = (),
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    lenient: bool = False,
) -> Iterator[Chunk]:
    """The file's rows in order. Chunks of JSON, or of different sheets, may differ in columns.

    `expect` names columns that the header may hold, which tells it from a title above it.
    A row that cannot be read is an error or, if `lenient`, one of its chunk's `faults`.
    """
    empty = True
    for chunk in _chunks(path, expect, encoding, sheet):
        empty = False
        if chunk.faults and not lenient:
            number, fault = min(chunk.faults.items())
            raise AnnotError(f"{place(path, chunk.sheet, number)}: {fault}. Correct that row.")
        yield chunk
    if empty:
        raise AnnotError(f"{path} is empty.")


def files_in(paths: Collection[Path]) -> list[Path]:
    """The paths, with each folder replaced by the files in it that can be read as tables."""
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise AnnotError(f"{path} does not exist.")
        inside = [file for file in sorted(path.rglob("*")) if _is_table(file, path)]
        if path.is_dir() and not inside:
            raise AnnotError(f"The folder {path} holds no file in {_FORMATS}.")
        files += inside or [path]
    return files


def _is_table(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith((".", "~")) for part in file.relative_to(folder).parts)
    return not hidden and suffix_of(file) in (*JSON, *DELIMITED, ".txt", *BINARY) and file.is_file()


def _chunks(
    path: Path, expect: Collection[str], encoding: str | None, sheet: str | None
) -> Iterator[Chunk]:
    suffix = suffix_of(path)
    with open_bytes(path) as stream:
        start = stream.peek()[:4]
        if not start:
            return
        if start == b"PK\x03\x04":
            from annot.intake.workbook import read_workbook

            with _seekable(stream) as file:
                yield from read_workbook(path, file, expect, sheet)
        elif start == b"PAR1":
            with _seekable(stream) as file:
                yield from _read_parquet(path, file)
        elif start == b"\xd0\xcf\x11\xe0":
            raise AnnotError(
                f"{path} is an old Excel file, or has a password. Save it as xlsx, without one."
            )
        elif suffix in JSON:
            yield from read_records(path, text_blocks(path, stream, encoding))
        elif suffix in (*DELIMITED, ".txt", ""):
            lines = line_blocks(path, text_blocks(path, stream, encoding))
            yield from read_delimited(path, lines, expect, may_be_plain=suffix == ".txt")
        elif suffix in BINARY:
            raise AnnotError(f"{path} is damaged, or is not what its name says. Export it again.")
        else:
            raise AnnotError(f"{path} is of a kind that annot cannot read. Save it as {_FORMATS}.")


@contextmanager
def _seekable(stream: io.BufferedReader) -> Iterator[IO[bytes]]:
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        yield copy


def _read_parquet(path: Path, stream: IO[bytes]) -> Iterator[Chunk]:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked(path, stream.seek(0, io.SEEK_END), sum(g.total_byte_size for g in groups))
        first = 1
        empty = [file.schema_arrow.empty_table()]
        for batch in file.iter_batches(5000) if file.metadata.num_rows else empty:
            while any(pa.types.is_struct(kind) for kind in batch.schema.types):
                batch = pa.table(batch).flatten()
            table = pa.table(list(map(_as_text, batch.columns)), names=batch.column_names)
            yield Chunk(table, first + np.arange(len(table)))
            first += len(table)
    except (pa.ArrowException, OSError) as error:
        raise AnnotError(f"{path} is a damaged Parquet file: {error}") from None


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):
        dump = json.JSONEncoder(ensure_ascii=False, default=str).encode
        return pa.array(["" if v is None else dump(v) for v in column.to_pylist()], pa.string())
    if pa.types.is_floating(column.type):
        return pa.array(map(cell_text, column.to_pylist()), pa.string())
    return pc.fill_null(column.cast(pa.string()), "")
