"""The second engine as its users meet it: the same answers, clear refusals, and servers that come and go."""

import json
import random
import subprocess
import tempfile
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import postgres
from harness import ROOT, Daemon, Profdb, environment, free_port, own_engines, wait_until

pytestmark = own_engines

SECRET = "hunter2"
STACKS = b"main;work 3\nmain;rest 1\n"
UPLOAD = {"label": "service_name=shop", "time": "2026-01-01"}


@pytest.fixture
def url(tmp_path):
    return postgres.database(tmp_path)


def ingest(profdb, stacks=STACKS, status=0):
    return profdb.run("ingest", "-", "--label", "service_name=shop", "--time", "2026-01-01", stdin=stacks,
                      status=status)


def upload(daemon, stacks):
    return daemon.request("POST", "/api/v1/profiles", UPLOAD, stacks)


@pytest.fixture
def guarded_url(url):
    """That of a user who needs a password, with %s in its place."""
    user = url.rpartition("/")[2]
    postgres.sql(postgres.as_superuser(url), f"CREATE ROLE {user} LOGIN PASSWORD '{SECRET}' IN ROLE profdb")
    return url.replace("%", "%%").replace("//profdb@", f"//{user}:%s@")


def test_odd_text_and_large_numbers_read_as_on_sqlite(tmp_path, url):
    noise = random.Random(1).randbytes(4000).hex()  # Too long for a B-tree, even compressed.
    names = [b"a", b"B", b"_z", b"\xc3\xa9", b"\xff\xfe", b"back\\x41slash", b"it's", noise.encode()]
    stacks = b"".join(b"main;%s %d\n" % (name, 2**62) for name in names)
    answers = []
    for database in (tmp_path / "test.db", url):
        profdb = Profdb(tmp_path, "--db", database)
        for service in ("a", "B", "_z", "é", noise):
            for _ in range(2):
                profdb.run("ingest", "-", "--format", "folded", "--label", f"service_name={service}", "--time",
                           "2026-01-01", stdin=stacks)
        status = profdb.json("status")
        reports = [profdb.run(*words).stdout for words in (["top", "{}"], ["ls", "--json"], ["labels"], ["verify"])]
        answers.append([reports, {key: status[key] for key in status.keys() - {"database", "bytes"}}])
        assert profdb.json("top", "{}")["total"] == 5 * len(names) * 2**62
    assert answers[0] == answers[1]


def test_a_query_creates_nothing_and_sql_is_for_sqlite(tmp_path, url):
    profdb = Profdb(tmp_path, "--db", url)
    assert "no database yet" in profdb.error("top", "shop")
    assert postgres.sql(url, "SELECT to_regnamespace('profdb')") == [[None]]
    ingest(profdb)
    assert "sql is for SQLite only" in profdb.error("sql", "SELECT 1")
    assert "`createdb`" in Profdb(tmp_path, "--db", url + "_absent").error("status")


def test_writers_that_start_together_share_one_schema(tmp_path, url):
    profdb = Profdb(tmp_path, "--db", url)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda cost: ingest(profdb, b"main;work %d\n" % cost), [1, 2, 2, 4]))
    assert profdb.json("top", "shop")["total"] == 7


def test_a_newer_or_foreign_schema_is_refused_untouched(tmp_path, url):
    profdb = Profdb(tmp_path, "--db", url)
    postgres.sql(url, "CREATE SCHEMA profdb; CREATE TABLE profdb.theirs ()")
    assert b"not a profdb database" in ingest(profdb, status=1).stderr
    postgres.sql(url, "DROP TABLE profdb.theirs")
    with Daemon(tmp_path, database=url) as daemon:
        ingest(profdb)
        postgres.sql(url, "UPDATE profdb.format SET version = 99")
        for client in (profdb, daemon):
            assert "format 99, which is newer" in client.error("top", "shop")
            assert b"upgrade profdb" in ingest(client, b"main;other 1\n", status=1).stderr
        assert upload(daemon, b"main;other 1\n")[0] == 503  # A newer daemon would take it.
    assert postgres.sql(url, "SELECT count(*) FROM profdb.profiles") == [[1]]


def test_failures_to_connect_are_clear_and_show_no_password(tmp_path, guarded_url):
    nowhere = f"127.0.0.1:{free_port()}"
    for location, status, message in [
        (guarded_url % f"{SECRET}x", 1, "wrong user or password"),
        (guarded_url % "", 1, "the server wants a password"),
        (f"postgresql://ann:{SECRET}@{nowhere}/shop", 1, f"postgresql://ann@{nowhere}/shop: cannot connect"),
        (f"postgres://{nowhere}/shop?password={SECRET}", 1, "Connection refused"),
        (guarded_url % f"{SECRET}%zz", 2, "malformed"),
        (guarded_url % f"x@{SECRET}", 2, "%40 for @"),
        (f"postgress://ann:{SECRET}@{nowhere}/shop", 2, "starts with postgresql://"),
        (f"jdbc:postgresql://ann:{SECRET}@{nowhere}/shop", 2, "starts with postgresql://"),
        (f"postgresql://{nowhere}/shop&password={SECRET}", 2, "follow a ?"),
        (f"host=127.0.0.1 password={SECRET}", 2, "starts with postgresql://"),
    ]:
        for words in (["status", "--json"], ["ingest", "-"], ["serve", "--socket", "test.sock"]):
            done = Profdb(tmp_path, "--db", location).run(*words, status=status, stdin=STACKS)
            said = (done.stdout + done.stderr).decode()
            assert message in said and SECRET not in said
    url = guarded_url % SECRET
    for words in (["--server", url, "status"], [url, "status"], ["status", url], ["backup", url], ["ingest", url],
                  ["sources", url], ["copy", "a", "b", url]):
        said = Profdb(tmp_path).error(*words, status=2)
        assert "give it as --db" in said and SECRET not in said
    assert not list(tmp_path.iterdir())


def test_a_daemon_outlives_its_server_and_shows_no_password(tmp_path, url, guarded_url):
    name, admin = url.rpartition("/")[2], postgres.as_superuser(f"{postgres.server()}/postgres")
    with Daemon(tmp_path, database=guarded_url % SECRET) as daemon:
        assert upload(daemon, STACKS)[0] == 200
        said = daemon.text("status") + daemon.text("status", "--json") + daemon.request("GET", "/metrics")[2].decode()
        postgres.sql(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        postgres.sql(admin, f"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '{name}'")
        answers = [upload(daemon, b"main;other 6\n"), daemon.request("GET", "/api/v1/top?source=shop")]
        for status, headers, body in answers:
            assert (status, "Retry-After" in headers) == (503, True)
            said += body.decode()

        postgres.sql(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        wait_until(lambda: upload(daemon, b"main;other 6\n")[0] == 200)
        wait_until(lambda: daemon.request("GET", "/api/v1/top?source=shop")[0] == 200)
        assert daemon.json("top", "shop")["total"] == 10
    assert name in said and SECRET not in said + daemon.log.read_text()


def count_waiters(url):
    return postgres.sql(url, "SELECT count(*) FROM pg_stat_activity "
                             "WHERE datname = current_database() AND wait_event_type = 'Lock'")[0][0]


def test_a_query_that_the_server_holds_up_ends_on_both_sides(tmp_path, url):
    ingest(Profdb(tmp_path, "--db", url))
    with Daemon(tmp_path, "--max-query-time", "1s", database=url) as daemon, postgres.session(url) as run:
        run("BEGIN; LOCK profdb.series")
        assert "longer than the daemon's --max-query-time" in daemon.error("top", "shop")
        wait_until(lambda: count_waiters(url) == 0)
        run("ROLLBACK")
        wait_until(lambda: daemon.request("GET", "/api/v1/top?source=shop")[0] == 200)


def test_a_rule_that_the_server_holds_up_runs_out_of_time(tmp_path, url):
    ingest(Profdb(tmp_path, "--db", url))
    with postgres.session(url) as run:
        run("BEGIN; LOCK profdb.series, profdb.findings")
        with Daemon(tmp_path, "--max-query-time", "200ms", "--watch", "shop --by version", database=url) as daemon:
            wait_until(lambda: "it took longer than --max-query-time" in daemon.log.read_text())
            wait_until(lambda: "watching: interrupted" in daemon.log.read_text())


def test_retention_that_the_server_holds_up_ends_with_its_lease(tmp_path, url):
    ingest(Profdb(tmp_path, "--db", url))
    with postgres.session(url) as run:
        run("BEGIN; LOCK profdb.samples")
        with Daemon(tmp_path, "--max-size", "1G", "--prune-interval", "1h", database=url) as daemon:
            wait_until(lambda: count_waiters(url) == 1)
            postgres.sql(url, "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_database d ON d.oid = database "
                              "WHERE datname = current_database() AND locktype = 'advisory' AND mode = 'ExclusiveLock'")
            wait_until(lambda: "retention failed" in daemon.log.read_text())


def test_a_writer_that_freezes_in_a_pipeline_is_cut_off(tmp_path, url):
    with Daemon(tmp_path, database=url) as daemon:
        with postgres.frozen_in_a_pipeline(url, "SELECT pg_advisory_xact_lock(x'50726f6664620001'::bigint)"):
            status, _, body = upload(daemon, STACKS)
            assert (status, b"another writer has held the database" in body) == (503, True)
            assert upload(daemon, STACKS)[0] == 200


@pytest.fixture(scope="module")
def cluster():
    """The URLs of a primary and its synchronous replica, for their superuser."""
    with tempfile.TemporaryDirectory() as parent:
        Path(parent).chmod(0o711)
        folder = Path(parent, "cluster")

        def run(*words):
            subprocess.run([ROOT / "deploy/cluster", *words, "--folder", folder], env=environment(), check=True)

        def url_of(server):
            port = (folder / server / "data/postmaster.pid").read_text().split("\n")[3]
            return f"postgresql://postgres@{urllib.parse.quote(str(folder / server), safe='')}:{port}/profdb"

        run("up", "--daemons", "0")
        yield url_of("primary"), url_of("replica")
        run("down")


def test_nothing_is_acknowledged_that_the_replica_lacks(tmp_path, cluster):
    primary, replica = cluster
    waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND application_name = 'profdb'"
    with Daemon(tmp_path, "--read-db", replica, database=primary) as daemon, ThreadPoolExecutor() as pool:
        assert upload(daemon, STACKS)[0] == 200
        postgres.sql(replica, "SELECT pg_wal_replay_pause()")
        wait_until(lambda: postgres.sql(replica, "SELECT pg_get_wal_replay_pause_state()") == [["paused"]])
        # A cancelled wait leaves the commit on the primary alone. So the second try is a duplicate, and must wait too.
        for _ in range(2):
            answer = pool.submit(upload, daemon, b"main;other 6\n")
            wait_until(lambda: postgres.sql(primary, f"SELECT pg_cancel_backend(pid) {waiting}"))
            status, _, body = answer.result()
            assert (status, b"the commit was not confirmed" in body) == (503, True)
        assert Profdb(tmp_path, "--db", primary).json("top", "shop")["total"] == 10
        assert daemon.json("top", "shop")["total"] == 4

        postgres.sql(replica, "SELECT pg_wal_replay_resume()")
        assert json.loads(upload(daemon, b"main;other 6\n")[2])["duplicates"] == 1
        assert daemon.json("top", "shop")["total"] == 10
    standby = Profdb(tmp_path, "--db", replica)
    assert standby.json("top", "shop")["total"] == 10
    assert b"no server is the primary" in ingest(standby, status=1).stderr


def test_read_db_needs_a_cluster(tmp_path, url):
    assert "--read-db takes" in Profdb(tmp_path, "--db", "test.db").error("serve", "--read-db", url, status=2)
