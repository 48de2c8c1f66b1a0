"""Keeps a daemon busy on loopback, and then checks its resources and its totals. tests/soak runs this."""

import argparse
import contextlib
import gzip
import http.server
import itertools
import json
import os
import random
import socket
import struct
import tempfile
import threading
import time
import urllib.parse
from collections import Counter, namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bgv_writer import compilation
from harness import ON_POSTGRES, Daemon, count, database_of, embedded, wait_until
from pprof_writer import Profile

SECOND = 10**9
MIB = 1 << 20
LIFETIMES = 12  # A run is this many times as long as --max-age.
SHORTEST_JUDGED = 300  # Seconds. In a shorter run, caches and the log are still filling.
LOCKS = [("contentions", "count"), ("delay", "nanoseconds")]

# `costs` gives the value of each stack. Their total is unique, and so tells which entry a stored profile is.
Entry = namedtuple("Entry", "service time costs is_kept")

# The most that each may grow from the middle third of a run to the last: a factor, and an amount on top.
Usage = namedtuple("Usage", "memory descriptors threads database log")
ALLOWED_GROWTH = Usage((1.05, 2 * MIB), (1, 4), (1, 2), (1.1, MIB // 4), (1.1, MIB))


class Ledger:
    """Makes profiles, and remembers those that were acknowledged."""

    def __init__(self, max_age):
        self.max_age = max_age
        self.serials = itertools.count(10**6)
        self.acknowledged = {}

    def new_entry(self, service, is_kept=False, is_steady=False):
        """Unless it is steady, the service has new functions in each lifetime, so old ones must be forgotten."""
        now, total = time.time_ns(), next(self.serials)
        chance = random.Random(total)
        release = 0 if is_steady else now // self.max_age
        leaves = range(20) if is_steady else chance.sample(range(400), 20)
        costs = {f"main;route{leaf % 7};step{leaf}_{release}": chance.randint(1, 1000) for leaf in leaves}
        return Entry(service, now, {**costs, "main;idle": total - sum(costs.values())}, is_kept)

    def acknowledge(self, entry):
        self.acknowledged[sum(entry.costs.values())] = entry

    def kept_total(self):
        return sum(total for total, entry in list(self.acknowledged.items()) if entry.is_kept)


def encode(entry, types=(("cpu", "nanoseconds"),)):
    profile = Profile(types, time=entry.time, duration=SECOND)
    for stack, cost in entry.costs.items():
        profile.add(stack, *[cost] * len(types))
    return gzip.compress(profile.bytes(), 1)


class Target(http.server.HTTPServer):
    """A Go server, whose lock profile counts from its start. Some of its answers are errors, or are cut short."""

    def __init__(self, ledger, service, profile):
        super().__init__(("127.0.0.1", 0), TargetHandler)
        self.ledger, self.service, self.profile = ledger, service, profile
        self.address = f'http://127.0.0.1:{self.server_port}{{service_name="{service}",__profiles__="{profile}"}}'
        self.scrapes, self.counts = 0, Counter()
        self.is_closing, self.has_refused = False, False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_profile(self):
        entry = self.ledger.new_entry(self.service, is_steady=self.profile == "mutex")
        if self.profile != "mutex" or self.counts:  # The first counts are only a baseline.
            self.ledger.acknowledge(entry)
        if self.profile != "mutex":
            return encode(entry)
        self.counts.update(entry.costs)
        return encode(entry._replace(costs=self.counts), LOCKS)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class TargetHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        target = self.server
        target.scrapes += 1
        target.has_refused = target.is_closing
        is_refused, is_cut = target.has_refused or target.scrapes % 11 == 0, target.scrapes % 7 == 0
        body = b"\x1f\x8b" if is_refused or is_cut else target.next_profile()
        with contextlib.suppress(ConnectionError):
            self.send_response(503 if is_refused else 200)
            self.send_header("Content-Length", len(body) + is_cut)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Clients:
    """Each public method is one thing that a client does, and takes the number of its turn."""

    def __init__(self, daemon, ledger, keep_until):
        self.daemon, self.ledger, self.keep_until = daemon, ledger, keep_until
        self.dump_times = []

    def _ask(self, path, body=None, **parameters):
        status, _, answer = self.daemon.request("POST" if body else "GET", path, parameters, body)
        assert status == 200, (path, parameters, status, answer)
        return answer

    def _connect(self):
        connection = socket.socket()
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        connection.settimeout(600)
        connection.connect(("127.0.0.1", self.daemon.port))
        return connection

    def _reset_after(self, data):
        with self._connect() as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.sendall(data)

    @staticmethod
    def _request(path, body=b"", **parameters):
        line = f"{'POST' if body else 'GET'} {path}?{urllib.parse.urlencode(parameters)} HTTP/1.1"
        return f"{line}\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body

    def _upload_request(self, entry):
        return self._request("/api/v1/profiles", encode(entry), label=f"service_name={entry.service}")

    def _send(self, entry, path, **parameters):
        self._ask(path, encode(entry), **parameters)
        self.ledger.acknowledge(entry)

    def upload(self, turn):
        entry = self.ledger.new_entry("shop")
        pod = f"{turn % 3}-{entry.time // self.ledger.max_age}"
        self._send(entry, "/ingest", name=f"shop{{pod={pod}}}", format="pprof")

    def upload_kept(self, turn):
        if turn == 0 or time.monotonic() < self.keep_until:
            self._send(self.ledger.new_entry("release", is_kept=True), "/api/v1/profiles", label="service_name=release")

    def upload_dump(self, _):
        now = time.time_ns()
        stated = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now // SECOND)) + f".{now % SECOND:09}Z"
        self._ask("/api/v1/profiles", compilation().data, time=stated)
        self.dump_times.append(now)

    def upload_slowly(self, _):
        entry = self.ledger.new_entry("slow")
        request = self._upload_request(entry)
        with self._connect() as connection:
            for start in range(0, len(request), 100):
                connection.sendall(request[start:start + 100])
                time.sleep(0.1)
            assert connection.makefile("rb").read().startswith(b"HTTP/1.1 200")
        self.ledger.acknowledge(entry)

    def read_slowly(self, _):
        with self._connect() as connection:
            connection.sendall(self._request("/api/v1/flame", source="release", format="html"))
            for _ in range(10):
                connection.recv(256)
                time.sleep(0.1)

    def drop(self, turn):
        """In the headers, in the body, before the answer to an upload that is then sent again, and in a query."""
        entry = self.ledger.new_entry("flaky")
        upload = self._upload_request(entry)
        self._reset_after((upload[:30], upload[:-20], upload, self._request("/api/v1/tree", source="shop"))[turn % 4])
        if turn % 4 == 2:
            self._send(entry, "/api/v1/profiles", label="service_name=flaky")

    def query(self, turn):
        command, parameters = [("top", {}), ("flame", {}), ("history", {"function": "main"}), ("export", {}),
                               ("breakdown", {"label": "pod"}), ("ls", {"last": 5}), ("labels", {})][turn % 7]
        status, _, answer = self.daemon.request("GET", f"/api/v1/{command}", {"source": "shop", **parameters})
        assert status in (200, 404), (command, status, answer)  # All of it may have expired in a short run.

    def monitor(self, _):
        self._ask("/metrics")
        self._ask("/api/v1/status")
        known = self.ledger.kept_total()
        assert json.loads(self._ask("/api/v1/top", source="release"))["total"] >= known


# Seconds between two turns. Together with the daemon, this takes about a tenth of a core.
PAUSES = {Clients.upload: 0.125, Clients.upload_kept: 1, Clients.upload_dump: 5, Clients.upload_slowly: 1,
          Clients.read_slowly: 1, Clients.drop: 0.25, Clients.query: 0.7, Clients.monitor: 3}


def descriptors(daemon):
    found = []
    for link in Path(f"/proc/{daemon.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.append(os.readlink(link))
    return found


def count_sockets(daemon):
    """Without its connections to PostgreSQL, which stay open. They are Unix sockets that have no name."""
    sockets = {name for name in descriptors(daemon) if name.startswith("socket:")}
    rows = map(bytes.split, Path("/proc/net/unix").read_bytes().splitlines()[1:] if ON_POSTGRES else [])
    return len(sockets - {f"socket:[{int(row[6])}]" for row in rows if len(row) == 7})


def measure(daemon):
    lines = Path(f"/proc/{daemon.process.pid}/status").read_text().splitlines()
    status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
    files = (Path(f"{database_of(daemon.folder)}{suffix}") for suffix in ("", "-wal"))
    return Usage(int(status["RssAnon"][0]) << 10, len(descriptors(daemon)), int(status["Threads"][0]),
                 *(file.stat().st_size if file.exists() else 0 for file in files))


def apply_load(clients, seconds, report):
    """Gives the turns that each kind of client took, and what the daemon used meanwhile."""
    start, stop, usages = time.monotonic(), threading.Event(), []

    def repeat(action, pause):
        try:
            for turn in itertools.count():
                action(clients, turn)
                if stop.wait(pause):
                    return turn + 1
        finally:
            stop.set()

    clients.upload_kept(0)
    with ThreadPoolExecutor(len(PAUSES)) as pool:
        turns = {action.__name__: pool.submit(repeat, action, pause) for action, pause in PAUSES.items()}
        try:
            while time.monotonic() - start < seconds and not stop.wait(seconds / 600):
                usages.append(measure(clients.daemon))
                if len(usages) % 30 == 0:
                    report(f"{time.monotonic() - start:5.0f} s  {describe(usages[-1])}")
        finally:
            stop.set()
    return {name: future.result() for name, future in turns.items()}, usages


def describe(usage):
    return (f"memory {usage.memory / MIB:.1f} MiB, {usage.descriptors} descriptors, {usage.threads} threads, "
            f"database {usage.database / MIB:.2f} MiB, log {usage.log / MIB:.2f} MiB")


def peaks(usages):
    """Of the middle third, and of the last."""
    third = len(usages) // 3
    return [Usage(*map(max, zip(*part))) for part in (usages[third:2 * third], usages[2 * third:])]


def find_growth(usages):
    return [name for name, earlier, later, (factor, amount) in zip(Usage._fields, *peaks(usages), ALLOWED_GROWTH)
            if later > earlier * factor + amount]


def stored_totals(profdb):
    return [row["metrics"][-1]["total"] for row in profdb.json("ls")["profiles"]]


def check_totals(profdb, ledger, horizon):
    """Retention may have taken what started before the horizon. Gives the number of profiles that are left."""
    profdb.run("verify")
    totals = stored_totals(profdb)
    assert len(totals) == len(set(totals)), "a profile is stored twice"
    assert set(totals) <= ledger.acknowledged.keys(), "a profile is stored that was never sent whole"
    due = {total for total, entry in ledger.acknowledged.items() if entry.is_kept or entry.time >= horizon}
    assert due <= set(totals), "an acknowledged profile is lost"
    expected = {}
    for entry in map(ledger.acknowledged.get, totals):
        leaves = {stack.rpartition(";")[2]: cost for stack, cost in entry.costs.items()}
        expected.setdefault(entry.service, Counter()).update(leaves)
    for service, leaves in expected.items():
        rows = profdb.json("top", service, "--nodecount", 0, "--nodefraction", 0)["rows"]
        assert {row["name"]: row["flat"] for row in rows if row["flat"]} == leaves, f"the totals of {service} are wrong"
    return len(totals)


def wind_down(daemon, ledger, targets, idle_sockets):
    """Waits until no scrape is under way, retention has caught up, and every connection is closed."""
    for target in targets:
        target.is_closing = True
    wait_until(lambda: all(target.has_refused for target in targets))
    horizon = time.time_ns() - ledger.max_age
    expired = {total for total, entry in ledger.acknowledged.items() if entry.time < horizon and not entry.is_kept}
    wait_until(lambda: expired.isdisjoint(stored_totals(daemon)))
    wait_until(lambda: count_sockets(daemon) <= idle_sockets)


def soak(folder, seconds, report=print):
    ledger = Ledger(max(int(seconds) // LIFETIMES, 2) * SECOND)
    with Target(ledger, "pulled", "profile") as pulled, Target(ledger, "locks", "mutex") as locks:
        scraping = ["--scrape", pulled.address, "--scrape", locks.address, "--scrape-interval", "500ms"]
        retention = ["--max-age", f"{ledger.max_age // SECOND}s", "--keep", "release", "--prune-interval", "1s"]
        with Daemon(folder, *scraping, "--scrape-timeout", "10m", *retention) as daemon:
            idle_sockets = count_sockets(daemon)
            clients = Clients(daemon, ledger, time.monotonic() + seconds / LIFETIMES)
            turns, usages = apply_load(clients, seconds, report)
            wind_down(daemon, ledger, (pulled, locks), idle_sockets)
    horizon = time.time_ns() - ledger.max_age

    turns["scrape"] = pulled.scrapes + locks.scrapes
    report("Turns: " + ", ".join(f"{name} {number}" for name, number in turns.items()))
    report("Share of a core, with the clients: %.2f" % (sum(os.times()[:4]) / seconds))
    left = check_totals(embedded(folder), ledger, horizon)
    assert count(folder, f"dumps WHERE time >= {horizon}") == sum(start >= horizon for start in clients.dump_times)
    report(f"Of {len(ledger.acknowledged)} acknowledged profiles, the {left} that are left have the right totals")
    if seconds < SHORTEST_JUDGED:
        report(f"Growth is judged only in a run of {SHORTEST_JUDGED} seconds or more")
    else:
        report("Peaks of the middle third: %s\nPeaks of the last third:   %s" % tuple(map(describe, peaks(usages))))
        assert not find_growth(usages), f"these keep growing: {find_growth(usages)}"
    return ledger


def main():
    parser = argparse.ArgumentParser(prog="tests/soak", description=__doc__.partition(".")[0])
    parser.add_argument("--seconds", type=int, default=1800, help="the length of the run (default: %(default)s)")
    parser.add_argument("--folder", type=Path, help="leave the database and the daemon's log in this new folder")
    options = parser.parse_args()
    if options.folder:
        options.folder.mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        soak((options.folder or Path(temporary)).resolve(), options.seconds, lambda line: print(line, flush=True))


if __name__ == "__main__":
    main()
