"""Real HPCToolkit databases and NetBeans snapshots against the values that hpcviewer and VisualVM give."""

import json
import math
from collections import Counter
from os.path import basename

import pytest

from harness import corpus, corpus_cases
from scope_rows import top_rows, with_paths


def close(found, expected):
    return math.isclose(found, expected, rel_tol=1e-4, abs_tol=1e-30)


def has_values(row, expected):
    return all(close(row[side][0], expected[side]) for side in ("exclusive", "inclusive") if side in expected)


def is_procedure(row, expected):
    if row["kind"] != "procedure" or basename(row["module"]) != (expected.get("module") or ""):
        return False
    if "offset" in expected:
        return row["name"].endswith("+" + expected["offset"])
    return (row["name"], basename(row["file"]), row["line"]) == (expected["name"], expected["file"] or "",
                                                                 expected["line"])


def check_flat(report, expected):
    rows = report["rows"]
    for wanted in expected.get("procedures", []):
        assert [has_values(row, wanted) for row in rows if is_procedure(row, wanted)] == [True], wanted
    for wanted in expected.get("modules", []) + expected.get("files", []):
        key = ("file" if "file" in wanted else "module", wanted["module"] or "", wanted.get("file") or "")
        found = [row for row in rows if (row["kind"], basename(row["module"]), basename(row["file"])) == key]
        assert any(has_values(row, wanted) for row in found), (wanted, found)
    for wanted in expected.get("loops", []):
        key = ("loop", wanted["procedure"], wanted["file"], wanted["line"])
        found = [row for row in rows if (row["kind"], row["procedure"], basename(row["file"]), row["line"]) == key]
        assert any(has_values(row, wanted) for row in found), (wanted, found)
    lines = Counter()
    for row in rows:
        if row["kind"] == "line":
            lines[basename(row["file"]), row["line"]] += row["exclusive"][0]
    for wanted in expected.get("lines", []):
        assert close(lines[wanted["file"], wanted["line"]], wanted["exclusive"]), wanted


def check_callers(report, expected):
    for wanted in expected.get("callers", []):
        callers = [row for row, path in with_paths(report) if len(path) == 1 and is_procedure(path[0], wanted)]
        for caller in wanted["callers"]:
            name = caller.get("name") or "+" + caller["offset"]
            found = [row for row in callers if row["name"].endswith(name) and row["line"] == caller["call_line"]]
            assert any(has_values(row, caller) for row in found), (wanted, caller, found)


def check_hot_path(report, expected):
    last, end = report["rows"][-1], expected["end"]
    assert len(report["rows"]) == len(expected["ids"])
    assert last["kind"] == end["kind"].replace("frame", "procedure") and has_values(last, end)
    assert (basename(last["file"]), last["line"]) == (end["file"] or "", end["line"])
    assert end["name"] in (None, last["name"])


def check_threads(profdb, source, metric, expected):
    def totals(*keys):
        rows = profdb.json("breakdown", ",".join(keys), source, "--metric", metric)["rows"]
        return Counter({tuple(row["labels"].get(key) or "" for key in keys): row["value"] for row in rows})

    keys = sorted({key for thread in expected["profiles"] for key in thread} - {"index", "total"})
    found = totals(*keys)
    for thread in expected["profiles"]:
        if "gpustream" in thread:
            thread = {**thread, "thread": f"gpu {thread['gpucontext']}.{thread['gpustream']}"}
        assert close(found[tuple(str(thread.get(key, "")) for key in keys)], thread["total"]), thread
    if "rank_totals" in expected:
        found = totals("rank")
        assert all(close(found[rank,], total) for rank, total in expected["rank_totals"].items())

    report = profdb.json("scopes", source, "--metric", metric, "--stats", "rank,thread", "--depth", "1")
    found = {column["name"].removeprefix(metric + ":"): column["total"] for column in report["metrics"]}
    wanted = expected["statistics_of_totals"]
    assert report["stats_count"] == wanted["n"]
    assert all(close(found[name], wanted[name]) for name in ("min", "mean", "max", "stddev")), (found, wanted)


@pytest.mark.parametrize("path", corpus_cases("hpctoolkit/*.expected.json"))
def test_database(profdb, path):
    expected, folder = json.loads(path.read_text()), path.with_name(path.name.removesuffix(".expected.json"))
    profdb.run("ingest", folder)
    totals = {metric["name"]: metric["total"] for metric in profdb.json("ls")["profiles"][0]["metrics"]}
    assert totals.keys() == expected["totals"].keys() or (totals == {"samples": 0} and not expected["totals"])
    assert all(close(totals[name], total) for name, total in expected["totals"].items())

    for metric, wanted in expected["views"].items():
        def scopes(*options, metric=metric):
            report = profdb.json("scopes", folder, "--metric", metric, *options)
            assert profdb.json("scopes", "@1", "--metric", metric, *options) == report
            return report

        flat = scopes("--view", "flat")
        check_flat(flat, wanted)
        check_callers(scopes("--view", "bottom-up", "--depth", "2"), wanted)
        check_hot_path(scopes("--hot-path"), wanted["hot_path"])
        if "profiles" in wanted:
            check_threads(profdb, folder, metric, wanted)
            check_threads(profdb, "@1", metric, wanted)

        procedures = [row for row in flat["rows"] if row["kind"] == "procedure"]
        names, top = Counter(row["name"] for row in procedures), top_rows(profdb, "@1", "--metric", metric)
        for row in procedures:
            if names[row["name"]] == 1:
                assert top[row["name"]] == (row["exclusive"][0], row["inclusive"][0])


def test_stored_statistics(profdb):
    folder = corpus("hpctoolkit/xml-gauss")
    profdb.run("ingest", folder)
    report = profdb.json("scopes", folder, "--all-metrics")
    assert profdb.json("scopes", "@1", "--all-metrics") == report
    names = [metric["name"] for metric in report["metrics"]]
    root = {"name": None, "inclusive": [metric["total"] for metric in report["metrics"]]}

    def shows(row, title, value):
        side = "inclusive" if title.endswith("(I)") else "exclusive"
        return close(row[side][names.index(title[:-4].removesuffix(":Sum"))], value)

    for wanted in json.loads(corpus("hpctoolkit/xml-gauss.expected.json").read_text())["finalized"]:
        values = {title: value for title, value in wanted.items() if title not in ("id", "name")}
        rows = [row for row in [root, *report["rows"]] if row["name"] == wanted["name"]]
        assert any(all(shows(row, *item) for item in values.items()) for row in rows), wanted


def test_formula_columns_of_gpu_kernels(profdb):
    names = ["GKER:BLK_THR", "GKER:BLK_THR_ACUMU", "GKER:COUNT"]
    options = [word for name in names for word in ("--metric", name)]
    report = profdb.json("scopes", corpus("hpctoolkit/xml-gpu-bandwidth"), "--view", "flat", *options)
    for row in report["rows"]:
        for side in ("exclusive", "inclusive"):
            ratio, total, count = row[side]
            assert close(ratio, total / count if count else 0)
    assert [metric["name"] for metric in report["metrics"]] == names


def method_name(row):
    return f"{row['class']}.{row['method']}{row['signature']}"


@pytest.mark.parametrize("path", corpus_cases("nps/*.nps"))
def test_snapshot(profdb, path):
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    if "unsupported" in expected:
        assert "sampled memory snapshot" in profdb.error("ingest", path)
        return
    profdb.run("ingest", path)
    metrics = {"wall": "self0", "cpu": "self1", "calls": "invocations"}
    if expected["clocks"] == 1:
        del metrics["cpu"]
    totals = {metric["name"]: metric["total"] for metric in profdb.json("ls")["profiles"][0]["metrics"]}
    assert totals == {name: expected["totals"].get(key + "_sum", expected["totals"].get(key))
                      for name, key in metrics.items()}

    options = [word for name in metrics for word in ("--metric", name)]
    for level, plural in (("method", "methods"), ("class", "classes"), ("package", "packages")):
        arguments = ("--view", "bottom-up", "--depth", "1", "--granularity", plural, *options)
        report = profdb.json("scopes", "@1", *arguments)
        assert level != "method" or profdb.json("scopes", path, *arguments) == report
        rows = {row["name"]: row for row in report["rows"]}
        top = top_rows(profdb, path, "--granularity", plural)
        assert top == {name: (row["exclusive"][0], row["inclusive"][0]) for name, row in rows.items()
                       if row["inclusive"][0]}

        listed = {row.get("id", row.get("name")): row
                  for row in expected[f"{plural}_by_self"] + expected.get(f"{plural}_by_total", [])}
        wanted = {}
        for row in listed.values():
            wanted.setdefault(row.get("name") or method_name(row), Counter()).update(
                {key: value for key, value in row.items() if isinstance(value, int)})
        for name, values in wanted.items():
            assert rows[name]["exclusive"] == [values[key] for key in metrics.values()], name
            if level != "method":
                assert rows[name]["inclusive"][:-1] == [values[f"total{clock}"] for clock in range(expected["clocks"])]
        assert len(rows) == expected["totals"][f"{level}_rows"] - (len(listed) - len(wanted))

    threads = {row["labels"]["thread"] for row in profdb.json("breakdown", "thread", "@1", "--metric", "calls")["rows"]}
    assert threads == {thread["name"] for thread in expected["threads"] if thread["invocations"]}


def test_saved_filter_is_named_and_can_be_applied(profdb):
    path = corpus("nps/sampled-filtered.nps")
    assert "Saved filter: --drop-class 'java.**, jdk.**, sun.**'" in profdb.text("top", path)
    rows = top_rows(profdb, path, "--metric", "calls", "--granularity", "methods", "--drop-class",
                    "java.**, jdk.**, sun.**")
    totals = json.loads(path.with_suffix(".expected.json").read_text())["totals"]
    assert len(rows) == totals["method_rows_after_saved_filter"]


def test_filters_and_calibration_agree_with_what_the_profiler_saved(profdb):
    def selves(name, *options):
        return [{name: flat for name, (flat, _) in top_rows(profdb, corpus(f"nps/{name}.nps"), "--metric", metric,
                                                            *options).items() if flat} for metric in ("wall", "cpu")]

    assert selves("example-plain", "--drop-class", "lib.**") == selves("example-filtered")
    assert selves("example-plain", "--drop-class", "lib.**", "--calibration", "wall=2,3,1000000", "--calibration",
                  "cpu=1,2,1000000") == selves("example-corrected")
