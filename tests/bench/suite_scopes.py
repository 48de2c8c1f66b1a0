"""Scope trees: a large HPCToolkit run, a large NetBeans snapshot, and growth with the number of scopes."""

import importlib
import json
import random
import sys
from pathlib import Path

from measure import PROFDB, ROOT, Bench, against, corpus, measure, remove_database

SCOPES = 50_000
METHODS = 5_000


def random_snapshot(path: Path, scopes: int) -> Path:
    """A tree that is 20 levels deep on average, in which siblings have different methods."""
    sys.path.append(str(ROOT / "tests" / "e2e"))
    rng = random.Random(1)
    nodes: list[tuple[int, str, int, int, int]] = []
    last_methods = [0]
    for _ in range(scopes):
        depth = max(0, len(last_methods) - 1 - rng.choice((0, 0, 1, 1, 2) if len(last_methods) < 20 else (0, 1, 2, 3)))
        method = (last_methods[depth] + 1) % METHODS
        last_methods[depth:] = [method, rng.randrange(METHODS)]
        nodes.append((depth, f"app.p{method % 20}.C{method % 500}.m{method}", 1, rng.randint(1, 999), 1))
    importlib.import_module("nps_writer").write(path, ("main", nodes))
    return path


def measure_growth(bench: Bench) -> None:
    small, large = (random_snapshot(bench.folder / f"{count}.nps", count) for count in (SCOPES, 10 * SCOPES))
    database = bench.folder / "growth.db"
    commands = [["ingest"], ["top"], *(["scopes", "--view", view] for view in ("top-down", "bottom-up", "flat"))]
    for command in commands:
        costs = [measure([PROFDB, "--db", database, *command, path], before=lambda: remove_database(database)).cpu
                 for path in (large, small)]
        bench.at_most(f"{' '.join(command)}: CPU for ten times the scopes", costs[0] / costs[1], 12,
                      detail=against(costs[0], costs[1]))


def run(bench: Bench) -> None:
    measure_growth(bench)

    lulesh = corpus("hpctoolkit/v4-lulesh")
    database = bench.folder / "scopes.db"
    gzip = measure(["gzip", "-1", "--stdout", lulesh / "meta.db", lulesh / "profile.db"])
    ingest = measure([PROFDB, "--db", database, "ingest", lulesh], before=lambda: remove_database(database))
    flat = measure([PROFDB, "--db", database, "scopes", "@1", "--view", "flat", "--json"])
    expected, = json.loads(corpus("hpctoolkit/v4-lulesh.expected.json").read_text())["totals"].values()
    if abs(json.loads(flat.output)["metrics"][0]["total"] / expected - 1) > 1e-4:
        raise RuntimeError("the flat view has the wrong total")
    bench.at_most("LULESH, ingest and flat view: CPU against gzip -1", (ingest.cpu + flat.cpu) / gzip.cpu, 5,
                  detail=against(ingest.cpu + flat.cpu, gzip.cpu))
    bench.at_most("the same: memory", max(ingest.memory, flat.memory), 100, "MiB")

    snapshot = corpus("nps/large-tree.nps")
    measure([PROFDB, "--db", database, "ingest", snapshot], runs=1)
    for name, source in (("as a file", str(snapshot)), ("stored", "@2")):
        top = measure([PROFDB, "--db", database, "top", source], runs=3)
        bench.at_most(f"top of a snapshot with 597,871 nodes, {name}: memory", top.memory, 150, "MiB",
                      detail=f"{top.cpu:.2f} s of CPU")
