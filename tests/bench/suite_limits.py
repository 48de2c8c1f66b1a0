"""How long it takes to refuse input that is just past each limit, within 1 GiB of memory."""

import importlib
import sys
import time

from measure import ROOT, Bench


def run(bench: Bench) -> None:
    sys.path.append(str(ROOT / "tests" / "e2e"))
    cases, harness = (importlib.import_module(name) for name in ("limit_cases", "harness"))
    with harness.Daemon(bench.folder) as daemon:
        cases.cap_memory(daemon.process.pid)
        for name, case in cases.CASES.items():
            folder = bench.folder / name
            folder.mkdir()
            made = case.make(folder, case.limit + 1)
            start = time.monotonic()
            refusal = cases.attempt(made, harness.embedded(folder), daemon)
            seconds = time.monotonic() - start
            if case.words not in (refusal or ""):
                raise RuntimeError(f"{name}: not refused by its limit: {refusal}")
            bench.at_most(f"{name}: time to refuse", 1000 * seconds, 1000, "ms")
