"""backup, embedded and through a daemon, and restoring from it."""

import concurrent.futures
import contextlib
import http.server
import itertools
import os
import random
import resource
import sqlite3
import subprocess
import threading

import pytest

from bgv_writer import compilation
from harness import SANITIZED, Daemon, Profdb, sqlite_only
from pprof_writer import Profile

SECOND = 10**9


def numbered(number):
    return Profile(time=number * SECOND).add(f"main;f{number}", number).bytes()


def upload(daemon, number):
    assert daemon.request("POST", "/api/v1/profiles", {"label": "service_name=shop"}, numbered(number))[0] == 200


def opened(path):
    return Profdb(path.parent, "--db", path)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def stored(profdb, tmp_path):
    profdb.run("ingest", "-", "--label", "service_name=shop", stdin=numbered(1))
    profdb.run("ingest", "-", "--label", "service_name=jit", stdin=compilation().data)
    (tmp_path / "out").mkdir()
    return profdb


@pytest.mark.parametrize("is_remote", [False, True], ids=["embedded", "remote"])
def test_a_backup_during_ingest_is_one_whole_state(stored, daemon, tmp_path, is_remote):
    acknowledged, stop = [1], threading.Event()

    def keep_uploading():
        for number in itertools.count(2):
            upload(daemon, number)
            acknowledged.append(number)
            if stop.is_set():
                return

    path = tmp_path / "out" / "copy.db"
    upload(daemon, 10**6)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        uploads = pool.submit(keep_uploading)
        try:
            before = len(acknowledged)
            result = (daemon if is_remote else stored).json("backup", path)
        finally:
            stop.set()
        uploads.result()

    assert result == {"file": str(path), "bytes": path.stat().st_size}
    assert (names_in(path.parent), path.stat().st_mode & 0o777) == (["copy.db"], 0o600)
    assert not list(tmp_path.glob(".profdb-*"))
    top = opened(path).json("top", "shop")
    held = top["profiles"] - 1
    assert before <= held <= len(acknowledged) and top["total"] == 10**6 + held * (held + 1) // 2
    assert opened(path).text("ir", "ls") == stored.text("ir", "ls")
    opened(path).run("verify")
    with contextlib.closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchall() == [("wal",)]


def test_any_http_client_can_fetch_one(stored, tmp_path):
    with Daemon(tmp_path, "--max-answer", "1KiB", "--max-query-time", "1ms") as daemon:
        status, headers, body = daemon.request("GET", "/api/v1/backup")
    assert (status, headers["Content-Type"]) == (200, "application/vnd.sqlite3")
    (tmp_path / "copy.db").write_bytes(body)
    assert opened(tmp_path / "copy.db").json("verify")["profiles"] == 1


@sqlite_only("it pads the file")
@pytest.mark.skipif(SANITIZED, reason="sanitizers keep freed memory")
def test_memory_does_not_follow_the_size(stored, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "test.db")) as connection, connection:
        connection.execute("CREATE TABLE padding (bytes)")
        connection.executemany("INSERT INTO padding VALUES (?)", [[random.randbytes(1 << 20)]] * 100)
    path = tmp_path / "out" / "copy.db"

    def peak_of(process):
        return int(open(f"/proc/{process.pid}/status").read().split("VmHWM:")[1].split()[0]) << 10

    with Daemon(tmp_path) as daemon:
        for client in (stored, daemon):
            subprocess.run(client.command("backup", path), env=client.environment(), check=True, capture_output=True,
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (40 << 20, 40 << 20)))
            assert path.stat().st_size == (tmp_path / "test.db").stat().st_size > 100 << 20
            path.unlink()
        assert peak_of(daemon.process) < 50 << 20
    (tmp_path / "test.db").unlink()


@sqlite_only("a cluster is restored with `copy`")
def test_restore(stored, tmp_path):
    backup, database = opened(tmp_path / "out" / "monday.db"), tmp_path / "test.db"
    daemon = Daemon(tmp_path)
    try:
        upload(daemon, 2)
        daemon.run("backup", "out/monday.db")
        upload(daemon, 3)
        assert "stop it first" in backup.error("backup", database)
    finally:
        daemon.kill()

    # The log of the killed daemon would be replayed into the restored file.
    assert "test.db-wal" in backup.error("backup", database)
    for path in tmp_path.glob("test.db*"):
        path.rename(tmp_path / "out" / path.name)
    backup.run("verify")
    backup.run("backup", database)
    with Daemon(tmp_path) as daemon:
        upload(daemon, 4)
        assert daemon.json("top", "shop")["total"] == 1 + 2 + 4
        daemon.run("verify")


def test_an_older_backup_is_replaced_only_by_a_whole_one(stored, tmp_path):
    path = tmp_path / "out" / "copy.db"
    path.write_bytes(b"last week's")
    path.chmod(0o644)
    failed = subprocess.run(stored.command("backup", path), env=stored.environment(), capture_output=True, check=False,
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (65536, 65536)))
    assert failed.returncode == 1 and b"File too large" in failed.stderr
    assert (names_in(path.parent), path.read_bytes()) == (["copy.db"], b"last week's")

    (tmp_path / "link.db").symlink_to(path)
    stored.run("backup", "link.db")
    assert (tmp_path / "link.db").is_symlink() and path.stat().st_mode & 0o777 == 0o600
    opened(path).run("verify")


@pytest.mark.parametrize("is_cut", [True, False], ids=["cut short", "no database"])
def test_a_bad_answer_leaves_no_file(stored, tmp_path, is_cut):
    stored.run("backup", "whole.db")
    body = (tmp_path / "whole.db").read_bytes() if is_cut else b"<html>" * 100

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Profdb-Exit", "0")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:20000])

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        client = Profdb(tmp_path, "--server", f"http://127.0.0.1:{server.server_port}")
        assert "the daemon" in client.error("backup", "out/copy.db")
    assert names_in(tmp_path / "out") == []


@sqlite_only("it names the database's files")
@pytest.mark.parametrize("words, message", [
    (["test.db"], "the database itself"),
    (["test.db-wal"], "belongs to a database"),
    (["out"], "regular file"),
    (["-"], "regular file"),
    (["postgresql://profdb@127.0.0.1:1/profdb"], "as FROM or TO of copy"),
    (["copy.db", "-o", "copy.db"], "overwrite the backup"),
])
def test_wrong_targets(stored, words, message):
    assert message in stored.error("backup", *words, status=2)
    stored.run("verify")


def test_without_a_database_there_is_no_backup(profdb, tmp_path):
    assert "no database" in profdb.error("backup", "copy.db")
    assert not [name for name in os.listdir(tmp_path) if "db" in name]
