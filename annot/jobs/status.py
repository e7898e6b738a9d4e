"""`annot status`: where things stand, from the database and the folders alone."""

from dataclasses import dataclass

from annot.aid.registry import Registry, Version
from annot.files import read_text, version_of
from annot.scheme.labels import Origin
from annot.store import overview, people
from annot.store.answers import disputed_items
from annot.store.overview import OpenWork
from annot.store.people import Person
from annot.store.rounds import latest_round
from annot.store.tallies import item_counts, label_counts
from annot.workspace import Workspace


@dataclass(frozen=True, slots=True)
class PlatformStatus:
    items: int
    labels: dict[Origin, int]
    """Less the seed examples that nobody has labelled."""
    round: int
    state: str | None
    left: int


@dataclass(frozen=True, slots=True)
class Status:
    workspace: str
    platforms: dict[str, PlatformStatus]
    team: list[Person]
    waiting: list[OpenWork]
    conflicts: int
    model: Version | None
    guide_version: str
    labels_by_guide: dict[str, int]
    releases: list[str]
    remarks: list[str]
    next: str


def status(ws: Workspace) -> Status:
    with ws.db.connect() as db:
        items, labels, platforms = item_counts(db), label_counts(db), {}
        for its in labels.values():
            its.pop("seed", None)
        for name in sorted({*items, *filter(labels.get, labels)}):
            this = latest_round(db, name)
            left = sum(work.left for work in overview.open_work(db, name)) if this else 0
            number, state = (this.number, this.state) if this else (0, None)
            platforms[name] = PlatformStatus(items.get(name, 0), labels[name], number, state, left)
        team = [person for person in people.team(db).values() if person.state != "removed"]
        waiting, conflicts = overview.open_work(db), len(disputed_items(db))
        by_guide = overview.labels_by_version(db, "guide")
        by_scheme = overview.labels_by_version(db, "scheme")
    registry = Registry(ws.path)
    remarks = list(filter(None, [registry.levelled_off()]))
    by_scheme.pop(version_of(read_text(ws.scheme_path)), None)
    remarks += [
        f"{count:,} labels were made under an earlier scheme. To have them answered again: "
        f"annot requeue --scheme-version {version}"
        for version, count in by_scheme.items()
    ]
    return Status(
        workspace=str(ws.path),
        platforms=platforms,
        team=team,
        waiting=waiting,
        conflicts=conflicts,
        model=registry.current(),
        guide_version=version_of(ws.guide()),
        labels_by_guide=by_guide,
        releases=sorted(path.name for path in (ws.path / "releases").glob("[!.]*/")),
        remarks=remarks,
        next=_next_step(platforms),
    )


def _next_step(platforms: dict[str, PlatformStatus]) -> str:
    stocked = {name: found for name, found in platforms.items() if found.items}
    if not stocked:
        return "Add comments: annot import FILE --platform xiaohongshu"
    name = max(stocked, key=lambda n: (stocked[n].left, stocked[n].round, stocked[n].items))
    action = "Collect what has been answered" if stocked[name].left else "Start the next round"
    return f"{action}: annot round --platform {name}"
