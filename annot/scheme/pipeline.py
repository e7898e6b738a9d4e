"""A platform's pipeline file: its lexicons, calibration, budget and character."""

from typing import Literal

from pydantic import Field

from annot.files import Document
from annot.scheme.labels import Label

GENERAL = "general"
EARLY = 1000
"""Below this many labels, one that teaches the model is worth more than one that measures it."""
Action = Literal["allow", "warn", "hold", "hide"]


class Character(Document):
    zh: str
    en: str


class Budget(Document):
    size: int = Field(200, ge=1)
    random_share: float = Field(0.2, gt=0, le=1)
    early_random_share: float | None = Field(None, gt=0, le=1)

    def share_at(self, labels: int) -> float:
        """The random share once people have been given this many of the platform's items."""
        return (labels < EARLY and self.early_random_share) or self.random_share


class Policy(Document):
    low: Action = "warn"
    medium: Action = "hold"
    high: Action = "hide"


class Calibration(Document):
    """Moves one combination between `low` and `medium`."""

    labels: tuple[str, str, str, str]
    to: Literal["low", "medium"]
    needs_jargon: bool = False
    reason: str

    @property
    def label(self) -> Label:
        return Label(True, *self.labels)


class Pipeline(Document):
    name: str
    aliases: tuple[str, ...] = ()
    severity: int = Field(ge=1, le=5)
    lexicons: tuple[str, ...]
    character: Character
    budget: Budget = Field(default_factory=Budget)
    policy: Policy = Field(default_factory=Policy)
    calibration: tuple[Calibration, ...] = ()
