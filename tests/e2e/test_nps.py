"""NetBeans snapshots, and the flattening options that every report takes."""

import gzip
import struct

import pytest

import hpctoolkit_writer as hpc
import nps_writer as nps
from harness import count, is_created
from pprof_writer import Profile
from scope_rows import columns, outline, top_rows

MAIN, WALK, COPY, LEAF, WRITE = dict.fromkeys(node[1] for node in nps.EXAMPLE)
CALIBRATED = ("--drop-class", "lib.**", "--calibration", "wall=2,3,1000000", "--calibration", "cpu=1,2,1000000")
MARKS = ("--mark", "A=walk", "--mark", "B=write")


@pytest.fixture
def example(tmp_path):
    return nps.write(tmp_path / "example.nps", ("main", nps.EXAMPLE))


def selves(profdb, *arguments):
    return {name: flat for name, (flat, _) in top_rows(profdb, *arguments).items()}


def test_self_total_and_invocations_on_both_clocks(profdb, example):
    report = profdb.json("scopes", example, "--view", "bottom-up", "--all-metrics")
    assert [(metric["name"], metric["unit"], metric["total"]) for metric in report["metrics"]] == [
        ("wall", "microseconds", 1000), ("cpu", "microseconds", 700), ("calls", "count", 42)]
    assert columns(report, WALK, "exclusive") == {"wall": 600, "cpu": 450, "calls": 6}
    assert top_rows(profdb, example)[WALK] == (600, 900)
    assert top_rows(profdb, example, "--metric", "cpu")[WALK] == (450, 620)
    text = profdb.text("scopes", example, "--view", "bottom-up", "--metric", "wall", "--metric", "cpu")
    assert f"900us 90.0% 600us 60.0% 620us 88.6% 450us 64.3% {WALK}" in " ".join(text.split())
    assert columns(profdb.json("scopes", example, "--view", "bottom-up", "--derive", "each=$wall/$calls"), WALK,
                   "exclusive")["each"] == 100


def test_classes_and_packages(profdb, example):
    def rows(granularity, metric):
        return top_rows(profdb, example, "--granularity", granularity, "--metric", metric)

    assert (rows("classes", "wall")["app.Tree"], rows("classes", "calls")["app.Tree"][0]) == ((630, 900), 26)
    assert rows("packages", "wall") == {"app": (730, 1000), "app.io": (150, 150), "lib": (120, 150)}
    assert [rows("packages", "calls")[name][0] for name in ("app", "app.io")] == [27, 5]
    assert outline(profdb.json("scopes", example, "--granularity", "packages")) == [
        (0, "app", 1000, 700), (1, "app.io", 150, 150), (1, "lib", 150, 120), (2, "app", 30, 30)]


def test_overloads_are_apart_only_as_methods(profdb, tmp_path):
    path = nps.write(tmp_path / "a.nps", ("main", [(0, "Top.f(I)V", 1, 3, 0), (1, "Top.f(J)V", 1, 4, 0)]))
    assert top_rows(profdb, path) == {"Top.f": (7, 7)}
    assert top_rows(profdb, path, "--granularity", "methods") == {"Top.f(I)V": (3, 7), "Top.f(J)V": (4, 4)}
    assert top_rows(profdb, path, "--granularity", "packages") == {"<unnamed package>": (7, 7)}


@pytest.mark.parametrize("options, expected", [
    (["--drop-class", "lib.**"], {MAIN: 100, WALK: 720, LEAF: 30, WRITE: 150}),
    (["--drop-class", "app.Main"], {WALK: 600, COPY: 120, LEAF: 30, WRITE: 150}),
    (["--keep-class", "app.*"], {MAIN: 100, WALK: 870, LEAF: 30}),
    (["--keep-class", "app.io., lib.Util"], {COPY: 150, WRITE: 150}),
    (["--keep-class", "app.**", "--drop-class", "app.Tree"], {MAIN: 850, WRITE: 150}),
    ([*MARKS, "--accept-mark", "A"], {WALK: 750, COPY: 120, LEAF: 30}),
    ([*MARKS, "--accept-mark", "B"], {WRITE: 150}),
    ([*MARKS, "--accept-mark", "default,B"], {MAIN: 850, WRITE: 150}),
    (CALIBRATED, {MAIN: 92, WALK: 571, WRITE: 140}),
    ([*CALIBRATED, "--metric", "cpu"], {MAIN: 75, WALK: 456, WRITE: 55}),
    (["--drop-class", "lib.**", "--metric", "calls"], {MAIN: 1, WALK: 6, LEAF: 20, WRITE: 5}),
    (["--calibration", "wall=0,0,3000000"], {MAIN: 33, WALK: 200, COPY: 40, LEAF: 10, WRITE: 50}),
])
def test_flattening(profdb, example, options, expected):
    profdb.run("ingest", example)
    for source in (example, "@1"):
        assert selves(profdb, source, *options) == expected
        report = profdb.json("scopes", source, "--view", "flat", "--kind", "procedure", *options)
        assert {row["name"]: row["exclusive"][0] for row in report["rows"]} == expected
        assert report["metrics"][0]["total"] == sum(expected.values())


def test_time_is_clamped_once_for_each_method(profdb, tmp_path):
    nodes = [(0, "A.f", 10, 5, 0), (0, "A.g", 1, 1, 0), (1, "A.f", 1, 30, 0)]
    path = nps.write(tmp_path / "a.nps", ("main", nodes))
    assert top_rows(profdb, path, "--calibration", "wall=2,0,1000000") == {"A.f": (13, 13), "A.g": (0, 13)}


def test_each_run_of_a_comparison_is_calibrated(profdb, example, tmp_path):
    slower = nps.write(tmp_path / "slower.nps", ("main", [*nps.EXAMPLE[:4], (4, LEAF, 20, 90, 10), nps.EXAMPLE[5]]))
    report = profdb.json("scopes", slower, "--diff-base", example, "--view", "flat", "--kind", "procedure", *CALIBRATED)
    assert columns(report, LEAF, "exclusive") == {"wall": 50, "wall:base": 0, "wall:new": 50}
    assert columns(report, WALK, "exclusive") == {"wall": 0, "wall:base": 571, "wall:new": 571}


def test_lambdas_match_from_run_to_run(profdb, tmp_path):
    old, new = (nps.write(tmp_path / f"{cost}.nps", ("main", [(0, f"A$$Lambda${cost}/0x7f{cost}.run", 1, cost, 0)]))
                for cost in (10, 15))
    assert outline(profdb.json("scopes", new, "--diff-base", old)) == [(0, "A$$Lambda.run", 5, 5)]


def test_flattening_works_on_other_formats(profdb, tmp_path):
    profile = Profile().add("app.A.f:1+lib.B.g:2+app.A.h:3", 5).add("app.A.f:1+lib.B.g:4", 7).add("lib.B.g", 9)
    assert top_rows(profdb, profile.save(tmp_path / "cpu.pb.gz"), "--drop-class", "lib.*") == {
        "app.A.f": (7, 12), "app.A.h": (5, 5)}
    run = hpc.write_binary(tmp_path / "run", hpc.example())
    options = ("--mark", "math=^h$", "--accept-mark", "default")
    assert top_rows(profdb, run, *options) == {"main": (8, 25), "g": (15, 15), "sq": (2, 2)}
    assert columns(profdb.json("scopes", run, *options), "a.c: 23") == {"TIME": 6}
    assert "no metric calls" in profdb.error("top", tmp_path / "cpu.pb.gz", "--calibration", "cpu=1,1,1000")


@pytest.mark.parametrize("options, message", [
    (["--accept-mark", "db"], "no --mark is named db"),
    (["--mark", "db"], "NAME=RE"),
    (["--calibration", "wall=1,2"], "INNER,OUTER,RATE"),
    (["--calibration", "wall=1,2,0"], "INNER,OUTER,RATE"),
    (["--calibration", "calls=1,2,3"], "not a time"),
])
def test_wrong_usage(profdb, example, options, message):
    assert message in profdb.error("top", example, *options, status=2)


def test_threads_names_and_settings(profdb, tmp_path):
    settings = (b"#x\r\nprofiler.settings.instrumentation.filter.TYPE=10\r\n"
                b"profiler.settings.instrumentation.filter.VALUE=caf\\u00e9.**\r\n"
                b"profiler.settings.jvm.args=-Dsecret\r\n")
    path = nps.write(tmp_path / "a.nps", ("go \U0001F680", [(0, "A.é\0", 1, 9, 0)]), ("pool", [(0, "A.f", 1, 3, 0)]),
                     ("pool", []), settings=settings, comment="before the fix")
    packed = tmp_path / "a.bin"
    packed.write_bytes(gzip.compress(path.read_bytes()))
    profdb.run("ingest", packed)
    assert profdb.json("ls")["profiles"][0]["time"] == "2023-11-14T22:13:20Z"
    assert top_rows(profdb, '@1{thread="go \U0001F680"}') == {"A.é\0": (9, 9)}
    assert profdb.json("scopes", "@1", "--stats", "thread,thread_id")["stats_count"] == 3
    text = profdb.text("top", "@1")
    assert "before the fix" in text and "--keep-class 'café.**'" in text and "secret" not in text


def with_first_offset(offset):
    data = bytearray(nps.body([("main", nps.EXAMPLE)]))
    root = data.rindex(b"main") + len("main") + 5
    data[root + nps.NODE_SIZE:root + nps.NODE_SIZE + 3] = offset.to_bytes(3, "big")
    return nps.container(bytes(data))


WHOLE = nps.container(nps.body([("main", nps.EXAMPLE)]))


@pytest.mark.parametrize("data, message", [
    (nps.container(b"", kind=4), "memory allocations snapshot"),
    (nps.container(b"", kind=64), "type 64"),
    (b"NPSS\2" + gzip.compress(b"dumps"), ".npss"),
    (WHOLE[:60], "cut short"),
    (WHOLE[:-1], "cut short"),
    (WHOLE[:40] + bytes(8) + WHOLE[48:], "the snapshot's body"),
    (WHOLE[:20] + struct.pack(">i", 2**31 - 1) + WHOLE[24:], "cannot inflate"),
    (with_first_offset(0), "cycle"),
    (with_first_offset(5000), "outside the tree"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_refusals(profdb, tmp_path, data, message):
    path = tmp_path / "bad.nps"
    path.write_bytes(data)
    error = profdb.error("ingest", path)
    assert "bad.nps" in error and message in error
    assert not is_created(tmp_path) or count(tmp_path, "profiles") == 0


def test_a_deep_tree_passes_through_every_view(profdb, tmp_path):
    depth = 50_000
    path = nps.write(tmp_path / "deep.nps", ("main", [(level, f"C{level % 2}.f", 1, 2, 1) for level in range(depth)]))
    profdb.run("ingest", path)
    assert top_rows(profdb, "@1") == {"C0.f": (depth, 2 * depth), "C1.f": (depth, 2 * depth - 2)}
    assert selves(profdb, "@1", "--drop-class", "C1", "--calibration", "wall=1,0,1000000") == {"C0.f": depth}
    assert len(profdb.text("scopes", "@1", "--trim=false")) < 200 * depth
    for options in (["--view", "flat"], ["--view", "bottom-up"], ["--view", "bottom-up", "--hot-path"],
                    ["--filter", "self:C1*", "--depth", "1", "--stats", "thread"]):
        assert columns(profdb.json("scopes", "@1", *options), "C0.f")["wall"] == 2 * depth
    assert "too large" in profdb.error("scopes", "@1", "--view", "bottom-up", "--depth", depth)
