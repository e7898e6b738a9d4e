"""Imported comments, and the items that people judge."""

from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)

from annot.store.tables.base import metadata

imports = Table(
    "imports",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("started_at", DateTime, nullable=False),
    Column("finished_at", DateTime),
    Column("withdrawn_at", DateTime),
)

items = Table(
    "items",
    metadata,
    Column("id", Integer, primary_key=True),
    # A hash of platform, text, thread and parent. It outlives a withdrawn item's text.
    Column("key", BigInteger, nullable=False, unique=True),
    # Null once the item is withdrawn.
    Column("text", Text),
    Column("platform", Text, nullable=False),
    Column("thread", Text),
    Column("parent_ref", Text),
    Column("group_id", BigInteger, nullable=False),
    Column("split", Text, nullable=False),
    # "comment", "feedback", "seed" or "synthetic". Only the first two are in the pool.
    Column("source", Text, nullable=False),
    # What a synthetic item was made from.
    Column("source_item_id", Integer),
)

comments = Table(
    "comments",
    metadata,
    # In SQLite only INTEGER, which has 64 bits, makes the key the row id and spares an index.
    Column(
        "key", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False
    ),
    Column("item_id", ForeignKey("items.id"), nullable=False),
    Column("import_id", ForeignKey("imports.id"), nullable=False),
    Column("source_id", Text),
    Column("author", Text),
    Column("posted_at", DateTime),
)
# Partial on SQLite alone: naming PostgreSQL here would make every command import its dialect.
Index(
    None,
    comments.c.source_id,
    sqlite_where=comments.c.source_id.is_not(None),
)

# The comments of an import that an earlier import had added.
repeats = Table(
    "repeats",
    metadata,
    Column("comment_key", BigInteger, primary_key=True, autoincrement=False),
    Column("import_id", ForeignKey("imports.id"), primary_key=True),
    sqlite_with_rowid=False,
)

# Posts, by `items.thread`, and parents that are no comment of ours, by `items.parent_ref`.
contexts = Table(
    "contexts",
    metadata,
    Column("platform", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("ref", Text, primary_key=True),
    Column("text", Text, nullable=False),
)

# The fingerprints of every group's texts, in batches, by which later near duplicates find it.
fingerprints = Table(
    "fingerprints",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("members", LargeBinary, nullable=False),
)

# Kept by `annot.store.tallies`. `what` is "items", or an origin of labels.
tallies = Table(
    "tallies",
    metadata,
    Column("platform", Text, primary_key=True),
    Column("what", Text, primary_key=True),
    Column("total", Integer, nullable=False),
)
