"""`annot report`: compute the sections and write the page."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from annot.aid.registry import Registry
from annot.errors import AnnotError
from annot.files import read_text, write_text
from annot.jobs.status import Status, status
from annot.progress import bar
from annot.report.advice import Situation, advise
from annot.report.page import render
from annot.steps import sections
from annot.values import CHINA_TIME, Item, now
from annot.workspace import Workspace

SLOW = ("freshness", "transfer", "robustness", "bias")
_MOST_PROBES = 100_000


@dataclass(frozen=True, slots=True)
class Request:
    slow: Collection[str] = ()
    """The slow sections to compute. The others are shown as they were last computed."""
    language: str | None = None
    output: Path | None = None
    since: str | None = None
    """A release or a day that the freshness section compares against."""
    probes: Path | None = None
    probe_column: str | None = None


def report(ws: Workspace, request: Request) -> dict[str, Any]:
    """Write the page, and return its `path` with every section as JSON data."""
    folder, standing = ws.path / "reports", status(ws)
    path = request.output or folder / "report.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise AnnotError(f"The report is a web page. End {path} in .html.")
    if request.slow:
        _compute_slow(ws, request, folder, standing)
    consistency = sections.consistency(ws)
    flags = consistency.quality.flags if isinstance(consistency, sections.Consistency) else ()
    stocked = {name: found for name, found in standing.platforms.items() if found.items}
    begun = {name: found for name, found in stocked.items() if found.round}
    situation = Situation(
        left={name: found.left for name, found in (begun or stocked).items()},
        unsettled=max(0, standing.conflicts - sum(work.conflicts for work in standing.waiting)),
        flags=flags,
        levelled_off=bool(Registry(ws.path).levelled_off()),
        has_llm=bool(ws.settings.panel.llms),
        unreleased=not standing.releases
        and any("human" in p.labels for p in standing.platforms.values()),
    )
    data: dict[str, Any] = to_jsonable_python(
        {
            "workspace": ws.path.name,
            "made_at": _stamp(),
            "next": list(advise(situation)),
            "rounds": sections.rounds(ws),
            "consistency": consistency,
            "coverage": sections.coverage(ws),
            **{name: _stored(folder / f"{name}.json") for name in SLOW},
        }
    )
    language = request.language or ws.settings.report.language
    write_text(path, render(data, language, ws.scheme, ws.pipelines))
    return {"path": path.resolve(), **data}


def _compute_slow(ws: Workspace, request: Request, folder: Path, standing: Status) -> None:
    from annot.steps.probes import Probes

    earlier, harmless = _earlier(ws, request.since, standing.releases), _read_probes(ws, request)
    probes = Probes(ws)
    work: dict[str, Callable[[], object]] = {
        "freshness": lambda: probes.freshness(earlier),
        "transfer": probes.transfer,
        "robustness": probes.robustness,
        "bias": lambda: probes.bias(harmless),
    }
    for name in request.slow:
        with bar(f"Measuring {name}"):
            section = to_jsonable_python(work[name]())
        model = Registry(ws.path).current() if name in ("robustness", "bias") else None
        section |= {"made_at": _stamp(), "model": model.name if model else None}
        write_text(folder / f"{name}.json", json.dumps(section, ensure_ascii=False))


def _earlier(ws: Workspace, since: str | None, releases: list[str]) -> datetime | set[int] | None:
    from annot.jobs.releases import open_release

    if since is None:
        return None
    if since in releases:
        return {
            n for part in open_release(ws, since).tables(["id"]) for n in part["id"].to_pylist()
        }
    try:
        return datetime.strptime(since, "%Y-%m-%d") - CHINA_TIME
    except ValueError:
        raise AnnotError(
            f"--since {since} is neither a release nor a day such as 2026-03-01."
        ) from None


def _read_probes(ws: Workspace, request: Request) -> dict[str, list[Item]] | None:
    """A file's non-toxic comments, by their value in the column that marks their kind."""
    from annot.intake.comments import CommentReader, Comments
    from annot.intake.fields import Layout

    if request.probes is None:
        return None
    column, found = request.probe_column, defaultdict(list)
    reader = CommentReader(request.probes, ws.aliases, None, ws.scheme, Layout())
    rows = next((c for c in reader.chunks(_MOST_PROBES) if isinstance(c, Comments)), None)
    if rows is None or (column and column not in rows.cells.column_names):
        raise AnnotError(f"{request.probes} has no {f'column {column}' if rows else 'comments'}.")
    marks = rows.cells[column].to_pylist() if column else [""] * len(rows)
    columns = (rows.text.to_pylist(), rows.platform.to_pylist(), rows.labels.tolist(), marks)
    for text, platform, label, mark in zip(*columns, strict=True):
        if not (label and label.toxic):
            found[f"{column} = {mark}" if mark else ""].append(Item(text, platform))
    return found


def _stored(path: Path) -> object:
    """A slow section as it was last computed. One that cannot be read is simply not shown."""
    try:
        return json.loads(read_text(path))
    except (AnnotError, ValueError):
        return None


def _stamp() -> str:
    return f"{now() + CHINA_TIME:%Y-%m-%d %H:%M} UTC+8"
