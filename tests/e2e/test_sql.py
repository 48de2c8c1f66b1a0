"""profdb sql: the documented tables and examples, the formats, and that it can only read."""

import re
import signal
import subprocess

import pytest

from harness import ROOT, corpus, sqlite_only
from pprof_writer import Profile

pytestmark = sqlite_only("the command sql")

SCHEMA = (ROOT / "docs" / "schema.md").read_text()
FLAT, CUM, BY_ENDPOINT, BY_DAY = re.findall(r"```sql\n(.*?)```", SCHEMA, re.S)
DAY = 86400 * 10**9
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.fixture
def stored(profdb, tmp_path):
    """Two services, so that the same ids mean different things in two spaces."""
    first = Profile(time=DAY).add("main;f;f", 10, endpoint="/a")
    first.add("main;g:3+inlined:9", 200, endpoint="/b", size=(8, "bytes"))
    second = Profile(time=2 * DAY).add("start;main", 3000).add("start;main;f", 40000, endpoint="/a")
    for name, profile in (("shop", first), ("bank", second)):
        profdb.run("ingest", profile.save(tmp_path / f"{name}.pb.gz"), "--label", f"host={name}-1")
    return profdb


def rows(profdb, query):
    return profdb.json("sql", query)["rows"]


def test_the_documented_examples(stored):
    assert rows(stored, FLAT) == [["f", 40010], ["main", 3000], ["inlined", 200]]
    assert dict(rows(stored, CUM)) == {"main": 43210, "start": 43000, "f": 40010, "g": 200, "inlined": 200}
    assert rows(stored, BY_ENDPOINT) == [["/a", 40010], ["/b", 200]]
    assert rows(stored, BY_DAY) == [["1970-01-02", "shop-1", 210], ["1970-01-03", "bank-1", 43000]]


def test_the_examples_on_the_recorded_fleet(profdb):
    profdb.run("ingest", corpus("fleet/1.2.0"), "--path-labels", "{host}/*", "--label", "service_name=shop")
    assert dict(rows(profdb, CUM.replace("LIMIT 10", "")))["main.auditDigest"] == 2248000000
    assert rows(profdb, "SELECT sum(value) FROM samples WHERE metric = 'cpu'") == [[82080000000]]


def test_every_documented_column_exists(stored):
    tables = re.findall(r"^\| `(\w+)` \| (?:stored|unpacked) \| .* \| (.*) \|$", SCHEMA, re.M)
    assert len(tables) == 13
    for table, columns in tables:
        assert stored.json("sql", f"SELECT {columns} FROM {table}")["columns"] == re.findall(r"\w+", columns)


def test_searches_find_what_scans_find(stored):
    assert rows(stored, "SELECT value, unit FROM sample_labels WHERE key = 'size'") == [[8, "bytes"]]
    for condition in ("space = 2", "id = 2", "space = 2 AND id = 3", "space = '2' AND id = 3.0", "space = 7",
                      "id = 1.5", "space IN (1, 2) AND id IN (1, 4)", "space = 1 OR id = 2", "space = NULL"):
        scanned = rows(stored, f"WITH s AS MATERIALIZED (SELECT * FROM scopes) SELECT * FROM s WHERE {condition}")
        assert sorted(rows(stored, f"SELECT * FROM scopes WHERE {condition}"), key=str) == sorted(scanned, key=str)
    assert rows(stored, "SELECT count(*) FROM scopes") == [[7]]


def test_a_value_past_64_bits_does_not_wrap(profdb, tmp_path):
    profdb.run("ingest", Profile().add("f", 2**62).add("f", 2**62).save(tmp_path / "big.pb.gz"))
    assert float(rows(profdb, "SELECT value FROM samples")[0][0]) == 2.0**63


def test_formats_keep_text_as_text(stored):
    query = "SELECT '=a,\"b\"' || char(27) AS text, -9223372036854775807 AS n, 0.5 AS x, NULL AS none, x'00ff' AS blob"
    assert stored.json("sql", query) == {"columns": ["text", "n", "x", "none", "blob"],
                                         "rows": [['=a,"b"\x1b', -9223372036854775807, 0.5, None, "00ff"]]}
    assert stored.text("sql", query).split() == ["text", "n", "x", "none", "blob",
                                                 '=a,"b"\\x1b', "-9223372036854775807", "0.5", "00ff"]
    header, row = stored.text("sql", query, "--format", "csv").splitlines()
    assert header == "text,n,x,none,blob"
    assert row.startswith('"\'=a,""b""') and row.endswith(",-9223372036854775807,0.5,,00ff")
    assert rows(stored, "SELECT value FROM json_each('[4]'); -- a comment") == [[4]]
    assert [row[1] for row in rows(stored, "PRAGMA table_info(scopes)")] == ["space", "id", "parent", "location"]


@pytest.mark.parametrize("query", [
    "DELETE FROM profiles", "UPDATE functions SET name = 'x' RETURNING name", "DROP TABLE temp.scopes",
    "CREATE TEMP TABLE t (a)", "UPDATE sqlite_master SET sql = ''", "ATTACH 'other.db' AS other",
    "VACUUM INTO 'other.db'", "PRAGMA user_version = 9", "PRAGMA wal_checkpoint", "PRAGMA hard_heap_limit = 1",
    "SELECT * FROM pragma_database_list", "COMMIT", "ANALYZE", "SELECT load_extension('other')",
    "SELECT readfile('test.db')", "SELECT 1; DELETE FROM profiles",
])
def test_it_only_reads(stored, tmp_path, query):
    before = (tmp_path / "test.db").read_bytes()
    error = stored.error("sql", query, status=2)
    assert re.search("can only read|no such function|one statement|may not be modified", error)
    assert (tmp_path / "test.db").read_bytes() == before
    assert (tmp_path / "test.db-wal").stat().st_size == 0
    assert not (tmp_path / "other.db").exists()


def test_mistakes_are_named(stored):
    assert "no such column: nmae" in stored.error("sql", "SELECT nmae FROM functions", status=2)
    assert "empty" in stored.error("sql", " ; ", status=2)


def test_time_and_memory_are_bounded(stored):
    assert "--timeout" in stored.error("sql", ENDLESS + "SELECT count(*) FROM n", "--timeout", "50ms")
    assert "256 MiB" in stored.error("sql", "SELECT zeroblob(900000000)")
    assert "256 MiB" in stored.error("sql", ENDLESS + "SELECT zeroblob(5000000) || i AS b FROM n ORDER BY b")


def test_ctrl_c_ends_an_endless_query(stored):
    command = stored.command("sql", ENDLESS + "SELECT i FROM n WHERE i < 100000", "--format", "csv", "--timeout", "1h")
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=stored.environment()) as process:
        assert process.stdout.readline() == b"i\n"
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=120)
    assert process.returncode in (1, 130, -signal.SIGINT)


def test_the_daemon_gives_the_same_and_survives_a_greedy_query(stored, daemon):
    assert daemon.request("GET", "/api/v1/sql", {"query": "DELETE FROM profiles"})[0] == 400
    assert "256 MiB" in daemon.error("sql", "SELECT zeroblob(900000000)")
    assert daemon.text("sql", FLAT) == stored.text("sql", FLAT)
