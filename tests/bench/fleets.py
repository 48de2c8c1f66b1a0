"""The large sets of profiles, which are made once and kept, and what their suites share."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from measure import BUILD, CACHE, PROFDB, ROOT, Command, Cost, corpus, measure, remove_database


def cached(name: str, command: Callable[[Path], Command]) -> Path:
    """A folder of profiles, which the command fills from the recorded ones the first time. That takes minutes."""
    folder = CACHE / name
    if not folder.exists():
        recorded = sorted(corpus("fleet/1.0.0").glob("host-*/*.pb.gz"))
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        print(f"  making {folder}", flush=True)
        subprocess.run([*command(partial), *recorded], check=True)
        partial.rename(folder)
    return folder


def grown(count: int) -> Path:
    return cached(f"grown-{count}", lambda out: [sys.executable, ROOT / "tests/bench/grow-fleet", out, str(count)])


def generated(kind: str, count: int) -> Path:
    return cached(f"{kind}-{count}", lambda out: [BUILD / "tests/generate", kind, out, str(count)])


def profiles_in(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*.pb.gz"))


def input_size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*.pb.gz"))


def ingest(database: Path, count: int, *arguments: str | Path, runs: int = 1) -> Cost:
    cost = measure([PROFDB, "--db", database, "ingest", *arguments, "--json"], runs=runs,
                   before=lambda: remove_database(database))
    if json.loads(cost.output)["stored"] != count:
        raise RuntimeError("not every profile was stored")
    return cost


def pprof_top(folder: Path, files: Sequence[Path]) -> Cost:
    measure(["go", "tool", "pprof", "-top", files[0]], runs=1, cwd=folder)  # Go builds the tool on first use.
    return measure(["go", "tool", "pprof", "-top", "-symbolize=none", *files], runs=1, cwd=folder)


def check_same_rows(ours: bytes, theirs: bytes) -> None:
    """A ratio means nothing unless both tables of `top` say the same."""
    rows = [re.sub(rb"(?s).*cum%\n", b"", output) for output in (ours, theirs)]
    if rows[0] != rows[1] or not rows[0]:
        raise RuntimeError("the two answers list different rows")
