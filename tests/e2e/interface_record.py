"""Reads and writes tests/interface.txt. A section is a set of facts, and a fact is (subject, aspect, word)."""

import itertools
import textwrap

from harness import ROOT

PATH = ROOT / "tests" / "interface.txt"


def read():
    """The comment at the top, and the facts by section."""
    comment, sections = [], {}
    facts, subject, aspect = set(), None, None
    for line in filter(None, PATH.read_text().splitlines()):
        if line.startswith("#"):
            comment.append(line)
        elif line.startswith("["):
            facts = sections.setdefault(line.strip("[]"), set())
        elif not line.startswith(" "):
            subject = line
        else:
            if not line.startswith(" " * 8):
                aspect, line = line.strip().split(": ", 1)
            facts.update((subject, aspect, word) for word in line.split())
    return comment, sections


def add(section, facts):
    lines, sections = read()
    sections.setdefault(section, set()).update(facts)
    for name, known in sections.items():
        lines += ["", f"[{name}]"]
        for subject, own in itertools.groupby(sorted(known), lambda fact: fact[0]):
            lines += ["", subject]
            for aspect, alike in itertools.groupby(own, lambda fact: fact[1]):
                lines += textwrap.wrap(" ".join(fact[2] for fact in alike), 120, initial_indent=f"    {aspect}: ",
                                       subsequent_indent=" " * 8, break_on_hyphens=False, break_long_words=False)
    PATH.write_text("\n".join(lines) + "\n")
