"""/ingest, Push and OTLP on payloads of our own: what is stored, what is refused, and what happens under load."""

import base64
import concurrent.futures
import gzip
import json
import socket
import struct
import time

import pytest

import jfr_writer
from agents import (CPU, JSON, NOON, TICK, answer_on, connect, flame, ingest, multipart, series, stacks, total,
                    type_ids, values)
from harness import Daemon
from pprof_writer import Profile, field, message, varint

PUSH, OTLP = "/push.v1.PusherService/Push", "/v1development/profiles"
PROTO, PROTOBUF = {"Content-Type": "application/proto"}, {"Content-Type": "application/x-protobuf"}
TIME = NOON * 10**9


def cpu(value, when=TIME, **labels):
    return Profile(time=when).add("main;f", value, **labels).bytes()


def test_text_takes_its_type_and_labels_from_the_name(daemon):
    ingest(daemon, "a;b 2\r\n 1\r\nnot a stack\r\n", " shop.api { env = x, env=test ,__secret=1,e=}", sampleRate=250,
           headers={"X-Scope-OrgID": "team"}, spyName="pyspy")
    ingest(daemon, "a;b\n\na;b\nc 5", "app.alloc_space{service_name=geo}", format="lines", **{"from": "20261102"})
    assert stacks(flame(daemon)) == {"a;b": 8_000_000, "": 4_000_000}
    assert stacks(flame(daemon, kind="memory:alloc_space:bytes::")) == {"a;b": 2, "": 1, "c 5": 1}
    assert {profile["time"]: profile["labels"] for profile in daemon.json("ls")["profiles"]} == {
        "2026-11-02T10:00:00Z": {"service_name": "shop.api", "env": "test", "pyroscope_spy": "pyspy", "tenant": "team"},
        "2026-11-02T00:00:00Z": {"service_name": "geo", "app_name": "app", "pyroscope_spy": "unknown"}}
    assert "repaired shop.api: skipped 1 line" in daemon.log.read_text()


def test_empty_uploads_are_accepted(daemon):
    for name in ("folded", "lines", "pprof", "jfr", "speedscope"):
        ingest(daemon, b"", format=name)
    for path, headers, expected in [(PUSH, PROTO, b""), (PUSH, JSON, b"{}\n"), (OTLP, PROTOBUF, b"")]:
        status, got, body = daemon.request("POST", path, body=expected, headers=headers)
        assert (status, got["Content-Type"], body) == (200, headers["Content-Type"], expected)
    assert series(daemon) == []


def test_nothing_accepted_is_lost_and_a_retry_counts_once(tmp_path):
    threads = [{"type": "sampled", "name": name, "unit": "seconds", "samples": [[0], []], "weights": [0.01, 0.02]}
               for name in ("one", "two", "three")]
    with Daemon(tmp_path) as daemon:
        for body in (cpu(1), cpu(20), gzip.compress(cpu(20))):
            ingest(daemon, body, "pprof", format="pprof")
        for _ in range(2):
            ingest(daemon, "main 1", "text")
        ingest(daemon, json.dumps({"shared": {"frames": [{"name": "f"}]}, "profiles": threads}), format="speedscope")
        with concurrent.futures.ThreadPoolExecutor(16) as pool:
            list(pool.map(lambda i: ingest(daemon, cpu(i), "many", format="pprof"), [*range(1, 51)] * 2))
        daemon.kill()
    with Daemon(tmp_path) as daemon:
        assert [total(daemon, name) for name in ("pprof", "text", "many")] == [21, 2 * TICK, 1275]
        assert values(daemon, "profile_name") == ["one", "three", "two"]
        assert stacks(flame(daemon, '{profile_name="two"}')) == {"f": 10_000_000, "": 20_000_000}


def test_an_upload_too_large_to_wait_in_memory_is_stored_among_small_ones(daemon):
    large = cpu(1000) + field(99, bytes(40 << 20))  # A field that no reader knows.
    bodies = [cpu(1, TIME + number) for number in range(1, 21)]
    bodies[10:10] = [gzip.compress(large, 1)] * 2
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda body: ingest(daemon, body, "app", format="pprof"), bodies))
    assert daemon.json("top", "app")["total"] == 1020


def test_multipart_pprof_is_named_by_its_config_and_loses_its_previous_profile(daemon):
    types = [("contentions", "count"), ("delay", "nanoseconds")]
    config = {"contentions": {"display-name": "block_count", "cumulative": True}, "delay": {"cumulative": True}}
    ingest(daemon, **multipart(sample_type_config=json.dumps(config).encode(),
                               profile=gzip.compress(Profile(types, 5).add("new", 1, 7).add("old", 3, 50).bytes()),
                               prev_profile=Profile(types).add("old", 2, 30).bytes()))
    assert stacks(flame(daemon, kind="block:delay:nanoseconds:delay:nanoseconds")) == {"new": 7, "old": 20}
    assert daemon.json("ls")["profiles"][0]["time"] == "2026-11-02T10:00:00Z"


def test_span_ids_make_no_series(daemon):
    ingest(daemon, cpu(1), "shop{span_id=0a,trace_id=0c}", format="pprof")
    ingest(daemon, cpu(1), "shop{span_id=0b}", format="pprof")
    ingest(daemon, cpu(10, profile_id="0a"), format="pprof")
    assert series(daemon) == [{"service_name": "shop", "pyroscope_spy": "unknown"}] * 3
    assert (total(daemon, spanSelector=["0a"]), total(daemon, traceIdSelector=["0c"])) == (11, 1)


def test_jfr_on_the_wall_clock_with_labels(daemon):
    chunk = jfr_writer.Chunk(types={**jfr_writer.TYPES, "jdk.ExecutionSample": jfr_writer.SAMPLE + "contextId:long"})
    stack, thread = chunk.stack(("a/B", "run", "()V", 3)), chunk.thread("main")
    chunk.setting("jdk.ActiveRecording", "event", "wall")
    for state, context in [("STATE_RUNNABLE", 7), ("STATE_RUNNABLE", 0), ("STATE_SLEEPING", 7)]:
        chunk.sample(stack, thread, state, extra=jfr_writer.var(context))
    chunk.event("jdk.ThreadPark", jfr_writer.var(500, thread, stack))
    labels = field(1, message(7, field(1, message(1, 2))))
    labels += field(2, message(1, b"route")) + field(2, message(2, b"cart"))
    for _ in range(2):
        ingest(daemon, format="jfr", sampleRate=1000, **multipart(jfr=chunk.bytes(), labels=gzip.compress(labels)))
    wall = "wall:wall:nanoseconds:wall:nanoseconds"
    assert stacks(flame(daemon, '{jfr_event="wall"}')) == {"a.B.run": 2_000_000}
    assert (total(daemon, kind=wall), total(daemon, '{route="cart"}', wall)) == (3_000_000, 2_000_000)
    assert total(daemon, kind="block:delay:nanoseconds:block:count") == 500


def push_series(profile, *labels):
    pairs = b"".join(field(1, message(*(text.encode() for text in label.split("=")))) for label in labels)
    return field(1, pairs + field(2, field(1, profile)))


def test_push(daemon):
    wall = Profile([("cpu", "nanoseconds"), ("wall", "nanoseconds")], TIME).add("f", 2, 5).bytes()
    body = push_series(gzip.compress(wall), "__name__=wall", "service_name=shop", "__delta__=false")
    assert daemon.request("POST", PUSH, body=gzip.compress(body),
                          headers={**PROTO, "Content-Encoding": "gzip"})[0] == 200
    labels = [{"name": "__name__", "value": "godeltaprof_mutex"}, {"name": "service_name", "value": "shop"}]
    delay = base64.urlsafe_b64encode(Profile([("delay", "ns")], TIME).add("g", 9).bytes()).decode().rstrip("=")
    request = json.dumps({"series": [{"labels": labels, "samples": [{"rawProfile": delay, "ID": "x"}]}]})
    assert daemon.request("POST", PUSH, body=request,
                          headers={"content-type": "application/json; charset=utf-8"})[0] == 200
    assert {kind: total(daemon, kind=kind) for kind in type_ids(daemon)} == {
        "mutex:delay:ns:delay:ns": 9, "process_cpu:cpu:nanoseconds:wall:nanoseconds": 2,
        "wall:wall:nanoseconds:wall:nanoseconds": 5}
    assert series(daemon) == [{"service_name": "shop"}] * 2


def test_a_push_is_stored_whole_or_not_at_all(daemon):
    for bad, words in [(push_series(b"\x0a\x7f", "a=b"), "series 2: profile 1"),
                       (push_series(cpu(2), "a=b", "a=c"), "given twice")]:
        status, _, body = daemon.request("POST", PUSH, body=push_series(cpu(1), "a=b") + bad, headers=PROTO)
        assert (status, json.loads(body)["code"]) == (400, "invalid_argument") and words in body.decode()
    assert series(daemon) == []


STRINGS = ["", "samples", "count", "cpu", "nanoseconds", "main", "leaf", "service.name", "geo", "/bin/app"]


def otlp_binary(is_old):
    """Three samples of 10 ns in main;leaf with a span, and two of the service geo at an address without a name."""
    def sample(stack, weights, attributes, link):
        numbers = (2, 3, 4) if is_old else (4, 2, 3)
        contents = b"".join(map(varint, weights)), b"".join(map(varint, attributes)), link
        return field(2, field(1, stack) + b"".join(field(*pair) for pair in zip(numbers, contents) if pair[1]))

    def table(number, *entries):
        return b"".join(field(number, entry) for entry in (b"", *entries))

    profile = field(1, message(1, 2)) + sample(1, [1, 2], [], 1) + sample(2, [2], [1], 0)
    profile += b"\x19" + struct.pack("<Q", TIME + 1) + field(5, message(3, 4)) + field(6, 10)
    resource = field(1, message(b"process.pid", field(3, 66))) + field(1, message(b"host", field(1, b"a")))
    dictionary = (table(1, message(4096, 8192, 0, 9)) + table(3, message(5), message(6))
                  + table(2, field(3, message(2)) + field(3, message(1)), message(1, 4100))
                  + table(4, message(b"\1" * 16, b"\xab" * 8)) + table(5, *map(str.encode, STRINGS[1:]))
                  + table(6, message(7, field(8, 8))) + table(7, field(1, b"\1"), field(1, b"\2")))
    return message(message(resource, field(2, profile)), dictionary)


def otlp_json(*more_profiles):
    samples = [{"stackIndex": 1, "timestampsUnixNano": ["1", 2, 3], "linkIndex": 1},
               {"stack_index": 2, "values": [2], "attributeIndices": [1]}]
    profile = {"sampleType": {"typeStrindex": 1, "unitStrindex": 2}, "samples": samples, "timeUnixNano": TIME + 1,
               "periodType": {"typeStrindex": 3, "unitStrindex": 4}, "period": "10", "unknown": [{}]}
    attributes = [{"key": "process.pid", "value": {"intValue": "66"}}, {"key": "host", "value": {"stringValue": "a"}},
                  {"key": "list", "value": {"arrayValue": {"values": []}}}]
    scopes = [{"profiles": [profile, *({**profile, **changes} for changes in more_profiles)]}]
    return json.dumps({"resourceProfiles": [{"resource": {"attributes": attributes}, "scopeProfiles": scopes}],
                       "dictionary": {
        "stringTable": STRINGS, "functionTable": [{}, {"nameStrindex": 5}, {"nameStrindex": 6}],
        "mappingTable": [{}, {"memoryStart": 4096, "memoryLimit": 8192, "filenameStrindex": 9}],
        "locationTable": [{}, {"lines": [{"functionIndex": 2}, {"functionIndex": 1}]},
                          {"mappingIndex": 1, "address": "4100"}],
        "linkTable": [{}, {"traceId": "01" * 16, "spanId": "AB" * 8}],
        "attributeTable": [{}, {"keyStrindex": 7, "value": {"stringValueStrindex": 8}}],
        "stackTable": [{}, {"locationIndices": [1]}, {"locationIndices": [2]}]}})


@pytest.mark.parametrize("body, headers", [(otlp_binary(False), PROTOBUF), (otlp_binary(True), PROTOBUF),
                                           (otlp_json(), JSON)], ids=["binary", "release 1.9", "json"])
def test_otlp(daemon, body, headers):
    assert daemon.request("POST", OTLP, body=body, headers=headers)[0] == 200
    assert type_ids(daemon) == [CPU]
    assert stacks(flame(daemon, '{"process.pid"="66"}')) == {"main;leaf": 30, "[app]": 20}
    assert total(daemon, "unknown_service", spanSelector=["ab" * 8]) == 30
    profiles = daemon.json("ls")["profiles"]
    assert sorted((*profile["labels"].values(), profile["time"]) for profile in profiles) == [
        ("a", service, "2026-11-02T10:00:00.000000001Z") for service in ("geo", "unknown_service")]


def test_otlp_reports_the_profiles_that_it_rejects(daemon):
    status, _, body = daemon.request("POST", OTLP, body=otlp_json({"samples": [{"stackIndex": 9}]}, {}), headers=JSON)
    partial = json.loads(body)["partialSuccess"]
    assert (status, partial["rejectedProfiles"]) == (200, "1") and "index 9 is out of range" in partial["errorMessage"]
    assert total(daemon) == 100


def test_bad_bodies_get_each_protocols_own_answer(tmp_path):
    bomb, cut = gzip.compress(bytes(2 << 20)), gzip.compress(cpu(1))[:-9]
    with Daemon(tmp_path, "--max-unpacked", "1MiB", "--max-body", "100KiB") as daemon:
        for status, words, request in [
                (400, "name is required", {"name": ""}), (400, "letters", {"name": "a b"}),
                (400, "must end it", {"name": "a{b=c"}), (400, "from", {"from": "soon"}),
                (422, "obsolete", {"format": "trie"}), (422, "no line", {"body": "junk"}),
                (422, "format=pprof", {"body": cpu(1)}), (422, "cut short", {"body": cut, "format": "pprof"}),
                (422, "jfr", {"format": "jfr"}), (422, "JSON", {"format": "speedscope"}),
                (422, "no part named profile", multipart(other=b"")),
                (422, "cut short", {**multipart(), "body": multipart(profile=cpu(1))["body"][:-12]}),
                (413, "--max-unpacked", {"body": bomb}), (413, "--max-body", {"body": bytes(200_000)})]:
            assert words in ingest(daemon, **{"body": "a 1", "status": status, **request})
        zipped = {"Content-Encoding": "gzip"}
        for path, headers, body, status, words in [
                (PUSH, PROTO, b"\x0a\x7f", 400, b'"invalid_argument"'), (PUSH, JSON, '{"series": 1}', 400, b"array"),
                (PUSH, {**PROTO, **zipped}, bomb, 400, b"--max-unpacked"), (PUSH, {}, b"", 415, b"Content-Type"),
                (PUSH, {**PROTO, "Content-Encoding": "br"}, b"", 501, b'"unimplemented"'),
                (OTLP, PROTOBUF, otlp_binary(False)[:-5], 400, b"cut short"), (OTLP, JSON, "{", 400, b'{"message":'),
                (OTLP, JSON, otlp_json().replace('"stringTable"', '"x"'), 400, b"out of range"),
                (OTLP, {**PROTOBUF, **zipped}, bomb, 413, b"--max-unpacked")]:
            got, _, answer = daemon.request("POST", path, body=body, headers=headers)
            assert got == status and words in answer, answer
        with start_upload(daemon, 100, 10) as connection:
            connection.shutdown(socket.SHUT_WR)
            status, answer = answer_on(connection)
            assert status == 408 and b"cut short after 10 bytes" in answer
        assert series(daemon) == []
        assert "refused /ingest: the parameter name is required" in daemon.log.read_text()


def test_limits_on_series_and_labels(tmp_path):
    limits = ["--max-series", "3", "--max-label-values", "2", "--max-labels", "5", "--max-label-size", "20"]
    with Daemon(tmp_path, *limits) as daemon:
        for name, status, words in [
                ("a{pod=1}", 200, None), ("a{pod=2}", 200, None), ("a{pod=3}", 429, "pod of a"),
                ("b{pod=3}", 200, None), ("c", 429, "--max-series"), ("a{pod=1,span_id=ff}", 200, None),
                ("a{b=1,c=1,d=1,e=1,f=1,g=1}", 400, "--max-labels"), ("a" * 21, 400, "--max-label-size")]:
            refusal = ingest(daemon, "f 1", name, status)
            assert words is None or words in refusal
        assert total(daemon) == 4 * TICK


def test_refusals_are_logged_at_a_bounded_rate(daemon):
    started = time.monotonic()
    for _ in range(100):
        ingest(daemon, "junk", status=422)
    periods = (time.monotonic() - started) // 10 + 2
    assert 10 <= daemon.log.read_text().count("refused /ingest") <= 10 * periods


def start_upload(daemon, size, sent):
    connection = connect(daemon)
    head = f"POST /ingest?name=slow HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n"
    connection.sendall(head.encode() + b"\n" * sent)
    return connection


def wait_for_pending(daemon, size):
    while daemon.json("status")["daemon"]["pending_bytes"] < size:
        time.sleep(0.01)


def test_a_stalled_sender_gives_way(tmp_path):
    with Daemon(tmp_path, "--max-pending", "20KiB", "--idle-timeout", "1h") as daemon:
        with start_upload(daemon, 400_000, 300_000) as stalled:
            wait_for_pending(daemon, 300_000)
            ingest(daemon, "f 1\n" * 20_000)
            stalled.sendall(b"\n" * 100_000)
            assert answer_on(stalled)[0] == 408
        assert total(daemon) == 20_000 * TICK


def test_429_comes_after_the_wait(tmp_path):
    piece, size = b" " * 40_000, 40_000_000
    with Daemon(tmp_path, "--max-pending", "20KiB", "--max-wait", "1ms") as daemon:
        with start_upload(daemon, size, 300_000) as steady, concurrent.futures.ThreadPoolExecutor(1) as pool:
            wait_for_pending(daemon, 300_000)
            late = pool.submit(daemon.request, "POST", "/ingest", {"name": "late"}, "f 1\n" * 20_000)
            while not concurrent.futures.wait([late], 0.05).done:
                steady.sendall(piece)
            status, headers, body = late.result()
        assert (status, headers["Retry-After"], json.loads(body)["code"]) == (429, "1", "resource_exhausted")
        ingest(daemon, "f 1\n" * 20_000)
        assert total(daemon) == 20_000 * TICK
