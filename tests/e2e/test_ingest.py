"""The ingest command: finding inputs, labels, times, duplicates and its answer, embedded and through a daemon."""

import contextlib
import functools
import gzip
import http.server
import json
import os
import threading

import pytest

from harness import database_of, is_created, sql
from pprof_writer import Profile
from readings import save, top

START = 1793613600 * 10**9  # 2026-11-02T10:00:00Z


@pytest.fixture(params=["profdb", "daemon"])
def either(request):
    return request.getfixturevalue(request.param)


def profile(value=10, time=START):
    return Profile(time=time).add("main;f", value)


def counts(answer):
    return tuple(answer[key] for key in ("stored", "duplicates", "skipped", "failed"))


def listed(profdb, key):
    return [row[key] for row in sorted(profdb.json("ls")["profiles"], key=lambda row: row["id"])]


def test_ids_follow_the_order_of_paths(either, tmp_path):
    names = sorted(f"{folder}/{number}.pb.gz" for folder in ("a", "a-b", "a/c", "b") for number in range(30))
    for value, name in enumerate(names, 1):
        profile(value).save(tmp_path / "in" / name)
    assert either.json("ingest", "in/")["ids"] == list(range(1, 121))
    assert [metrics[0]["total"] for metrics in listed(either, "metrics")] == list(range(1, 121))


def test_bad_files_are_reported_and_the_others_stored(either, tmp_path):
    good = profile().save(tmp_path / "in/good.pb.gz")
    save(tmp_path, "in/cut.pb.gz", good.read_bytes()[:-9])
    save(tmp_path, "in/go.mod", "module shop\n\ngo 1.26\n")
    save(tmp_path, "in/notes.txt", "Step 1 done: see below\nDec 25 13:54:40 host sshd: hello\n")
    save(tmp_path, "in/graph.json", {"nodes": [{"id": 1}]})
    save(tmp_path, "in/empty", b"")
    done = either.run("ingest", "in", "missing.pb", "in/notes.txt", "--json", status=1)
    answer = json.loads(done.stdout)
    assert counts(answer) == (1, 0, 4, 3)
    assert sorted((error["path"], error["code"]) for error in answer["errors"]) == [
        ("in/cut.pb.gz", "malformed_input"), ("in/notes.txt", "malformed_input"), ("missing.pb", "not_found")]
    assert all(error["message"] in done.stderr.decode() for error in answer["errors"])


def test_folder_with_pipes_devices_and_loops(either, tmp_path):
    profile().save(tmp_path / "in/z/cpu.pb.gz")
    profile(20).save(tmp_path / "elsewhere/cpu.pb.gz")
    os.mkfifo(tmp_path / "in/pipe")
    for link, target in [("zero", "/dev/zero"), ("loop", "."), ("self", "self"), ("broken", "nothing"), ("alias", "z"),
                         ("far", "../elsewhere")]:
        (tmp_path / "in" / link).symlink_to(target)
    answer = either.json("ingest", "in", "--dry-run")
    assert [row["path"] for row in answer["inputs"]] == ["in/far/cpu.pb.gz", "in/z/cpu.pb.gz"]
    assert answer["skipped"] == 6


def test_folder_that_holds_the_database(profdb, tmp_path):
    profile().save(tmp_path / "cpu.pb.gz")
    assert profdb.json("ingest", ".")["ids"] == [1]
    profdb.run("verify")


def test_standard_input_and_named_pipe(either, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_text, args=("a;b 1\n" * 50000,))
    writer.start()
    assert either.json("ingest", "-", "pipe", stdin=gzip.compress(profile().bytes()))["ids"] == [1, 2]
    writer.join()
    assert (top(either, "unknown")["total"], top(either, "pipe")["total"]) == (10, 50000)


def test_url(either, tmp_path):
    profile().save(tmp_path / "www/debug/heap")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "www")
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(http.server.HTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        either.run("ingest", f"http://127.0.0.1:{server.server_port}/debug/heap?gc=1", env={"no_proxy": "127.0.0.1"})
    assert top(either, "heap")["total"] == 10


def test_service_name_defaults(profdb, tmp_path):
    mapped = profile()
    mapped.mapping("[vdso]", 0x1000, 0x2000)
    mapped.mapping("/srv/bin/shop", 0x3000, 0x4000)
    paths = [mapped.save(tmp_path / "cpu.pb.gz"), profile().save(tmp_path / "api-1.2.pb.gz"),
             save(tmp_path, "run.1", "a;b 1\n")]
    plans = profdb.json("ingest", *paths, "--dry-run")["inputs"]
    assert [plan["labels"]["service_name"] for plan in plans] == ["shop", "api-1.2", "run.1"]


@pytest.mark.parametrize("pattern, expected", [
    ("{version}/{host}/*", [{"version": "1.0", "host": "a"}]),
    ("{version}/**/{kind}-?.pb.gz", [{"version": "1.0", "kind": "cpu"}] * 2 + [{"version": "1x0", "kind": "heap"}]),
    ("1.0/*/{service_name}.*", [{"service_name": "cpu-1"}]),
])
def test_path_labels(either, tmp_path, pattern, expected):
    for value, name in enumerate(["1.0/a/cpu-1.pb.gz", "1.0/a/old/cpu-2.pb.gz", "1x0/heap-3.pb.gz"], 1):
        profile(value).save(tmp_path / "in" / name)
    answer = either.json("ingest", "in", "--path-labels", pattern, "--label", "service_name=shop", "--label", "env=ci")
    assert counts(answer) == (len(expected), 0, 3 - len(expected), 0)
    assert listed(either, "labels") == [{"service_name": "shop", "env": "ci", **labels} for labels in expected]


@pytest.mark.parametrize("option, value, cause", [
    ("--path-labels", "{a", "not closed"), ("--path-labels", "{a}/{a}", "twice"), ("--path-labels", "{a b}", "name"),
    ("--format", "xml", "pprof"), ("--columns", "3", "1 or 2"), ("--label", "host", "label"),
    ("--time", "soon", "soon"),
])
def test_wrong_option(profdb, tmp_path, option, value, cause):
    assert cause in profdb.error("ingest", profile().save(tmp_path / "a.pb.gz"), option, value, status=2)
    assert not is_created(tmp_path)


def test_no_path(either):
    assert "PATH" in either.error("ingest", status=2)


def test_time_is_stated_else_own_else_modified(either, tmp_path):
    timed, timeless = profile().save(tmp_path / "a.pb.gz"), profile(time=0).save(tmp_path / "b.pb.gz")
    for path in (timed, timeless):
        os.utime(path, (0, 1700000000))
    either.run("ingest", timed, timeless)
    either.run("ingest", timed, "--time", "2025-01-02 03:04")
    assert listed(either, "time") == ["2026-11-02T10:00:00Z", "2023-11-14T22:13:20Z", "2025-01-02T03:04:00Z"]


@pytest.mark.parametrize("time", [0, START])
def test_report_is_the_same_on_the_file_and_stored(either, tmp_path, time):
    path = profile(time=time).save(tmp_path / "a.pb.gz")
    either.run("ingest", path)
    assert either.text("top", "a") == either.text("top", path)
    assert ("Time: " in either.text("top", "a")) == bool(time)


def test_duplicates(either, tmp_path):
    def ingest(path, *options):
        return counts(either.json("ingest", path, "--label", "service_name=shop", *options))[:2]

    packed, plain = profile().save(tmp_path / "a.pb.gz"), save(tmp_path, "b.pb", profile().bytes())
    assert ingest(packed) == (1, 0)
    assert ingest(plain) == (0, 1)
    assert ingest(plain, "--time", "2026-11-02T10:00:00Z") == (0, 1)
    assert ingest(plain, "--time", "2026-11-03") == (1, 0)
    assert ingest(plain, "--label", "host=b") == (1, 0)
    text = save(tmp_path, "c.folded", "a;b 1\n")
    assert ingest(text) == (1, 0)
    os.utime(text, (0, 1700000000))
    assert ingest(text) == (0, 1)
    assert "c.folded: a duplicate of @4" in either.error("ingest", text, "--label", "service_name=shop", status=0)
    assert counts(either.json("ingest", packed, packed)) == (1, 1, 0, 0)


def test_work_is_stored(either, tmp_path):
    either.run("ingest", profile().save(tmp_path / "a.pb.gz"), "--work", "500")
    assert sql(database_of(either.folder), "SELECT work FROM profiles") == [[500]]


def test_profile_without_samples_is_stored_with_a_warning(either, tmp_path):
    done = either.run("ingest", Profile().save(tmp_path / "idle.pb.gz"))
    assert done.stdout == b"Stored 1 profile (@1).\n" and b"idle.pb.gz: the profile has no samples" in done.stderr
    assert top(either, "idle")["total"] == 0


def test_dry_run_needs_no_database(profdb, tmp_path):
    profile().save(tmp_path / "in/1.0/cpu.pb.gz")
    assert profdb.text("ingest", "in", "--path-labels", "{version}/*", "--dry-run").split() == [
        "PATH", "FORMAT", "TIME", "LABELS", "in/1.0/cpu.pb.gz", "pprof", "2026-11-02T10:00:00Z", "service_name=cpu",
        "version=1.0", *"Dry run: read 1 input and stored nothing.".split()]
    assert not is_created(tmp_path)


def test_http_body(daemon, tmp_path):
    def post(body, **parameters):
        status, _, answer = daemon.request("POST", "/api/v1/profiles", parameters, body)
        return status, json.loads(answer)

    status, answer = post(profile().bytes(), label="service_name=shop", time="2026-01-01")
    assert (status, answer["ids"], listed(daemon, "time")) == (200, [1], ["2026-01-01T00:00:00Z"])
    status, answer = post(b"no profile")
    assert status == 400 and "unrecognized profile format" in answer["errors"][0]["message"]
    assert post(b"")[0] == 400
    for path in (profile(20).save(tmp_path / "private.pb.gz"), "-"):
        assert 400 <= post(b"", path=path)[0] < 500
    assert listed(daemon, "id") == [1]
