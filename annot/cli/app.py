"""The `annot` command: its parts, and how failures reach the user."""

import atexit
import gc
import json
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from annot.cli.common import printable
from annot.errors import AnnotError

# In the order of `annot --help`.
_PARTS = (
    "setup", "intake", "round", "team", "desk", "guide", "review", "llm", "lexicon", "agreement",
    "certificates", "model", "simulate", "report", "gold", "upkeep", "augment", "serve",
)  # fmt: skip


def build(wanted: str = "") -> typer.Typer:
    """The whole command line or, to start sooner, as much of it as holds the `wanted` command."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_root)
    for name in _PARTS:
        part: typer.Typer = import_module(f"annot.cli.{name}").app
        app.add_typer(part)
        if any(command.name == wanted for command in part.registered_commands):
            break
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"annot {version('annot')}")
        raise typer.Exit


def _root(
    ctx: typer.Context,
    workspace: Annotated[Path | None, typer.Option("--workspace", "-w", hidden=True)] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Turn Chinese comments into a gold set of toxicity labels, with few human answers.

    New here? `annot demo` sets up a first round on sample comments.
    """
    ctx.obj = workspace


def _skip_last_collection() -> None:
    # PyTorch's CUDA build prints a page about leaks if its objects are not collected.
    if "torch" not in sys.modules:
        gc.freeze()


def main() -> None:
    # A quick command would spend a fifth of its time collecting garbage among its imports, on the
    # way in and again on the way out, and in pydantic's search for plugins.
    gc.set_threshold(50_000)
    atexit.register(_skip_last_collection)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        build(*sys.argv[1:2])(prog_name="annot")
    except Exception as error:
        message = _expected(error)
        if message is None:
            raise
        if "--json" in sys.argv:
            typer.echo(json.dumps({"error": message}, ensure_ascii=False))
        sys.exit(f"Error: {printable(message)}")


def _expected(error: Exception) -> str | None:
    """The message for a failure that is no fault in annot."""
    if isinstance(error, AnnotError):
        return str(error)
    if isinstance(error, OSError):
        place = f": {error.filename}" if error.filename else ""
        return f"{error.strerror or error}{place}. Put that right and run the command again."
    # SQLAlchemy and both drivers, whose own cursors do the bulk work, use PEP 249's names.
    kinds = [kind.__name__ for kind in type(error).__mro__]
    if "OperationalError" in kinds or kinds[0] == "DatabaseError":
        cause = getattr(error, "orig", error)
        return f"The database failed: {cause}. Put that right and run the command again."
    return None
