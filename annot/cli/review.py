"""`annot doccano` and `annot label-studio`."""

import os
from typing import Annotated

import typer

from annot.cli.common import Call, Output, command
from annot.cli.secrets import ask_secret
from annot.errors import AnnotError

app = typer.Typer()
doccano = typer.Typer(no_args_is_help=True, help="The managed Doccano, or the team's own.")
app.add_typer(doccano, name="doccano")
label_studio = typer.Typer(no_args_is_help=True, help="The team's own Label Studio.")
app.add_typer(label_studio, name="label-studio")

Url = Annotated[str, typer.Argument(help="The server's address.")]


@command(doccano, "up")
def up(
    call: Call,
    python: Annotated[
        str | None, typer.Option(help="A Python 3.10 or 3.11 to install Doccano with.")
    ] = None,
) -> Output:
    """Install and start this workspace's Doccano. It runs until `annot doccano down`."""
    from annot.review.doccano.server import ADMIN, check_python
    from annot.steps.tool import managed_server, review_tool

    ws = call.workspace
    if own := ws.settings.review.url:
        raise AnnotError(
            f"This workspace uses the server at {own}. To go back to the managed Doccano, remove "
            "`tool` and `url` from [review] in annot.toml."
        )
    if python:
        with ws.editing_settings() as settings:
            settings.setdefault("review", {})["python"] = check_python(python)
    with review_tool(ws) as tool:
        return Output(
            {"url": tool.url, "running": True},
            f"Doccano is running at {tool.url}",
            "`annot team password NAME` shows an annotator's login. The password of its "
            f"administrator, {ADMIN}, is in {managed_server(ws).ledger.path}.",
        )


@command(doccano, "down")
def down(call: Call) -> Output:
    """Stop this workspace's Doccano. Its data stays in the workspace."""
    from annot.steps.tool import managed_server

    stopped = managed_server(call.workspace).stop()
    shown = "Doccano has stopped." if stopped else "This workspace had no Doccano running."
    return Output({"url": None, "running": False, "stopped": stopped}, shown)


@command(doccano, "status")
def status(call: Call) -> Output:
    """Say whether the review tool answers, and where."""
    from annot.steps.tool import check_tool, tool_url

    ws = call.workspace
    running, detail = check_tool(ws)
    managed = not ws.settings.review.url
    data = {"url": tool_url(ws), "running": running, "managed": managed, "detail": detail}
    return Output(data, detail)


@command(doccano, "connect")
def connect_doccano(
    call: Call,
    url: Url,
    username: Annotated[
        str, typer.Option("--username", "-u", envvar="ANNOT_DOCCANO_USERNAME", help="A superuser.")
    ] = "admin",
) -> Output:
    """Use the team's own Doccano. The password is asked for, or ANNOT_DOCCANO_PASSWORD."""
    from annot.jobs import connecting

    ws, url = call.workspace, connecting.server_address(url)
    password = _secret("ANNOT_DOCCANO_PASSWORD", f"Password of {username}")
    connecting.connect_doccano(ws, url, username, password)
    return _connected("Doccano", url)


@command(label_studio, "connect")
def connect_label_studio(call: Call, url: Url) -> Output:
    """Use the team's own Label Studio. The token is asked for, or ANNOT_LABEL_STUDIO_TOKEN."""
    from annot.jobs import connecting

    ws, url = call.workspace, connecting.server_address(url)
    token = _secret("ANNOT_LABEL_STUDIO_TOKEN", "Token of the organisation's owner")
    connecting.connect_label_studio(ws, url, token.strip())
    return _connected("Label Studio", url)


def _secret(variable: str, prompt: str) -> str:
    lacking = f"{prompt} is needed. Set {variable}, or run this in a terminal."
    return os.environ.get(variable) or ask_secret(prompt, lacking)


def _connected(name: str, url: str) -> Output:
    return Output({"url": url}, f"Connected to {name} at {url}. The next round sends work there.")
