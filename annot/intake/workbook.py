"""Excel workbooks.

Calamine reads the values. It gives no formulas and no integers past 53 bits, so openpyxl, which is
far slower, goes over a workbook that has either.
"""

import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import re2
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from annot.errors import AnnotError
from annot.intake.chunks import Chunk, Row, cell_text, grid_chunks
from annot.intake.streams import check_unpacked

MAX_UNPACKED = 4_000_000_000
"""Bytes."""

_ROWS = 5000
_FORMULA_OR_LONG_NUMBER = re2.compile(rb"[/:]f>|[<:]v>-?(?:9\d{15}|\d{17})")
_REFERS_TO_A_CELL = re.compile(r"(?<![A-Za-z])\$?[A-Z]{1,3}\$?\d+(?![\w(])|[A-Z]:\$?[A-Z]|\[[@#]")
_DAMAGED = (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, KeyError, ValueError)


def read_workbook(
    path: Path, stream: IO[bytes], expect: Collection[str], sheet: str | None
) -> Iterator[Chunk]:
    """The table on each visible sheet, or on the one named."""
    try:
        archive = zipfile.ZipFile(stream)
        _check_size(path, archive.infolist())
        typed = _open_as_typed(stream) if _needs_openpyxl(archive) else None
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        for name in _sheets(path, book, sheet):
            rows = _values(book.get_sheet_by_name(name, load_merged_cells=False))
            if typed:
                rows = _as_typed(rows, typed[name])
            yield from grid_chunks(path, _blocks(rows), expect, name)
    except _DAMAGED as error:
        raise AnnotError(
            f"{path} is damaged, or is no xlsx workbook that annot can read: {error}."
        ) from None


def _check_size(path: Path, parts: list[zipfile.ZipInfo]) -> None:
    unpacked = sum(part.file_size for part in parts)
    check_unpacked(path, sum(part.compress_size for part in parts), unpacked)
    if unpacked > MAX_UNPACKED:
        raise AnnotError(f"{path} unpacks to more than the limit of 4 GB. Save it as CSV.")


def _sheets(path: Path, book: CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = {s.name: s.visible for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet}
    if wanted is None:
        return [name for name, visible in sheets.items() if visible == SheetVisibleEnum.Visible]
    if wanted not in sheets:
        raise AnnotError(f"{path} has no sheet {wanted!r}, only {', '.join(sheets)}.")
    return [wanted]


def _values(page: CalamineSheet) -> Iterator[Row]:
    margin = [""] * page.start[1] if page.start else []
    for values in page.iter_rows(preserve_errors=True):
        yield margin + [value if type(value) is str else _text(value) for value in values]


def _text(value: object) -> str:
    return value.value if isinstance(value, CellError) else cell_text(value)


def _blocks(rows: Iterator[Row]) -> Iterator[list[Row]]:
    while block := list(islice(rows, _ROWS)):
        yield block


def _needs_openpyxl(archive: zipfile.ZipFile) -> bool:
    for name in (name for name in archive.namelist() if "worksheets/" in name):
        with archive.open(name) as part:
            xml = b""
            while block := part.read(1 << 20):
                if _FORMULA_OR_LONG_NUMBER.search(xml := xml[-30:] + block):
                    return True
    return False


def _open_as_typed(stream: IO[bytes]) -> Any:
    from openpyxl import load_workbook

    # It warns of styles and extensions that it drops, which hold no values.
    warnings.filterwarnings("ignore", module=r"openpyxl\.")
    return load_workbook(stream, read_only=True, keep_links=False)


def _as_typed(rows: Iterator[Row], page: Any) -> Iterator[Row]:
    """A formula that refers to cells keeps its result. Any other is a comment such as `=1+1`."""
    page.reset_dimensions()  # Some programs state a size that would cut the sheet short.
    for values, cells in zip_longest(rows, page.iter_rows(), fillvalue=()):
        row = [*values, *[""] * (len(cells) - len(values))]
        for i, cell in enumerate(cells):
            if cell.data_type == "f":
                formula = getattr(cell.value, "text", cell.value)  # An array formula is an object.
                if isinstance(formula, str) and not (row[i] and _REFERS_TO_A_CELL.search(formula)):
                    row[i] = formula
            elif type(cell.value) is int:
                row[i] = str(cell.value)
        yield row
