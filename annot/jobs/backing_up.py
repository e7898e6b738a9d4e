"""`annot backup` and `annot restore`: a whole workspace as one zip file."""

import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from annot.errors import AnnotError
from annot.files import replacing
from annot.progress import bar
from annot.steps.tool import back_up_tool
from annot.store.copying import load, snapshot
from annot.values import now
from annot.workspace import DATABASE, SETTINGS, Workspace

BACKUPS = "backups"
_PRIVATE = ".private"
_FOLDERS = ("guides", "pipelines", "models", "releases", "reports")
_FORMAT = b"annot backup 1"
# Weights are most of an old workspace, and deflating them would take most of the time.
_PACKING = {".safetensors": zipfile.ZIP_STORED}


@dataclass(frozen=True, slots=True)
class Backup:
    path: Path
    files: int
    bytes: int


def back_up(ws: Workspace, path: Path | None = None) -> Backup:
    """Takes no lock, so it can run beside a round. Only its owner can read the file."""
    path = (path or ws.path / BACKUPS).expanduser().resolve()
    if path.is_dir() or not path.suffix:
        path /= f"{ws.path.name}-{now():%Y%m%d-%H%M%S}.zip"
    if path.exists():
        raise AnnotError(f"{path} exists, and a backup overwrites nothing. Choose another name.")
    if any(path.is_relative_to(ws.path / name) for name in (*_FOLDERS, _PRIVATE)):
        raise AnnotError(f"{path.parent} is itself backed up. Choose another folder.")
    with (
        bar("Backing up"),
        replacing(path) as scratch,
        TemporaryDirectory(prefix=".backup-", dir=path.parent) as folder,
    ):
        # The tool comes first. An answer that a round takes out of it in the meantime is then in
        # the database's copy, and work that is pushed in the meantime is pushed again.
        copies = Path(folder)
        back_up_tool(ws, copies)
        snapshot(ws.db, copies / DATABASE)
        scratch.touch(0o600)
        with zipfile.ZipFile(
            scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            archive.comment = _FORMAT
            for file in sorted(file for file in copies.rglob("*") if file.is_file()):
                archive.write(file, file.relative_to(copies))
            for file in _own_files(ws):
                # A round may remove an old file while this runs.
                with suppress(FileNotFoundError):
                    archive.write(file, file.relative_to(ws.path), _PACKING.get(file.suffix))
            files = len(archive.filelist)
    return Backup(path, files, path.stat().st_size)


def restore(backup: Path, path: Path, database: str = "") -> Workspace:
    """Make a workspace in a new folder. It uses SQLite, or else the empty `database`, and never
    the database of the workspace that was backed up."""
    path = path.expanduser().resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise AnnotError(
            f"{path} is not empty, and a restore overwrites nothing. Name a new folder."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with bar("Restoring"), TemporaryDirectory(prefix=".restore-", dir=path.parent) as folder:
        scratch = Path(folder)
        _unpack(backup.expanduser(), scratch)
        with Workspace(scratch).editing_settings() as settings:
            settings.pop("database", None)
            if database:
                settings["database"] = database
        if database:
            load(scratch / DATABASE, database)
            (scratch / DATABASE).unlink()
        path.mkdir(exist_ok=True)
        # The folder is no workspace until its settings are there.
        for entry in sorted(scratch.iterdir(), key=lambda entry: entry.name == SETTINGS):
            shutil.move(entry, path)
    return Workspace(path)


def _own_files(ws: Workspace) -> Iterator[Path]:
    """Not whatever else the user keeps in the folder, nor the hidden files of unfinished work."""
    yield ws.path / SETTINGS
    yield from (file for file in sorted(ws.private.iterdir()) if file.is_file())
    for name in _FOLDERS:
        yield from _visible(ws.path / name)


def _visible(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.glob("[!.]*")):
        yield from _visible(path) if path.is_dir() else [path]


def _unpack(backup: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(backup) as archive:
            _vet(archive, backup, shutil.disk_usage(folder).free)
            for name in (*_FOLDERS, _PRIVATE):
                (folder / name).mkdir(0o700 if name == _PRIVATE else 0o777)
            for member in archive.infolist():
                file = Path(archive.extract(member, folder))
                file.chmod(member.external_attr >> 16 & 0o666 | 0o400)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise AnnotError(
            f"{backup} is damaged, or is no backup ({error}). Nothing was restored; try another."
        ) from None


def _vet(archive: zipfile.ZipFile, backup: Path, room: int) -> None:
    if archive.comment != _FORMAT or not {SETTINGS, DATABASE} <= set(archive.namelist()):
        raise AnnotError(f"{backup} was not made by `annot backup`, or by a newer annot.")
    for member in archive.infolist():
        name, parts = member.filename, PurePosixPath(member.filename).parts
        inside = len(parts) > 1 and parts[0] in (*_FOLDERS, _PRIVATE) and ".." not in parts
        plain = stat.S_ISREG(member.external_attr >> 16) and not member.is_dir()
        if not plain or not (inside or name in (SETTINGS, DATABASE)):
            raise AnnotError(
                f"{backup} is unsafe: {name!r} is no file of a workspace. Nothing was restored."
            )
    if (size := sum(member.file_size for member in archive.infolist())) > room:
        raise AnnotError(
            f"{backup} unpacks to {size / 1e9:,.1f} GB, and the disk has {room / 1e9:,.1f} GB "
            "free. Restore it to another disk."
        )
