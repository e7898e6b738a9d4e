import stat
import zipfile

import pytest
from sqlalchemy import event, select

from annot.jobs.backing_up import back_up, restore
from annot.jobs.releases import read_release
from annot.jobs.releasing import release
from annot.steps.tool import managed_server
from annot.store.tables import metadata
from annot.workspace import Workspace
from tests.people import CLEAN, INSULT, MemoryTool, hire, stock
from tests.services.doccano import DoccanoTeam


def contents(ws):
    with ws.db.connect() as db:
        return {t.name: sorted(map(repr, db.execute(select(t)))) for t in metadata.sorted_tables}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_an_answer_that_was_never_collected_survives(ws, managed_doccano, cli, tmp_path):
    stock(ws, 30)
    hire(ws, "zhang")
    cli.json(ws, "round", "-p", "xhs", "--size", 5)
    zhang = managed_doccano.person("zhang")
    first, second, *_ = zhang.items()
    zhang.answer(first, INSULT)
    made = cli.json(ws, "backup")
    zhang.answer(second, CLEAN)

    cli.json(None, "restore", made["path"], tmp_path / "copy")
    copy = Workspace(tmp_path / "copy")
    try:
        assert cli.json(copy, "round", "-p", "xhs", "--collect-only")["collected"] == 1
        again = DoccanoTeam(managed_doccano.relay, copy).person("zhang")
        assert again.login[0] != zhang.login[0] and again.login[1:] == zhang.login[1:]
        assert [item.key for item in again.items()] == [item.key for item in zhang.items()]
    finally:
        managed_server(copy).stop()
    release(copy, "v1")
    assert read_release(copy, "v1")[["text", "type"]].values.tolist() == [[first.text, "A1"]]
    assert sum(item.confirmed for item in zhang.items()) == 2


def test_a_workspace_moves_to_postgresql_and_back_unchanged(
    ws, worked, postgres_url, cli, tmp_path
):
    (ws.private / "llm-a.key").touch(0o600)
    (ws.path / "notes.txt").touch()
    sha256 = release(ws, "v1").sha256
    with ws.exclusive():
        first = back_up(ws, tmp_path / "first.zip").path
    there = restore(first, tmp_path / "there", postgres_url)
    back = restore(back_up(there, tmp_path).path, tmp_path / "back")

    assert contents(ws) == contents(there) == contents(back)
    assert not (there.path / "annot.db").exists() and back.settings.database == ""
    assert release(there, "v2").sha256 == release(back, "v2").sha256 == sha256
    assert cli.json(back, "gold", "verify")["ok"] and not (back.path / "notes.txt").exists()
    private = (first, there.path / "annot.toml", back.private / "llm-a.key", back.private)
    assert list(map(mode, private)) == [0o600, 0o600, 0o600, 0o700]
    refusal = cli.error(None, "restore", first, tmp_path / "more", "--database", postgres_url)
    assert "holds a workspace already" in refusal and not (tmp_path / "more").exists()
    MemoryTool().play(there)
    assert release(there, "v3").manifest.rows > len(read_release(there, "v1"))
    there.db.dispose()


def test_a_backup_shows_one_instant_of_a_database_that_is_being_written(any_ws, tmp_path):
    stock(any_ws, 5)
    writer, written = Workspace(any_ws.path), []

    def write(_db, _cursor, statement, *_):
        if not written and ("FROM comments" in statement or "VACUUM" in statement):
            written.append(stock(writer, 7, "weibo"))

    event.listen(any_ws.db, "before_cursor_execute", write)
    copy = contents(restore(back_up(any_ws).path, tmp_path / "copy"))
    writer.db.dispose()
    assert written and len(copy["items"]) == len(copy["comments"]) in (5, 12)


def test_a_folder_that_is_not_there_yet_is_made(ws, cli, tmp_path):
    cli.json(ws, "backup", f"{tmp_path}/safe/")
    assert [path.suffix for path in (tmp_path / "safe").iterdir()] == [".zip"]


def test_nothing_is_overwritten(ws, cli):
    assert "overwrites nothing" in cli.error(ws, "backup", ws.path / "annot.db")
    assert "itself backed up" in cli.error(ws, "backup", ws.path / "releases")
    assert "not empty" in cli.error(None, "restore", back_up(ws).path, ws.path)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../outside", stat.S_IFREG),
        ("guides/../../outside", stat.S_IFREG),
        ("{tmp}/outside", stat.S_IFREG),
        ("sitecustomize.py", stat.S_IFREG),
        ("guides/link", stat.S_IFLNK),
    ],
)
def test_an_unsafe_archive_is_refused(ws, cli, tmp_path, name, kind):
    path, member = back_up(ws).path, zipfile.ZipInfo(name.format(tmp=tmp_path))
    member.external_attr = (kind | 0o644) << 16
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(member, "..")
    assert "unsafe" in cli.error(None, "restore", path, tmp_path / "copy")
    assert [path.name for path in tmp_path.iterdir()] == ["ws"]


def test_a_damaged_or_foreign_archive_restores_nothing(ws, cli, tmp_path):
    path = back_up(ws).path
    whole = path.read_bytes()
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + bytes(200) + whole[middle + 200 :], b""):
        path.write_bytes(damaged)
        assert "damaged" in cli.error(None, "restore", path, tmp_path / "copy")
    zipfile.ZipFile(path, "w").close()
    assert "not made by" in cli.error(None, "restore", path, tmp_path / "copy")
    assert [path.name for path in tmp_path.iterdir()] == ["ws"]
