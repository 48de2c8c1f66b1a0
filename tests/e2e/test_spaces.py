"""A query over several spaces takes them one by one and keeps little of each. It must still say what the files say.

The profiles are seeded and random: four builds whose lines and addresses move, and a library that they share."""

import random
from types import SimpleNamespace

import pytest

from harness import database_of, embedded, sql
from pprof_writer import Profile

TYPES = [("samples", "count"), ("cpu", "nanoseconds")]
START = 1_700_000_000 * 10**9
BY_SPACE = b"space by space"
LABELS = [{}, {"route": "/a"}, {"route": "/b"}, {"bytes": (64, "bytes")}]


def random_place(chance, number):
    """The library's functions are g0 to g2, and one has a mangled name."""
    is_shared = number % 4 == 0
    names = ["g0", "g1", "_Z2g2i"] if is_shared else [f"f{index}" for index in range(7)]
    lines = [(chance.choice(names), chance.randint(1, 3)) for _ in range(chance.choice([0, 1, 1, 1, 2, 3]))]
    return is_shared, 0x10 * number if number % 9 else None, lines


def save(chance, stacks, build, number, least, path):
    profile = Profile(TYPES, time=START + number * 60 * 10**9, duration=10**10, period=10**7).set(7, "f6")
    program = profile.mapping("/srv/app", 0x1000, 0x2000, build_id=f"b{9 - build}")
    library = profile.mapping("/lib/libg.so", 0x8000 + 0x1000 * number, 0x9000 + 0x1000 * number, build_id="11")

    def location(is_shared, offset, lines):
        shift = 0 if is_shared else build // 2 * 10
        lines = [(profile.function(name, "g.c" if is_shared else "f.c", 1 + shift), line + shift)
                 for name, line in lines]
        if offset is None:
            return profile.location(lines)
        if is_shared:
            return profile.location(lines, 0x8000 + 0x1000 * number + offset, library)
        return profile.location(lines, 0x1000 + offset + 0x10 * build, program)

    for _ in range(40):
        hits = chance.randint(least, 3)
        profile.add([location(*place) for place in chance.choice(stacks)], hits, hits * 10**7, **chance.choice(LABELS))
    return profile.save(path)


@pytest.fixture(scope="module", params=[(0, 0), (1, 0), (2, -3)], ids=str)
def fleet(request, tmp_path_factory):
    """Twelve profiles, three of each build and four to a space. Odd ones are the base."""
    seed, least = request.param
    chance = random.Random(seed)
    folder = tmp_path_factory.mktemp("spaces")
    places = [random_place(chance, number) for number in range(1, 25)]
    stacks = [chance.choices(places, k=chance.randint(0, 6)) for _ in range(30)]
    stacks += [chance.choices(places[3::4], k=2) for _ in range(4)]
    paths = [save(chance, stacks, number // 3, number, least, folder / f"{number:02}.pb.gz") for number in range(12)]
    profdb = embedded(folder)
    for number, path in enumerate(paths):
        profdb.run("ingest", path, "--label", "service_name=app", "--label", f"odd={number % 2}")
        if number % 4 == 3:
            sql(database_of(folder), "UPDATE spaces SET opened = 0")
    (folder / "whole").mkdir()
    whole = embedded(folder / "whole")
    for odd in (0, 1):
        whole.run("ingest", *paths[odd::2], "--label", "service_name=app", "--label", f"odd={odd}")
    return SimpleNamespace(profdb=profdb, whole=whole, paths=paths, has_negative=least < 0)


NODE_REPORTS = [
    ["top", "--granularity", "lines", "--json", "--trim=false"],
    ["top", "--granularity", "addresses", "--nodefraction", "0.05"],
    ["top", "--granularity", "files", "--mean", "--noinlines"],
    ["top", "--focus", "libg", "--relative-percentages", "--tagroot", "route"],
    ["tree", "--granularity", "lines", "--hide", "f[12]", "--prune-from", "g1", "--nodefraction", "0.1"],
    ["tree", "--granularity", "packages", "--show-from", "f3", "--tagignore", "route=/a"],
    ["graph", "--format", "dot", "--granularity", "lines", "--nodefraction", "0.1"],
    ["graph", "--format", "dot", "--granularity", "addresses", "--nodefraction", "0.03", "--noinlines"],
    ["graph", "--format", "json", "--granularity", "lines", "--call-tree"],
    ["flame", "--granularity", "lines", "--json"],
    ["breakdown", "route", "--focus", "libg"],
    ["scopes", "--format", "csv"],
    ["scopes", "--view", "flat", "--all-metrics", "--json"],
    ["scopes", "--view", "bottom-up", "--noinlines", "--focus", "libg", "--json"],
    ["scopes", "--granularity", "files", "--hot-path"],
]
LISTINGS = [
    ["list", "g2$", "--json"],
    ["list", "f[0-3]", "--json", "--ignore", "g0"],
    ["list", ".", "--json", "--noinlines"],
]
OF_POSITIVES = [["tags"], ["tags", "--focus", "f1", "--json"], ["weblist", "g[12]", "--json"],
                ["weblist", "f[0-3]", "--json"], ["weblist", "libg", "--json", "--hide", "f2"]]


@pytest.mark.parametrize("words", NODE_REPORTS + OF_POSITIVES[:2], ids=" ".join)
def test_reports_are_those_of_the_files(fleet, words):
    done = fleet.profdb.run(*words, "app", "--explain")
    assert (BY_SPACE in done.stderr) == (words not in OF_POSITIVES or not fleet.has_negative)
    assert done.stdout == fleet.profdb.run(*words, *fleet.paths).stdout


@pytest.mark.parametrize("words", LISTINGS + OF_POSITIVES[2:], ids=" ".join)
def test_listings_are_those_of_one_space(fleet, words):
    """Not those of the files, since the note on builds names their labels."""
    done = fleet.profdb.run(*words, "app", "--explain")
    assert (BY_SPACE in done.stderr) == (words not in OF_POSITIVES or not fleet.has_negative)
    assert done.stdout == fleet.whole.run(*words, "app", cwd=fleet.profdb.folder).stdout


@pytest.mark.parametrize("options", [["--base"], ["--normalize", "--base"], ["--normalize", "--diff-base"]], ids=str)
def test_samples_meet_their_base_in_any_space(fleet, options):
    for words in (["top", "--json", "--trim=false"], *NODE_REPORTS[::2], NODE_REPORTS[-4], *LISTINGS):
        words = [*words, 'app{odd="0"}', *options, 'app{odd="1"}']
        done = fleet.profdb.run(*words, "--explain")
        assert BY_SPACE in done.stderr
        assert done.stdout == fleet.whole.run(*words, cwd=fleet.profdb.folder).stdout, words


def test_a_filter_has_matched_nothing_only_if_it_has_in_no_space(fleet):
    def notes(*words):
        return fleet.profdb.run("top", "app", "--granularity", "lines", *words).stderr.decode()

    assert notes("--hide", "absent").count("Hide expression matched no samples") == 1
    assert "matched no" not in notes("--focus", "f1")


def test_the_unit_of_a_label_is_that_of_its_first_stack(profdb, tmp_path):
    paths = [Profile(time=START + number).add(stack, 1, size=(2048, unit)).save(tmp_path / f"{number}.pb.gz")
             for number, (stack, unit) in enumerate([("b", "bytes"), ("a", "kilobytes")])]
    for path in paths:
        profdb.run("ingest", path, "--label", "service_name=app")
        sql(database_of(profdb.folder), "UPDATE spaces SET opened = 0")
    assert "2MB" in profdb.text("tags", "app")
    assert "matched no" not in profdb.run("top", "app", "--granularity", "lines", "--focus", "^a").stderr.decode()
