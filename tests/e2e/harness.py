"""Runs the program under test as a user would: embedded, or against a daemon of the test's own."""

import contextlib
import http.client
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import time
import urllib.parse
from decimal import Decimal
from pathlib import Path

import pytest

import postgres

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("PROFDB_PROGRAM", str(ROOT / "build" / "profdb"))
FIXTURES = ROOT / "tests" / "fixtures"
CORPUS = ROOT.parent / "shared" / "corpus"
SANITIZED = bool(os.environ.get("PROFDB_SANITIZE"))

# A sanitizer's report must not pass for the status 1 of a clean refusal.
CRASHED = 99

ON_POSTGRES = os.environ.get("PROFDB_ENGINE") == "postgresql"

# The mark of a suite that uses both engines whichever is chosen, and so need not run twice.
own_engines = pytest.mark.skipif(not postgres.IS_INSTALLED, reason="PostgreSQL 15 is not installed")


def sqlite_only(why):
    """The mark of a test that means nothing on PostgreSQL."""
    return pytest.mark.skipif(ON_POSTGRES, reason=f"SQLite only: {why}")


def environment(**extra):
    clean = {key: value for key, value in os.environ.items() if not key.startswith(("PROFDB_", "PG"))}
    sanitizers = {name: f"exitcode={CRASHED}" for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")}
    # The leak checker guesses the bounds of a loaded library's thread-local data, and can crash on a wrong guess.
    sanitizers["ASAN_OPTIONS"] += ":intercept_tls_get_addr=0"
    return {**clean, **sanitizers, "TZ": "UTC", **extra}


def corpus_cases(pattern):
    """Parameters for each corpus file that fits, or one that is reported as skipped."""
    paths = sorted(CORPUS.glob(pattern))
    absent = pytest.param(None, marks=pytest.mark.skip(reason=f"no corpus: ../shared/corpus/{pattern}"))
    return [pytest.param(path, id=path.name) for path in paths] or [absent]


def corpus(path):
    """A corpus path; skips the test if it is absent."""
    if not (CORPUS / path).exists():
        pytest.skip(f"no corpus: ../shared/corpus/{path}")
    return CORPUS / path


def tool(name):
    """The path of an optional program; skips the test if it is absent."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def node_modules(package):
    """The folder that holds an optional npm package; skips the test if it is absent."""
    folder = Path(os.environ.get("PROFDB_TEST_CLIENTS", Path.home() / ".cache" / "profdb-clients")) / "node_modules"
    if not (folder / package).exists():
        pytest.skip(f"{package} is not installed: run deploy/install-clients")
    return folder


def go_pprof(*arguments, cwd=None):
    """The output of `go tool pprof`, the independent reference."""
    command = [tool("go"), "tool", "pprof", *map(str, arguments)]
    return subprocess.run(command, env=environment(CGO_ENABLED="0"), cwd=cwd, capture_output=True, check=True).stdout


class Profdb:
    """The command line, with options that every call starts with."""

    def __init__(self, folder, *options):
        self.folder = folder
        self.options = [str(option) for option in options]

    def command(self, *arguments):
        return [PROGRAM, *self.options, *(word if isinstance(word, bytes) else str(word) for word in arguments)]

    def environment(self, **extra):
        own = {"XDG_DATA_HOME": str(self.folder / "data"), "XDG_RUNTIME_DIR": str(self.folder)}
        return environment(**{**own, **extra})

    def run(self, *arguments, status=0, stdin=b"", cwd=None, env=None):
        """The finished process, whose output is bytes. It must exit with `status`."""
        done = subprocess.run(self.command(*arguments), input=stdin, capture_output=True, cwd=cwd or self.folder,
                              env=self.environment(**(env or {})), timeout=600, check=False)
        assert done.returncode == status, f"{arguments}: status {done.returncode}: {done.stderr[-4000:]!r}"
        return done

    def text(self, *arguments, **options):
        return self.run(*arguments, **options).stdout.decode()

    def json(self, *arguments, **options):
        """Fractions come back as Decimal, so nothing is rounded."""
        return json.loads(self.text(*arguments, "--json", **options), parse_float=Decimal)

    def error(self, *arguments, status=1, **options):
        """Standard error of a command that must fail."""
        return self.run(*arguments, status=status, **options).stderr.decode()


def database_of(folder):
    """What --db takes for this folder's database, on the chosen engine. It starts without tables."""
    return postgres.database(folder) if ON_POSTGRES else folder / "test.db"


def sql(database, statement):
    """Runs a statement on the stored tables, behind the program's back, and gives its rows as lists."""
    if str(database).startswith("postgresql:"):
        return postgres.sql(database, statement)
    with contextlib.closing(sqlite3.connect(f"file:{database}?mode=rw", uri=True)) as connection, connection:
        return [list(row) for row in connection.execute(statement)]


def blob(data):
    """Bytes as a literal of the chosen engine."""
    return f"'\\x{data.hex()}'" if ON_POSTGRES else f"x'{data.hex()}'"


def count(folder, rows):
    """The number of `rows` in the folder's database, such as "spaces WHERE is_outline = 1"."""
    return sql(database_of(folder), f"SELECT count(*) FROM {rows}")[0][0]


def is_created(folder):
    """Whether anything has made the folder's database."""
    return count(folder, "pg_stat_user_tables") > 0 if ON_POSTGRES else database_of(folder).exists()


def embedded(folder):
    """The command line on the folder's database."""
    return Profdb(folder, "--db", database_of(folder))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.03)


class Daemon(Profdb):
    """`profdb serve` on the folder's database, or on another; as a command line, it asks that daemon."""

    def __init__(self, folder, *serve_options, database=None):
        self.socket = folder / "test.sock"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / "daemon.log"
        super().__init__(folder, "--server", f"unix:{self.socket}")
        listen = ["--socket", self.socket, "--listen", f"127.0.0.1:{self.port}"]
        command = Profdb(folder, "--db", database or database_of(folder)).command("serve", *listen, *serve_options)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, env=self.environment())
        self._wait_until_ready()

    def _wait_until_ready(self):
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                if self.request("GET", "/healthz")[0] == 200:
                    return
            time.sleep(0.01)
        self.kill()
        pytest.fail(f"the daemon did not start: {self.log.read_text()}")

    def request(self, method, path, parameters=(), body=None, headers=None):
        """Status, headers and body of one HTTP request."""
        query = urllib.parse.urlencode(parameters)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)) as connection:
            connection.request(method, f"{path}?{query}" if query else path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Ends it with SIGTERM, and checks that it leaves cleanly."""
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGTERM)
            assert self.process.wait(timeout=120) == 0, self.log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
