"""Properties that hold for any profiles, tried on seeded random ones."""

import collections
import random

import pytest

from harness import Daemon, embedded
from pprof_writer import Profile

TYPES = [("samples", "count"), ("cpu", "nanoseconds")]
START = 1_700_000_000 * 10**9
REPORTS = [
    ["top", "--json", "--trim=false"],
    ["top", "--granularity", "addresses", "--cum", "--metric", "samples"],
    ["tree", "--granularity", "lines", "--nodecount", "8"],
    ["graph", "--format", "dot", "--focus", "f[1-4]"],
    ["traces"],
    ["tags"],
    ["flame", "--nodecount", "30"],
    *(["export", "--format", name] for name in ("pprof", "folded", "speedscope", "callgrind", "raw")),
]

Sample = collections.namedtuple("Sample", "stack values labels")
Run = collections.namedtuple("Run", "time load_address samples")

pytestmark = pytest.mark.parametrize("seed", range(3))


def random_runs(chance, count=6):
    """Runs of one program. Few distinct values make ties, which is where an order of arrival would show."""
    places = [(0x10 * number, tuple((f"f{chance.randrange(9)}", chance.randint(1, 3))
                                    for _ in range(chance.choice([0, 1, 1, 1, 2, 3])))) for number in range(1, 20)]
    stacks = [tuple(chance.choices(places, k=chance.randint(0, 6))) for _ in range(40)]
    labels = [{}, {"route": "/a"}, {"route": "/b", "user": ["x", "y"]},
              {"bytes": (0, "bytes")}, {"bytes": (64, "bytes")}]

    def sample():
        hits = chance.randint(0, 3)
        return Sample(chance.choice(stacks), (hits, hits * chance.choice([10**7, 2**50 + 1])), chance.choice(labels))

    return [Run(START + number * 60 * 10**9, 0x100000 * chance.randint(1, 99), [sample() for _ in range(30)])
            for number in range(count)]


def save(run, path, duration=10**10):
    profile = Profile(TYPES, time=run.time, duration=duration, period=10**7)
    mapping = profile.mapping("/srv/app", run.load_address, run.load_address + 0x1000, build_id="b1d")
    for stack, values, labels in run.samples:
        locations = [profile.location([(profile.function(name, f"{name}.c", 1), line) for name, line in lines],
                                      run.load_address + offset, mapping) for offset, lines in stack]
        profile.add(locations, *values, **labels)
    return profile.save(path)


def save_all(runs, folder):
    return [save(run, folder / f"{number}.pb.gz") for number, run in enumerate(runs)]


def stored(folder, paths):
    """A new database with these files, stored one by one, in two series."""
    folder.mkdir()
    profdb = embedded(folder)
    for path in paths:
        profdb.run("ingest", path, "--label", "service_name=app", "--label", f"host=h{sum(path.name.encode()) % 2}")
    return profdb


def assert_same_reports(left, left_sources, right, right_sources, same_profiles=True):
    for report in REPORTS:
        outputs = [profdb.run(*report, *sources).stdout
                   for profdb, sources in ((left, left_sources), (right, right_sources))]
        if not same_profiles:  # The count of profiles is all that may differ.
            outputs[0] = outputs[0].replace(b'"profiles":6', b'"profiles":1').replace(b"6 profiles", b"1 profile")
        assert outputs[0], report
        assert outputs[0] == outputs[1], report


def test_the_order_of_ingest_changes_no_report(tmp_path, seed):
    chance = random.Random(seed)
    paths = save_all(random_runs(chance), tmp_path)
    forward = stored(tmp_path / "forward", paths)
    shuffled = stored(tmp_path / "shuffled", [paths[-1], *chance.sample(paths[:-1], len(paths) - 1)])
    assert_same_reports(forward, ["app"], shuffled, ["app"])


def test_files_the_store_and_the_daemon_give_the_same_bytes(tmp_path, seed):
    paths = save_all(random_runs(random.Random(seed)), tmp_path)
    profdb = stored(tmp_path / "db", paths)
    assert_same_reports(profdb, paths, profdb, ["app"])
    with Daemon(tmp_path / "db") as daemon:
        assert_same_reports(profdb, paths, daemon, ["app"])


def test_the_merge_of_parts_equals_the_whole(tmp_path, seed):
    runs = random_runs(random.Random(seed))
    samples = [sample for run in runs for sample in run.samples]
    whole = save(runs[0]._replace(samples=samples), tmp_path / "whole.pb.gz", duration=len(runs) * 10**10)
    profdb = stored(tmp_path / "db", save_all(runs, tmp_path))
    assert_same_reports(profdb, ["app"], profdb, [whole], same_profiles=False)

    expected = collections.Counter()
    for stack, (_, cpu), _ in samples:
        names = [name for _, lines in stack for name, _ in reversed(lines or [("[app]", 0)])]
        expected[";".join(names) or "[no stack]"] += cpu
    lines = profdb.text("export", "app", "--format", "folded").splitlines()
    assert sorted(lines) == sorted(f"{stack} {cpu}" for stack, cpu in expected.items() if cpu)


def test_export_then_ingest_changes_no_report(tmp_path, seed):
    original = stored(tmp_path / "original", save_all(random_runs(random.Random(seed)), tmp_path))
    original.run("export", "app", "-o", tmp_path / "export.pb.gz")
    copy = stored(tmp_path / "copy", [tmp_path / "export.pb.gz"])
    assert_same_reports(original, ["app"], copy, ["app"], same_profiles=False)
