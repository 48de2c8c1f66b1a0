"""A database of each released format still opens, whole, on both engines. freeze_format.py made them."""

import gzip
import json
import shlex
from decimal import Decimal

import pytest

import postgres
from harness import FIXTURES, ON_POSTGRES, database_of, embedded, sql, sqlite_only

FORMATS = sorted((FIXTURES / "formats").iterdir(), key=lambda folder: int(folder.name))


def thaw(frozen, folder):
    if ON_POSTGRES:
        postgres.sql(database_of(folder), gzip.decompress((frozen / "postgresql.sql.gz").read_bytes()).decode())
    else:
        database_of(folder).write_bytes(gzip.decompress((frozen / "sqlite.db.gz").read_bytes()))
    return embedded(folder)


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def frozen(request):
    return request.param


@pytest.fixture
def old(frozen, tmp_path):
    return thaw(frozen, tmp_path)


def as_far_as(answer, recorded):
    """The answer without the keys that have been added since."""
    if isinstance(answer, dict) and isinstance(recorded, dict):
        return {key: as_far_as(value, recorded[key]) for key, value in answer.items() if key in recorded}
    if isinstance(answer, list) and isinstance(recorded, list) and len(answer) == len(recorded):
        return list(map(as_far_as, answer, recorded))
    return answer


def flat(profdb, *words):
    return {row["name"]: row["flat"] for row in profdb.json("top", *words)["rows"]}


def test_it_gives_the_recorded_answers(frozen, old):
    for case in map(json.loads, (frozen / "answers.jsonl").read_text().splitlines()):
        answer = json.loads(old.text(*shlex.split(case["ask"]), "--json"))
        assert as_far_as(answer, case["answer"]) == case["answer"], case["ask"]


def test_it_gives_what_pprof_and_arithmetic_give(old):
    reference = json.loads((FIXTURES / "pprof" / "shop-cpu-a.pb.gz.expected.json").read_text())["top"]
    assert {row["name"]: row["flat"] for row in reference}.items() <= flat(old, "go", "--trim=false").items()
    assert flat(old, "steady") == {"main": 40 * 100, "f": 40 * 41 // 2}
    assert flat(old, 'steady{span_id="7"}')["f"] == 8
    assert flat(old, "level") == {"main": 100}
    assert flat(old, "huge") == {"a": 3 * (2**63 + 1)}
    assert flat(old, "odd")["a\0é"] == -3
    assert flat(old, "mpi")["main"] == Decimal("1.75")
    assert [name for name in flat(old, "stir") if "stir" in name and not name.startswith("[")]


def test_it_is_sound_knows_its_duplicates_and_takes_changes(old):
    old.run("verify")
    for service, name in (("go", "pprof/shop-cpu-a.pb.gz"), ("jfr", "readers/app.jfr"), ("binary", "runs/binary")):
        words = ["ingest", FIXTURES / name, "--label", f"service_name={service}", "--time"]
        before = old.json("top", service)["total"]
        assert old.json(*words, "2026-01-02")["duplicates"] == 1
        assert old.json(*words, "2026-02-02")["stored"] == 1
        assert old.json("top", service)["total"] == 2 * before
    old.run("rm", "steady", "--to", "2025-11-02T00:10:00Z", "--yes")
    assert flat(old, "steady") == {"main": 30 * 100, "f": sum(range(11, 41))}
    old.run("verify")


@sqlite_only("it reads SQLite's own catalogue")
def test_the_newest_has_every_kind_of_data_and_todays_schema(profdb, tmp_path):
    """If this fails, the schema has changed. That takes a new format number, a migration and a new frozen database."""
    (tmp_path / "old").mkdir()
    thaw(FORMATS[-1], tmp_path / "old")
    profdb.run("ingest", FIXTURES / "readers" / "app.folded")
    old, new = database_of(tmp_path / "old"), database_of(tmp_path)

    def schema(database):
        rows = sql(database, "SELECT name, sql FROM sqlite_schema WHERE sql IS NOT NULL")
        return {name: [word for line in text.splitlines() for word in line.partition("--")[0].split()]
                for name, text in rows}

    assert (sql(old, "PRAGMA user_version"), schema(old)) == (sql(new, "PRAGMA user_version"), schema(new))
    tables = [name for name, in sql(old, "SELECT name FROM sqlite_schema WHERE type = 'table'")]
    assert [name for name in tables if not sql(old, f"SELECT 1 FROM {name} LIMIT 1")] == []
    assert sql(old, "SELECT DISTINCT is_sealed, is_outline FROM spaces ORDER BY 1, 2") == [[0, 0], [1, 0], [1, 1]]
