"""Writes Java Flight Recorder chunks for tests, independently of the program."""

import struct

START = 1793613600 * 10**9

# A field is "name:type"; "*" marks a key of a pool and "[]" an array.
EVENT = "startTime:long duration:long eventThread:java.lang.Thread* stackTrace:jdk.types.StackTrace* "
SAMPLE = "startTime:long sampledThread:java.lang.Thread* stackTrace:jdk.types.StackTrace* state:jdk.types.ThreadState* "
TYPES = {
    "int": "", "long": "", "boolean": "", "float": "", "java.lang.String": "",
    "jdk.ActiveRecording": "startTime:long",
    "jdk.ActiveSetting": "startTime:long id:long name:java.lang.String value:java.lang.String",
    "jdk.InitialEnvironmentVariable": "startTime:long key:java.lang.String value:java.lang.String",
    "jdk.ExecutionSample": SAMPLE,
    "profiler.WallClockSample": SAMPLE + "samples:int",
    "jdk.ObjectAllocationInNewTLAB": EVENT + "load:float allocationSize:long tlabSize:long",
    "jdk.JavaMonitorEnter": EVENT,
    "jdk.ThreadPark": EVENT,
    "jdk.types.StackTrace": "truncated:boolean frames:jdk.types.StackFrame[]",
    "jdk.types.StackFrame": "method:jdk.types.Method* lineNumber:int",
    "jdk.types.Method": "type:java.lang.Class* name:jdk.types.Symbol* descriptor:jdk.types.Symbol*",
    "java.lang.Class": "name:jdk.types.Symbol*",
    "jdk.types.Symbol": "string:java.lang.String",
    "java.lang.Thread": "osName:java.lang.String javaName:java.lang.String",
    "jdk.types.ThreadState": "name:java.lang.String",
}


def var(*numbers):
    out = bytearray()
    for number in numbers:
        number &= 2**64 - 1
        for _ in range(8):
            if number < 0x80:
                break
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def string(text):
    """Bytes are a string that is already encoded."""
    return text if isinstance(text, bytes) else b"\3" + var(len(text.encode())) + text.encode()


def record(type_id, content):
    """The size is padded to four bytes, as the JDK does."""
    size = 4 + len(var(type_id) + content)
    return bytes(size >> 7 * i & 0x7F | 0x80 * (i < 3) for i in range(4)) + var(type_id) + content


class Chunk:
    def __init__(self, first_id=20, ticks_per_second=10**9, types=None):
        self.types = types or TYPES
        self.ids = {name: first_id + i for i, name in enumerate(self.types)}
        self.ticks_per_second = ticks_per_second
        self.pools = {}
        self.events = b""

    def constant(self, type_name, value):
        pool = self.pools.setdefault(type_name, {})
        return pool.setdefault(value, 2**60 + len(pool))

    def _symbol(self, text):
        return self.constant("jdk.types.Symbol", string(text))

    def stack(self, *frames):
        """Frames are (class, method, descriptor, line), root first."""
        content = b"\0" + var(len(frames))
        for owner, name, descriptor, line in reversed(frames):
            owner_key = self.constant("java.lang.Class", var(self._symbol(owner)))
            keys = owner_key, self._symbol(name), self._symbol(descriptor)
            content += var(self.constant("jdk.types.Method", var(*keys)), line & 0xFFFFFFFF)
        return self.constant("jdk.types.StackTrace", content)

    def thread(self, java_name, os_name="os"):
        return self.constant("java.lang.Thread", string(os_name) + string(java_name))

    def event(self, type_name, content):
        self.events += record(self.ids[type_name], var(0) + content)
        return self

    def sample(self, stack, thread=0, state="STATE_RUNNABLE", type_name="jdk.ExecutionSample", extra=b""):
        return self.event(type_name, var(thread, stack, self.constant("jdk.types.ThreadState", string(state))) + extra)

    def setting(self, subject, name, value):
        return self.event("jdk.ActiveSetting", var(self.ids[subject]) + string(name) + string(value))

    def _metadata(self):
        strings = {}

        def element(tag, attributes, children=()):
            texts = [tag, *(str(text) for pair in attributes.items() for text in pair)]
            tag_index, *pairs = (strings.setdefault(text, len(strings)) for text in texts)
            return var(tag_index, len(attributes), *pairs, len(children)) + b"".join(children)

        def field(text):
            name, kind = text.split(":")
            marks = {"*": {"constantPool": "true"}, "]": {"dimension": 1}}.get(kind[-1], {})
            return element("field", {"name": name, "class": self.ids[kind.rstrip("*[]")], **marks})

        classes = [element("class", {"name": name, "id": self.ids[name]}, [field(text) for text in fields.split()])
                   for name, fields in self.types.items()]
        root = element("root", {}, [element("metadata", {}, classes), element("region", {"locale": "en"})])
        return record(0, var(0, 0, 1, len(strings)) + b"".join(map(string, strings)) + root)

    def bytes(self):
        pools = b"".join(var(self.ids[name], len(pool)) + b"".join(var(key) + value for value, key in pool.items())
                         for name, pool in self.pools.items())
        metadata = self._metadata()
        body = self.events + metadata + record(1, var(0, 0, 0) + b"\0" + var(len(self.pools)) + pools)
        offset = 68 + len(self.events)
        return b"FLR\0" + struct.pack(">HH7qI", 2, 1, 68 + len(body), offset + len(metadata), offset, START, 10**9, 0,
                                      self.ticks_per_second, 1) + body
