"""Reading and storing compiler graph dumps."""

import gzip
import json
import math
import re
import subprocess
from decimal import Decimal

import pytest

from bgv_writer import (CONSTANT, DIVIDE, VALUE, Class, Dump, Enum, Field, Float, Graph, Long, Mention, Method, Node,
                        NodeClass, Signature, at, compilation, halving, i32, u16)
from harness import ON_POSTGRES, blob, corpus_cases, count, database_of, is_created, sql, sqlite_only, tool

COLOUR = Class("a.b.Paint$Colour", ("RED", "GREEN"))
METHOD = Method(Class("a.b.C"), "m", Signature(("I", "[J"), "V"), b"\x2a\xb1")


def graphs(profdb, *source):
    return profdb.json("ir", "ls", *source)["graphs"]


def rows(profdb, query):
    return [tuple(row) for row in profdb.json("sql", query)["rows"]]


def one_value(value, template="{p#v}", version=7):
    return Dump(version).graph("g", Graph([Node(3, NodeClass("test.ValueNode", template), {"v": value})]))


@pytest.mark.parametrize("version", range(9))
@pytest.mark.parametrize("slots", [8000, 3])
def test_every_version_reads_alike_however_often_the_pool_wraps(profdb, tmp_path, version, slots):
    path = compilation(Dump(version, slots)).save(tmp_path / "cart.bgv")
    listed = graphs(profdb, path)
    assert [(g["name"], g["number"], g["nodes"], g["edges"], g["blocks"]) for g in listed] == [
        (f"7:shop.Cart.total(int)/{title}", number, 6, 6, 2)
        for number, title in enumerate(["parsed", "inlined", "idle", "narrowed", "shifted"])]
    if slots > 3:
        assert [g["duplicate"] for g in listed] == [False, False, True, False, False]
    shown = profdb.json("ir", "show", listed[0]["id"])
    assert [node["label"] for node in shown["nodes"]] == ["StartNode", "P(0)", "@0", "C(2)", "/", "Return"]
    assert shown["nodes"][4]["position"] == [{"method": "shop.Money.half", "file": "Money.java", "line": 4, "bci": 2},
                                             {"method": "shop.Cart.total", "file": "Cart.java", "line": 9, "bci": 1}]
    assert {"from": 1, "to": 2, "name": "values", "index": 1, "type": "Value"} in shown["edges"]
    assert shown["blocks"] == [{"id": 0, "nodes": [0, 1, 2], "successors": [1]},
                               {"id": 1, "nodes": [3, 4, 5], "successors": []}]


@pytest.mark.parametrize("version", [2, 3])
def test_titles_take_arguments(profdb, tmp_path, version):
    dump = Dump(version).graph("%s of %d: 100%%", Graph([]), METHOD, "two").graph("100%% %s", Graph([]))
    path = dump.save(tmp_path / "titles.bgv")
    assert [g["name"] for g in graphs(profdb, path)] == ["a.b.C.m(I, [J) of two: 100%", "100%% %s"]


def test_values_print_as_in_java(profdb, tmp_path):
    cases = [(1.0, "1.0"), (100.0, "100.0"), (0.001, "0.001"), (0.00099, "9.9E-4"), (9999999.5, "9999999.5"),
             (1e7, "1.0E7"), (-0.0, "-0.0"), (0.1 + 0.2, "0.30000000000000004"), (5e-324, "4.9E-324"),
             (math.nan, "NaN"), (-math.inf, "-Infinity"), (Float(0.1), "0.1"), (Float(1e10), "1.0E10"),
             (Long(-2**63), "-9223372036854775808"), (True, "true"), (None, "?"), ([1, 2], "[1, 2]"),
             ([0.5], "[0.5]"), (["a", None], "[a, null]"), (b"\7\1" + i32(-1), "?"), ("{p#v}", "{p#v}"),
             (Mention(12, DIVIDE), "12 : SignedDiv"), (DIVIDE, "test.SignedDivNode"), (METHOD.signature, "(I, [J)V")]
    lengths = [(COLOUR, "a.b.Paint$Colour a.b.Paint$Colour Paint$Colour"), (METHOD, "a.b.C.m(I, [J) a.b.C.m C.m"),
               (Enum(COLOUR, "GREEN"), "Paint$Colour.GREEN Paint$Colour.GREEN GREEN"),
               (Field(Class("a.b.C"), "f", "int"), "a.b.C.f a.b.C.f C.f")]
    every_length = NodeClass("test.ValueNode", "{p#v/l} {p#v/m} {p#v/s}")
    nodes = [Node(n, VALUE if n < len(cases) else every_length, {"v": case[0]})
             for n, case in enumerate(cases + lengths)]
    path = Dump().graph("g", Graph(nodes)).save(tmp_path / "values.bgv")
    shown = profdb.json("ir", "show", f"{path}:0")["nodes"]
    assert [node["label"] for node in shown] == [text for _, text in cases + lengths]
    assert [shown[n]["properties"]["v"] for n in (5, 9, 11, 13, 14, 15, 18)] == [
        10**7, "NaN", Decimal("0.1"), -2**63, True, None, ["a", None]]


def test_a_position_may_be_text(profdb, tmp_path):
    text = ("at java.base@11/java.lang.Math.min(Math.java:1336) [bci: 2] (substitution)\n"
            "at app//Shop$$Lambda$1/0x0008.run(int, int) [bci: -1]")
    path = Dump(1).graph("g", Graph([Node(0, VALUE, {"nodeSourcePosition": text})])).save(tmp_path / "text.bgv")
    assert profdb.json("ir", "show", f"{path}:0")["nodes"][0]["position"] == [
        {"method": "java.lang.Math.min", "file": "Math.java", "line": 1336, "bci": 2},
        {"method": "Shop$$Lambda$1/0x0008.run", "file": "", "line": -1, "bci": -1}]


def test_hostile_text_stays_text(profdb, tmp_path):
    text = 'a\0b "q" \\N \\ <b>&amp;</b>\n\x1b[2J' + "€" * 40
    node_class = NodeClass(text, "{p#v}", ((text, "Value"),))
    dump = Dump().group(text).graph(text, Graph([Node(0, node_class, {"v": text, text: math.inf}, {text: 0})]))
    graph = f"{dump.save(tmp_path / 'text.bgv')}:0"
    assert profdb.json("ir", "show", graph)["nodes"][0]["properties"] == {"v": text, text: "Infinity"}
    for command in (["show", graph], ["ls", "./text.bgv"], ["search", "q", "./text.bgv"], ["diff", graph, graph]):
        assert not re.search("[\0\x1b]", profdb.text("ir", *command))
    dot = profdb.run("ir", "show", graph, "--format", "dot").stdout
    drawn = json.loads(subprocess.run([tool("dot"), "-Tjson"], input=dot, capture_output=True, check=True).stdout)
    assert (len(drawn["objects"]), len(drawn["edges"])) == (1, 1)


def test_joined_and_gzipped_streams(profdb, tmp_path):
    parts = [Dump(8).group("open").graph("a", halving()).data, compilation(Dump(1)).data,
             Dump(5).graph("z", halving()).data]
    (tmp_path / "plain.bgv").write_bytes(b"".join(parts))
    (tmp_path / "members.txt").write_bytes(b"".join(map(gzip.compress, [b"", parts[0][:3], parts[0][3:], *parts[1:]])))
    for name in ("plain.bgv", "members.txt"):
        names = [g["name"] for g in graphs(profdb, name)]
        assert (len(names), names[0], names[1], names[-1]) == (7, "open/a", "7:shop.Cart.total(int)/parsed", "z")


def test_a_stream_cut_at_any_byte_keeps_its_complete_graphs(profdb, tmp_path):
    dump = Dump().document(a="b").group("g", METHOD).graph("a", halving()).graph("b", halving())
    (tmp_path / "cuts").mkdir()
    for length in range(4, len(dump.data)):
        (tmp_path / "cuts" / f"{length}.bgv").write_bytes(dump.data[:length])
    done = profdb.run("ir", "ls", "./cuts", "--json")
    listed = [graph["id"] for graph in json.loads(done.stdout)["graphs"]]
    assert sorted(listed) == sorted(f"./cuts/{n}.bgv:0" for n in range(dump.graph_ends[0], len(dump.data)))
    between_records = 4
    assert done.stderr.count(b"was cut short") == len(dump.data) - 4 - between_records


def test_a_cut_is_a_warning_even_inside_gzip(profdb, tmp_path):
    dump = compilation()
    length = dump.graph_ends[2] + 60
    (tmp_path / "cut.bgv").write_bytes(dump.data[:length])
    (tmp_path / "tail.bgv.gz").write_bytes(gzip.compress(dump.data)[:-3])
    assert b"cut short at byte %d, in graph 3, node 1" % length in profdb.run("ingest", "cut.bgv").stderr
    assert b"cut short" in profdb.run("ingest", "tail.bgv.gz").stderr
    assert [len(graphs(profdb, name)) for name in ("cut", "tail")] == [3, 5]


def nested_subgraphs(depth):
    graph = Graph([])
    for _ in range(depth):
        graph = Graph([Node(3, VALUE, {"v": graph})])
    return graph


TITLE = b"\1" + i32(0, 1) + b"g" + i32(0)
DAMAGE = {
    "value": (one_value(b"\x63").data, r"in graph 0, node 3: byte 82: unknown type of value 0x63"),
    "slot": (one_value(b"\0\1" + u16(999)).data, r"node 3: byte \d+: pool entry 999 is used but was never defined"),
    "ordinal": (one_value(Enum(COLOUR, "GREEN")).data[:-8] + i32(2, 0), "ordinal 2 of an enum with 2 values"),
    "kind": (one_value(Field(METHOD, "f", "I")).data, 'part 0 of this field cannot be of the kind "method"'),
    "edge": (Dump().graph("g", Graph([Node(7, DIVIDE, {}, {"y": 8})])).data,
             'byte 26: node 7: its edge "y" names node 8'),
    "id": (Dump().graph("g", Graph([Node(7, VALUE)] * 2)).data, "node 7: an earlier node has the same id"),
    "block": (Dump().graph("g", Graph([], [(2, [5], [])])).data, "block 2: it names node 5"),
    "record": (Dump().raw(b"\x77").data, "byte 6: unknown kind of record 0x77"),
    "close": (Dump().close().data, "a group is closed, but none is open"),
    "version": (b"BIGV\x09\x02", r"version 9\.2 is unknown"),
    "utf-16": (b"\0\0\0\0\1" + i32(1) + b"\0a", "before April 2016"),
    "negative": (Dump().raw(TITLE + u16(0) + i32(-2)).data, "a negative count of nodes"),
    "nodes": (Dump().raw(TITLE + u16(0) + i32(2**31 - 1)).data, "2147483647 nodes is past the limit"),
    "string": (Dump().raw(b"\1" + i32(0, 2**31 - 1)).data, "2147483647 bytes is past the limit"),
    "pool depth": (one_value(b"\0" + b"\0\0\0\2" * 100_000).data, "nested more than 4096 deep"),
    "subgraph depth": (Dump().graph("g", nested_subgraphs(64)).data, "nested more than 64 deep"),
    "group depth": (Dump().raw(b"\0\5\5\5\0\0\0\0\0\0" * 100_000).data, "nested more than 1024 deep"),
    "gzip": (gzip.compress(Dump().group("g").data) + b"trailing text", "damaged gzip data"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_named(profdb, tmp_path, name):
    data, message = DAMAGE[name]
    (tmp_path / "bad.bgv").write_bytes(data)
    assert re.search(f"bad.bgv: .*{message}", profdb.error("ingest", "bad.bgv"))
    assert graphs(profdb) == []


def test_graphs_before_damage_are_kept(profdb, tmp_path):
    path = compilation().raw(b"\x77").save(tmp_path / "cart.bgv")
    assert re.search("after graph 4: .* which are stored: 5", profdb.error("ingest", path))
    assert len(graphs(profdb, "cart")) == 5


def test_deep_positions_and_subgraphs_are_read(profdb, tmp_path):
    dump, position = Dump(), None
    for line in range(1, 201):
        position = at("A.f", line, position)
    dump.graph("g", Graph([Node(0, VALUE, {"nodeSourcePosition": position})])).graph("h", nested_subgraphs(63))
    profdb.run("ingest", dump.save(tmp_path / "deep.bgv"))
    assert [frame["line"] for frame in profdb.json("ir", "show", 1)["nodes"][0]["position"]] == list(range(200, 0, -1))
    assert profdb.text("ir", "show", 2, "--json").count('"label"') == 63
    assert profdb.json("ir", "show", 2, "--subgraph", ",".join(["3"] * 63))["nodes"] == []


def test_a_label_cannot_grow_without_end(profdb, tmp_path):
    path = one_value(["x" * 100_000] * 20_000).save(tmp_path / "large.bgv")
    assert len(profdb.text("ir", "show", f"{path}:0")) < 3 << 20


def test_labels_times_and_repeats(profdb, tmp_path):
    date = {"date": "Sun Aug 08 16:21:05 PDT 2021"}
    path = Dump().group("g", properties=date).graph("a", halving()).close().save(tmp_path / "cart.bgv")
    (tmp_path / "cart.bgv.gz").write_bytes(gzip.compress(path.read_bytes()))
    profdb.run("ingest", path, "--dry-run")
    assert not is_created(tmp_path)
    assert profdb.json("ingest", path)["stored"] == 1
    assert profdb.json("ingest", "cart.bgv.gz")["duplicates"] == 1
    assert profdb.json("ingest", path, "--label", "host=b")["stored"] == 1
    assert profdb.json("ingest", path, "--time", "2026-01-02")["stored"] == 1
    assert [(g["time"], g["labels"].get("host")) for g in graphs(profdb, "cart")] == [
        ("2021-08-08T23:21:05Z", None), ("2021-08-08T23:21:05Z", "b"), ("2026-01-02T00:00:00Z", None)]
    for source, ids in ((['{host="b"}', "@2"], [2]), (["--from", "2026-01-01"], [3]), (["cart", "--last", 2], [2, 3])):
        assert [g["id"] for g in graphs(profdb, *source)] == ids
    assert 'cart{host="b"}' in profdb.error("ir", "ls", "nothing")
    assert "ir ls" in profdb.error("top", path)


def test_a_growing_file_is_stored_once(profdb, tmp_path):
    dump, path = compilation(), tmp_path / "cart.bgv"
    for length, total in ((dump.graph_ends[1] + 9, 2), (dump.graph_ends[3], 4), (None, 5), (dump.graph_ends[2] + 1, 5)):
        path.write_bytes(dump.data[:length])
        profdb.run("ingest", path)
        assert len(graphs(profdb)) == total


def test_a_long_dump_spans_volumes(profdb, tmp_path):
    dump = Dump(slots=12).group("g")
    for number in range(5):
        nodes = [Node(0, CONSTANT, {"value": number // 2}), Node(1, VALUE, {"text": str(number) * (7 << 20)})]
        dump.graph("g", Graph(nodes))
    profdb.run("ingest", dump.save(tmp_path / "long.bgv"))
    assert count(tmp_path, "graphs WHERE volume > 0") > 0
    if not ON_POSTGRES:
        assert rows(profdb, "SELECT label FROM graph_nodes WHERE id = 0") == [(f"C({n // 2})",) for n in range(5)]
    assert [g["index"] for g in graphs(profdb, "long", "--node", 0)] == [0, 2, 4]
    assert [node["graph"] for node in profdb.json("ir", "search", r"C\(1", "long")["nodes"]] == [3, 4]


@sqlite_only("the command sql")
def test_sql_sees_everything(profdb, tmp_path):
    dump = compilation(Dump().document(vm="one")).group("empty").close().graph("g", Graph([], (), {"ratio": 0.5}))
    profdb.run("ingest", dump.save(tmp_path / "cart.bgv"))
    expected = {
        "name, method FROM graph_groups": [("7:shop.Cart.total(int)", "shop.Cart.total"), ("empty", "empty")],
        "name, parent, previous FROM graphs WHERE id > 4": [("shifted", 0, 3), ("g", None, None)],
        "* FROM dump_properties": [(1, "vm", "string", "one")],
        "* FROM graph_group_properties": [(1, "sun.java.command", "string", "shop.Main --fast")],
        "* FROM graph_properties": [(6, "ratio", "double", Decimal("0.5"))],
        "* FROM graph_nodes WHERE graph = 5 AND id = 7": [(5, 7, "test.RightShiftNode", ">>", 1, 0)],
        "graph, value FROM graph_node_properties WHERE key = 'value' AND graph > 3": [(4, 2), (5, 1)],
        "depth, method, line FROM graph_node_frames WHERE graph = 1 AND node = 4":
            [(0, "shop.Money.half", 4), (1, "shop.Cart.total", 9)],
        "source, target, type FROM graph_edges WHERE graph = 1 AND name = 'next'": [(0, 5, "Successor")],
        "* FROM graph_block_edges WHERE graph = 1": [(1, 0, 1)],
    }
    assert {query: rows(profdb, f"SELECT {query}") for query in expected} == expected


@sqlite_only("the command sql")
def test_sql_sees_subgraphs(profdb, tmp_path):
    inner = Graph([Node(9, VALUE, {"v": halving()})], (), {"own": 7})
    dump = Dump().graph("g", Graph([Node(3, VALUE, {"a": inner, "b": Graph([])})], (), {"c": Graph([])}))
    profdb.run("ingest", dump.graph("plain", halving()).save(tmp_path / "nested.bgv"))
    assert rows(profdb, "SELECT * FROM subgraphs") == [
        (1, 1, None, None, "c"), (1, 2, None, 3, "a"), (1, 3, None, 3, "b"), (1, 4, 2, 9, "v")]
    assert rows(profdb, "SELECT * FROM subgraph_properties") == [(1, 2, "own", "int", 7)]
    for view in ("nodes", "edges", "block_edges", "node_properties", "node_frames"):
        inside = rows(profdb, f"SELECT * FROM subgraph_{view} WHERE graph = 1 AND subgraph = 4")
        plain = rows(profdb, f"SELECT * FROM graph_{view} WHERE graph = 2")
        assert inside and [row[2:] for row in inside] == [row[1:] for row in plain]


def test_references_to_deleted_nodes_are_counted(profdb, tmp_path):
    graph = Graph([Node(0, DIVIDE, {}, {"x": -1000000007})], [(0, [0, -1, -1000000004], [])])
    name = f"{Dump().graph('g', graph).save(tmp_path / 'a.bgv')}:0"
    shown = profdb.json("ir", "show", name)
    assert (shown["deleted_references"], shown["edges"], shown["blocks"][0]["nodes"]) == (2, [], [0])
    assert "deleted nodes, left out: 2" in profdb.text("ir", "show", name)


def test_removal_leaves_nothing(profdb, tmp_path):
    path = compilation(Dump().document(vm="one")).save(tmp_path / "cart.bgv")
    for host in "abc":
        profdb.run("ingest", path, "--label", f"host={host}")
    assert "--yes" in profdb.error("ir", "rm", "cart", status=2)
    assert profdb.json("ir", "rm", "cart", "--dry-run") == {"removed": 3, "dry_run": True, "ids": [1, 2, 3]}
    assert profdb.json("ir", "rm", "@2") == {"removed": 1, "dry_run": False, "ids": [2]}
    assert {g["labels"]["host"] for g in graphs(profdb)} == {"a", "c"}
    profdb.run("ir", "rm", "cart", "--yes")
    for table in ("dumps", "dump_labels", "dump_terms", "dump_property_lists", "graph_groups", "graphs"):
        assert count(tmp_path, table) == 0


@pytest.mark.parametrize("damage", [f"UPDATE dump_terms SET block = substr(block, 1, 60) || {blob(bytes(9))}",
                                    "DELETE FROM dump_terms", "UPDATE graphs SET term = 1",
                                    "DELETE FROM graph_groups"])
def test_damaged_storage_is_found(profdb, tmp_path, damage):
    profdb.run("ingest", compilation().save(tmp_path / "cart.bgv"))
    profdb.run("verify")
    sql(database_of(tmp_path), damage)
    assert "dump 1" in profdb.error("ir", "show", 1)
    done = profdb.run("verify", status=1)
    assert b"dump 1" in done.stdout + done.stderr


def check_counts(listed, expected):
    keys = ("index", "name", "nodes", "edges", "blocks", "duplicate")
    assert [[g[key] for key in keys] for g in listed] == [[g[key] for key in keys] for g in expected["graphs"]]
    assert [g["number"] for g in listed] == [g["dump_id"] for g in expected["graphs"]]


def check_node(node, sample):
    assert (node["class"], node["label"]) == (sample["class"], sample["label"])
    if "position_text" in sample:
        assert node["properties"]["nodeSourcePosition"] == sample["position_text"]
        return
    assert len(node.get("position", [])) == sample.get("position_depth", 0)
    for frame, wanted in zip(node.get("position", []), sample.get("position", [])):
        java = [(place["file_name"], place["line"]) for place in wanted["locations"][:1] if place["language"] == "Java"]
        assert (frame["method"], frame["bci"]) == (wanted["method"], wanted["bci"])
        assert [(frame["file"], frame["line"])] == (java or [("", -1)])
    if "locations" in node:
        found = [{"file_name": place.pop("file").rpartition("/")[2], **place} for place in node["locations"]]
        assert (len(found), found[:3]) == tuple(sample["position"][0][key] for key in ("location_count", "locations"))


@pytest.mark.parametrize("path", corpus_cases("bgv/*.bgv.gz"))
def test_corpus_as_graals_reader_sees_it(profdb, path):
    expected = json.loads(path.with_name(path.name.replace(".bgv.gz", ".expected.json")).read_text())
    assert profdb.run("ingest", path).stderr == b""
    stored = graphs(profdb)
    check_counts(stored, expected)
    check_counts(graphs(profdb, path), expected)
    assert count(profdb.folder, "graph_groups") == expected["groups"]
    for detail in expected["details"]:
        shown = profdb.json("ir", "show", stored[detail["index"]]["id"])
        assert profdb.text("ir", "show", shown["id"]) == profdb.text("ir", "show", f"{path}:{detail['index']}")
        assert {row["class"]: row["nodes"] for row in shown["classes"]} == detail["node_classes"]
        block_edges = sum(len(block["successors"]) for block in shown["blocks"])
        assert block_edges == expected["graphs"][detail["index"]]["block_edges"]
        nodes = {node["id"]: node for node in shown["nodes"]}
        for sample in detail["sample_nodes"]:
            check_node(nodes[sample["id"]], sample)
