"""The readers of pprof's protobuf and legacy forms."""

import gzip
import struct
import zlib

import pytest

from harness import FIXTURES, Daemon, corpus, corpus_cases, count, go_pprof
from pprof_writer import Profile, field, message
from readings import assert_has_rows, expected_for, refusal, rows, save, stacks, top

OWN = [pytest.param(path, id=f"own-{path.name}") for path in sorted(FIXTURES.glob("pprof/*.expected.json"))]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("served")) as running:
        yield running


def check_expected(profdb, source, expected):
    report = top(profdb, source)
    assert len(report["rows"]) == expected["nodes"]
    assert_has_rows(report, expected["top"] + expected["top_cum"])
    if "top_addresses" in expected:
        assert_has_rows(top(profdb, source, "--granularity", "addresses"), expected["top_addresses"])
    assert report["total"] == expected["sample_types"][expected["default_index"]]["total"]
    # pprof drops the allocation columns of a text heap dump in which nothing has been freed; profdb keeps them.
    prefix = "inuse_" if report["metric"] == f"inuse_{expected['default_type']}" else ""
    assert report["metric"] == prefix + expected["default_type"]
    for kind in expected["sample_types"]:
        if kind["type"] != expected["default_type"]:
            other = top(profdb, source, "--metric", prefix + kind["type"])
            assert (other["total"], other["unit"]) == (kind["total"], kind["unit"])


@pytest.mark.parametrize("sidecar", OWN + corpus_cases("pprof/*.expected.json"))
def test_file_gives_what_pprof_gives_three_ways(profdb, served, sidecar):
    path = sidecar.with_name(sidecar.name.removesuffix(".expected.json"))
    expected = expected_for(path)
    if not expected["accepted"]:
        assert refusal(profdb, path) == refusal(served, path)
        return
    check_expected(profdb, path, expected)
    for store in (profdb, served):
        [stored] = store.json("ingest", path, "--label", f"service_name={profdb.folder.name}")["ids"]
        check_expected(store, f"@{stored}", expected)


def test_fleet_gives_its_totals(profdb):
    answer = profdb.json("ingest", corpus("fleet"), "--path-labels", "{version}/{host}/*")
    assert answer["ids"] == list(range(1, 181)) and answer["failed"] == 0
    for version, total, audit in [("1.0.0", 74860, 1280), ("1.1.0", 83956, 1476), ("1.2.0", 82080, 2248)]:
        report = top(profdb, f'{{version="{version}"}}')
        assert (report["profiles"], report["total"]) == (60, total * 10**6)
        assert rows(report)["main.auditDigest"][1] == audit * 10**6


def sound(**header):
    return Profile(**header).add("main;f", 10)


def altered(*fields):
    return sound().bytes() + b"".join(fields)


TIMED = sound(time=1700000000 * 10**9).bytes()
PACKED = gzip.compress(TIMED)
REFUSED = {
    "empty": (b"", "empty"),
    "empty inside gzip": (gzip.compress(b""), "empty"),
    "foreign": (b"\x89PNG\r\n\x1a\n" + bytes(range(200)), "unrecognized profile format"),
    "zip": (b"PK\x03\x04" + bytes(100), "zip archive"),
    "cut": (TIMED[:-3], "cut short"),
    "cut gzip": (PACKED[:-20], "cut short"),
    "wrong checksum": (PACKED[:-8] + bytes(4) + PACKED[-4:], "incorrect data check"),
    "bytes after gzip": (PACKED + b"\0\0\0", "3 trailing bytes"),
    "joined": (TIMED + TIMED, "concatenated"),
    "joined gzip": (PACKED + PACKED, "concatenated"),
    "joined with gzip": (TIMED + PACKED, "concatenated"),
    "joined without times": (sound().bytes() * 2, "concatenated"),
    "overlong varint": (altered(b"\x60" + b"\xff" * 10 + b"\x01"), "period"),
    "wrong wire type": (altered(field(2, 5)), "sample: byte"),
    "no such wire type": (altered(b"\xa3\x06"), "no wire type 3"),
    "no string table": (sound().body, "no string table"),
    "first string": (field(6, b"x") + sound().bytes(), "empty string"),
    "string index": (altered(field(5, message(9, 99))), "string index 99 is out of range"),
    "negative string index": (altered(field(7, -1)), "string index -1"),
    "label's string index": (altered(field(2, message(1, 1, message(1, 99)))), "sample 2: string index 99"),
    "no types": (field(6, b"") * 2 + field(9, 5) + field(10, 5), "no sample types"),
    "value count": (Profile().add("main", 1, 2).bytes(), "2 values for 1 sample types"),
    "too many labels": (Profile().add("main", 1, key=["v"] * 1001).bytes(), "limit of 1000 labels"),
    "id 0": (altered(field(3, message(0))), "mapping has the reserved id 0"),
    "repeated id": (altered(field(4, message(1))), "two locations have the id 1"),
    "unknown location": (Profile().add([77], 1).bytes(), "unknown location 77"),
    "unknown function": (altered(field(4, message(9, 0, 0, message(77)))), "unknown function 77"),
    "line without function": (altered(field(4, message(9, 0, 0, message(0, 3)))), "unknown function 0"),
    "cut binary CPU": (struct.pack("<8Q", 0, 3, 0, 100, 0, 1, 5, 0x1000), "cut short"),
    "heap bytes without objects": (b"heap profile: 1: 8 [1: 8] @ heapprofile\n0: 8 [1: 8] @ 0x10\n", "line 2"),
    "bad contention row": (b"--- mutex:\nsampling period=1\n5 1 @ 0x10\nwhat\n", "line 4"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_bad_file_is_refused_with_its_cause(profdb, tmp_path, case):
    content, cause = REFUSED[case]
    assert cause in refusal(profdb, save(tmp_path, "bad.pb", content))
    assert count(profdb.folder, "profiles") == 0


def test_gzip_bomb_is_refused_and_daemon_keeps_serving(profdb, served, tmp_path):
    packer = zlib.compressobj(wbits=31)
    start = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    megabyte = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    bomb = save(tmp_path, "bomb.pb.gz", start + megabyte * 4000)
    assert "limit of 128 MiB" in refusal(profdb, bomb)
    assert served.request("POST", "/api/v1/profiles", body=bomb.read_bytes())[0] in (400, 413)
    assert served.request("POST", "/api/v1/profiles", body=PACKED)[0] == 200


def test_odd_but_valid_file_is_read(profdb, tmp_path):
    huge = 2**64 - 1
    strings = [b"", b"cpu", b"nanoseconds", b"main", b"f", b"main"]
    content = b"".join([
        field(99, b"an unknown field"),
        field(2, field(1, 7) + field(1, huge) + field(2, 5)),  # Unpacked, and before what it names.
        field(2, field(1, 7) + field(1, huge) + field(2, 5)),
        field(2, field(2, -3)),
        field(2, field(1, 1) + field(2, 2)),
        *(field(6, text) for text in strings),
        field(4, message(huge, 55, 0, message(9))),  # Its mapping is unknown.
        field(4, message(1, 0, 0, message(1))),
        field(4, message(7, 0, 0, message(2**40))),
        field(5, message(9, 3)), field(5, message(1, 5)), field(5, message(2**40, 4)),
        field(1, message(1, 2)),
    ])
    halves = gzip.compress(content[:30]) + gzip.compress(content[30:])
    for name, form in [("plain", content), ("members", halves), ("twice", gzip.compress(gzip.compress(content)))]:
        report = top(profdb, save(tmp_path, name, form))
        assert (report["total"], rows(report)) == (15, {"f": (10, 10), "main": (2, 12)})


def test_deep_stack_is_stored_whole(profdb, tmp_path):
    profile = Profile()
    frames = [profile.location([(profile.function(name), 0)]) for name in "ab"]
    profdb.run("ingest", profile.add(frames * 25000, 3).save(tmp_path / "deep.pb.gz"))
    assert stacks(profdb, "deep") == {";".join("ab" * 25000): 3}


@pytest.mark.parametrize("name, metric", [
    ("shop-block.pb.gz", "block:delay"), ("shop-mutex.pb.gz", "mutex:delay"), ("shop-mutex.txt", "mutex:delay"),
    ("shop-cpu-a.pb.gz", "process_cpu:samples"), ("shop-heap.pb.gz", "memory:alloc_space"),
    ("shop-goroutine.pb.gz", "goroutines:goroutine"),
])
def test_kind_follows_from_content(profdb, name, metric):
    profdb.run("ingest", "-", "--label", "service_name=s", stdin=(FIXTURES / "pprof" / name).read_bytes())
    assert top(profdb, "s", "--metric", metric)["total"] > 0


def test_kind_can_be_stated(profdb):
    path = FIXTURES / "pprof" / "shop-mutex.pb.gz"
    profdb.run("ingest", path, "--label", "__name__=block")
    assert profdb.json("ls")["profiles"][0]["labels"] == {"service_name": "shop"}
    assert top(profdb, "shop", "--metric", "block:delay")["total"] == top(profdb, path)["total"]
    profdb.error("top", "shop", "--metric", "mutex:delay")


def binary_cpu(layout, records, tail):
    words = [0, 3, 0, 100, 0] + [word for count, *stack in records for word in (count, len(stack), *stack)] + [0, 1, 0]
    return struct.pack(f"{layout[0]}{len(words)}{layout[1]}", *words) + tail


MAP = b"""build=/srv
7f000000-7f001000 r-xp 00000000 08:01 12 /lib/libc.so.6
00401000-00402000 r-xp 00001000 08:01 11 $build/app
00402000-00403000 r-xp 00002000 08:01 11 $build/app
00403000-00404000 rw-p 00003000 08:01 11 $build/app
7f102000-7f103000: /lib/libm.so (@2000) abc123
"""
HANDLED = [(2, 0x401100, 0x7f000010, 0x401100, 0x402200), (3, 0x7f100500, 0x7f000010, 0x402200), (1, 0x9, 0x7f000010)]
LEGACY = {
    **{f"cpu{layout}": binary_cpu(layout, HANDLED, MAP) for layout in ("<I", ">I", "<Q", ">Q")},
    "heap": b"heap profile: 3: 96 [5: 400] @ heap_v2/64\n3: 96 [4: 128] @ 0x401101 0x402201\n0: 0 [1: 272] @ 0x401105\n"
            b"\nMAPPED_LIBRARIES:\n" + MAP,
    "growth": b"heap profile: 1: 96 [2: 400] @ growthz\n1: 96 [2: 400] @ 0x401101\n",
    "block": b"--- contention:\ncycles/second=2500000000\n1000 3 @ 0x10 0x20\n#\t0xf\tf\n7 1 @ 0x30\n",
    "threads": b"--- threadz 1 ---\n\n--- Thread 7f (name: a/1) stack: ---\n PC: 0x401100: f\n 0x401100 0x402200\n"
               b"--- Thread 8f (name: b/2) stack: ---\n [same as previous thread]\n--- Memory map: ---\n" + MAP,
    "java contention": b"--- contentionz 1 ---\nformat = java\nresolution = microseconds\nsampling period = 100\n"
                       b"ms since reset = 60\n 5 2 @ 0x3 0x4\n 1 1 @ 0x5 0x6\n\n 0x3 a.f (A.java:7)\n"
                       b" 0x4 run (/lib/libjvm.so)\n 0x5 [generated stub/JIT]\n 0x6 a.f (A.java:-1)\n",
}


@pytest.mark.parametrize("case", LEGACY)
def test_legacy_form_reads_as_in_pprof(profdb, tmp_path, case):
    path = save(tmp_path, "legacy.prof", LEGACY[case])
    assert profdb.run("pprof", "-symbolize=none", "-raw", path).stdout == go_pprof("-symbolize=none", "-raw", path)


def test_binary_cpu_loses_handler_and_repeated_leaf(profdb, tmp_path):
    report = top(profdb, save(tmp_path, "a.prof", LEGACY["cpu>I"]), "--granularity", "addresses", "--metric", "samples")
    assert rows(report) == {"0000000000401100 [app]": (2, 2), "00000000004021ff [app]": (0, 5),
                            "000000007f100500 [libm.so]": (3, 3), "0000000000000009 <unknown>": (1, 1)}


def test_heap_dumps_of_one_run_merge(profdb, tmp_path):
    early = save(tmp_path, "1.heap", "heap profile: 2: 64 [2: 64] @ heapprofile\n2: 64 [2: 64] @ 0x11\n")
    late = save(tmp_path, "2.heap", "heap profile: 1: 32 [3: 96] @ heapprofile\r\n1: 32 [3: 96] @ 0x11\r\n")
    assert profdb.json("top", early, late, "--metric", "alloc_space")["total"] == 160
    assert profdb.json("top", early, late)["total"] == 96
