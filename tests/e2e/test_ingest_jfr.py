"""The reader of Java Flight Recorder files."""

import collections
import json
import subprocess

import pytest

from harness import corpus, corpus_cases, tool
from jfr_writer import TYPES, Chunk, string, var
from readings import expected_for, refusal, rows, save, stacks, top

METRICS = {
    "jdk.ExecutionSample": "samples", "jdk.NativeMethodSample": "native_samples", "profiler.WallClockSample": "wall",
    "jdk.ObjectAllocationInNewTLAB": "alloc_in_new_tlab_bytes", "jdk.ObjectAllocationSample": "alloc_sample_bytes",
    "jdk.ObjectAllocationOutsideTLAB": "alloc_outside_tlab_bytes", "jdk.JavaMonitorEnter": "mutex:delay",
    "jdk.ThreadPark": "block:delay", "jdk.JavaMonitorWait": "monitor_wait", "jdk.ThreadSleep": "sleep",
    "profiler.LiveObject": "live_bytes", "profiler.Malloc": "malloc_bytes",
}


def totals(profdb):
    [profile] = profdb.json("ls")["profiles"]
    return {metric["name"]: metric["total"] for metric in profile["metrics"]}


def method_name(row):
    return f"{row['class']}.{row['method']}".removeprefix(".") + row["descriptor"]


@pytest.mark.parametrize("path", corpus_cases("jfr/*.jfr*"))
def test_corpus_file_gives_what_the_jdk_reads(profdb, path):
    expected = expected_for(path)
    profdb.run("ingest", path)
    assert profdb.json("ls")["profiles"][0]["time"][:19] == expected["start_utc"].replace(" ", "T")
    assert any(totals(profdb).values()) == bool(expected["profiles"])
    for event, part in expected["profiles"].items():
        options = ["--metric", METRICS[event]]
        report = top(profdb, "@1", *options, "--granularity", "methods")
        period = report["total"] // part["total"] if event == "profiler.WallClockSample" else 1
        slack = part["events"] if part["unit"] == "nanoseconds" else 0
        assert abs(report["total"] - part["total"] * period) <= slack
        methods = rows(report)
        for row in part["methods_by_self"] + part["methods_by_total"]:
            flat, cum = methods.get(method_name(row), (0, 0))
            assert abs(flat - row["self"] * period) <= slack and abs(cum - row["total"] * period) <= slack
        if part["thread_rows"] == len(part["threads"]):
            threads = collections.Counter()
            for row in part["threads"]:
                threads[row["name"] or ""] += row["total"] * period
            have = {row["labels"].get("thread", ""): row["value"]
                    for row in profdb.json("breakdown", "thread", "@1", *options)["rows"]}
            assert all(abs(have.get(name, 0) - total) <= slack for name, total in threads.items())


def test_corpus_samples_split_into_cpu_and_wall(profdb):
    profdb.run("ingest", corpus("jfr/asprof-cpu-and-wall.jfr.gz"))
    stored = totals(profdb)
    assert (stored["samples"], stored["cpu"] % 110, stored["wall"] % 199551) == (199661, 0, 0)


MAIN, WORK, NATIVE = ("a/App", "main", "()V", 3), ("a/App$In", "work", "(I)J", -1), ("", "memcpy", "()L;", 0)


def recording(**options):
    chunk = Chunk(**options)
    return chunk.sample(chunk.stack(MAIN, WORK)).sample(chunk.stack(MAIN, WORK)).sample(chunk.stack(MAIN, NATIVE))


def test_names_lines_and_period(profdb, tmp_path):
    path = save(tmp_path, "a.jfr", recording().sample(0).setting("jdk.ExecutionSample", "period", "7 ms").bytes())
    assert profdb.json("ingest", path)["warnings"] == []
    assert totals(profdb) == {"cpu": 28000000, "samples": 4}
    assert rows(top(profdb, "a", "--metric", "samples", "--granularity", "lines")) == {
        "a.App.main a/App.java:3": (0, 3), "a.App$In.work a/App.java": (2, 2), "memcpy": (1, 1)}
    assert "a.App$In.work(I)J" in rows(top(profdb, "a", "--granularity", "methods"))


@pytest.mark.parametrize("settings, expected", [
    ({"event": "cpu", "interval": "0"}, {"cpu": 4 * 10**7}),
    ({"event": "itimer", "interval": "5"}, {"cpu": 20}),
    ({"event": "wall", "interval": "0"}, {"wall": 2 * 10**8}),
    ({"event": "cpu", "interval": "5", "wall": "100"}, {"cpu": 5, "wall": 300}),
    ({"event": "cache-misses", "interval": "1000"}, {}),
])
def test_async_profiler_modes_carry_to_later_chunks(profdb, tmp_path, settings, expected):
    first = Chunk()
    for name, value in reversed(settings.items()):
        first.setting("jdk.ActiveRecording" if name == "event" else "jdk.ExecutionSample", name, value)
    second = recording(first_id=500).sample(0, state="STATE_DEFAULT")
    profdb.run("ingest", save(tmp_path, "a.jfr", first.bytes() + second.bytes()))
    assert totals(profdb) == {"samples": 4, **expected}


def test_weights(profdb, tmp_path):
    chunk = Chunk(ticks_per_second=3 * 10**9).setting("jdk.ExecutionSample", "wall", "1000")
    stack = chunk.stack(MAIN)
    chunk.sample(stack, type_name="profiler.WallClockSample", extra=var(6))
    for sizes in [(24, 4096), (16, 0)]:
        chunk.event("jdk.ObjectAllocationInNewTLAB", var(0, 0, stack) + b"\xff" * 4 + var(*sizes))
    chunk.event("jdk.JavaMonitorEnter", var(9 * 10**12, 0, stack)).event("jdk.ThreadPark", var(30, 0, stack))
    path = save(tmp_path, "a.jfr", chunk.bytes())
    expected = {"wall": 6000, "alloc_in_new_tlab_bytes": 4112, "alloc_in_new_tlab_objects": 2,
                "mutex:delay": 3 * 10**12, "block:delay": 10, "block:contentions": 1}
    assert {metric: top(profdb, path, "--metric", metric)["total"] for metric in expected} == expected


def test_string_encodings(profdb, tmp_path):
    chunk = Chunk()
    names = {"os": b"\0", "é": b"\5\1\xe9", "a🚀": b"\4" + var(3, 97, 0xD83D, 0xDE80),
             "b🚀": b"\3\7b\xed\xa0\xbd\xed\xba\x80", "c🚀": "c🚀",
             "pooled": b"\2" + var(chunk.constant("java.lang.String", string("pooled")))}
    for encoded in names.values():
        chunk.sample(chunk.stack(MAIN), chunk.thread(encoded))
    report = profdb.json("breakdown", "thread", save(tmp_path, "a.jfr", chunk.bytes()))
    assert {row["labels"]["thread"] for row in report["rows"]} == set(names)


def test_stack_from_the_previous_chunk_or_from_none(profdb, tmp_path):
    first = Chunk()
    second = Chunk(first_id=500).sample(first.stack(MAIN, WORK)).sample(12345)
    path = save(tmp_path, "a.jfr", first.bytes() + second.bytes())
    assert "the stack of 1 event is missing" in profdb.error("ingest", path, status=0)
    report = top(profdb, "a", "--metric", "samples")
    assert (report["total"], rows(report)["a.App$In.work"]) == (2, (1, 1))


def test_unfinished_last_chunk_is_skipped_with_a_warning(profdb, tmp_path):
    whole = recording().bytes()
    path = save(tmp_path, "a.jfr", whole + whole[:100])
    assert "skipped the last 100 bytes" in profdb.error("ingest", path, status=0)
    assert stacks(profdb, "a", "--metric", "samples") == {"a.App.main;a.App$In.work": 2, "a.App.main;memcpy": 1}


def test_a_half_written_header_does_not_cost_the_chunks_before_it(profdb, tmp_path):
    whole = recording().bytes()
    torn = whole[:8] + (68).to_bytes(8, "big") + whole[16:64] + b"\xff" + whole[65:]
    path = save(tmp_path, "a.jfr", whole + torn)
    assert f"skipped the last {len(torn)} bytes" in profdb.error("ingest", path, status=0)
    assert top(profdb, "a", "--metric", "samples")["total"] == top(
        profdb, save(tmp_path, "b.jfr", whole), "--metric", "samples")["total"] > 0


def patched(offset, replacement):
    whole = recording().bytes()
    return whole[:offset] + replacement + whole[offset + len(replacement):]


@pytest.mark.parametrize("content, cause", [
    (recording().bytes()[:-1], "cut short"),
    (recording().bytes() + b"garbage", "chunk 2: not the start"),
    (patched(4, b"\0\1"), "version 1.1"),
    (patched(67, b"\0"), "compressed integers"),
    (patched(16, (68).to_bytes(8, "big")), "another type"),
    (patched(24, (2**40).to_bytes(8, "big")), "out of range"),
    (patched(56, bytes(8)), "0 ticks"),
    (patched(68, b"\x81\x80\x80\0"), "size 1"),
    (recording(types={**TYPES, "java.lang.Class": "name:java.lang.Class"}).bytes(), "contains itself"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_damaged_file_is_refused(profdb, tmp_path, content, cause):
    assert cause in refusal(profdb, save(tmp_path, "a.jfr", content))


def test_environment_is_never_stored(profdb, tmp_path):
    chunk = recording().event("jdk.InitialEnvironmentVariable", string("TOKEN") + string("hunter2"))
    profdb.run("ingest", save(tmp_path, "a.jfr", chunk.bytes()))
    assert b"hunter2" not in profdb.run("pprof", "-raw", "a").stdout
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.glob("test.db*"))


BUSY = """public class Busy {
    static long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    public static void main(String[] words) { System.out.println(fib(40)); }
}"""


def test_fresh_recording_matches_jfr_print(profdb, tmp_path):
    path = tmp_path / "busy.jfr"
    java, jfr = tool("java"), tool("jfr")
    subprocess.run([java, "-XX:TieredStopAtLevel=1", f"-XX:StartFlightRecording=filename={path},settings=profile",
                    save(tmp_path, "Busy.java", BUSY)], check=True, capture_output=True)
    printed = subprocess.run([jfr, "print", "--json", "--stack-depth", "2048", "--events", "jdk.ExecutionSample", path],
                             check=True, capture_output=True).stdout
    expected = collections.Counter(
        ";".join(f"{frame['method']['type']['name'].replace('/', '.')}.{frame['method']['name']}"
                 for frame in reversed(event["values"]["stackTrace"]["frames"]))
        for event in json.loads(printed)["recording"]["events"])
    assert expected and stacks(profdb, path, "--metric", "samples") == expected
    assert top(profdb, path)["total"] == expected.total() * 10**7
