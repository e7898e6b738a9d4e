"""Rounds, what people were asked, what they answered, and the labels that follow."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    DateTime,
    Float,
    ForeignKey,
    Integer,
    Table,
    Text,
    case,
    false,
)
from sqlalchemy import UniqueConstraint as Unique

from annot.scheme.labels import ORIGINS
from annot.store.tables.base import label_columns, metadata

VERSIONED = ("guide", "scheme", "lexicons", "pipeline")


def _version_columns() -> list[Column[Any]]:
    return [Column(f"{name}_version", Text, nullable=False) for name in VERSIONED]


# The text of every guide, scheme, set of lexicons and pipeline that work was given under.
versions = Table(
    "versions",
    metadata,
    Column("version", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("first_used_at", DateTime, nullable=False),
)

people = Table(
    "people",
    metadata,
    Column("name", Text, primary_key=True),
    Column("annotates", Boolean, nullable=False),
    Column("adjudicates", Boolean, nullable=False),
    Column("capacity", Integer),
    # "qualifying", "active", "paused" or "removed".
    Column("state", Text, nullable=False),
    # Of the labels that their answers make: "human", or "imported" in a simulation.
    Column("origin", Text, nullable=False),
    Column("joined_at", DateTime, nullable=False),
)

rounds = Table(
    "rounds",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("platform", Text, nullable=False),
    Column("number", Integer, nullable=False),
    # "selected" until it is routed, then "open", then "closed".
    Column("state", Text, nullable=False),
    Column("pool", Integer, nullable=False),
    Column("opened_at", DateTime, nullable=False),
    Column("closed_at", DateTime),
    Unique("platform", "number"),
)

# A round's batch. `route` is why the item went to people, "deferred" if nobody had room for it,
# or null if it stays a suggestion.
candidates = Table(
    "candidates",
    metadata,
    Column("round_id", ForeignKey("rounds.id"), primary_key=True),
    Column("item_id", ForeignKey("items.id"), primary_key=True, index=True),
    Column("selector", Text, nullable=False),
    Column("probability", Float, nullable=False),
    Column("hits", JSON, nullable=False),
    *label_columns(),
    Column("p_toxic", Float),
    Column("confidence", Float),
    Column("route", Text),
)

# Items that join their platform's next round, whatever the selectors think of them.
requests = Table(
    "requests",
    metadata,
    Column("item_id", ForeignKey("items.id"), primary_key=True),
    # "requeue", "feedback" or "synthetic".
    Column("selector", Text, nullable=False),
    Column("requested_at", DateTime, nullable=False),
)

assignments = Table(
    "assignments",
    metadata,
    Column("id", Integer, primary_key=True),
    # Random, so that it tells an annotator nothing.
    Column("key", Text, nullable=False, unique=True),
    # Null for the lead's own decision.
    Column("round_id", ForeignKey("rounds.id"), index=True),
    Column("item_id", ForeignKey("items.id"), nullable=False, index=True),
    Column("person", ForeignKey("people.name"), nullable=False),
    Column("purpose", Text, nullable=False),
    Column("blind", Boolean, nullable=False),
    # The fields of the pre-filled label, and the notes beside it.
    Column("shown", JSON, nullable=False),
    Column("notes", JSON, nullable=False),
    Column("selector", Text, nullable=False),
    Column("probability", Float, nullable=False),
    *_version_columns(),
    # "open", "answered" or "cancelled".
    Column("state", Text, nullable=False, index=True),
    # Why the last answer came back, while it is open again.
    Column("returned", Text),
    Column("tool_id", Text),
    # False once the review tool is known to hold no task for it, and needs none.
    Column("live", Boolean, nullable=False, index=True),
    Column("created_at", DateTime, nullable=False),
    # True from a withdrawal until the review tool has dropped the task that shows the text.
    Column("stale", Boolean, nullable=False, server_default=false()),
)

# Append-only. A malformed answer has `problem` and no label.
answers = Table(
    "answers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("assignment_id", ForeignKey("assignments.id"), nullable=False, index=True),
    Column("supersedes", ForeignKey("answers.id")),
    Column("tool_id", Text),
    Column("codes", JSON, nullable=False),
    *label_columns(),
    Column("problem", Text),
    Column("comment", Text, nullable=False),
    Column("seconds", Float),
    Column("answered_at", DateTime, nullable=False),
    Column("collected_at", DateTime, nullable=False),
)

# At most one label per origin. An item's label is that of its highest-ranking origin.
labels = Table(
    "labels",
    metadata,
    Column("item_id", ForeignKey("items.id"), primary_key=True),
    Column("origin", Text, primary_key=True),
    *label_columns(),
    # Null where a dimension is unknown.
    Column("grade", Text),
    Column("base_grade", Text),
    Column("jargon", Text),
    # For labels that answers made: "single", "agreed", "adjudicated" or "lead", the share of
    # answers per code, and the assignment that decided it, which knows round and versions.
    Column("decided", Text),
    Column("soft", JSON(none_as_null=True)),
    Column("assignment_id", ForeignKey("assignments.id")),
    Column("import_id", ForeignKey("imports.id")),
    Column("certificate_id", Integer),
    sqlite_with_rowid=False,
)


def rank(origin: ColumnElement[str]) -> ColumnElement[int]:
    """An origin's place, from 0 for the one that outranks all others."""
    return case({name: place for place, name in enumerate(ORIGINS)}, value=origin)
