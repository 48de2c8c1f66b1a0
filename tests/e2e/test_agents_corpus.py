"""Recorded traffic of real agents and viewers, and the live clients that npm has."""

import collections
import csv
import json
import subprocess

import pytest

from agents import ALL_TIME, CPU, ask, replay, total, type_ids, values
from harness import FIXTURES, ROOT, corpus, corpus_cases, environment, node_modules, tool


def check_totals(daemon, recordings):
    names = {f"{path.parent.name}/{path.name}" for path in recordings}
    expected, rounded = collections.Counter(), set()
    for row in csv.DictReader(corpus("agents/expected.tsv").open(), delimiter="\t"):
        if row["file"] in names:
            expected[row["service_name"], row["profile_type"]] += int(row["total"])
            rounded |= {row["profile_type"]} if row["source"] == "jfr" else set()
    assert expected
    for path in recordings:
        status, answer = replay(daemon, path)
        assert status == 200, (path.name, answer)
    listed = type_ids(daemon)
    assert values(daemon, "service_name") == sorted({service for service, _ in expected})
    for (service, kind), value in expected.items():
        got = total(daemon, f'{{service_name="{service}"}}', kind)
        assert abs(got - value) <= (value // 100_000 if kind in rounded else 0), (service, kind)
        assert kind in listed


def test_recordings_of_ingest_and_of_viewers(daemon):
    check_totals(daemon, sorted(corpus("agents/ingest").glob("*.http")))
    assert total(daemon, '{service_name="shop.worker", route="cart"}') == 550_000_000
    assert values(daemon, "jfr_event", '{service_name="jvm-2"}') == ["wall"]
    for path in sorted(corpus("agents/query").glob("*.http")):
        status, answer = replay(daemon, path)
        assert status == 200 and len(answer) > 20, (path.name, answer)


@pytest.mark.parametrize("path", corpus_cases("agents/push/*.http") + corpus_cases("agents/otlp/*.http"))
def test_recordings_of_push_and_otlp_count_once(daemon, path):
    assert replay(daemon, path)[0] == 200
    check_totals(daemon, [path])


def run_client(daemon, package, script):
    done = subprocess.run([tool("node"), FIXTURES / "clients" / script], capture_output=True, timeout=120, check=False,
                          env=environment(SERVER=daemon.url, NODE_PATH=str(node_modules(package))))
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_node_sdk_uploads_and_perses_reads(daemon):
    node_modules("@perses-dev/pyroscope-plugin")
    run_client(daemon, "@pyroscope/nodejs", "agent.js")
    assert "refused" not in daemon.log.read_text()
    assert {"wall:wall:nanoseconds:wall:nanoseconds", "memory:inuse_space:bytes:inuse_space:bytes"} <= set(
        type_ids(daemon))
    assert values(daemon, "tenant") == ["team-a"] and values(daemon, "route") == ["cart"]

    seen = json.loads(run_client(daemon, "@perses-dev/pyroscope-plugin", "viewer.js"))
    top = daemon.json("top", "shop.api", "--metric", "wall:wall", "--trim=false")
    assert seen["types"] == type_ids(daemon)
    assert seen["flat"] == {row["name"]: row["flat"] for row in top["rows"] if row["flat"]}
    assert any("fibonacci" in name for name in seen["flat"])


def test_the_go_connect_client_reads(daemon, tmp_path):
    """It checks what we do not: that every string is UTF-8, and the media types."""
    buf = node_modules("@bufbuild/buf") / ".bin" / "buf"
    (tmp_path / "schema").mkdir()
    (tmp_path / "schema" / "pprof.proto").write_text((ROOT / "schema" / "pprof.proto").read_text())
    schema = (ROOT / "schema" / "querier.proto").read_text().replace("bytes ", "string ")
    service = "service QuerierService { rpc SelectMergeStacktraces(StacksRequest) returns (StacksResponse); }"
    (tmp_path / "querier.proto").write_text(schema.replace("package querier;", "package querier.v1;") + service)
    assert daemon.request("POST", "/ingest", {"name": "shop"}, b"main;caf\xe9 3\n")[0] == 200

    request = {"profileTypeID": CPU, "labelSelector": "{}", **ALL_TIME}
    command = [buf, "curl", "--schema", tmp_path, "-d", json.dumps(request),
               daemon.url + "/querier.v1.QuerierService/SelectMergeStacktraces"]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True, timeout=120).stdout)
    assert answer["flamegraph"] == ask(daemon, "SelectMergeStacktraces", **request)["flamegraph"]
    assert answer["flamegraph"]["names"] == ["total", "main", "caf\ufffd"]
