"""Times programs, and holds what they cost against a target."""

import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PROFDB = BUILD / "profdb"
CORPUS = ROOT.parent / "shared" / "corpus"
CACHE = Path(os.environ.get("PROFDB_BENCH_CACHE", tempfile.gettempdir() + "/profdb-bench"))
MIB = 1 << 20

Command = Sequence[str | Path]


class Skip(Exception):
    """A suite cannot run here; the message says why."""


@dataclass(frozen=True)
class Cost:
    wall: float  # Seconds.
    cpu: float  # Seconds, user and system, of all threads and children.
    memory: float  # Peak resident MiB.
    output: bytes


def run_once(command: Command, cwd: Path | None = None, statuses: Sequence[int] = (0,)) -> Cost:
    # A child's peak memory starts from its parent's, so a small program starts it and does the measuring.
    with tempfile.NamedTemporaryFile() as figures:
        done = subprocess.run([BUILD / "tests" / "cost", figures.name, *command], cwd=cwd, capture_output=True,
                              check=False)
        if done.returncode not in statuses:
            raise RuntimeError(f"{command[:4]}: status {done.returncode}: {done.stderr[-2000:].decode()}")
        wall, cpu, memory = map(float, figures.read().split())
    return Cost(wall, cpu, memory, done.stdout)


def measure(command: Command, runs: int = 5, cwd: Path | None = None, before: Callable[[], None] | None = None,
            statuses: Sequence[int] = (0,)) -> Cost:
    """The median time and the greatest memory of some runs. `before` is called ahead of each, untimed."""
    costs = []
    for _ in range(runs):
        if before:
            before()
        costs.append(run_once(command, cwd, statuses))
    return Cost(statistics.median(cost.wall for cost in costs), statistics.median(cost.cpu for cost in costs),
                max(cost.memory for cost in costs), costs[-1].output)


def remove_database(path: Path) -> None:
    for file in path.parent.glob(path.name + "*"):
        file.unlink()


def database_size(path: Path) -> int:
    return sum(file.stat().st_size for file in path.parent.glob(path.name + "*"))


def corpus(path: str) -> Path:
    if not (CORPUS / path).exists():
        raise Skip(f"there is no ../shared/corpus/{path}")
    return CORPUS / path


@contextlib.contextmanager
def daemon(database: Path | str, *options: str, socket: Path | None = None) -> Iterator[tuple[Path, int]]:
    """A daemon on the database; gives its socket and its process id."""
    socket = socket or Path(database).with_suffix(".sock")
    with subprocess.Popen([PROFDB, "--db", database, "serve", "--socket", socket, *options],
                          stderr=subprocess.DEVNULL) as process:
        try:
            status: Command = [PROFDB, "--server", f"unix:{socket}", "status"]
            while subprocess.run(status, capture_output=True, check=False).returncode:
                if process.poll() is not None:
                    raise RuntimeError("the daemon did not start")
                time.sleep(0.02)
            yield socket, process.pid
        finally:
            process.terminate()


@dataclass
class Bench:
    """What a suite reports to. `folder` is empty, and goes afterwards."""

    folder: Path
    missed: list[str] = field(default_factory=list)

    def show(self, name: str, value: float, unit: str, detail: str = "", target: str = "") -> None:
        digits = 0 if value >= 100 else 1 if value >= 10 else 2
        print(f"  {name:<58} {value:>9,.{digits}f} {unit:<4} {target:<22} {detail}".rstrip(), flush=True)

    def _judge(self, name: str, is_met: bool, target: str) -> str:
        if not is_met:
            self.missed.append(name)
        return f"{'met' if is_met else 'MISSED'}: {target}"

    def at_least(self, name: str, value: float, target: float, unit: str = "x", detail: str = "") -> None:
        self.show(name, value, unit, detail, self._judge(name, value >= target, f">= {target:,g}"))

    def at_most(self, name: str, value: float, target: float, unit: str = "x", detail: str = "") -> None:
        self.show(name, value, unit, detail, self._judge(name, value <= target, f"<= {target:,g}"))


def against(ours: float, theirs: float) -> str:
    """Two times, for the detail of a ratio."""
    return " against ".join(f"{value:.2f} s" if value >= 1 else f"{value * 1000:.1f} ms" for value in (ours, theirs))
