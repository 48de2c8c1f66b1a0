"""Random profiles with random options, through `profdb pprof` and `go tool pprof`.

The cases steer around pprof's known defects, which test_pprof_defects.py covers, and around the places where its
order is arbitrary. For a wider run, name the seeds: DIFFERENTIAL_SEEDS=0:5000. A few in a thousand then fail over a
tie at the node limit of a call tree, or over a callee of weight 0, which pprof's callgrind file leaves unnamed."""

import os
import random
import re
import subprocess

import pytest

from harness import environment, tool
from pprof_defects import with_absolute_calls
from pprof_writer import Profile, field

SEEDS = range(*map(int, os.environ.get("DIFFERENTIAL_SEEDS", "0:150").split(":")))

NAMES = ["main.main", "main.run", "main.(*T).Get", "main.Map[...].Put", "x.org/a/v2/pkg.F", "x.org/a/pkg.F.func1",
         "java.util.Map.get(int)", "app.Main$1.<init>", "a::b::Foo::bar<int>(x)", "(anonymous namespace)::Foo::~Foo",
         "std::sort", "malloc", "runtime.mallocgc", 'say "hi"', "back\\slash", "naïve"]
FILES = ["/src/app/main.go", "/src/app/./util/../lib.go", "/proc/self/cwd/./x.cc", "lib//y.h", "Main.java", ""]
PATTERNS = ["main", "Foo|sort", "pkg", "^ma", "[.]go$", "(?i)MAP", "libc", "run", "nothing", "a" * 90 + "|main"]
TAG_PATTERNS = ["route=/a", "route=a,b", "/a,tenant:x", "tenant", "bytes=1kb:", "bytes=:4kb", "64b:1mb", "n=2:5",
                "3", "wait=1ms:2s", "bytes=1024"]
UNITS = ["nanoseconds", "microseconds", "bytes", "kilobytes", "count", "objects"]
COARSER_UNITS = {"nanoseconds": "microseconds", "bytes": "kilobytes"}
REPORTS = ["-top"] * 4 + ["-tree"] * 3 + ["-dot"] * 6 + ["-peek=main|Foo", "-callgrind", "-traces", "-tags", "-raw"]


class Case:
    """The files and the command line of one seed."""

    def __init__(self, seed, folder):
        self.random = random.Random(seed)
        self.report = self.random.choice(REPORTS)
        self.flags = self.choose_flags()
        self.base_flag = self.random.choice(["", "", "", "-base", "-diff_base"])
        self.is_signed = self.maybe(0.15)
        self.units = self.random.choice(UNITS + ["kilogcu"] * (self.report != "-callgrind"))
        self.is_tiny = self.report == "-top" and self.maybe(0.5)
        self.mixes_units = not self.is_tiny and self.maybe(0.3)
        self.has_mappings = self.maybe(0.85)
        self.has_times = self.maybe(0.5)
        self.drop_frames = "malloc|runtime.*" if self.maybe(0.1) and self.report != "-raw" else ""
        self.locations = self.choose_locations()
        self.stacks = [self.choose_stack() for _ in range(self.random.randint(1, 30))]

        files = [self.make_profile(index).save(folder / f"{index}.pb.gz") for index in range(3)]
        if self.base_flag:
            may_normalize = not self.mixes_units and not self.is_tiny
            self.flags += [f"{self.base_flag}={files.pop()}"] + ["-normalize"] * (may_normalize and self.maybe(0.4))
        # pprof's entropy order is not a number where weights are negative, so nothing may depend on it there.
        self.is_unordered = self.report == "-dot" and (self.is_signed or bool(self.base_flag))
        self.flags += ["-trim=false"] * self.is_unordered
        self.words = [self.report, "-symbolize=none", *self.flags, *files[:self.random.randint(1, len(files))]]

    def maybe(self, chance):
        return self.random.random() < chance

    def has(self, *flags):
        return any(flag.partition("=")[0] in flags for flag in self.flags)

    def choose_flags(self):
        if self.report == "-raw":
            return []  # After a filter, pprof's dump still holds the locations that fell out of use.
        pick = self.random.choice
        chances = [
            (0.5, pick(["-lines", "-files", "-filefunctions", "-addresses"])),
            (0.5, f"-nodecount={pick([0, 1, 2, 3, 5, 8, 13])}"),
            (0.5, f"-nodefraction={pick([0, 0.02, 0.1, 0.2, 0.4, 2])}"),
            (0.4, f"-edgefraction={pick([0, 0.02, 0.1, 0.3])}"),
            (0.15, f"-unit={pick(['ms', 'seconds', 'kb', 'MB', 'auto', 'widgets'])}"),
            (0.1, f"-divide_by={pick([0.5, 3, 1000])}"),
            (0.15, f"-sample_index={pick([0, 1, 'events'])}"),
            (0.1, pick(["-trim_path=/src", "-source_path=/home/me/app", "-trim_path=/nowhere:/src/app/"])),
            *((0.2, flag) for flag in ["-cum", "-call_tree", "-drop_negative"]),
            *((0.1, flag) for flag in ["-noinlines", "-showcolumns", "-mean", "-compact_labels", "-trim=false",
                                       "-relative_percentages"]),
            *((0.07, f"-{name}={pick(PATTERNS)}") for name in ["focus", "ignore", "hide", "show", "show_from",
                                                               "prune_from"]),
            *((0.07, f"-{name}={pick(TAG_PATTERNS)}") for name in ["tagfocus", "tagignore"]),
            *((0.05, f"-{name}={pick(['route', 'bytes|tenant'])}") for name in ["tagshow", "taghide"]),
            *((0.05, f"-{name}={pick(['route', 'tenant,bytes', 'wait,n'])}") for name in ["tagroot", "tagleaf"]),
        ]
        # In callgrind's format, pprof leaves out the name of a callee that it has dropped.
        avoided = "-drop_negative" if self.report == "-callgrind" else None
        return [flag for chance, flag in chances if self.maybe(chance) and flag != avoided]

    def choose_locations(self):
        """Each is a mapping's index, an offset, and lines of (function, line, column)."""
        # pprof cuts inlined frames in the wrong places, and splits a file by start line and binary.
        may_inline = not self.has("-show_from", "-prune_from") and not self.drop_frames
        by_file = self.has("-files")
        functions = [(name, self.random.choice(FILES), 0 if by_file else self.random.randint(0, 3))
                     for name in self.random.sample(NAMES, self.random.randint(2, len(NAMES)))]
        locations = []
        for index in range(self.random.randint(2, 25)):
            depth = self.random.choice([0, 1, 1, 1, 1, 1, 2, 2, 3] if may_inline else [0, 1, 1, 1, 1])
            lines = [(self.random.choice(functions), line, line % 3) for line in self.random.choices(range(9), k=depth)]
            locations.append((0 if by_file else self.random.randint(0, 1), 16 * index + 8, lines))
        return locations

    def choose_stack(self):
        if self.report == "-callgrind" and self.has("-call_tree"):
            # Recursion would give nodes that are equal in every way, and so numbered arbitrarily.
            plain = [location for location in self.locations if len(location[2]) < 2]
            return self.random.sample(plain, self.random.randint(0, min(len(plain), 5)))
        stack = self.random.choices(self.locations, k=self.random.choice([0, 1, 2, 3, 3, 4, 5, 6, 8, 12]))
        return self.locations[:self.random.randint(0, 2)] + stack

    def choose_labels(self):
        pick = self.random.choice
        chances = {
            "route": (0.4, pick(["/a", "/b", "/c", ["/b", "/a"]])),
            "tenant": (0.3, pick("xyz")),
            "bytes": (0.5, pick([16, 48, 512, 1024, 3000, 4096, 70000, 1 << 20, 5 << 20])),
            "wait": (0.1, (pick([500, 2000, 3000000]), "microseconds")),
            "n": (0.1, pick([1, 3, 7, [2, 9]])),
        }
        return {key: value for key, (chance, value) in chances.items() if self.maybe(chance)}

    def choose_values(self):
        """Large and irregular, so that sums seldom tie or cancel; but top has one order even when they do."""
        sizes = [self.random.randint(10**5, 10**self.random.choice([6, 7, 7, 7, 9])) // scale for scale in (1000, 1)]
        sizes = [size % 3 for size in sizes] if self.is_tiny else sizes
        return [-size if self.is_signed and self.maybe(0.3) else size for size in sizes]

    def make_profile(self, index):
        unit = COARSER_UNITS.get(self.units, self.units) if self.mixes_units and index == 1 else self.units
        profile = Profile([("events", "count"), ("cost", unit)], period=index + 1,
                          time=self.has_times * (1700000000 - index) * 10**9, duration=self.maybe(0.7) * 10**10)
        profile.set(7, self.drop_frames)
        if self.maybe(0.2):
            profile.body += field(13, profile.string(f"comment {index}")) + field(13, profile.string("# hidden"))
        starts = [0x400000 + index * 0x100000, 0x7f0000000000 - index * 0x100000]
        mappings = [profile.mapping("/bin/app", starts[0], starts[0] + 0x2000, build_id="abc123"),
                    profile.mapping("/lib/libc.so", starts[1], starts[1] + 0x3000)] if self.has_mappings else [0, 0]
        for stack in self.random.choices(self.stacks, k=self.random.randint(1, 40)):
            ids = [profile.location([(profile.function(*function), *place) for function, *place in lines],
                                    starts[mapping] + offset, mappings[mapping]) for mapping, offset, lines in stack]
            profile.add(ids, *self.choose_values(), **self.choose_labels())
        return profile

    def comparable(self, text):
        has_equal_names = self.report == "-dot" and self.has("-call_tree")
        return without_node_order(text) if self.is_unordered or has_equal_names else text


def without_node_order(dot):
    """Names each node by its label, and sorts the lines."""
    labels = dict(re.findall(r'^N(\d+) \[label="(.*)" id=', dot, re.MULTILINE))
    return sorted(re.sub(r"\b(?:N+|node)(\d+)", lambda id: labels.get(id[1], "none"), dot).splitlines())


@pytest.fixture(scope="module")
def pprof():
    """The program behind `go tool pprof`, which starts faster by itself."""
    return subprocess.run([tool("go"), "tool", "-n", "pprof"], env=environment(CGO_ENABLED="0"), capture_output=True,
                          text=True, check=True).stdout.strip()


@pytest.mark.parametrize("seed", SEEDS)
def test_same_as_pprof(profdb, pprof, tmp_path, seed):
    case = Case(seed, tmp_path)

    def ask_pprof():
        done = subprocess.run([pprof, *case.words], env=environment(), capture_output=True, text=True, check=False)
        return done.returncode != 0, with_absolute_calls(done.stdout) if case.report == "-callgrind" else done.stdout

    has_failed, expected = ask_pprof()
    if has_failed:
        assert "no matches found" in profdb.error("pprof", *case.words)
        return
    actual = case.comparable(profdb.text("pprof", *case.words))
    # Between nodes of equal name and weight, pprof follows the order of a hash table.
    for _ in range(30):
        if actual == case.comparable(expected):
            break
        expected = ask_pprof()[1]
    assert actual == case.comparable(expected), " ".join(map(str, case.words))
