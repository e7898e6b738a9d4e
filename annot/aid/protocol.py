"""What a kind of aid model must do, and the values that it takes and gives."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias, runtime_checkable

from annot.scheme.labels import DIMENSIONS, Dimension, Label
from annot.settings.aid import AidSettings
from annot.values import Hit, Item

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array: TypeAlias = NDArray[Any]
else:  # Commands that only read a prediction should not wait for NumPy.
    Array = Any

Values: TypeAlias = Mapping[Dimension, Sequence[str]]
"""Each dimension's codes, in the order of a model's columns."""


@dataclass(frozen=True, slots=True)
class Batch:
    """Items, each with its lexicon hits."""

    items: Sequence[Item] = ()
    hits: Sequence[Sequence[Hit]] = ()

    @property
    def texts(self) -> list[str]:
        return [item.text for item in self.items]

    def take(self, rows: Iterable[int]) -> Batch:
        chosen = list(rows)
        return Batch([self.items[row] for row in chosen], [self.hits[row] for row in chosen])

    def __add__(self, other: Batch) -> Batch:
        return Batch([*self.items, *other.items], [*self.hits, *other.hits])

    def __len__(self) -> int:
        return len(self.items)


@dataclass(frozen=True, slots=True)
class Examples:
    """What a model learns from. Each array has a row per item of `batch`.

    Rows come most trusted first and otherwise in random order, so a kind that cannot take them
    all takes the first.
    """

    batch: Batch
    toxic: Array
    """1 or 0, or a probability where LLMs voted and no person has answered."""
    dimensions: Mapping[Dimension, Array]
    """The index of each row's code in `values`; -1 where it is unknown or not applicable."""
    values: Values
    own: Array
    """True for the team's labels; false for hints: seed and synthetic examples, and votes."""
    unlabelled: Batch = field(default_factory=Batch)
    """A random sample of the pool."""
    hard: frozenset[str] = frozenset()
    """The texts of the seed examples that were written to mislead, such as veiled insults."""

    @property
    def seed(self) -> Array:
        """True for the seed examples, which are the only hints that are not stored."""
        return ~self.own & [item.id == 0 for item in self.batch.items]

    def take(self, rows: Array) -> Examples:
        """The examples with these row numbers."""
        dimensions = {name: codes[rows] for name, codes in self.dimensions.items()}
        return replace(
            self,
            batch=self.batch.take(rows),
            toxic=self.toxic[rows],
            dimensions=dimensions,
            own=self.own[rows],
        )


@dataclass(frozen=True, slots=True)
class Prediction:
    label: Label
    """Complete: a toxic label has all four dimensions."""
    p_toxic: float
    dimensions: Mapping[Dimension, Mapping[str, float]]
    """Each code's probability, given that the item is toxic."""


@dataclass(frozen=True, slots=True)
class Scores:
    """A model's view of a batch: a row per item, and per dimension a column per code."""

    p_toxic: Array
    dimensions: Mapping[Dimension, Array]
    """Probabilities, given that the item is toxic."""

    def predictions(self, values: Values, threshold: float) -> list[Prediction]:
        tables = [self.dimensions[name].tolist() for name in DIMENSIONS]
        found = []
        for p_toxic, *rows in zip(self.p_toxic.tolist(), *tables, strict=True):
            shares = {
                name: dict(zip(values[name], row, strict=True))
                for name, row in zip(DIMENSIONS, rows, strict=True)
            }
            codes = (max(share, key=share.__getitem__) for share in shares.values())
            label = Label(True, *codes) if p_toxic >= threshold else Label(False)
            found.append(Prediction(label, p_toxic, shares))
        return found


class Model(Protocol):
    """A kind of aid model. Name a new one in `annot.aid.kinds.KINDS`."""

    @classmethod
    def fit(cls, examples: Examples, settings: AidSettings) -> tuple[Self, Array]:
        """Train, with the same result for the same examples.

        Also returns each example's `p_toxic` as given by a model that saw nothing of the
        example's group, or NaN where there is none.
        """

    def predict(self, batch: Batch) -> Scores:
        """Score any number of items, none included."""

    def save(self, folder: Path) -> None:
        """Write into an empty folder, without pickle and without any comment's text."""

    @classmethod
    def load(cls, folder: Path, settings: AidSettings) -> Self:
        """Read what `save` wrote. `settings` are those that it was trained with."""


@runtime_checkable
class Comparing(Protocol):
    """A model that can say which items are alike to it, which makes batches more varied."""

    def similarity(self, batch: Batch) -> Array:
        """The inner product of each pair of items' features."""
