"""top, tree, peek and graph under their own names."""

import json
import random
from xml.etree import ElementTree

import pytest

from harness import FIXTURES, tool
from pprof_writer import Profile

OURS = FIXTURES / "pprof"
CPU = OURS / "shop-cpu-a.pb.gz"


@pytest.fixture
def small(tmp_path):
    profile = Profile([("cost", "count")])
    profile.add("main;a;b;a;b", 50).add("main;a+inlined", 30).add("main;rare;b", 2).add("main", 18)
    return profile.save(tmp_path / "small.pb.gz")


def edges_of(graph):
    names = {node["id"]: node["name"] for node in graph["nodes"]}
    return {(names[edge["from"]], names[edge["to"]]): (edge["weight"], edge["residual"], edge["inline"])
            for edge in graph["edges"]}


def test_top_as_json(profdb, small):
    assert profdb.json("top", small, "--nodecount", "3") == {
        "metric": "cost", "unit": "count", "total": 100, "profiles": 1, "omitted": 2,
        "rows": [{"name": "b", "flat": 52, "cum": 52},
                 {"name": "inlined", "flat": 30, "cum": 30, "inlined": "always"},
                 {"name": "main", "flat": 18, "cum": 100}]}


def test_a_comparison_keeps_a_large_growth_before_a_small_saving(profdb, tmp_path):
    """The scores are 200 for slow and 13 for mixed, to which pprof gives 290."""
    base = Profile().add("main;slow", 100).add("main;mixed;up", 20).add("main;mixed;down", 20)
    new = Profile().add("main;slow", 200).add("main;mixed;up", 21).add("main;mixed;down", 10)
    graph = profdb.json("graph", new.save(tmp_path / "new.pb.gz"), "--diff-base", base.save(tmp_path / "base.pb.gz"),
                        "--nodecount", 2)
    assert [(node["name"], node["cum"]) for node in graph["nodes"]] == [("slow", 100), ("main", 91)]


def test_graph_as_json(profdb, small):
    assert edges_of(profdb.json("graph", small)) == {
        ("main", "a"): (80, False, False), ("a", "b"): (50, False, False), ("b", "a"): (50, False, False),
        ("a", "inlined"): (30, False, True), ("main", "rare"): (2, False, False), ("rare", "b"): (2, False, False)}


def test_only_a_picture_leaves_out_redundant_edges(profdb, small):
    assert ("main", "b") not in edges_of(profdb.json("graph", small, "--nodefraction", "0.1"))
    row, = (row for row in profdb.json("tree", small, "--nodefraction", "0.1")["rows"] if row["name"] == "b")
    assert row["callers"] == [{"name": "a", "weight": 50, "residual": False, "inline": False},
                              {"name": "main", "weight": 2, "residual": True, "inline": False}]


def test_peek_needs_a_match(profdb, small):
    assert [row["name"] for row in profdb.json("peek", "rar", small)["rows"]] == ["rare"]
    done = profdb.run("peek", "absent", small, status=1)
    assert b"no matches found for regexp: absent" in done.stderr and done.stdout == b""


def test_sums_pass_64_bits(profdb, tmp_path):
    profile = Profile()
    for leaf in "abc":
        profile.add(f"main;{leaf}", 2**63 - 1)
    top = profdb.json("top", "--cum", profile.save(tmp_path / "p.pb.gz"))
    assert top["total"] == top["rows"][0]["cum"] == 3 * (2**63 - 1)


@pytest.mark.parametrize("granularity, expected", [
    ("classes", {"app.Tree": (630, 900), "app.io.Log": (150, 150), "lib.Util": (120, 150), "app.Main": (100, 1000)}),
    ("packages", {"app": (730, 1000), "app.io": (150, 150), "lib": (120, 150)}),
])
def test_classes_and_packages(profdb, tmp_path, granularity, expected):
    walk = "app.Main.main;app.Tree.walk"
    profile = Profile().add("app.Main.main", 100).add(walk, 400).add(f"{walk};app.Tree.walk", 200)
    profile.add(f"{walk};app.Tree.walk;lib.Util.copy", 120).add(f"{walk};app.Tree.walk;lib.Util.copy;app.Tree.leaf", 30)
    path = profile.add(f"{walk};app.io.Log.write", 150).save(tmp_path / "p.pb.gz")
    rows = profdb.json("top", "--granularity", granularity, path)["rows"]
    assert {row["name"]: (row["flat"], row["cum"]) for row in rows} == expected


def test_a_call_tree_merges_calls_within_a_class(profdb, tmp_path):
    path = Profile().add("a.A.f;a.A.g;a.B.h;a.A.f", 5).add("a.A.f;a.A.g", 2).save(tmp_path / "p.pb.gz")
    nodes = profdb.json("graph", "--call-tree", "--granularity=classes", path)["nodes"]
    assert sorted((node["name"], node["flat"], node["cum"]) for node in nodes) == [
        ("a.A", 2, 7), ("a.A", 5, 5), ("a.B", 0, 5)]


def test_methods_keep_overloads_apart(profdb, tmp_path):
    profile = Profile()
    for value, descriptor in [(2, "(I)V"), (1, "(J)V")]:
        profile.add([profile.location([(profile.function("a.B.f", system_name="a.B.f" + descriptor), 0)])], value)
    path = profile.save(tmp_path / "p.pb.gz")
    assert [row["name"] for row in profdb.json("top", path)["rows"]] == ["a.B.f"]
    methods = profdb.json("top", "--granularity=methods", path)["rows"]
    assert [row["name"] for row in methods] == ["a.B.f(I)V", "a.B.f(J)V"]


@pytest.mark.parametrize("words", [["tree"], ["graph"], ["graph", "--call-tree", "--nodecount=9"],
                                   ["export", "--format=callgrind", "--call-tree"]])
def test_the_order_of_samples_does_not_matter(profdb, tmp_path, words):
    chance = random.Random(1)
    samples = [(";".join(chance.choices("abc", k=4)), chance.choice([-1, 1]), chance.choice([2**20, 2**20 + 1, 7]))
               for _ in range(60)]
    outputs = set()
    for _ in range(4):
        chance.shuffle(samples)
        profile = Profile()
        for stack, value, size in samples:
            profile.add(stack, value, bytes=size)
        outputs.add(profdb.text(*words, profile.save(tmp_path / "p.pb.gz")))
    assert len(outputs) == 1


def test_a_very_deep_stack(profdb, tmp_path):
    profile = Profile()
    cycle = [profile.location([(profile.function(f"f{index}"), 1)]) for index in range(5)]
    path = profile.add(cycle * 10000, 3, route="/a").save(tmp_path / "p.pb.gz")
    assert {row["cum"] for row in profdb.json("tree", path)["rows"]} == {3}
    assert len(profdb.json("graph", path)["edges"]) == 5
    assert len(profdb.json("graph", "--call-tree", "--trim=false", path)["nodes"]) == 50000


@pytest.mark.parametrize("name, words", [
    ("top.txt", ["top"]), ("tree.txt", ["tree"]), ("dot.txt", ["graph"]),
    ("peek.txt", ["peek", "main.(even|odd|checksum)$"]),
    ("dot-calltree.txt", ["graph", "--call-tree", "--focus=main.checksum", "--ignore=main.even"]),
])
def test_stored_profiles_read_like_files(profdb, daemon, name, words):
    daemon.run("ingest", CPU, "--label", "service_name=shop")
    expected = (OURS / "reports" / name).read_text()
    assert profdb.text(*words, CPU) == profdb.text(*words, "shop") == daemon.text(*words, "shop") == expected


def test_the_source_path_trims_names_through_the_daemon(daemon, tmp_path):
    path = Profile().add("main", 1, file="/ci/app/cmd/main.go").save(tmp_path / "p.pb.gz")
    daemon.run("ingest", path, "--label", "service_name=app")
    rows = daemon.json("top", "app", "--granularity=files", "--source-path=/home/me/app")["rows"]
    assert [row["name"] for row in rows] == ["cmd/main.go"]


HOSTILE = [b'"]; evil [label="', b"<script>alert(1)</script>", b"ends in \\", b"\\N \\G &amp; &#1;", b"two\nlines\r",
           b"\x1b[31mred\x07", b"\xff\xfe\xc3", b"nul\0byte", b"\xc2\x9b\xef\xbf\xbf", b"W" * 40000, b"a." * 20000]


@pytest.fixture
def hostile(tmp_path):
    nasty = b'"\\\n\x1b<b>\xff'
    profile = Profile([(nasty, nasty)], duration=1).set(13, nasty).set(15, nasty)
    mapping = profile.mapping(nasty, 0x1000, 0x2000, build_id=nasty)
    ids = [profile.location([(profile.function(name, name), 1)], 0x1000 + index, mapping)
           for index, name in enumerate(HOSTILE)]
    for index, name in enumerate(HOSTILE):
        profile.add(ids[:index + 1], 1, key=name, bytes=(index + 1, nasty))
    return profile.save(tmp_path / "hostile.pb.gz")


@pytest.mark.parametrize("words", [["top"], ["tree"], ["graph"], ["export", "--format=callgrind"]])
def test_hostile_names_stay_text(profdb, hostile, words):
    text = profdb.text(*words, hostile, "--granularity=lines", "--symbolize=none")
    assert "\\x1b[31mred" in text
    assert all(character.isprintable() or character in "\t\n\uffff" for character in text)
    assert not any(line.startswith("lines") for line in text.split("\n"))


def test_hostile_names_in_json(profdb, hostile):
    names = {row["name"] for row in json.loads(profdb.text("top", hostile, "--json", "--symbolize=none"))["rows"]}
    assert {"nul\0byte", "two\nlines\r", "ends in \\", "\ufffd" * 3} <= names


def test_dot_accepts_hostile_names(profdb, hostile):
    tool("dot")
    svg = ElementTree.fromstring(profdb.run("graph", hostile, "--format=svg", "--granularity=lines",
                                            "--symbolize=none").stdout)
    assert sum(element.get("id", "").startswith("node") and element.get("class") == "node" and
               element[0].text.startswith("N") for element in svg.iter()) == len(HOSTILE)
    assert not any(element.tag.endswith("script") for element in svg.iter())
    assert {"<script>alert(1)</script>", "\\N \\G &amp; &#1;"} <= {element.text for element in svg.iter()}


def test_a_missing_graphviz_says_what_to_install(profdb, small, tmp_path):
    assert "graphviz" in profdb.error("graph", small, "--format=svg", env={"PATH": str(tmp_path)})
