"""Sound inputs for each fuzz target, in the form that tests/fuzz/targets/ describes.

As a program, it writes them to FOLDER/TARGET/."""

import base64
import gzip
import io
import json
import sys
import tarfile
import tempfile
from pathlib import Path

import bgv_writer as bgv
import hpctoolkit_writer as hpc
import jfr_writer as jfr
import nps_writer as nps
from agents import multipart
from harness import FIXTURES
from pprof_writer import Profile, field, message
from test_agents import OTLP, PUSH, cpu, otlp_binary, otlp_json, push_series
from test_ingest_pprof import LEGACY

DIVIDER = b"\n-8<-\n"
JSON = "application/json"
QUERIER = "/querier.v1.QuerierService/"


def fixtures(*names):
    contents = [(FIXTURES / name).read_bytes() for name in names]
    return [gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content for content in contents]


def request(target, media_type, body=b""):
    return f"{target}\n{media_type}\n".encode() + (body.encode() if isinstance(body, str) else body)


def form_data(query, **parts):
    form = multipart(**parts)
    return request(f"/ingest?{query}", form["headers"]["Content-Type"], form["body"])


def pprof_seeds():
    rich = Profile([("alloc_space", "bytes"), ("inuse_space", "bytes")], time=10**18, period=4).set(7, "f").set(13, "c")
    place = rich.location([(rich.function("_Z1fv", "a.cc", 3), 4, 2)], 0x1010, rich.mapping("/a", 4096, 8192, 0, "ab"))
    rich.add([place], 5, -2, size=(8, "bytes"), tag=["a", "b"]).add("main:3;f:7+g:9", 1, 1)
    return [cpu(1), rich.bytes(), gzip.compress(cpu(1)),
            *fixtures("pprof/shop-goroutine.pb.gz", "pprof/shop-block.pb.gz")]


def stacks_seeds():
    return [*fixtures("readers/app.folded", "readers/app.perf"), b"a;b 1.5 2\r\n# c\r\nd;e_[k] 3 4\r\n",
            "a;\U0001f525 2\n".encode("utf-16"), gzip.compress(b"a;b 1\n") * 2,
            b"  app 7 [001] 1.5: 250 cpu-clock:  ff10 f+0x1 (/bin/app)\n" * 2]


def json_seeds():
    leaf = {"functionName": "f\0", "id": 2, "url": "a.js", "lineNumber": 3, "hitCount": 2, "children": []}
    old = {"head": {"functionName": "(root)", "id": 1, "children": [leaf]}, "startTime": 1, "endTime": 2.5}
    return [*fixtures("readers/app.cpuprofile", "readers/app.speedscope.json"), json.dumps(old).encode(),
            json.dumps({**old, "samples": [2, 2], "timestamps": [10, 15, 35]}).encode()]


def recording():
    fields = jfr.SAMPLE + "contextId:long"
    chunk = jfr.Chunk(types={**jfr.TYPES, "jdk.ExecutionSample": fields})
    chunk.setting("jdk.ExecutionSample", "period", "1 ms")
    return chunk.sample(chunk.stack(("a/B", "f", "(I)V", 3)), chunk.thread("main"), extra=jfr.var(1)).bytes()


JFR_LABELS = field(1, message(1, field(1, message(1, 2)))) + field(2, message(1, b"k")) + field(2, message(2, b"v"))


def nps_seeds():
    body = nps.body([("main", nps.EXAMPLE), ("é\0", [(0, "a.B.f([ILa/C;)V", 1, 2, 3)])])
    settings = b"#c\nprofiler.settings.profiling.type=8\na\\u0041 : b\\\n c\n"
    return [body, nps.container(body, settings=settings, comment="x")]


def hpctoolkit_seeds():
    def folder(write, **options):
        with tempfile.TemporaryDirectory() as name:
            write(Path(name), hpc.example(), **options)
            return DIVIDER.join(path.name.encode() + b"\n" + path.read_bytes() for path in sorted(Path(name).iterdir()))

    return [folder(hpc.write_xml), folder(hpc.write_xml, threads=[(0, 0), (1, 0)]), folder(hpc.write_binary)]


def bgv_seeds():
    holder = bgv.Class("a.B")
    values = [True, 1, bgv.Long(2), 1.5, bgv.Float(2), [1, 2], ["a"], bgv.Field(holder, "x", "int"), bgv.halving(),
              bgv.Method(holder, "f", bgv.Signature(("I",), "V"), b"\0"), bgv.Mention(0, bgv.VALUE)]
    graph = bgv.Graph([bgv.Node(number, bgv.VALUE, {"v": value}) for number, value in enumerate(values)])
    dumps = [bgv.Dump(version).group("g").graph("a", bgv.halving()).close() for version in (1, 2, 3, 4, 5, 6, 8)]
    dumps += [bgv.compilation(), bgv.Dump().document(a=1).graph("%s %d", graph, holder, 2)]
    return [*(bytes(dump.data) for dump in dumps), gzip.compress(dumps[0].data)]


def agents_seeds():
    config = json.dumps({"cpu": {"cumulative": True, "display-name": "mutex_count"}}).encode()
    series = {"labels": [{"name": "a", "value": "b"}], "samples": [{"rawProfile": base64.b64encode(cpu(1)).decode()}]}
    return [request("/ingest?name=a.cpu%7Bk=v,span_id=1%7D&from=20261102&until=now&sampleRate=50", "", "a;b 2.5\n"),
            request("/ingest?name=a.alloc_space&format=lines", "", "a;b\nc\n"),
            request("/ingest?name=a&format=speedscope", "", *fixtures("readers/app.speedscope.json")),
            request("/ingest?name=a&format=pprof&spyName=dotnetspy", "", gzip.compress(cpu(1, profile_id="1"))),
            form_data("name=a&spyName=pyspy", profile=cpu(5), prev_profile=cpu(2), sample_type_config=config),
            form_data("name=a&format=jfr&from=1793613600", jfr=recording(), labels=JFR_LABELS),
            request(PUSH, "application/proto", push_series(cpu(1), "__name__=wall", "service_name=a")),
            request(PUSH, JSON, json.dumps({"series": [series]}))]


def archive(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue().rstrip(b"\0").ljust(1536 * len(members) + 1024, b"\0")


def requests_seeds():
    stacks = {"labelSelector": "{}", "start": "1", "maxNodes": 5,
              "format": "PROFILE_FORMAT_TREE", "spanSelector": ["a"]}
    timeline = {"groupBy": ["a"], "step": 1.5, "aggregation": 1, "stackTraceSelector": {"callSite": [{"name": "f"}]}}
    files = archive({".profdb/parameters": b"label=a%3Db", "d/é.folded": b"a;b 1"})
    return [request("/api/v1/top?source=a%7Bb=%22c%22%7D&focus=f.*&from=now-1h&tagfocus=size=1kb:2mb&nodecount=5", ""),
            request("/api/v1/history?format=json", "application/x-www-form-urlencoded", "function=f&source=a&step=1h"),
            request("/api/v1/scopes?source=a&view=flat&depth=3", "\tHost:[::1]:80\tOrigin:http://[::1]:80"),
            request("/api/v1/ls", "\tAuthorization:Basic dTpzZWNyZXQ=\tSec-Fetch-Site:none\tTransfer-Encoding:chunked"),
            request("/api/v1/ls", "\tAuthorization:Bearer secret"),
            request("/api/v1/profiles?label=a%3Db&time=2026-11-02&path-labels={v}/*", "", "a;b 1"),
            request("/api/v1/profiles", "application/x-tar", files),
            request("/api/v1/profiles", "", gzip.compress(files)),
            request(QUERIER + "Diff", JSON, json.dumps({"left": stacks, "right": None})),
            request(QUERIER + "SelectSeries", JSON, json.dumps(timeline)),
            request(QUERIER + "SelectSeries", "application/proto", message(b"a", b"{}", 1, 2, b"host"))]


EXPRESSIONS = {
    "selector": ['shop{a="b\\n\\x41\\u00e9", "c.d"!~`e.*`, host=~\'a|b\',}', "{}"],
    "source": ["#12", './run{1}/a.pb{b!="c"}'],
    "formula": ["sqrt($1 ^ 2) / max(@2, -${cpu}, 1e3) + #3 * (1 + 2)"],
    "glob": ["a*[!b-d]?{e,f}\\*"],
    "time": ["2026-11-02T10:00:00.5+01:00", "2026-11-02 10:00", "1793613600000", "now-1h30m", "-2d"],
    "duration": ["1h30m", "0.5s"],
    "size": ["1.5GiB", "4096"],
    "path": ["{version}/**/?pu*"],
    "endpoint": ["127.0.0.1:4040", "[::1]:80"],
    "rule": ["'shop{a=\"b\"}' --step=1h --metric cpu"],
    "targets": ['[{"targets": ["127.0.0.1:1", "http://u:p@localhost:2/a"], "labels": {"service_name": "a"}}]'],
    "words": ["top\n--json\n-o\nout\n--focus=f\n--\nshop", "pprof\n-top\n-cum\n-nodecount=3\n-sample_index\n1\nshop"],
    "name": ["_ZN3geo4GridIiE3sumEi", "a/b.(*C[go.shape.int]).f.func1", "java.util.Map$E.get(int)",
             "std::vector<a<b>>::operator<<(int) const"],
}


def seeds():
    return {
        "pprof": pprof_seeds(),
        "legacy": [*LEGACY.values(), *fixtures("pprof/geo.heap", "pprof/shop-mutex.txt", "pprof/shop-goroutine.txt")],
        "stacks": stacks_seeds(),
        "json": json_seeds(),
        "jfr": [*fixtures("readers/app.jfr"), recording() * 2, recording() + DIVIDER + JFR_LABELS],
        "nps": nps_seeds(),
        "hpctoolkit": hpctoolkit_seeds(),
        "bgv": bgv_seeds(),
        "agents": agents_seeds(),
        "otlp": [request(OTLP, JSON, otlp_json()),
                 *(request(OTLP, "application/x-protobuf", otlp_binary(is_old)) for is_old in (False, True))],
        "requests": requests_seeds(),
        "expressions": [f"{name}\n{text}".encode() for name, texts in EXPRESSIONS.items() for text in texts],
        "blocks": [bytes([kind, 0, 0, 0]) for kind in range(9)],
    }


def write(folder, inputs):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"seed-{number}" for number in range(len(inputs))]
    for path, content in zip(paths, inputs):
        path.write_bytes(content)
    return paths


if __name__ == "__main__":
    for target, contents in seeds().items():
        write(Path(sys.argv[1]) / target, contents)
