"""The web page in headless Chromium: how soon it has drawn, and how long it stalls, beside pprof's own web view."""

import contextlib
import importlib
import json
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from fleets import grown, ingest
from measure import PROFDB, ROOT, Bench, Skip, against, corpus, daemon, measure

PROFILES = 10_000
RUNS = 5

# Seconds from the start of the navigation to the frame after the one in which a selector first fits.
DRAWN = """(async () => {
    const frame = () => new Promise(requestAnimationFrame);
    while (!document.querySelector(%s)) {
        if (performance.now() > 60000) {
            throw new Error(`nothing was drawn: ${document.body.innerText}`);
        }
        await frame();
    }
    await frame();
    await frame();
    return performance.now() / 1000;
})()"""

# The longest time between two frames, in seconds, while a step is taken in each of 20.
STALL = """(async () => {
    const frame = () => new Promise((done) => requestAnimationFrame(() => done(performance.now())));
    let longest = 0;
    for (let step = 0, last = await frame(); step < 20; step++) {
        %s;
        const now = await frame();
        longest = Math.max(longest, now - last);
        last = now;
    }
    return longest / 1000;
})()"""

# Zooms to the frame in the middle of those that are wide enough for a name, and out again.
ZOOM = """const all = [...document.querySelectorAll(%s)].filter((box) => box.offsetWidth > 40);
    all.sort((a, b) => a.offsetTop - b.offsetTop)[step %% 2 ? 0 : all.length >> 1].click()"""


def free_port() -> int:
    return int(importlib.import_module("harness").free_port())


def leave(browser: Any) -> None:
    """A page that outlives its server reports the requests that it still makes as errors."""
    browser.call("goto", "about:blank")


@contextlib.contextmanager
def served(browser: Any, database: Path) -> Iterator[str]:
    address = f"127.0.0.1:{free_port()}"
    with daemon(database, "--listen", address):
        yield f"http://{address}/"
        leave(browser)


@contextlib.contextmanager
def served_by_pprof(browser: Any, profile: Path) -> Iterator[str]:
    port = free_port()
    program = subprocess.check_output(["go", "tool", "-n", "pprof"], text=True).strip()
    command = [program, "-no_browser", "-symbolize=none", f"-http=127.0.0.1:{port}", str(profile)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while True:
                with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                if process.poll() is not None:
                    raise RuntimeError("pprof did not start")
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}/ui/flamegraph"
            leave(browser)
        finally:
            process.terminate()


def time_to_draw(browser: Any, url: str, selector: str) -> float:
    times = []
    for _ in range(RUNS):
        leave(browser)
        browser.call("goto", url, {"waitUntil": "commit"})
        times.append(float(browser.evaluate(DRAWN % json.dumps(selector))))
    return statistics.median(times)


def stall(browser: Any, step: str) -> float:
    return statistics.median(float(browser.evaluate(STALL % step)) for _ in range(3))


def measure_flame_graph(bench: Bench, browser: Any) -> None:
    database, merged = bench.folder / "fleet.db", bench.folder / "merged.pb.gz"
    ingest(database, PROFILES, grown(PROFILES), "--label", "service_name=shop")
    measure([PROFDB, "--db", database, "export", "shop", "-o", merged], runs=1)
    with served(browser, database) as url:
        ours = time_to_draw(browser, f"{url}#source=shop", ".flame-box"), stall(browser, ZOOM % "'.flame-box'")
    with served_by_pprof(browser, merged) as url:
        theirs = time_to_draw(browser, url, ".boxbg"), stall(browser, ZOOM % "'.boxbg'")
    bench.at_most(f"flame graph of {PROFILES:,} profiles: drawn after", ours[0], 1, "s",
                  f"{against(ours[0], theirs[0])} for pprof -http, on a profile merged beforehand")
    bench.at_most("the same: longest frame while zooming", 1000 * ours[1], 100, "ms", against(ours[1], theirs[1]))


def measure_scopes(bench: Bench, browser: Any) -> None:
    database = bench.folder / "lulesh.db"
    ingest(database, 1, corpus("hpctoolkit/v4-lulesh"), "--label", "service_name=lulesh")
    with served(browser, database) as url:
        for tree in ("top-down", "flat", "bottom-up"):
            drawn = time_to_draw(browser, f"{url}#source=lulesh&view=scopes&tree={tree}", ".grid-body .grid-row")
            bench.at_most(f"scopes of LULESH, {tree}: drawn after", drawn, 1, "s")
        scrolling = stall(browser, "document.querySelector('.grid').scrollTop = step % 5 * 700")
        bench.at_most("the same: longest frame while scrolling by pages", 1000 * scrolling, 100, "ms")


def run(bench: Bench) -> None:
    sys.path.append(str(ROOT / "tests" / "e2e"))
    try:
        browser = importlib.import_module("browser").Browser()
    except pytest.skip.Exception as reason:
        raise Skip(reason.msg) from None
    with browser:
        measure_flame_graph(bench, browser)
        measure_scopes(bench, browser)
        if browser.problems:
            raise RuntimeError(f"the page reported: {browser.problems}")
