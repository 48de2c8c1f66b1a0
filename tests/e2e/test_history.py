"""profdb history."""

import csv
import io
import random
from xml.etree import ElementTree

import pytest

from harness import Daemon, corpus
from pprof_writer import Profile
from simulated import HOUR, SECOND, START, Fleet, store_releases


def ingest(profdb, minutes, version, host, f, g, types=(("cpu", "milliseconds"),), **options):
    profile = Profile(types, time=START + minutes * 60 * SECOND, duration=10 * SECOND, **options)
    profile.add("main;f", f, endpoint="/a").add("main;f;g;f;g", g, endpoint="/b").add("main;fine", 100)
    profdb.run("ingest", "-", "--label", "service_name=s", "--label", f"v={version}", "--label", f"host={host}",
               stdin=profile.bytes())


@pytest.fixture(name="stored")
def stored_fixture(profdb):
    ingest(profdb, 0, "old", "x", 10, 1)
    ingest(profdb, 30, "old", "<y>", 20, 2)
    ingest(profdb, 130, "new", "x", 40, 4)
    return profdb


def points(profdb, *words, keys=("label", "flat", "cum", "total", "profiles")):
    return [tuple(point[key] for key in keys) for point in profdb.json("history", *words)["points"]]


def test_labels_come_in_order_of_time_and_recursion_counts_once(stored):
    assert points(stored, "f", "s", "--by", "v") == [("old", 30, 33, 233, 2), ("new", 40, 44, 144, 1)]


def test_steps_without_profiles_have_no_point(stored):
    assert points(stored, ".", "--step", "1h", keys=("time", "cum")) == [
        ("2025-11-02T00:00:00Z", 233), ("2025-11-02T02:00:00Z", 144)]


def test_split(stored):
    assert points(stored, "f", "s", "--by", "v", "--split", "host", keys=("label", "split", "cum", "total")) == [
        ("old", "<y>", 22, 122), ("old", "x", 11, 111), ("new", "x", 44, 144)]
    assert points(stored, "f", "s", "--step", "1d", "--split", "endpoint", keys=("label", "cum", "total")) == [
        ("", 0, 377), ("/a", 70, 377), ("/b", 7, 377)]


def test_filters_leave_the_total_and_selectors_narrow_it(stored):
    assert points(stored, "f", "s", "--by", "v", "--focus", "g", "--tagshow", "x")[1] == ("new", 0, 4, 144, 1)
    assert points(stored, "f", 's{endpoint="/b"}', "--by", "v")[1] == ("new", 0, 4, 4, 1)


def test_names_and_mistakes(stored):
    assert stored.json("history", "in.$", "s")["function"] == "fine"
    assert "several functions: fine, main" in stored.error("history", "in", "s", status=2)
    assert "no function matches" in stored.error("history", "absent", "s")
    assert "no profile has the label zone" in stored.error("history", "f", "s", "--by", "zone")
    assert "exclude each other" in stored.error("history", "f", "s", "--by", "v", "--step", "1h", status=2)


def test_formats(stored, tmp_path):
    words = ("history", "f", "s", "--by", "v", "--split", "host", "--per", "second")
    assert stored.text(*words).splitlines()[-1].split() == ["x", "new", "1", "40ms", "44ms", "4.40ms", "█" * 40]
    rows = list(csv.DictReader(io.StringIO(stored.text(*words, "--format", "csv"))))
    assert [(row["split"], row["value"]) for row in rows] == [("<y>", "2.2"), ("x", "1.1"), ("x", "4.4")]
    svg = stored.text(*words, "--format", "svg")
    assert [dot[0].text for dot in ElementTree.fromstring(svg).findall("{*}circle")][0] == "old <y>: 2.20ms"
    with Daemon(tmp_path) as daemon:
        assert daemon.text(*words, "--format", "svg") == svg


def test_levels_are_those_of_top(profdb):
    heap = {"types": [("inuse_space", "bytes")], "period_type": ("space", "bytes")}
    for minute, host, size in ((0, "x", 100), (1, "x", 300), (0, "y", 50), (1, "y", 50), (70, "x", 700)):
        ingest(profdb, minute, 1, host, size, 0, **heap)
    assert points(profdb, "f", "s", "--step", "1h", keys=("cum",)) == [(250,), (700,)]
    assert points(profdb, "f", "s", "--step", "1h", "--aggregate", "last", keys=("cum",)) == [(350,), (700,)]


def test_levels_of_hosts_scraped_in_turn_add_up(profdb):
    for minute, host in ((0, "x"), (1, "y"), (60, "x"), (61, "y")):
        ingest(profdb, minute, 1, host, 100, 0, [("inuse_space", "bytes")], period_type=("space", "bytes"))
    assert points(profdb, "f", "s", "--step", "1h", keys=("cum",)) == [(200,), (200,)]


def test_each_point_of_a_level_is_the_top_of_its_step(profdb):
    """Pods come and go, and most have one profile in a step."""
    chance, steps = random.Random(1), set()
    for host in "abcde":
        start = chance.randrange(200)
        for minute in range(start, start + 50 * chance.randint(1, 4), 50):
            ingest(profdb, minute, 1, host, 600 * chance.randint(1, 9), 0, [("inuse_space", "bytes")],
                   period_type=("space", "bytes"))
            steps.add(START + minute // 60 * HOUR)
    tops = [profdb.json("top", "s", "--from", step, "--to", step + HOUR) for step in sorted(steps)]
    expected = [(row["flat"],) for top in tops for row in top["rows"] if row["name"] == "f"]
    assert len(expected) > 3 and points(profdb, "f", "s", "--step", "1h", keys=("flat",)) == expected


def test_negative_values_cancel_within_a_step_in_files_too(profdb, tmp_path):
    for number, (minute, value) in enumerate(((0, 30), (1, -20), (70, 5))):
        profile = Profile(time=START + minute * 60 * SECOND).add("a", value).add("b", 5)
        profdb.run("ingest", profile.save(tmp_path / "runs" / f"{number}.pb.gz"), "--label", "service_name=s")
    for source in ("s", tmp_path / "runs"):
        assert points(profdb, "b", source, "--step", "1h", keys=("cum", "total")) == [(10, 20), (5, 10)]


def test_files_in_several_folders_are_averaged_as_one_series(profdb, tmp_path):
    for number, value in enumerate((30, -20)):
        profile = Profile(time=START + number * 60 * SECOND).add("a", value).add("b", 5)
        profdb.run("ingest", profile.save(tmp_path / "runs" / str(number) / "cpu.pb.gz"), "--label", "service_name=s")
    for source in ("s", tmp_path / "runs"):
        assert points(profdb, "b", source, "--step", "1h", "--aggregate", "avg", keys=("cum", "total")) == [(5, 10)]


@pytest.mark.parametrize("step", ["1h", "90m", "1d"])
def test_rollups_stay_inside_their_steps(profdb, tmp_path, step):
    Fleet(tmp_path).release(1, hosts="a", profiles=200, step=HOUR // 40).store(profdb)
    done = profdb.run("history", "hash", "s", "--step", step, "--explain")
    assert b"rollups 0" not in done.stderr and b"rollups" in done.stderr
    assert done.stdout == profdb.run("history", "hash", "s", "--step", step, "--no-rollups").stdout
    assert done.stdout == profdb.run("history", "hash", tmp_path / "fleet", "--step", step).stdout


def test_generated_classes_match_across_runs(profdb, tmp_path):
    for run, tail in enumerate(("$5+0x00007f18/149", "$61.0x0000000801")):
        (tmp_path / f"{run}.folded").write_text(f"main;A$$Lambda{tail}.run 7\n")
        profdb.run("ingest", f"{run}.folded", "--label", "service_name=j", "--label", f"v={run}")
    assert points(profdb, "Lambda", "j", "--by", "v", keys=("cum",)) == [(7,), (7,)]
    rows = profdb.json("diff", "./0.folded", "./1.folded")["rows"]
    assert {"name": "A$$Lambda.run", "base_flat": 7, "base_cum": 7, "flat": 7, "cum": 7} in rows


def test_recorded_fleet_has_the_values_of_pprof(profdb):
    store_releases(profdb, corpus("fleet"))
    assert points(profdb, "auditDigest", "shop", "--by", "version", keys=("label", "cum", "total")) == [
        ("1.0.0", 1280000000, 74860000000), ("1.1.0", 1476000000, 83956000000), ("1.2.0", 2248000000, 82080000000)]
