"""The store's rarer errors: damaged sources, graphs and pages, and paths that cannot hold a database."""

import contextlib
import fcntl
import socket
import sqlite3

import pytest

from bgv_writer import Dump, compilation
from harness import Daemon, Profdb, count, free_port, sql, sqlite_only, wait_until
from pprof_writer import Profile

pytestmark = sqlite_only("these damage the file, or misplace it")

PAGE_SIZE = 4096


@pytest.fixture
def stored(profdb, tmp_path):
    """A profile with a mapping, a set of sources and a compiler dump."""
    profile = Profile(time=1)
    profile.add([profile.location([(profile.function("main"), 1)], 0x1010, profile.mapping("app", 0x1000, 0x2000))], 5)
    profdb.run("ingest", profile.save(tmp_path / "app.pb.gz"), compilation().save(tmp_path / "app.bgv"))
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "main.c").write_text("int main(void);\n" * 20)
    profdb.run("sources", "add", tmp_path / "src", "app")
    return profdb


@pytest.mark.parametrize("statement, message", [
    ("UPDATE content_chunks SET data = x'00'", "source file or binary with content 1 is damaged"),
    ("UPDATE content_chunks SET data = substr(data, 1, length(data) - 2)", "with content 1 is damaged"),
    ("UPDATE contents SET digest = zeroblob(16)", "with content 1 is damaged"),
    ("DELETE FROM source_files", "1 stored contents belong to no source file or binary"),
    ("UPDATE mappings SET file = 'other'", "the checksum of a mapping is wrong"),
    ("UPDATE graphs SET edges = edges + 1 WHERE id = 2", "graph 2: its counts differ from its content"),
    ("DELETE FROM dumps", "table graphs refers to missing rows of dumps"),
    ("PRAGMA user_version = 0", "the unknown format 0"),
])
def test_verify_names_the_damage(stored, tmp_path, statement, message):
    sql(tmp_path / "test.db", statement)
    done = stored.run("verify", status=1)
    assert message in (done.stdout + done.stderr).decode()


def test_a_ruined_page_fails_only_the_uploads_that_need_it(stored, tmp_path):
    [[page]] = sql(tmp_path / "test.db", "SELECT rootpage FROM sqlite_schema WHERE name = 'profiles_by_digest'")
    with (tmp_path / "test.db").open("r+b") as file:
        file.seek((page - 1) * PAGE_SIZE)
        file.write(b"\xff" * PAGE_SIZE)
    with Daemon(tmp_path) as daemon:
        assert "is damaged" in daemon.error("ingest", Profile(time=2).add("f", 1).save(tmp_path / "next.pb.gz"))
        assert daemon.json("ingest", tmp_path / "app.bgv", "--label", "run=2")["stored"] == 1
        assert daemon.json("top", "app")["total"] == 5


def test_a_reader_notices_an_upgrade_and_goes_on_after_it_is_undone(stored, tmp_path):
    with Daemon(tmp_path, "--workers", 1) as daemon:
        assert daemon.json("top", "app")["total"] == 5
        sql(tmp_path / "test.db", "PRAGMA user_version = 2")
        assert "upgrade profdb" in daemon.error("top", "app")
        sql(tmp_path / "test.db", "PRAGMA user_version = 1")
        assert daemon.json("top", "app")["total"] == 5


def test_a_dump_that_is_removed_while_it_arrives_stays_removed(tmp_path):
    dump, port = compilation(), free_port()
    with Daemon(tmp_path, "--bgv-listen", f"127.0.0.1:{port}") as daemon:
        with socket.create_connection(("127.0.0.1", port)) as sender:
            sender.sendall(dump.data[:dump.graph_ends[0]])
            wait_until(lambda: count(tmp_path, "graphs") == 1)
            daemon.run("ir", "rm", "@1")
            sender.sendall(dump.data[dump.graph_ends[0]:])
            wait_until(lambda: "removed while it was being received" in daemon.log.read_text())
        assert "there is no graph 1" in daemon.error("ir", "show", 1)
        daemon.run("verify")


@pytest.mark.parametrize("name, obstacle, message", [
    ("a.db", "a.db", "it is not a regular file"),
    ("a.db", "a.db-lock", "a.db-lock: Is a directory"),
    ("a.db", "a.db-being-created", "a.db-being-created: Is a directory"),
    ("a.db", "a.db-reserve", "a.db-reserve: Is a directory"),
    ("loop", "", "Too many levels of symbolic links"),
    ("dangling/a.db", "", "No such file or directory"),
    ("dangling/below/a.db", "", "cannot create the folder"),
    ("app.folded/a.db", "", "Not a directory"),
])
def test_a_path_that_cannot_hold_a_database(tmp_path, name, obstacle, message):
    (tmp_path / obstacle).mkdir(exist_ok=True)
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "app.folded").write_text("main 1\n")
    assert message in Profdb(tmp_path, "--db", name).error("ingest", "app.folded")


def test_sql_refuses_a_statement_past_the_limit(stored, daemon):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    status, _, answer = daemon.request("POST", "/api/v1/sql", body="query=SELECT+1" + "+" * (1 << 20), headers=form)
    assert status == 413 and b"a statement may have" in answer, answer


def test_a_dump_without_graphs_says_so(profdb, tmp_path):
    assert b"holds no graphs" in profdb.run("ingest", Dump().document(vm="idle").save(tmp_path / "idle.bgv")).stderr


def test_a_copy_of_many_rows_gives_way_to_other_programs_and_resumes(stored, tmp_path):
    """A copy commits every 20,000 rows."""
    sql(tmp_path / "test.db", """
        WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 45000)
        INSERT INTO series (labels, service) SELECT CAST(n AS BLOB), 'filler' FROM numbers""")
    with (tmp_path / "copy.db-lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "is writing to it" in stored.error("copy", "test.db", "copy.db")

    stored.run("backup", "copy.db-unfinished-copy")
    sql(tmp_path / "copy.db-unfinished-copy", "DELETE FROM series WHERE id > 100")
    with contextlib.closing(sqlite3.connect(tmp_path / "copy.db-unfinished-copy")) as reader:
        reader.execute("SELECT count(*) FROM series").fetchall()
        assert "another program has it open" in stored.error("copy", "test.db", "copy.db")
    assert not (tmp_path / "copy.db").exists()

    stored.run("copy", "test.db", "copy.db")
    assert sql(tmp_path / "copy.db", "SELECT * FROM series") == sql(tmp_path / "test.db", "SELECT * FROM series")
