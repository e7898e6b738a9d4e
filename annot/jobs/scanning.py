"""`annot scan`: scoring files without storing them."""

import tempfile
from collections import Counter, deque
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from annot import progress
from annot.errors import AnnotError
from annot.intake.cleaning import clean_text
from annot.intake.comments import CommentReader, counts
from annot.intake.fields import Layout
from annot.intake.masking import MAY_HIDE
from annot.intake.recognising import recognised
from annot.intake.tables import files_in
from annot.intake.writing import check_output, write_table
from annot.prefilter.lexicons import load_lexicons
from annot.prefilter.matcher import Matcher
from annot.steps.scanner import FINDINGS, Scanner, in_order
from annot.steps.spreading import on_all_cores, on_cluster
from annot.workspace import Content, Workspace

if TYPE_CHECKING:
    from annot.aid.judge import Judge

PART_ROWS = 10_000
ONE_PROCESS_UP_TO = 100_000
"""Rows that take less time than starting other processes."""


@dataclass(slots=True)
class ScanResult:
    path: str
    rows: int = 0
    with_terms: int = 0
    grades: dict[str, int] = field(default_factory=dict)
    model: str | None = None
    warnings: list[str] = field(default_factory=list)


def scan_files(
    content: Content,
    paths: Collection[Path],
    out: Path,
    *,
    platform: str | None = None,
    lexicons: Sequence[Path] = (),
    lexicon_only: bool = False,
    best: bool | None = None,
    scheduler: str | None = None,
    layout: Layout | None = None,
) -> ScanResult:
    """Write each row of the files to `out`, in order, with what was found in it.

    `best` chooses the model itself or its fast student; by default, the number of rows does.
    """
    if not lexicon_only and not isinstance(content, Workspace):
        raise AnnotError(
            "Scores come from a workspace's model, and this folder is no workspace. Name one with "
            "--workspace, make one with `annot init`, or pass --lexicon-only."
        )
    if best and scheduler:
        raise AnnotError("A cluster runs the fast student. Leave out --best or --scheduler.")
    files = files_in(paths)
    check_output(out)
    if out.exists() and any(map(out.samefile, files)):
        raise AnnotError(f"{out} is one of the files to scan. Name another with -o.")
    matcher = Matcher(load_lexicons(lexicons)) if lexicons else None
    platform = platform and content.platform(platform)
    result = ScanResult(str(out))
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=out.parent) as file:
        spool = _Spool(file, threaded=not lexicon_only)
        for path in files:
            reader = CommentReader(path, content.aliases, platform, None, layout or Layout())
            spool.add(reader, out)
            result.warnings += reader.warnings
        judge, travels = None, True
        if isinstance(content, Workspace) and not lexicon_only:
            judge, result.model, travels = _judge(content, spool.rows, False if scheduler else best)
        loaded = _loaded(content, spool.platforms if judge or not matcher else ())
        scanner = Scanner(loaded, matcher, judge)
        cells: deque[pa.Table] = deque()
        parts = spool.parts(cells)
        if scheduler:
            findings = _on_cluster_in_private(scheduler, scanner, parts)
        elif travels and spool.rows > ONE_PROCESS_UP_TO:
            findings = on_all_cores(scanner, parts)
        else:
            findings = (scanner(part) for part in parts)
        with closing(findings):
            schema = _schema(list(spool.columns))
            rows = _joined(cells, _counted(findings, result, spool.rows), spool.columns, schema)
            result.rows = write_table(out, schema, rows)
    return result


class _Spool:
    """The files' rows on disk. Bad input and every column show before any work is done."""

    def __init__(self, file: IO[bytes], *, threaded: bool) -> None:
        self.file, self.threaded, self.rows = file, threaded, 0
        self.columns: dict[str, None] = {}
        self.platforms: set[str] = set()
        self._parts: list[tuple[int, str | None]] = []

    def add(self, reader: CommentReader, out: Path) -> None:
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with progress.bar(f"Reading {reader.path.name}") as advance:
            for chunk, found in recognised(reader.path, reader.layout, PART_ROWS):
                platforms = reader.platforms(chunk, found)
                self.platforms.update(platforms.unique().to_pylist())
                self.columns |= dict.fromkeys(chunk.columns)
                self.rows += len(chunk)
                check_output(out, self.rows)
                threads = np.zeros(len(chunk), np.uint64)
                if self.threaded:
                    from annot.aid.threads import keys

                    threads = keys(platforms.to_pylist(), reader.threads(chunk, found).to_pylist())
                table = chunk.table.append_column("", platforms).append_column("", [threads])
                sink = pa.BufferOutputStream()
                with pa.ipc.new_stream(sink, table.schema, options=options) as stream:
                    stream.write(table)
                self._parts.append((self.file.write(sink.getvalue()), found.get("text")))
                advance(len(chunk))

    def parts(self, cells: deque[pa.Table]) -> Iterator[pa.Table]:
        """Each part's clean texts, platforms and threads. Its cells stay behind, in `cells`."""
        self.file.seek(0)
        for size, text in self._parts:
            table = pa.ipc.open_stream(self.file.read(size)).read_all()
            for start in range(0, len(table), PART_ROWS):
                # A slice would be pickled with all the rows that it was cut from.
                part = table.take(np.arange(start, min(start + PART_ROWS, len(table))))
                cells.append(part.select(range(part.num_columns - 2)))
                platforms, threads = part.columns[-2:]
                texts = pa.repeat("", len(part)) if text is None else part[text].combine_chunks()
                yield pa.table(
                    {"text": clean_text(texts), "platform": platforms, "thread": threads}
                )


def _on_cluster_in_private(
    address: str, scanner: Scanner, parts: Iterable[pa.Table]
) -> Generator[pa.Table, None, None]:
    """Rows that may hold personal details are scanned here. Masked, they would score otherwise."""
    stayed: deque[tuple[pa.Table, pa.ChunkedArray]] = deque()

    def leaving(part: pa.Table) -> pa.Table:
        personal = pc.match_substring_regex(part["text"], MAY_HIDE)
        stayed.append((scanner(part.filter(personal)), personal))
        return part.filter(pc.invert(personal))

    with closing(on_cluster(address, scanner, map(leaving, parts))) as findings:
        for theirs in findings:
            ours, personal = stayed.popleft()
            yield in_order([theirs, ours], np.asarray(personal))


def _judge(ws: Workspace, rows: int, best: bool | None) -> tuple["Judge", str, bool]:
    """The model, its name, and whether it is a small one that other processes can take."""
    from annot.steps.scoring import BEST_UP_TO, scorer

    chosen = scorer(ws, student=rows > BEST_UP_TO if best is None else not best)
    small = chosen.student or not chosen.version.has_student
    return chosen.judge, chosen.name, small


def _loaded(content: Content, platforms: Iterable[str]) -> Content:
    """A copy that has read what it will need, and holds no database or setting."""
    copy = Content(content.path)
    copy.scheme, copy.pipelines = content.scheme, content.pipelines
    for platform in platforms:
        copy.matcher(platform)
    return copy


def _schema(columns: list[str]) -> pa.Schema:
    taken, names = {*columns, *FINDINGS.names}, []
    for name in columns:
        if name in FINDINGS.names:
            while name in taken:
                name = f"input_{name}"
        names.append((name, pa.string()))
    return pa.schema([*names, *FINDINGS])


def _counted(findings: Iterable[pa.Table], result: ScanResult, total: int) -> Iterator[pa.Table]:
    grades = Counter[str]()
    with progress.bar("Scanning", total) as advance:
        for found in findings:
            result.with_terms += pc.sum(pc.not_equal(found["terms"], "")).as_py() or 0
            grades.update(counts(found["grade"].drop_null()))
            advance(len(found))
            yield found
    result.grades = dict(grades.most_common())


def _joined(
    cells: deque[pa.Table], findings: Iterable[pa.Table], columns: Iterable[str], schema: pa.Schema
) -> Iterator[pa.Table]:
    for found in findings:
        own, blank = cells.popleft(), pa.repeat("", len(found))
        kept = [own[name] if name in own.column_names else blank for name in columns]
        yield pa.table([*kept, *found.columns], schema=schema)
