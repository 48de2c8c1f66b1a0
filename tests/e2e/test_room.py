"""Room on the disk: a full one, the log under constant readers, and the modes of the files."""

import contextlib
import errno
import itertools
import os
import random
import resource
import sqlite3
import subprocess
import threading
import time

import pytest

from harness import Daemon, Profdb, sqlite_only, wait_until
from pprof_writer import Profile

pytestmark = sqlite_only("a cluster looks after its own disks")

HOUR = 3600 * 10**9
MIB = 1 << 20
START = (int(time.time()) // 3600 - 1000) * HOUR


def bulky(number, size=60_000):
    """The value `number`, `number` hours after the start, with a comment that does not compress."""
    profile = Profile(time=START + number * HOUR).add("main;f", number)
    return profile.set(13, random.Random(number).randbytes(size)).bytes()


def upload(daemon, number, size=60_000):
    return daemon.request("POST", "/api/v1/profiles", {"label": "service_name=shop"}, bulky(number, size))


def upload_until_refused(daemon, first):
    """The number of the first that is refused."""
    for number in range(first, 900):
        status, headers, body = upload(daemon, number)
        if status != 200:
            assert (status, headers["Retry-After"]) == (503, "1") and b"unavailable" in body
            return number
    pytest.fail("the disk never filled")


def total(profdb):
    return profdb.json("top", "shop")["total"]


def age_of(number):
    """A --max-age that keeps this profile and the later ones."""
    return f"{time.time_ns() - START - number * HOUR + HOUR // 2}ns"


def fill(disk):
    """Takes the last byte, as another program's log would."""
    with open(disk / "hog", "ab", buffering=0) as hog, pytest.raises(OSError) as failure:
        while True:
            hog.write(bytes(4096))
    assert failure.value.errno == errno.ENOSPC


@pytest.fixture(params=["tmpfs", "ext4"])
def disk(request, tmp_path):
    """A file system of 12 MiB."""
    folder, image = tmp_path / "disk", tmp_path / "image"
    folder.mkdir()
    commands = [["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", folder]] if request.param == "tmpfs" else [
        ["mkfs.ext4", "-q", "-m", "0", "-b", "4096", "-O", "^has_journal", image, "12m"],
        ["mount", "-o", "loop", image, folder]]
    try:
        for command in commands:
            subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"a small {request.param} cannot be mounted here")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_the_daemon_fills_the_disk_and_prune_gets_it_going(disk, tmp_path):
    with Daemon(tmp_path, database=disk / "test.db") as daemon:
        refused = upload_until_refused(daemon, 1)
        fill(disk)
        assert refused > 60 and upload(daemon, refused)[0] == 503
        assert daemon.request("POST", "/ingest", {"name": "shop", "format": "pprof"}, bulky(refused))[0] == 503
        assert total(daemon) == sum(range(refused))
        assert "no room" in daemon.error("backup", "copy.db")
        Profdb(tmp_path, "--db", disk / "test.db").run("backup", "copy.db")

        assert daemon.json("prune", "--max-age", age_of(refused - 10))["removed"] == refused - 11
        again = upload_until_refused(daemon, refused)
        assert again - refused > 40 and total(daemon) == sum(range(refused - 10, again))
        daemon.run("verify")


def test_another_program_fills_the_disk_and_then_makes_room(disk, tmp_path):
    database = disk / "test.db"
    with Daemon(tmp_path, database=database) as daemon:
        assert upload(daemon, 1)[0] == 200
    fill(disk)
    with Daemon(tmp_path, database=database) as daemon:
        assert upload(daemon, 2)[0] == 503 and total(daemon) == 1
        (disk / "hog").unlink()
        assert upload(daemon, 2)[0] == 200 and total(daemon) == 3


def test_retention_clears_a_full_disk_by_itself(disk, tmp_path):
    database = disk / "test.db"
    with Daemon(tmp_path, database=database) as daemon:
        refused = upload_until_refused(daemon, 1)
    fill(disk)
    with Daemon(tmp_path, "--max-size", "2MiB", "--prune-interval", "10ms", database=database) as daemon:
        wait_until(lambda: database.stat().st_size <= 2 * MIB)
        assert upload(daemon, refused)[0] == 200
        daemon.run("verify")


def test_the_command_line_on_a_full_disk(disk, tmp_path):
    profdb = Profdb(tmp_path, "--db", disk / "test.db")
    for number in range(1, 61):
        (tmp_path / f"{number:02}.pb").write_bytes(bulky(number))
    profdb.run("ingest", *sorted(tmp_path.glob("*.pb")), "--label", "service_name=shop")
    fill(disk)
    assert total(profdb) == sum(range(61))
    fill(disk)
    assert "full" in profdb.error("ingest", "-", "--label", "service_name=shop", stdin=bulky(61))
    fill(disk)
    assert profdb.json("prune", "--max-age", age_of(51))["removed"] == 50
    assert (disk / "test.db").stat().st_size < MIB
    profdb.run("ingest", "-", "--label", "service_name=shop", stdin=bulky(61))
    assert total(profdb) == sum(range(51, 62))
    profdb.run("verify")


def test_a_limit_on_the_size_of_files_acts_as_a_full_disk(daemon):
    usual = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (2 * MIB, usual[1]))
    refused = upload_until_refused(daemon, 1)
    if upload(daemon, refused)[0] == 200:  # It was only the log that had reached the limit.
        refused = upload_until_refused(daemon, refused + 1)
    assert upload(daemon, refused)[0] == 503 and total(daemon) == sum(range(refused))

    assert daemon.json("prune", "--max-age", age_of(11))["removed"] == 10
    again = upload_until_refused(daemon, refused)
    assert again > refused
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, usual)
    assert upload(daemon, again)[0] == 200 and total(daemon) == sum(range(11, again + 1))
    daemon.run("verify")


@contextlib.contextmanager
def overlapping_readers(database):
    """At every moment, a snapshot is open; each lasts for some 30 ms."""
    stop = threading.Event()

    def read():
        with contextlib.ExitStack() as stack:
            readers = [stack.enter_context(contextlib.closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)))
                       for _ in range(3)]
            for reader in itertools.cycle(readers):
                reader.rollback()
                reader.executescript("BEGIN; SELECT count(*) FROM profiles")
                if stop.wait(0.01):
                    return

    thread = threading.Thread(target=read)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_the_log_stays_short_under_overlapping_readers(daemon, tmp_path):
    longest = 0
    with overlapping_readers(tmp_path / "test.db"):
        for number in range(1, 101):
            assert upload(daemon, number, MIB)[0] == 200
            longest = max(longest, (tmp_path / "test.db-wal").stat().st_size)
    assert longest < 70 * MIB < (tmp_path / "test.db").stat().st_size
    daemon.run("rm", "shop", "--yes")


def test_a_reader_that_never_ends_does_not_stop_ingest(daemon, tmp_path):
    with contextlib.closing(sqlite3.connect(f"file:{tmp_path}/test.db?mode=ro", uri=True)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM profiles")
        for number in range(1, 21):
            assert upload(daemon, number, MIB)[0] == 200
        assert reader.execute("SELECT count(*) FROM profiles").fetchall() == [(0,)]
    for number in (21, 22):
        assert upload(daemon, number)[0] == 200
    assert (tmp_path / "test.db-wal").stat().st_size <= 16 * MIB


def test_only_the_owner_may_read_the_files(tmp_path):
    mask = os.umask(0)
    try:
        with Daemon(tmp_path, database=tmp_path / "new" / "test.db") as daemon:
            assert upload(daemon, 1)[0] == 200
            modes = {path.name: path.stat().st_mode & 0o777 for path in (tmp_path / "new").iterdir()}
    finally:
        os.umask(mask)
    assert modes == {f"test.db{suffix}": 0o600 for suffix in ("", "-wal", "-shm", "-lock", "-reserve")}
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o700
