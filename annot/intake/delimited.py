"""CSV, TSV and plain text."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from annot.errors import AnnotError
from annot.intake.chunks import HEADER_WITHIN, Block, Chunk, Row, find_header, grid_chunks

MAX_CELL = 1_000_000
"""Characters."""
FORMULA_START = r"'*[=+\-@\t\r＝＋－＠]"
"""What a spreadsheet would run. The writer puts an apostrophe before it, which reading removes."""
CODE_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
"""What stands around a table that was copied from a chat."""

_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\x1f"


def read_delimited(
    path: Path, blocks: Iterator[str], expect: Collection[str], *, may_be_plain: bool
) -> Iterator[Chunk]:
    """A table, or, where it `may_be_plain` and has no known header, a comment per line."""
    csv.field_size_limit(MAX_CELL)
    first = next(blocks, "")
    if CODE_FENCE.match(first):
        first = CODE_FENCE.sub("", first)
    top = [line[:20_000] for line in first.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]]
    scores = {d: find_header(list(csv.reader(top, delimiter=d)), expect) for d in _DELIMITERS}
    delimiter = max(scores, key=lambda d: scores[d][0])
    (known, width), at = scores[delimiter]
    blocks = chain([first], blocks)
    headed = known > 1 or (known and at == 0)
    if may_be_plain and (width == 1 or not headed):
        yield from _plain(map(_lines, blocks), skip=int(bool(known) and (at, width) == (0, 1)))
        return
    if width == 1:
        delimiter = _ONE_COLUMN
    cells = len(list(csv.reader(top, delimiter=delimiter))[at]) if width else 0
    spaced = width > 1 and any(f"{delimiter} " in line for line in top[at : at + 1])
    for chunk in grid_chunks(path, _rows(path, blocks, delimiter, cells, spaced), expect):
        columns = list(map(_unguarded, chunk.table.columns))
        yield Chunk(pa.table(columns, names=chunk.columns), chunk.numbers, faults=chunk.faults)


def _rows(
    path: Path, blocks: Iterator[str], delimiter: str, width: int, spaced: bool
) -> Iterator[Block]:
    lines: list[str] = []
    passed = 0
    for block in chain(blocks, [""]):
        regular = passed > HEADER_WITHIN and width > 1 and not spaced
        if regular and (table := _regular("".join([*lines, block]), delimiter, width)):
            passed += len(lines) + block.count("\n")
            lines = []
            yield table
            continue
        lines += _lines(block)
        rows: list[Row] = []
        done = 0
        while done < len(lines):
            start = done
            ahead = map(lines.__getitem__, range(start, len(lines)))
            reader = csv.reader(ahead, delimiter=delimiter, strict=True, skipinitialspace=spaced)
            try:
                for row in reader:
                    rows.append(row)
                    done = start + reader.line_num
            except csv.Error as error:
                if block and "end of data" in str(error):
                    break  # The quoted cell goes on in the next block.
                rows.append(_unquoted(path, passed + done + 1, lines[done], delimiter, width))
                done += 1
        lines, passed = lines[done:], passed + done
        yield rows


def _regular(text: str, delimiter: str, width: int) -> pa.Table | None:
    """Arrow reads five times as fast, but guesses at stray quotes, so it gets only sound rows."""
    data = text.encode()
    sound = f'^(?:(?:"(?:[^"]|"")*"|[^"{delimiter}\n][^{delimiter}\n]*)?[{delimiter}\n])*$'
    if len(text) > 2 * MAX_CELL or not pc.match_substring_regex(pa.scalar(data), sound).as_py():
        return None
    names = list(map(str, range(width)))
    try:
        return arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except ValueError:
        return None


def _lines(block: str) -> list[str]:
    return io.StringIO(block, newline="\n").readlines()


def _unquoted(path: Path, number: int, line: str, delimiter: str, width: int) -> Row:
    """A line from a program that quotes nothing, whose comment begins with a quotation mark."""
    cells = line.removesuffix("\n").split(delimiter)
    if max(map(len, cells)) > MAX_CELL:
        raise AnnotError(
            f"{path}, line {number}: a cell is past the limit of {MAX_CELL:,} characters."
        )
    if len(cells) != width:
        raise AnnotError(
            f"{path}, line {number}: a quotation mark is not closed, or not doubled inside a "
            "quoted cell. Correct that line."
        )
    return cells


def _unguarded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pc.any(pc.starts_with(column, "'")).as_py():
        return column
    return pc.replace_substring_regex(column, f"^'({FORMULA_START})", r"\1")


def _plain(blocks: Iterator[list[str]], skip: int) -> Iterator[Chunk]:
    """An empty line between comments is an empty comment, so that a scan's rows line up."""
    first, empty = 1 + skip, 0
    for block in chain([next(blocks)[skip:]], blocks):
        filled = next((i for i in range(len(block), 0, -1) if block[i - 1].strip()), 0)
        if filled:
            texts = [""] * empty + [line[:-1] for line in block[:filled]]
            yield Chunk(pa.table({"text": texts}), first + np.arange(len(texts)))
            first, empty = first + len(texts), 0
        empty += len(block) - filled
