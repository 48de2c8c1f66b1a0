"""The database: status, verify, damage, files that are not ours, and copies."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import ON_POSTGRES, PROGRAM, Daemon, Profdb, blob, database_of, embedded, is_created, sql, sqlite_only
from pprof_writer import Profile

SECOND = 10**9


@pytest.fixture
def stored(profdb, tmp_path):
    """@1 to @20 of shop, which share a rollup, and @21 of bank."""
    for number in range(1, 21):
        profile = Profile(time=number * SECOND).add("main;f", number).add("main;g", 100)
        profile.save(tmp_path / "in" / f"{number:02}.pb.gz")
    profdb.run("ingest", tmp_path / "in", "--label", "service_name=shop")
    profdb.run("ingest", Profile(time=SECOND, period=7).add("pay", 5).save(tmp_path / "bank.pb.gz"))
    return profdb


def execute(path, script):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def total(profdb, *arguments):
    return profdb.json("top", *arguments)["total"]


def test_status(stored, tmp_path):
    status = stored.json("status")
    expected = {"format": 1, "profiles": 21, "series": 2, "spaces": 2, "functions": 4, "scopes": 4, "rollups": 1}
    assert status["bytes"] > 0 if ON_POSTGRES else status["bytes"] == (tmp_path / "test.db").stat().st_size
    assert {key: status[key] for key in expected} == expected
    assert status["services"][1] == {"name": "shop", "series": 1, "profiles": 20, "first": "1970-01-01T00:00:01Z",
                                     "last": "1970-01-01T00:00:20Z"}
    assert ["Profiles", "21"] in [line.split() for line in stored.text("status").splitlines()]


def test_the_daemon_answers_for_its_database(stored, daemon):
    assert daemon.json("status").items() > stored.json("status").items()
    assert daemon.text("verify") == "Checked 21 profiles and 1 rollup: ok\n"
    daemon.run("verify", "rebuild")
    assert daemon.json("verify") == {"ok": True, "profiles": 21, "rollups": 1, "problems": []}


@pytest.mark.parametrize("command", [["status"], ["verify"], ["verify", "rebuild"], ["sql", "SELECT 1"]], ids=" ".join)
def test_nothing_but_ingest_creates_a_database(profdb, tmp_path, command):
    assert "no database" in profdb.error(*command)
    assert not list(tmp_path.glob("test.db*")) and not is_created(tmp_path)


SHOP = list(range(1, 21))
DAMAGE = {
    "cut block": ("UPDATE samples SET block = substr(block, 1, 20) WHERE profile = 3", [3], "checksum"),
    "another's block": ("UPDATE samples SET block = (SELECT block FROM samples WHERE profile = 4) WHERE profile = 3",
                        [3], "checksum"),
    "lost block": ("DELETE FROM samples WHERE profile = 3", [3], "missing"),
    "total": (f"UPDATE profiles SET totals = {blob(bytes([2, 0]))} WHERE id = 3", [3], "total"),
    "function": ("UPDATE functions SET name = 'h' WHERE name = 'f'", SHOP, "function"),
    "scopes": (f"UPDATE scopes SET block = {blob(bytes(1))} WHERE space = 1", SHOP, "space 1"),
    "lost locations": ("DELETE FROM locations WHERE space = 1", SHOP, "space 1"),
    "header": (f"UPDATE headers SET block = {blob(bytes(30))} WHERE id = 1", SHOP, "header 1"),
}


@pytest.mark.parametrize("script, affected, cause", DAMAGE.values(), ids=DAMAGE.keys())
def test_verify_names_what_is_damaged_and_the_rest_lives_on(stored, tmp_path, script, affected, cause):
    sql(database_of(tmp_path), script)
    (problem,) = stored.json("verify", status=1)["problems"]
    assert problem["profiles"] == affected and cause in problem["message"]
    assert ("affects @3\n" if affected == [3] else "affects @1 to @20\n") in stored.text("verify", status=1)
    assert total(stored, "bank") == 5
    if cause != "total":
        assert "damaged" in stored.error("top", "shop", "--no-rollups")
        assert ON_POSTGRES or "damaged" in stored.error("sql", "SELECT sum(value) FROM samples")

    if not cause.startswith("header"):
        stored.run("rm", *(f"@{number}" for number in affected))
    stored.run("ingest", tmp_path / "in", "--label", "service_name=shop")
    stored.run("verify")
    assert total(stored, "shop") == 2210


@pytest.mark.parametrize("script", [f"UPDATE rollups SET block = {blob(b'')}",
                                    f"UPDATE rollups SET facts = {blob(bytes([1]))}",
                                    "UPDATE rollups SET last_time = last_time - 1", "UPDATE rollups SET track = 9"])
def test_a_damaged_rollup_is_found_and_rebuilt(stored, tmp_path, script):
    sql(database_of(tmp_path), script)
    (problem,) = stored.json("verify", status=1)["problems"]
    assert problem["message"].startswith("rollup 1") and problem["profiles"] == []
    assert total(stored, "shop", "--no-rollups") == 2210
    stored.run("verify", "rebuild")
    assert stored.json("verify")["rollups"] == 1
    assert total(stored, "shop") == 2210


@pytest.mark.parametrize("script", [
    *(f"UPDATE profiles SET {change} WHERE id = 21" for change in ("duration = 1", "work = 1", "format = 'jfr'")),
    "UPDATE series SET labels = " + blob(b"\x01\x0cservice_name\x04tank") + " WHERE id = 2",
])
def test_verify_finds_a_changed_row(stored, tmp_path, script):
    sql(database_of(tmp_path), script)
    (problem,) = stored.json("verify", status=1)["problems"]
    assert problem["profiles"] == [21] and "checksum" in problem["message"]
    stored.run("rm", "@21")
    stored.run("verify")


def test_a_sound_rollup_with_the_wrong_sum_is_found(stored, tmp_path):
    other = Profdb(tmp_path, "--db", tmp_path / "other.db")
    Profile(time=3 * SECOND).add("main;f", 4).add("main;g", 100).save(tmp_path / "in" / "03.pb.gz")
    other.run("ingest", tmp_path / "in", "--label", "service_name=shop")
    ((block,),) = sql(tmp_path / "other.db", "SELECT block FROM rollups")
    sql(database_of(tmp_path), f"UPDATE rollups SET block = {blob(block)}")
    assert "not the sum of its profiles" in stored.text("verify", status=1)


@sqlite_only("the database is a file")
def test_verify_finds_a_ruined_page(stored, tmp_path):
    ((page,),) = stored.json("sql", "SELECT rootpage FROM sqlite_schema WHERE name = 'profiles_by_time'")["rows"]
    with (tmp_path / "test.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    assert "the file is damaged" in stored.text("verify", status=1)


STRANGERS = {
    "text": (lambda path: path.write_text("notes\n" * 100), "not a profdb database"),
    "short": (lambda path: path.write_text("x"), "not a profdb database"),
    "sqlite": (lambda path: execute(path, "PRAGMA journal_mode = WAL; CREATE TABLE profiles (id)"), "another program"),
    "newer": (lambda path: execute(path, "PRAGMA journal_mode = WAL; PRAGMA application_id = 0x50726f66;"
                                         "PRAGMA user_version = 2"), "newer"),
}


@pytest.mark.parametrize("make, message", STRANGERS.values(), ids=STRANGERS.keys())
@sqlite_only("the database is a file")
def test_a_foreign_or_newer_file_is_refused_untouched(tmp_path, make, message):
    folder = tmp_path / "theirs"
    folder.mkdir()
    make(folder / "their.db")
    before = files_in(folder)
    profdb = Profdb(tmp_path, "--db", folder / "their.db")
    profile = Profile().add("f", 1).save(tmp_path / "cpu.pb.gz")
    for command in (["ingest", profile], ["top", "shop"], ["verify"]):
        error = profdb.error(*command)
        assert message in error and "their.db" in error
    assert files_in(folder) == before


@sqlite_only("the database is a file")
def test_a_newer_format_that_is_still_in_the_log_is_refused(stored, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "test.db")) as newer:
        newer.execute("PRAGMA user_version = 2")
        for suffix in ("", "-wal"):
            shutil.copy(tmp_path / f"test.db{suffix}", tmp_path / f"copy.db{suffix}")
    before = (tmp_path / "copy.db").read_bytes()
    copy = Profdb(tmp_path, "--db", tmp_path / "copy.db")
    assert "newer" in copy.error("status") and "newer" in copy.error("ingest", tmp_path / "bank.pb.gz")
    assert (tmp_path / "copy.db").read_bytes() == before


@sqlite_only("the database is a file")
def test_the_file_alone_is_a_copy_under_any_name(stored, tmp_path):
    copy = shutil.copy(tmp_path / "test.db", tmp_path / "file:a b?mode=ro#%41.db")
    assert total(Profdb(tmp_path, "--db", copy.name), "shop") == 2210


@sqlite_only("the database is a file")
def test_a_removal_reaches_the_file_itself(stored, tmp_path):
    stored.run("rm", "@21")
    copy = shutil.copy(tmp_path / "test.db", tmp_path / "copy.db")
    assert Profdb(tmp_path, "--db", copy).json("verify")["profiles"] == 20


@sqlite_only("the database is a file")
def test_what_a_killed_writer_left(stored, tmp_path):
    daemon = Daemon(tmp_path)
    daemon.run("ingest", tmp_path / "bank.pb.gz", "--label", "host=b")
    daemon.kill()
    (tmp_path / "test.db-shm").unlink()
    assert total(stored, "bank") == 10

    # Its log and its address must not leak into a new database of the same name.
    (tmp_path / "test.db").write_bytes(b"")
    (tmp_path / "test.db-being-created").write_bytes(b"a creation that was cut short")
    assert stored.json("ingest", tmp_path / "bank.pb.gz")["ids"] == [1]
    assert stored.json("verify")["profiles"] == 1


@sqlite_only("the database is a file")
def test_nothing_is_acknowledged_into_a_file_that_has_lost_its_name(stored, daemon, tmp_path):
    ingest = ["ingest", tmp_path / "bank.pb.gz", "--label", "host=b"]
    database, old = tmp_path / "test.db", tmp_path / "old.db"
    database.rename(old)
    assert "moved, replaced or deleted" in daemon.error(*ingest)
    shutil.copy(old, database)
    assert "moved, replaced or deleted" in daemon.error(*ingest)
    old.rename(database)
    assert daemon.json(*ingest)["stored"] == 1 and total(stored, "bank") == 10


@pytest.mark.parametrize("ending, status", [("-new", 0), ("-reserve", 1)])
@sqlite_only("the database is a file")
def test_a_database_with_a_similar_name_is_left_alone(tmp_path, ending, status):
    body = Profile().add("main", 3).bytes()
    Profdb(tmp_path, "--db", f"shop{ending}").run("ingest", "-", stdin=body)
    before = (tmp_path / f"shop{ending}").read_bytes()
    done = Profdb(tmp_path, "--db", "shop").run("ingest", "-", stdin=body, status=status)
    assert (b"shop-reserve is in the way" in done.stderr) == (status == 1)
    assert (tmp_path / f"shop{ending}").read_bytes() == before


@pytest.mark.parametrize("name", [":memory:", "file:a?mode=memory"])
@sqlite_only("the database is a file")
def test_a_name_that_is_special_to_sqlite_is_a_plain_file(tmp_path, name):
    profdb = Profdb(tmp_path, "--db", name)
    profdb.run("ingest", "-", stdin=Profile().add("main", 3).bytes())
    assert profdb.json("top", "@1")["total"] == 3
    assert (tmp_path / name).is_file()


@sqlite_only("the database is a file")
def test_a_reader_who_cannot_write_leaves_no_files_to_lock_the_owner_out():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        profdb = embedded(folder)
        profdb.run("ingest", "-", stdin=Profile().add("main", 3).bytes())
        (folder / "test.db").chmod(0o444)
        # Root may write to anything, so it reads as another user, who needs a copy of the program.
        program = shutil.copy(PROGRAM, folder)
        before = set(folder.iterdir())
        done = subprocess.run([program, *profdb.options, "ls"], user=65534 if os.geteuid() == 0 else None,
                              env=profdb.environment(), capture_output=True, check=True)
        assert b"@1" in done.stdout
        assert set(folder.iterdir()) == before
