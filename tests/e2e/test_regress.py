"""profdb regress, and list --diff-base."""

import itertools
import math
import random

import pytest

from harness import Daemon, corpus, embedded
from pprof_writer import Profile
from simulated import HOUR, OWN_FLEET, SERVICE, START, Fleet, replaced, scaled, shop, store_releases

SIDES = ('s{v="1"}', 's{v="2"}')


def verdicts(answer):
    return [(finding["verdict"], finding["name"]) for finding in answer["findings"]]


@pytest.fixture(name="fleet")
def fleet_fixture(tmp_path):
    return Fleet(tmp_path)


CLOSURES = replaced("parse", "serve.func1", replaced("render", "serve.func2"))
SHIFTED = {stack.replace("price:4", "price:14"): cost for stack, cost in scaled("price:41", 6).items()}
CASES = {
    "nothing": (SERVICE, SERVICE, []),
    "the wrapper is named": (SERVICE, scaled("round", 1.5), [("slower", "hash")]),
    "all of a function": (SERVICE, scaled("price", 1.4), [("slower", "price")]),
    "its flat, on a shifted line": (SERVICE, SHIFTED, [("slower", "price")]),
    "a shared callee": (SERVICE, scaled("alloc", 1.5), [("slower", "alloc")]),
    "more calls of a shared callee": (SERVICE, scaled("parse:32", 3), [("slower", "parse")]),
    "two causes": (SERVICE, scaled("hash", 2, scaled("sweep", 1.6)), [("slower", "hash"), ("slower", "sweep")]),
    "other shares fall": (SERVICE, scaled("tax", 8), [("slower", "tax")]),
    "other shares rise": (scaled("tax", 8), SERVICE, [("faster", "tax")]),
    "one of each": (SERVICE, scaled("hash", 3, scaled("mark", 0.3)), [("slower", "hash"), ("faster", "mark")]),
    "new": (SERVICE, {**SERVICE, "main:5;serve:24;audit:7": 100}, [("slower", "audit")]),
    "gone": ({**SERVICE, "main:5;serve:24;audit:7": 100}, SERVICE, [("faster", "audit")]),
    "rename": (SERVICE, replaced("price", "quote"), [("moved", "quote")]),
    "rename and growth": (SERVICE, scaled("levy", 2, replaced("tax", "levy")), [("slower", "levy")]),
    "growth below a rename": (SERVICE, scaled("hash", 1.5, replaced("serve", "handle")),
                              [("slower", "hash"), ("moved", "handle")]),
    "extracted helper": (SERVICE, replaced("render:51", "render:51;escape:3"), [("moved", "escape")]),
    "inlined": (SERVICE, replaced(";hash:70", ""), [("moved", "hash")]),
    "inlined into one caller": (replaced("parse:32;alloc:90", "parse:32"), SERVICE, [("moved", "alloc")]),
    "closures trade numbers": (CLOSURES, replaced("parse", "serve.func2", replaced("render", "serve.func1")),
                               [("moved", "serve.func1")]),
    "a call changes its caller": (SERVICE, replaced("serve:21;price:43;tax", "serve:20;parse:33;tax"),
                                  [("moved", "parse")]),
}


@pytest.mark.parametrize("per", ["total", "second"])
@pytest.mark.parametrize("base, new, expected", CASES.values(), ids=CASES)
def test_one_cause_one_finding(profdb, fleet, base, new, expected, per):
    fleet.release(1, base).release(2, new)
    status = 3 if any(verdict == "slower" for verdict, _ in expected) else 0
    answer = profdb.json("regress", "fleet/1", "fleet/2", "--per", per, status=status)
    assert answer["conclusive"] and verdicts(answer) == expected


def test_a_finding_in_full(profdb, fleet, tmp_path):
    fleet.release(1).release(2, SHIFTED).store(profdb)
    answer = profdb.json("regress", *SIDES, "--per", "profile", status=3)
    finding, = answer["findings"]
    assert (finding["file"], finding["line"], finding["where"], finding["at"]) == ("app.go", 141, {}, None)
    assert finding["low"] < 300 * 10**7 < finding["high"] and finding["p"] < 0.01 and "serve" in finding["related"]
    assert float(finding["base_value"]) == pytest.approx(760 * 10**7, rel=0.03)
    assert profdb.json("regress", "fleet/1", "fleet/2", "--per", "profile", status=3) == answer
    assert profdb.json("regress", "s", "--base-to", START + 6 * HOUR, "--per", "profile", status=3) == answer
    assert not profdb.json("regress", *SIDES, "--min-change", "50%")["findings"]
    with Daemon(tmp_path) as daemon:
        assert daemon.json("regress", *SIDES, "--per", "profile", status=3) == answer


def test_a_uniform_slowdown_needs_work(profdb, fleet):
    fleet.release(1).release(2, scaled("", 1.3)).store(profdb, "--work", 1000)
    assert sorted(verdicts(profdb.json("regress", *SIDES, status=3))) == [("slower", "gc"), ("slower", "main")]
    assert not profdb.json("regress", *SIDES, "--per", "total")["findings"]


def test_where(profdb, fleet):
    fleet.release(1, hosts="abcdef").release(2, hosts="abcdef", b=scaled("tax", 2), e=scaled("tax", 2)).store(profdb)
    finding, = profdb.json("regress", *SIDES, status=3)["findings"]
    assert (finding["name"], finding["where"]) == ("tax", {"host": ["b", "e"]})


def test_noisy_hosts_raise_no_alarm(profdb, fleet):
    fleet.release(1, scaled("", 100), noise=0.15).release(2, scaled("", 100), noise=0.15)
    assert not profdb.json("regress", "fleet/1", "fleet/2")["findings"]


def test_a_burst_in_one_profile_raises_no_alarm(profdb, fleet):
    fleet.release(1).release(2).release(2, scaled("tax", 10), hosts="a", profiles=1)
    assert not profdb.json("regress", "fleet/1", "fleet/2")["findings"]


def test_one_profile_is_judged_against_the_base(profdb, fleet):
    fleet.release(1, hosts="a", profiles=10).release(2, scaled("tax", 2), hosts="a", profiles=1)
    assert verdicts(profdb.json("regress", "fleet/1", "fleet/2", status=3)) == [("slower", "tax")]


def test_levels_are_those_of_one_process(profdb, fleet):
    noise = random.Random(1)
    for version, hosts, cache in ((1, "ab", 400), (2, "abcde", 400), (3, "ab", 800)):
        for host, number in itertools.product(hosts, range(4)):
            heap = Profile([("inuse_space", "bytes")], START + number * HOUR, 0, ("space", "bytes"), 1 << 19)
            for name, size in (("cache", cache), ("buffers", 300), ("index", 500)):
                heap.add(f"main;{name}", round(size * noise.gauss(1, 0.02)) << 20)
            heap.save(fleet.folder / str(version) / host / f"{number}.pb.gz")
    fleet.store(profdb)
    assert not profdb.json("regress", *SIDES)["findings"]
    finding, = profdb.json("regress", 's{v="1"}', 's{v="3"}', status=3)["findings"]
    assert finding["name"] == "cache" and float(finding["value"]) == pytest.approx(800 << 20, rel=0.03)


def test_no_verdict_without_data(profdb, fleet, tmp_path):
    fleet.release(1, hosts="a", profiles=1).release(2, scaled("tax", 9), hosts="a", profiles=1)
    fleet.release("empty", scaled("", 0)).release("full")
    for sides, reason in ((("1", "2"), "fewer than four"), (("full", "empty"), "the new side is empty")):
        paths = [f"fleet/{side}" for side in sides]
        answer = profdb.json("regress", *paths)
        assert not answer["conclusive"] and not answer["findings"] and reason in answer["reason"]
        assert "No verdict" in profdb.text("regress", *paths, "--strict", status=1)
    Profile([("alloc_space", "bytes")]).add("main", 5).save(tmp_path / "heap.pb.gz")
    assert "no profile has the metric" in profdb.error("regress", "fleet/1", "./heap.pb.gz")
    assert not profdb.json("regress", "fleet/1")["conclusive"]


def places(answer):
    return [(finding["verdict"], finding["name"], finding["at"]) for finding in answer["findings"]]


def test_only_the_newest_release_fails_a_build(profdb, fleet):
    for version, costs in enumerate([SERVICE, scaled("tax", 2), SERVICE, SERVICE, scaled("hash", 1.5)]):
        fleet.release(f"r{9 - version}", costs)
    assert places(fleet.store(profdb).json("regress", "s", "--by", "v", status=3)) == [("slower", "hash", "r5")]
    fleet.release("r4", scaled("hash", 1.5)).store(profdb)
    assert places(profdb.json("regress", "s", "--by", "v")) == [("slower", "hash", "r5")]


def daily(hour):
    return 1 + 0.4 * math.sin(2 * math.pi * hour / 24)


@pytest.mark.parametrize("factor, expected", [
    (lambda hour: 1, []),
    (lambda hour: 3 if 60 <= hour < 64 else 1, []),
    (lambda hour: 0.3 if 60 <= hour < 64 else 1, []),
    (daily, []),
    (lambda hour: 2 if hour % 24 >= 18 else 1, []),
    (lambda hour: 1.3 if hour >= 50 else 1, [("slower", "tax", "2025-11-04T02:00:00Z")]),
    (lambda hour: daily(hour) * (1.6 if hour >= 50 else 1), [("slower", "tax", "2025-11-04T02:00:00Z")]),
], ids=["level", "spike", "dip", "cycle", "nightly job", "step", "step in a cycle"])
def test_change_points_in_time(profdb, fleet, factor, expected):
    for hour in range(0, 96, 2):
        fleet.release(1, scaled("tax", factor(hour)), hosts="ab", profiles=1, step=2 * HOUR)
    assert places(profdb.json("regress", "fleet/1", "--step", "2h")) == expected


@pytest.mark.parametrize("growth", [1, 1.4, 1.8])
def test_the_cycle_of_a_single_run_hides_no_step(profdb, fleet, growth):
    expected = [("slower", "tax", "2025-11-04T02:00:00Z")] if growth > 1 else []
    for hour in range(96):
        fleet.release(1, scaled("tax", daily(hour) * (growth if hour >= 50 else 1)), hosts="a", profiles=1)
    assert places(profdb.json("regress", "fleet/1", "--step", "1h")) == expected


def test_markdown_keeps_names_as_text(profdb, fleet):
    fleet.release(1, replaced("tax", "a|<b>")).release(2, scaled("a|", 2, replaced("tax", "a|<b>")))
    text = profdb.text("regress", "fleet/1", "fleet/2", "--format", "markdown", status=3)
    assert text.startswith("### 1 regression among") and "| slower" in text and "a|<b>" not in text


def test_list_lines_two_releases_up(profdb):
    store_releases(profdb, OWN_FLEET)
    routine, = profdb.json("list", "auditDigest", shop("1.2.0"), "--diff-base", shop("1.0.0"))["routines"]
    assert [(row["change"], row["base_line"], row["line"]) for row in routine["lines"] if row["change"] != "same"] == [
        ("removed", 119, 0), ("added", 0, 124)]
    hot, = (row for row in routine["lines"] if row["line"] == 125)
    for version, line, key in (("1.0.0", 120, "base_cum"), ("1.2.0", 125, "cum")):
        alone, = profdb.json("list", "auditDigest", shop(version))["routines"]
        assert hot[key] == next(row["cum"] for row in alone["lines"] if row["line"] == line) > 0
    text = profdb.text("list", r"routes\.func2|auditDigest", shop("1.2.0"), "--diff-base", shop("1.0.0"))
    assert "  124 + \tfor round := 0; round < 1600" in text and "main.routes.func2.1 in" in text


@pytest.fixture(name="recorded", scope="module")
def recorded_fixture(tmp_path_factory):
    return store_releases(embedded(tmp_path_factory.mktemp("recorded")), corpus("fleet"))


def test_recorded_releases(recorded):
    assert verdicts(recorded.json("regress", shop("1.0.0"), shop("1.1.0"))) == [("moved", "main.routes.func2")]
    finding, = recorded.json("regress", shop("1.1.0"), shop("1.2.0"), status=3)["findings"]
    assert (finding["name"], finding["line"]) == ("main.auditDigest", 125)
    assert finding["where"] == {"endpoint": ["/checkout"]}
    assert {"main.checkout", "crypto/sha256.Sum256"} <= set(finding["related"])
    assert ["1600" in row["text"] for row in finding["excerpt"] if row["change"] != "same"] == [False, True]
    assert places(recorded.json("regress", "shop", "--by", "version", status=3)) == [
        ("slower", "main.auditDigest", "1.2.0"), ("moved", "main.routes.func2", "1.1.0")]


@pytest.mark.parametrize("version", ["1.0.0", "1.1.0", "1.2.0"])
def test_recorded_hosts_raise_no_alarm(recorded, version):
    for base, new in itertools.permutations(("host-a", "host-b", "host-c"), 2):
        assert recorded.json("regress", shop(version, base), shop(version, new))["conclusive"]


def test_where_names_a_label_that_rollups_leave_out(profdb, tmp_path):
    chance = random.Random(1)
    for version, host, number in itertools.product((1, 2), "abcd", range(20)):
        profile = Profile([("samples", "count")], time=START + version * HOUR + number * 10**9)
        for user in range(300):
            profile.add("main;serve", chance.randint(9, 11), user=f"u{user}")
        profile.add("main;serve", 3000 if version == 2 else 0, user="u7").add("main;rest", chance.randint(9900, 10100))
        profile.save(tmp_path / "runs" / str(version) / host / f"{number}.pb.gz")
    profdb.run("ingest", "runs", "--path-labels", "{v}/{host}/*", "--label", "service_name=s")
    assert b"rollups 0" not in profdb.run("top", "s", "--explain").stderr
    finding, = profdb.json("regress", *SIDES, "--per", "profile", status=3)["findings"]
    assert finding["where"] == {"user": ["u7"]}
