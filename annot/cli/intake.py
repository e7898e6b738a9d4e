"""`annot import` and `annot scan`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annot.cli.common import Call, Output, PlatformOption, command

if TYPE_CHECKING:
    from annot.intake.fields import Layout
    from annot.jobs.importing import FileResult

app = typer.Typer()

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files, or folders of them.")]
Text = Annotated[str | None, typer.Option(help="The column of comment text.")]
Column = Annotated[str | None, typer.Option(help="That column, or '' for none.")]
Encoding = Annotated[str | None, typer.Option(help="If it is not UTF-8, UTF-16, GB18030 or Big5.")]
Sheet = Annotated[str | None, typer.Option(help="The only sheet of a workbook to read.")]


@command(app, "import")
def import_(
    call: Call,
    files: Files,
    platform: PlatformOption = None,
    labels: Annotated[bool, typer.Option(help="Keep the labels that the files carry.")] = True,
    text_column: Text = None,
    id_column: Column = None,
    thread_column: Column = None,
    post_column: Column = None,
    parent_id_column: Column = None,
    parent_column: Column = None,
    time_column: Column = None,
    author_column: Column = None,
    platform_column: Column = None,
    label_column: Column = None,
    split_column: Column = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> Output:
    """Add comments, and any labels that they carry.

    Reads CSV, TSV, JSON, JSON Lines, xlsx, Parquet and plain text, gzipped too. Columns are
    recognised by name. Importing a file twice adds nothing.
    """
    ws = call.workspace
    from annot.jobs.importing import import_files

    layout = _layout(
        encoding,
        sheet,
        text=text_column,
        id=id_column,
        thread=thread_column,
        post=post_column,
        parent_id=parent_id_column,
        parent=parent_column,
        time=time_column,
        author=author_column,
        platform=platform_column,
        label=label_column,
        split=split_column,
    )
    result = import_files(ws, files, platform=platform, labels=labels, layout=layout)
    lines = [line for file in result.files for line in _describe(file)]
    if len(result.files) > 1:
        lines.append(f"In all: {result.read:,} read, {result.added:,} added.")
    if result.added:
        largest = max(result.files, key=lambda file: file.added).platforms
        lines.append(f"Next: annot round --platform {max(largest, key=largest.__getitem__)}")
    return Output(result, *lines)


@command(app, "scan")
def scan(
    call: Call,
    files: Files,
    out: Annotated[
        Path,
        typer.Option("--output", "-o", help="A .csv, .tsv, .jsonl, .json, .parquet or .xlsx file."),
    ],
    platform: PlatformOption = None,
    lexicon: Annotated[
        list[Path] | None,
        typer.Option(help="A lexicon file or folder, in place of the workspace's. Repeatable."),
    ] = None,
    lexicon_only: Annotated[
        bool, typer.Option("--lexicon-only", help="Only find terms. Needs no workspace.")
    ] = False,
    best: Annotated[
        bool | None,
        typer.Option("--best/--fast", help="The model or its student. Default: by the rows."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    text_column: Text = None,
    thread_column: Column = None,
    platform_column: Column = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> Output:
    """Score files without storing them: a row out per row in, in order."""
    from annot.jobs.scanning import scan_files

    result = scan_files(
        call.content,
        files,
        out,
        platform=platform,
        lexicons=lexicon or (),
        lexicon_only=lexicon_only,
        best=best,
        scheduler=scheduler,
        layout=_layout(
            encoding, sheet, text=text_column, thread=thread_column, platform=platform_column
        ),
    )
    lines = [f"Wrote {result.rows:,} rows to {out}; {result.with_terms:,} hold a lexicon term."]
    if result.grades:
        grades = ", ".join(f"{grade} {count:,}" for grade, count in result.grades.items())
        lines.append(f"Model {result.model}: {grades}.")
    return Output(result, *lines, *result.warnings)


def _layout(encoding: str | None, sheet: str | None, **columns: str | None) -> "Layout":
    from annot.intake.fields import Layout

    return Layout({name: c for name, c in columns.items() if c is not None}, encoding, sheet)


def _describe(file: "FileResult") -> Iterator[str]:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in file.skip_reasons.items())
    yield (
        f"{file.path}: {file.read:,} read, {file.added:,} added, {file.duplicates:,} duplicates, "
        f"{file.skipped:,} skipped{f' ({reasons})' if reasons else ''}."
    )
    if file.import_id:
        yield (
            f"  Import {file.import_id}: {file.items:,} new items, {file.labelled:,} labels, "
            f"{file.contexts:,} texts of context."
        )
    if file.platforms:
        yield "  Platforms: " + ", ".join(f"{p} {count:,}" for p, count in file.platforms.items())
        yield "  Columns: " + ", ".join(f"{name}={c}" for name, c in file.columns.items())
    yield from (f"  {warning}" for warning in file.warnings)
