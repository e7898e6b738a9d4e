"""The values that pass between stages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal

from annot.scheme.labels import Label, Origin

Split = Literal["train", "dev", "test", "none"]
"""`none` marks an item that is kept out because it would join groups from two splits."""
Selector = Literal[
    "random",
    "lexicon",
    "aid_toxic",
    "aid_doubtful",
    "feedback",
    "requeue",
    "synthetic",
    "audit",
    "earlier",
]
"""`earlier` marks an item that is shown again: for a second look, a check or a retest."""
Purpose = Literal["review", "random", "overlap", "audit", "retest", "check", "adjudication", "lead"]

AID = "aid"
"""The aid model's name as a voter."""
LEAD = "lead"
"""The name under which `annot label` records its answers."""
CHINA_TIME = timedelta(hours=8)
"""Ahead of UTC."""


def now() -> datetime:
    """The time as the store keeps it: UTC, without a zone."""
    return datetime.now(UTC).replace(tzinfo=None)


@dataclass(frozen=True, slots=True)
class Item:
    """What people judge. Text that is not stored, as in a scan, has no id, group or split."""

    text: str
    platform: str = "general"
    parent: str = ""
    post: str = ""
    id: int = 0
    group: int = 0
    split: Split = "none"
    thread: str = ""
    """The id of its post."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A lexicon term found at `text[start:end]`, which reads `found`."""

    term: str
    lexicon: str
    kind: str
    """curse, slur, insult, threat, veiled or jargon."""
    disguise: str
    """`literal`, or how the term was disguised."""
    start: int
    end: int
    found: str
    note: str = ""


@dataclass(frozen=True, slots=True)
class Labelled:
    item: Item
    label: Label
    origin: Origin


@dataclass(frozen=True, slots=True)
class Candidate:
    """An item selected for a round."""

    item: Item
    selector: Selector
    probability: float
    """The chance that the selector had of taking it: 1 unless it was drawn at random."""
    hits: tuple[Hit, ...] = ()


@dataclass(frozen=True, slots=True)
class Suggestion:
    """The panel's fused view of an item."""

    label: Label
    p_toxic: float
    confidence: float
    """The probability that people would give this whole label."""
    reasons: tuple[str, ...] = ()
    """In Chinese, for the annotator."""
    disagreement: bool = False
    refused: bool = False


@dataclass(frozen=True, slots=True)
class Answer:
    """A person's latest usable answer to one assignment."""

    id: int
    assignment: int
    item: int
    person: str
    round: int
    purpose: Purpose
    blind: bool
    selector: Selector
    label: Label
    shown: Label | None = None
    """The suggestion that was pre-filled."""
    unsure: bool = False
    no_context: bool = False
    comment: str = ""
    answered_at: datetime | None = None
    seconds: float | None = None
    origin: Origin = "human"
    """`imported` where a file's labels answer for people, in a simulation."""


@dataclass(frozen=True, slots=True)
class Job:
    """An item to be given to someone, and what they see with it."""

    item: Item
    purpose: Purpose
    selector: Selector
    probability: float = 1.0
    shown: Label | None = None
    notes: Mapping[str, str] = field(default_factory=dict)

    @property
    def blind(self) -> bool:
        return self.shown is None and not self.notes


@dataclass(frozen=True, slots=True)
class Reply:
    """What a person confirmed, before it is checked against the scheme."""

    codes: tuple[str, ...]
    comment: str = ""
    tool_id: str | None = None
    answered_at: datetime | None = None
    seconds: float | None = None
