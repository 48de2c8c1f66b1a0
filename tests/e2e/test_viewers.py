"""The querier service and /pyroscope/render, on examples worked by hand."""

import json

import pytest

from agents import ALL_TIME, CPU, NOON, QUERIER, ask, flame, ingest, stacks, total, type_ids, values
from harness import Daemon
from pprof_writer import Profile, field, message

OBJECTS = "memory:inuse_objects:count::"
MS = NOON * 1000
SPAN = "00000000000000a1"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("viewers")) as running:
        ingest(running, "main 1\nmain;a 3\nmain;a;c 2\nmain;b 4\n", "left.inuse_objects{k8s.pod=p}")
        ingest(running, "main;a 1\nmain;d 5\n", "right.inuse_objects")
        for host, milliseconds, weight in [("a", -15000, 1), ("a", -14999, 10), ("a", 0, 100), ("b", 1, 1000),
                                           ("a", 30000, 10000), ("a", 30001, 100000)]:
            profile = Profile(time=(MS + milliseconds) * 10**6 + 999_999)
            profile.add("main;f+inlined", weight, route="cart", span_id=SPAN, size=(64, "bytes"))
            ingest(running, profile.add("main;g", 2 * weight).bytes(), f"shop{{host={host}}}", format="pprof")
        yield running


def numbers(graph):
    return [list(map(int, level["values"])) for level in graph["levels"]]


def test_flame_graph(daemon):
    graph = flame(daemon, '{service_name="left"}', OBJECTS + ":delta")
    assert (graph["names"], graph["total"], graph["maxSelf"]) == (["total", "main", "a", "b", "c"], "10", "4")
    assert numbers(graph) == [[0, 10, 0, 0], [0, 10, 1, 1], [1, 5, 3, 2, 0, 4, 4, 3], [4, 2, 2, 4]]


def test_small_nodes_become_other_and_levels_are_summed(daemon):
    assert stacks(flame(daemon, kind=OBJECTS, maxNodes=3)) == {
        "main": 1, "main;a": 4, "main;a;other": 2, "main;d": 5, "main;other": 4}


def test_diff(daemon):
    left, right = ({"profileTypeID": OBJECTS, "labelSelector": f'{{service_name="{side}"}}', **ALL_TIME}
                   for side in ("left", "right"))
    graph = ask(daemon, "Diff", left=left, right=right)["flamegraph"]
    assert (graph["total"], graph["leftTicks"], graph["rightTicks"]) == ("16", "10", "6")
    assert graph["names"] == ["total", "main", "a", "b", "d", "c"]
    assert numbers(graph) == [[0, 10, 0, 0, 6, 0, 0], [0, 10, 1, 0, 6, 0, 1],
                              [1, 5, 3, 0, 1, 1, 2, 0, 4, 4, 0, 0, 0, 3, 0, 0, 0, 0, 5, 5, 4], [4, 2, 2, 1, 0, 0, 5]]


@pytest.mark.parametrize("selector, kind", [
    ('{service_name="none"}', CPU), ('{route="none"}', CPU), ('{__name__="memory"}', CPU),
    ("{}", "process_cpu:cpu:nanoseconds:wall:nanoseconds")])
def test_no_data_is_the_root_alone(daemon, selector, kind):
    graph = flame(daemon, selector, kind)
    assert (graph["names"], numbers(graph)) == (["total"], [[0, 0, 0, 0]])
    assert ask(daemon, "SelectSeries", profileTypeID=kind, labelSelector=selector, step=15, **ALL_TIME)["series"] == []


def test_ranges_include_both_milliseconds(daemon):
    assert total(daemon, start=MS - 14999, end=str(MS)) == 330
    assert total(daemon, start=MS + 1, end=MS + 1) == 3000


def test_selectors_of_derived_labels_spans_and_call_sites(daemon):
    assert total(daemon, f'{{__profile_type__="{CPU}", __service_name__=~"sh.*", host!="a",}}') == 3000
    assert stacks(flame(daemon, '{host="b"}', spanSelector=[SPAN, "ff"])) == {"main;f;inlined": 1000}
    span = ask(daemon, "SelectMergeSpanProfile", profile_typeID=CPU, span_selector=[SPAN], **ALL_TIME)
    assert span["flamegraph"]["total"] == "111111"
    assert total(daemon, stackTraceSelector={"callSite": [{"name": "main"}, {"name": "g"}]}) == 222222
    assert total(daemon, stackTraceSelector={"callSite": [{"name": "g"}]}) == 0


def timelines(daemon, **request):
    answer = ask(daemon, "SelectSeries", profileTypeID=CPU, start=MS, end=MS + 44999, step=15, **request)
    return [([label["value"] for label in each["labels"]],
             {int(point["timestamp"]) - MS: point["value"] for point in each["points"]}) for each in answer["series"]]


def test_timelines(daemon):
    assert timelines(daemon) == [([], {0: 330, 15000: 3000, 30000: 30000})]
    assert timelines(daemon, aggregation="TIME_SERIES_AGGREGATION_TYPE_AVERAGE")[0][1][0] == 165
    assert timelines(daemon, groupBy=["host"]) == [(["a"], {0: 330, 30000: 30000}), (["b"], {15000: 3000})]
    assert timelines(daemon, groupBy=["route"], aggregation=1, labelSelector='{host="a"}') == [
        ([], {0: 110, 30000: 20000}), (["cart"], {0: 55, 30000: 10000})]
    assert timelines(daemon, groupBy=["host", "route"], limit=1) == [(["a"], {0: 220, 30000: 20000})]
    inlined = {"callSite": [{"name": name} for name in ("main", "f", "inlined")]}
    assert timelines(daemon, stackTraceSelector=inlined) == [([], {0: 110, 15000: 1000, 30000: 10000})]


def test_listings(daemon):
    assert type_ids(daemon) == [OBJECTS, CPU]
    assert ask(daemon, "ProfileTypes", start=MS + 1, end=MS + 1)["profileTypes"] == [{
        "ID": CPU, "name": "process_cpu", "sampleType": "cpu", "sampleUnit": "nanoseconds", "periodType": "cpu",
        "periodUnit": "nanoseconds"}]
    plain = [name for name in ask(daemon, "LabelNames")["names"] if not name.startswith("__")]
    assert plain == ["host", "pyroscope_spy", "route", "service_name"]
    assert "k8s.pod" in ask(daemon, "LabelNames", headers={"Accept": "*/*; allow-utf8-labelnames=true"})["names"]
    assert values(daemon, "service_name", '{"k8s.pod"="p"}', '{route="cart"}', '{host="none"}') == ["left", "shop"]
    assert values(daemon, "service_name", '{__name__="memory"}') == ["left", "right"]
    assert values(daemon, "span_id") == []
    sets = ask(daemon, "Series", labelNames=["__name__", "host"])["labelsSet"]
    assert [[label["value"] for label in each["labels"]] for each in sets] == [
        ["memory"], ["process_cpu", "a"], ["process_cpu", "b"]]
    assert ask(daemon, "GetProfileStats") == {
        "dataIngested": True, "oldestProfileTime": str(MS - 15000), "newestProfileTime": str(MS + 30001)}


def test_pprof_and_dot(daemon, tmp_path):
    status, headers, body = daemon.request("POST", QUERIER + "SelectMergeProfile", headers={
        "Content-Type": "application/proto"}, body=message(CPU.encode(), b'{host="b"}', 1) + field(4, 2 * MS))
    assert (status, headers["Content-Type"]) == (200, "application/proto")
    (tmp_path / "merged.pb").write_bytes(body)
    assert daemon.text("export", tmp_path / "merged.pb", "--format", "folded") == "main;f;inlined 1000\nmain;g 2000\n"

    request = {"profileTypeID": CPU, "labelSelector": '{host="b"}', **ALL_TIME}
    profile = ask(daemon, "SelectMergeStacktraces", format="PROFILE_FORMAT_PPROF", **request)["pprof"]["profile"]
    assert "inlined" in profile["stringTable"] and profile["timeNanos"] == str((MS + 1) * 10**6 + 999_999)
    assert ask(daemon, "SelectMergeStacktraces", format=3, **request)["dot"].startswith("digraph")


def test_render(daemon):
    status, _, body = daemon.request("GET", "/pyroscope/render", {
        "query": CPU + '{route="cart"}', "from": NOON, "until": NOON + 45, "maxNodes": 2})
    assert status == 200 and json.loads(body) == {
        "version": 1,
        "flamebearer": {"names": ["total", "main", "f", "inlined"], "numTicks": 111100, "maxSelf": 111100,
                        "levels": [[0, 111100, 0, 0], [0, 111100, 0, 1], [0, 111100, 0, 2], [0, 111100, 111100, 3]]},
        "metadata": {"format": "single", "spyName": "", "sampleRate": 10**9, "units": "samples", "name": "cpu"},
        "timeline": {"startTime": NOON, "durationDelta": 15, "samples": [1100, 0, 110000, 0]}}
    assert daemon.request("GET", "/pyroscope/render", {"query": "cpu"})[0] == 400


@pytest.mark.parametrize("method, request_, status, words", [
    ("SelectMergeStacktraces", {"profileTypeID": "cpu"}, 400, "not a profile type"),
    ("SelectMergeStacktraces", {"profileTypeID": CPU, "labelSelector": "{a=}"}, 400, "bad selector"),
    ("SelectMergeStacktraces", {"profileTypeID": CPU, "start": 2, "end": 1}, 400, "after its end"),
    ("SelectMergeStacktraces", {"profileTypeID": CPU, "start": "soon"}, 400, "start: expected a whole number"),
    ("SelectMergeStacktraces", {"profileTypeID": CPU, "end": 2**63}, 400, "out of range"),
    ("SelectMergeStacktraces", {"profileTypeID": CPU, "spanSelector": [".*"]}, 400, "not hexadecimal"),
    ("SelectMergeStacktraces", {"profileTypeID": CPU, "format": 2}, 501, "format"),
    ("SelectSeries", {"profileTypeID": CPU}, 400, "step"),
    ("Diff", {}, 400, "left and right"),
    ("AnalyzeQuery", {}, 501, "no such method")])
def test_bad_requests(daemon, method, request_, status, words):
    error = ask(daemon, method, status, **request_)
    assert error["code"] == {400: "invalid_argument", 501: "unimplemented"}[status] and words in error["message"]
