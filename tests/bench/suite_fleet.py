"""10,000 profiles of one service, grown from recorded ones, and ten times as many: ingest, size and queries."""

import socket
import statistics
import time
from pathlib import Path

from fleets import check_same_rows, generated, grown, ingest, input_size, pprof_top, profiles_in
from measure import PROFDB, Bench, Cost, against, corpus, daemon, database_size, measure

COUNT = 10_000
LABELS = ("--path-labels", "{host}/*", "--label", "service_name=shop")
START = 1_790_000_000  # Of the first profile. The last is 9,990 seconds later.


def utc(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


QUERIES = {
    "top of one host": ["top", 'shop{host="host-003"}'],
    "top of one sample label": ["top", 'shop{endpoint=~"/c.*"}'],
    "top --focus": ["top", "shop", "--focus", "json"],
    "top of an odd range": ["top", "shop", "--from", utc(START + 1237), "--to", utc(START + 8765)],
    "diff": ["diff", 'shop{host=~"host-00[0-4]"}', 'shop{host=~"host-00[5-9]"}'],
    "flame": ["flame", "shop"],
    "list": ["list", "auditDigest", "shop"],
}


def show_size(bench: Bench, name: str, database: Path, folder: Path, target: float) -> None:
    size, inputs = database_size(database), input_size(folder)
    bench.at_least(f"{name}: smaller than the gzipped files", inputs / size, target,
                   detail=f"{size / 1e6:.2f} MB against {inputs / 1e6:.1f} MB")


def http_get(address: Path, target: str) -> tuple[float, bytes]:
    """The seconds from connecting to the last byte, and the body."""
    start = time.perf_counter()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(address))
        connection.sendall(f"GET {target} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        answer = b"".join(iter(lambda: connection.recv(1 << 16), b""))
    return time.perf_counter() - start, answer.partition(b"\r\n\r\n")[2]


def measure_top(bench: Bench, database: Path, pprof: Cost) -> Cost:
    top = measure([PROFDB, "--db", database, "top", "shop"], runs=21)
    raw = measure([PROFDB, "--db", database, "top", "shop", "--no-rollups"])
    with daemon(database) as (address, _):
        answers = [http_get(address, "/api/v1/top?source=shop&format=text") for _ in range(41)]
    warm = statistics.median(seconds for seconds, _ in answers)
    for output in (top.output, raw.output, answers[-1][1]):
        check_same_rows(output, pprof.output)
    bench.at_least("top, new process: faster than pprof", pprof.wall / top.wall, 1000,
                   detail=against(top.wall, pprof.wall))
    bench.at_least("the same with --no-rollups", pprof.wall / raw.wall, 200, detail=against(raw.wall, pprof.wall))
    bench.at_least("top over HTTP: faster than pprof", pprof.wall / warm, 5000, detail=against(warm, pprof.wall))
    return top


def measure_queries(bench: Bench, database: Path, top: Cost) -> None:
    for name, words in QUERIES.items():
        cost = measure([PROFDB, "--db", database, *words], runs=11)
        if cost.output != measure([PROFDB, "--db", database, *words, "--no-rollups"], runs=1).output:
            raise RuntimeError(f"{name}: rollups change the answer")
        bench.at_most(f"{name}: against plain top", cost.wall / top.wall, 4, detail=against(cost.wall, top.wall))


def measure_tenfold(bench: Bench, small_ingest: Cost, small_top: Cost) -> None:
    database = bench.folder / "tenfold.db"
    fleet = generated("grown", 10 * COUNT)
    for file in profiles_in(fleet):  # The smaller fleet was in the page cache too.
        (fleet / file).read_bytes()
    stored = ingest(database, 10 * COUNT, fleet, *LABELS)
    top = measure([PROFDB, "--db", database, "top", "shop"], runs=21)
    check_same_rows(top.output, measure([PROFDB, "--db", database, "top", "shop", "--no-rollups"], runs=1).output)
    for name, large, small, target in (("top", top, small_top, 2), ("ingest", stored, small_ingest, 11)):
        bench.at_most(f"ten times the profiles: {name}, time", large.wall / small.wall, target,
                      detail=against(large.wall, small.wall))
        bench.at_most(f"ten times the profiles: {name}, memory", large.memory / small.memory, 1,
                      detail=f"{large.memory:.1f} MiB against {small.memory:.1f} MiB")


def run(bench: Bench) -> None:
    fleet = grown(COUNT)
    files = profiles_in(fleet)
    database = bench.folder / "fleet.db"
    gzip = measure(["gzip", "-t", *files], runs=3, cwd=fleet)
    stored = ingest(database, COUNT, fleet, *LABELS, runs=3)
    bench.at_most("ingest: CPU against gzip -t", stored.cpu / gzip.cpu, 2, detail=against(stored.cpu, gzip.cpu))
    bench.at_most("ingest: memory", stored.memory, 200, "MiB")
    show_size(bench, "database", database, fleet, 25)

    recorded = corpus("fleet")
    ingest(bench.folder / "recorded.db", 180, recorded, "--path-labels", "{version}/{host}/*", "--label",
           "service_name=shop")
    show_size(bench, "the 180 recorded", bench.folder / "recorded.db", recorded, 4)

    top = measure_top(bench, database, pprof_top(fleet, files))
    measure_queries(bench, database, top)
    measure_tenfold(bench, stored, top)
