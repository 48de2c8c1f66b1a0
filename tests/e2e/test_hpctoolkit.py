"""Reading HPCToolkit databases: their rarer forms, and damaged ones."""

import struct
from decimal import Decimal

import pytest

import hpctoolkit_writer as hpc
from harness import count, is_created
from hpctoolkit_writer import column, document, frame, line, save_xml
from scope_rows import columns, outline, top_rows

RAW = '<Metric i="0" n="TIME" v="raw"/>'
SUM = column(2, "TIME:Sum", "inclusive", 3, order=0) + column(3, "TIME:Sum", "exclusive", 2)


def values(**by_id):
    return "".join(f'<M n="{name[1:]}" v="{value}"/>' for name, value in by_id.items())


def main(inside):
    return f'<PF i="2" n="main" lm="app" f="a.c" l="1">{inside}</PF>'


def test_pruned_cost_is_the_parent_s_own_and_rounding_is_not(profdb, tmp_path):
    tree = main(f'{values(m2=1000010)}<S i="3" l="2">{values(m2=600000)}</S><C i="4" l="3">{values(m2=100000)}</C>'
                f'<L i="5" l="4-9">{values(m2=300000)}<S i="6" l="5">{values(m2=200000)}</S></L>')
    report = profdb.json("scopes", save_xml(tmp_path / "run", document(SUM, tree)))
    assert outline(report) == [(0, "main", 1000000, 1000000), (1, "a.c: 2", 600000, 600000),
                               (1, "loop at a.c: 4-9", 300000, 300000), (2, "a.c: 5", 200000, 200000),
                               (1, "a.c: 3", 100000, 100000)]
    assert (report["rows"][2]["line"], report["rows"][2]["last_line"]) == (4, 9)


def test_siblings_at_one_place_stay_apart_within_one_run(profdb, tmp_path):
    def callee(cost):
        return f'<PF n="f" l="9"><S l="10">{values(m0=cost)}</S></PF>'

    tree = main(f'<C l="2">{callee(4)}{callee(2)}</C><C l="2">{callee(1)}</C>')
    run = save_xml(tmp_path / "run", document(RAW, tree))
    for label in ("try=1", "try=2"):
        profdb.run("ingest", run, "--label", label)
    assert outline(profdb.json("scopes", "@1", "--depth", "2")) == [
        (0, "main", 7, 0), (1, "f", 4, 4), (1, "f", 2, 2), (1, "f", 1, 1)]
    assert outline(profdb.json("scopes", "app", "--depth", "2")) == [(0, "main", 14, 0), (1, "f", 14, 14)]
    assert profdb.text("export", "@1", "--format", "folded") == "main;f 7\n"


def test_blocks_belong_to_their_procedure(profdb, tmp_path):
    anonymous = frame("<inline>", 2, line(3, 10), file="x.h", kind="block")
    named = frame("old", 7, line(8, 100), file="y.h", kind="block")
    run = hpc.write_xml(tmp_path / "run", [frame("main", 1, hpc.loop(4, line(5, 1), anonymous, named))])
    assert outline(profdb.json("scopes", run)) == [
        (0, "main", 111, 111), (1, "loop at a.c: 4", 111, 11), (2, "old", 100, 100), (3, "y.h: 8", 100, 100),
        (2, "[I] inlined from x.h: 2", 10, 10), (3, "x.h: 3", 10, 10), (2, "a.c: 5", 1, 1)]
    assert top_rows(profdb, run) == {"main": (111, 111)}
    assert top_rows(profdb, run, "--granularity", "lines")["main x.h:3"] == (10, 10)


def test_an_entry_is_no_caller_but_keeps_its_own_cost(profdb, tmp_path):
    entry = frame("", 0, line(0, 3), frame("main", 1, line(2, 5)), kind="entry")
    run = hpc.write_xml(tmp_path / "run", [entry])
    assert top_rows(profdb, run) == {"main": (5, 5), "<program root>": (3, 3)}
    assert outline(profdb.json("scopes", run, "--view", "bottom-up")) == [(0, "main", 5, 5)]


def test_raw_and_final_columns(profdb, tmp_path):
    metrics = ('<Metric i="0" n="A" v="raw"><Info><NV n="period" v="10"/></Info></Metric>'
               '<Metric i="1" n="B.[0,0]" v="raw"/><Metric i="2" n="B.[1,0]" v="raw"/>'
               '<Metric i="3" n="C (I)" v="final" t="inclusive"/><Metric i="4" n="Peak (I)" v="final" t="inclusive"/>'
               '<Metric i="5" n="Ratio" v="derived"><MetricFormula frm="$0 / $3"/></Metric>')
    tree = main(f'{values(m3=8, m4=5)}<S i="3" l="2">{values(m0=2, m1=3, m2=4, m3=6, m4=5)}</S>'
                f'<S i="4" l="3">{values(m3=2, m4=4)}</S>')
    run = save_xml(tmp_path / "run", document(metrics, tree))
    assert columns(profdb.json("scopes", run, "--all-metrics"), "main") == {
        "A": 20, "B": 7, "C": 8, "Peak": 5, "Ratio": 2.5}
    assert top_rows(profdb, f'{run}{{rank="1"}}', "--metric", "B") == {"main": (4, 4)}


def test_stored_statistics_are_combined_and_then_finalized(profdb, tmp_path):
    metrics = (SUM + column(4, "TIME:StdDev", "inclusive", -1, finalize="sqrt($5 / $6 - pow($4 / $6, 2))")
               + column(5, "TIME:accum2", "inclusive", -1) + column(6, "TIME:num-src", "inclusive", -1, combine="")
               + column(7, "TIME:Min", "inclusive", -1, "min") + column(8, "TIME:Max", "inclusive", -1, "max")
               + '<Metric i="9" n="Half (E)" v="derived-incr" t="exclusive">'
               + '<MetricFormula t="view" frm="#0/2"/></Metric>')

    def call(number, least):
        stored = values(m2=10, m4=10, m5=100, m6=2, m7=least, m8=10)
        return f'<C l="{number}">{stored}<PF n="f" l="9">{stored}<S l="10">{stored}</S></PF></C>'

    run = save_xml(tmp_path / "run", document(metrics, main(call(2, 10) + call(3, "2.22507e-308"))))
    profdb.run("ingest", run)
    options = [word for name in ("TIME:StdDev", "TIME:Min (I)", "TIME:Max", "Half") for word in ("--metric", name)]
    for source in (run, "@1"):
        assert columns(profdb.json("scopes", source, *options), "f")["TIME:StdDev"] == 5
        flat = profdb.json("scopes", source, "--view", "flat", "--kind", "procedure", *options)
        assert columns(flat, "f") == {"TIME:StdDev": 0, "TIME:Min": 10, "TIME:Max": 10, "Half": 10}
        assert columns(flat, "main")["Half"] == 0
    assert "Also stored, for --metric: Half, TIME:Max" in profdb.text("scopes", run)
    assert "--filter" in profdb.error("scopes", run, "--metric", "TIME:Max", "--filter", "self:f", status=2)


def test_fractions_keep_their_digits_and_units(profdb, tmp_path):
    run = hpc.write_binary(tmp_path / "run", [frame("main", 1, hpc.loop(2, line(3, 0.605316)))], "CPUTIME (sec)")
    report = profdb.json("scopes", run)
    assert report["metrics"] == [{"name": "CPUTIME (sec)", "unit": "seconds", "total": Decimal("0.605316")}]
    assert [row["exclusive"] for row in report["rows"]] == [[0], *[[Decimal("0.605316")]] * 3]
    assert "605.32ms" in profdb.text("scopes", run)


def test_missing_and_packed_thread_files(profdb, tmp_path):
    run = hpc.write_xml(tmp_path / "run", [frame("main", 1, line(2, 10, 30))], threads=[(0, 0), (1, 0)])
    first, second = sorted(run.glob("*.metric-db"))
    images = first.read_bytes(), second.read_bytes()
    second.unlink()
    assert b"75.0% of TIME is in no .metric-db file" in profdb.run("ingest", run).stderr
    assert top_rows(profdb, "@1") == {"main": (40, 40)}
    first.unlink()
    index = struct.pack(">IIIIQIIQ", 1, 2, 0, 0, 40, 1, 0, 40 + len(images[0]))
    (run / "experiment-1.mdb").write_bytes(index + b"".join(images) + bytes.fromhex("ffffffffdeadf00d"))
    assert top_rows(profdb, f'{run}{{rank="1"}}') == {"main": (30, 30)}


def test_source_copies_are_stored_and_the_folder_is_left_alone(profdb, tmp_path):
    run = hpc.write_binary(tmp_path / "run", [frame("main", 1, line(2, 7), file="src/home/me/a.c", module="/bin/app")])
    source = run / "src/home/me/a.c"
    source.parent.mkdir(parents=True)
    source.write_text("int main() {\n    spin();\n}\n")
    before = {path: path.stat().st_mtime_ns for path in [run, *run.rglob("*")]}
    profdb.run("ingest", run)
    assert {path: path.stat().st_mtime_ns for path in [run, *run.rglob("*")]} == before
    source.unlink()
    routine, = profdb.json("list", "main", "app")["routines"]
    assert routine["file"] == "/home/me/a.c"
    assert {"line": 2, "flat": 7, "cum": 7, "text": "    spin();"}.items() <= routine["lines"][1].items()


def test_a_deep_tree_needs_no_recursion(profdb, tmp_path):
    depth = 30_000
    tree = '<PF n="f" l="1"><S l="2"><M n="0" v="1"/></S><C l="3">' * depth + "</C></PF>" * depth
    run = save_xml(tmp_path / "run", document(RAW, tree))
    assert top_rows(profdb, run) == {"f": (depth, depth)}
    assert columns(profdb.json("scopes", run, "--view", "flat"), "f") == {"TIME": depth}


def refusal(profdb, run):
    message = profdb.error("ingest", run)
    assert run.name in message
    assert not is_created(profdb.folder) or count(profdb.folder, "profiles") == 0
    return message


BOMB = ('<?xml version="1.0"?><!DOCTYPE HPCToolkitExperiment [<!ENTITY e0 "lol">'
        + "".join(f'<!ENTITY e{i} "{f"&e{i - 1};" * 10}">' for i in range(1, 12))
        + ']><HPCToolkitExperiment version="2.0"><Header n="&e11;"/></HPCToolkitExperiment>')


@pytest.mark.parametrize("text, message", [
    (document(RAW, main(""))[:-30], "cut short"),
    (BOMB, "entity"),
    (document(RAW, main(values(m0="many"))), 'line 4: v="many" is not a number'),
    (document(RAW, main(values(m0="1e200"))), "1e+200"),
    (document(RAW, main(""), version="4.0"), "XML version 4.0"),
    (document(RAW, main("")).replace("SecCallPathProfile", "SecFlatProfile"), "flat profile"),
    ("<CSPROFILE/>", "version 1"),
    (document(RAW + RAW, main("")), "two metrics have the id 0"),
], ids=lambda value: value[-20:])
def test_bad_xml(profdb, tmp_path, text, message):
    assert message in refusal(profdb, save_xml(tmp_path / "run", text))


def test_bad_thread_file(profdb, tmp_path):
    run = hpc.write_xml(tmp_path / "run", hpc.example(), threads=[(0, 0)])
    path, = run.glob("*.metric-db")
    path.write_bytes(path.read_bytes()[:-8])
    assert f"{path.name}: it is cut short" in refusal(profdb, run)


def entry_offset(meta):
    section, = struct.unpack_from("<Q", meta, 0x48)
    return struct.unpack_from("<Q", meta, section)[0]


def point_outside(meta):
    struct.pack_into("<Q", meta, entry_offset(meta) + 8, 1 << 40)


def make_cycle(meta):
    size, child = struct.unpack_from("<QQ", meta, entry_offset(meta))
    struct.pack_into("<QQ", meta, child, size, child)


@pytest.mark.parametrize("name, damage, message", [
    ("meta.db", point_outside, "outside the file"),
    ("meta.db", make_cycle, "cycle"),
    ("meta.db", bytearray.pop, "meta.db: it is cut short"),
    ("profile.db", bytearray.pop, "profile.db: it is cut short"),
    ("profile.db", lambda data: data.__setitem__(14, 5), "version 5"),
])
def test_bad_binary(profdb, tmp_path, name, damage, message):
    run = hpc.write_binary(tmp_path / "run", hpc.example())
    data = bytearray((run / name).read_bytes())
    damage(data)
    (run / name).write_bytes(data)
    assert message in refusal(profdb, run)


@pytest.mark.parametrize("name", ["profile.db", "meta.db"])
def test_half_a_database(profdb, tmp_path, name):
    run = hpc.write_binary(tmp_path / "run", hpc.example())
    assert "name the folder" in profdb.error("ingest", run / name)
    (run / name).unlink()
    assert name in refusal(profdb, run)
