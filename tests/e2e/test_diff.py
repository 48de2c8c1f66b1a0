"""profdb diff."""

import pytest

from harness import Daemon, corpus
from pprof_writer import Profile

SECOND = 10**9
DAY = 1793577600 * SECOND  # 2026-11-02


def ingest(profdb, version, hour, f, g, *options, unit="milliseconds"):
    profile = Profile([("cpu", unit)], time=DAY + hour * 3600 * SECOND, duration=10 * SECOND)
    profile.add("main;f", f).add("main;g;g", g)
    profdb.run("ingest", "-", "--label", "service_name=s", "--label", f"v={version}", *options, stdin=profile.bytes())


@pytest.fixture(name="releases")
def releases_fixture(profdb):
    ingest(profdb, 1, 0, 30, 20)
    ingest(profdb, 1, 1, 30, 20)
    ingest(profdb, 2, 2, 30, 70)
    return profdb


def table(profdb, *words):
    rows = [line.split() for line in profdb.text("diff", *words).splitlines()[5:]]
    return {row[-1]: row[:-1] for row in rows if row}


def test_json_is_unscaled(releases):
    diff = releases.json("diff", 's{v="1"}', 's{v="2"}')
    assert [diff[key] for key in ("metric", "unit", "per", "base_total", "total")] == [
        "cpu", "milliseconds", "total", 100, 100]
    assert diff["rows"][-1] == {"name": "main", "base_flat": 0, "base_cum": 100, "flat": 0, "cum": 100}
    assert {"name": "g", "base_flat": 40, "base_cum": 40, "flat": 70, "cum": 70} in diff["rows"]


@pytest.mark.parametrize("per, g, f", [
    ("total", ["+30.00%", "40.00%", "70.00%"], ["-30.00%", "60.00%", "30.00%"]),
    ("profile", ["+50ms", "20ms", "70ms"], ["0", "30ms", "30ms"]),
    ("second", ["+5ms", "2ms", "7ms"], ["0", "3ms", "3ms"]),
])
def test_denominators(releases, per, g, f):
    rows = table(releases, 's{v="1"}', 's{v="2"}', "--per", per)
    assert (rows["g"][:3], rows["f"][:3]) == (g, f)
    assert f"per {per}" in releases.text("diff", 's{v="1"}', 's{v="2"}', "--per", per)


def test_shares_come_with_a_warning(releases):
    assert b"uniform slowdown" in releases.run("diff", 's{v="1"}', 's{v="2"}').stderr
    assert "--work" in releases.error("diff", 's{v="1"}', 's{v="2"}', "--per", "work", status=2)


def test_work_is_the_default_and_units_convert(profdb):
    ingest(profdb, 1, 0, 1, 4, "--work", 1000, unit="seconds")
    ingest(profdb, 2, 1, 100, 900, "--work", 100)
    assert profdb.json("diff", "@1", "@2")["per"] == "work"
    assert profdb.json("diff", "@1", "@2")["base_total"] == 5000
    assert list(table(profdb, "@1", "@2").items())[0] == ("g", ["+5ms", "4ms", "9ms"] * 2)


def test_levels_are_absolute(profdb, tmp_path):
    types = [("inuse_space", "bytes")]
    paths = [Profile(types).add("f", size).save(tmp_path / f"{size}.pb.gz") for size in (1024, 3072)]
    assert table(profdb, *paths)["f"][:3] == ["+2kB", "1kB", "3kB"]


@pytest.mark.parametrize("options, profiles", [
    (["--from", "2026-11-02 02:00", "--base-to", "2026-11-02 01:00"], (1, 1)),
    (["--base-to", "2026-11-02 02:00"], (2, 1)),
    (["--base-to", "2026-11-02 01:00", "--to", "2026-11-02 02:00"], (1, 1)),
    (["--last", "1", "--base-last", "5"], (2, 1)),
    (["--last", "2", "--base-from", "2026-11-01"], (1, 2)),
])
def test_a_source_against_its_past(releases, options, profiles):
    diff = releases.json("diff", "s", *options)
    assert (diff["base_profiles"], diff["profiles"]) == profiles


def test_wrong_numbers_of_sources(releases):
    assert "--base-from" in releases.error("diff", "s", status=2)
    assert "too many" in releases.error("diff", "@1", "@2", "@3", status=2)


def test_markdown_keeps_names_as_text(profdb, tmp_path):
    paths = [Profile().add("*T|[b]", value).save(tmp_path / f"{value}.pb.gz") for value in (1, 2)]
    assert r"| \*T\|\[b\] |" in profdb.text("diff", *paths, "--format", "markdown")


def test_the_fleet_through_the_daemon(profdb, tmp_path):
    profdb.run("ingest", corpus("fleet"), "--path-labels", "{version}/{host}/*", "--label", "service_name=shop")
    sides = ['shop{version="1.1.0"}', 'shop{version="1.2.0"}']
    with Daemon(tmp_path) as daemon:
        diff = daemon.json("diff", *sides)
        assert daemon.text("diff", *sides) == profdb.text("diff", *sides)
    row = next(row for row in diff["rows"] if row["name"] == "main.auditDigest")
    assert (diff["base_total"], diff["total"]) == (83956000000, 82080000000)
    assert (row["base_cum"], row["cum"]) == (1476000000, 2248000000)
