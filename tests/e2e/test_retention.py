"""prune, rm and the daemon's retention: what goes, what stays, and that the room comes back."""

import contextlib
import random
import signal
import sqlite3
import subprocess
import time

import pytest

from bgv_writer import compilation
from exposition import Metrics
from harness import ON_POSTGRES, Daemon, count, database_of, is_created, sql, sqlite_only, tool, wait_until
from pprof_writer import Profile

SECOND = 10**9
HOUR = 3600 * SECOND
DAY = 24 * HOUR
NOW = int(time.time()) * SECOND
TABLES = ("profiles samples tracks series headers spaces mappings functions locations scopes label_sets rollups "
          "contents content_chunks source_sets source_files profile_sources binaries dumps dump_labels dump_terms "
          "graph_groups graphs findings").split()


def aged(age, value=1):
    return Profile(time=NOW - age).add("main;f", value)


def bulky(age, seed, stacks=300):
    """About two pages that do not compress."""
    numbers = random.Random(seed)
    profile = Profile([(name, "count") for name in "abcd"], time=NOW - age)
    for stack in range(stacks):
        profile.add(f"main;f{stack}", *(numbers.getrandbits(50) for _ in range(4)))
    return profile


def labelled(labels):
    return [f"--label={key}={value}" for key, value in {"service_name": "shop", **labels}.items()]


def store(profdb, *profiles, **labels):
    folder = profdb.folder / f"in-{time.monotonic_ns()}"
    for number, profile in enumerate(profiles):
        profile.save(folder / f"{number:05}.pb.gz")
    profdb.run("ingest", folder, *labelled(labels))


def store_dump(profdb, age, **labels):
    profdb.run("ingest", "-", "--time", NOW - age, *labelled(labels), stdin=compilation().data)


def add_sources(profdb, selector):
    (profdb.folder / "src").mkdir(exist_ok=True)
    (profdb.folder / "src" / "main.c").write_text(f"/* {selector} */\n")
    profdb.run("sources", "add", "src", selector)


def ids(profdb, *source):
    return [row["id"] for row in profdb.json("ls", *source)["profiles"]]


def selectors(profdb):
    return [row["selector"] for row in profdb.json("sources", "ls")["sources"]]


def binaries(profdb):
    return sorted(row["name"] for row in profdb.json("binaries", "ls")["binaries"])


def size(profdb):
    return profdb.json("prune", "--max-age", "100y", "--dry-run")["bytes"]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Three builds, whose ids are aa..., bb... and cc...; and the debug file of the last."""
    folder = tmp_path_factory.mktemp("programs")
    (folder / "main.c").write_text("int main(void) { return 0; }\n")
    for name in ("aa", "bb", "cc"):
        command = [tool("gcc"), "-g", "main.c", "-o", name, f"-Wl,--build-id=0x{name * 8}"]
        subprocess.run(command, cwd=folder, check=True)
    subprocess.run([tool("objcopy"), "--only-keep-debug", "cc", "symbols"], cwd=folder, check=True)
    return folder


def running(age, file, build_id=""):
    profile = Profile(time=NOW - age)
    mapping = profile.mapping(file, 0x1000, 0x2000, build_id=build_id)
    return profile.add([profile.location([(profile.function("main"), 1)], 0x1100, mapping)], 1)


def test_max_age_takes_the_old_and_leaves_exact_sums(profdb):
    # Several steps' worth, in the wrong order, with rollups across the limit.
    ages = random.Random(1).sample(range(700), 700)
    store(profdb, *(aged(age * HOUR + HOUR // 2, age + 1) for age in ages))
    assert profdb.json("status")["rollups"] > 0
    dry = profdb.json("prune", "--max-age", "100h", "--dry-run")
    assert (dry["removed"], dry["dry_run"], len(ids(profdb))) == (600, True, 700)
    assert profdb.text("prune", "--max-age", "100h").startswith("Removed 600 profiles, leaving ")
    assert profdb.json("top", "shop")["total"] == sum(range(1, 101))
    assert profdb.json("prune", "--max-age", "100h")["removed"] == 0
    profdb.run("verify")


def test_kept_series_and_dumps_are_passed_over(profdb):
    store(profdb, *(aged(9 * DAY, value) for value in range(1, 601)), release="true")
    store(profdb, aged(9 * DAY), aged(8 * DAY), aged(HOUR))
    store_dump(profdb, 9 * DAY, release="true")
    store_dump(profdb, 9 * DAY)
    store_dump(profdb, HOUR)
    done = profdb.run("prune", "--max-age", "1d", "--keep", '{release=~"t.*"}', "--keep", "bank")
    assert done.stdout.startswith(b"Removed 2 profiles and 1 compiler dump,")
    assert b"--keep bank matches no series" in done.stderr and b"release" not in done.stderr
    assert sorted(ids(profdb)) == [*range(1, 601), 603]
    assert sql(database_of(profdb.folder), "SELECT id FROM dumps ORDER BY id") == [[1], [3]]

    done = profdb.run("prune", "--max-size", "1", "--keep", '{release="true"}')
    assert b"stays above --max-size" in done.stderr
    assert (len(ids(profdb)), count(profdb.folder, "dumps")) == (600, 1)


def test_max_size_takes_no_more_than_it_needs(profdb, tmp_path):
    store(profdb, *(bulky(age * HOUR, age) for age in range(0, 120, 2)))
    store(profdb, *(bulky(age * HOUR, age) for age in range(1, 120, 2)), service_name="bank")
    limit = size(profdb) * 2 // 3
    guess = profdb.json("prune", "--max-size", limit, "--dry-run")["removed"]
    result = profdb.json("prune", "--max-size", limit)
    assert limit * 0.9 < result["bytes"] <= limit < result["bytes_before"]
    assert result["removed"] * 0.7 < guess < result["removed"] * 1.3
    times = sql(database_of(tmp_path), "SELECT time FROM profiles ORDER BY time DESC")
    assert times == [[NOW - age * HOUR] for age in range(120 - result["removed"])]
    assert ON_POSTGRES or (tmp_path / "test.db").stat().st_size == result["bytes"]
    profdb.run("verify")


def test_a_large_binary_that_goes_with_its_profile_saves_the_others(profdb, programs, tmp_path):
    (tmp_path / "aa").write_bytes((programs / "aa").read_bytes() + random.Random(1).randbytes(1 << 20))
    profdb.run("binaries", "add", "aa")
    store(profdb, running(9 * DAY, "aa", "aa" * 8), *(aged(hours * HOUR) for hours in range(50)))
    for options in (["--dry-run"], []):
        result = profdb.json("prune", "--max-size", size(profdb) - (1 << 19), *options)
        assert (result["profiles"], result["binaries"]) == (1, 1)


@pytest.mark.parametrize("command", [["prune", "--max-age", "1d"], ["rm", "shop", "--yes"]], ids=lambda words: words[0])
def test_nothing_outlives_the_last_profile(profdb, programs, tmp_path, command):
    store(profdb, *(bulky(2 * DAY + age * SECOND, age, 50) for age in range(40)), running(3 * DAY, "x", "aa" * 8))
    store(profdb, aged(2 * DAY).add("main;g", 1, endpoint="/a"), host="b")
    store_dump(profdb, 2 * DAY)
    add_sources(profdb, "shop")
    profdb.run("binaries", "add", programs / "aa")
    sql(database_of(tmp_path), "INSERT INTO findings (rule, source, axis, found, time, point, name, verdict, summary, "
        f"members, delivery) VALUES ('shop', 'shop', '', {NOW - DAY - HOUR}, 0, '', 'f', 'slower', '', '', 0)")
    sql(database_of(tmp_path), "UPDATE spaces SET is_sealed = 1")
    profdb.run("verify", "rebuild")
    assert count(tmp_path, "spaces WHERE is_outline = 1") == 1

    result = profdb.json(*command)
    kinds = {"profiles": 42, "dumps": 1, "source_sets": 1, "binaries": 1, "findings": 1}
    assert {kind: result[kind] for kind in kinds} == kinds
    assert [table for table in TABLES if count(tmp_path, table)] == []
    assert ON_POSTGRES or (tmp_path / "test.db").stat().st_size < 300_000
    profdb.run("verify")


def test_sources_and_binaries_go_with_their_own_release(profdb, programs):
    store(profdb, running(9 * DAY, "/bin/shop", "aa" * 8), version="1")
    store(profdb, running(9 * DAY, "/bin/shop", "BB" * 8), running(HOUR, "/bin/shop", "BB" * 8), version="2")
    store(profdb, running(3 * DAY, "/bin/cc (deleted)"), version="3")
    store_dump(profdb, HOUR, version="4")
    for selector in ("shop", *(f'shop{{version="{version}"}}' for version in range(1, 5))):
        add_sources(profdb, selector)
    profdb.run("binaries", "add", *(programs / name for name in ("aa", "bb", "cc", "symbols")))

    expected = " 2 profiles, 1 source set and 1 binary, "
    assert expected in profdb.text("prune", "--max-age", "5d", "--dry-run")
    assert expected in profdb.text("prune", "--max-age", "5d")
    assert binaries(profdb) == ["bb", "cc", "symbols"]
    profdb.run("prune", "--max-age", "1d")
    assert binaries(profdb) == ["bb"]
    assert selectors(profdb) == ["shop", 'shop{version="2"}', 'shop{version="4"}']
    profdb.run("ir", "rm", "shop", "--yes")
    assert selectors(profdb) == ["shop", 'shop{version="2"}']
    profdb.run("verify")


def test_what_is_added_ahead_of_its_profiles_waits_for_them(profdb, programs, tmp_path):
    store(profdb, aged(9 * DAY), aged(8 * DAY))
    add_sources(profdb, 'shop{version="next"}')
    profdb.run("binaries", "add", programs / "aa")
    profdb.run("rm", "@1")
    profdb.run("prune", "--max-age", "1ns", "--max-size", "1")
    assert (len(selectors(profdb)), binaries(profdb)) == (1, ["aa"])

    sql(database_of(tmp_path), f"UPDATE source_sets SET added = {NOW - 6 * DAY}")
    sql(database_of(tmp_path), f"UPDATE binaries SET added = {NOW - 8 * DAY}")
    assert profdb.json("prune", "--max-age", "9d")["binaries"] == 0
    assert profdb.text("prune", "--max-age", "1d").startswith("Removed 1 binary,")
    assert len(selectors(profdb)) == 1


def test_a_finding_lasts_as_long_as_a_profile_that_it_came_from(profdb, tmp_path):
    store(profdb, aged(9 * DAY), aged(5 * DAY), aged(HOUR))
    for name, age, delivery in (("old", 8, 2), ("undelivered", 8, 1), ("recent", 4, 0)):
        sql(database_of(tmp_path), "INSERT INTO findings (rule, source, axis, found, time, point, name, verdict, "
            f"summary, members, delivery) VALUES ('', 'shop{{endpoint=\"/a\"}}', '', {NOW - age * DAY}, 0, '', "
            f"'{name}', 'slower', '', '', {delivery})")
    assert profdb.json("prune", "--max-age", "6d")["findings"] == 1
    assert sql(database_of(tmp_path), "SELECT id FROM findings ORDER BY id") == [[2], [3]]


def test_a_space_that_loses_its_profiles_is_sealed_so_that_it_can_go(profdb, tmp_path):
    store(profdb, aged(9 * DAY), aged(3 * DAY).add("gone", 1), aged(2 * DAY))
    sql(database_of(tmp_path), f"UPDATE spaces SET opened = {NOW - 4 * DAY}")
    profdb.run("prune", "--max-age", "5d")  # That one had come late, which says nothing of the space.
    assert count(tmp_path, "spaces WHERE is_sealed = 0") == 1
    profdb.run("prune", "--max-age", "60h")
    store(profdb, aged(HOUR))
    profdb.run("prune", "--max-age", "1d")
    assert (len(ids(profdb)), count(tmp_path, "functions WHERE name = 'gone'")) == (1, 0)


def test_rm_takes_dumps_by_selector_only(profdb):
    store(profdb, aged(2 * DAY), aged(HOUR))
    store_dump(profdb, 2 * DAY)
    store_dump(profdb, HOUR)
    store_dump(profdb, HOUR, service_name="jit")
    assert "2 profiles and 2 compiler dumps for good" in profdb.error("rm", "shop", status=2)
    assert profdb.text("rm", "shop", "--last", "1", "--dry-run") == "Would remove 1 profile\n"
    assert profdb.text("rm", "shop", "--to", "-1d", "--yes") == "Removed 1 profile and 1 compiler dump\n"
    assert "absent" in profdb.error("rm", "jit", "absent", "--yes")
    assert profdb.text("rm", "jit", "@2", "--yes") == "Removed 1 profile and 1 compiler dump\n"
    assert sql(database_of(profdb.folder), "SELECT id FROM dumps") == [[2]]


@pytest.mark.parametrize("words, message", [
    (["prune"], "--max-age or --max-size"),
    (["prune", "--max-age", "0s"], "above 0"),
    (["prune", "--max-size", "0"], "above 0"),
    (["prune", "--max-age", "1d", "--keep", "@1"], "no selector"),
    (["serve", "--check", "--max-age", "1d", "--keep", "{a="], "keep"),
    (["serve", "--check", "--keep", "shop"], "--max-age or --max-size"),
])
def test_wrong_usage(profdb, words, message):
    assert message in profdb.error(*words, status=2)


def test_prune_creates_no_database(profdb, tmp_path):
    assert "no database" in profdb.error("prune", "--max-age", "1d")
    assert not is_created(tmp_path)


@sqlite_only("it damages the file's rows")
def test_damage_does_not_stop_retention(profdb, programs, tmp_path):
    store(profdb, running(9 * DAY, "x", "aa" * 8), running(HOUR, "x", "aa" * 8), aged(9 * DAY))
    profdb.run("binaries", "add", programs / "aa")
    sql(database_of(tmp_path), "UPDATE headers SET block = x'00'")
    assert profdb.text("prune", "--max-age", "1d").startswith("Removed 2 profiles,")


def test_prune_through_a_daemon(profdb, daemon):
    store(daemon, aged(9 * DAY), aged(5 * DAY), aged(HOUR))
    assert daemon.request("GET", "/api/v1/prune", {"max-age": "1d"})[0] == 405
    assert daemon.json("prune", "--max-age", "7d")["removed"] == 1
    assert profdb.json("prune", "--max-age", "1d")["removed"] == 1
    assert ids(daemon) == [3]


def test_the_daemon_keeps_to_its_limits_and_says_so(profdb, tmp_path):
    store(profdb, aged(9 * DAY), aged(HOUR))
    with Daemon(tmp_path, "--max-age", "1d", "--keep", '{release="true"}', "--prune-interval", "10ms") as daemon:
        wait_until(lambda: "retention removed 1 profile" in daemon.log.read_text())
        store(daemon, aged(9 * DAY), release="true")
        store(daemon, aged(8 * DAY))
        store_dump(daemon, 9 * DAY)
        wait_until(lambda: Metrics(daemon).total("retention_removed_total") == 3)
        assert sorted(ids(daemon)) == [2, 3]
        state = daemon.json("status")["retention"]
        assert (state["max_age"], state["keep"], state["failures"]) == (DAY, ['{release="true"}'], 0)
        assert (state["removed"]["profiles"], state["removed"]["dumps"]) == (2, 1)
        assert "Retention: removed 2 profiles and 1 compiler dump;" in daemon.text("status")
    assert "retention removed 1 profile and 1 compiler dump" in daemon.log.read_text()


def test_a_reload_starts_changes_and_ends_retention(profdb, tmp_path):
    store(profdb, aged(9 * DAY), aged(5 * DAY), aged(HOUR))
    config = tmp_path / "profdb.conf"
    config.write_text("")
    with Daemon(tmp_path, "--config", config, "--prune-interval", "1h") as daemon:
        assert "retention" not in daemon.json("status")
        for text, left in (('max-age = "7d"', [2, 3]), ('max-age = "1d"', [3])):
            config.write_text(text)
            daemon.process.send_signal(signal.SIGHUP)
            wait_until(lambda: sorted(ids(daemon)) == left)
        config.write_text("")
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda: daemon.json("status")["retention"]["max_age"] == 0)
        store(daemon, aged(9 * DAY))
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda: Metrics(daemon).total("reloads_total") == 4)
    assert len(ids(profdb)) == 2


def test_the_alarm_ends_with_the_limit(profdb, tmp_path):
    store(profdb, aged(HOUR))
    config = tmp_path / "profdb.conf"
    config.write_text("max-size = 1\nkeep = '{}'\n")
    with Daemon(tmp_path, "--config", config) as daemon:
        wait_until(lambda: Metrics(daemon).total("retention_over_size") == 1)
        config.write_text("")
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda: Metrics(daemon).total("retention_over_size") == 0)


@sqlite_only("a setting of the file")
def test_a_file_that_cannot_shrink_can_be_pruned(profdb, tmp_path):
    store(profdb, bulky(9 * DAY, 1))
    with contextlib.closing(sqlite3.connect(tmp_path / "test.db")) as connection:
        connection.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    assert profdb.json("prune", "--max-age", "1d")["removed"] == 1


def test_the_daemon_shrinks_the_file_beside_ingest(profdb, tmp_path):
    store(profdb, *(bulky(DAY + age * HOUR, age) for age in range(60)))
    limit = size(profdb)
    with Daemon(tmp_path, "--max-size", limit, "--prune-interval", "10ms") as daemon:
        for age in range(30, 0, -1):
            assert daemon.request("POST", "/api/v1/profiles", {"label": "service_name=shop"},
                                  bulky(age * SECOND, -age).bytes())[0] == 200
        wait_until(lambda: size(daemon) <= limit)
        assert ON_POSTGRES or wait_until(lambda: (tmp_path / "test.db").stat().st_size <= limit) is None
        assert len(ids(daemon, "shop", "--from", "-1h")) == 30
        daemon.run("verify")
