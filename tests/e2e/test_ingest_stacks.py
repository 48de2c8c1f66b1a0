"""The readers of folded stacks, perf script, V8 CPU profiles and speedscope."""

import codecs
import copy
import gzip
import json
from decimal import Decimal

import pytest

from harness import FIXTURES, corpus_cases
from readings import assert_has_rows, expected_for, parse_folded, refusal, rows, save, stacks, top


def check(report, expected, factor=1):
    """The expected decimals were added up as doubles."""
    def scaled(value):
        return round(Decimal(value) * factor, 9 if factor == 1 else 0)

    assert report["total"] == scaled(expected["total"]) and len(report["rows"]) == expected["functions"]
    assert_has_rows(report, [{**row, "flat": scaled(row["flat"]), "cum": scaled(row["cum"])}
                             for row in expected["top"] + expected["top_cum"]])


@pytest.mark.parametrize("sidecar", corpus_cases("stacks/*.expected.json"))
def test_corpus_file_gives_its_expected_values(profdb, sidecar):
    path = sidecar.with_name(sidecar.name.removesuffix(".expected.json"))
    expected = expected_for(path)
    if expected.get("accepted") is False:
        assert "not on top" in refusal(profdb, path)
        return
    warnings = profdb.json("ingest", path)["warnings"]
    if "skipped_lines" in expected:
        assert sum(int(warning["message"].split()[2]) for warning in warnings) == expected["skipped_lines"]
    for source in (path, "@1"):
        if "total" in expected:
            check(top(profdb, source), expected)
        for key, metric in [("before", "before"), ("after", "after"), ("samples", "samples"), ("microseconds", "time")]:
            if key in expected:
                check(top(profdb, source, "--metric", metric), expected[key])
        for part in expected.get("profiles", []):
            selected = f"{source}{{thread={json.dumps(part['name'])}}}"
            check(top(profdb, selected), part, 10**9 if part["unit"] == "seconds" else 1)


@pytest.mark.parametrize("collapsed", corpus_cases("stacks/*.perf.collapsed"))
def test_perf_gives_the_stacks_of_stackcollapse(profdb, collapsed):
    assert stacks(profdb, collapsed.with_suffix("")) == parse_folded(collapsed.read_text())


FOLDED, PERF, CPUPROFILE_TEXT, SPEEDSCOPE_TEXT = ((FIXTURES / "readers" / f"app.{extension}").read_text("utf-8")
                                                  for extension in ("folded", "perf", "cpuprofile", "speedscope.json"))
CPUPROFILE, SPEEDSCOPE = json.loads(CPUPROFILE_TEXT), json.loads(SPEEDSCOPE_TEXT)
EXAMPLES = {
    "folded": (FOLDED, {"main;parse all (a.py:3)": 6, "main;größe": 2}),
    "perf": (PERF, {"Web_Worker;[unknown];[libc.so.6];ns::f": 7,
                    "java;net.(*Conn).Read;a/B:::f;a/C:::g_[i]": 3, "dd": 2}),
    "cpuprofile": (CPUPROFILE_TEXT, {"main": 100, "main;(anonymous app.js:5)": 240}),
    "speedscope": (SPEEDSCOPE_TEXT, {"main": 2500000, "main;f": 81500000}),
}
SAVED_AS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16le": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16be in gzip": lambda text: gzip.compress(codecs.BOM_UTF16_BE + text.encode("utf-16-be")),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("name", EXAMPLES)
def test_worked_example(profdb, tmp_path, name, saved_as):
    text, expected = EXAMPLES[name]
    assert stacks(profdb, save(tmp_path, "input.txt", SAVED_AS[saved_as](text))) == expected


def warnings_of(profdb, path, *options):
    return [row["message"].removeprefix(f"{path}: ") for row in profdb.json("ingest", path, *options)["warnings"]]


def test_what_is_skipped_is_counted(profdb, tmp_path):
    assert warnings_of(profdb, save(tmp_path, "a", FOLDED)) == ["skipped 2 lines that hold no stack (first at line 1)"]
    assert warnings_of(profdb, save(tmp_path, "b", PERF)) == [
        "skipped 1 sample of events other than the first, cycles:u",
        "skipped 1 line that holds no stack (first at line 13)"]
    assert top(profdb, "b")["metric"] == "cycles:u"


def test_decimal_and_huge_counts_add_up_exactly(profdb, tmp_path):
    profdb.run("ingest", save(tmp_path, "a", "m;f 0.1\nm;f 0.2\nm;g 18446744073709551615\nm;g 1.\n 4\n"))
    report = top(profdb, "a")
    assert report["total"] == 2**64 + Decimal("4.3")
    assert (rows(report)["f"][0], rows(report)["g"][0]) == (Decimal("0.3"), 2**64)
    assert "line 1" in refusal(profdb, save(tmp_path, "b", "m;f " + "9" * 40))


def test_columns(profdb, tmp_path):
    both = save(tmp_path, "a", "m;f 1 20\nm;g 3 0\n")
    assert (stacks(profdb, both), stacks(profdb, both, "--metric", "before")) == ({"m;f": 20}, {"m;f": 1, "m;g": 3})
    assert rows(top(profdb, save(tmp_path, "b", "m;worker 1 20\nm;g 3\n")))["worker 1"] == (20, 20)
    profdb.run("ingest", both, "--columns", "1")
    assert rows(top(profdb, "a")) == {"f 1": (20, 20), "m": (0, 20)}


def test_flat_stacks_need_a_name_or_the_format(profdb, tmp_path):
    path = save(tmp_path, "flat.txt", "f 1\ng 2\n")
    assert "--format folded" in refusal(profdb, path)
    assert "no line" in refusal(profdb, path, "--format", "perf")
    profdb.run("ingest", path, "--format", "folded")
    assert stacks(profdb, "flat") == stacks(profdb, save(tmp_path, "x.folded", "f 1\ng 2\n")) == {"f": 1, "g": 2}


def test_perf_without_stacks_or_periods(profdb, tmp_path):
    text = "    dd 5 1.5: cpu-clock: ff10 read+0x1 (/bin/dd)\n" * 2 + "    cc 6 1.7: cpu-clock: ff20 main (/bin/cc)\n"
    report = top(profdb, save(tmp_path, "a", text))
    assert (report["metric"], rows(report)) == ("samples", {"read": (2, 2), "dd": (0, 2), "main": (1, 1), "cc": (0, 1)})


def test_perf_of_a_thread_whose_name_ends_in_a_number(profdb, tmp_path):
    text = "".join(f"{command} 1234 100.{n}: 10 cycles:\n\tff f (/a)\n\n"
                   for n, command in enumerate(("Worker 2", "Worker 3", "main")))
    assert stacks(profdb, save(tmp_path, "a", text), "--metric", "cycles") == {"Worker;f": 20, "main;f": 10}


@pytest.mark.parametrize("name, read", [
    ("RegExp: [\ud800-\udbff]", "RegExp: [\ufffd-\ufffd]"), ("a\0b\udc00", "a\ufffdb\ufffd"),
    ("\ud83d\U0001f680", "\ufffd\U0001f680"), ("\\ud800\\", "\\ud800\\")], ids=["halves", "nul", "pair", "backslash"])
def test_any_json_string_is_a_name(profdb, tmp_path, name, read):
    text = json.dumps({"nodes": [{"id": 1, "callFrame": {"functionName": name}, "hitCount": 3}]})
    assert rows(top(profdb, save(tmp_path, "a", text))) == {read: (3, 3)}


def test_perf_data_names_the_conversion(profdb, tmp_path):
    assert "perf script -i" in refusal(profdb, save(tmp_path, "perf.data", b"PERFILE2" + bytes(100)))


def test_cpuprofile_of_the_old_form_and_without_samples(profdb, tmp_path):
    anonymous = {"functionName": "", "id": 2, "children": [{"functionName": "f", "id": 3}]}
    head = {"functionName": "(root)", "id": 1, "children": [anonymous]}
    old = {"head": head, "samples": [3, 2, 3], "timestamps": [10, 15, 35, 99]}
    assert stacks(profdb, save(tmp_path, "a", old)) == {"(anonymous);f": 5, "(anonymous)": 20}
    hits = save(tmp_path, "b", {key: CPUPROFILE[key] for key in ("nodes", "startTime", "endTime")})
    assert stacks(profdb, hits, "--metric", "samples") == {"main": 2, "main;(anonymous app.js:5)": 1}
    assert stacks(profdb, hits) == {"main": 600, "main;(anonymous app.js:5)": 300}


def test_speedscope_keeps_threads_and_units_apart(profdb, tmp_path):
    profdb.run("ingest", save(tmp_path, "a.speedscope.json", SPEEDSCOPE))
    assert [top(profdb, f'a{{thread="{name}"}}')["total"] for name in ("one", "two")] == [80000000, 4000000]
    assert top(profdb, "a", "--metric", "space")["total"] == Decimal("2.5")


@pytest.mark.parametrize("document, keys, value, cause", [
    (CPUPROFILE, ["samples", 1], 77, "unknown node id 77"),
    (CPUPROFILE, ["nodes", 1, "parent"], 9, "cycle"),
    (CPUPROFILE, ["nodes", 3, "id"], 2, "two nodes have the id 2"),
    (CPUPROFILE, ["timeDeltas"], [1], "timeDeltas"),
    (SPEEDSCOPE, ["profiles", 0, "samples", 0, 1], 3, "out of range"),
    (SPEEDSCOPE, ["profiles", 0, "weights"], [1], "same length"),
    (SPEEDSCOPE, ["profiles", 0, "weights", 0], 1e300, "too large"),
    (SPEEDSCOPE, ["profiles", 0, "unit"], "furlongs", "furlongs"),
    (SPEEDSCOPE, ["profiles", 1, "events", 2, "frame"], 0, "profile 2: event 3: it closes frame 0"),
    (SPEEDSCOPE, ["profiles", 1, "events", 2, "at"], 0, "earlier"),
    (SPEEDSCOPE, ["profiles", 1, "events", 5, "type"], "O", "left open"),
])
def test_unsound_json_is_refused(profdb, tmp_path, document, keys, value, cause):
    document = inner = copy.deepcopy(document)
    for key in keys[:-1]:
        inner = inner[key]
    inner[keys[-1]] = value
    assert cause in refusal(profdb, save(tmp_path, "a.json", document))


@pytest.mark.parametrize("name", ["cpuprofile", "speedscope"])
def test_cut_or_joined_json_is_refused(profdb, tmp_path, name):
    text = EXAMPLES[name][0]
    assert "cut short" in refusal(profdb, save(tmp_path, "a.json", text[:-40]))
    assert "concatenated" in refusal(profdb, save(tmp_path, "b.json", text + text))
