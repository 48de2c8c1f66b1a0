"""32 agents upload the grown fleet to a daemon, which answers queries meanwhile."""

import json
import selectors
import socket
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from fleets import grown
from measure import PROFDB, Bench, daemon, measure, remove_database
from suite_fleet import COUNT

CLIENTS = 32
RUNS = 3
QUERY_PAUSE = 0.25  # Seconds between one answer and the next query.
QUERY = b"GET /api/v1/top?source=shop&nodecount=20 HTTP/1.1\r\nHost: localhost\r\n\r\n"


def upload_request(path: Path) -> bytes:
    body = path.read_bytes()
    return (f"POST /ingest?format=pprof&name=shop%7Bhost%3D{path.parent.name}%7D HTTP/1.1\r\nHost: localhost\r\n"
            f"Content-Length: {len(body)}\r\n\r\n").encode() + body


def connect(address: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(address))
    return connection


def read_answer(connection: socket.socket) -> bytes:
    """The body of an answer that has begun to arrive. Python's HTTP client would cost as much as the daemon."""
    received = b""
    while True:
        received += (piece := connection.recv(1 << 16))
        head, is_whole, body = received.partition(b"\r\n\r\n")
        if not piece or (is_whole and not head.startswith(b"HTTP/1.1 200")):
            raise RuntimeError(f"the daemon answered {received[:500]!r}")
        if is_whole and len(body) == int(head.partition(b"Content-Length: ")[2].split()[0]):
            return body


def upload_all(address: Path, requests: Iterator[bytes], clients: int = CLIENTS) -> list[float]:
    """Each client has one upload open at a time. Gives the seconds that each query beside them took."""
    latencies: list[float] = []
    with selectors.DefaultSelector() as selector, connect(address) as viewer:
        selector.register(viewer, selectors.EVENT_READ)
        for _ in range(clients):
            client = connect(address)
            client.sendall(next(requests))
            selector.register(client, selectors.EVENT_READ, client)
        asked, next_query = 0.0, time.monotonic() + QUERY_PAUSE
        while len(selector.get_map()) > 1:
            for key, _ in selector.select():
                read_answer(key.data or viewer)
                if not key.data:
                    latencies.append(time.monotonic() - asked)
                    next_query = time.monotonic() + QUERY_PAUSE
                elif request := next(requests, None):
                    key.data.sendall(request)
                else:
                    selector.unregister(key.data).data.close()
            if time.monotonic() >= next_query:
                asked, next_query = time.monotonic(), float("inf")
                viewer.sendall(QUERY)
    return latencies


def peak_memory(pid: int) -> float:
    """In MiB."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def upload_fleet(database: Path, requests: list[bytes], rows: object) -> tuple[float, float, list[float]]:
    """The seconds that it took, the daemon's memory, and the latencies of the queries."""
    with daemon(database) as (address, pid):
        started = time.monotonic()
        latencies = upload_all(address, iter(requests))
        seconds = time.monotonic() - started
        memory = peak_memory(pid)
        stored = json.loads(measure([PROFDB, "--server", f"unix:{address}", "top", "shop", "--json"], runs=1).output)
    if (stored["profiles"], stored["rows"]) != (COUNT, rows):
        raise RuntimeError("the uploads and the files give different reports")
    return seconds, memory, latencies


def run(bench: Bench) -> None:
    fleet = grown(COUNT)
    database = bench.folder / "files.db"
    ingest = measure([PROFDB, "--db", database, "ingest", fleet, "--path-labels", "{host}/*", "--label",
                      "service_name=shop"], runs=RUNS, before=lambda: remove_database(database))
    expected = json.loads(measure([PROFDB, "--db", database, "top", "shop", "--json"], runs=1).output)

    # In order of time, as a fleet sends them.
    files = sorted(fleet.glob("host-*/*.pb.gz"), key=lambda path: (path.name, path.parent.name))
    requests = [upload_request(path) for path in files]
    runs = [upload_fleet(bench.folder / f"uploads-{number}.db", requests, expected["rows"]) for number in range(RUNS)]
    seconds, memory = statistics.median(run[0] for run in runs), max(run[1] for run in runs)
    latencies = [latency for run in runs for latency in run[2]]

    bench.at_least(f"{CLIENTS} clients: profiles a second against profdb ingest", ingest.wall / seconds, 0.5,
                   detail=f"{COUNT / seconds:,.0f} against {COUNT / ingest.wall:,.0f}")
    bench.at_most("the daemon's memory", memory, 256, "MiB")
    bench.show("top beside the uploads: median", statistics.median(latencies) * 1000, "ms", f"{len(latencies)} queries")
    bench.show("top beside the uploads: slowest", max(latencies) * 1000, "ms")
