from collections import Counter

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import Engine, event, text

from annot.errors import AnnotError
from annot.store.desk import Filter, find
from annot.store.tables import metadata
from annot.store.tallies import item_counts, label_counts
from annot.workspace import Workspace
from tests.people import INSULT, PLATFORM, MemoryTool, comments, stock


def test_the_migrations_make_exactly_the_tables(any_ws):
    with any_ws.db.connect() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_a_database_from_a_newer_version_is_refused(any_ws):
    with any_ws.db.begin() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(AnnotError, match="newer annot"):
        Workspace(any_ws.path).db.connect()


def test_a_faulty_database_address_is_refused_without_showing_its_password(ws, cli):
    (ws.path / "annot.toml").write_text('database = "mysql://lead:hunter2@127.0.0.1/name"')
    message = cli.error(ws, "status")
    assert "postgresql://user@host/name" in message
    assert "hunter2" not in message


def test_a_missing_database_is_not_replaced_by_an_empty_one(ws, cli):
    away = (ws.path / "annot.db").rename(ws.path / "away")
    assert "annot.db is missing" in cli.error(ws, "status")
    assert not (ws.path / "annot.db").exists()
    away.rename(ws.path / "annot.db")


def test_a_database_that_fills_up_in_a_bulk_write_gives_a_message(ws, cli, tmp_path):
    def fill(connection, _record):
        connection.execute("PRAGMA max_page_count = 1")

    (tmp_path / "many.txt").write_text("\n".join(comments(3000)), "utf-8")
    event.listen(Engine, "connect", fill)
    try:
        assert "disk is full" in cli.error(ws, "import", tmp_path / "many.txt")
    finally:
        event.remove(Engine, "connect", fill)


def test_the_running_counts_stay_those_of_the_rows(any_ws, cli, tmp_path):
    def check():
        with any_ws.db.connect() as db:
            found = find(db, Filter())
            assert item_counts(db) == Counter(one.platform for one in found)
            counted = label_counts(db).items()
        tallied = {(name, o): n for name, its in counted for o, n in its.items() if o != "seed"}
        assert tallied == Counter((one.platform, one.origin) for one in found if one.origin)
        return tallied

    texts = stock(any_ws, 40)
    for name, toxic, some in (("a.csv", 0, texts[:20]), ("b.csv", 1, texts[10:] + comments(5))):
        (tmp_path / name).write_text("\n".join(["text,toxic", *(f"{t},{toxic}" for t in some)]))
        cli.json(any_ws, "import", tmp_path / name, "--platform", PLATFORM)
        check()
    cli.json(any_ws, "label", 1, *INSULT)
    assert check() == {(PLATFORM, "human"): 1, (PLATFORM, "imported"): 44}
    for request in ((1, 2), ("--import", "b.csv")):
        cli.json(any_ws, "withdraw", *request)
        check()
    MemoryTool().play(any_ws, size=10)
    assert check()[PLATFORM, "human"] > 1
