"""The views, filters, formulas, statistics and comparisons of `profdb scopes`, on trees worked out by hand."""

import csv
import io
from decimal import Decimal

import pytest

import hpctoolkit_writer as hpc
from hpctoolkit_writer import frame, line, loop
from pprof_writer import Profile
from scope_rows import columns, outline, top_rows

TOP_DOWN = [
    (0, "main", 25, 6),
    (1, "loop at a.c: 3", 20, 2),
    (2, "loop at a.c: 5", 18, 3),
    (3, "g", 15, 4),
    (4, "g", 11, 5),
    (5, "h", 6, 6),
    (6, "m.c: 31", 6, 6),
    (5, "a.c: 21", 5, 5),
    (4, "a.c: 21", 4, 4),
    (3, "a.c: 6", 3, 3),
    (2, "a.c: 4", 2, 2),
    (1, "h", 2, 2),
    (2, "m.c: 31", 2, 2),
    (1, "sq", 2, 2),
    (2, "a.c: 41", 2, 2),
    (1, "a.c: 2", 1, 1),
]


@pytest.fixture
def example(tmp_path):
    return hpc.write_xml(tmp_path / "example", hpc.example())


def test_a_folded_tree_shows_the_children_of_open_rows(profdb, example):
    def opened(*options):
        return outline(profdb.json("scopes", example, *options))

    assert opened("--open", "0") == opened("--open", "9.9") == TOP_DOWN[:1]
    assert opened("--open", "1.1", "--open", "1.3") == [TOP_DOWN[i] for i in (0, 1, 2, 10, 11, 13, 14, 15)]
    assert opened("--open", "0", "--nodecount", 2) == [row for row in TOP_DOWN if row[0] < 2]
    report = profdb.json("scopes", example, "--open", "1.2", "--hot-path")
    assert [row["name"] for row in report["rows"] if row.get("ends_hot_path")] == ["m.c: 31"]
    assert [row["has_children"] for row in report["rows"]] == [True, True, True, False, True, False]
    for wrong in (["--open", "1..2"], ["--open", "1.0"], ["--open", "1", "--depth", 2]):
        assert "--open" in profdb.error("scopes", example, *wrong, status=2)


def test_a_folded_bottom_up_view_goes_as_deep_as_it_is_opened(profdb, tmp_path):
    path = Profile().add("a;b;c;d;e;f;g", 9).add("a;b", 1).save(tmp_path / "a.pb.gz")
    report = profdb.json("scopes", path, "--view", "bottom-up", "--open", "1.1.1.1.1")
    assert [(row["depth"], row["name"]) for row in report["rows"][:7]] == [*enumerate("gfedcb"), (0, "b")]
    assert [row["name"] for row in report["rows"] if not row["has_children"]] == ["a"]


def test_top_down(profdb, example, tmp_path):
    assert outline(profdb.json("scopes", example)) == TOP_DOWN
    binary = profdb.json("scopes", hpc.write_binary(tmp_path / "binary", hpc.example()))
    assert outline(binary) == [(0, "<program root>", 25, 0), *((depth + 1, *rest) for depth, *rest in TOP_DOWN)]
    inlined = next(row for row in binary["rows"] if row["name"] == "sq")
    assert inlined == {"depth": 2, "kind": "procedure", "name": "sq", "module": "app", "file": "a.c", "line": 40,
                       "last_line": 40, "procedure": "main", "call_file": "a.c", "call_line": 8, "inlined": True,
                       "has_children": True, "exclusive": [2], "inclusive": [2]}


def test_hot_path_as_text(profdb, example):
    assert profdb.text("scopes", example, "--hot-path") == """\
Hot path in the top-down view of TIME in 1 profile

inclusive       %  exclusive       %  scope
       25  100.0%         25  100.0%  total
       25  100.0%          6   24.0%  main  (a.c: 1)
       20   80.0%          2    8.0%    loop at a.c: 3
       18   72.0%          3   12.0%      loop at a.c: 5
       15   60.0%          4   16.0%        g  (a.c: 20)  called at a.c: 7
       11   44.0%          5   20.0%          g  (a.c: 20)  called at a.c: 22
        6   24.0%          6   24.0%            h  (m.c: 30)  called at a.c: 23
        6   24.0%          6   24.0%              m.c: 31
"""


def test_bottom_up(profdb, example):
    report = profdb.json("scopes", example, "--view", "bottom-up")
    assert [(*values, row["line"]) for values, row in zip(outline(report), report["rows"])] == [
        (0, "g", 15, 9, 20), (1, "main", 15, 4, 7), (1, "g", 11, 5, 22), (2, "main", 11, 5, 7),
        (0, "h", 8, 8, 30), (1, "g", 6, 6, 23), (2, "g", 6, 6, 22), (3, "main", 6, 6, 7), (1, "main", 2, 2, 9),
        (0, "main", 25, 6, 1), (0, "sq", 2, 2, 40), (1, "main", 2, 2, 8)]
    hot = profdb.json("scopes", example, "--view", "bottom-up", "--hot-path")
    assert outline(hot) == [(0, "g", 15, 9), (1, "main", 15, 4)]


def test_flat(profdb, example):
    assert outline(profdb.json("scopes", example, "--view", "flat", "--sort", "source")) == [
        (0, "app", 25, 17), (1, "a.c", 25, 17),
        (2, "main", 25, 6), (3, "a.c: 2", 1, 1), (3, "loop at a.c: 3", 20, 2), (4, "a.c: 4", 2, 2),
        (4, "loop at a.c: 5", 18, 3), (5, "a.c: 6", 3, 3), (5, "g", 15, 0), (3, "sq", 2, 0), (3, "h", 2, 0),
        (2, "g", 15, 9), (3, "a.c: 21", 9, 9), (3, "g", 11, 0), (3, "h", 6, 0),
        (2, "sq", 2, 2), (3, "a.c: 41", 2, 2),
        (0, "libm.so", 8, 8), (1, "m.c", 8, 8), (2, "h", 8, 8), (3, "m.c: 31", 8, 8)]


def test_depth_kind_sort_and_limits(profdb, example):
    def rows(*options):
        return outline(profdb.json("scopes", example, *options))

    assert rows("--depth", "2") == [row for row in TOP_DOWN if row[0] < 2]
    assert rows("--kind", "loop") == [(0, "loop at a.c: 3", 20, 2), (0, "loop at a.c: 5", 18, 3)]
    assert rows("--kind", "loop", "--flat") == [(0, "loop at a.c: 5", 18, 3), (0, "loop at a.c: 3", 20, 2)]
    by_name = rows("--view", "flat", "--kind", "procedure", "--sort", "name")
    assert [row[1] for row in by_name] == ["g", "h", "main", "sq"]
    assert rows("--nodecount", "4") == TOP_DOWN[:4]
    assert rows("--nodefraction", "0.2") == [row for row in TOP_DOWN if row[2] >= 5]
    assert rows("--nodecount", "4", "--trim=false") == TOP_DOWN
    assert rows("--noinlines", "--kind", "procedure", "--view", "flat") == [
        (0, "main", 25, 8), (0, "g", 15, 9), (0, "h", 8, 8)]
    assert "12 smaller rows are hidden" in profdb.text("scopes", example, "--nodecount", "4")
    assert 'choose from "TIME"' in profdb.error("scopes", example, "--sort", "cycles", status=2)


@pytest.mark.parametrize("pattern, main, inner_loop", [
    ("self:g", 15, [(2, "loop at a.c: 5", 18, 12), (3, "h", 6, 6), (4, "m.c: 31", 6, 6), (3, "a.c: 21", 5, 5),
                    (3, "a.c: 21", 4, 4), (3, "a.c: 6", 3, 3)]),
    ("descendants:g", 6, [(2, "loop at a.c: 5", 18, 3), (3, "g", 15, 15), (3, "a.c: 6", 3, 3)]),
    ("all:g", 21, [(2, "loop at a.c: 5", 18, 18), (3, "a.c: 6", 3, 3)]),
])
def test_filter_modes(profdb, example, pattern, main, inner_loop):
    assert outline(profdb.json("scopes", example, "--filter", pattern)) == [
        (0, "main", 25, main), TOP_DOWN[1], *inner_loop, *TOP_DOWN[10:]]


def test_filtered_loop_leaves_its_lines_to_the_outer_one(profdb, example):
    rows = outline(profdb.json("scopes", example, "--filter", "self:loop*5", "--depth", "3"))
    assert rows[:5] == [(0, "main", 25, 6), (1, "loop at a.c: 3", 20, 5), (2, "g", 15, 4), (2, "a.c: 6", 3, 3),
                        (2, "a.c: 4", 2, 2)]


@pytest.mark.parametrize("glob, removed", [
    ("?", {"g", "h"}), ("[a-g]", {"g"}), ("[!g]", {"h"}), ("{g,s*}", {"g", "sq"}), (r"\[I\] sq", {"sq"}),
    ("mai", set()), ("MAIN", set()), (".*", set()), ("{h,{x,ma{i,u}n}}", {"h", "main"}),
])
def test_globs(profdb, example, glob, removed):
    report = profdb.json("scopes", example, "--filter", "self:" + glob, "--view", "flat", "--kind", "procedure")
    assert {row["name"] for row in report["rows"]} == {"main", "g", "h", "sq"} - removed


def test_cost_without_a_frame_stays_in_view(profdb, example):
    assert outline(profdb.json("scopes", example, "--filter", "all:main")) == [(0, "<outside any frame>", 25, 25)]
    assert b"100% of TIME is outside" in profdb.run("scopes", example, "--filter", "all:main", "--view", "flat").stderr
    assert b"matched no scope" in profdb.run("scopes", example, "--filter", "all:nothing").stderr


@pytest.mark.parametrize("options, message", [
    (["--filter", "g"], "self:GLOB"),
    (["--filter", "self:ab[c"], "position 3: [ has no ]"),
    (["--derive", "x=$0 + * 2"], "position 6"),
    (["--derive", "x=1 + $2"], "position 5: there is no such column"),
    (["--derive", "$0"], "NAME=FORMULA"),
    (["--derive", "TIME=1"], "already a column"),
    (["--base-scale", "2"], "needs --diff-base"),
    (["--kind", "loops"], "loop"),
])
def test_wrong_usage(profdb, example, options, message):
    assert message in profdb.error("scopes", example, *options, status=2)


def test_derived_columns_come_after_aggregation(profdb, example):
    report = profdb.json("scopes", example, "--view", "flat", "--kind", "procedure", "--derive", "share=100 * $1 / @1",
                         "--derive", "own=$1 / $0", "--derive", "twice=2 * ${TIME}", "--derive", "odd=sqrt(-$own)",
                         "--sort", "own")
    assert columns(report, "g") == {"TIME": 15, "share": 36, "own": Decimal("0.6"), "twice": 30, "odd": None}
    assert columns(report, "g", "exclusive")["twice"] == 18
    assert [row["name"] for row in report["rows"]] == ["h", "sq", "g", "main"]


@pytest.mark.parametrize("write", [hpc.write_xml, hpc.write_binary])
def test_statistics_count_idle_ranks(profdb, tmp_path, write):
    run = write(tmp_path / "run", [frame("main", 1, line(2, 10, 25, 5, 0, 0))],
                threads=[(0, 0), (1, 0), (1, 1), (2, 0), (3, 0)])
    profdb.run("ingest", run)
    for source in (run, "@1"):
        report = profdb.json("scopes", source, "--stats", "rank", "--derive", "cfvar=$stddev/$mean")
        assert {name: float(value) for name, value in columns(report, "main").items()} == pytest.approx({
            "TIME": 40, "TIME:min": 0, "TIME:mean": 10, "TIME:max": 30, "TIME:stddev": 12.247, "TIME:max/mean": 3,
            "cfvar": 1.2247}, rel=1e-4)
    busy = columns(profdb.json("scopes", '@1{rank=~"0|1"}', "--stats", "rank"), "main")
    assert (busy["TIME:mean"], busy["TIME:stddev"]) == (20, 10)
    assert profdb.json("scopes", "@1", "--stats", "rank,thread")["stats_count"] == 5
    assert "pod" in profdb.error("scopes", "@1", "--stats", "pod")


def test_statistics_come_after_aggregation(profdb, tmp_path):
    calls = [frame("f", 10, line(11, 10, 0), at=at) for at in (2, 3)]
    run = hpc.write_binary(tmp_path / "run", [frame("main", 1, *calls)], threads=[(0, 0), (1, 0)])
    found = columns(profdb.json("scopes", run, "--view", "bottom-up", "--stats", "rank"), "f")
    assert (found["TIME:max"], found["TIME:stddev"]) == (20, 10)


def test_statistics_over_a_series_label(profdb, tmp_path):
    for pod, stack, value in (("a", "main;f", 30), ("b", "main;f", 10), ("c", "main", 5)):
        profile = Profile().add(stack, value).save(tmp_path / f"{pod}.pb.gz")
        profdb.run("ingest", profile, "--label", "service_name=shop", "--label", f"pod={pod}")
    report = profdb.json("scopes", "shop", "--stats", "pod")
    assert [columns(report, name)["cpu:min"] for name in ("main", "f")] == [5, 0]
    assert columns(report, "f")["cpu:max/mean"] == Decimal("2.25")


def test_two_runs_side_by_side(profdb, example, tmp_path):
    larger = hpc.write_binary(tmp_path / "larger", hpc.example(scale=10))
    options = ("--diff-base", example, "--view", "flat", "--kind", "loop")
    assert columns(profdb.json("scopes", larger, *options), "loop at a.c: 3", "exclusive") == {
        "TIME": 18, "TIME:base": 2, "TIME:new": 20}
    scaled = profdb.json("scopes", larger, *options, "--base-scale", "3/2")
    assert outline(scaled) == [(0, "loop at a.c: 5", -9, -1.5), (0, "loop at a.c: 3", 8, 17)]
    assert [metric["total"] for metric in scaled["metrics"]] == [5.5, 37.5, 43]


def test_runs_match_although_the_build_moved(profdb, tmp_path):
    def run(name, start, cost):
        main = frame("main", start, loop(5, line(6, cost)), file=f"/{name}/a.c", module=f"/{name}/app")
        return hpc.write_binary(tmp_path / name, [main])

    report = profdb.json("scopes", run("new", 2, 30), "--diff-base", run("old", 1, 10), "--view", "flat")
    assert outline(report) == [(0, "/new/app", 20, 20), (1, "/new/a.c", 20, 20), (2, "main", 20, 20),
                               (3, "loop at a.c: 5", 20, 20), (4, "a.c: 6", 20, 20)]


def test_a_pprof_profile_has_frames_call_lines_and_lines(profdb, tmp_path):
    profile = Profile().add("main:3;f:7+inner:9", 10, file="x.go").add("main:3;f:8", 4, file="x.go").add("", 1)
    report = profdb.json("scopes", profile.save(tmp_path / "cpu.pb.gz"))
    assert [(*values, row["call_line"], row["inlined"]) for values, row in zip(outline(report), report["rows"])] == [
        (0, "main", 14, 0, 0, False), (1, "f", 14, 4, 3, False), (2, "inner", 10, 10, 7, True),
        (3, "x.go: 9", 10, 10, 0, False), (2, "x.go: 8", 4, 4, 0, False), (0, "<outside any frame>", 1, 1, 0, False)]


def test_other_reports_see_frames_with_lines(profdb, tmp_path):
    run = hpc.write_binary(tmp_path / "run", hpc.example())
    assert top_rows(profdb, run) == {"g": (9, 15), "h": (8, 8), "main": (6, 25), "sq": (2, 2)}
    lines = top_rows(profdb, run, "--granularity", "lines")
    assert (lines["main a.c:7"], lines["g a.c:21"], lines["main a.c:8"]) == ((0, 15), (9, 9), (0, 2))
    assert sorted(profdb.text("export", run, "--format", "folded").splitlines()) == [
        "main 6", "main;g 4", "main;g;g 5", "main;g;g;h 6", "main;h 2", "main;sq 2"]
    assert outline(profdb.json("scopes", run, "--focus", "^sq$", "--kind", "procedure")) == [
        (0, "sq", 2, 2), (0, "main", 2, 0)]


def test_csv_keeps_names_as_text(profdb, tmp_path):
    run = hpc.write_xml(tmp_path / "run", [frame('=HYPERLINK("x","y")', 1, line(2, 0.25), line(3, 0.75))], "+T (sec)")
    rows = list(csv.DictReader(io.StringIO(profdb.text("scopes", run, "--format", "csv", "--derive", "minus=-$0"))))
    assert rows[0]["name"] == "'=HYPERLINK(\"x\",\"y\")"
    assert [rows[1][title] for title in ("'+T (sec) (E)", "'+T (sec) (E) %", "minus (I)")] == ["0.75", "75", "-0.75"]


def test_the_daemon_gives_the_same_bytes(profdb, daemon, example):
    daemon.run("ingest", example)
    for options in (["--view", "flat", "--filter", "self:g"], ["--format", "csv", "--derive", "x=$1/$0"], ["--json"]):
        assert daemon.text("scopes", "@1", *options) == profdb.text("scopes", example, *options)


def test_a_kind_that_the_view_lacks_points_to_the_flat_view(profdb, example):
    assert b"try --view flat" in profdb.run("scopes", example, "--kind", "module").stderr
    assert not profdb.run("scopes", example, "--kind", "module", "--view", "flat").stderr
