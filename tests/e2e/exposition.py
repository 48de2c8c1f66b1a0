"""A strict reader of Prometheus's text format, with the naming rules that its linter adds."""

import re

NAME = r"[a-zA-Z_][a-zA-Z0-9_]*"
LABEL = rf'({NAME})="((?:[^"\\\n]|\\["\\n])*)"'
SAMPLE = re.compile(rf"(?P<name>{NAME})(?:\{{(?P<labels>{LABEL}(?:,{LABEL})*)\}})? (?P<value>-?\d+(\.\d+)?(e[-+]\d+)?)")
SUFFIXES = {"counter": [""], "gauge": [""], "histogram": ["_bucket", "_sum", "_count"]}


def unescape(text):
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text)


class Metrics:
    """The daemon's /metrics, checked. metrics.total("queue_depth", lane="writes") adds the samples that fit."""

    def __init__(self, daemon):
        status, headers, body = daemon.request("GET", "/metrics")
        assert (status, headers["Content-Type"]) == (200, "text/plain; version=0.0.4; charset=utf-8")
        self.text = body.decode("utf-8")
        self.types = {}
        self.samples = {}
        before, *families = re.split(r"^# HELP ", self.text, flags=re.MULTILINE)
        assert before == ""
        for family in families:
            self._read_family(family)

    def _read_family(self, text):
        heading = re.match(rf"(profdb_{NAME}) [^\n\\]+\n# TYPE \1 (\w+)\n", text)
        assert heading and text.endswith("\n"), text
        family, kind = heading.groups()
        assert family not in self.types and family.endswith("_total") == (kind == "counter"), family
        self.types[family] = kind
        for line in text[heading.end():].split("\n")[:-1]:
            sample = SAMPLE.fullmatch(line)
            assert sample and sample["name"] in [family + suffix for suffix in SUFFIXES[kind]], line
            pairs = [(name, unescape(value)) for name, value in re.findall(LABEL, sample["labels"] or "")]
            key = sample["name"], frozenset(pairs)
            assert len(dict(pairs)) == len(pairs) and key not in self.samples, line
            self.samples[key] = float(sample["value"])
        if kind == "histogram":
            self._check_histogram(family)

    def _check_histogram(self, family):
        for labels, count in self.find(f"{family}_count"):
            buckets = [(float(own["le"]), value) for own, value in self.find(f"{family}_bucket", **labels)]
            for column in zip(*buckets):
                assert list(column) == sorted(column)
            assert buckets[-1] == (float("inf"), count)
            assert len(self.find(f"{family}_sum", **labels)) == 1

    def find(self, whole_name, **labels):
        return [(dict(pairs), value) for (name, pairs), value in self.samples.items()
                if name == whole_name and pairs >= set(labels.items())]

    def total(self, name, **labels):
        found = self.find(f"profdb_{name}", **labels)
        assert found, f"no {name} with {labels}"
        return sum(value for _, value in found)
