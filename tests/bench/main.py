"""Runs the suites named on the command line, or all. A suite is a file here named suite_NAME.py with a run(bench)."""

import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import CACHE, PROFDB, Bench, Skip


def describe_machine() -> None:
    model = next((line.partition(":")[2].strip() for line in Path("/proc/cpuinfo").read_text().splitlines()
                  if line.startswith("model name")), os.uname().machine)
    commands = ([str(PROFDB), "--version"], ["go", "version"], ["gzip", "--version"])
    versions = [subprocess.check_output(command, text=True).splitlines()[0] for command in commands]
    print(f"{os.cpu_count()} cores of {model}; load {os.getloadavg()[0]:.1f}; {'; '.join(versions)}")


def main(names: list[str]) -> int:
    known = sorted(path.stem.removeprefix("suite_") for path in Path(__file__).parent.glob("suite_*.py"))
    if unknown := set(names) - set(known):
        print(f"no suite {', '.join(sorted(unknown))}; there are: {', '.join(known)}", file=sys.stderr)
        return 2
    describe_machine()
    CACHE.mkdir(parents=True, exist_ok=True)
    missed = []
    for name in names or known:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            bench = Bench(Path(folder))
            try:
                importlib.import_module(f"suite_{name}").run(bench)
            except Skip as reason:
                print(f"  skipped: {reason}")
            missed += bench.missed
    print(f"\nMissed: {'; '.join(missed)}" if missed else "\nEvery target that was measured is met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
