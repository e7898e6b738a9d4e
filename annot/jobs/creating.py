"""`annot init`: a new workspace."""

import shutil
from pathlib import Path

import tomlkit

from annot.aid.kinds import check_kind
from annot.errors import AnnotError
from annot.files import write_text
from annot.store.database import connect
from annot.workspace import CONTENT, DATABASE, SETTINGS, Workspace


def create_workspace(path: Path, *, database: str = "", aid: str | None = None) -> Workspace:
    """Make a workspace in `path`. Guides and pipelines that are there already are kept."""
    if (path / SETTINGS).exists():
        raise AnnotError(f"{path} is a workspace already.")
    if aid:
        check_kind(aid)
    path.mkdir(parents=True, exist_ok=True)
    connect(database, path / DATABASE).dispose()
    for folder in ("guides", "pipelines"):
        for source in (CONTENT / folder).rglob("*.*"):
            copy = path / source.relative_to(CONTENT)
            if not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
    for folder in ("models", "releases", "reports"):
        (path / folder).mkdir(exist_ok=True)
    settings = tomlkit.parse("# Every setting has a default: docs/settings.md lists them.\n")
    if database:
        settings["database"] = database
    if aid:
        settings["aid"] = {"kind": aid}
    write_text(path / SETTINGS, tomlkit.dumps(settings), private=True)
    return Workspace(path)
