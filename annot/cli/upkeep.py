"""`annot backup`, `annot restore` and `annot withdraw`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annot.cli.common import Call, Output, command
from annot.errors import AnnotError

if TYPE_CHECKING:
    from annot.jobs.withdrawing import Withdrawal

app = typer.Typer()


@command(app, "backup")
def backup(
    call: Call,
    file: Annotated[
        Path | None,
        typer.Argument(help="A new .zip file, or a folder. Default: the workspace's backups/."),
    ] = None,
) -> Output:
    """Copy the workspace and its managed Doccano into one file, even while people work."""
    from annot.jobs.backing_up import back_up

    made = back_up(call.workspace, file)
    lines = [
        f"Backed up to {made.path} ({made.bytes / 1e6:,.1f} MB).",
        "It holds comments, passwords and keys. Keep a copy on another disk, and keep it private.",
    ]
    if url := call.workspace.settings.review.url:
        lines.append(f"Answers not yet collected from {url} are not in it.")
    return Output(made, *lines)


@command(app, "restore")
def restore(
    call: Call,
    file: Annotated[Path, typer.Argument(help="A file that `annot backup` made.")],
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    database: Annotated[
        str, typer.Option(metavar="URL", help="An empty PostgreSQL database. Default: SQLite.")
    ] = "",
) -> Output:
    """Make a workspace in a new folder from a backup."""
    from annot.jobs.backing_up import restore

    ws = restore(file, folder, database)
    url = ws.settings.review.url
    return Output(
        {"workspace": ws.path},
        f"Restored to {ws.path}, on {'PostgreSQL' if database else 'SQLite'}.",
        f"It shares its projects at {url} with the original: run rounds in only one of them."
        if url
        else "Run `annot doccano up` there to bring back its Doccano, with the same logins.",
        "Anything withdrawn since the backup was made is back: withdraw it again.",
    )


@command(app, "withdraw")
def withdraw(
    call: Call,
    ids: Annotated[list[int] | None, typer.Argument(help="Items, by id.")] = None,
    text: Annotated[str | None, typer.Option(help="Every item with exactly this text.")] = None,
    comment_id: Annotated[
        str | None, typer.Option(help="The comment with this id on its platform.")
    ] = None,
    author: Annotated[
        str | None, typer.Option(help="All by this author, as the imported file named them.")
    ] = None,
    import_name: Annotated[
        str | None,
        typer.Option("--import", help="A whole import, by its file's name or its number."),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Withdraw an import even if people answered in it.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would leave.")] = False,
    finish: Annotated[
        bool, typer.Option("--finish", help="Complete a withdrawal that was cut short.")
    ] = False,
) -> Output:
    """Erase comments, or a whole import, for good, and list the releases that hold them."""
    from annot.jobs import withdrawing

    request = withdrawing.Request(ids or (), text, comment_id, author, import_name)
    by_comment = bool(ids) or (text, comment_id, author) != (None, None, None)
    if by_comment + bool(import_name) + finish != 1 or (finish and dry_run):
        raise AnnotError(
            "Say what to withdraw: comments (ids, --text, --comment-id or --author), or else "
            "one --import."
        )
    if finish:
        if fault := withdrawing.finish(call.workspace):
            raise AnnotError(fault)
        return Output(
            {"finished": True}, "The database and the review tool hold nothing withdrawn."
        )

    def go_ahead(plan: "Withdrawal") -> bool:
        if import_name and plan.answered and not (yes or dry_run):
            _confirm(f"People answered {plan.answered:,} of its items, and those labels would go.")
        return not dry_run

    done = withdrawing.withdraw(call.workspace, request, go_ahead)
    return Output({**vars(done), "dry_run": dry_run}, *_told(done, dry_run))


def _confirm(loss: str) -> None:
    if not sys.stdin.isatty():
        raise AnnotError(f"Nothing was withdrawn. {loss} Add --yes to go ahead.")
    typer.confirm(f"{loss} Withdraw the import?", abort=True, err=True)


def _told(done: "Withdrawal", dry_run: bool) -> list[str]:
    verb = "Would withdraw" if dry_run else "Withdrew"
    counts = {"answered": done.answered, "synthetic": done.synthetic}
    among = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    lines = [
        f"{verb} {done.items:,} item{'s' * (done.items != 1)}"
        + (f" ({among})." if among else ".")
        + (f" Withdrawn before: {done.already:,}." if done.already else ""),
        *(f"  {item}  {' '.join(text.split())[:60]}" for item, text in done.examples.items()),
        *(f"{'Edited' if path.suffix == '.md' else 'Deleted'} {path}" for path in done.files),
    ]
    if done.same_text:
        listed = " ".join(map(str, done.same_text[:20]))
        lines.append(f"Other items with the same words stay ({len(done.same_text):,}): {listed}")
    if done.releases:
        lines.append("Releases never change, so these still hold it. Tell whoever has them:")
        lines += [
            f"  {held.name}: rows {held.rows:,}"
            + (f", and as the context of {held.as_context:,}" if held.as_context else "")
            for held in done.releases
        ]
    else:
        lines.append("No release holds it.")
    if done.tool_error:
        lines.append(
            f"The review tool may still show it. {done.tool_error} "
            "Then run `annot withdraw --finish`, or the next round."
        )
    if done.items and not dry_run:
        lines.append("The next round retrains without it. Earlier backups and exports keep it.")
    return lines
