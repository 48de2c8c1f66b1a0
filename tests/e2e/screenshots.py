"""Takes pictures of every view of the web page: at laptop size and narrow, light and dark. Remakes the README's too.

usage: python3 tests/e2e/screenshots.py FOLDER [PATTERN]    PATTERN chooses among names such as top-narrow-dark
"""

import itertools
import re
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from browser import Browser
from harness import CORPUS, FIXTURES, ROOT, Daemon

OLD, NEW = 'shop{version="1.1.0"}', 'shop{version="1.2.0"}'
SIZES = {"laptop": (1366, 768), "narrow": (420, 1000)}
README_PICTURE = "flame-laptop-light"

# The state of each picture, and what is clicked before it is taken.
PICTURES = {
    "home": ({},),
    "flame": ({"source": "shop"},),
    "flame-diff": ({"source": NEW, "base": OLD, "focus": "main.checkout"},),
    "top": ({"source": NEW, "view": "top", "fn": "runtime.mallocgc"}, "text=Filters"),
    "top-diff": ({"source": NEW, "base": OLD, "view": "top", "cost": "cum"},),
    "callers": ({"source": "shop", "view": "callers", "fn": "runtime.mallocgc"},),
    "graph": ({"source": "shop", "view": "graph", "fn": "main.checkout"},),
    "source": ({"source": NEW, "view": "source", "fn": "main.checkout"},),
    "source-diff": ({"source": NEW, "base": OLD, "view": "source", "fn": "main.auditDigest", "line": 125},),
    "scopes": ({"source": "solver", "view": "scopes", "stats": "rank"}, "text=Hot path"),
    "scopes-diff": ({"source": NEW, "base": OLD, "view": "scopes", "tree": "bottom-up", "open": "1"},),
    "graph-diff": ({"source": NEW, "base": OLD, "view": "graph"},),
    "source-missing": ({"source": "solver", "view": "source", "fn": "main"},),
    "labels": ({"source": "shop", "view": "labels", "label": "version", "then": "endpoint"},),
    "history": ({"source": "shop", "view": "history", "fn": "main.auditDigest"},),
    "regressions": ({"source": "shop", "view": "regressions"},),
    "profiles": ({"source": "shop", "view": "profiles", "from": "2026-11-03", "to": "2026-11-04"},),
    "compiler": ({"source": "depot", "view": "compiler", "graph": 12, "node": 8},),
    "compiler-diff": ({"source": "depot", "view": "compiler", "graph": 6, "mode": "diff"},),
    "error": ({"source": 'shop{version="9"}'},),
}


def store_samples(daemon):
    """The larger samples of the corpus, where there is one."""
    fleet = CORPUS / "fleet" if CORPUS.exists() else ROOT / "deploy" / "fleet"
    daemon.run("ingest", fleet, "--path-labels", "{version}/{host}/*.pb.gz", "--label", "service_name=shop")
    for source in sorted(fleet.glob("*/src")):
        daemon.run("sources", "add", source, f'shop{{version="{source.parent.name}"}}')
    daemon.run("ingest", FIXTURES / "bgv" / "depot-load.bgv.gz", "--label", "service_name=depot")
    daemon.run("ingest", *FIXTURES.glob("pprof/shop-*.pb.gz"), "--label", "service_name=cart")
    run = CORPUS / "hpctoolkit" / "v4-lulesh"
    daemon.run("ingest", *([run] if run.exists() else [FIXTURES / "readers" / "app.folded", "--label", "rank=0"]),
               "--label", "service_name=solver")


def main(folder, pattern=""):
    Path(folder).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Daemon(Path(scratch)) as daemon, Browser() as browser:
        store_samples(daemon)
        for (view, (state, *clicks)), size in itertools.product(PICTURES.items(), SIZES):
            themes = [theme for theme in ("light", "dark") if re.search(pattern, f"{view}-{size}-{theme}")]
            if themes:
                browser.resize(*SIZES[size])
                browser.open(f"{daemon.url}/#{urlencode(state)}")
                for selector in clicks:
                    browser.click(selector)
            for theme in themes:
                name = f"{view}-{size}-{theme}"
                browser.do("emulateMedia", {"colorScheme": theme})
                browser.call("screenshot", {"path": Path(folder) / f"{name}.png"})
                if name == README_PICTURE:
                    browser.call("screenshot", {"path": ROOT / "docs" / "images" / "web.png"})
                print(name, *browser.problems, flush=True)
                browser.problems.clear()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else __doc__)
