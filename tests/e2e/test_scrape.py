"""Scraping: of servers that the tests script, and of a real Go program."""

import base64
import contextlib
import gzip
import http.server
import json
import queue
import re
import subprocess
import threading
import time
import urllib.request

import pytest

from exposition import Metrics
from harness import FIXTURES, Daemon, environment, free_port, tool, wait_until
from pprof_writer import Profile

SECOND = 10**9
START = 1_700_000_000 * SECOND
HEAP = [("alloc_objects", "count"), ("alloc_space", "bytes"), ("inuse_objects", "count"), ("inuse_space", "bytes")]
LOCKS = [("contentions", "count"), ("delay", "nanoseconds")]
QUICK = ["--scrape-interval", "100ms", "--scrape-timeout", "10m"]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        with contextlib.suppress(ConnectionError):
            self.server.answer(self)

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    """Starts a server that calls a function for each request."""
    servers = []

    def start(answer):
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.answer, server.requests = answer, []
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def hang(request):
    request.rfile.read()


def goroutines(request):
    request.reply(Profile([("goroutine", "count")]).add("main;wait", 3).bytes())


def in_turn(*answers):
    """Gives each profile or status once, and then hangs."""
    left = queue.SimpleQueue()
    for answer in answers:
        left.put(answer)

    def answer_next(request):
        if left.empty():
            return hang(request)
        answer = left.get()
        return request.reply(b"", answer) if isinstance(answer, int) else request.reply(gzip.compress(answer.bytes()))

    return answer_next


def targets(daemon):
    return {target["labels"]["service_name"]: target for target in daemon.json("status")["targets"]}


def feed(daemon, service, name):
    return next(profile for profile in targets(daemon)[service]["profiles"] if profile["name"] == name)


def stored(daemon):
    """The totals of each profile, oldest first."""
    profiles = sorted(daemon.json("ls")["profiles"], key=lambda profile: profile["id"])
    return [{metric["name"]: metric["total"] for metric in profile["metrics"]} for profile in profiles]


def flat(daemon, source, metric, *options):
    rows = daemon.json("top", source, "--metric", metric, "--trim=false", *options)["rows"]
    return {row["name"]: row["flat"] for row in rows if row["flat"]}


@contextlib.contextmanager
def scraped(folder, serve, name, *answers):
    """A daemon that has had all the answers."""
    server = serve(in_turn(*answers))
    with Daemon(folder, "--scrape", f'{server.host}{{service_name="shop",__profiles__="{name}"}}', *QUICK) as daemon:
        wait_until(lambda: len(server.requests) > len(answers))
        yield daemon


def test_counters_become_increments_and_levels_stay(tmp_path, serve):
    first = Profile(HEAP, START).add("main;a", 10, 80, 1, 8, bytes=8).add("main;a", 1, 64, 1, 64, bytes=64)
    first.add("main;idle", 5, 40, 0, 0, bytes=8)
    # Other ids, a new stack, and one sample in two parts that are each below the old value.
    second = Profile(HEAP, START + 15 * SECOND).add("main;b", 2, 32, 2, 32, bytes=16)
    second.add("main;idle", 5, 40, 0, 0, bytes=8).add("main;a", 1, 64, 0, 0, bytes=64)
    second.add("main;a", 6, 48, 1, 8, bytes=8).add("main;a", 7, 56, 2, 16, bytes=8)
    with scraped(tmp_path, serve, "allocs", first, second) as daemon:
        assert stored(daemon) == [{"inuse_objects": 2, "inuse_space": 72},
                                  {"alloc_objects": 5, "alloc_space": 56, "inuse_objects": 5, "inuse_space": 56}]
        assert flat(daemon, "shop", "memory:alloc_space") == {"a": 24, "b": 32}
        assert flat(daemon, "@2", "inuse_space") == {"a": 24, "b": 32}
        assert "Duration: 15s" in daemon.text("top", "@2")
        assert feed(daemon, "shop", "allocs")["restarts"] == 0


def locks(tick, **counts):
    profile = Profile(LOCKS, START + tick * SECOND)
    for name, count in counts.items():
        profile.add(f"main;{name}", count, 100 * count)
    return profile


def test_a_restart_takes_a_new_baseline_and_a_failure_loses_nothing(tmp_path, serve):
    answers = [locks(0, a=10, b=10), locks(1, a=11, b=10), 500, locks(3, a=14, b=10),
               locks(4, a=900, b=9), locks(5, a=900, b=29),  # One count falls while the total grows.
               locks(6, a=1000), locks(7, a=1100)]  # A stack is gone.
    with scraped(tmp_path, serve, "block", *answers) as daemon:
        assert [totals["contentions"] for totals in stored(daemon)] == [1, 3, 20, 100]
        assert flat(daemon, "shop", "block:delay") == {"a": 10400, "b": 2000}
        health = feed(daemon, "shop", "block")
        assert [health[key] for key in ("health", "scrapes", "failures", "restarts")] == ["up", 8, 1, 2]
        assert health["last_error"] == "status 500"
        assert re.search(r"failed to scrape http://\S+/debug/pprof/block: status 500", daemon.log.read_text())
        metrics = Metrics(daemon)
        assert metrics.total("accepted_profiles_total", door="scrape") == 4
        assert metrics.total("scrape_restarts_total", service_name="shop", profile="block") == 2
        assert metrics.total("scrape_up") == 1
    with scraped(tmp_path, serve, "block", locks(8, a=1200), locks(9, a=1207)) as daemon:
        assert [totals["contentions"] for totals in stored(daemon)] == [1, 3, 20, 100, 7]


def test_increments_from_the_target_are_stored_as_sent(tmp_path, serve):
    with scraped(tmp_path, serve, "delta_mutex", locks(0, a=10), locks(1, a=3)) as daemon:
        assert flat(daemon, "shop", "mutex:contentions") == {"a": 13}


def test_the_default_profiles_are_asked_for_in_turn(tmp_path, serve):
    server = serve(hang)
    with Daemon(tmp_path, "--scrape", f"http://{server.host}/admin/debug/pprof/", "--scrape-interval", "3s") as daemon:
        wait_until(lambda: len(server.requests) >= 5)
        assert targets(daemon)[server.host]["labels"] == {"instance": server.host, "service_name": server.host}
    names = ["profile?seconds=2", "allocs", "mutex", "block", "goroutine"]
    assert {request.path for request in server.requests} == {f"/admin/debug/pprof/{name}" for name in names}


def test_first_scrapes_are_spread_over_the_interval(tmp_path, serve):
    server = serve(goroutines)
    options = [f'--scrape={server.host}/{name}{{job="{name}"}}' for name in "abc"]
    with Daemon(tmp_path, *options, "--scrape-profiles", "goroutine", "--scrape-interval", "1d") as daemon:
        wait_until(lambda: targets(daemon)["a"]["health"] == "up")
        assert [target["health"] for target in targets(daemon).values()] == ["up", "unknown", "unknown"]
    assert len(server.requests) == 1


def endless(start, piece):
    def answer(request):
        request.wfile.write(start)
        while True:
            request.wfile.write(piece)

    return answer


def test_bad_targets_say_why_and_delay_nobody(tmp_path, serve):
    elsewhere, hanging = serve(goroutines), serve(hang)
    bad = {
        "redirect": (lambda request: request.reply(b"", 302, Location=f"http://{elsewhere.host}/"), "not followed"),
        "endless": (endless(b"HTTP/1.0 200 OK\r\n\r\n", b"x" * 4096), "larger than --scrape-max-size"),
        "endless-error": (endless(b"HTTP/1.0 503 No\r\n\r\n", b"later\n" * 999), "status 503: later"),
        "busy": (lambda request: request.reply(b"in use\x1b[2J\r\nmore", 500), "status 500: in use"),
        "cut": (lambda request: request.reply(b"abc", **{"Content-Length": 9}), "6 bytes"),
        "page": (lambda request: request.reply(b"<html>Hello</html>"), "pprof"),
        "empty": (lambda request: request.reply(b""), "empty"),
        "bomb": (lambda request: request.reply(gzip.compress(bytes(2 << 20))), "unpack"),
    }
    hosts = {name: serve(answer).host for name, (answer, _) in bad.items()}
    hosts.update(good=serve(goroutines).host, hanging=hanging.host, absent=f"127.0.0.1:{free_port()}")
    options = [f'--scrape={host}{{service_name="{name}"}}' for name, host in hosts.items()]
    with Daemon(tmp_path, *options, *QUICK, "--scrape-profiles", "goroutine", "--scrape-max-size", "64KiB",
                "--max-unpacked", "1MiB", "--workers", "1") as daemon:
        wait_until(lambda: feed(daemon, "good", "goroutine")["scrapes"] >= 3 and hanging.requests)
        wait_until(lambda: [name for name, it in targets(daemon).items() if it["health"] == "unknown"] == ["hanging"])
        found = targets(daemon)
        for name, (_, cause) in {**bad, "absent": (None, "Connection refused")}.items():
            assert found[name]["health"] == "down" and cause in found[name]["last_error"], found[name]
        assert [service["name"] for service in daemon.json("status")["services"]] == ["good"]
        assert "goroutine: status 500: in use" in daemon.text("status") and "\x1b" not in daemon.text("status")
        assert f'up      http://{hosts["good"]} good{{instance="{hosts["good"]}"}}\n' in daemon.text("status")
        metrics = Metrics(daemon)
        assert metrics.total("scrape_up") == metrics.total("scrape_up", service_name="good") == 1
        assert metrics.total("refusals_total", door="scrape", cause="too_large") >= 2
    assert (len(hanging.requests), elsewhere.requests) == (1, [])
    assert "redirects are not followed" in daemon.log.read_text()


def test_a_hanging_target_times_out_and_is_tried_again(tmp_path, serve):
    server = serve(hang)
    with Daemon(tmp_path, "--scrape", f'{server.host}{{job="shop",__profiles__="mutex"}}', "--scrape-interval", "100ms",
                "--scrape-timeout", "200ms") as daemon:
        wait_until(lambda: feed(daemon, "shop", "mutex")["failures"] >= 2)
        assert "timed out" in targets(daemon)["shop"]["last_error"]


def test_a_password_is_sent_and_never_shown(tmp_path, serve):
    server = serve(lambda request: request.reply(b"who?", 401))
    (tmp_path / "conf").write_text(f"""scrape = {{'http://me:hunter%402@{server.host}{{job="shop"}}'}}\n""")
    with Daemon(tmp_path, "--config", "conf", *QUICK) as daemon:
        wait_until(lambda: targets(daemon)["shop"]["health"] == "down")
        shown = daemon.text("status") + daemon.text("status", "--json") + Metrics(daemon).text
    assert server.requests[0].headers["Authorization"] == "Basic " + base64.b64encode(b"me:hunter@2").decode()
    assert "status 401: who?" in daemon.log.read_text()
    assert "hunter" not in shown + daemon.log.read_text()


def test_the_file_of_targets_is_followed(tmp_path, serve):
    steady, leaving, joining = serve(in_turn(locks(0, a=1))), serve(hang), serve(goroutines)
    path = tmp_path / "targets.json"

    def write(text, encoding="utf-8"):
        (tmp_path / "new").write_text(text, encoding)
        (tmp_path / "new").rename(path)

    def group(server, **labels):
        return {"targets": [server.host], "labels": {"__profiles__": "mutex", "__meta_zone": "x", **labels}}

    fixed = f'{joining.host}{{job="fixed",__profiles__="goroutine"}}'
    with Daemon(tmp_path, "--scrape-file", path, "--scrape", fixed, *QUICK) as daemon:
        assert "No such file" in daemon.json("status")["scrape_file_error"]
        assert set(targets(daemon)) == {"fixed"}

        write(json.dumps([group(steady, job="steady"), group(steady, job="steady", x="y"), group(leaving, job="old")]))
        wait_until(lambda: len(steady.requests) == 2 and leaving.requests)
        assert targets(daemon)["steady"]["labels"] == {"instance": steady.host, "job": "steady",
                                                       "service_name": "steady"}
        assert "scrape_file_error" not in daemon.json("status")

        write('[{"targets": [')
        wait_until(lambda: Metrics(daemon).total("scrape_file_failing"))
        assert set(targets(daemon)) == {"fixed", "steady", "old"}
        assert "targets.json" in daemon.text("status")

        write(json.dumps([group(joining, job="new", __profiles__="goroutine"), group(steady, job="steady")]), "utf-16")
        wait_until(lambda: targets(daemon).get("new", {}).get("health") == "up")
        assert set(targets(daemon)) == {"fixed", "steady", "new"}
        assert feed(daemon, "steady", "mutex")["scrapes"] == 1
        wait_until(lambda: leaving.requests[0].rfile.closed)
    assert (len(steady.requests), len(leaving.requests)) == (2, 1)


@pytest.mark.parametrize("options, cause", [
    (["--scrape", "ftp://me:hunter@127.0.0.1:1"], "http or https"),
    (["--scrape", "http://me:hunter/2@127.0.0.1:1"], "percent-encode"),
    (["--scrape", "http://me:hunter{2@127.0.0.1:1"], "expected labels"),
    (["--scrape", 'http://127.0.0.1:1{a=~"b"}'], "expected labels"),
    (["--scrape", "http://127.0.0.1:1/debug/pprof/heap"], "without a profile"),
    (["--scrape", "http://"], "expected a server"),
    (["--scrape", "http://127.0.0.1:port"], "expected a server"),
    (["--scrape", 'http://127.0.0.1:1{__profiles__="cpu"}'], "goroutine"),
    (["--scrape-profiles", "allocs,heap"], "twice"),
    (["--scrape-interval", "0s"], "--scrape-interval"),
    (["--scrape-timeout", "0s"], "--scrape-timeout"),
])
def test_wrong_options_are_refused(profdb, options, cause):
    message = profdb.error("serve", "--check", *options, status=2)
    assert cause in message and "hunter" not in message


@pytest.mark.parametrize("content, cause", [
    ("{}", "a JSON array"),
    ('[{"targets": null}, {"labels": {}}]', "group 2: expected"),
    ('[{"targets": [1]}]', "not a string"),
    ('[{"targets": [], "labels": {"a": 1}}]', "the label a"),
    ('[{"targets": ["me:hunter@127.0.0.1:1?x"]}]', "@127.0.0.1:1?x"),
])
def test_a_wrong_file_fails_the_check(profdb, content, cause):
    (profdb.folder / "targets.json").write_text(content)
    message = profdb.error("serve", "--check", "--scrape-file", "targets.json", status=2)
    assert "targets.json" in message and cause in message and "hunter" not in message


@contextlib.contextmanager
def running(program, host):
    with subprocess.Popen([program, host]) as process:
        try:
            yield
        finally:
            process.kill()


def test_a_go_program_is_scraped_across_a_restart(tmp_path):
    program, host = tmp_path / "server", f"127.0.0.1:{free_port()}"
    subprocess.run([tool("go"), "build", "-o", program, FIXTURES / "scrape" / "server.go"], check=True,
                   env=environment(CGO_ENABLED="0", GOTOOLCHAIN="local"))

    def work(blocks):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{host}/work?n={blocks}").close()

    def wait_for_fresh_scrapes():
        def successes():
            feeds = targets(daemon)["shop"]["profiles"]
            return [it["scrapes"] - it["failures"] for it in feeds if it["name"] != "profile"]

        before = successes()
        wait_until(lambda: all(now >= then + 2 for now, then in zip(successes(), before)))

    def has_burnt():
        work(0)
        time.sleep(0.3)
        return b"main.burn" in daemon.request("GET", "/api/v1/top", {"source": "shop", "trim": "false"})[2]

    with Daemon(tmp_path, "--scrape", f'http://{host}{{service_name="shop"}}', "--scrape-interval", "500ms",
                "--scrape-timeout", "2m") as daemon:
        for life, blocks in enumerate([300, 40]):
            with running(program, host):
                wait_for_fresh_scrapes()
                work(blocks)
                wait_for_fresh_scrapes()
                assert feed(daemon, "shop", "allocs")["restarts"] == life
                wait_until(has_burnt)
                wait_until(lambda: targets(daemon)["shop"]["health"] == "up")
            wait_until(lambda: targets(daemon)["shop"]["health"] == "down")
        assert flat(daemon, "shop", "alloc_objects")["main.allocate"] == 340
        assert flat(daemon, "shop", "alloc_space")["main.allocate"] == 340 * 4096
        for metric, name in [("mutex:delay", "main.contend"), ("block:delay", "main.contend"),
                             ("goroutine", "main.main")]:
            assert name in daemon.text("top", "shop", "--metric", metric, "--trim=false")
        assert min(total for totals in stored(daemon) for total in totals.values()) >= 0
