"""Running counts of items and labels, and a mark on tasks that show withdrawn text."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_ITEMS = """
INSERT INTO tallies SELECT platform, 'items', count(*) FROM items
WHERE text IS NOT NULL AND source IN ('comment', 'feedback') GROUP BY platform
"""
_RANK = (
    "CASE {} WHEN 'human' THEN 0 WHEN 'imported' THEN 1 WHEN 'machine' THEN 2 WHEN 'seed' THEN 3 "
    "ELSE 4 END"
)
_LABELS = f"""
INSERT INTO tallies SELECT platform, origin, count(*) FROM labels JOIN items ON id = item_id
WHERE text IS NOT NULL AND NOT EXISTS (
    SELECT 1 FROM labels AS other WHERE other.item_id = labels.item_id
    AND {_RANK.format("other.origin")} < {_RANK.format("labels.origin")}
) GROUP BY platform, origin
"""


def upgrade() -> None:
    op.create_table(
        "tallies",
        sa.Column("platform", sa.Text(), nullable=False),
        sa.Column("what", sa.Text(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("platform", "what", name=op.f("pk_tallies")),
    )
    op.execute(_ITEMS)
    op.execute(_LABELS)
    op.add_column(
        "assignments", sa.Column("stale", sa.Boolean(), nullable=False, server_default=sa.false())
    )
