"""Reading lexicons: ours, and lists of terms as other projects and people save them."""

import csv
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from annot.errors import AnnotError
from annot.intake.chunks import cell_text, place, plain
from annot.intake.cleaning import without_markup
from annot.intake.delimited import CODE_FENCE
from annot.intake.streams import open_bytes, suffix_of, text_blocks
from annot.intake.tables import BINARY, DELIMITED, JSON, files_in, read_table
from annot.prefilter.patterns import compile_pattern
from annot.scheme.model import HitKind

HARMLESS = "harmless"
"""The kind of a phrase that cancels the hits inside it."""
KINDS = (*get_args(HitKind), HARMLESS)
MATCHES = ("", "exact", "regex")
LONGEST_TERM = 1000
"""Characters."""

_COLUMNS = {
    "term": (
        *("term", "terms", "word", "words", "keyword", "keywords", "phrase", "pattern", "text"),
        *("词", "词语", "词条", "词汇", "关键词", "敏感词", "屏蔽词", "违禁词"),
    ),
    "kind": ("kind",),
    "match": ("match",),
    "note": ("note", "notes", "备注", "说明"),
}
_FIELDS = {name: field for field, names in _COLUMNS.items() for name in names}
_DELIMITERS = ",;\t|，"
_FIRST_CELL = re.compile(r'\s*(?:"((?:[^"]|"")*)"|([^,;\t]*))')
_ABOUT = re.compile("readme|licen[cs]e", re.IGNORECASE)

Row = Mapping[str, str]
"""A term's cells, by column name as written."""


@dataclass(frozen=True, slots=True)
class Term:
    text: str
    lexicon: str = ""
    kind: str = "insult"
    match: str = ""
    """Empty for every disguise, `exact` for the term's own characters only, or `regex`."""
    note: str = ""


def load_lexicons(paths: Sequence[Path]) -> list[Term]:
    """The terms in these files and folders. Each file is a lexicon, named by its stem."""
    terms: dict[tuple[str, str], Term] = {}
    for path in files_in(paths):
        if path not in paths and _ABOUT.match(path.name):
            continue
        for where, row in read_rows(path):
            try:
                term = as_term(row, Path(path.name.removesuffix(".gz")).stem)
            except AnnotError as error:
                raise AnnotError(f"{where}: {error}") from None
            if term.text:
                terms.setdefault((term.lexicon, term.text), term)
    return list(terms.values())


def field_of(column: str) -> str | None:
    """Which of `term`, `kind`, `match` and `note` a column holds."""
    return _FIELDS.get(column) or _FIELDS.get(plain(column))


def as_term(row: Row, lexicon: str) -> Term:
    cells = {field_of(column): cell.strip() for column, cell in reversed(list(row.items()))}
    text, note = cells.get("term", ""), without_markup(cells.get("note", "")).strip()
    kind, match = plain(cells.get("kind", "")) or "insult", plain(cells.get("match", ""))
    if kind not in KINDS:
        # Other projects' lists have kinds of their own. Among our columns, it is a slip.
        if "match" in cells:
            raise AnnotError(f"There is no kind {kind!r}. Choose from {', '.join(KINDS)}.")
        kind, note = "insult", note or cells["kind"]
    if match not in MATCHES:
        raise AnnotError(f"There is no match {match!r}. Leave it empty, or write exact or regex.")
    if len(text) > LONGEST_TERM:
        raise AnnotError(
            f"A term is past the limit of {LONGEST_TERM:,} characters. Put each on its own line."
        )
    if match == "regex":
        compile_pattern(text)
    return Term(text, lexicon, kind, match, note)


def read_rows(path: Path) -> Iterator[tuple[str, Row]]:
    """Each entry of a lexicon file, after where it is."""
    suffix = suffix_of(path)
    if suffix in BINARY:
        yield from _table(path)
        return
    with open_bytes(path) as stream:
        text = "".join(text_blocks(path, stream, None))
    lines = CODE_FENCE.sub("", text).split("\n")
    if suffix in JSON:
        yield from ((str(path), row) for row in _json(path, [text] if suffix == ".json" else lines))
    elif header := _header(lines, suffix in DELIMITED):
        yield from _delimited(path, lines, *header)
    else:
        for number, line in enumerate(lines, 1):
            if not line.lstrip().startswith("#"):
                yield place(path, row=number), {"term": _first_cell(line, suffix in DELIMITED)}


def _header(lines: list[str], tabular: bool) -> tuple[int, str] | None:
    """The header's line and delimiter.

    A name alone is a header only at the top of a table, since 敏感词 can be a term too.
    """
    filled = [at for at, line in enumerate(lines[:30]) if line.strip(_DELIMITERS + " ")]
    for at in filled:
        delimiter = max(_DELIMITERS, key=lines[at].count)
        fields = {field_of(cell.strip(' "')) for cell in lines[at][:2000].split(delimiter)} - {None}
        if "term" in fields and (len(fields) > 1 or (tabular and at in filled[:2])):
            return at, delimiter
    return None


def _delimited(path: Path, lines: list[str], at: int, delimiter: str) -> Iterator[tuple[str, Row]]:
    """Not through `read_table`, whose imports take longer than all the rest of a small match."""
    reader = csv.reader((f"{line}\n" for line in lines[at:]), delimiter=delimiter, strict=True)
    try:
        header = [name.strip() for name in next(reader)]
        for cells in reader:
            where = place(path, row=at + reader.line_num)
            if any(cells[len(header) :]):
                raise AnnotError(
                    f"{where} has more cells than the header. Put a cell that holds "
                    f"{delimiter!r} in quotation marks."
                )
            yield where, dict(zip(header, cells + [""] * len(header), strict=False))
    except csv.Error as error:
        where = place(path, row=at + reader.line_num)
        raise AnnotError(f"{where}: {error}. Check the quotation marks up to there.") from None


def _first_cell(line: str, tabular: bool) -> str:
    if tabular and (cell := _FIRST_CELL.match(line)):
        return cell[2] if cell[1] is None else cell[1].replace('""', '"')
    return line.strip().partition("\t")[0].rstrip(",，;；")


def _table(path: Path) -> Iterator[tuple[str, Row]]:
    sheets = set()
    for chunk in read_table(path, _FIELDS):
        rows = chunk.table.to_pylist()
        if "term" not in map(field_of, chunk.columns):
            # With no header, the first row is a term like the others.
            first = chunk.columns[0]
            if chunk.sheet not in sheets and ".parquet" not in path.suffixes:
                yield place(path, chunk.sheet), {"term": first}
            rows = [{"term": row[first]} for row in rows]
        sheets.add(chunk.sheet)
        yield from zip((place(path, chunk.sheet, n) for n in chunk.numbers), rows, strict=True)


def _json(path: Path, documents: list[str]) -> Iterator[Row]:
    try:
        values = [json.loads(document) for document in documents if document.strip()]
        yield from _entries(values)
    except (ValueError, RecursionError) as error:
        raise AnnotError(f"{path} is not a JSON lexicon: {error}.") from None


def _entries(value: Any) -> Iterator[Row]:
    """Lists hold terms. An object is a row, or lists under English names, or has terms as keys."""
    if isinstance(value, list):
        for inner in value:
            yield from _entries(inner)
    elif not isinstance(value, dict):
        yield {"term": cell_text(value)}
    elif any(field_of(key) == "term" and isinstance(v, str) for key, v in value.items()):
        yield {key: cell_text(cell) for key, cell in value.items()}
    elif lists := [v for k, v in value.items() if field_of(k) == "term" and _is_texts(v)]:
        yield from _entries(lists)
    elif all(key.isascii() and _is_texts(inner) for key, inner in value.items()):
        yield from _entries(list(value.values()))
    else:
        yield from ({"term": key} for key in value)


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], str | dict)
