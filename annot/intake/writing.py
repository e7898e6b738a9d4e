"""The one writer of tables: streamed, in the format that the file's name asks for."""

import gzip
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from annot.errors import AnnotError
from annot.files import replacing
from annot.intake.delimited import FORMULA_START
from annot.intake.streams import suffix_of

EXCEL_ROWS = 1_048_575
"""Below the header."""
EXCEL_CELL = 32_767

_TEXT = (".csv", ".tsv", ".jsonl", ".json")
_EXACT_IN_EXCEL = 10**15


def check_output(path: Path, rows: int = 0) -> str:
    """The format of a file that can be written with so many rows."""
    suffix = suffix_of(path)
    if suffix not in _TEXT and path.suffix.lower() not in (".parquet", ".xlsx"):
        raise AnnotError(
            f"{path} names no format. End it in .csv, .tsv, .jsonl or .json (with .gz or not), "
            ".parquet or .xlsx."
        )
    if path.is_dir():
        raise AnnotError(f"{path} is a folder. Name a file.")
    if suffix == ".xlsx" and rows > EXCEL_ROWS:
        raise AnnotError(f"A sheet holds {EXCEL_ROWS:,} rows at most. Write .csv or .parquet.")
    return suffix


def write_table(path: Path, schema: pa.Schema, parts: Iterable[pa.Table | pa.RecordBatch]) -> int:
    """Write the parts' rows and count them. An old file stays until the new one is whole.

    In CSV, TSV and xlsx, text never becomes a formula, and nested columns are not supported.
    """
    suffix, rows = check_output(path), 0

    def tables() -> Iterator[pa.Table]:
        nonlocal rows
        for part in parts:
            rows += len(part)
            check_output(path, rows)
            yield pa.table(part).select(schema.names).cast(schema)

    with replacing(path) as scratch:
        if suffix == ".parquet":
            _parquet(scratch, schema, tables())
        elif suffix == ".xlsx":
            _xlsx(scratch, schema, tables())
        else:
            packed = path.suffix.lower() == ".gz"
            with scratch.open("wb") as file:
                stream: Any = gzip.GzipFile("", "wb", 6, file, mtime=0) if packed else file
                with stream:
                    if suffix in (".csv", ".tsv"):
                        _delimited(stream, schema, tables(), "," if suffix == ".csv" else "\t")
                    else:
                        _json(stream, tables(), array=suffix == ".json")
    return rows


def _delimited(
    stream: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table], delimiter: str
) -> None:
    stream.write("\ufeff".encode())  # Without the mark, Excel misreads Chinese.
    header = pa.table([[name] for name in schema.names], names=schema.names)
    for table in chain([header], tables):
        cells = [_cell(column, delimiter, len(schema) == 1) for column in table.columns]
        lines = pc.binary_join_element_wise(*cells, delimiter).cast(pa.binary())
        stream.write(b"\n".join([*lines.to_numpy(zero_copy_only=False), b""]))


def _cell(column: pa.ChunkedArray, delimiter: str, alone: bool) -> pa.Array:
    text = pc.fill_null(column.cast(pa.string()), "").combine_chunks()
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return text
    # Some locales' Excel splits at a semicolon, and would run what follows one.
    to_quote = "" if alone else f'[{delimiter};\t"\r\n]'
    special = pc.match_substring_regex(text, f"^{FORMULA_START}|{to_quote}")
    if not special.true_count:
        return text
    some = text.filter(special)
    guarded = pc.replace_substring_regex(some, f"^{FORMULA_START}", r"'\0")
    some = pc.if_else(pc.match_substring_regex(some, r"^-\d+(\.\d+)?$"), some, guarded)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(some, '"', '""'), '"', "")
    some = pc.if_else(pc.match_substring_regex(some, to_quote), quoted, some)
    return pc.replace_with_mask(text, special, some)


def _json(stream: IO[bytes], tables: Iterable[pa.Table], *, array: bool) -> None:
    dump = json.JSONEncoder(ensure_ascii=False, default=str).encode
    between, before = (",\n" if array else "\n"), ""
    stream.write(b"[\n" if array else b"")
    for table in filter(len, tables):
        stream.write((before + between.join(map(dump, table.to_pylist()))).encode())
        before = between
    stream.write(b"\n]\n" if array else before.encode())


def _parquet(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    import pyarrow.parquet as pq

    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for table in tables:
            writer.write_table(table)


def _xlsx(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    from tempfile import TemporaryDirectory

    from xlsxwriter import Workbook

    with TemporaryDirectory() as folder:
        book = Workbook(path, {"constant_memory": True, "use_zip64": True, "tmpdir": folder})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        writers: dict[type, Callable[..., int]] = {
            bool: sheet.write_boolean,
            int: sheet.write_number,
            float: sheet.write_number,
        }
        rows = (zip(*table.to_pydict().values(), strict=True) for table in tables)
        for r, row in enumerate(chain([schema.names], chain.from_iterable(rows))):
            for c, value in enumerate(row):
                if type(value) in writers and abs(value) < _EXACT_IN_EXCEL:
                    writers[type(value)](r, c, value)
                elif value is not None and value != "" and _write_text(sheet, r, c, str(value)):
                    raise AnnotError(
                        f"Row {r + 1} has a cell of more than the {EXCEL_CELL:,} characters that "
                        "Excel allows. Write .csv or .parquet."
                    )
        book.close()


def _write_text(sheet: Any, row: int, column: int, text: str) -> int:
    """Not zero if the text is too long."""
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own rich-text XML; in pieces it is escaped.
        return int(sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:]))
    return int(sheet.write_string(row, column, text))
