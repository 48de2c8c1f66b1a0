"""Checks that includes point down the layers, and that each library stays in the folders whose job it is."""

import re
import sys
from pathlib import Path

LAYERS = ["client", "daemon", "query", "store", "schema", "base"]

# A header, and the only folders that may include it.
CONFINED = {
    "sqlite3.h": ("store/",),
    "libpq-fe.h": ("store/postgres/",),
    "store/db.h": ("store/",),
    "microhttpd.h": ("daemon/",),
    "curl/curl.h": ("client/", "daemon/", "base/"),
}

# A reader turns bytes into the model and never touches the database.
READERS = "store/ingest/"
DATABASE = ("store/db.h", "store/store.h", "store/sql", "sqlite3.h")


def fault(path: str, header: str) -> str | None:
    layer, included_layer = path.split("/")[0], header.split("/")[0]
    if layer not in LAYERS:
        return f"lies in none of the layers {', '.join(LAYERS)}"
    if ".." in header:
        return f"must name {header} from the root"
    if included_layer in LAYERS[:LAYERS.index(layer)]:
        return f"includes {header}, from a layer above it"
    if header in CONFINED and not path.startswith(CONFINED[header]):
        return f"includes {header}, which belongs to {' and '.join(CONFINED[header])}"
    if path.startswith(READERS) and header.startswith(DATABASE):
        return f"is a reader, yet includes {header}"
    return None


def main(paths: list[str]) -> int:
    faults = [
        f"{path}: {text}"
        for path in paths
        for header in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', Path(path).read_text(), re.MULTILINE)
        if (text := fault(path, header))
    ]
    for line in faults:
        print(line, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
