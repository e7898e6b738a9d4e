"""Step 4: retrain the aid model when its labels, content or settings have changed."""

import hashlib
from dataclasses import dataclass

from annot.aid.kinds import KINDS, check_kind
from annot.aid.registry import Registry, Score, Version
from annot.store import learning
from annot.workspace import CONTENT, Workspace

_ENOUGH_TO_FINE_TUNE = 5000
_FINE_TUNE = (
    " With this many labels a fine-tuned model may do better, though it trains for far longer: "
    "try `annot model compare --kind encoder,bert`."
)


@dataclass(frozen=True, slots=True)
class Learned:
    """The newest version. It is the one in use only if it was promoted."""

    version: str
    kind: str
    labels: int
    score: Score | None
    method: str
    """How the score was measured, or why there is none."""
    promoted: bool
    reason: str
    trained: bool
    """False if nothing had changed, so that this call did no work."""

    @property
    def sentence(self) -> str:
        source = f"{self.labels:,} label{'s' * (self.labels != 1)}"
        did = "learned from" if self.trained else "is up to date with"
        scored = f"no score yet: {self.method}"
        if score := self.score:
            interval = f"({score.low:.3f} to {score.high:.3f})"
            scored = f"macro-F1 {score.macro_f1:.3f} {interval} {self.method}"
        held_back = "" if self.promoted else f" It is not in use: {self.reason}."
        advice = _FINE_TUNE * (self.kind == "encoder" and self.labels >= _ENOUGH_TO_FINE_TUNE)
        return (
            f"Aid model {self.version} ({self.kind}) {did} "
            f"{source if self.labels else 'the seed set'}; {scored}.{held_back}{advice}"
        )


def learn(ws: Workspace) -> Learned:
    """Train a new version unless the newest is up to date, and promote it unless it is worse."""
    from filelock import FileLock

    check_kind(ws.settings.aid.kind)
    registry = Registry(ws.path)
    registry.path.mkdir(exist_ok=True)
    with FileLock(registry.path / ".lock"):
        fingerprint = _fingerprint(ws)
        for version in (registry.current(), registry.latest()):
            if version and version.fingerprint == fingerprint:
                return _learned(version, registry, trained=False)
        from annot.steps.training import train

        return _learned(train(ws, registry, fingerprint), registry, trained=True)


def use(ws: Workspace, name: str) -> Version:
    """Put a version in use, and its settings in force. Given a kind, train it first."""
    registry = Registry(ws.path)
    if name in KINDS:
        ws.use_aid(name)
        name = learn(ws).version
    version = registry.get(name)
    now = ws.settings.aid.model_dump()
    if changed := {key: value for key, value in version.settings.items() if value != now[key]}:
        with ws.editing_settings() as settings:
            settings.setdefault("aid", {}).update(changed)
    registry.choose(version)
    return version


def _learned(version: Version, registry: Registry, *, trained: bool) -> Learned:
    in_use = version == registry.current()
    reason = version.reason if in_use == version.promoted else "`annot model use` decided"
    return Learned(
        version.name,
        version.kind,
        version.labels,
        version.score,
        version.method,
        in_use,
        reason,
        trained,
    )


def _fingerprint(ws: Workspace) -> str:
    with ws.db.connect() as db:
        found = hashlib.sha256(learning.digest(db, ("human", "imported", "synthetic")).encode())
    found.update(ws.settings.aid.model_dump_json().encode())
    guides, seeds = ws.path / "guides", CONTENT / "seed_gold" / "examples.jsonl"
    for path in (guides / "scheme.toml", seeds, *sorted(guides.glob("lexicons/*.csv"))):
        found.update(path.read_bytes())
    return found.hexdigest()[:16]
