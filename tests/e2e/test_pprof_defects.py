"""Where pprof is wrong, profdb gives the sound result. Each expectation is worked out from the input."""

import subprocess

from harness import go_pprof, tool
from pprof_writer import Profile


def rows(profdb, *words):
    return {row["name"]: (row["flat"], row["cum"]) for row in profdb.json("top", "--trim=false", *words)["rows"]}


def test_a_zero_label_survives_an_export(profdb, tmp_path):
    path = Profile().add("main", 5, retries=(0, "count")).save(tmp_path / "p.pb.gz")
    profdb.run("pprof", "-proto", "-output=saved.pb.gz", path)
    assert b"retries:  0" in go_pprof("-traces", tmp_path / "saved.pb.gz")


def test_converting_a_unit_keeps_samples_with_other_values(profdb, tmp_path):
    def save(unit, name):
        profile = Profile([("calls", "count"), ("time", unit)], period_type=("time", "nanoseconds"))
        return profile.add(name, 7, 0).save(tmp_path / f"{name}.pb.gz")

    files = save("milliseconds", "coarse"), save("nanoseconds", "fine")
    assert rows(profdb, "--metric", "calls", *files) == {"coarse": (7, 7), "fine": (7, 7)}


def test_normalizing_keeps_samples_with_other_values(profdb, tmp_path):
    types = [("calls", "count"), ("time", "nanoseconds")]
    new = Profile(types).add("idle", 3, 0).add("busy", 1, 10).save(tmp_path / "new.pb.gz")
    base = Profile(types).add("busy", 4, 20).save(tmp_path / "base.pb.gz")
    assert rows(profdb, "--metric", "calls", "--normalize", "--base", base, new) == {"idle": (3, 3), "busy": (-3, -3)}


def test_merging_tells_the_columns_of_inlined_lines_apart(profdb, tmp_path):
    def save(column):
        profile = Profile()
        lines = [(profile.function("inner", "a.go"), 5, column), (profile.function("outer", "a.go"), 9, 1)]
        return profile.add([profile.location(lines)], column).save(tmp_path / f"{column}.pb.gz")

    assert rows(profdb, "--granularity", "lines", "--showcolumns", save(2), save(30)) == {
        "inner a.go:5:30": (30, 30), "inner a.go:5:2": (2, 2), "outer a.go:9:1": (0, 32)}


def test_an_input_without_a_time_does_not_erase_the_time(profdb, tmp_path):
    files = [Profile(time=days * 86400 * 10**9).add("main", 1).save(tmp_path / f"{days}.pb.gz") for days in (2, 0, 5)]
    assert "Time: 1970-01-03 00:00:00 UTC\n" in profdb.text("pprof", "-top", *files)


def test_show_from_cuts_a_stack_once(profdb, tmp_path):
    path = Profile().add("main;f;g+f;leaf", 4).save(tmp_path / "p.pb.gz")
    assert rows(profdb, "--show-from", "^f$", path) == {"leaf": (4, 4), "f": (0, 4), "g": (0, 4)}


def test_prune_from_cuts_a_stack_once(profdb, tmp_path):
    path = Profile().add("main;f+g;f;leaf", 4).save(tmp_path / "p.pb.gz")
    assert rows(profdb, "--prune-from", "^f$", path) == {"f": (4, 4), "g": (0, 4), "main": (0, 4)}


def test_drop_frames_cuts_a_stack_once(profdb, tmp_path):
    path = Profile().set(7, "drop").add("start+drop+inner;main;drop;leaf", 4).save(tmp_path / "p.pb.gz")
    assert rows(profdb, path) == {"start": (4, 4)}


def test_a_file_is_one_row(profdb, tmp_path):
    profile = Profile()
    for index, binary in enumerate(["/bin/app", "/lib/libx.so"], 1):
        mapping = profile.mapping(binary, index << 20, (index << 20) + 4096)
        function = profile.function(f"f{index}", "util.h", start_line=10 * index)
        profile.add([profile.location([(function, 10 * index)], index << 20, mapping)], index)
    listed = profdb.json("top", "--granularity", "files", profile.save(tmp_path / "p.pb.gz"))["rows"]
    assert [(row["name"], row["flat"]) for row in listed] == [("util.h", 3)]


def test_callgrind_calls_name_their_targets_absolutely(profdb, tmp_path):
    profile = Profile([("cost", "count")])
    caller, callee = (profile.location([(profile.function(name, "a.c"), line)], address)
                      for name, line, address in [("caller", 3, 0x401000), ("callee", 8, 0x401040)])
    text = profdb.text("pprof", "-callgrind", profile.add([caller, callee], 6).save(tmp_path / "p.pb.gz"))
    assert text.endswith("fn=(2) caller\n-64 3 0\ncfl=(1)\ncfn=(1)\ncalls=0 0x401040 8\n* * 6\n")


def test_a_quote_in_a_tag_is_escaped(profdb, tmp_path):
    dot = profdb.run("graph", Profile().add("main", 1, query='say "hi"').save(tmp_path / "p.pb.gz")).stdout
    assert rb'label = "query:say \"hi\""' in dot
    subprocess.run([tool("dot"), "-Tcanon"], input=dot, capture_output=True, check=True)


def test_file_names_are_trimmed_once(profdb, tmp_path):
    profile = Profile().add("main;big", 1000, file="/ci/app/cmd/app/main.go").add("main;tiny", 1, file="/ci/app/t.go")
    path = profile.save(tmp_path / "p.pb.gz")
    listed = profdb.json("top", "--granularity", "filefunctions", "--source-path", "/home/me/app", path)["rows"]
    assert [row["name"] for row in listed] == ["big cmd/app/main.go", "main cmd/app/main.go"]
