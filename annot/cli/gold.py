"""`annot gold`: make, list, compare, verify and export releases."""

from pathlib import Path
from typing import Annotated

import typer

from annot.cli.common import Call, Output, command, table

app = typer.Typer()
gold = typer.Typer(no_args_is_help=True, help="Freeze, compare, verify and export gold releases.")
app.add_typer(gold, name="gold")

Name = Annotated[str, typer.Argument(help="A release's name, such as v1.")]
Values = list[str] | None


@command(gold, "release")
def release(
    call: Call,
    name: Name,
    origin: Annotated[
        Values,
        typer.Option(help="Add labels of this origin: imported, machine, seed or synthetic."),
    ] = None,
    allow_poor_kappa: Annotated[
        Values,
        typer.Option(metavar="DIMENSION", help="Release it despite poor kappa; the card says so."),
    ] = None,
    mask: Annotated[
        bool, typer.Option(help="Hide handles, phone numbers, ID numbers and e-mail addresses.")
    ] = True,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Run the checks and give the hash; write nothing.")
    ] = False,
) -> Output:
    """Freeze the human labels, with the guide and scheme, under a name and a hash."""
    from annot.gold.card import cautions
    from annot.jobs import releasing

    allowed = allow_poor_kappa or ()
    made = releasing.release(
        call.workspace, name, origin or (), masked=mask, allow_poor=allowed, dry_run=dry_run
    )
    manifest = made.manifest
    warnings = cautions(manifest)
    if made.set_aside:
        shown = " ".join(map(str, made.set_aside[:20]))
        warnings.append(
            f"{'Would set' if dry_run else 'Set'} aside in the split `none`, for good: "
            f"{len(made.set_aside):,} dev or test rows that are too close to a row of another "
            f"split ({shown}{' ...' * (len(made.set_aside) > 20)})."
        )
    if made.open_assignments or made.conflicts:
        warnings.append(
            f"Not in it: {made.open_assignments:,} assignments that are still out and "
            f"{made.conflicts:,} unsettled conflicts. `annot round --collect-only` fetches answers."
        )
    lines = [
        f"{'Would release' if dry_run else 'Released'} {name}: {manifest.rows:,} rows",
        f"  {'sha256':<9}{made.sha256}",
        *(
            f"  {n:<9}{_listed(manifest.counts[n])}"
            for n in ("origin", "platform", "split", "grade")
        ),
        *([f"It has the same content as {', '.join(made.same_as)}."] if made.same_as else []),
        *warnings,
        *([] if dry_run else [f"Next: annot gold export {name} -o {name}.parquet"]),
    ]
    data = {"name": name, "sha256": made.sha256, "path": made.path, "dry_run": dry_run}
    remarks = {"same_as": made.same_as, "set_aside": made.set_aside, "warnings": warnings}
    return Output({**data, **dict(manifest), **remarks}, *lines)


@command(gold, "export")
def export(
    call: Call,
    name: Name,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="A .jsonl, .csv, .xlsx or .parquet file, or a folder for datasets.load_dataset.",
        ),
    ],
    platform: Annotated[Values, typer.Option("--platform", "-p", help="Only this one.")] = None,
    origin: Annotated[Values, typer.Option(help="Only labels of this origin.")] = None,
    grade: Annotated[Values, typer.Option(help="Only non_toxic, low, medium or high.")] = None,
    split: Annotated[Values, typer.Option(help="Only train, dev, test or none.")] = None,
    drop_withdrawn: Annotated[
        bool, typer.Option("--drop-withdrawn", help="Leave out what was withdrawn since.")
    ] = False,
) -> Output:
    """Write a release as a table, or as a folder with a dataset card. Filters can be repeated."""
    from annot.jobs.exporting import export

    typed = {"platform": platform, "origin": origin, "grade": grade, "split": split}
    filters = {column: values for column, values in typed.items() if values}
    done = export(call.workspace, name, output, filters, drop_withdrawn=drop_withdrawn)
    lines = [f"Wrote {done.rows:,} rows of {name} to {done.path}"]
    if done.withdrawn:
        lines.append(
            f"{done.withdrawn:,} rows that were withdrawn since are left out."
            if drop_withdrawn
            else f"{done.withdrawn:,} of them were withdrawn since; --drop-withdrawn omits them."
        )
    return Output(done, *lines)


@command(gold, "list")
def list_releases(call: Call) -> Output:
    """The releases, oldest first."""
    from annot.jobs.releases import known_releases

    found = list(known_releases(call.workspace).values())
    if not found:
        return Output({"releases": []}, "There is no release yet. `annot gold release` makes one.")
    rows = (
        (r.name, f"{r.released_at:%Y-%m-%d %H:%M}", f"{r.rows:,}", r.sha256[:16]) for r in found
    )
    return Output({"releases": found}, table(("Name", "Made (UTC)", "Rows", "SHA-256"), rows))


@command(gold, "diff")
def diff(
    call: Call,
    old: Name,
    new: Name,
    limit: Annotated[int, typer.Option(min=0, help="The most rows to show of each kind.")] = 10,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write every such row to this table.")
    ] = None,
) -> Output:
    """Which rows were added, removed or relabelled from OLD to NEW, and why."""
    from annot.jobs.comparing import compare

    found = compare(call.workspace, old, new, limit, output)
    summary = (
        f"{old} to {new}: {found.added:,} added, {found.removed:,} removed, "
        f"{found.relabelled:,} relabelled, {found.changed:,} changed in other columns."
    )
    files = [f"Files that differ: {', '.join(found.files)}."] if found.files else []
    reasons = ((reason.change, f"{reason.rows:,}", reason.why) for reason in found.reasons)
    rows = ((d.id, d.change, d.before, d.after, d.why, d.text and d.text[:40]) for d in found.rows)
    tables = [
        *([table(("Change", "Rows", "Why"), reasons)] if found.reasons else []),
        *([table(("Id", "Change", old, new, "Why", "Text"), rows)] if found.rows else []),
    ]
    return Output(found, summary, *files, *tables)


@command(gold, "verify")
def verify(
    call: Call,
    names: Annotated[Values, typer.Argument(help="Releases; all of them if none is named.")] = None,
) -> Output:
    """Check that a release's files are unchanged, and that nothing leaks between its splits."""
    from annot.jobs.comparing import verify

    found = verify(call.workspace, names or ())
    lines = []
    for one in found:
        sound = f"intact, with no leak between splits. sha256 {one.sha256}"
        lines += [f"{one.name}: {sound if one.ok else 'FAILED'}", *(f"  {c}" for c in one.changes)]
        lines += [f"  leaks between splits: {one.leaks:,}"] if one.leaks else []
        lines += [f"  {leak}" for leak in one.examples]
    ok = all(one.ok for one in found)
    return Output({"ok": ok, "releases": found}, *lines, status=int(not ok))


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{value} {count:,}" for value, count in counts.items())
