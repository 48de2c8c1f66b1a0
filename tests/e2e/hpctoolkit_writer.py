"""Writes HPCToolkit databases for tests, in both generations, from one description of a tree."""

import struct
from dataclasses import dataclass, field
from xml.sax.saxutils import quoteattr


@dataclass(eq=False)
class Scope:
    """kind is entry, frame, inlined, block, loop or line. `own` has a cost for each thread."""
    kind: str
    line: int = 0
    children: list = field(default_factory=list)
    own: tuple = ()
    name: str = ""
    file: str = ""
    module: str = ""
    call_line: int = 0

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    def inclusive(self, thread=None):
        return sum(scope.cost(thread) for scope in self.walk())

    def cost(self, thread=None):
        return sum(self.own if thread is None else self.own[thread:thread + 1])


def line(number, *own):
    return Scope("line", number, own=own)


def loop(number, *children):
    return Scope("loop", number, list(children))


def frame(name, start, *children, at=0, file="a.c", module="app", kind="frame"):
    return Scope(kind, start, list(children), name=name, file=file, module=module, call_line=at)


def example(scale=1):
    """Nested loops, recursion, an inlined call and a library; the total is 25."""
    def h(cost, at):
        return frame("h", 30, line(31, cost), at=at, file="m.c", module="libm.so")

    g = frame("g", 20, line(21, 4), frame("g", 20, line(21, 5), h(6, 23), at=22), at=7)
    return [frame("main", 1, line(2, 1), loop(3, line(4, 2 * scale), loop(5, line(6, 3), g)),
                  frame("sq", 40, line(41, 2), at=8, kind="inlined"), h(2, 9))]


def document(metrics, tree, tables="", version="2.2"):
    return (f'<?xml version="1.0"?>\n<HPCToolkitExperiment version="{version}"><Header n="app"/>\n'
            f'<SecCallPathProfile i="0" n="app"><SecHeader><MetricTable>{metrics}</MetricTable>{tables}</SecHeader>\n'
            f"<SecCallPathProfileData>{tree}</SecCallPathProfileData></SecCallPathProfile></HPCToolkitExperiment>\n")


def column(number, name, side, partner, combine="sum", finalize=None, order=-1):
    """One accumulator of the usual kind."""
    merge = f"{combine}(${number}, ${number})" if combine else f"${number}"
    return (f'<Metric i="{number}" n="{name} ({side[0].upper()})" v="derived-incr" t="{side}" partner="{partner}" '
            f'o="{order}"><MetricFormula t="combine" frm="{merge}"/>'
            f'<MetricFormula t="finalize" frm="{finalize or f"${number}"}"/></Metric>')


def save_xml(folder, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "experiment.xml").write_text(text)
    return folder


def write_xml(folder, roots, metric="TIME", threads=()):
    """Version 2, with names in place of table ids. `threads` has a (rank, thread) for each .metric-db file."""
    rows = [Scope("root", children=roots)]

    def element(tag, scope, attributes, inside):
        rows.append(scope)
        start = f'<{tag} i="{len(rows)}" {attributes}><M n="2" v="{scope.inclusive():g}"/>'
        return f"{start}{inside()}</{tag}>\n"

    def write(scope, is_top=False):
        def children():
            return "".join(map(write, scope.children))

        def code():
            name = "entry" if scope.kind == "entry" else scope.name
            attributes = f'l="{scope.line}" n={quoteattr(name)} f={quoteattr(scope.file)} lm={quoteattr(scope.module)}'
            return element("PF" if scope.kind in ("frame", "entry") else "Pr", scope, attributes, children)

        if scope.kind in ("line", "loop"):
            return element("S" if scope.kind == "line" else "L", scope, f'l="{scope.line}"', children)
        if is_top or scope.kind == "block":
            return code()
        return element("C" if scope.kind == "frame" else "Pr", scope, f'l="{scope.call_line}" n=""', code)

    tree = f'<M n="2" v="{rows[0].inclusive():g}"/>' + "".join(write(root, True) for root in roots)
    tables = (f'<MetricDBTable><MetricDB i="0" n="{metric} (I)" t="inclusive" db-id="0"/></MetricDBTable>'
              '<ProcedureTable><Procedure i="entry" n="&lt;program root&gt;" f="4"/></ProcedureTable>')
    metrics = column(2, f"{metric}:Sum", "inclusive", 3) + column(3, f"{metric}:Sum", "exclusive", 2)
    save_xml(folder, document(metrics, tree, tables))
    for index, (rank, thread) in enumerate(threads):
        values = struct.pack(f">II{len(rows)}d", len(rows), 1, *(scope.inclusive(index) for scope in rows))
        name = f"my-app-{rank:06}-{thread:03}-a8c00270-1604-0.metric-db"
        (folder / name).write_bytes(b"HPCPROF-metricdb__00.10b" + values)
    return folder


class Image:
    """A version 4 file: a header with room for eight sections, then whatever is added."""

    def __init__(self, kind):
        self.kind = kind
        self.data = bytearray(b"HPCTOOLKIT" + kind + b"\4\0" + bytes(8 * 16))

    def add(self, layout, *values):
        return self.raw(struct.pack("<" + layout, *values))

    def raw(self, data):
        self.data += data
        return len(self.data) - len(data)

    def string(self, text):
        return self.raw(text.encode() + b"\0")

    def path(self, text):
        return self.add("QQ", 0, self.string(text)) if text else 0

    def section(self, index, layout, *values):
        struct.pack_into("<QQ", self.data, 16 + 16 * index, struct.calcsize("<" + layout), self.add(layout, *values))

    def save(self, path):
        path.write_bytes(self.data + b"_" + self.kind + b".db")


def write_binary(folder, roots, metric="TIME", threads=((0, 0),)):
    """Version 4. The roots, which must not be entries, go under the main thread's."""
    meta, costs = Image(b"meta"), {0: Scope("root", children=roots)}

    def inside(scope, thread):
        return scope.cost(thread) + sum(inside(child, thread) for child in scope.children
                                        if child.kind in ("loop", "line"))

    def context(scope, relation, kind, flags, words, children):
        costs[len(costs) + 1] = scope
        fixed = (len(children), meta.raw(children) if children else 0, len(costs), flags, relation, kind, len(words))
        return struct.pack(f"<QQIBBBB8x{len(words)}Q", *fixed, *words)

    def write(scope, file):
        children = b"".join(write(child, scope.file or file) for child in scope.children)
        if scope.kind in ("line", "loop"):
            return context(scope, 0, 2 if scope.kind == "line" else 1, 2, (meta.path(file), scope.line), children)
        function = meta.add("QQQQQ", meta.string(scope.name), meta.path(scope.module), 0, meta.path(scope.file),
                            scope.line)
        callee = context(scope, 1 if scope.kind == "frame" else 2, 0, 1, (function,), children)
        return context(Scope("line"), 0, 2, 2, (meta.path(file), scope.call_line), callee) if file else callee

    top = b"".join(write(root, "") for root in roots)
    meta.section(0, "QQ", meta.string("app"), 0)
    meta.section(1, "QB", meta.add("QQQ", *[meta.string(kind) for kind in ("NODE", "RANK", "THREAD")]), 3)
    function, execution = (meta.add("QQ", meta.string(name), 0) for name in ("function", "execution"))
    instances = meta.add("QQQQ", function, 0, execution, 1)
    meta.section(2, "QIBBB", meta.add("QQQHH4x", meta.string(metric), instances, 0, 2, 0), 1, 32, 16, 24)
    meta.section(3, "QHB", meta.add("QQIH2xQ", len(top), meta.raw(top), 1, 1, 0), 1, 32)

    profiles = Image(b"prof")
    records = struct.pack("<40xI4x", 1)
    for index, (rank, thread) in enumerate(threads):
        values = [(0, 1, costs[0].inclusive(index))]
        values += [(number, 0, inside(scope, index)) for number, scope in costs.items() if number]
        ids = b"".join(struct.pack("<B3xIQ", kind, number, 0) for kind, number in enumerate((0, rank, thread)))
        value_array = profiles.raw(b"".join(struct.pack("<Hd", *value[1:]) for value in values))
        indexes = profiles.raw(b"".join(struct.pack("<IQ", value[0], at) for at, value in enumerate(values)))
        records += struct.pack("<QQI4xQQI4x", len(values), value_array, len(values), indexes,
                               profiles.raw(struct.pack("<H6x", 3) + ids), 0)
    profiles.section(0, "QIB", profiles.raw(records), len(threads) + 1, 48)
    folder.mkdir(parents=True, exist_ok=True)
    meta.save(folder / "meta.db")
    profiles.save(folder / "profile.db")
    return folder
