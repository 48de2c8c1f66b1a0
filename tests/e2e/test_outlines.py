"""Reports by function read sealed spaces through their outlines, and must still say what the files say."""

import contextlib
import sqlite3

import pytest

from harness import ROOT, embedded

FLEET = ROOT / "deploy" / "fleet"
VERSIONS = ["1.0.0", "1.1.0", "1.2.0"]


def change(profdb, statement):
    with contextlib.closing(sqlite3.connect(profdb.folder / "test.db")) as connection, connection:
        connection.execute(statement)


def count(profdb, rows):
    return profdb.json("sql", f"SELECT count(*) FROM {rows}")["rows"][0][0]


def files(*versions):
    return sorted(path for version in versions for path in (FLEET / version).glob("host-*/*.pb.gz"))


def store_a_space_for_each_version(profdb):
    for version in VERSIONS:
        for host in sorted((FLEET / version).glob("host-*")):
            profdb.run("ingest", host, "--label", "service_name=shop", "--label", f"version={version}",
                       "--label", f"host={host.name}")
        change(profdb, "UPDATE spaces SET opened = 0")
    return profdb


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return store_a_space_for_each_version(embedded(tmp_path_factory.mktemp("outlines")))


@pytest.mark.parametrize("rollups, words", [
    (6, ["top"]),
    (6, ["top", "--noinlines", "--granularity", "filefunctions", "--mean"]),
    (6, ["top", "--focus", "json", "--hide", "runtime", "--tagroot", "endpoint"]),
    (6, ["tree", "--prune-from", "Marshal"]),
    (6, ["graph"]),
    (6, ["export", "--format", "folded"]),
    (0, ["top", "--granularity", "lines"]),
    (0, ["top", "--granularity", "addresses"]),
    (0, ["top", "--show", "shop$"]),  # The binary's name.
    (0, ["export", "--format", "callgrind"]),
])
def test_reports_are_those_of_the_files(stored, rollups, words):
    done = stored.run(*words, "shop", "--explain")
    assert f"rollups {rollups}," in done.stderr.decode()
    assert done.stdout == stored.run(*words, *files(*VERSIONS)).stdout


def test_history_and_differences_are_those_of_the_files(stored):
    old, new = 'shop{version="1.0.0"}', 'shop{version="1.1.0"}'
    for option in ("--diff-base", "--base"):
        bases = [word for path in files("1.0.0") for word in (option, path)]
        assert stored.text("top", new, option, old) == stored.text("top", *files("1.1.0"), *bases)
    history = ["history", "main.auditDigest", "shop", "--by", "version"]
    assert stored.json(*history) == stored.json(*history, "--no-rollups")


def test_outlines_follow_removals_and_go_with_their_profiles(profdb):
    store_a_space_for_each_version(profdb)
    assert count(profdb, "spaces WHERE is_outline") == 1
    profdb.run("rm", "@1", "--yes")
    assert count(profdb, "rollups") == 6
    assert profdb.text("top", "shop") == profdb.text("top", *files(*VERSIONS)[1:])
    profdb.run("rm", 'shop{version!="1.2.0"}', "--yes")
    assert (count(profdb, "spaces"), count(profdb, "rollups")) == (1, 0)
    profdb.run("verify")


@pytest.mark.parametrize("damage", [
    "UPDATE rollups SET block = zeroblob(20)",
    "UPDATE scopes SET block = zeroblob(20) WHERE space IN (SELECT id FROM spaces WHERE is_outline)",
])
def test_damaged_outlines_are_found_and_rebuilt(profdb, damage):
    store_a_space_for_each_version(profdb)
    change(profdb, damage)
    assert "verify rebuild" in profdb.error("top", "shop")
    assert b"verify rebuild" in profdb.run("verify", status=1).stdout
    profdb.run("verify", "rebuild")
    profdb.run("verify")
    assert count(profdb, "rollups") == 6
    assert profdb.text("top", "shop") == profdb.text("top", *files(*VERSIONS))
