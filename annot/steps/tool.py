"""The workspace's review tool: reaching it, checking it and backing it up."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from annot.errors import AnnotError
from annot.files import version_of
from annot.review.doccano.server import Server
from annot.review.ledger import Ledger
from annot.review.protocol import ReviewTool
from annot.workspace import Workspace

if TYPE_CHECKING:
    from annot.review.doccano.tool import Doccano
    from annot.review.label_studio.tool import LabelStudio


def managed_server(ws: Workspace) -> Server:
    return Server(_folder(ws) / "doccano", ws.settings.review)


def server_ledger(ws: Workspace, url: str) -> Ledger:
    """Each server has its own, so that a password never goes to another address."""
    return Ledger(_folder(ws) / f"server-{version_of(url)}.json")


def tool_url(ws: Workspace) -> str | None:
    """Where annotators log in, or None while the managed Doccano is down. Starts nothing."""
    settings = ws.settings.review
    if settings.url:
        return settings.url
    address = managed_server(ws).address()
    return address and (settings.public_url or address)


def login_name(ws: Workspace, person: str) -> str:
    """What a person logs in with. In Label Studio that is an address, made with their account."""
    if url := ws.settings.review.url:
        account = server_ledger(ws, url).read().accounts.get(person)
        return (account and account.email) or person
    return person


@contextmanager
def review_tool(ws: Workspace, *, start: bool = True) -> Iterator[ReviewTool]:
    """The tool in the settings. The managed Doccano is installed and started, if `start`."""
    with closing(_open(ws, start)) as tool:
        yield tool


def check_tool(ws: Workspace) -> tuple[bool, str]:
    """Whether the tool answers and accepts annot's login, and a line on it. Starts nothing."""
    try:
        with closing(_open(ws, start=False)) as tool:
            tool.check()
    except AnnotError as error:
        return False, str(error)
    return True, f"{tool.name} answers at {tool.url}"


def back_up_tool(ws: Workspace, copy: Path) -> None:
    """Write `.private/review/` into the workspace copy at `copy`, even while annotators work."""
    (copy / ws.private.name).mkdir(mode=0o700, parents=True, exist_ok=True)
    target = copy / _folder(ws).relative_to(ws.path)
    target.mkdir(mode=0o700, exist_ok=True)
    for ledger in _folder(ws).glob("server-*.json"):
        shutil.copy(ledger, target)
    server = managed_server(ws)
    server.copy_data(target / server.home.name)


def _folder(ws: Workspace) -> Path:
    folder = ws.private / "review"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _open(ws: Workspace, start: bool) -> Doccano | LabelStudio:
    from annot.review.doccano.api import Api
    from annot.review.doccano.tool import Doccano

    platforms = {platform: pipeline.name for platform, pipeline in ws.pipelines.items()}
    url = ws.settings.review.url
    if ws.settings.review.tool == "label-studio":
        from annot.review.label_studio.tool import LabelStudio

        return LabelStudio(url, server_ledger(ws, url), platforms)
    if url:
        return Doccano(Api(url, server_ledger(ws, url)), platforms, url)
    server = managed_server(ws)
    if not (address := server.start() if start else server.address()):
        raise AnnotError("Doccano is not running. Start it with `annot doccano up`.")
    return Doccano(Api(address, server.ledger, managed=True), platforms, tool_url(ws) or address)
