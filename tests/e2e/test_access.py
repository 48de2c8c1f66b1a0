"""Who may use the daemon: tokens on every route, other sites' pages, the sockets' modes, and TLS."""

import base64
import contextlib
import http.client
import json
import os
import re
import socket
import ssl
import stat
import time

import pytest

from exposition import Metrics
from guarded import TOKENS, Authority, TlsDaemon, bearer, reload, token_file
from harness import ROOT, Daemon, Profdb, embedded, sqlite_only, wait_until
from test_daemon import connect, large_profile, profile, status_of

LEVELS = [None, "read", "write", "admin"]

# By its name in daemon/routes/routes.c: a request for each route, and the token that it needs.
ROUTES = {
    "health": ("GET", "/healthz", None),
    "web": ("GET", "/", None),
    "metrics": ("GET", "/metrics", "read"),
    "api": ("GET", "/api/v1/absent", "read"),
    "backup": ("GET", "/api/v1/backup", "admin"),
    "ingest": ("POST", "/ingest", "write"),
    "prefixed_ingest": ("POST", "/pyroscope/ingest", "write"),
    "push": ("POST", "/push.v1.PusherService/Push", "write"),
    "otlp": ("POST", "/v1development/profiles", "write"),
    "querier": ("POST", "/querier.v1.QuerierService/LabelNames", "read"),
    "render": ("GET", "/pyroscope/render", "read"),
}
COMMANDS = {
    "read": "ls, labels, metrics, top, tree, peek, traces, tags, breakdown, graph, flame, scopes, export, list, "
            "weblist, disasm, sources ls, binaries ls, diff, history, regress, findings, ir ls, ir show, ir search, "
            "ir diff, ir source, status, verify",
    "write": "ingest, sources add, binaries add",
    "admin": "rm, prune, backup, sql, sources rm, binaries rm, ir rm, verify rebuild",
}


def basic(text):
    return {"Authorization": "Basic " + base64.b64encode(text.encode()).decode()}


def status(daemon, headers, path="/api/v1/ls"):
    return daemon.request("GET", path, headers=headers)[0]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    with Daemon(folder, "--token-file", token_file(folder)) as daemon:
        yield daemon
    assert not [token for token in TOKENS.values() if token in daemon.log.read_text()]


def check_gate(daemon, method, path, need):
    for level in LEVELS:
        answer = daemon.request(method, path, headers=bearer(TOKENS[level]) if level else {})[0]
        if LEVELS.index(level) >= LEVELS.index(need):
            assert answer not in (401, 403, 405) and answer < 500, (path, level)
        else:
            assert answer == (403 if level else 401), (path, level)
    foreign = {"Origin": "http://site.example", **bearer(TOKENS["admin"])}
    assert daemon.request(method, path, headers=foreign)[0] == 403, path


def test_every_route_needs_its_token(guarded):
    names = re.findall(r"&(?:pdb_)?(\w+)_route\b", (ROOT / "daemon" / "routes" / "routes.c").read_text())
    assert "health" in names and set(names) <= set(ROUTES), "a new route needs a row in ROUTES"
    for name in names:
        check_gate(guarded, *ROUTES[name])


def test_every_command_needs_its_token(guarded):
    needs = {name: level for level, names in COMMANDS.items() for name in names.split(", ")}
    for name in (command["name"] for command in guarded.json("help")["commands"]):
        path = "/api/v1/" + ("profiles" if name == "ingest" else name.replace(" ", "/"))
        has_route = b"no route" not in guarded.request("POST", path, headers=bearer(TOKENS["admin"]))[2]
        assert has_route == (name in needs), f"COMMANDS must say what {name} needs"
        if has_route:
            check_gate(guarded, "POST", path, needs[name])


@pytest.mark.parametrize("path", [
    "//api/v1/sql", "/api/v1//sql", "/api/v1/sql/", "/api/v1/%73ql", "/API/v1/sql", "/healthz/../api/v1/sql",
    "/api/v1/ls/../sql", "/web/../api/v1/sql", "http://localhost/api/v1/sql",
])
def test_a_route_has_one_spelling(guarded, path):
    assert status(guarded, bearer(TOKENS["read"]), f"{path}?query=SELECT+1") == 404


def test_forms_of_a_token(guarded):
    token = TOKENS["write"]
    for headers in (basic(f"anyone:{token}"), basic(f":{token}"), {"authorization": f"bEARER  {token} "}):
        assert status(guarded, headers) == 200
    for wrong in ("", token[:-1], token + "x", token.upper(), "write", TOKENS["admin"] + "x", "x" * 5000):
        assert status(guarded, bearer(wrong)) == status(guarded, basic(f"user:{wrong}")) == 401
    for headers in (basic(token), basic(f"{token}:"), basic(f"user:{token}\0"), {"Authorization": token},
                    {"Authorization": "Basic !"}, {"Authorization": "Basic"}, {"Authorization": ""}):
        assert status(guarded, headers) == 401


def test_a_browser_is_not_asked_for_a_password(guarded):
    def schemes(agent):
        headers = guarded.request("GET", "/api/v1/ls", headers={"User-Agent": agent})[1]
        return sorted(value.split()[0] for value in headers.get_all("WWW-Authenticate"))
    assert (schemes("Wget/1.21"), schemes("Mozilla/5.0")) == (["Basic", "Bearer"], ["Bearer"])


def test_agents_are_refused_in_their_own_protocol(guarded):
    for headers, code in (({}, "unauthenticated"), (bearer(TOKENS["read"]), "permission_denied")):
        assert json.loads(guarded.request("POST", ROUTES["push"][1], headers=headers)[2])["code"] == code


@pytest.mark.parametrize("framing", ["Content-Length: 1000", "Transfer-Encoding: chunked",
                                     "Content-Length: 1000\r\nExpect: 100-continue"])
def test_a_refusal_does_not_wait_for_the_body(guarded, framing):
    assert status_of(connect(guarded, f"POST /ingest HTTP/1.1\r\nHost: localhost\r\n{framing}\r\n\r\n")) == 401


def test_a_refusal_reaches_a_client_that_sends_everything_first(guarded):
    def descriptors():
        return len(os.listdir(f"/proc/{guarded.process.pid}/fd"))
    before = descriptors()
    assert guarded.request("POST", "/api/v1/profiles", body=bytes(30 << 20))[0] == 401
    wait_until(lambda: descriptors() <= before)


def test_the_command_line_sends_its_token(guarded):
    reader, writer = ({"PROFDB_TOKEN": TOKENS[level] + "\r\n"} for level in ("read", "write"))
    assert "$PROFDB_TOKEN" in guarded.error("ls")
    assert "does not know this token" in guarded.error("ls", env={"PROFDB_TOKEN": "guess"})
    assert "needs write access" in guarded.error("ingest", "-", stdin=large_profile(1), env=reader)
    (stored,) = guarded.json("ingest", "-", stdin=profile().bytes(), env=writer)["ids"]
    assert "needs admin access" in guarded.error("rm", f"@{stored}", env=writer)
    assert guarded.json("top", f"@{stored}", env=reader)["total"] == 40


@pytest.mark.parametrize("encode", [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: text.encode("utf-16"),
], ids=["crlf", "utf-16"])
def test_a_token_file_as_people_save_it(tmp_path, encode):
    path = tmp_path / "tokens"
    path.write_bytes(encode(f"read\tone  # Grafana\n\n  # admin two\nread both\nadmin both\n read {'x' * 1024}"))
    path.chmod(0o644)
    with Daemon(tmp_path, "--token-file", path) as daemon:
        assert [status(daemon, bearer(token)) for token in ("one", "two", "x" * 1024)] == [200, 401, 200]
        assert daemon.request("POST", "/api/v1/rm", headers=bearer("both"))[0] == 400
    assert "every user of this machine may read" in daemon.log.read_text()


@pytest.mark.parametrize("text, message", [
    ("read fine\nsecret\n", "line 2: expected read, write or admin"),
    ("secret admin\n", "line 1: expected"),
    ("read\n", "line 1: expected"),
    ("read # secret\n", "line 1: expected"),
    ("read secret more\n", "line 1: expected"),
    ("read secret\0\n", "control character"),
    ("read secret" + "x" * 1019, "at most 1024 bytes"),
    ("read secret\n" * 10_001, "at most 10000 tokens"),
    ("# Nobody yet\n", "no token"),
], ids=range(9))
def test_a_bad_token_file_is_not_quoted(profdb, tmp_path, text, message):
    (tmp_path / "tokens").write_text(text)
    for words in (["--check"], ["--socket", "test.sock"]):
        error = profdb.error("serve", "--token-file", "tokens", *words, status=2)
        assert message in error and "secret" not in error


def test_tokens_are_replaced_under_open_connections(tmp_path):
    with Daemon(tmp_path, "--token-file", token_file(tmp_path)) as daemon, \
            contextlib.closing(http.client.HTTPConnection("127.0.0.1", daemon.port)) as connection:
        def ask(token):
            connection.request("GET", "/metrics", headers=bearer(token))
            response = connection.getresponse()
            return response.status, b"\nprofdb_reload_failing 1" in response.read()

        assert ask(TOKENS["read"]) == (200, False)
        (tmp_path / "tokens").write_text("read new\nwrite")
        assert "tokens: line 2" in reload(daemon)
        assert [ask(TOKENS["read"]), ask("new")] == [(200, True), (401, False)]
        assert ask(TOKENS["read"])[0] == 200
        token_file(tmp_path, {"read": "new"})
        reload(daemon)
        assert [ask(TOKENS["read"]), ask("new")] == [(401, False), (200, False)]


@sqlite_only("there is no lock to hand over")
@pytest.mark.parametrize("name", ["test.db", "f" * 120 + "/test.db"], ids=["short", "long"])
def test_the_owner_hands_over_without_a_token(tmp_path, name):
    database = tmp_path / name
    door = database.with_name("test.db-socket")
    options = ["--token-file", token_file(tmp_path)]
    Daemon(tmp_path, *options, database=database).kill()
    with Daemon(tmp_path, *options, database=database) as daemon:
        owner = Profdb(tmp_path, "--db", database)
        assert owner.json("ingest", "-", stdin=profile().bytes(), env={"PROFDB_TOKEN": "other"})["ids"] == [1]
        owner.run("rm", "@1")
        assert "already served" in owner.error("serve", "--socket", "second.sock")
        private = [daemon.socket, *database.parent.glob("test.db*")]
        assert door in private and {stat.S_IMODE(path.stat().st_mode) for path in private} == {0o600}
    assert not door.exists()


def test_the_mode_of_the_socket(tmp_path):
    with Daemon(tmp_path, "--socket-mode", "0660") as daemon:
        assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o660


@pytest.mark.parametrize("words, message", [
    ("--listen 0.0.0.0:4040 --token-file tokens", None),
    ("--listen [::]:4040 --no-auth", None),
    ("--socket s --socket-mode 666 --token-file tokens", None),
    ("--listen 0.0.0.0:4040 --no-auth=false", "needs --token-file"),
    ("--listen 0.0.0.0:4040 --token-file=", "needs --token-file"),
    ("--socket s --token-file=", "names no file"),
    ("--token-file tokens --no-auth", "not both"),
    ("--socket-mode 0666", "admits every user"),
    ("--socket-mode 0680", "not an octal mode"),
    ("--allow-host example.com:80", "without a port"),
    ("--tls-cert tokens", "go together"),
    ("--socket s --tls-cert tokens --tls-key tokens", "needs --listen"),
])
def test_what_may_be_opened(profdb, tmp_path, words, message):
    token_file(tmp_path)
    done = profdb.run("serve", "--check", *words.split(), status=2 if message else 0)
    assert (message or "valid").encode() in done.stdout + done.stderr


@pytest.mark.parametrize("options, admitted", [([], 3), (["--no-auth"], 8)])
def test_hosts_without_tokens(tmp_path, options, admitted):
    hosts = ["LOCALHOST:1", "127.9.9.9", "Profdb.Example.com:443", "192.0.2.1:4040", "[2001:db8::1]", "profdb:4040",
             "profdb.svc.cluster.local", "host.docker.internal", "site.example", "localhost.site.example",
             "profdb.example.com.site.example", "192.0.2.1.site.example", "a.local.example", "example."]
    with Daemon(tmp_path, "--allow-host", "profdb.example.com", *options) as daemon:
        assert [status(daemon, {"Host": host}) for host in hosts] == [200] * admitted + [403] * (len(hosts) - admitted)
        assert status(daemon, {"Host": "profdb.example.com", "Origin": "https://profdb.example.com"}) == 200
        assert status(daemon, {"Host": "profdb.example.com", "Origin": "https://profdb.example.com:8443"}) == 403


def test_with_tokens_any_host_will_do(guarded):
    assert status(guarded, {"Host": "profdb.example.com", **bearer(TOKENS["read"])}) == 200


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


def test_tls(authority, tmp_path):
    with TlsDaemon(authority, "--token-file", token_file(tmp_path), "--max-pending", "1") as daemon:
        client = Profdb(tmp_path, "--server", daemon.url)
        token = {"PROFDB_TOKEN": TOKENS["write"]}
        trusting = {**token, "PROFDB_CA_FILE": str(authority.file)}
        assert "$PROFDB_CA_FILE" in client.error("ls", env=token)
        Profdb(tmp_path, "--server", f"https://localhost:{daemon.port}").error("ls", env=trusting)
        Profdb(tmp_path, "--server", f"http://127.0.0.1:{daemon.port}").error("ls", env=trusting)

        client.run("ingest", "-", stdin=large_profile(1), env=trusting)
        traces = client.run("traces", "@1", env=trusting).stdout
        assert len(traces) > 1 << 20 and traces == embedded(tmp_path).run("traces", "@1").stdout
        assert daemon.request("POST", "/ingest", bytes(20 << 20))[0] == 401
        assert daemon.json("status", env=token)["daemon"]["addresses"] == [f"unix:{daemon.socket}", daemon.url]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_old_versions_of_tls_are_refused(authority):
    with TlsDaemon(authority) as daemon:
        daemon.context.set_ciphers("DEFAULT:@SECLEVEL=0")
        daemon.context.minimum_version = ssl.TLSVersion.TLSv1
        daemon.context.maximum_version = ssl.TLSVersion.TLSv1_2
        assert daemon.request("GET", "/healthz")[0] == 200
        daemon.context.maximum_version = ssl.TLSVersion.TLSv1_1
        with pytest.raises((ssl.SSLZeroReturnError, ssl.SSLEOFError, ConnectionError)):
            daemon.connect()


def test_slow_clients_over_tls(authority, tmp_path):
    with TlsDaemon(authority, "--idle-timeout", "2s") as daemon, connect(daemon, b"\x16\x03\x01") as handshake:
        with contextlib.closing(daemon.connect()) as connection:
            connection.request("POST", "/api/v1/profiles", b"start", {"Content-Length": "100"})
            response = connection.getresponse()
            assert response.status == 408 and b"--idle-timeout" in response.read()
        while handshake.recv(100):
            pass
        embedded(tmp_path).run("ingest", "-", stdin=profile().bytes())


def test_a_cut_body_gets_no_answer_in_the_clear(authority):
    with TlsDaemon(authority) as daemon, contextlib.closing(daemon.connect()) as connection:
        connection.request("POST", "/api/v1/profiles", b"start", {"Content-Length": "100"})
        with socket.socket(fileno=os.dup(connection.sock.fileno())) as wire:
            wire.settimeout(120)
            wire.shutdown(socket.SHUT_WR)
            assert b"HTTP" not in b"".join(iter(lambda: wire.recv(4096), b""))
        wait_until(lambda: "cut short" in daemon.log.read_text())


def test_a_certificate_is_renewed_under_open_connections(authority, tmp_path):
    with TlsDaemon(authority) as daemon, contextlib.closing(daemon.connect()) as old:
        def serial():
            with contextlib.closing(daemon.connect()) as connection:
                return int(connection.sock.getpeercert()["serialNumber"], 16)

        authority.issue(2, days=30)
        assert serial() == 1
        reload(daemon)
        assert serial() == 2
        assert Metrics(daemon).total("tls_expiry_seconds") == pytest.approx(time.time() + 30 * 86400, abs=3600)
        old.request("GET", "/healthz")
        assert old.getresponse().status == 200

        authority.issue(3, days=-1)
        assert "expired" in reload(daemon)
        authority.issue(4)
        (tmp_path / "server.key").write_bytes((tmp_path / "ca.key").read_bytes())
        assert "do not match" in reload(daemon)
        assert serial() == 2


def test_checking_a_certificate(authority, profdb, tmp_path):
    authority.issue(1, days=-1, name="old")
    profdb.run("serve", "--check", *authority.issue(2))
    (tmp_path / "cut.pem").write_bytes((tmp_path / "server.pem").read_bytes()[:200])
    both = (tmp_path / "server.key").read_text() + (tmp_path / "server.pem").read_text() + authority.file.read_text()
    (tmp_path / "both.pem").write_bytes(both.replace("\n", "\r\n").encode("utf-8-sig"))
    profdb.run("serve", "--check", "--tls-cert", "both.pem", "--tls-key", "both.pem")
    for certificate, key, exit_status, message in [
        ("old.pem", "old.key", 2, "old.pem: the certificate expired at"),
        ("server.pem", "old.key", 2, "do not match"),
        ("server.key", "server.pem", 2, "server.key holds no CERTIFICATE"),
        ("cut.pem", "server.key", 2, "the certificate cut.pem"),
        ("server.pem", "absent", 1, "--tls-key"),
    ]:
        assert message in profdb.error("serve", "--check", "--tls-cert", certificate, "--tls-key", key,
                                       status=exit_status)
