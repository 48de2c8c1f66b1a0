"""Writes pprof files for tests, straight from the wire format and independently of the program."""

import gzip


def varint(number):
    number &= (1 << 64) - 1
    out = bytearray()
    while number >= 0x80:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(out) + bytes([number])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(*values):
    """Fields 1, 2, 3... in order."""
    return b"".join(field(number, value) for number, value in enumerate(values, 1))


class Profile:
    """Profile([("cpu", "nanoseconds")]).add("main;f:12", 10, endpoint="/a").save(path)"""

    def __init__(self, types=(("cpu", "nanoseconds"),), time=0, duration=0, period_type=None, period=0):
        self.strings = {b"": 0}
        self.ids = {}
        self.body = b"".join(field(1, message(*map(self.string, pair))) for pair in types)
        self.body += field(9, time) + field(10, duration) + field(12, period)
        self.body += field(11, message(*map(self.string, period_type or types[-1])))

    def string(self, text):
        return self.strings.setdefault(text.encode() if isinstance(text, str) else text, len(self.strings))

    def set(self, number, text):
        """A string field of the profile, such as 7 for drop_frames."""
        self.body += field(number, self.string(text))
        return self

    def _entry(self, number, content):
        known = self.ids.setdefault(number, {})
        if content not in known:
            known[content] = len(known) + 1
            self.body += field(number, field(1, known[content]) + content)
        return known[content]

    def mapping(self, file, start, limit, offset=0, build_id=""):
        values = (start, limit, offset, self.string(file), self.string(build_id))
        return self._entry(3, b"".join(field(number, value) for number, value in enumerate(values, 2)))

    def function(self, name, file="", start_line=0, system_name=None):
        values = (self.string(name), self.string(name if system_name is None else system_name), self.string(file))
        return self._entry(5, b"".join(field(number, value) for number, value in enumerate((*values, start_line), 2)))

    def location(self, lines, address=0, mapping=0):
        """`lines` holds (function id, line) or (function id, line, column), innermost first."""
        content = field(2, mapping) + field(3, address) + b"".join(field(4, message(*line)) for line in lines)
        return self._entry(4, content)

    def _parse_location(self, text, file):
        frames = [frame.partition(":") for frame in reversed(text.split("+"))]
        return self.location([(self.function(name, file), int(line or 0)) for name, _, line in frames])

    def _label(self, key, value):
        if isinstance(value, (str, bytes)):
            return message(self.string(key), self.string(value))
        number, unit = value if isinstance(value, tuple) else (value, "")
        return message(self.string(key), 0, number, self.string(unit))

    def add(self, stack, *values, file="", **labels):
        """The stack reads root first: location ids, or "main:3;f:7+inlined:9". A label is a text, a number,
        (number, unit), or a list of those."""
        if isinstance(stack, str):
            stack = [self._parse_location(text, file) for text in stack.split(";") if text]
        content = field(1, b"".join(map(varint, reversed(stack)))) + field(2, b"".join(map(varint, values)))
        for key, given in labels.items():
            for value in given if isinstance(given, list) else [given]:
                content += field(3, self._label(key, value))
        self.body += field(2, content)
        return self

    def bytes(self):
        return self.body + b"".join(field(6, text) for text in self.strings)

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(self.bytes(), mtime=0))
        return path
