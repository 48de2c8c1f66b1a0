"""Writes NetBeans CPU snapshots for tests. A thread is a list of (depth, method, calls, wall, cpu), depth first."""

import struct
import zlib

EXAMPLE = [
    (0, "app.Main.main", 1, 100, 80),
    (1, "app.Tree.walk", 2, 400, 300),
    (2, "app.Tree.walk", 4, 200, 150),
    (3, "lib.Util.copy", 10, 120, 100),
    (4, "app.Tree.leaf", 20, 30, 10),
    (2, "app.io.Log.write", 5, 150, 60),
]
NODE_SIZE = 28


def text(value):
    """Java's modified UTF-8."""
    units = struct.unpack(f">{len(value.encode('utf-16-be')) // 2}H", value.encode("utf-16-be"))
    data = b"".join(chr(unit).encode("utf-8", "surrogatepass") if unit else b"\xc0\x80" for unit in units)
    return struct.pack(">H", len(data)) + data


def tree(nodes, methods):
    """The stored totals are nonsense, as nothing may depend on them."""
    nodes = [(-1, None, 1, 0, 0), *nodes]
    children, path = [[] for _ in nodes], [0]
    for index, node in enumerate(nodes[1:], 1):
        del path[node[0] + 1:]
        children[path[-1]].append(index)
        path.append(index)
    width = 3 if len(nodes) * (NODE_SIZE + 3) - 3 <= 0xFFFFFF else 4
    offsets = [0]
    for below in children:
        offsets.append(offsets[-1] + NODE_SIZE + width * len(below))
    parts = []
    for (_, method, calls, wall, cpu), below in zip(nodes, children):
        parts.append(struct.pack(">HI", methods.setdefault(method, len(methods)), calls))
        parts += [value.to_bytes(5, "big") for value in (7, wall, 7, cpu)]
        parts.append(struct.pack(">H", len(below)))
        parts += [offsets[child].to_bytes(width, "big") for child in below]
    return b"".join(parts)


def body(threads):
    methods, parts = {None: 0}, b""
    for number, (name, nodes) in enumerate(threads):
        data = tree(nodes, methods)
        parts += struct.pack(">i", number) + text(name) + struct.pack(">?i", True, len(data)) + data + bytes(77)
    table = []
    for method in methods:
        name, bracket, descriptor = (method or "Thread.").partition("(")
        owner, _, own_name = name.rpartition(".")
        table += [text(owner), text(own_name), text(bracket + descriptor)]
    header = struct.pack(">iqq?i", 1, 1_700_000_000_000, 1_700_000_001_000, True, len(methods))
    return header + b"".join(table) + struct.pack(">i", len(threads)) + parts


def container(data, kind=1, settings=b"", comment=""):
    packed = zlib.compress(data, 1)
    header = b"nBpRoFiLeR" + struct.pack(">BBiii", 1, 2, kind, len(packed), len(data))
    return header + packed + struct.pack(">i", len(settings)) + settings + text(comment)


def write(path, *threads, **options):
    """Each thread is (name, nodes)."""
    path.write_bytes(container(body(threads), **options))
    return path
