"""Which profiles, samples and metric a query takes. The values are powers of two, so a total names its parts."""

import pytest

from harness import embedded, is_created
from pprof_writer import Profile

SECOND = 10**9
DAY = 1793577600 * SECOND  # 2026-11-02


def cpu(hour):
    return Profile(time=DAY + hour * 3600 * SECOND, duration=10 * SECOND)


def store(profdb, profile, *options, **labels):
    pairs = [f"--label={key}={value}" for key, value in {"service_name": "shop", **labels}.items()]
    return profdb.json("ingest", "-", *pairs, *options, stdin=profile.bytes())["ids"][0]


@pytest.fixture(scope="module", name="shop")
def shop_fixture(tmp_path_factory):
    profdb = embedded(tmp_path_factory.mktemp("shop"))
    first = cpu(0).add("main;f", 1, endpoint="/a").add("main;g", 2, endpoint="/b").add("main", 4)
    store(profdb, first, host="a")
    first.save(profdb.folder / "first.pb.gz")
    store(profdb, cpu(1).add("main;f", 8, endpoint="/a", size=(512, "bytes")), host="a")
    store(profdb, cpu(2).add("main;g", 16, endpoint=["/b", "/c"]), host="b", **{"k8s.zone": 'e"u'})
    store(profdb, cpu(3).add("other", 32), service_name="cart.v2", host="a")
    return profdb


@pytest.mark.parametrize("words, total", [
    (["shop"], 31),
    (["{}"], 63),
    (["cart.v2"], 32),
    (['{host="a"}'], 47),
    (["shop{ host = 'b' , }"], 16),
    (['shop{host!="b"}'], 15),
    (['{service_name=~"shop|cart"}'], 31),
    (["{service_name!~`sh.*`}"], 32),
    ([r'{"k8s.zone"="e\"u"}'], 16),
    (['shop{"k8s.zone"=""}'], 15),
    (['shop{endpoint="/a"}'], 9),
    (['shop{endpoint="/c"}'], 16),
    (['shop{endpoint!="/b"}'], 13),
    (['{endpoint=""}'], 36),
    ([r'shop{size=~"\d+"}'], 8),
    (['shop{host="a",endpoint="/b"}'], 2),
    (["shop", '{host="a"}', "@1"], 63),
    (['shop{endpoint="/a"}', 'shop{endpoint=~"/a|/b"}'], 27),
    (["@2", "@2", "@3"], 24),
    (['@1{endpoint="/b"}'], 2),
    (["first.pb.gz"], 7),
    (['./first.pb.gz{endpoint="/a"}', "@4"], 33),
    (["shop", "--from", "2026-11-02 01:00"], 24),
    (["shop", "--to", "2026-11-02T01:00:00Z"], 7),
    (["{}", "--from", "1793581200", "--to", "2026-11-02T04:00:00+01:00"], 24),
    (["shop", "--last", "2"], 24),
    (["shop", "--last", "1", "--to", "2026-11-02 02:00"], 8),
    (["shop", "--focus", "f"], 31),
    (["shop", "--tagfocus", "endpoint=/a"], 31),
])
def test_total_of_a_selection(shop, words, total):
    assert shop.json("top", *words)["total"] == total


@pytest.mark.parametrize("words, status, hint", [
    (["shpo"], 1, "the services are: cart.v2, shop"),
    (['shop{host="c"}'], 1, "the values of host are: a, b"),
    (['shop{hots="a"}'], 1, "there is no label hots; the labels are: endpoint, host"),
    (['shop{endpoint="/z"}'], 1, "the values of endpoint are: /a, /b, /c"),
    (["shop", "nothing"], 1, "nothing matches nothing"),
    (["shop", "--from", "2027-01-01"], 1, "between 2026-11-02T00:00:00Z and 2026-11-02T02:00:00Z"),
    (["@9"], 1, "@9"),
    (['@1{host="b"}'], 1, "the values of host are: a"),
    (["missing.pb.gz"], 1, "no such file"),
    (['first.pb.gz{host="a"}'], 1, "there is no label host"),
    (["shop", "--metric", "heap"], 1, "process_cpu:cpu"),
    (["shop{host=a}"], 2, "position 11"),
    (['shop{host="a"'], 2, "expected a comma or }"),
    (['shop{host="a}'], 2, "closing quote"),
    (['shop{host=~"("}'], 2, "bad pattern"),
    (["shop{host}"], 2, "expected =, !=, =~ or !~"),
    (['shop{k8s.zone="eu"}'], 2, "quotes around a name"),
    (["shop", "--last", "0"], 2, "from 1 up"),
    (["@x"], 2, "as in @12"),
    (["shop", "--focus", "["], 2, "--focus: bad pattern"),
    (["shop", "--from", "soon"], 2, "is not a time"),
    (["shop", "--from", "now", "--to", "-1d"], 2, "the range is empty"),
])
def test_error_says_what_exists(shop, words, status, hint):
    assert hint in shop.error("top", *words, status=status)


def test_a_name_in_an_error_stays_on_its_line(profdb):
    store(profdb, cpu(0).add("main", 1), service_name="two\nlines")
    assert profdb.error("top", "shop").endswith("the services are: two\\x0alines\n")


def test_braces_in_a_path(profdb):
    (profdb.folder / "run{1}").mkdir()
    cpu(0).add("main", 1, rank="1").add("main", 2, rank="2").save(profdb.folder / "run{1}" / "cpu.pb.gz")
    sources = ["./run{1}", "run{1}/", "./run{1}{}", 'run{1}/{rank="2"}', 'run{1}/cpu.pb.gz{rank!~"2"}']
    assert [profdb.json("top", source)["total"] for source in sources] == [3, 3, 3, 2, 1]


def test_one_round_of_scrapes_adds_up(profdb):
    for pod, seconds in {"old": (-120, -60), "a": (0, 60, 120), "b": (7, 67, 127)}.items():
        for second in seconds:
            heap = Profile([("inuse_space", "bytes")], time=DAY + second * SECOND).add("main", 100)
            store(profdb, heap, pod=pod)

    def total(*options):
        return profdb.json("top", "shop", *options)["total"]

    assert total("--last", "2") == 200
    assert total("--from", "2026-11-02 00:00", "--to", "2026-11-02 00:01") == 200
    assert total("--from", "2026-11-02 00:02", "--aggregate", "last") == 200
    assert total("--from", "2026-11-01 23:59", "--to", "2026-11-02 00:00:05") == 100


def test_ls(shop):
    profiles = shop.json("ls")["profiles"]
    assert [profile["id"] for profile in profiles] == [1, 2, 3, 4]
    assert profiles[1]["time"] == "2026-11-02T01:00:00Z"
    assert profiles[1]["labels"] == {"service_name": "shop", "host": "a"}
    narrowed = shop.json("ls", 'shop{endpoint="/b"}')["profiles"]
    assert [(profile["id"], profile["metrics"][0]["total"]) for profile in narrowed] == [(1, 2), (3, 16)]


def test_ls_prints_sources_that_can_be_pasted(shop):
    sources = [line.split()[-1] for line in shop.text("ls").splitlines()[1:]]
    assert [shop.json("top", source)["total"] for source in sources] == [15, 15, 16, 32]


def test_labels(shop):
    assert [label["name"] for label in shop.json("labels")["labels"]] == [
        "endpoint", "host", "k8s.zone", "service_name", "size"]
    assert shop.text("labels", "host") == "a\nb\n"
    assert shop.json("labels", "endpoint", '{host="a"}')["values"] == ["/a", "/b"]
    assert "the labels are: endpoint" in shop.error("labels", "pod")


def test_breakdown(shop):
    def rows(*words):
        return [(*row["labels"].values(), row["value"], row["profiles"], float(row["per_second"]))
                for row in shop.json("breakdown", *words)["rows"]]

    assert rows("host", "shop") == [("b", 16, 1, 1.6), ("a", 15, 2, 0.75)]
    assert rows("host", "shop", "--focus", "^f$") == [("a", 9, 2, 0.45), ("b", 0, 1, 0)]
    assert rows("host,endpoint", "shop") == [
        ("b", "/b,/c", 16, 1, 1.6), ("a", "/a", 9, 2, 0.45), ("a", "", 4, 2, 0.2), ("a", "/b", 2, 2, 0.1)]
    assert float(shop.json("breakdown", "host", "shop", "--focus", "^f$")["rows"][0]["share"]) == 9 / 31


def test_rm(profdb):
    for hour in range(4):
        store(profdb, cpu(hour).add("main", 1 << hour, endpoint="/a"), host="ab"[hour % 2])
    assert "--yes" in profdb.error("rm", "shop", status=2)
    assert "sample label" in profdb.error("rm", 'shop{endpoint="/a"}', "--yes", status=2)
    assert "from 1 up" in profdb.error("rm", "shop", "--last", "0", "--yes", status=2)
    assert "is a path" in profdb.error("rm", "./", status=2)
    assert profdb.json("rm", 'shop{host="a"}', "--dry-run")["ids"] == [1, 3]
    assert profdb.json("top", "shop")["total"] == 15
    profdb.run("rm", "@2")
    profdb.run("rm", 'shop{host="a"}', "--yes", "--to", "2026-11-02 01:00")
    assert profdb.json("top", "shop")["total"] == 12
    profdb.run("verify")


def test_units_convert_exactly_and_sums_do_not_wrap(profdb):
    for hour in range(3):
        store(profdb, cpu(hour).add("main", 2**63 - 1))
    store(profdb, Profile([("cpu", "seconds")]).add("main", 2**53 + 1))
    top = profdb.json("top", "shop")
    assert (top["unit"], top["total"]) == ("nanoseconds", 3 * (2**63 - 1) + (2**53 + 1) * SECOND)
    store(profdb, Profile([("cpu", "cycles")]).add("main", 1))
    assert "cycles" in profdb.error("top", "shop")


def test_choosing_among_kinds(profdb):
    contention = [("contentions", "count"), ("delay", "nanoseconds")]
    store(profdb, Profile(contention).add("lock", 1, 2), __name__="mutex")
    store(profdb, Profile(contention).add("wait", 1, 4), __name__="block")
    assert "several kinds" in profdb.error("top", "shop", status=2)
    assert "block:delay, mutex:delay" in profdb.error("top", "shop", "--metric", "delay", status=2)
    assert profdb.json("top", "shop", "--metric", "block:delay")["total"] == 4

    store(profdb, Profile([("wall", "nanoseconds")], time=DAY).add("main", 8))
    assert profdb.json("top", "shop")["total"] == 8
    store(profdb, Profile([("a:b", "count"), ("cpu", "nanoseconds")], time=DAY).add("main", 32, 16))
    assert b"showing process_cpu:cpu" in profdb.run("top", "shop").stderr
    assert profdb.json("top", "shop", "--last", "1")["total"] == 16
    assert profdb.json("top", "shop", "--metric", "a:b")["total"] == 32
    assert [(row["kind"], row["name"]) for row in profdb.json("metrics", "shop")["metrics"]][:3] == [
        ("block", "contentions"), ("block", "delay"), ("mutex", "contentions")]


def test_files_of_different_kinds(profdb, tmp_path):
    first = cpu(0).add("main", 1).save(tmp_path / "run" / "cpu.pb.gz")
    second = Profile([("inuse_space", "bytes")]).add("main", 2).save(tmp_path / "run" / "heap.pb.gz")
    assert "heap.pb.gz cannot be merged" in profdb.error("top", first, second)
    assert profdb.json("top", "./run", "--metric", "inuse_space")["total"] == 2
    assert b"left out" in profdb.run("top", "./run").stderr
    assert "write ./run" in profdb.error("top", "run")
    assert not is_created(tmp_path)


def heap(seconds, size, stack="main"):
    types = [("alloc_space", "bytes"), ("inuse_space", "bytes")]
    return Profile(types, time=DAY + seconds * SECOND).add(stack, 1, size)


GB = 1 << 30


@pytest.mark.parametrize("pods, average, last", [
    ({"a": [(0, 100), (60, 100), (120, 100)]}, 100, 100),
    ({"a": [(0, 100), (60, 200), (120, 600)]}, 300, 600),
    ({pod: [(130 * pod + 60 * i, GB) for i in range(3)] for pod in range(7)}, GB, GB),
    ({pod: [(60 * pod, GB)] for pod in range(7)}, GB, GB),
    ({pod: [(0, GB)] for pod in "ab"}, 2 * GB, 2 * GB),
    ({pod: [(7 * pod + 60 * i, GB) for i in range(3)] for pod in range(2)}, 2 * GB, 2 * GB),
    # A second pod for two of the four minutes.
    ({"a": [(60 * i, 100) for i in range(4)], "b": [(0, 50), (60, 50)]}, 125, 100),
])
def test_levels(profdb, pods, average, last):
    points = [(pod, *point) for pod, history in pods.items() for point in history]
    for pod, seconds, size in points:
        store(profdb, heap(seconds, size), pod=pod)
    assert profdb.json("top", "shop")["total"] == average
    assert profdb.json("top", "shop", "--aggregate", "last")["total"] == last
    assert profdb.json("top", "shop", "--aggregate", "sum")["total"] == sum(size for _, _, size in points)
    assert profdb.json("top", "shop", "--metric", "alloc_space")["total"] == len(points)


def test_an_average_keeps_rare_stacks_and_files_are_summed(profdb, tmp_path):
    for minute in range(10):
        heap(60 * minute, 3, f"f{minute}").save(tmp_path / "heaps" / f"{minute}.pb.gz")
    profdb.run("ingest", "./heaps", "--label", "service_name=shop")
    assert profdb.json("top", "shop")["total"] == 3
    assert profdb.json("top", "./heaps")["total"] == 30
    assert profdb.text("top", "./heaps", "--aggregate", "avg") == profdb.text("top", "shop")
