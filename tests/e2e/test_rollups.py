"""Reports give the same bytes with rollups as without, after late arrivals and removals."""

import random
import re

from pprof_writer import Profile

START = 1_790_000_000
HOURS = 9
CPU = [("cpu", "nanoseconds")]
HEAP = [("alloc_space", "bytes"), ("inuse_space", "bytes")]
QUERIES = [
    ["top", "shop", "--metric", "cpu"],
    ["top", "shop", "--metric", "inuse_space"],
    ["top", "shop", "--metric", "inuse_space", "--aggregate", "last"],
    ["tree", 'shop{host="a"}', "--metric", "alloc_space", "--focus", "g"],
    ["top", 'shop{endpoint="/x"}', "--metric", "cpu"],
    ["top", 'shop{span_id=~"1.*"}', "--metric", "cpu"],
    ["top", "shop", "--metric", "cpu", "--tagfocus", "span_id=2"],
    ["top", "shop", "--metric", "cpu", "--last", "33"],
    ["breakdown", "host,endpoint", "shop", "--metric", "cpu"],
    ["tags", "shop", "--metric", "cpu"],
    ["traces", "shop", "--metric", "cpu"],
    ["export", "shop", "--metric", "cpu", "--format", "folded"],
]


def save_profiles(rng, folder, count):
    """Host b stops halfway, which matters to a level."""
    for number in range(count):
        host = rng.choice("ab")
        types = rng.choice([CPU, HEAP])
        second = rng.randrange(HOURS * 3600 // (2 if host == "b" else 1))
        profile = Profile(types, time=(START + second) * 10**9, duration=10**10)
        for _ in range(4):
            values = [rng.randrange(1, 1000) for _ in types]
            stack = ";".join(["main", *rng.choices("fg", k=2)])
            profile.add(stack, *values, endpoint=rng.choice(["/x", "/y"]), span_id=str(rng.randrange(30)))
        profile.save(folder / host / f"{number}.pb.gz")


def test_random_queries(profdb, tmp_path):
    rng = random.Random(7)
    ids = []
    rollups_read = 0
    for round_number, count in enumerate((700, 150, 3)):
        folder = tmp_path / f"round-{round_number}"
        save_profiles(rng, folder, count)
        ids += profdb.json("ingest", folder, "--path-labels", "{host}/*", "--label", "service_name=shop")["ids"]
        rng.shuffle(ids)
        profdb.run("rm", *(f"@{ids.pop()}" for _ in range(5)))
        for query in QUERIES:
            start = START + rng.randrange(-3600, 2 * 3600)
            window = ["--from", start, "--to", start + rng.randrange(3 * 3600, 12 * 3600)] if round_number else []
            done = profdb.run(*query, *window, "--explain")
            assert done.stdout == profdb.run(*query, *window, "--no-rollups").stdout, (query, window)
            rollups_read += int(re.search(rb"rollups (\d+)", done.stderr)[1])
    assert rollups_read > 50
    profdb.run("verify")


def test_a_negative_sample_cancels_one_that_a_rollup_holds_without_its_label(profdb, tmp_path):
    for number in range(20):
        profile = Profile(time=(START + number) * 10**9).add("f", 5, span_id=str(number))
        profile.save(tmp_path / "in" / f"{number}.pb.gz")
    Profile(time=START * 10**9).add("f", -5, span_id="3").save(tmp_path / "in" / "negative.pb.gz")
    profdb.run("ingest", tmp_path / "in", "--label", "service_name=shop")
    assert profdb.json("status")["rollups"] == 1
    assert profdb.json("top", "shop")["total"] == 95


def test_an_average_is_rounded_alike_where_a_rollup_has_left_a_label_out(profdb, tmp_path):
    for number in range(20):
        profile = Profile(time=(START + number) * 10**9).add("f", 3, span_id=f"f{number}")
        profile.add("g", 1, span_id=f"g{number}").save(tmp_path / "in" / f"{number}.pb.gz")
    profdb.run("ingest", tmp_path / "in", "--label", "service_name=shop")
    assert profdb.json("status")["rollups"] == 1
    words = ["top", "--aggregate", "avg"]
    assert profdb.text(*words, "shop") == profdb.text(*words, tmp_path / "in")
    assert [(row["name"], row["flat"]) for row in profdb.json(*words, "shop")["rows"]] == [("f", 3), ("g", 1)]
