"""Writes BGV dumps for tests, straight from the wire format and independently of the program."""

import struct
from collections import namedtuple

# What a pool holds, beside strings. An input port is (name, type); a list port's name ends with "[]".
Class = namedtuple("Class", "name values", defaults=[None])
Enum = namedtuple("Enum", "holder name")
Field = namedtuple("Field", "holder name type")
Signature = namedtuple("Signature", "parameters result")
Method = namedtuple("Method", "holder name signature code", defaults=[Signature((), "V"), None])
NodeClass = namedtuple("NodeClass", "name template inputs successors", defaults=["", (), ()])
Position = namedtuple("Position", "method bci locations caller", defaults=[(), None])
Mention = namedtuple("Mention", "id node_class")
KINDS = {str: 1, Enum: 2, Class: 3, Method: 4, NodeClass: 6, Field: 7, Signature: 8, Position: 9, Mention: 10}

# Other values. Ports are given by name, as an id or a list of ids.
Long = namedtuple("Long", "value")
Float = namedtuple("Float", "value")
Node = namedtuple("Node", "id node_class properties ports", defaults=[{}, {}])
Graph = namedtuple("Graph", "nodes blocks properties", defaults=[(), {}])

INPUT_TYPE = Class("test.InputType", ("Value", "State", "Memory", "Association"))


def i32(*numbers):
    return struct.pack(f">{len(numbers)}i", *numbers)


def u16(number):
    return struct.pack(">H", number)


def counted(data):
    data = data.encode() if isinstance(data, str) else data
    return i32(-1) if data is None else i32(len(data)) + data


def at(method, line, caller=None, bci=0):
    """The position of a line of Java: at("pkg.Class.method", 12)."""
    holder, _, name = method.rpartition(".")
    return Position(Method(Class(holder), name), bci, ((holder.rpartition(".")[2] + ".java", "Java", line),), caller)


class Dump:
    """Dump().group("1:A.f()").graph("parsed", Graph([Node(0, NodeClass("StartNode"))])).close().save(path)"""

    def __init__(self, version=7, slots=8000):
        """Version 0 has no header. Slots of the pool are reused in turn."""
        self.version, self.slots = version, slots
        self.data = b"BIGV" + bytes([version, 0]) if version else b""
        self.pool, self.defined = {}, 0
        self.graph_ends = []

    def ref(self, entry):
        if entry is None:
            return b"\5"
        key = (type(entry), entry)
        if key in self.pool:
            return bytes([KINDS[type(entry)]]) + u16(self.pool[key])
        slot = self.defined % self.slots
        self.defined += 1
        content = getattr(self, "_" + type(entry).__name__.lower())(entry)
        self.pool = {other: used for other, used in self.pool.items() if used != slot} | {key: slot}
        return b"\0" + u16(slot) + bytes([KINDS[type(entry)]]) + content

    def refs(self, *entries):
        return b"".join(map(self.ref, entries))

    def _str(self, text):
        return counted(text)

    def _enum(self, value):
        return self.ref(value.holder) + i32(value.holder.values.index(value.name))

    def _class(self, value):
        names = b"\1" + i32(len(value.values)) + self.refs(*value.values) if value.values else b"\0"
        return counted(value.name) + names

    def _field(self, value):
        return self.refs(*value) + i32(8)

    def _signature(self, value):
        return u16(len(value.parameters)) + self.refs(*value.parameters, value.result)

    def _method(self, value):
        return self.refs(*value[:3]) + i32(8) + counted(value.code)

    def _port(self, name):
        return bytes([name.endswith("[]")]) + self.ref(name.removesuffix("[]"))

    def _nodeclass(self, value):
        data = self.ref(Class(value.name)) if self.version >= 2 else counted(value.name.rpartition(".")[2])
        data += counted(value.template) + u16(len(value.inputs))
        data += b"".join(self._port(name) + self.ref(Enum(INPUT_TYPE, kind)) for name, kind in value.inputs)
        return data + u16(len(value.successors)) + b"".join(map(self._port, value.successors))

    def _position(self, value):
        data = self.ref(value.method) + i32(value.bci)
        for file, language, line in value.locations:
            data += self.ref(file) + (counted(language) + i32(line, -1, -1) if self.version >= 6 else i32(line))
        return data + (b"\5" if self.version >= 6 or not value.locations else b"") + self.ref(value.caller)

    def _mention(self, value):
        return i32(value.id) + self.ref(value.node_class)

    def value(self, value):
        """Bytes are written as they are."""
        if isinstance(value, bytes):
            return value
        if isinstance(value, bool):
            return b"\5" if value else b"\6"
        if isinstance(value, Graph):
            return b"\x08" + self.body(value)
        if isinstance(value, list):
            parts = [self.value(item) for item in value]
            return b"\7" + (parts[0][:1] if parts else b"\0") + i32(len(parts)) + b"".join(part[1:] for part in parts)
        for kind, tag, code in ((int, 1, "i"), (Long, 2, "q"), (float, 3, "d"), (Float, 4, "f")):
            if isinstance(value, kind):
                return struct.pack(">B" + code, tag, getattr(value, "value", value))
        return b"\0" + self.ref(value)

    def properties(self, properties):
        count = u16(len(properties)) if self.version < 8 else u16(0xFFFF) + i32(len(properties))
        return count + b"".join(self.ref(key) + self.value(value) for key, value in properties.items())

    def node(self, node):
        data = i32(node.id) + self.ref(node.node_class) + b"\0" + self.properties(node.properties)
        for name in [name for name, _ in node.node_class.inputs] + list(node.node_class.successors):
            given = node.ports.get(name.removesuffix("[]"), [] if name.endswith("[]") else -1)
            data += u16(len(given)) + i32(*given) if name.endswith("[]") else i32(given)
        return data

    def body(self, graph):
        """A block is (id, members, successors)."""
        data = self.properties(graph.properties) + i32(len(graph.nodes)) + b"".join(map(self.node, graph.nodes))
        blocks = (i32(number, len(nodes), *nodes, len(later), *later) for number, nodes, later in graph.blocks)
        return data + i32(len(graph.blocks)) + b"".join(blocks)

    def raw(self, data):
        self.data += data
        return self

    def document(self, **properties):
        return self.raw(b"\3" + self.properties(properties))

    def group(self, name, method=None, properties=None):
        return self.raw(b"\0" + self.refs(name, name, method) + i32(-1) + self.properties(properties or {}))

    def close(self):
        return self.raw(b"\2")

    def graph(self, title, graph, *arguments, number=0):
        if self.version < 2:
            head = self.ref(f"{number}: {title}")
        else:
            write = self.ref if self.version == 2 else self.value
            head = i32(number) + counted(title) + i32(len(arguments)) + b"".join(map(write, arguments))
        self.raw(b"\1" + head + self.body(graph))
        self.graph_ends.append(len(self.data))
        return self

    def save(self, path):
        path.write_bytes(self.data)
        return path


START = NodeClass("test.StartNode", "", (("stateAfter", "State"),), ("next",))
RETURN = NodeClass("test.ReturnNode", "", (("result", "Value"),))
PARAMETER = NodeClass("test.ParameterNode", "P({p#index})")
CONSTANT = NodeClass("test.ConstantNode", "C({p#value})")
STATE = NodeClass("test.FrameState", "@{p#bci}", (("values[]", "Value"),))
DIVIDE = NodeClass("test.SignedDivNode", "/", (("x", "Value"), ("y", "Value")))
SHIFT = NodeClass("test.RightShiftNode", ">>", (("x", "Value"), ("y", "Value")))
VALUE = NodeClass("test.ValueNode", "{p#v}")


def halving(shift=False, stamp="i32", first_id=0):
    """`return half(x)` at Cart.java:9, where half is `x / 2` at Money.java:4; as a shift, that is nodes 6 and 7."""
    call = at("shop.Cart.total", 9, bci=1)
    inlined = {"nodeSourcePosition": at("shop.Money.half", 4, call, bci=2)}
    start, x, state, two, result, leave = (first_id + n for n in ((0, 1, 2, 6, 7, 5) if shift else range(6)))
    nodes = [Node(start, START, {}, {"stateAfter": state, "next": leave}),
             Node(x, PARAMETER, {"index": 0, "stamp": stamp}),
             Node(state, STATE, {"bci": 0}, {"values": [-1, x]}),
             Node(two, CONSTANT, {"value": 1 if shift else 2, **inlined}),
             Node(result, SHIFT if shift else DIVIDE, inlined, {"x": x, "y": two}),
             Node(leave, RETURN, {"nodeSourcePosition": call}, {"result": result})]
    return Graph(nodes, [(0, [start, -1, x, state], [1]), (1, [two, result, leave, -1000000004], [])])


def compilation(dump=None):
    """Five phases: parsed; the same twice, the second time with equal bytes; a narrower stamp; a shift."""
    dump = (dump or Dump()).group("7:shop.Cart.total(int)", properties={"sun.java.command": "shop.Main --fast"})
    narrow = "i32 [0 - 99]"
    phases = {"parsed": halving(), "inlined": halving(), "idle": halving(), "narrowed": halving(stamp=narrow),
              "shifted": halving(True, narrow)}
    for number, (title, graph) in enumerate(phases.items()):
        dump.graph(title, graph, number=number)
    return dump.close()
