"""`annot gold release`: freeze the labels under a name and a hash."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import NoReturn

from sqlalchemy import Connection

from annot.errors import AnnotError
from annot.files import read_text
from annot.gold import vetting
from annot.gold.choices import chosen
from annot.gold.manifest import Certificate, Kappa, Manifest
from annot.gold.release import MANIFEST, ROWS, SCHEME, blocks, building
from annot.gold.rows import Encoder, in_no_split
from annot.gold.sealing import Sealer
from annot.jobs.releases import catch_up, check_name, folder_of
from annot.progress import bar
from annot.quality.agreement import NAMES, POOR, Rating, agreements, orders, values_of
from annot.quality.annotators import independent
from annot.quality.flags import SECTIONS
from annot.scheme.labels import ORIGINS, Origin
from annot.store import gold as store
from annot.store.answers import current_answers, disputed_items
from annot.store.certificates import list_certificates
from annot.store.database import chunks, salt
from annot.store.items import keep_out
from annot.store.tallies import label_counts
from annot.store.versions import version_text
from annot.values import now
from annot.workspace import Workspace

_VERSIONED = {"guide": "md", "scheme": "toml", "pipeline": "toml"}


@dataclass(frozen=True, slots=True)
class Released:
    name: str
    sha256: str
    manifest: Manifest
    path: Path | None
    """None after a dry run."""
    same_as: list[str]
    """Earlier releases with this hash."""
    set_aside: list[int]
    """Rows that this release took out of dev or test, as they would have leaked."""
    open_assignments: int
    conflicts: int


def release(
    ws: Workspace,
    name: str,
    origins: Collection[str] = (),
    *,
    masked: bool = True,
    allow_poor: Collection[str] = (),
    dry_run: bool = False,
) -> Released:
    """Release the human labels, and those of `origins` as well."""
    wanted = _origins(origins)
    with ws.exclusive():
        earlier = catch_up(ws)
        check_name(ws, name, earlier)
        if "seed" in wanted:
            from annot.jobs.importing import add_seeds

            add_seeds(ws)
        path = None if dry_run else folder_of(ws, name)
        with ws.db.connect() as db, building(path) if path else nullcontext() as folder:
            agreement = _agreement(ws, db)
            overridden = _overridden(agreement, allow_poor)
            sealer, encoder = Sealer(folder), Encoder(salt(db), masked=masked)
            aside = _write_rows(ws, db, wanted, encoder, sealer)
            manifest = _manifest(ws, db, encoder, aside, agreement, overridden, masked)
            texts = {MANIFEST: manifest.text(), **_documents(ws, db, encoder)}
            for file, text in texts.items():
                sealer.add(file, [text.encode()])
            sha256 = sealer.seal()
            unsettled = store.open_assignments(db), len(disputed_items(db))
        if path:
            with ws.db.begin() as db:
                keep_out(db, aside)
                store.save_record(db, store.Record(name, sha256, manifest.rows, now()))
    same = [record.name for record in earlier.values() if record.sha256 == sha256]
    return Released(name, sha256, manifest, path, same, list(aside), *unsettled)


def _origins(names: Collection[str]) -> list[Origin]:
    asked = {"human", *chosen("origin", names, ORIGINS)}
    return [origin for origin in ORIGINS if origin in asked]


def _write_rows(
    ws: Workspace, db: Connection, origins: Sequence[Origin], encoder: Encoder, sealer: Sealer
) -> dict[int, str]:
    """Returns the rows that were set aside, each with the split that it had."""
    # Which rows leak is known only after the last one, so they wait in a file without a name.
    with TemporaryFile(dir=ws.path) as waiting, bar("Writing rows") as advance:
        for batch in store.entries(db, origins):
            waiting.write(encoder.encode(batch))
            advance(len(batch.ids))
        if not encoder.standings:
            _refuse_empty(db, origins)
        # The held-out row goes, since a model may have been trained on the other.
        aside = {item: leak.rows[item] for item, leak in encoder.search.leaks().items()}
        waiting.seek(0)
        sealer.add(ROWS, in_no_split(blocks(waiting), aside))
    return aside


def _refuse_empty(db: Connection, origins: Sequence[Origin]) -> NoReturn:
    cause = f"There is nothing to release: no label has origin {' or '.join(origins)}."
    if others := sum(map(Counter, label_counts(db).values()), Counter[Origin]()):
        listed = ", ".join(f"{count:,} {origin}" for origin, count in others.items())
        flags = " ".join(f"--origin {origin}" for origin in others)
        raise AnnotError(f"{cause} The workspace has {listed}; add {flags} to release those.")
    raise AnnotError(f"{cause} `annot round` gives people work and collects their answers.")


def _agreement(ws: Workspace, db: Connection) -> dict[str, Kappa]:
    values, ratings = cache(partial(values_of, ws.scheme)), list[Rating]()
    for items in chunks(store.answered_blind_twice(db), 2000):
        for group in independent(current_answers(db, item_ids=items)):
            ratings += (Rating(group[0].id, a.person, values(a.label)) for a in group)
    measured = agreements(ratings, NAMES, orders(ws.scheme))
    return {
        name: Kappa(
            items=found.items,
            verdict=found.verdict,
            doubtful=found.verdict != "poor"
            and found.fleiss_kappa is not None
            and found.fleiss_kappa < POOR,
            reason=found.reason if ratings else "no item has blind answers from two people",
            fleiss_kappa=found.fleiss_kappa,
            interval=found.kappa_interval,
            krippendorff_alpha=found.krippendorff_alpha,
        )
        for name, found in measured.items()
    }


def _overridden(agreement: dict[str, Kappa], allowed: Collection[str]) -> tuple[str, ...]:
    allowed = chosen("dimension", allowed, tuple(SECTIONS))
    poor = {name: agreement[name] for name in SECTIONS if agreement[name].verdict == "poor"}
    if refused := [name for name in poor if name not in allowed]:
        listed = ", ".join(
            f"{name} ({poor[name].fleiss_kappa:.2f} on {poor[name].items} items)"
            for name in refused
        )
        flags = " ".join(f"--allow-poor-kappa {name}" for name in refused)
        raise AnnotError(
            f"Nothing was released, as kappa is poor on {listed}. `annot agreement` shows "
            f"what people confuse. To release anyway add {flags}; the dataset card will say so."
        )
    return tuple(poor)


def _manifest(
    ws: Workspace,
    db: Connection,
    encoder: Encoder,
    aside: dict[int, str],
    agreement: dict[str, Kappa],
    overridden: tuple[str, ...],
    masked: bool,
) -> Manifest:
    counts = encoder.standings
    vetting.refuse_broken(ws.scheme, counts, encoder.examples)
    return Manifest(
        rows=counts.total(),
        masked=masked,
        annotators=len(encoder.annotators),
        codes=vetting.soft_codes(ws.scheme, counts),
        counts=vetting.tally(counts, encoder.provenances, aside),
        agreement=agreement,
        overridden=overridden,
        graded_otherwise=vetting.graded_otherwise(ws.scheme, counts),
        violations=vetting.violations(ws.scheme, counts),
        certificates=_certificates(
            db, {known.certificate for known in counts if known.certificate}
        ),
    )


def _certificates(db: Connection, ids: Collection[int]) -> tuple[Certificate, ...]:
    found = map(asdict, list_certificates(db, ids=ids))
    # The result's `missed` is a count, and the design's is the share that was claimed.
    flat = ({**one, **one["result"], **one["design"]} for one in found)
    return tuple(Certificate(**{n: one[n] for n in Certificate.model_fields}) for one in flat)


def _documents(ws: Workspace, db: Connection, encoder: Encoder) -> dict[str, str]:
    """Today's scheme and guide, and each version that a label was made under, by file name."""
    texts = {SCHEME: read_text(ws.scheme_path)}
    texts |= {path.name: read_text(path) for path in ws.guide_path().parent.glob("guide.*.md")}
    for kind, suffix in _VERSIONED.items():
        used = {getattr(known, f"{kind}_version") for known in encoder.provenances}
        for version in used - {None}:
            texts[f"{kind}-{version}.{suffix}"] = version_text(db, version)
    return texts
