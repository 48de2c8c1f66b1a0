"""What the tests of the readers share: a profile's content as plain values."""

import json
from decimal import Decimal


def expected_for(path):
    """The independent reference's values for a corpus file."""
    sidecar = path.with_name(path.name + ".expected.json")
    if not sidecar.exists():
        sidecar = path.with_name(path.name.partition(".")[0] + ".expected.json")
    return json.loads(sidecar.read_text(), parse_float=Decimal)


def top(profdb, source, *options):
    return profdb.json("top", source, "--trim=false", "--symbolize=none", *options)


def rows(report):
    """{name: (flat, cum)}"""
    return {row["name"]: (row["flat"], row["cum"]) for row in report["rows"]}


def assert_has_rows(report, expected_rows):
    have = {(row["name"], row["flat"], row["cum"]) for row in report["rows"]}
    assert {(row["name"], row["flat"], row["cum"]) for row in expected_rows} - have == set()


def parse_folded(text):
    """{stack: count}"""
    counts = {}
    for line in text.splitlines():
        stack, _, count = line.rpartition(" ")
        counts[stack] = counts.get(stack, 0) + Decimal(count)
    return counts


def stacks(profdb, source, *options):
    return parse_folded(profdb.text("export", source, "--format", "folded", "--symbolize=none", *options))


def save(folder, name, content):
    """Writes bytes, text, or anything else as JSON."""
    if not isinstance(content, (bytes, str)):
        content = json.dumps(content)
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def refusal(profdb, path, *options):
    """The message for a file that must be refused by name, with nothing stored."""
    answer = profdb.json("ingest", path, *options, status=1)
    assert (answer["stored"], answer["failed"], answer["ids"]) == (0, 1, [])
    [error] = answer["errors"]
    assert error["path"] == str(path) and error["message"].startswith(f"{path}: ")
    return error["message"].removeprefix(f"{path}: ")
