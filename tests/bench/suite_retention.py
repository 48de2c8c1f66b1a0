"""Backing up the grown fleet, and pruning it to half its size."""

import json

from fleets import grown, ingest
from measure import PROFDB, Bench, Command, measure

COUNT = 10_000


def run(bench: Bench) -> None:
    database = bench.folder / "retention.db"
    profdb: Command = [PROFDB, "--db", database]
    stored = ingest(database, COUNT, grown(COUNT), "--path-labels", "{host}/*", "--label", "service_name=shop")
    size = database.stat().st_size

    backup = measure([*profdb, "backup", bench.folder / "backup.db"])
    bench.show("backup", size / 1e6 / backup.wall, "MB/s", f"{backup.memory:.0f} MiB of memory")

    pruned = measure([*profdb, "prune", "--max-size", str(size // 2), "--json"], runs=1)
    removed = json.loads(pruned.output)["removed"]
    bench.show("prune", removed / pruned.wall, "profiles/s",
               f"{removed:,} in {pruned.cpu:.2f} s of CPU; ingest took {stored.cpu:.2f} s for all {COUNT:,}")
    bench.at_most("prune: the file against --max-size", database.stat().st_size / (size // 2), 1)
