"""A running daemon: reloading, its log, its notices to a supervisor, and its limits on time and connections."""

import contextlib
import gzip
import json
import os
import select
import signal
import socket
import time
import urllib.parse

import pytest

from exposition import Metrics
from guarded import TOKENS, bearer, reload, token_file
from harness import Daemon, free_port, sqlite_only, wait_until
from test_daemon import ENDLESS_SQL, begin_upload, connect, large_profile, profile, status_of, upload


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "profdb.conf"
    path.write_text("")
    return path


@pytest.mark.parametrize("text, message", [
    ("# One\n// Two\nworkers = 2 # Three\n/* Four\nFive */ scrape = {\n}\nsockte = x\n# Eight\n", "line 7: no such"),
    ("# One\nworkers 2\n", "line 2: missing equal sign"),
    ("listen = 'localhost:1\nworkers = 2\n", "left open"),
    ('listen = "localhost:1\nworkers = 2\n', "left open"),
    ('workers = 2"\ntoken-file = tokens\n', "left open"),
    ("/* A comment\ntoken-file = tokens\n", "left open"),
    ("watch = bad\nwatch = 'shop --by version'\n", "--watch bad"),
    ("workers = 501", "at most 500"),
], ids=range(8))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_mistakes_in_the_file(profdb, config, text, message, encoding):
    config.write_text(text, encoding)
    assert message in profdb.error("serve", "--config", config, "--check", status=2)


def test_check_warns(profdb):
    warnings = profdb.run("serve", "--check", "--socket", "absent/s", "--listen", "0.0.0.0:1", "--no-auth").stderr
    assert b"folder absent/" in warnings and b"whoever can reach 0.0.0.0:1" in warnings


def test_limits_are_reloaded(tmp_path, config):
    def push(host):
        return daemon.request("POST", "/ingest", {"name": f"shop{{host={host}}}"}, b"main 1")[0]

    config.write_text("max-body = 100\nmax-series = 1\nmax-answer = 1\n")
    with Daemon(tmp_path, "--config", config, "--max-answer", "1MiB") as daemon:
        assert (upload(daemon, bytes(101))[0], push("a"), push("b")) == (413, 200, 429)
        config.write_text("max-series = 2\nmax-answer = 2\n")
        assert "warning" not in reload(daemon)
        assert (upload(daemon, bytes(101))[0], push("b"), push("c")) == (400, 200, 429)
        assert len(daemon.json("ls")["profiles"]) == 2, "the command line still beats the file"


def test_a_bad_file_changes_nothing(tmp_path, config):
    config.write_text("max-body = 100\n")
    with Daemon(tmp_path, "--config", config) as daemon:
        for text, why in [("max-body = 200\nsockte = x\n", "line 2: no such option"),
                          ("max-body = 200\nwatch = shop\n", "either --by or --step"),
                          ("socket = '", "left open"), ("max-body = 0\n", "above 0"), (None, "No such file")]:
            config.write_text(text) if text else config.unlink()
            assert why in reload(daemon)
            assert upload(daemon, bytes(101))[0] == 413 and Metrics(daemon).total("reload_failing") == 1
        config.write_text("")
        reload(daemon)
        assert [Metrics(daemon).total(name) for name in ("reload_failing", "reloads_total")] == [0, 6]


def test_what_needs_a_restart_says_so(tmp_path, config):
    config.write_text(f'token-file = "{token_file(tmp_path)}"\n')
    with Daemon(tmp_path, "--config", config) as daemon:
        config.write_text('workers = 1\ndb = "other.db"\nbgv-listen = "127.0.0.1:0"\nmax-body = 100\n')
        for _ in range(2):
            lines = [line for line in reload(daemon).splitlines() if "needs a restart" in line]
            assert {line.split("`")[1] for line in lines} == {"workers", "db", "bgv-listen", "token-file"}
        assert upload(daemon, bytes(101))[0] == 401
        assert upload(daemon, bytes(101), headers=bearer(TOKENS["write"]))[0] == 413

        config.write_text("damaged {")
        token_file(tmp_path, {"read": "new"})
        reload(daemon)
        assert upload(daemon, b"", headers=bearer(TOKENS["write"]))[0] == 401


def test_tokens_do_not_give_way_to_no_auth_at_a_reload(tmp_path, config):
    config.write_text(f'token-file = "{token_file(tmp_path)}"\n')
    with Daemon(tmp_path, "--config", config) as daemon:
        config.write_text("no-auth = true\nmax-body = 100\n")
        assert "`no-auth` needs a restart" in reload(daemon)
        assert upload(daemon, bytes(101))[0] == 401
        assert upload(daemon, bytes(101), headers=bearer(TOKENS["write"]))[0] == 413


def test_scrape_targets_are_reloaded(tmp_path, config):
    def follow(interval, *names):
        targets = ", ".join(f"'127.0.0.1:{stopped.getsockname()[1]}{{service_name=\"{name}\"}}'" for name in names)
        config.write_text(f"scrape-interval = {interval}\nscrape = {{{targets}}}\n")
        reload(daemon)
        wait_until(lambda: Metrics(daemon).total("scrape_targets") == len(names))

    def scrapes(name):
        return sum(value for _, value in Metrics(daemon).find("profdb_scrapes_total", service_name=name))

    with Daemon(tmp_path, "--config", config) as daemon, socket.socket() as stopped:
        stopped.bind(("127.0.0.1", 0))
        follow("1d", "a")
        follow("100ms", "a", "b")
        wait_until(lambda: scrapes("a") > 20 and scrapes("b") > 20)
        follow("1d", "b")
        assert scrapes("a") == 0 and scrapes("b") > 20
        follow("1d")


def test_rules_are_reloaded(tmp_path, config):
    def shares():
        return {labels["function"]: value for labels, value in Metrics(daemon).find("profdb_function_share")}

    with Daemon(tmp_path, "--config", config, "--watch-interval", "1d") as daemon:
        upload(daemon, profile(time=time.time_ns()).bytes())
        for rule, expected in [("'work shop'", {"work": 0.75}), ("'rest shop'", {"rest": 0.25}), ("", {})]:
            config.write_text(f"gauge = {{{rule}}}\n")
            reload(daemon)
            wait_until(lambda: shares() == expected)


@sqlite_only("a file of another program")
def test_check_opens_the_database(profdb, tmp_path, daemon):
    profdb.run("serve", "--check")
    (tmp_path / "notes.txt").write_text("Not a database. " * 100)
    assert "notes.txt" in profdb.error("serve", "--check", "--db", "notes.txt")


def test_the_log_as_json(tmp_path):
    with Daemon(tmp_path, "--log-format", "json") as daemon:
        status_of(connect(daemon, b'GET /a"\\\xff\x1b HTTP/1.1\r\nHost: localhost\r\n\r\n'))
    lines = [json.loads(line) for line in daemon.log.read_text().splitlines()]
    assert {tuple(line) for line in lines} == {("time", "level", "message")}
    warnings = [line["message"] for line in lines if line["level"] == "warning"]
    assert [warning.split(":")[0] for warning in warnings] == ['refused /a"\\\ufffd\x1b']
    assert (lines[-1]["level"], lines[-1]["message"]) == ("info", "stopped")


@pytest.mark.parametrize("text, status, message", [
    ("workers = many", 2, "--workers"), ("token-file = absent", 1, "No such file"), ("keep = shop", 2, "--keep needs"),
    ("socket = absent/s", 1, "cannot listen"),
])
def test_a_failure_to_start_is_logged_as_json(profdb, config, text, status, message):
    config.write_text(f"{text}\nlog-format = json\nlisten = '127.0.0.1:0'\n")
    line = json.loads(profdb.error("serve", "--config", config, status=status))
    assert line["level"] == "error" and message in line["message"]


@pytest.mark.parametrize("is_abstract", [False, True])
def test_notices_for_a_supervisor(tmp_path, monkeypatch, is_abstract):
    name = f"@profdb-test-{os.getpid()}-{free_port()}" if is_abstract else str(tmp_path / "notify")
    monkeypatch.setenv("NOTIFY_SOCKET", name)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor:
        supervisor.bind(name.replace("@", "\0"))
        supervisor.settimeout(120)
        with Daemon(tmp_path) as daemon:
            assert supervisor.recv(100) == b"READY=1"
            before = time.monotonic_ns() // 1000
            reload(daemon)
            notice, clock = supervisor.recv(100).split(b"\nMONOTONIC_USEC=")
            assert notice == b"RELOADING=1" and before <= int(clock) <= time.monotonic_ns() // 1000
            assert supervisor.recv(100) == b"READY=1"

            body = profile().bytes()
            connection = begin_upload(daemon, len(body))
            daemon.process.terminate()
            assert supervisor.recv(100) == b"STOPPING=1"
            wait_until(lambda: not daemon.socket.exists())
            daemon.process.send_signal(signal.SIGHUP)
            connection.sendall(body)
            assert status_of(connection) == 200 and daemon.process.wait(timeout=120) == 0


def test_the_limit_on_time_spares_writes_and_checks(tmp_path):
    with Daemon(tmp_path, "--max-query-time", "1ns") as daemon:
        assert upload(daemon, profile().bytes())[0] == 200
        assert "--max-query-time" in daemon.error("top", "shop")
        viewer = {"query": "process_cpu:cpu:nanoseconds:cpu:nanoseconds{}", "from": "1"}
        assert b"--max-query-time" in daemon.request("GET", "/pyroscope/render", viewer)[2]
        daemon.run("verify")


@sqlite_only("sql")
def test_sql_cannot_raise_the_daemons_limits(tmp_path):
    with Daemon(tmp_path, "--max-query-time", "3s", "--max-query-memory", "20MiB") as daemon:
        assert "more than 20 MiB" in daemon.error("sql", "SELECT length(randomblob(21 << 20))")
        assert "--max-query-time of 3 s" in daemon.error("sql", ENDLESS_SQL, "--timeout", "1d")


def test_the_limit_on_memory_counts_a_file_that_comes_with_a_query(tmp_path):
    """A reader has memory of its own, and this file unpacks to 8 MiB."""
    (tmp_path / "long.folded.gz").write_bytes(gzip.compress(f"main;{'x' * 1016} 1\n".encode() * 8192))
    for limit, status in (("4MiB", 1), ("64MiB", 0)):
        with Daemon(tmp_path, "--max-query-memory", limit, "--cache-size", "1MiB") as daemon:
            assert upload(daemon, b"main;work 1")[0] == 200
            done = daemon.run("top", "shop", "--base", "long.folded.gz", status=status)
            assert (b"limit of 4 MiB" in done.stderr) == (status == 1)


def test_a_program_ends_with_the_client_of_its_query(tmp_path, monkeypatch):
    dot, pid = tmp_path / "dot", tmp_path / "pid"
    dot.write_text(f"#!/bin/sh\necho $$ > {pid}.new; mv {pid}.new {pid}; exec sleep 600\n")
    dot.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    query = urllib.parse.urlencode({"source": "shop", "format": "svg"})
    with Daemon(tmp_path) as daemon:
        upload(daemon, profile().bytes())
        with connect(daemon, f"GET /api/v1/graph?{query} HTTP/1.1\r\nHost: localhost\r\n\r\n"):
            wait_until(pid.exists)
        wait_until(lambda: not os.path.exists(f"/proc/{pid.read_text().strip()}"))
        wait_until(lambda: Metrics(daemon).total("open_requests") == 1)
        assert Metrics(daemon).total("refusals_total", cause="cancelled") == 1, "it was not dot's own deadline"


@pytest.mark.parametrize("words", [["top", "shop", "--focus"], ["top", "shop", "--hide"], ["peek"], ["list"]])
def test_matching_a_slow_pattern_can_be_stopped(tmp_path, words):
    """Each name takes milliseconds, which is within the limit for one match, and all of them many minutes."""
    names = "".join(f"main;{'a' * 19}_{number} 1\n" for number in range(100_000))
    words = [*words, r"^(a|a)*\d"] + (["shop"] if len(words) == 1 else [])
    with Daemon(tmp_path, "--max-query-time", "1s") as daemon:
        assert upload(daemon, names.encode())[0] == 200
        assert "--max-query-time" in daemon.error(*words)


def trickle(connection):
    """Sends a byte now and then, until the daemon answers or closes. Gives the start of the answer."""
    def has_ended():
        with contextlib.suppress(ConnectionError):
            connection.send(b"x")
        return select.select([connection], [], [], 0)[0]

    with connection, contextlib.suppress(ConnectionError):
        wait_until(has_ended)
        return connection.recv(12)
    return b""


def test_a_trickle_does_not_keep_a_connection(tmp_path):
    with Daemon(tmp_path, "--idle-timeout", "1s") as daemon:
        assert trickle(connect(daemon, "GET /")) == b""
        assert trickle(connect(daemon, "GET /healthz HTTP/1.1\r\nX: ")) == b""
        assert trickle(begin_upload(daemon, 30_000)) == b"HTTP/1.1 408"
        wait_until(lambda: Metrics(daemon).total("open_requests") == 1)
        assert Metrics(daemon).total("pending_bytes") == 0


@pytest.mark.parametrize("path", ["/healthz", "/"])
def test_a_client_without_a_token_gets_no_memory_for_a_body(tmp_path, path):
    with Daemon(tmp_path, "--token-file", token_file(tmp_path)) as daemon:
        assert daemon.request("GET", path, body=b"{}")[0] == 200
        for body in (bytes(1 << 20), iter([bytes(1 << 20)])):
            assert daemon.request("GET", path, body=body)[0] == 413


def test_a_client_that_does_not_read_is_dropped(tmp_path):
    with Daemon(tmp_path, "--idle-timeout", "1s") as daemon, socket.socket(socket.AF_UNIX) as connection:
        upload(daemon, large_profile(1))
        connection.connect(str(daemon.socket))
        connection.sendall(b"GET /api/v1/traces?source=shop HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 200"
        wait_until(lambda: Metrics(daemon).total("open_requests") == 1)


def test_idle_connections_give_way_and_busy_ones_do_not(tmp_path):
    body = profile().bytes()
    with Daemon(tmp_path, "--max-connections", "2", "--idle-timeout", "1h") as daemon:
        with begin_upload(daemon, len(body)) as busy, connect(daemon, "GET /hea") as idle:
            assert daemon.request("GET", "/healthz")[0] == 200
            assert idle.recv(1) == b""
            busy.sendall(body)
            assert status_of(busy) == 200
