"""10,000 profiles of one service, grown from recorded ones: ingest, size and queries."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from measure import CACHE, PROFDB, ROOT, Bench, against, corpus, database_size, measure, remove_database

COUNT = 10_000


def grown_fleet(count: int = COUNT) -> Path:
    """Made once, which takes a few minutes."""
    fleet = CACHE / f"grown-{count}"
    if not fleet.exists():
        recorded = sorted(corpus("fleet/1.0.0").glob("host-*/*.pb.gz"))
        partial = fleet.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        print(f"  growing {count:,} profiles in {fleet}", flush=True)
        subprocess.run([sys.executable, ROOT / "tests/bench/grow-fleet", partial, str(count), *recorded], check=True)
        partial.rename(fleet)
    return fleet


def check_same_rows(ours: bytes, theirs: bytes) -> None:
    """A ratio means nothing unless both gave the same answer."""
    rows = [re.sub(rb"(?s).*cum%\n", b"", output) for output in (ours, theirs)]
    if rows[0] != rows[1] or not rows[0]:
        raise RuntimeError("profdb and pprof list different rows")


def run(bench: Bench) -> None:
    fleet = grown_fleet()
    files = sorted(path.relative_to(fleet) for path in fleet.glob("host-*/*.pb.gz"))
    database = bench.folder / "fleet.db"
    profdb: list[str | Path] = [PROFDB, "--db", database]

    gzip = measure(["gzip", "-t", *files], runs=3, cwd=fleet)
    ingest = measure([*profdb, "ingest", fleet, "--path-labels", "{host}/*", "--label", "service_name=shop", "--json"],
                     runs=3, before=lambda: remove_database(database))
    if json.loads(ingest.output)["stored"] != COUNT:
        raise RuntimeError("not every profile was stored")
    bench.at_most("ingest: CPU against gzip -t", ingest.cpu / gzip.cpu, 2, detail=against(ingest.cpu, gzip.cpu))
    bench.at_most("ingest: memory", ingest.memory, 200, "MiB")
    size, inputs = database_size(database), sum((fleet / file).stat().st_size for file in files)
    bench.at_least("database: smaller than the gzipped files", inputs / size, 25,
                   detail=f"{size / 1e6:.1f} MB against {inputs / 1e6:.0f} MB")

    measure(["go", "tool", "pprof", "-top", files[0]], runs=1, cwd=fleet)  # Go builds the tool on first use.
    pprof = measure(["go", "tool", "pprof", "-top", "-symbolize=none", *files], runs=1, cwd=fleet)
    top = measure([*profdb, "top", "shop"], runs=21)
    raw = measure([*profdb, "top", "shop", "--no-rollups"])
    check_same_rows(top.output, pprof.output)
    check_same_rows(raw.output, pprof.output)
    bench.at_least("top, new process: faster than pprof", pprof.wall / top.wall, 1000,
                   detail=against(top.wall, pprof.wall))
    bench.at_least("the same with --no-rollups", pprof.wall / raw.wall, 200, detail=against(raw.wall, pprof.wall))
