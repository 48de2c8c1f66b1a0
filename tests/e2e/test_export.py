"""export, traces and tags, against worked examples and `go tool pprof`."""

import gzip
import json
import re
import subprocess

import pytest

from harness import FIXTURES, corpus, corpus_cases, environment, go_pprof, tool
from pprof_writer import Profile

PPROF = FIXTURES / "pprof"
CPU = [PPROF / "shop-cpu-a.pb.gz", PPROF / "shop-cpu-b.pb.gz"]
RULE = "-----------+" + "-" * 55 + "\n"
HOSTILE = [b"q\"uo'te\\", b"<script>]]>", b"two\nlines 5\r", b"\x1b[31mred\x00", b"\xff\xfe"]


def reference(*arguments):
    return go_pprof("-symbolize=none", *arguments).decode(errors="replace")


def export(profdb, *arguments, name="export.pb.gz"):
    profdb.run("export", *arguments, "-o", profdb.folder / name)
    return profdb.folder / name


def stacks_file(path, stacks):
    """Each stack is a tuple of names, which may hold any bytes."""
    profile = Profile([("samples", "count")])
    for names, value in stacks.items():
        profile.add([profile.location([(profile.function(name, system_name=""), 0)]) for name in names], value)
    return profile.save(path)


@pytest.fixture
def rich(tmp_path):
    """A profile with one of everything."""
    profile = Profile([("samples", "count"), ("cpu", "nanoseconds")], time=1_700_000_000_123_450_000,
                      duration=90_001_500_000, period=10)
    profile.set(13, "hello").set(13, "#hidden").set(14, "samples").set(15, "https://example.com/doc")
    main, library = profile.mapping("/bin/a", 0x1000, 0x5000, 0x10, "abc"), profile.mapping("/b.so", 0x10000, 0x50000)
    inner, outer = profile.function("f", "a.c", 3, "_Zf"), profile.function("g")
    inlined, bare = profile.location([(inner, 4, 2), (outer, 5)], 0x1100, main), profile.location([], 0x10010, library)
    profile.add([inlined, bare], 1, 2_000_000, route=["x", "y"], size=[(5, "bytes"), (0, "bytes")], request=2048,
                a_very_long_key="é")
    profile.add([], 1, 5).add([inlined], 0, 9, wait=(1500, "milliseconds")).add([bare], -3, -7, route="x")
    return profile.save(tmp_path / "rich.pb.gz")


@pytest.mark.parametrize("options", [["-raw"], ["-raw", "-noinlines"], ["-comments"], ["-tags"], ["-traces"],
                                     ["-traces", "-lines", "-mean", "-sample_index=1"],
                                     ["-tags", "-unit=ms", "-divide_by=2", "-sample_index=cpu"]], ids=" ".join)
def test_text_is_pprofs(profdb, rich, options):
    assert profdb.text("pprof", "-symbolize=none", *options, rich) == reference(*options, rich)


def test_raw_numbers_a_merge_as_pprof_does(profdb):
    assert profdb.text("pprof", "-symbolize=none", "-raw", *CPU) == reference("-raw", *CPU)


def test_traces_are_pprofs_merged_samples_in_another_order(profdb):
    assert sorted(profdb.text("traces", *CPU).split(RULE)) == sorted(reference("-traces", *CPU).split(RULE))


def test_traces_and_tags_as_json(profdb, tmp_path):
    profile = Profile().add("main;z", 4, route="/b").add("main;f+g", 1, route="/a", size=(1025, "bytes"))
    path = profile.add("main;z", 2, route="/b").add("", 8, size=(1026, "bytes")).save(tmp_path / "a.pb.gz")
    main, f, g, z = ({"name": name, "inline": name == "g"} for name in ("main", "f", "g", "z"))
    assert profdb.json("traces", path)["traces"] == [
        {"value": 8, "labels": [{"key": "size", "value": 1026, "unit": "bytes"}], "frames": []},
        {"value": 1, "labels": [{"key": "route", "value": "/a"}, {"key": "size", "value": 1025, "unit": "bytes"}],
         "frames": [g, f, main]},
        {"value": 6, "labels": [{"key": "route", "value": "/b"}], "frames": [z, main]}]
    assert profdb.json("tags", path)["tags"] == [
        {"key": "route", "total": 7, "values": [{"value": "/b", "total": 6}, {"value": "/a", "total": 1}]},
        {"key": "size", "total": 9, "values": [{"value": 1026, "unit": "bytes", "total": 8},
                                               {"value": 1025, "unit": "bytes", "total": 1}]}]


def test_go_reads_an_export_as_it_reads_the_originals(profdb):
    exported = export(profdb, *CPU)
    for report in (["-top", "-trim=false", "-addresses"], ["-tree", "-sample_index=samples"], ["-tags"]):
        assert reference(*report, exported) == reference(*report, *CPU)


def test_go_reads_the_daemons_export_url(daemon, tmp_path, monkeypatch):
    monkeypatch.setenv("PPROF_TMPDIR", str(tmp_path))  # Where it keeps a copy of what it fetches.
    daemon.run("ingest", *CPU, "--label", "service_name=shop")
    assert reference("-top", f"{daemon.url}/api/v1/export?source=shop") == reference("-top", *CPU)


def test_go_builds_with_an_export_as_its_pgo_profile(profdb, tmp_path):
    """The compiler's own converter finds the same call edges in both."""
    def edges(path):
        command = [tool("go"), "tool", "preprofile", "-i", path]
        return subprocess.run(command, env=environment(CGO_ENABLED="0"), capture_output=True, check=True).stdout

    assert b"main.checksum" in edges(CPU[0])
    assert edges(export(profdb, CPU[0])) == edges(CPU[0])


@pytest.mark.parametrize("expected", corpus_cases("pprof/*.pb*.expected.json"))
def test_real_profiles_keep_their_totals(profdb, expected):
    facts, path = json.loads(expected.read_text()), expected.parent / expected.name.removesuffix(".expected.json")
    if not facts["accepted"]:
        pytest.skip("pprof refuses this file")
    samples = reference("-raw", export(profdb, path)).split("Locations\n")[0]
    rows = re.findall(r"^((?: +-?\d+)+): [\d ]*$", samples, re.M)
    sums = [sum(int(row.split()[column]) for row in rows) for column in range(len(facts["sample_types"]))]
    assert sums == [metric["sum"] for metric in facts["sample_types"]]


def test_an_export_keeps_the_header_and_gives_numbers_a_unit(profdb, rich):
    exported = export(profdb, rich)
    before, after = reference("-raw", rich), reference("-raw", exported)
    assert after.splitlines()[:9] == before.splitlines()[:9]
    assert after.split("Mappings")[1] == before.split("Mappings")[1]
    assert "request:[2048 bytes] size:[5 bytes 0 bytes]" in after
    assert "f a.c:4:2 s=3(_Zf)" in after


def test_the_chosen_metric_becomes_the_default(profdb):
    raw = reference("-raw", export(profdb, PPROF / "shop-heap.pb.gz", "--metric", "alloc_objects"))
    assert "alloc_objects/count[dflt] alloc_space/bytes inuse_objects/count inuse_space/bytes\n" in raw


def test_a_value_past_64_bits_is_split(profdb, tmp_path):
    profile = Profile([("samples", "count"), ("cpu", "nanoseconds")])
    for _ in range(5):
        profile.add("up", 1, 2**62 + 1).add("down", 1, -2**62 - 1)
    done = profdb.run("export", profile.save(tmp_path / "a.pb.gz"))
    assert b"past 64 bits" in done.stderr
    (tmp_path / "b.pb.gz").write_bytes(done.stdout)
    for metric, value in (("samples", "5"), ("cpu", str(5 * (2**62 + 1)))):
        lines = profdb.text("export", "b.pb.gz", "--format", "folded", "--metric", metric).splitlines()
        assert lines == [f"down {'-' * (metric == 'cpu')}{value}", f"up {value}"]


def test_fractions_are_exact_in_text_and_rounded_aloud_in_pprof(profdb, tmp_path):
    text = "a;b 0.4\na;c 0.4\na;d 0.4\ne 2.8\nf 3\n"
    (tmp_path / "a.folded").write_text(text)
    assert profdb.text("export", "a.folded", "--format", "folded") == text
    done = profdb.run("export", "a.folded", "-o", "a.pb.gz")
    assert b"rounded 4 values of samples" in done.stderr
    assert profdb.text("export", "a.pb.gz", "--format", "folded") == "a;c 1\ne 3\nf 3\n"


def test_inlined_scopes_become_inlined_lines(profdb):
    run = corpus("hpctoolkit/v4-lulesh")
    original = profdb.text("top", run)
    assert "(inline)" in original
    assert profdb.text("top", export(profdb, run)) == original


def test_folded_text_survives_any_name(profdb, tmp_path):
    path = stacks_file(tmp_path / "a.pb.gz", {
        ("# no comment", "[T; 4]"): 1, ("thread 1", "operator new"): 2, ("thread 1", "worker 12"): 3,
        (" edge ", "x\n9"): 4, (): 5})
    done = profdb.run("export", path, "--format", "folded")
    assert done.stdout.decode().splitlines() == [
        "[no stack] 5", "_edge_;x\\x0a9 4", "#_no comment;[T: 4] 1", "thread 1;operator new 2", "thread 1;worker 12 3"]
    assert b"changed 4 names" in done.stderr


def test_folded_text_never_seems_to_have_two_counts(profdb, tmp_path):
    path = stacks_file(tmp_path / "a.pb.gz", {("thread 1", "worker 12"): 3, ("thread 1", "v 1.5"): 4})
    assert profdb.text("export", path, "--format", "folded") == "thread 1;v_1.5 4\nthread 1;worker_12 3\n"


def test_a_folded_diff_has_two_counts(profdb, tmp_path):
    base = stacks_file(tmp_path / "base.pb.gz", {("a",): 3, ("b",): 2})
    new = stacks_file(tmp_path / "new.pb.gz", {("a",): 3, ("c",): 7})
    assert profdb.text("export", new, "--diff-base", base, "--format", "folded") == "a 3 3\nb 2 0\nc 0 7\n"
    assert "cannot show differences" in profdb.error("export", new, "--diff-base", base, "--format", "speedscope")


def test_speedscope(profdb, tmp_path):
    path = Profile([("heap", "kilobytes")]).add("main;b", 2).add("main;a;main", 1).add("", 3).save(tmp_path / "a.pb.gz")
    document = json.loads(profdb.text("export", path, "--format", "speedscope"))
    assert [frame["name"] for frame in document["shared"]["frames"]] == ["a", "b", "main", "[no stack]"]
    assert document["profiles"] == [{"type": "sampled", "name": "heap", "unit": "bytes", "startValue": 0,
                                     "endValue": 6144, "samples": [[3], [2, 0, 2], [2, 1]],
                                     "weights": [3072, 1024, 2048]}]


@pytest.mark.parametrize("command", ["traces", "tags", "export --format folded", "export --format raw",
                                     "export --format comments", "export --format callgrind"])
def test_hostile_text_cannot_reach_the_terminal(profdb, tmp_path, command):
    profile = Profile([(HOSTILE[2], HOSTILE[3])])
    for text in HOSTILE:
        location = profile.location([(profile.function(text, text, system_name=""), 1)], 1, profile.mapping(text, 0, 9))
        profile.set(13, text).add([location], 1, **{"key\x1b\n": text})
    path = profile.save(tmp_path / "a.pb.gz")
    text = profdb.text(*command.split(), path)
    assert "\\x1b[31mred\\x00" in text
    assert not re.search(r"[\x00-\x08\x0b-\x1f]|^lines", text, re.M)


def test_hostile_names_are_kept_by_pprof_and_json(profdb, tmp_path):
    path = stacks_file(tmp_path / "a.pb.gz", {tuple(HOSTILE): 1})
    packed = gzip.decompress(profdb.run("export", path).stdout)
    assert all(name in packed for name in HOSTILE)
    names = [name.decode(errors="replace") for name in HOSTILE]
    assert [frame["name"] for frame in profdb.json("traces", path)["traces"][0]["frames"]] == names[::-1]
    frames = json.loads(profdb.text("export", path, "--format", "speedscope"))["shared"]["frames"]
    assert sorted(frame["name"] for frame in frames) == sorted(names)


def test_deep_stacks_are_written_unless_they_are_quadratic(profdb, tmp_path):
    depth = 50_000
    line = ";".join(f"f{level % 7}" for level in range(depth)) + " 1\n"
    (tmp_path / "one.folded").write_text(line)
    assert profdb.text("export", export(profdb, "one.folded"), "--format", "folded") == line

    events = [{"type": kind, "frame": 0, "at": start + at} for kind, start in (("O", 0), ("C", depth))
              for at in range(depth)]
    every_level = {"type": "evented", "name": "t",
                   "unit": "none", "startValue": 0, "endValue": 2 * depth, "events": events}
    (tmp_path / "all.json").write_text(json.dumps({"shared": {"frames": [{"name": "f"}]}, "profiles": [every_level]}))
    for arguments in (["traces"], *(["export", "--format", name] for name in ("pprof", "folded", "speedscope", "raw"))):
        assert "1250025000 frames, and the limit is 250000000" in profdb.error(*arguments, "all.json")


def test_a_callgrind_event_is_one_word(profdb, tmp_path):
    path = Profile([("CPUTIME (sec)", "seconds")]).add("main", 2).save(tmp_path / "p.pb.gz")
    assert "\nevents: CPUTIME_(sec)(s)\n" in profdb.text("export", path, "--format", "callgrind")
    assert "\nevents: CPUTIME (sec)(s)\n" in profdb.text("pprof", "-callgrind", path)


def test_a_second_metric_is_not_dropped_in_silence(profdb, tmp_path):
    path = Profile([("wall", "seconds"), ("cpu", "seconds")]).add("main", 3, 2).save(tmp_path / "p.pb.gz")
    done = profdb.run("export", path, "--format", "folded", "--metric", "wall", "--metric", "cpu")
    assert done.stdout == b"main 3\n" and b"only the first --metric, wall," in done.stderr


def test_each_numeric_key_has_its_own_first_unit(profdb, tmp_path):
    profile = Profile().add("a", 1, size=1, request=2, depth=3).add("b", 1, wait=(4, "ms"), size=(5, "kb"))
    tags = profdb.json("tags", profile.save(tmp_path / "p.pb.gz"))["tags"]
    assert {tag["key"]: {row["unit"] for row in tag["values"]} for tag in tags} == {
        "size": {"kb"}, "request": {"bytes"}, "depth": {"depth"}, "wait": {"ms"}}
