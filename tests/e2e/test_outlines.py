"""Reports by function read sealed spaces through their outlines, and must still say what the files say."""

import pytest

from harness import ROOT, blob, count, database_of, embedded, sql
from pprof_writer import Profile

FLEET = ROOT / "deploy" / "fleet"
VERSIONS = ["1.0.0", "1.1.0", "1.2.0"]


def change(profdb, statement):
    sql(database_of(profdb.folder), statement)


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


def test_an_average_is_the_same_from_outlines_and_by_address(stored):
    for words in (["top", "--trim=false"], ["tree", "--tagroot", "endpoint"], ["export", "--format", "folded"]):
        words += ["shop", "--aggregate", "avg", "--metric", "samples"]
        done = stored.run(*words, "--explain")
        assert b"rollups 6," in done.stderr
        assert done.stdout == stored.run(*words, "--no-rollups").stdout
        assert done.stdout == stored.run(*words, "--symbolize", "force").stdout


@pytest.mark.parametrize("roots", [[], ["main"]], ids=["apart", "under one root"])
def test_a_level_that_never_changes_is_exact_over_many_builds(profdb, tmp_path, roots):
    """Each build gives each of ten goroutines a tenth, and no function may collect the others' tenths."""
    paths = []
    for build in range(10):
        profile = Profile([("goroutine", "count")], time=10**18 + build * 10**9)
        program = profile.mapping("/srv/app", 0x1000, 0x2000, build_id=f"b{build}")
        for worker in range(10):
            profile.add([profile.location([(profile.function(name), 1 + build)], 0x1000 + 16 * worker * depth, program)
                         for depth, name in enumerate([*roots, f"worker{worker}"], 1 - len(roots))], 1)
        paths.append(profile.save(tmp_path / f"{build}.pb.gz"))
        profdb.run("ingest", paths[-1], "--label", "service_name=app")
        change(profdb, "UPDATE spaces SET opened = 0")
    assert b"raw blocks 1," in profdb.run("top", "app", "--explain").stderr
    for words in (["app"], ["app", "--no-rollups"], [*paths, "--aggregate", "avg"], [*paths[::-1], "--aggregate=avg"]):
        flats = {row["name"]: row["flat"] for row in profdb.json("top", *words)["rows"] if row["flat"]}
        assert flats == {f"worker{worker}": 1 for worker in range(10)}, words


def test_samples_of_one_step_cancel_across_spaces(profdb, tmp_path):
    for second, value in enumerate((10, -10)):
        for hour in (1, 2):
            profile = Profile(time=(3600 * hour + second) * 10**9).add("a", value).add("b", 5)
            profdb.run("ingest", profile.save(tmp_path / f"{hour}-{second}.pb.gz"), "--label", "service_name=shop")
        change(profdb, "UPDATE spaces SET opened = 0")
    assert profdb.text("history", "b", "shop", "--step", "1h").count("100.00%") == 2


def test_a_daemon_keeps_up_with_a_space_that_grows(daemon):
    """It remembers the space's scopes by function, and must add the new ones."""
    for end in range(1, len(VERSIONS) + 1):
        daemon.run("ingest", *files(VERSIONS[end - 1]), "--label", "service_name=shop")
        by_address = daemon.text("top", "shop", "--symbolize", "force", "--trim=false")
        assert [daemon.text("top", "shop", "--trim=false") for _ in range(4)] == [by_address] * 4


def test_outlines_follow_removals_and_go_with_their_profiles(profdb):
    store_a_space_for_each_version(profdb)
    assert count(profdb.folder, "spaces WHERE is_outline = 1") == 1
    profdb.run("rm", "@1", "--yes")
    assert count(profdb.folder, "rollups") == 6
    assert profdb.text("top", "shop") == profdb.text("top", *files(*VERSIONS)[1:])
    profdb.run("rm", 'shop{version!="1.2.0"}', "--yes")
    assert (count(profdb.folder, "spaces"), count(profdb.folder, "rollups")) == (1, 0)
    profdb.run("verify")


def test_both_sides_of_a_difference_keep_the_binary_that_one_needs(profdb, tmp_path):
    paths = [tmp_path / "0.pb.gz", tmp_path / "1.pb.gz", tmp_path / "2.folded"]
    for version in (0, 1):
        profile = Profile([("samples", "count")], time=10**18 + version)
        mapping = profile.mapping(f"/release{version}/app", 0x1000, 0x9000, build_id="abcd")
        profile.add([profile.location([(profile.function("work"), 3)], 0x1100, mapping)], 10 + version)
        profile.save(paths[version])
    paths[2].write_text("work 12\n")
    for version, path in enumerate(paths):
        profdb.run("ingest", path, "--label", "service_name=shop", "--label", f"version={version}")
        change(profdb, "UPDATE spaces SET opened = 0")
    for version, words in ((1, ["top", "--focus", "release1"]), (2, ["top"])):
        stored = profdb.text(*words, f'shop{{version="{version}"}}', "--diff-base", 'shop{version="0"}')
        assert stored == profdb.text(*words, paths[version], "--diff-base", paths[0])


@pytest.mark.parametrize("damage", [
    f"UPDATE rollups SET block = {blob(bytes(20))}",
    f"UPDATE scopes SET block = {blob(bytes(20))} WHERE space IN (SELECT id FROM spaces WHERE is_outline = 1)",
])
def test_damaged_outlines_are_found_and_rebuilt(profdb, damage):
    store_a_space_for_each_version(profdb)
    change(profdb, damage)
    assert "verify rebuild" in profdb.error("top", "shop")
    assert b"verify rebuild" in profdb.run("verify", status=1).stdout
    profdb.run("verify", "rebuild")
    profdb.run("verify")
    assert count(profdb.folder, "rollups") == 6
    assert profdb.text("top", "shop") == profdb.text("top", *files(*VERSIONS))


def test_calls_keep_the_addresses_by_which_a_binary_without_a_build_id_is_judged(profdb, tmp_path):
    for version in (0, 1):
        profile = Profile(time=10**18 + version)
        mapping = profile.mapping("/gone/app", 0x1000, 0x9000)
        caller = profile.location([(profile.function("main"), 3)], 0x1100, mapping)
        stack = [caller, profile.location([], 0x1200, mapping)]
        profdb.run("ingest", profile.add(stack, 10).save(tmp_path / f"{version}.pb.gz"), "--label", "service_name=shop")
        change(profdb, "UPDATE spaces SET opened = 0")
    assert count(profdb.folder, "rollups") == 1
    assert b"rollups 0," in profdb.run("top", "shop", "--explain").stderr
