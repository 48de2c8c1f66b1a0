"""Corrects pprof's output where it is known to be wrong, so that the rest can be compared byte for byte."""

import re


def with_absolute_calls(callgrind):
    """pprof writes a call's target relative to the block before the caller's, which no reader expects."""
    def resolve(text, base):
        return base if text == "*" else int(text, 16) if text.startswith("0x") else (base + int(text)) % 2**64

    lines, previous, current = [], None, None
    for line in callgrind.split("\n"):
        if call := re.fullmatch(r"calls=0 (\S+) (\S+)", line):
            line = f"calls=0 {resolve(call[1], previous):#x} {call[2]}"
        elif block := re.fullmatch(r"(\*|0x\w+|[+-]\d+) -?\d+ -?\d+", line):
            previous, current = current, resolve(block[1], current)
        lines.append(line)
    return "\n".join(lines)
