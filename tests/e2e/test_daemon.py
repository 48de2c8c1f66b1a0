"""The daemon: its routes and refusals, the command line as its client, its limits, and how it starts and stops."""

import concurrent.futures
import contextlib
import gzip
import io
import json
import os
import re
import signal
import socket
import stat
import subprocess
import tarfile
import urllib.parse

import pytest

import postgres
from harness import ON_POSTGRES, Daemon, Profdb, database_of, embedded, go_pprof, sqlite_only, wait_until
from pprof_writer import Profile

SHOP = {"label": "service_name=shop"}
ENDLESS_SQL = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


def profile(value=30, time=1_700_000_000 * 10**9):
    return Profile(time=time).add("main;work", value).add("main;rest", 10)


def large_profile(seed, functions=4000):
    built = Profile(time=seed)
    for number in range(functions):
        built.add(f"main;function_{number}_{'x' * 300}", 1)
    return built.bytes()


def upload(daemon, body, parameters=None, **options):
    status, _, answer = daemon.request("POST", "/api/v1/profiles", parameters or SHOP, body, **options)
    return status, json.loads(answer)


def tar(files, **options):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", **options) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.mtime = 1_600_000_000
            if isinstance(content, bytes):
                member.size = len(content)
            else:
                (member.type, member.linkname), content = content, b""
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def connect(daemon, text):
    connection = socket.create_connection(("127.0.0.1", daemon.port), timeout=120)
    connection.sendall(text.encode() if isinstance(text, str) else text)
    return connection


def status_of(connection):
    with connection, connection.makefile("rb") as answer:
        return int(answer.readline().split()[1])


@contextlib.contextmanager
def endless_query(daemon):
    """A request that is not answered unless it is cancelled."""
    if not ON_POSTGRES:
        yield f"GET /api/v1/sql?query={urllib.parse.quote(ENDLESS_SQL)} HTTP/1.1\r\nHost: localhost\r\n\r\n"
        return
    with postgres.session(database_of(daemon.folder)) as run:
        run("BEGIN; LOCK profdb.findings")
        yield "GET /api/v1/findings HTTP/1.1\r\nHost: localhost\r\n\r\n"


def begin_upload(daemon, size):
    """A connection whose upload the daemon has accepted, and whose body is still to be sent."""
    connection = connect(daemon, f"POST /api/v1/profiles HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n"
                                 "Expect: 100-continue\r\n\r\n")
    assert connection.recv(100).startswith(b"HTTP/1.1 100")
    return connection


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A daemon with one profile, for the tests that change nothing."""
    with Daemon(tmp_path_factory.mktemp("shop")) as daemon:
        assert upload(daemon, profile().bytes())[1]["ids"] == [1]
        yield daemon


def test_a_query_is_json_by_get_and_by_post(shop):
    status, headers, body = shop.request("GET", "/api/v1/top", {"source": "shop", "focus": "w[o]+rk", "cum": ""})
    assert (status, headers["Content-Type"], headers["X-Content-Type-Options"]) == (200, "application/json", "nosniff")
    assert [(row["name"], row["cum"]) for row in json.loads(body)["rows"]] == [("main", 30), ("work", 30)]
    form = {"Content-Type": "application/x-www-form-urlencoded; charset=UTF-8"}
    assert shop.request("POST", "/api/v1/top?cum", (), "source=shop&focus=w%5Bo%5D%2Brk", form)[2] == body


@pytest.mark.parametrize("route, form, media_type", [
    ("top", "text", "text/plain; charset=utf-8"),
    ("flame", "svg", "image/svg+xml"),
    ("flame", "html", "text/html; charset=utf-8"),
    ("export", "speedscope", "application/json"),
    ("export", "pprof", "application/octet-stream"),
])
def test_media_types(shop, route, form, media_type):
    status, headers, body = shop.request("GET", f"/api/v1/{route}", {"source": "shop", "format": form})
    assert (status, headers["Content-Type"]) == (200, media_type)
    assert body == embedded(shop.folder).run(route, "shop", "--format", form).stdout


def test_go_reads_the_export_url(shop, tmp_path, monkeypatch):
    assert gzip.decompress(shop.request("GET", "/api/v1/export", {"source": "shop"})[2])
    monkeypatch.setenv("PPROF_TMPDIR", str(tmp_path))
    report = go_pprof("-top", "-seconds", "1", f"{shop.url}/api/v1/export?source=shop").decode()
    assert re.search(r"30ns +75.00% +75.00% +30ns +75.00% +work", report)


@pytest.mark.parametrize("method, target, headers, status, message", [
    ("GET", "/nowhere", {}, 404, "no route /nowhere"),
    ("GET", "/api/v1/serve", {}, 404, "no route"),
    ("GET", "/api/v1/pprof", {}, 404, "no route"),
    ("GET", "/api/v1/top?source=absent", {}, 404, "absent"),
    ("GET", "/api/v1/top", {}, 400, "SOURCE"),
    ("GET", "/api/v1/top?source=shop&focsu=x", {}, 400, "focus"),
    ("GET", "/api/v1/top?source=shop&focus=(", {}, 400, "focus"),
    ("GET", "/api/v1/top?source=shop&format=png", {}, 400, "png"),
    ("GET", "/api/v1/top?source=%7Bx", {}, 400, "{x"),
    ("GET", "/api/v1/top?source=%zz", {}, 400, "bad escape"),
    ("GET", "/api/v1/top?source=shop%00", {}, 400, "bad escape"),
    ("GET", "/api/v1/rm?source=@1", {}, 405, "takes POST"),
    ("GET", "/api/v1/profiles", {}, 405, "takes POST"),
    ("DELETE", "/api/v1/top?source=shop", {}, 405, "not DELETE"),
    ("GET", "/api/v1/ls", {"Host": "site.example:4040"}, 403, "not a loopback address"),
    ("GET", "/api/v1/ls", {"Host": "127.0.0.1.site.example"}, 403, "not a loopback address"),
    ("POST", "/api/v1/rm?source=@1", {"Origin": "http://site.example"}, 403, "may not use"),
    ("POST", "/api/v1/rm?source=@1", {"Origin": "http://127.0.0.1:1"}, 403, "may not use"),
    ("POST", "/api/v1/rm?source=@1", {"Origin": "null"}, 403, "may not use"),
    ("GET", "/api/v1/ls", {"Sec-Fetch-Site": "cross-site"}, 403, "may not use"),
])
def test_bad_requests_are_refused(shop, method, target, headers, status, message):
    answer = shop.request(method, target, headers=headers)
    assert answer[0] == status and message in json.loads(answer[2])["message"]
    assert json.loads(shop.request("GET", "/api/v1/top?source=shop")[2])["total"] == 40


def test_its_own_pages_may_ask(shop):
    assert shop.request("GET", "/api/v1/ls", headers={"Origin": shop.url, "Sec-Fetch-Site": "same-origin"})[0] == 200
    for host in ("localhost", "localhost:1", "[::1]:4040"):
        assert shop.request("GET", "/healthz", headers={"Host": host})[0] == 200


@pytest.mark.parametrize("rest, status", [
    ("Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400),
    ("Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", 400),
    ("Content-Length: -1\r\n\r\n", 400),
    ("Transfer-Encoding: gzip\r\n\r\n", 400),
    ("Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
    ("Content-Length: 99999999999\r\n\r\n", 413),
])
def test_bad_framing_is_refused(shop, rest, status):
    assert status_of(connect(shop, f"POST /api/v1/profiles HTTP/1.1\r\nHost: localhost\r\n{rest}")) == status
    assert shop.request("GET", "/healthz")[0] == 200


@pytest.mark.parametrize("query, headers, status", [
    ("cum&" * 10_000, "", 200),
    ("x" * 200_000, "", 414),
    ("", "X: y\r\n" * 10_000, 431),
], ids=["parameters", "url", "headers"])
def test_long_requests_get_an_answer(shop, query, headers, status):
    request = f"GET /api/v1/top?source=shop&{query} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n"
    assert status_of(connect(shop, request)) == status
    wait_until(lambda: shop.json("status")["daemon"]["open_requests"] == 1)


def test_an_upload_whose_client_leaves_is_dropped(tmp_path):
    with Daemon(tmp_path, "--idle-timeout", "1h") as daemon:
        with begin_upload(daemon, 1000) as connection:
            daemon.process.send_signal(signal.SIGSTOP)  # So that it sees the data and the end at once.
            connection.sendall(b"start")
        daemon.process.send_signal(signal.SIGCONT)
        wait_until(lambda: daemon.json("status")["daemon"]["open_requests"] == 1)
        assert daemon.json("status")["daemon"]["pending_bytes"] == 0


def test_a_request_cannot_name_the_daemons_files(shop):
    secret = Profile().add("secret", 1).save(shop.folder / "secret.pb.gz")
    for method, route, parameters in [
        ("GET", "top", {"source": secret}),
        ("GET", "top", {"source": secret.name}),
        ("GET", "top", {"source": "-"}),
        ("GET", "top", {"source": "shop", "base": secret}),
        ("GET", "top", {"source": "shop", "output": "written"}),
        ("GET", "list", {"re": ".", "source": "shop", "source-path": shop.folder}),
        ("POST", "profiles", {"path": secret}),
    ]:
        assert 400 <= shop.request(method, f"/api/v1/{route}", parameters)[0] < 500, parameters
    assert upload(shop, tar({"other": b""}), {"path": shop.folder})[0] == 400
    assert len(shop.json("ls")["profiles"]) == 1 and not (shop.folder / "written").exists()


def test_a_bad_upload_gets_the_answer_of_ingest(shop):
    for body in (b"", b"\x00\x01 no profile", gzip.compress(profile().bytes())[:-20]):
        status, answer = upload(shop, body)
        assert (status, answer["stored"], answer["failed"]) == (400, 0, 1)
    status, answer = upload(shop, tar({"a.pb": large_profile(1, 10)})[:2000])
    assert status == 400 and "a.pb" in answer["message"]


@pytest.mark.parametrize("words", [
    ["top", "shop"],
    ["top", "shop", "--json"],
    ["top", "shop", "--focus", "nothing, at 100%+é"],
    ["top", "shop", "--ignore", "|".join(f"name{number}" for number in range(2000))],
    ["top", "shop", "./new.pb", "new.pb", "./new.pb"],
    ["top", "shop", "./runs/", "--diff-base", "runs/é 1.pb"],
    ["top", "shop", "new.pb", "--ignore", "x" * 5000],
    ["diff", "shop", "./runs"],
    ["export", "shop"],
    ["pprof", "-top", "-cum", "shop"],
    ["ls"],
    ["top", "absent"],
    ["top", "absent", "--json"],
    ["top", "shop", "./absent.pb"],
    ["top", "shop", "--metric", "absent"],
], ids=lambda words: " ".join(words)[:40])
def test_the_daemon_gives_the_embedded_bytes(shop, tmp_path, words):
    profile(50).save(tmp_path / "new.pb")
    profile(60).save(tmp_path / "runs/é 1.pb")
    profile(70).save(tmp_path / "runs/deep/2.pb")
    answers = [subprocess.run(client.command(*words), cwd=tmp_path, env=client.environment(), capture_output=True,
                              check=False)
               for client in (embedded(shop.folder), shop, Profdb(tmp_path, "--server", shop.url + "/"))]
    assert (answers[0].returncode == 0) == ("absent" not in " ".join(words))
    assert len({(done.returncode, done.stdout, done.stderr) for done in answers}) == 1


def test_status_describes_the_daemon(shop):
    state = shop.json("status")["daemon"]
    assert state["pid"] == shop.process.pid and state["addresses"] == [f"unix:{shop.socket}", shop.url]
    assert shop.url in shop.text("status")
    assert stat.S_IMODE(shop.socket.stat().st_mode) == 0o600


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzipped"])
def test_upload_of_a_tar_archive(daemon, pack):
    files = {"./a/cpu.pb": profile(time=0).bytes(), "./b/cpu.pb": (tarfile.LNKTYPE, "./a/cpu.pb"),
             "./c/cpu.pb": (tarfile.SYMTYPE, "../a/cpu.pb"), "./a/notes": b"\x00\x01"}
    status, headers, body = daemon.request("POST", "/api/v1/profiles", {"path-labels": "{host}/*"},
                                           pack(tar(files, format=tarfile.GNU_FORMAT)))
    assert (status, json.loads(body)["stored"], json.loads(body)["skipped"]) == (200, 2, 1)
    assert "skipped 1 member" in urllib.parse.unquote(headers["Profdb-Notes"])
    assert sorted((each["labels"]["host"], each["time"]) for each in daemon.json("ls")["profiles"]) == [
        ("a", "2020-09-13T12:26:40Z"), ("b", "2020-09-13T12:26:40Z")]


@pytest.mark.parametrize("options", [["--json"], [], ["--dry-run"]], ids=str)
def test_ingest_in_batches_equals_embedded_ingest(daemon, tmp_path, options):
    for number in range(520):
        path = profile(number + 1, time=0).save(tmp_path / f"in/host{number % 3}/{number:04}.pb.gz")
        os.utime(path, ns=(0, 1_700_000_000_123_456_789 + number * 10**9))
    (tmp_path / "in/host0/cut.pb.gz").write_bytes(path.read_bytes()[:-12])
    (tmp_path / "in/host1/notes").write_bytes(b"\x00\x01")
    os.mkfifo(tmp_path / "in/host2/pipe")
    alone = Profdb(tmp_path, "--db", "alone.db")
    words = ["ingest", "in/", "absent.pb", "--path-labels", "{host}/*", "--label", "service_name=shop", *options]
    expected, got = alone.run(*words, status=1), daemon.run(*words, status=1)
    assert (got.stdout, got.stderr) == (expected.stdout, expected.stderr)
    if "--dry-run" not in options:
        assert daemon.json("top", "shop")["total"] == sum(range(1, 521)) + 520 * 10
        assert daemon.json("ls") == alone.json("ls")


def test_only_the_file_that_is_too_large_fails(tmp_path):
    for number in range(1, 9):
        profile(number).save(tmp_path / f"in/{number}.pb.gz")
    (tmp_path / "in/4.pb").write_bytes(large_profile(1, 100))
    with Daemon(tmp_path, "--max-body", "10000") as daemon:
        answer = daemon.json("ingest", "in", "in/1.pb.gz", "in/1.pb.gz", status=1)
    assert (answer["stored"], answer["duplicates"], answer["failed"]) == (8, 2, 1)
    assert answer["errors"][0]["path"] == "in/4.pb" and "--max-body" in answer["errors"][0]["message"]


def test_writers_hand_over_to_the_daemon(daemon, profdb):
    assert profdb.json("ingest", "-", "--label", "service_name=shop", stdin=profile().bytes())["ids"] == [1]
    assert daemon.json("top", "shop")["total"] == 40
    profdb.run("rm", "@1")
    assert daemon.json("ls")["profiles"] == []


def test_limits_on_bodies_and_answers(tmp_path):
    with Daemon(tmp_path, "--max-body", "2MiB", "--max-answer", "100000") as daemon:
        for body in (bytes(3 << 20), iter([bytes(1 << 20)] * 3)):
            status, answer = upload(daemon, body)
            assert status == 413 and "--max-body" in answer["message"]
        assert upload(daemon, gzip.compress(tar({"zeros": bytes(3 << 20)})))[0] == 413
        assert upload(daemon, iter([large_profile(1)]))[0] == 200
        assert "--max-answer" in daemon.error("traces", "shop")
        assert daemon.json("top", "shop", "--nodecount", "1")["total"] == 4000
    with Daemon(tmp_path, "--max-query-memory", "500000") as daemon:
        assert daemon.request("GET", "/api/v1/traces?source=shop")[0] == 413


def test_large_uploads_take_turns_and_large_answers_arrive_whole(tmp_path):
    bodies = [large_profile(seed, 500) for seed in range(1, 9)] + [large_profile(9)]
    with Daemon(tmp_path, "--max-pending", "1") as daemon, concurrent.futures.ThreadPoolExecutor(9) as senders:
        assert [status for status, _ in senders.map(lambda body: upload(daemon, body), bodies)] == [200] * 9
        assert daemon.json("status")["daemon"]["pending_bytes"] == 0
        traces = daemon.run("traces", "shop").stdout
        assert len(traces) > 1 << 20 and traces == embedded(tmp_path).run("traces", "shop").stdout


def test_queries_neither_starve_ingest_nor_outlive_their_clients(tmp_path):
    with Daemon(tmp_path, "--workers", "1") as daemon, endless_query(daemon) as request:
        with connect(daemon, request), connect(daemon, request):
            assert upload(daemon, profile().bytes())[0] == 200
        assert daemon.json("top", "shop")["total"] == 40


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_stopping_finishes_what_was_accepted(daemon, profdb, number):
    body = profile().bytes()
    connection = begin_upload(daemon, len(body))
    daemon.process.send_signal(number)
    wait_until(lambda: not daemon.socket.exists())
    connection.sendall(body)
    assert status_of(connection) == 200
    assert daemon.process.wait(timeout=120) == 0
    assert profdb.json("top", "@1")["total"] == 40


def test_stopping_does_not_wait_for_ever(tmp_path):
    with (Daemon(tmp_path, "--stop-timeout", "50ms", "--max-pending", "1") as daemon,
          endless_query(daemon) as request, connect(daemon, request) as query):
        with begin_upload(daemon, 10**6) as first, begin_upload(daemon, 10**6) as second:
            first.sendall(bytes(200_000))
            second.sendall(bytes(50_000))
            daemon.stop()
        assert status_of(query) == 503


@sqlite_only("a file has one writer at a time")
def test_a_second_daemon_is_refused(profdb, daemon):
    assert "already served" in profdb.error("serve", "--socket", "second.sock")


def test_a_stale_socket_is_replaced_and_nothing_else_is(tmp_path):
    Daemon(tmp_path).kill()
    other = Profdb(tmp_path, "--db", "other.db")
    with Daemon(tmp_path) as daemon:
        assert "another process listens" in other.error("serve", "--socket", daemon.socket)
        assert "in use" in other.error("serve", "--listen", f"127.0.0.1:{daemon.port}")
        assert "no socket" in other.error("serve", "--socket", daemon.log)
        daemon.run("ls")


def test_port_zero_is_logged_and_found_by_writers(profdb, tmp_path):
    with subprocess.Popen(profdb.command("serve", "--listen", "localhost:0"), stderr=subprocess.PIPE, text=True,
                          env=profdb.environment()) as process:
        try:
            url = next(line for line in process.stderr if "listening on" in line).split()[-1]
            profdb.run("ingest", "-", stdin=profile().bytes())
            assert Profdb(tmp_path, "--server", url).json("top", "@1")["total"] == 40
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.parametrize("words, message", [
    (["--listen", "0.0.0.0:0"], "needs --token-file"),
    (["--listen", "[::]:0"], "needs --token-file"),
    (["--listen", "127.0.0.1"], "is not HOST:PORT"),
    (["--listen", "127.0.0.1:70000"], "is not HOST:PORT"),
    (["--socket", "s" * 200], "at most 107 bytes"),
    (["--source-root", "absent"], "absent is not a folder"),
    (["--workers", "0"], "--workers must be above 0"),
])
def test_bad_options(profdb, tmp_path, words, message):
    assert message in profdb.error("serve", "--check", *words, status=2)
    assert not list(tmp_path.iterdir())


def test_configuration_file(profdb, tmp_path):
    config = tmp_path / "profdb.conf"
    config.write_bytes(b'\xef\xbb\xbf# A comment\r\nlisten = "0.0.0.0:0"\r\nsource-root = {".", ".."}\r\n'
                       b'max-body = 100\r\n')
    assert "needs --token-file" in profdb.error("serve", "--config", config, "--check", status=2)
    with Daemon(tmp_path, "--config", config) as daemon:
        assert upload(daemon, bytes(101))[0] == 413

    for text, message in [("workers = 2\nsockte = x\n", "line 2: no such option 'sockte'"),
                          ("workers = many", "workers")]:
        config.write_text(text)
        error = profdb.error("serve", "--config", config, "--check", status=2)
        assert "profdb.conf" in error and message in error
    config.write_text('db = "named.db"\nsocket = "named.sock"\n')
    assert profdb.json("serve", "--config", config, "--check") == {"valid": True}
