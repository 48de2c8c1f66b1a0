"""Input at the edge of each limit in docs/limits.md. The tests check the refusals, and the benchmark times them.

A case gives the limit, the words of its refusal, and a function that makes an attempt for any number near the limit."""

import functools
import gzip
import json
import resource
import struct
import subprocess
import tarfile
import zlib
from collections import namedtuple

import bgv_writer as bgv
import hpctoolkit_writer as hpc
import jfr_writer as jfr
import nps_writer as nps
from agents import multipart
from harness import SANITIZED
from pprof_writer import Profile, field, message, varint

MIB, GIB = 1 << 20, 1 << 30
ALLOWANCE = "limit of 512 MiB and 32 times its size"

Command = namedtuple("Command", "words")
Request = namedtuple("Request", "path body headers", defaults=[b"", {}])
# `accepts` is set where input right at the limit is sound and cheap, so that the edge is tested from both sides.
Case = namedtuple("Case", "limit words make accepts")
CASES = {}


def case(limit, words, accepts=False):
    def add(make):
        CASES[make.__name__.replace("_", " ")] = Case(limit, words, make, accepts)
        return make
    return add


def cap_memory(pid=0):
    """1 GiB of address space. Sanitizers reserve terabytes, and so run without it."""
    if not SANITIZED:
        resource.prlimit(pid, resource.RLIMIT_AS, (GIB, GIB))


def attempt(made, profdb, daemon):
    """The message of the refusal, or None. The daemon's memory must have been capped."""
    if isinstance(made, Command):
        done = subprocess.run(profdb.command(*made.words), capture_output=True, env=profdb.environment(), timeout=600,
                              preexec_fn=cap_memory, check=False)
        assert done.returncode in (0, 1, 2), done.stderr[-4000:]
        return done.stderr.decode(errors="replace") if done.returncode else None
    status, _, body = daemon.request("POST", made.path, body=made.body, headers=made.headers)
    assert status in (200, 400, 413, 422), body
    return None if status == 200 else body.decode(errors="replace")


def save(path, content, size=None):
    """Any size beyond the content is a hole, and takes no room."""
    with path.open("wb") as file:
        file.write(content)
        file.truncate(size or len(content))
    return path


def ingest(folder, content, size=None):
    return Command(["ingest", save(folder / "input", content, size)])


def deflate(block, size):
    """Raw deflate data for a block that repeats up to this size. The block is packed only once."""
    def packed(data, mode):
        packer = zlib.compressobj(9, wbits=-15)
        return packer.compress(data) + packer.flush(mode)
    return packed(block, zlib.Z_FULL_FLUSH) * (size // len(block)) + packed(block[:size % len(block)], zlib.Z_FINISH)


def gzipped(block, size):
    checksum = functools.reduce(lambda crc, _: zlib.crc32(block, crc), range(size // len(block)), 0)
    trailer = struct.pack("<II", zlib.crc32(block[:size % len(block)], checksum), size)
    return b"\x1f\x8b\x08" + bytes(7) + deflate(block, size) + trailer


# It packs to about a hundredth, and so is no bomb.
STACKS = b"".join(b"main;serve;parse;%s %d\n" % (b"read" * 70, number) for number in range(3500))


@case(GIB, "limit of 1024 MiB")
def file_size(folder, size):
    return ingest(folder, STACKS, size)


@case(GIB, "limit of 1024 MiB")
def folder_size(folder, size):
    run = hpc.write_binary(folder / "run", hpc.example())
    save(run / "profile.db", b"", size - (run / "meta.db").stat().st_size)
    return Command(["ingest", run])


@case(GIB, "limit of 1024 MiB")
def unpacked_size(folder, size):
    return ingest(folder, gzipped(STACKS, size))


@case(128 * MIB, "limit of 128 MiB and 500 times its size")
def gzip_bomb(folder, size):
    return ingest(folder, gzipped(bytes(MIB), size))


@case(128 * MIB, "limit of 128 MiB and 500 times its size")
def snapshot_bomb(folder, size):
    packed = b"\x78\xda" + deflate(bytes(MIB), size) + struct.pack(">HH", size % 65521, 1)
    return ingest(folder, b"nBpRoFiLeR" + struct.pack(">BBiii", 1, 2, 1, len(packed), size) + packed + bytes(6))


def wrapped(layers):
    return functools.reduce(lambda content, _: gzip.compress(content), range(layers), b"a;b 1")


@case(2, "gzipped more than 2 times", accepts=True)
def gzip_layers(folder, count):
    return ingest(folder, wrapped(count))


@case(2 * GIB, "limit of 2048 MiB of memory")
def reading_memory(folder, size):
    """One sample, each of whose frames takes a byte in the file and eight in memory."""
    frames = size // 9
    stack = b"\x0a" + varint(frames)
    start = Profile().add("main", 1).bytes() + b"\x12" + varint(len(stack) + frames) + stack
    return ingest(folder, start, len(start) + frames)


@case(512, ALLOWANCE)
def pprof_references(folder, count):
    profile = Profile()
    label = field(3, message(profile.string("key"), profile.string(b"x" * MIB)))
    profile.body += field(2, field(2, 1) + label) * count
    return ingest(folder, profile.bytes())


@case(4096, ALLOWANCE)
def inlined_lines(folder, count):
    """A stack that repeats one location of many lines."""
    profile = Profile()
    return ingest(folder, profile.add([profile.location([(profile.function("f"), 1)] * 4096)] * count, 1).bytes())


@case(16384, ALLOWANCE)
def empty_columns(folder, count):
    columns = "".join(hpc.column(number, f"m{number}:Sum", "inclusive", -1) for number in range(8192))
    lines = "".join(f'<S i="{number + 2}" l="{number}"/>' for number in range(count))
    return Command(["ingest", hpc.save_xml(folder / "run", hpc.document(columns, f'<PF i="1" n="f">{lines}</PF>'))])


@case(2048, ALLOWANCE)
def legacy_references(folder, count):
    """Addresses that all lie in the last of many mappings."""
    stack = " ".join(hex(2**40 + 2 * number) for number in range(1, count + 1))
    rows = "".join(f"{start:x}-{start + 4:x}: /a\n" for start in range(16, 65535 * 16 + 16, 16))
    return ingest(folder, f"a profile: total 1\n1 @ {stack}\n--- Memory map: ---\n{rows}".encode())


@case(512, ALLOWANCE)
def hpctoolkit_references(folder, count):
    lines = [hpc.line(number, 1) for number in range(count)]
    return Command(["ingest", hpc.write_xml(folder / "run", [hpc.frame("f" * MIB, 1, *lines)])])


@case(512, ALLOWANCE)
def jfr_references(folder, count):
    """Methods that differ only by a detail that is not kept."""
    chunk = jfr.Chunk(types={**jfr.TYPES, "jdk.types.Method": "name:jdk.types.Symbol* modifiers:int"})
    name = chunk.constant("jdk.types.Symbol", jfr.string("f" * MIB))
    frames = b"".join(jfr.var(chunk.constant("jdk.types.Method", jfr.var(name, number)), 1) for number in range(count))
    return ingest(folder, chunk.sample(chunk.constant("jdk.types.StackTrace", b"\0" + jfr.var(count) + frames)).bytes())


@case(8192, "limit of 8192 sample types", accepts=True)
def sample_types(folder, count):
    return ingest(folder, Profile([(f"t{n}", "count") for n in range(count)]).add("main", *[1] * count).bytes())


@case(8192, "more than 8192 columns")
def hpctoolkit_columns(folder, count):
    columns = "".join(hpc.column(number, f"m{number}", "inclusive", -1) for number in range(count))
    return Command(["ingest", hpc.save_xml(folder / "run", hpc.document(columns, ""))])


@case(1000, "limit of 1000 labels", accepts=True)
def sample_labels(folder, count):
    return ingest(folder, Profile().add("main", 1, key=["v"] * count).bytes())


@case(65536, "limit of 65536 mappings", accepts=True)
def legacy_mappings(folder, count):
    rows = "".join(f"{start:x}-{start + 4:x}: /a\n" for start in range(16, count * 16 + 16, 16))
    return ingest(folder, f"a profile: total 1\n1 @ 0x12\n--- Memory map: ---\n{rows}".encode())


@case(1000, "limit of 1000 levels", accepts=True)
def json_depth(folder, depth):
    nest = b"[" * (depth - 1) + b"]" * (depth - 1)
    return ingest(folder, b'{"shared": {"frames": []}, "profiles": [], "x": %s}' % nest)


@case(32, "limit of 32 levels", accepts=True)
def jfr_type_depth(folder, depth):
    nest = {f"t{level}": f"inner:t{level + 1}" for level in range(depth)}
    chunk = jfr.Chunk(types={**jfr.TYPES, **nest, f"t{depth}": "text:java.lang.String"})
    chunk.constant("t0", jfr.string("a"))
    return ingest(folder, chunk.bytes())


@case(20, "limit of 20 digits", accepts=True)
def folded_digits(folder, count):
    return ingest(folder, b"a;b " + b"9" * count)


@case(1000, "limit of 1000 labels", accepts=True)
def series_labels(folder, count):
    return Command([*ingest(folder, b"a;b 1").words, *(f"--label=k{number}=v" for number in range(count))])


@case(64 << 10, "limit of 64 KiB", accepts=True)
def label_size(folder, size):
    return Command([*ingest(folder, b"a;b 1").words, "--label=k=" + "v" * size])


@case(1000, "limit of 1000 matchers", accepts=True)
def matchers(folder, count):
    return Command(["top", str(save(folder / "input", b"a;b 1")) + "{" + 'k!~"v",' * count + "}"])


@case(200, "limit of 200 levels", accepts=True)
def formula_depth(folder, depth):
    formula = "(" * (depth - 1) + "1" + ")" * (depth - 1)
    return Command(["scopes", save(folder / "input", b"a;b 1"), "--derive", f"d={formula}"])


@case(64, "1 to 64 labels", accepts=True)
def breakdown_labels(folder, count):
    keys = ",".join(f"k{number}" for number in range(count))
    profile = Profile().add("main", 1, **dict.fromkeys(keys.split(","), "v"))
    return Command(["breakdown", keys, save(folder / "input", profile.bytes())])


@case(22360, "the limit is 250000000")
def written_frames(folder, depth):
    """A cost at each level, so the stacks have depth * (depth + 1) / 2 frames."""
    nodes = [(level, "C.f", 1, 2, 1) for level in range(depth)]
    return Command(["traces", nps.write(folder / "input", ("main", nodes))])


@case(16 * MIB, "limit of 16 MiB")
def configuration_size(folder, size):
    return Command(["serve", "--check", "--config", save(folder / "input", b"", size)])


GRAPH_START = b"\1" + bgv.i32(0) + bgv.counted("g") + bgv.i32(0)


@case(1 << 24, "limit of 16777216")
def graph_nodes(folder, count):
    return ingest(folder, bgv.Dump().raw(GRAPH_START + bgv.u16(0) + bgv.i32(count)).data)


@case(64 * MIB, "limit of 67108864")
def graph_string(folder, size):
    return ingest(folder, bgv.Dump().raw(b"\1" + bgv.i32(0, size)).data)


@case(256, "limit of 256 MiB of memory")
def graph_memory(folder, count):
    """A phase whose title has that many arguments, each a string of 1 MiB that is mostly a hole in the file."""
    with (folder / "input").open("wb") as file:
        file.write(bgv.Dump().raw(b"\1" + bgv.i32(0) + bgv.counted("g") + bgv.i32(count)).data)
        for number in range(count):
            file.write(b"\0\0" + bgv.u16(number) + b"\1" + bgv.i32(MIB, number))
            file.seek(MIB - 4, 1)
        file.truncate()
    return Command(["ingest", folder / "input"])


@case(1024, "nested more than 1024 deep", accepts=True)
def group_depth(folder, depth):
    dump = bgv.Dump()
    for _ in range(depth):
        dump.group("g")
    return ingest(folder, dump.graph("g", bgv.halving()).raw(b"\2" * depth).data)


@case(64, "nested more than 64 deep", accepts=True)
def subgraph_depth(folder, depth):
    graph = bgv.Graph([])
    for _ in range(depth - 1):
        graph = bgv.Graph([bgv.Node(0, bgv.VALUE, {"v": graph})])
    return ingest(folder, bgv.Dump().graph("g", graph).data)


@case(4096, "nested more than 4096 deep")
def pool_depth(folder, depth):
    """Enum values, each of which is defined where its class should be."""
    return ingest(folder, bgv.Dump().raw(b"\0" + b"\0\0\0\2" * depth).data)


@case(512 * MIB, "--max-body of 536870912 bytes")
def body_size(_, size):
    return Request("/api/v1/profiles", headers={"Content-Length": str(size), "Expect": "100-continue"})


@case(64 * MIB, "--max-unpacked is 67108864 bytes")
def unpacked_body(_, size):
    return Request("/ingest?name=a", gzipped(STACKS, size))


@case(3, "gzipped more than 3 times", accepts=True)
def agent_gzip_layers(_, count):
    return Request("/ingest?name=a", wrapped(count))


@case(100, "limit of 100 parts", accepts=True)
def multipart_parts(_, count):
    parts = {f"p{number}": b"" for number in range(count - 1)}
    return Request("/ingest?name=a&format=folded", **multipart(profile=b"a 1", **parts))


@case(128, "--max-labels of 128")
def agent_labels(_, count):
    return Request("/ingest?name=a%7B" + ",".join(f"k{number}=v" for number in range(count)) + "%7D", b"a 1")


@case(4096, "--max-label-size of 4096", accepts=True)
def agent_label_size(_, size):
    return Request("/ingest?name=a%7Bk=" + "v" * size + "%7D", b"a 1")


@case(20000, "limit of 20000 profiles")
def pushed_profiles(_, count):
    samples = field(2, field(1, Profile().add("main", 1).bytes())) * count
    return Request("/push.v1.PusherService/Push", field(1, samples), {"Content-Type": "application/proto"})


def otlp(samples, value):
    """Samples of one profile, which may mention attribute 1."""
    profile = {"sampleType": {"typeStrindex": 1}, "samples": samples}
    dictionary = {"stringTable": ["", "a"], "attributeTable": [{}, {"keyStrindex": 1, "value": {"stringValue": value}}]}
    body = json.dumps({"resourceProfiles": [{"scopeProfiles": [{"profiles": [profile]}]}], "dictionary": dictionary})
    return Request("/v1development/profiles", body.encode(), {"Content-Type": "application/json"})


@case(1000, "limit of 1000 attributes", accepts=True)
def otlp_attributes(_, count):
    return otlp([{"values": [1], "attributeIndices": [1] * count}], "v")


@case(512, ALLOWANCE)
def otlp_references(_, count):
    return otlp([{"values": [1], "attributeIndices": [1]}] * count, "v" * MIB)


@case(1000, "limit of 1000 labels", accepts=True)
def jfr_context_labels(_, count):
    chunk = jfr.Chunk()
    labels = field(1, message(1, field(1, message(1, 1)) * count))
    recording = chunk.sample(chunk.stack(("A", "f", "()V", 1))).bytes()
    return Request("/ingest?name=a&format=jfr", **multipart(jfr=recording, labels=labels))


@case(100000, "limit of 100000 parameters")
def parameters(_, count):
    return Request("/api/v1/top", b"source=a&" * count)


def tar_header(name, size=0, link=None):
    member = tarfile.TarInfo(name)
    member.size, member.type, member.linkname = size, tarfile.LNKTYPE if link else tarfile.REGTYPE, link or ""
    return member.tobuf(tarfile.USTAR_FORMAT)


@case(100000, "limit of 100000 files")
def archive_files(_, count):
    return Request("/api/v1/profiles", tar_header("a") * count + bytes(1024))


@case(512, "--max-body of 536870912 bytes")
def archive_links(_, count):
    return Request("/api/v1/profiles", tar_header("a", MIB) + bytes(MIB) + tar_header("b", link="a") * (count - 1))


@case(MIB, "may have 1048576 bytes")
def sql_statement(_, size):
    return Request("/api/v1/sql", b"query=" + b"SELECT+1".ljust(size, b"+"))
