"""SQLite and PostgreSQL side by side: the same reports, and copies from either to the other."""

import contextlib
import os
import resource
import shlex
import signal
import sqlite3
import subprocess

import pytest

import hpctoolkit_writer as hpc
import postgres
from bgv_writer import Dump, compilation
from harness import FIXTURES, Daemon, Profdb, own_engines, sql, wait_until
from pprof_writer import Profile
from simulated import OWN_FLEET, Fleet, scaled, shop
from test_binaries import run, sampled, symbol

pytestmark = own_engines

OLD, NEW = (shlex.quote(shop(version)) for version in ("1.0.0", "1.2.0"))
REPORTS = [shlex.split(line) for line in [
    "ls", "ls shop --last 3", "labels", "labels host", "metrics", "top shop", "top shop --no-rollups",
    "top shop --granularity addresses", "top heap --metric inuse_space", "top odd", "tree shop", "peek checkout shop",
    "traces odd", f"traces {NEW}", "tags shop", "breakdown host,endpoint shop", "graph shop --format dot",
    "flame shop --format svg", "flame shop --format html", "scopes app", "scopes shop --view flat",
    "export shop --format pprof", "export shop --format folded", "export shop --format speedscope",
    "export shop --format callgrind", "pprof -top -cum shop", "list checkout shop", "list main app",
    "weblist checkout shop", "disasm stir stir", f"diff {OLD} {NEW}", "history main.checkout shop --by version",
    "history tax s --step 1h", "regress s --by v", "ir ls", "ir show 2", "ir search Div cart", "ir diff 5",
    "ir source 1",
]]
# These tell when something was added, which only a copy keeps.
DATED_REPORTS = [["sources", "ls"], ["binaries", "ls"], ["findings"]]


def on(folder, database):
    return Profdb(folder, "--db", database)


def answer(profdb, words):
    done = subprocess.run(profdb.command(*words), capture_output=True, env=profdb.environment(), check=False)
    assert done.returncode in (0, 3) and done.stdout, (words, done.stderr)
    return done.returncode, done.stdout, done.stderr


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    Fleet(folder).release(1).release(2, scaled("tax", 2))
    Profile(time=-5).add(b"main;a\0\xff".decode("latin-1"), -3, key="\\x00'").save(folder / "odd.pb.gz")
    source = hpc.write_binary(folder / "run", [hpc.frame("main", 1, hpc.line(2, 7), file="src/a.c")]) / "src/a.c"
    source.parent.mkdir()
    source.write_text("int main() {\n    spin();\n}\n")
    compilation(Dump().document(vm="one")).save(folder / "cart.bgv")
    library = folder / "libstir.so"
    run("g++", "-O2", "-g", "-shared", "-fPIC", FIXTURES / "native" / "stir.cc", "-o", library)
    sampled(folder / "stir.pb.gz", library, [symbol(library, "stir")[0]], named="/gone/stir")
    return folder


def fill(folder, database, inputs):
    """Puts rows in every table. The profile with the highest id is removed again."""
    profdb = on(folder, database)
    for version in ("1.0.0", "1.1.0", "1.2.0"):
        profdb.run("ingest", OWN_FLEET / version, "--path-labels", "{host}/*.pb.gz", "--label", "service_name=shop",
                   "--label", f"version={version}")
        profdb.run("sources", "add", OWN_FLEET / version / "src", shop(version))
        sql(database, "UPDATE spaces SET opened = 0")
    profdb.run("ingest", inputs / "fleet", "--path-labels", "{v}/{host}/*", "--label", "service_name=s")
    profdb.run("binaries", "add", inputs / "libstir.so")
    for service, path in [("odd", "odd.pb.gz"), ("app", "run"), ("cart", "cart.bgv"), ("stir", "stir.pb.gz"),
                          ("heap", FIXTURES / "pprof" / "shop-heap.pb.gz"), ("gone", "odd.pb.gz")]:
        profdb.run("ingest", inputs / path, "--label", f"service_name={service}")
    profdb.run("rm", "gone", "--yes")
    with Daemon(folder, "--watch", "s --by v", database=database) as daemon:
        wait_until(lambda: daemon.json("findings")["findings"])
    return database


@pytest.fixture(scope="module")
def file(tmp_path_factory, inputs):
    folder = tmp_path_factory.mktemp("file")
    return fill(folder, folder / "full.db", inputs)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, inputs):
    folder = tmp_path_factory.mktemp("cluster")
    return fill(folder, postgres.database(folder), inputs)


def content(path):
    """Every row of every table, by Python's own SQLite, which tells text from bytes."""
    with contextlib.closing(sqlite3.connect(path)) as connection:
        names = [name for name, in connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        connection.text_factory = lambda text: ("text", text)
        return {name: sorted(connection.execute(f"SELECT * FROM {name}"), key=repr) for name in names}


def test_every_report_is_compared(profdb):
    topics = profdb.text("help").split("\nReports:\n")[1].split("\nOperating:\n")[0]
    names = {line[2:].split("  ")[0] for line in topics.splitlines() if line.startswith("  ") and line[2] != " "}
    compared = {" ".join(words[:length]) for words in REPORTS + DATED_REPORTS for length in (1, 2)}
    assert {name for name in names - compared if name.split()[-1] not in ("add", "rm", "web")} == set()


@pytest.mark.parametrize("words", REPORTS, ids=" ".join)
def test_a_report_gives_the_same_bytes_on_both_engines(file, cluster, tmp_path, words):
    assert answer(on(tmp_path, file), words) == answer(on(tmp_path, cluster), words)
    if "--format" not in words and words[0] != "pprof":
        assert answer(on(tmp_path, file), [*words, "--json"]) == answer(on(tmp_path, cluster), [*words, "--json"])


def test_every_table_survives_the_way_there_and_back(profdb, file, tmp_path):
    original, url = content(file), postgres.database(tmp_path)
    assert [name for name, rows in original.items() if not rows] == [], "fill() must give each table rows"
    counts = {name: len(rows) for name, rows in original.items() if name != "sqlite_sequence"}

    assert profdb.json("copy", file, url)["tables"] == counts
    assert {name: sql(url, f"SELECT count(*) FROM {name}")[0][0] for name in counts} == counts
    assert profdb.text("copy", url, "back.db") == (f"Copied {counts['profiles']} profiles to back.db\n"
                                                   f"Checked {sum(counts.values())} rows in {len(counts)} tables: ok\n")
    assert content(tmp_path / "back.db") == original


@pytest.mark.parametrize("start, end", [("file", "cluster"), ("cluster", "file"), ("file", "file"),
                                        ("cluster", "cluster")])
def test_a_copy_answers_alike_and_gives_out_no_id_again(profdb, file, cluster, inputs, tmp_path, start, end):
    source = cluster if start == "cluster" else file
    target = postgres.database(tmp_path) if end == "cluster" else tmp_path / "new" / "copy.db"
    profdb.run("copy", source, target)
    original, copy = on(tmp_path, source), on(tmp_path, target)
    for words in [*DATED_REPORTS, ["ls"], ["verify"], ["list", "checkout", "shop"], ["ir", "show", "2"]]:
        assert answer(copy, [*words, "--json"]) == answer(original, [*words, "--json"])

    highest = max(row["id"] for row in copy.json("ls")["profiles"])
    assert copy.json("ingest", inputs / "odd.pb.gz", "--label", "service_name=odd")["duplicates"] == 1
    assert copy.json("ingest", inputs / "odd.pb.gz", "--label", "service_name=new")["ids"] == [highest + 2]
    copy.run("ingest", inputs / "cart.bgv", "--label", "service_name=new")
    copy.run("sources", "add", FIXTURES / "native", "new")
    copy.run("verify")


def test_a_copy_never_replaces_anything(profdb, file, cluster, tmp_path):
    (tmp_path / "notes").write_text("notes")
    before = content(file)
    assert "already holds" in profdb.error("copy", cluster, file)
    assert "already holds" in profdb.error("copy", file, cluster)
    assert "already holds" in profdb.error("copy", file, file)
    assert "not a profdb database" in profdb.error("copy", file, "notes")
    assert "no database" in profdb.error("copy", "absent.db", "new.db")
    assert content(file) == before
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"notes": "notes"}


def copy_until_the_disk_is_full(profdb, source, target, size):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    done = subprocess.run(profdb.command("copy", source, target), preexec_fn=limit, capture_output=True,
                          env=profdb.environment(), check=False)
    # Either the file or its log reaches the limit first.
    assert done.returncode == 1 and (b"disk is full" in done.stderr or b"I/O error" in done.stderr), done.stderr


def test_a_copy_to_a_file_resumes(profdb, cluster, tmp_path):
    whole = profdb.json("copy", cluster, "whole.db")
    copy_until_the_disk_is_full(profdb, cluster, tmp_path / "copy.db", os.path.getsize(tmp_path / "whole.db") * 2 // 3)
    assert not (tmp_path / "copy.db").exists()
    assert 0 < profdb.json("copy", cluster, "copy.db")["resumed_rows"] < whole["rows"]
    assert content(tmp_path / "copy.db") == content(tmp_path / "whole.db")
    assert {path.name for path in tmp_path.glob("copy.db*")} == {"copy.db", "copy.db-lock"}


@contextlib.contextmanager
def stalled_copy(profdb, source, url, action="PERFORM pg_advisory_xact_lock(7)"):
    """A copy whose server runs the action for each row of `rollups`. By default, it waits there."""
    with postgres.session(postgres.as_superuser(url)) as administer:
        administer(f"""
            CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {action}; RETURN NEW; END';
            CREATE FUNCTION arm() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN
                IF to_regclass(''rollups'') IS NOT NULL THEN
                    CREATE OR REPLACE TRIGGER meddle BEFORE INSERT ON rollups
                        FOR EACH ROW EXECUTE FUNCTION public.meddle();
                END IF; END';
            CREATE EVENT TRIGGER arm ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION arm();
            SELECT pg_advisory_lock(7)""")
        with subprocess.Popen(profdb.command("copy", source, url), stderr=subprocess.PIPE,
                              env=profdb.environment()) as process:
            wait_until(lambda: process.poll() is not None or administer(
                "SELECT 1 FROM pg_locks WHERE objid = 7 AND NOT granted"))
            try:
                yield process
            finally:
                process.kill()
        administer("SELECT pg_advisory_unlock(7)")
        wait_until(lambda: administer("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
                                      "AND backend_type = 'client backend'") == [[1]])


@pytest.mark.parametrize("change", [None, ["rm", "@2"], ["ingest", FIXTURES / "pprof" / "shop-block.pb.gz"]])
def test_a_killed_copy_to_a_cluster_resumes_even_if_its_source_has_changed(profdb, file, tmp_path, change):
    url, source = postgres.database(tmp_path), tmp_path / "source.db"
    profdb.run("copy", file, source)
    with stalled_copy(profdb, source, url) as process:
        assert process.poll() is None
        assert "no database" in on(tmp_path, url).error("ls")
        assert "another copy" in profdb.error("copy", source, url)
    if change:
        on(tmp_path, source).run(*change)
    resumed = profdb.json("copy", source, url)
    assert 0 < resumed["resumed_rows"] < resumed["rows"]
    profdb.run("copy", url, "back.db")
    assert content(tmp_path / "back.db") == content(source)


@pytest.mark.parametrize("action", ["NEW.width = NEW.width + 1", "RETURN NULL"])
def test_a_copy_that_differs_is_not_published(profdb, file, tmp_path, action):
    url = postgres.database(tmp_path)
    with stalled_copy(profdb, file, url, action) as process:
        assert b"table rollups: row 1 of the copy differs" in process.stderr.read()
    assert "no database" in on(tmp_path, url).error("ls")


def test_no_password_is_shown(profdb, file, tmp_path):
    url = postgres.database(tmp_path).replace("//profdb@", "//profdb:hunter2@")
    shown = profdb.text("copy", file, url) + profdb.error("copy", file, url) + profdb.text("copy", url, "a", "--json")
    assert "hunter2" not in shown + profdb.error("copy", file, url + "_absent")


def test_copying_a_served_file_warns(profdb, tmp_path):
    with Daemon(tmp_path, database="served.db"):
        assert b"is not copied" in profdb.run("copy", "served.db", "copy.db").stderr


def test_a_backup_of_a_cluster_is_an_ordinary_file(cluster, tmp_path):
    on(tmp_path, cluster).run("backup", "embedded.db")
    with Daemon(tmp_path, database=cluster) as daemon:
        daemon.run("backup", "served.db")
    assert {path.name for path in tmp_path.glob("*.db*")} == {"embedded.db", "served.db"}
    assert content(tmp_path / "embedded.db") == content(tmp_path / "served.db")
    for words in (["verify"], ["ls"], ["top", "shop"]):
        assert answer(on(tmp_path, tmp_path / "served.db"), words) == answer(on(tmp_path, cluster), words)
