"""The `ir` commands, on a worked example and on a dump that OpenJDK 11 wrote."""

import json
import os
import random
import subprocess

import pytest

import nps_writer
from bgv_writer import (STATE, VALUE, Class, Dump, Graph, Method, Node, NodeClass, Position, compilation, halving)
from harness import FIXTURES, corpus, tool
from pprof_writer import Profile

DEPOT = FIXTURES / "bgv" / "depot-load.bgv.gz"
DEPOT_SOURCE = FIXTURES / "bgv" / "src"


@pytest.fixture
def cart(profdb, tmp_path):
    """The example's five phases, stored as graphs 1 to 5."""
    profdb.run("ingest", compilation().save(tmp_path / "cart.bgv"))
    return profdb


def ids(nodes):
    return [node["id"] for node in nodes]


def layout(profdb, *command):
    dot = profdb.run("ir", *command, "--format", "dot").stdout
    return json.loads(subprocess.run([tool("dot"), "-Tjson"], input=dot, capture_output=True, check=True).stdout)


def test_ls_as_text(cart):
    assert cart.text("ir", "ls", "cart", "--limit", 3).splitlines()[1:] == [
        "id  nodes  edges  blocks  dup  name",
        " 1      6      6       2       7:shop.Cart.total(int)/parsed",
        " 2      6      6       2       7:shop.Cart.total(int)/inlined",
        " 3      6      6       2    =  7:shop.Cart.total(int)/idle"]


def test_ls_finds_compiled_and_inlined_methods(profdb, tmp_path):
    dump = compilation().group("8:Till::open()").graph("a", Graph([])).close()
    dump.group("TruffleIR::Object#fib()").group("AST").graph("a", Graph([]))
    path = dump.save(tmp_path / "three.bgv")
    cases = {r"^shop\.Money\.half$": range(5), r"^Till\.open$": [5], "^Object#fib$": [6], "AST": []}
    for pattern, indexes in cases.items():
        assert [g["index"] for g in profdb.json("ir", "ls", path, "--method", pattern)["graphs"]] == list(indexes)


def test_ls_follows_a_node(cart):
    def events(node):
        return [(g["id"], g["event"], g["changes"]) for g in cart.json("ir", "ls", "cart", "--node", node)["graphs"]]

    assert events(4) == [(1, "appears", []), (5, "goes", [])]
    assert events(1) == [(1, "appears", []), (4, "changes", ["stamp: i32 -> i32 [0 - 99]"])]
    assert events(5) == [(1, "appears", []), (5, "changes", ["result (input): 4 -> 7"])]
    assert cart.text("ir", "ls", "--node", 7).splitlines()[1:] == [
        "5  7:shop.Cart.total(int)/shifted", "    appears: 7 >>"]


def test_show_as_text(cart):
    assert cart.text("ir", "show", 1, "--node", 3).splitlines() == [
        "7:shop.Cart.total(int)/parsed",
        "6 nodes, 6 edges, 2 blocks; references to deleted nodes, left out: 1; showing 2 nodes",
        "",
        "3 C(2)  (ConstantNode in B1)  <--",
        "    used by: 4",
        "    at shop.Money.half(Money.java:4) [bci: 2]",
        "    at shop.Cart.total(Cart.java:9) [bci: 1]",
        "    value = 2",
        "",
        "4 /  (SignedDivNode in B1)",
        "    inputs: x=1, y=3",
        "    used by: 5",
        "    at shop.Money.half(Money.java:4) [bci: 2]",
        "    at shop.Cart.total(Cart.java:9) [bci: 1]"]
    assert "    1  test.SignedDivNode" in cart.text("ir", "show", 1, "--summary")


@pytest.mark.parametrize("options, nodes", [
    ("--node 3 --depth 2", [1, 3, 4, 5]), ("--node 3,0 --depth 0", [0, 3]), ("--node 1 --hide-states", [1, 4]),
    ("--hide-states --hide-constants", [0, 1, 4, 5]), ("--line Money.java:4 --depth 0", [3, 4]),
    ("--line src/shop/Cart.java:9 --depth 0", [3, 4, 5])])
def test_show_chooses_nodes(cart, options, nodes):
    shown = cart.json("ir", "show", 1, *options.split())
    assert ids(shown["nodes"]) == nodes
    assert all(edge["from"] in nodes and edge["to"] in nodes for edge in shown["edges"])


@pytest.mark.parametrize("command, status, message", [
    ("show 99", 1, "no graph 99"), ("show cart.bgv:5", 1, "it has 5"), ("show cart.bgv", 2, "PATH:INDEX"),
    ("show 1 --node 99", 1, "no node 99"), ("show 1 --line art.java:9", 1, "no node of this graph"),
    ("show 1 --line 9", 2, "FILE:N"), ("show 1 --subgraph 4", 1, "holds no graph"), ("diff 1", 1, "first phase"),
    ("source 1 --noinlines", 2, "unknown option"), ("diff 1 2 3", 2, "two graphs"),
    ("ls ./notes.txt", 1, "not a compiler graph dump"), ("ls @9", 1, "no dump @9")])
def test_mistakes_are_explained(cart, command, status, message):
    (cart.folder / "notes.txt").write_text("notes")
    assert message in cart.error("ir", *command.split(), status=status)


def test_a_drawing_tells_edges_apart_and_boxes_blocks(cart):
    drawn = layout(cart, "show", 1)
    names = [item["name"] for item in drawn["objects"]]
    blocks = {item["label"]: sorted(names[n] for n in item["nodes"]) for item in drawn["objects"] if "nodes" in item}
    assert blocks == {"B0": ["n0", "n1", "n2"], "B1": ["n3", "n4", "n5"]}
    styles = {(names[e["tail"]], names[e["head"]]): (e["color"], e.get("style"), e.get("penwidth"))
              for e in drawn["edges"]}
    control, data, state = styles["n0", "n5"], styles["n1", "n4"], styles["n2", "n0"]
    assert len({control, data, state}) == 3 and styles["n4", "n5"] == data
    assert len(layout(cart, "show", 1, "--hide-blocks")["objects"]) == 6
    assert "<svg" in cart.text("ir", "show", 1, "--format", "svg")


def test_a_slow_layout_suggests_a_neighbourhood(cart, tmp_path):
    (tmp_path / "dot").write_text("#!/bin/sh\nexec sleep 600\n")
    (tmp_path / "dot").chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert "--node N" in cart.error("ir", "show", 1, "--format", "svg", "--timeout", "50ms", env=path)


@pytest.mark.parametrize("pattern, found", [
    ("^>>$", [(5, 7, "label")]), ("^RightShiftNode$", [(5, 7, "class")]), ("^value=1$", [(5, 6, "value=1")]),
    (r"^i32 \[", [(n, 1, "stamp=i32 [0 - 99]") for n in (4, 5)]), ("nowhere", [])])
def test_search(cart, pattern, found):
    assert [(n["graph"], n["id"], n["match"]) for n in cart.json("ir", "search", pattern, "cart")["nodes"]] == found


def test_search_stops_at_its_limit(cart):
    done = cart.run("ir", "search", "Cart.java:9", "--limit", 2)
    assert [line.split()[0] for line in done.stdout.decode().splitlines()] == ["1", "3", "4"]
    assert b"--limit" in done.stderr


def test_diff_within_a_compilation(cart):
    assert cart.text("ir", "diff", 3, 5).splitlines()[2:] == [
        "Nodes, paired by id: 2 added, 2 removed, 1 changed",
        "Edges: 3 added, 3 removed",
        "",
        "+ 6 C(1)  at shop.Money.half(Money.java:4) [bci: 2]",
        "+ 7 >>  at shop.Money.half(Money.java:4) [bci: 2]",
        "",
        "- 3 C(2)  at shop.Money.half(Money.java:4) [bci: 2]",
        "- 4 /  at shop.Money.half(Money.java:4) [bci: 2]",
        "",
        "~ 1 P(0)",
        "    stamp: i32 -> i32 [0 - 99]",
        "",
        "+ edge 1 P(0) -> 7 >>  (x)", "+ edge 6 C(1) -> 7 >>  (y)", "+ edge 7 >> -> 5 Return  (result)",
        "",
        "- edge 1 P(0) -> 4 /  (x)", "- edge 3 C(2) -> 4 /  (y)", "- edge 4 / -> 5 Return  (result)"]
    assert cart.json("ir", "diff", 5) == cart.json("ir", "diff", 4, 5)
    labels = [item["label"] for item in layout(cart, "diff", 5, "--hide-blocks")["objects"]]
    assert sorted(labels) == ["+6 C(1)", "+7 >>", "1 P(0)", "5 Return", "−3 C(2)", "−4 /"]


def test_diff_ignores_the_schedule_unless_asked(profdb, tmp_path):
    dump = Dump().graph("a", Graph([Node(0, VALUE)])).graph("b", Graph([Node(0, VALUE, {"nodeToBlock": "B0"})]))
    graph = f"{dump.save(tmp_path / 'schedule.bgv')}:1"
    assert profdb.json("ir", "diff", graph)["nodes"]["changed"] == []
    assert profdb.json("ir", "diff", graph, "--all-properties")["nodes"]["changed"][0]["changes"] == [
        {"key": "nodeToBlock", "base_value": None, "value": "B0"}]


def test_diff_across_runs_ignores_ids(cart, tmp_path):
    other = Dump().graph("again", halving(True, "i32 [0 - 9]", first_id=100)).save(tmp_path / "other.bgv")
    diff = cart.json("ir", "diff", 1, f"{other}:0")
    assert diff["paired_by"] == "content"
    assert (ids(diff["nodes"]["added"]), ids(diff["nodes"]["removed"])) == ([106, 107], [3, 4])
    assert [(node["base_id"], node["id"]) for node in diff["nodes"]["changed"]] == [(1, 101)]


@pytest.mark.parametrize("seed", range(4))
def test_diff_pairs_look_alikes_by_their_surroundings(profdb, tmp_path, seed):
    """Two runs build one graph of nearly equal nodes, under other ids, in another order, with other identity hashes."""
    chance = random.Random(seed)
    phi = NodeClass("test.PhiNode", "Phi({i#values})", (("values[]", "Value"),))
    shape = [(chance.randrange(3), [chance.randrange(max(0, n - 4), n) for _ in range(min(n, chance.randint(1, 2)))])
             for n in range(300)]
    for name in ("a", "b"):
        new_ids = chance.sample(range(1000), len(shape))
        nodes = [Node(new_ids[n], phi, {"op": f"Op{kind}@{chance.getrandbits(31):08x}"},
                      {"values": [new_ids[i] for i in inputs]})
                 for n, (kind, inputs) in enumerate(shape)]
        Dump().graph("g", Graph(chance.sample(nodes, len(nodes)))).save(tmp_path / f"{name}.bgv")
    diff = profdb.json("ir", "diff", "a.bgv:0", "b.bgv:0")
    assert not any([*diff["nodes"].values(), *diff["edges"].values()])


def test_diff_of_two_real_runs(profdb):
    """The second run has a profile on two branches, which it therefore compiles as deoptimisations."""
    runs = [f"{corpus(f'bgv/v7-diff-{name}.bgv.gz')}:3" for name in ("before", "after")]
    added = [node["label"] for node in profdb.json("ir", "diff", *runs)["nodes"]["added"]]
    assert [label for label in added if not label.startswith("@")] == ["Deopt TransferToInterpreter"] * 2


def depot_profile(path):
    profile = Profile([("cpu", "nanoseconds")])
    main, load, weight, pallets = (f"depot.Depot.{name}" for name in ("main:25", "load:16", "weight:10", "pallets:6"))
    profile.add(f"{main};{load}+{weight}+{pallets}", 70_000_000).add(f"{main};{load}", 20_000_000)
    return profile.add(f"{main};shop/Cart.total(int):9", 5_000_000).save(path)


def test_source_joins_nodes_text_and_cost(profdb, tmp_path):
    options = ["--source-path", DEPOT_SOURCE, "--profile", depot_profile(tmp_path / "cpu.pb.gz")]
    routines = profdb.json("ir", "source", f"{DEPOT}:5", *options)["routines"]
    assert [(r["name"], r["flat"], r["cum"]) for r in routines] == [
        ("depot.Depot.load", 20_000_000, 90_000_000), ("depot.Depot.weight", 0, 70_000_000),
        ("depot.Depot.pallets", 70_000_000, 70_000_000)]
    (line,) = routines[2]["lines"]
    assert (line["line"], line["flat"], line["text"].strip()) == (6, 70_000_000, "return boxes / 12;")
    (division,) = [node for node in line["nodes"] if node["label"] == "/"]
    assert [frame["line"] for frame in division["stack"]] == [6, 10, 16]
    text = profdb.text("ir", "source", f"{DEPOT}:5", *options)
    assert "      70ms      70ms     6:         return boxes / 12;\n" in text
    assert "| inlined at depot.Depot.weight:10 < depot.Depot.load:16\n" in text


def test_source_takes_the_cost_of_methods_from_a_snapshot(profdb, tmp_path):
    calls = [(0, "depot.Depot.load([I)J", 1, 300, 0), (1, "depot.Depot.weight(I)I", 8, 700, 0)]
    path = nps_writer.write(tmp_path / "depot.nps", ("main", calls))
    routines = profdb.json("ir", "source", f"{DEPOT}:5", "--profile", path)["routines"]
    assert [(r["flat"], r["cum"]) for r in routines] == [(300, 1000), (700, 700), (0, 0)]


def test_source_of_a_guest_language(profdb, tmp_path):
    places = (("AddNode.java", "Java", 30), ("file:///app/fib.rb", "ruby", 7), ("file:///app/fib.rb", "ruby", 7),
              ("file:///app/fib.rb", "ruby", 3))
    node = Node(1, VALUE, {"nodeSourcePosition": Position(Method(Class("ruby.AddNode"), "execute"), 0, places)})
    graph = f"{Dump().graph('g', Graph([node])).save(tmp_path / 'fib.bgv')}:0"
    profile = Profile().add("main:1;fib:7;fib:7", 9, file="lib/fib.rb").save(tmp_path / "ruby.pb.gz")
    (routine,) = profdb.json("ir", "source", graph, "--profile", profile)["routines"]
    assert [(line["line"], line["cum"], ids(line["nodes"])) for line in routine["lines"]] == [(3, 0, []), (7, 9, [1])]
    assert profdb.json("ir", "source", graph, "--interpreter")["routines"][0]["name"] == "ruby.AddNode.execute"
    assert ids(profdb.json("ir", "show", graph, "--line", "fib.rb:7")["nodes"]) == [1]


def test_source_falls_back_on_frame_states(profdb, tmp_path):
    state = {"sourceFile": "Cart.java", "sourceLine": 9, "code": "ResolvedJavaMethodBytecode<Cart.total(int)>"}
    graph = f"{Dump().graph('g', Graph([Node(2, STATE, state)])).save(tmp_path / 'bare.bgv')}:0"
    done = profdb.run("ir", "source", graph)
    assert b"Cart.total in Cart.java\n     9:\n" in done.stdout and b"TrackNodeSourcePosition" in done.stderr


def test_ls_ranks_compilations_by_cost(cart, tmp_path):
    cart.run("ingest", DEPOT, "--time", "2100-01-01")
    cart.run("ingest", depot_profile(tmp_path / "cpu.pb.gz"), "--label", "service_name=depot")
    ranked = cart.json("ir", "ls", "--profile", "depot")["graphs"]
    assert list({g["method"]: g["cum"] for g in ranked}.items()) == [
        ("depot.Depot.load", 90_000_000), ("shop.Cart.total", 5_000_000)]
    assert cart.text("ir", "ls", "--profile", "depot", "--limit", 1).splitlines()[2].split() == [
        "20ms", "90ms", "94.74%", "48", "6", "53", "50:depot.Depot.load(int[])"]


def test_a_compilation_by_on_stack_replacement_has_its_methods_cost(profdb, tmp_path):
    dump = Dump().group("1634%:shop.Cart.total(int)").graph("parsed", Graph([])).close().save(tmp_path / "osr.bgv")
    profile = Profile().add("main;shop.Cart.total", 7).save(tmp_path / "cpu.pb.gz")
    (graph,) = profdb.json("ir", "ls", dump, "--profile", profile, "--method", r"^shop\.Cart\.total$")["graphs"]
    assert (graph["method"], graph["cum"]) == ("shop.Cart.total", 7)


def test_the_daemon_gives_the_same_bytes(daemon, profdb, tmp_path):
    profile = depot_profile(tmp_path / "cpu.pb.gz")
    compilation().save(tmp_path / "cart.bgv")
    assert daemon.json("ingest", DEPOT)["stored"] == 1
    for command in (["ls", "--node", 33], ["ls", "--profile", profile], ["show", 6, "--format", "dot"],
                    ["show", f"{DEPOT}:5"], ["diff", "cart.bgv:0", 1], ["search", "Div", "depot-load"],
                    ["diff", 6], ["diff", 1, f"{DEPOT}:5"],
                    ["source", 6, "--source-path", DEPOT_SOURCE, "--profile", profile]):
        assert daemon.text("ir", *command) == profdb.text("ir", *command)
    status, _, body = daemon.request("GET", "/api/v1/ir/show", {"graph": 6, "node": 33, "depth": 0})
    assert (status, ids(json.loads(body)["nodes"])) == (200, [33])
    for earlier in ("base", "graph"):
        body = daemon.request("GET", "/api/v1/ir/diff", [(earlier, 2), ("graph", 6)])[2]
        assert body.decode() == profdb.text("ir", "diff", 2, 6, "--json")
    assert daemon.request("GET", "/api/v1/ir/show", {"graph": f"{DEPOT}:5"})[0] in range(400, 500)
    assert daemon.request("POST", "/api/v1/profiles", {"label": "service_name=cart"}, compilation().data)[0] == 200
    assert daemon.json("ir", "rm", "cart", "--yes")["removed"] == 1
