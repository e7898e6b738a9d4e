"""The scheme file: what can be chosen, the grade table and the rules."""

from collections import Counter
from functools import cached_property
from itertools import product
from typing import Literal, Self

from pydantic import Field, model_validator

from annot.files import Document
from annot.scheme.labels import CLEAN, DIMENSIONS, NO_CONTEXT, UNSURE, Dimension, Label

HitKind = Literal["curse", "slur", "insult", "threat", "veiled", "jargon"]

GROUPS = ("verdict", *DIMENSIONS, "mark", "concept", "group_kind")
GROUP_NAMES = {
    "verdict": "是否有毒",
    "type": "类型",
    "intensity": "强度",
    "target": "对象",
    "intent": "意图",
    "mark": "标记",
    "concept": "概念",
    "group_kind": "群体",
}


class Choice(Document):
    code: str = Field(pattern=r"^\w+$")
    key: str = Field(pattern=r"^[0-9a-z]$")
    zh: str
    en: str
    requires: str = ""
    """For a concept: the pattern that the labels must fit."""
    severity: Literal["violation", "warning"] = "warning"
    priority: bool = False


class Group(Document):
    color: str = Field(pattern=r"^#[0-9a-fA-F]{6}$")
    choices: tuple[Choice, ...] = Field(min_length=1)


class GradeTable(Document):
    always_high: tuple[str, ...]
    start: dict[str, Literal["low", "medium"]]
    up: tuple[str, ...] = ()
    down: tuple[str, ...] = ()


class Unusual(Document):
    labels: str
    hit: HitKind
    reason: str


class Scheme(Document):
    grading: GradeTable
    verdict: Group
    type: Group
    intensity: Group
    target: Group
    intent: Group
    mark: Group
    concept: Group
    group_kind: Group
    unusual: tuple[Unusual, ...] = ()

    @cached_property
    def groups(self) -> dict[str, Group]:
        """Every group of choices, in the order that annotators see them."""
        return {name: getattr(self, name) for name in GROUPS}

    @cached_property
    def choices(self) -> dict[str, Choice]:
        return {c.code: c for group in self.groups.values() for c in group.choices}

    @cached_property
    def group_of(self) -> dict[str, str]:
        """The name of each code's group."""
        return {c.code: name for name, group in self.groups.items() for c in group.choices}

    def values(self, group: Dimension | str) -> tuple[str, ...]:
        return tuple(choice.code for choice in self.groups[group].choices)

    def combinations(self) -> list[Label]:
        """Every complete toxic label."""
        return [Label(True, *codes) for codes in product(*map(self.values, DIMENSIONS))]

    def in_chinese(self, codes: tuple[str, ...]) -> str:
        """Codes as annotators read them, such as `A1 人身攻击/辱骂、B2 直接贬低`."""
        return "、".join(self.caption(code) for code in codes)

    def caption(self, code: str) -> str:
        """A choice's name in the review tool."""
        if code not in self.choices:
            return code
        group, name = self.group_of[code], self.choices[code].zh
        if group in DIMENSIONS:
            return f"{code} {name}"
        return name if group in ("verdict", "mark") else f"{GROUP_NAMES[group]}：{name}"

    @model_validator(mode="after")
    def _hang_together(self) -> Self:
        every = [choice for group in self.groups.values() for choice in group.choices]
        for field in ("code", "key"):
            [(value, count)] = Counter(getattr(c, field) for c in every).most_common(1)
            if count > 1:
                raise ValueError(f"the {field} {value!r} is used {count} times")
        if self.values("verdict") != (CLEAN,) or set(self.values("mark")) != {UNSURE, NO_CONTEXT}:
            raise ValueError(f"verdict must hold {CLEAN}, and mark {UNSURE} and {NO_CONTEXT}")
        table = self.grading
        patterns = [*table.always_high, *table.start, *table.up, *table.down]
        patterns += [c.requires for c in every] + [pair.labels for pair in self.unusual]
        if unknown := set(" ".join(patterns).replace("|", " ").split()) - set(self.choices):
            raise ValueError(f"a rule names an unknown code: {', '.join(sorted(unknown))}")
        for label in self.combinations():
            if any(map(label.fits, table.always_high)):
                continue
            starts = [grade for pattern, grade in table.start.items() if label.fits(pattern)]
            if len(starts) != 1:
                raise ValueError(f"grading.start must give {label} exactly one grade")
            if starts == ["low"] and any(map(label.fits, table.down)):
                raise ValueError(f"grading.down would make {label} non-toxic")
        return self
