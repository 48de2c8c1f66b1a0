"""One large compilation from a real JVM, 963 graphs with 532,064 nodes: ingest, size and queries."""

import json
from pathlib import Path

from measure import PROFDB, Bench, against, corpus, database_size, measure, remove_database

NODES = 532_064


def run(bench: Bench) -> None:
    dump = corpus("bgv/v6-jdk11-report-large.bgv.gz")
    database = bench.folder / "graphs.db"
    profdb: list[str | Path] = [PROFDB, "--db", database]

    gzip = measure(["gzip", "-t", dump])
    ingest = measure([*profdb, "ingest", dump, "--label", "service_name=report"],
                     before=lambda: remove_database(database))
    graphs = json.loads(measure([*profdb, "ir", "ls", "report", "--json"], runs=1).output)["graphs"]
    if sum(graph["nodes"] for graph in graphs) != NODES:
        raise RuntimeError("not every node was stored")
    bench.at_most("ingest: CPU against gzip -t", ingest.cpu / gzip.cpu, 6, detail=against(ingest.cpu, gzip.cpu))
    bench.at_most("ingest: memory", ingest.memory, 150, "MiB")
    size, packed = database_size(database), dump.stat().st_size
    bench.at_most("database: size against the gzipped file", size / packed, 1,
                  detail=f"{size / 1e6:.1f} MB against {packed / 1e6:.1f} MB")

    last = str(graphs[-1]["id"])
    for output in ("text", "json", "dot"):
        show = measure([*profdb, "ir", "show", last, "--format", output], runs=11)
        bench.at_most(f"ir show of the last graph, {output}: CPU against gzip -t", show.cpu / gzip.cpu, 0.25,
                      detail=against(show.cpu, gzip.cpu))
    bench.show("ir diff of the last graph: CPU", 1000 * measure([*profdb, "ir", "diff", last]).cpu, "ms")
    search = measure([*profdb, "ir", "search", "SignedDiv", "report", "--json"])
    bench.show("ir search of every graph: CPU", 1000 * search.cpu, "ms")
