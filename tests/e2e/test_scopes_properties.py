"""What must hold on any scope tree, tried on random ones."""

import random
from collections import Counter

import pytest

import hpctoolkit_writer as hpc
from scope_rows import top_rows, with_paths

NAMES = "abcde"
MODES = ["self", "descendants", "all"]
THREADS = [(0, 0), (1, 0), (2, 0)]


def random_scope(rng, depth, kinds):
    kind = rng.choice(kinds) if depth else "line"
    if kind == "line":
        return hpc.line(rng.randint(1, 4), *(rng.choice([0, rng.randint(1, 30)]) for _ in THREADS))
    children = [random_scope(rng, depth - 1, kinds) for _ in range(rng.randint(1, 3))]
    if kind == "loop":
        return hpc.loop(rng.randint(1, 3), *children)
    name = "<inline>" if kind == "block" else rng.choice(NAMES)
    return hpc.frame(name, 1, *children, at=rng.randint(1, 3), file=f"{name}.c", kind=kind,
                     module="lib.so" if name > "c" else "app")


def procedure_costs(roots, thread=None):
    """(exclusive, inclusive) by name, from the stack of each line: no tree walk, and so no way to count twice."""
    exclusive, inclusive = Counter(), Counter()
    pending = [(root, ()) for root in roots]
    while pending:
        scope, stack = pending.pop()
        stack += (scope.name,) if scope.kind in ("frame", "inlined") else ()
        exclusive[stack[-1]] += scope.cost(thread)
        inclusive.update(dict.fromkeys(stack, scope.cost(thread)))
        pending += [(child, stack) for child in scope.children]
    return {name: (exclusive[name], cost) for name, cost in inclusive.items() if cost}


@pytest.mark.parametrize("seed", range(24))
def test_random_tree(profdb, tmp_path, seed):
    rng = random.Random(seed)
    write, kinds = hpc.write_binary, ["line", "loop", "frame", "frame", "inlined"]
    if seed % 2:
        write, kinds = hpc.write_xml, [*kinds, "block"]
    roots = [hpc.frame(name, 1, hpc.line(1, 1), *(random_scope(rng, 5, kinds) for _ in range(2)), file=f"{name}.c")
             for name in "ab"]
    run = write(tmp_path / "run", roots, threads=THREADS)
    total, expected = sum(root.inclusive() for root in roots), procedure_costs(roots)
    assert top_rows(profdb, run) == expected

    by_rank = [procedure_costs(roots, rank) for rank in range(len(THREADS))]
    for view in ("flat", "bottom-up"):
        rows = profdb.json("scopes", run, "--view", view, "--stats", "rank")["rows"]
        assert all(row["exclusive"][0] <= row["inclusive"][0] <= total for row in rows)
        procedures = {row["name"]: row for row in rows if row["kind"] == "procedure"}
        assert {name: (row["exclusive"][0], row["inclusive"][0]) for name, row in procedures.items()} == expected
        for name, row in procedures.items():
            costs = [rank.get(name, (0, 0))[1] for rank in by_rank]
            assert (row["inclusive"][1], row["inclusive"][3]) == (min(costs), max(costs))

    patterns = [*NAMES, "loop*", "*: 2", "*inlined*", "*", "<*"]
    for count in range(4):
        filters = [f"--filter={rng.choice(MODES)}:{rng.choice(patterns)}" for _ in range(count)]
        report = profdb.json("scopes", run, *filters)
        rows = report["rows"]
        assert report["metrics"][0]["total"] == total
        assert sum(row["exclusive"][0] for row in rows if row["kind"] in ("procedure", "entry")) == total
        assert sum(row["inclusive"][0] for row in rows if row["depth"] == 0) == total
        assert all(row["inclusive"][0] <= path[-1]["inclusive"][0] for row, path in with_paths(report) if path)
