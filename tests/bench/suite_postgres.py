"""The grown fleet on PostgreSQL against SQLite, and what each profile costs the server.

The server has its default settings, so it flushes every commit. It shares the cores, and is reached by a Unix socket.
"""

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
import urllib.parse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fleets import grown, ingest
from measure import PROFDB, ROOT, Bench, Skip, against, daemon, measure
from suite_fleet import COUNT, LABELS, http_get
from suite_uploads import CLIENTS, upload_all, upload_request

UPLOAD_INTERVAL = 10  # Seconds between an agent's profiles.
SINGLE_UPLOADS = 2000


def shell(script: str, folder: Path) -> bool:
    return subprocess.run(["bash", "-c", f'source "$0" && {script}', ROOT / "deploy/postgres.sh", folder],
                          check=False).returncode == 0


def cpu_of(pid: int) -> float:
    """The seconds that a process and all its descendants have used, living or not."""
    try:
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(cpu_of(int(child)) for child in children)


@dataclass
class Server:
    folder: Path
    databases: int = 0

    def new_database(self) -> str:
        self.databases += 1
        shell(f'server_sql "$1" <<<"CREATE DATABASE run{self.databases} OWNER profdb"', self.folder)
        return f"postgresql://profdb@{urllib.parse.quote(str(self.folder), safe='')}:5432/run{self.databases}"

    def cpu(self) -> float:
        time.sleep(0.2)  # A session that is just ending would be counted nowhere.
        return cpu_of(int((self.folder / "data/postmaster.pid").read_text().split()[0]))


@contextlib.contextmanager
def private_server() -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as parent:
        folder = Path(parent, "server")
        if not shell("has_postgres", folder):
            raise Skip("PostgreSQL 15 is not installed")
        Path(parent).chmod(0o711)
        try:
            if not shell('server_create "$1" && server_start "$1" 5432 && '
                         'server_sql "$1" <<<"CREATE ROLE profdb LOGIN"', folder):
                raise RuntimeError("PostgreSQL did not start")
            yield Server(folder)
        finally:
            shell('server_stop "$1" immediate', folder)


def show_share(bench: Bench, name: str, count: int, server: float, client: float) -> None:
    bench.show(f"{name}: the server's share of the CPU", 100 * server / (server + client), "%",
               f"{server / count * 1000:.2f} ms a profile, and {client / count * 1000:.2f} ms in profdb")


def measure_ingest(bench: Bench, server: Server, fleet: Path, file: Path) -> str:
    """Gives the URL of a database that holds the fleet."""
    on_file = ingest(file, COUNT, fleet, *LABELS, runs=3)
    urls = [server.new_database() for _ in range(3)]
    before = server.cpu()
    costs = [measure([PROFDB, "--db", url, "ingest", fleet, *LABELS], runs=1) for url in urls]
    wall = statistics.median(cost.wall for cost in costs)
    bench.at_most("ingest: against SQLite", wall / on_file.wall, 3, detail=against(wall, on_file.wall))
    show_share(bench, "ingest", len(urls) * COUNT, server.cpu() - before, sum(cost.cpu for cost in costs))
    return urls[-1]


def warm_top(bench: Bench, database: Path | str) -> tuple[float, bytes]:
    with daemon(database, socket=bench.folder / "top.sock") as (address, _):
        answers = [http_get(address, "/api/v1/top?source=shop&format=text") for _ in range(41)]
    return statistics.median(seconds for seconds, _ in answers), answers[-1][1]


def measure_top(bench: Bench, url: str, file: Path) -> None:
    (ours, answer), (theirs, expected) = warm_top(bench, url), warm_top(bench, file)
    if answer != expected or b"flat%" not in answer:
        raise RuntimeError("the engines give different answers")
    bench.at_most("top over HTTP: against SQLite", ours / theirs, 3, detail=against(ours, theirs))
    for name, words in (("top, new process", ["shop"]), ("the same with --no-rollups", ["shop", "--no-rollups"])):
        ours, theirs = (measure([PROFDB, "--db", database, "top", *words]).wall for database in (url, str(file)))
        bench.show(f"{name}: against SQLite", ours / theirs, "x", against(ours, theirs))


def measure_uploads(bench: Bench, server: Server, name: str, requests: list[bytes], clients: int) -> None:
    url = server.new_database()
    with daemon(url, socket=bench.folder / "uploads.sock") as (address, pid):
        server_before, daemon_before, started = server.cpu(), cpu_of(pid), time.monotonic()
        upload_all(address, iter(requests), clients)
        seconds = time.monotonic() - started
        server_cpu, daemon_cpu = server.cpu() - server_before, cpu_of(pid) - daemon_before
    if json.loads(measure([PROFDB, "--db", url, "status", "--json"], runs=1).output)["profiles"] != len(requests):
        raise RuntimeError("not every upload was stored")
    bench.show(f"{name}: profiles a second", len(requests) / seconds, "")
    show_share(bench, name, len(requests), server_cpu, daemon_cpu)
    bench.show(f"{name}: agents for each core of the primary", UPLOAD_INTERVAL * len(requests) / server_cpu, "",
               f"an estimate, at a profile every {UPLOAD_INTERVAL} s; they take {daemon_cpu / server_cpu:.1f} "
               "cores of daemons")


def run(bench: Bench) -> None:
    fleet = grown(COUNT)
    file = bench.folder / "fleet.db"
    files = sorted(fleet.glob("host-*/*.pb.gz"), key=lambda path: (path.name, path.parent.name))
    requests = [upload_request(path) for path in files]
    with private_server() as server:
        measure_top(bench, measure_ingest(bench, server, fleet, file), file)
        measure_uploads(bench, server, f"{CLIENTS} clients", requests, CLIENTS)
        measure_uploads(bench, server, "a commit for each", requests[:SINGLE_UPLOADS], 1)
