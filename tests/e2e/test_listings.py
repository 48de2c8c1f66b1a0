"""`list` and `weblist`: their values, how they find source, stored sources, and builds that differ."""

import os
from html.parser import HTMLParser

import pytest

from harness import FIXTURES, Daemon, corpus, count, go_pprof
from pprof_writer import Profile

SHOP = FIXTURES / "pprof"
DAY = 86400 * 10**9


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def numbered(word, count=40):
    return "".join(f"{word} {number}\n" for number in range(1, count + 1))


def naming(folder, file, name="p.pb.gz", line=3, start=1, value=10, time=0):
    """A profile with one sample, in the function f of this file."""
    profile = Profile(time=time)
    return profile.add([profile.location([(profile.function("f", file, start), line)])], value).save(folder / name)


def costs(routine):
    return {line["line"]: (line["flat"], line["cum"]) for line in routine["lines"] if line["flat"] or line["cum"]}


def shown(profdb, *arguments, **options):
    """The text of f's line that has samples."""
    [routine] = profdb.json("list", "^f$", *arguments, **options)["routines"]
    return next(line["text"] for line in routine["lines"] if line["flat"])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.classes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.classes += dict(attrs).get("class", "").split()

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("command", ["list", "weblist"])
def test_recursion_counts_a_sample_once(profdb, tmp_path, command):
    path = Profile().add("fib:13;fib:13;fib:14;fib:11", 10, file="fib.c").save(tmp_path / "p.pb.gz")
    write(tmp_path / "fib.c", numbered("fib"))
    [routine] = profdb.json(command, "fib", path)["routines"]
    assert (routine["flat"], routine["cum"]) == (10, 10)
    assert costs(routine) == {11: (10, 10), 13: (0, 10), 14: (0, 10)}
    assert [line["line"] for line in routine["lines"]] == list(range(6, 20))


def test_deep_recursion(profdb, tmp_path):
    profile = Profile()
    path = profile.add([profile.location([(profile.function("f", "f.c"), 3)])] * 50000, 7).save(tmp_path / "p.pb.gz")
    assert costs(profdb.json("list", "f", path)["routines"][0]) == {3: (7, 7)}


@pytest.mark.parametrize("options", [[], ["-noinlines"], ["-unit=us", "-divide_by=2"], ["-focus=mix"],
                                     [f"-diff_base={SHOP}/shop-cpu-b.pb.gz"]], ids=str)
def test_text_equals_pprofs(profdb, options):
    words = ["-list=main.(checksum|step|mix)$|strconv", f"-source_path={SHOP}/src", *options, SHOP / "shop-cpu-a.pb.gz"]
    assert profdb.run("pprof", *words).stdout == go_pprof(*words)


def test_functions_without_source(profdb, tmp_path):
    path = Profile().add("f:3", 10).save(tmp_path / "p.pb.gz")
    assert profdb.text("list", "f", path) == "Total: 10ns\nNo source information for f\n"
    assert "no matches found for regexp: g" in profdb.error("list", "g", path)
    done = profdb.run("list", "f", naming(tmp_path, "/gone/f.c"))
    assert done.stdout.endswith(b" Error: open /gone/f.c: no such file or directory\n")
    assert b"--source-path" in done.stderr and b"sources add" in done.stderr


def test_weblist_blocks_margins_and_inlined_calls(profdb, tmp_path):
    profile = Profile().add("f:10+g:90+h:95", 4, file="f.c").add("f:12", 2, file="f.c").add("f:40", 1, file="f.c")
    path = profile.add("e:45", 8, file="f.c").save(tmp_path / "p.pb.gz")
    write(tmp_path / "f.c", numbered("code", 100))
    blocks = profdb.json("weblist", "^[ef]$", path)["routines"]
    assert [(b["name"], b["lines"][0]["line"], b["lines"][-1]["line"], b["flat"]) for b in blocks] == [
        ("f", 5, 17, 6), ("f", 35, 42, 1), ("e", 43, 50, 8)]
    [instruction] = blocks[0]["lines"][5]["instructions"]
    assert instruction["synthetic"] and [call["line"] for call in instruction["inlined"]] == [90, 95]

    page = Page(profdb.text("weblist", "^f$", path))
    assert [page.classes.count(name) for name in ("livesrc", "deadsrc", "nop")] == [1, 2, 21]
    assert "    code 90".ljust(81) + "f.c:90" in page.text and "        code 95".ljust(81) + "f.c:95" in page.text


def test_weblist_of_unknown_lines_and_of_means(profdb, tmp_path):
    profile = Profile([("n", "count"), ("delay", "nanoseconds")])
    path = profile.add("f", 2, 10, file="a.c").add("g:7", 3, 30, file="b.c").save(tmp_path / "p.pb.gz")
    text = Page(profdb.text("weblist", r"\.c$", path)).text
    assert "<instructions with unknown line numbers>" in text and "???" in text
    assert [b["flat"] for b in profdb.json("weblist", ".", path, "--mean")["routines"]] == [5, 10]


def test_weblist_keeps_functions_without_files_apart(profdb, tmp_path):
    path = Profile().add("f;g", 3).add("f", 1).save(tmp_path / "p.pb.gz")
    assert [(b["name"], b["flat"], b["cum"]) for b in profdb.json("weblist", ".", path)["routines"]] == [
        ("f", 1, 4), ("g", 3, 3)]


def test_hostile_names_and_source_stay_text(profdb, tmp_path):
    hostile = b'f"</pre><script>alert(1)</script>\\\x1b[2J\xff'
    write(tmp_path / 'a"<img>.c', hostile + b"\x00\n")
    profile = Profile()
    function = profile.function(hostile + b"\nx", 'a"<img>.c', 1, system_name="other")
    path = profile.add([profile.location([(function, 1), (function, 1)])], 1).save(tmp_path / "p.pb.gz")
    text = profdb.text("list", "f", path)
    assert "\x1b" not in text and text.count("<script>alert(1)</script>\\\\x1b[2J\\xff") == 2
    page = Page(profdb.text("weblist", "f|<script>", path))
    assert not page.tags & {"script", "img", "pre"} and "<script>alert(1)" in page.text and "\x1b" not in page.text
    assert profdb.json("list", "f", path)["routines"][0]["lines"][0]["text"].endswith("\x1b[2J\ufffd\x00")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_crlf_and_byte_order_marks(profdb, tmp_path, encoding):
    write(tmp_path / "f.c", numbered("é").replace("\n", "\r\n").encode(encoding))
    assert shown(profdb, naming(tmp_path, "f.c", line=1)) == "é 1"


@pytest.mark.parametrize("name, place", [
    ("/go/src/s.c", "s.c"),
    ("/go/src/pkg/s.c", "pkg/s.c"),
    ("/build/pkg/s.c", "deep/down/pkg/s.c"),
    ("C:\\work\\pkg\\s.c", "pkg/s.c"),
    ("github.com/Big/lib@v1.2.0/S.go", "github.com/!big/lib@v1.2.0/S.go"),
    ("/home/ci/go/pkg/mod/github.com/!big/lib@v1.2.0/s.c", "vendor/github.com/Big/lib/s.c"),
])
def test_longest_suffix_on_disk_and_stored(profdb, tmp_path, name, place):
    write(tmp_path / "tree" / "s.c", numbered("namesake"))
    write(tmp_path / "tree" / place, numbered("wanted"))
    path = naming(tmp_path, name)
    assert shown(profdb, path, "--source-path", ".", cwd=tmp_path / "tree") == "wanted 3"
    profdb.run("ingest", path)
    profdb.run("sources", "add", "tree", "p")
    assert shown(profdb, "p") == "wanted 3"


@pytest.mark.parametrize("way", ["profdb", "daemon"])
def test_a_misspelt_folder_or_service_is_pointed_out(request, tmp_path, way):
    profdb = request.getfixturevalue(way)
    write(tmp_path / "tree" / "f.c", numbered("kept"))
    profdb.run("ingest", naming(tmp_path, "/ci/f.c"))
    assert b"there is no folder tre\n" in profdb.run("list", "f", "p", "--source-path", "tre").stderr
    assert b"no stored profile matches q yet" in profdb.run("sources", "add", "tree", "q").stderr
    assert not profdb.run("sources", "add", "tree", "p").stderr


def test_module_cache_of_the_environment(profdb, tmp_path):
    write(tmp_path / "mod/github.com/!big/lib@v1.2.0/x/s.go", numbered("cached"))
    cache = {"GOMODCACHE": str(tmp_path / "mod")}
    assert shown(profdb, naming(tmp_path, "github.com/Big/lib@v1.2.0/x/s.go"), env=cache) == "cached 3"
    assert shown(profdb, naming(tmp_path, "github.com/Big/lib@v1.3.0/x/s.go"), "--source-path", "mod", env=cache) == ""


def test_equal_fits_are_named_and_poor_ones_refused(profdb, tmp_path):
    write(tmp_path / "a/s.c", numbered("a"))
    write(tmp_path / "b/s.c", numbered("b"))
    done = profdb.run("list", "f", naming(tmp_path, "/go/src/s.c"), "--source-path", "a:b")
    assert b"a/s.c and b/s.c fit equally" in done.stderr and b":a 3" in done.stdout
    done = profdb.run("list", "f", "p.pb.gz", "--source-path", ".")
    assert b"./a/s.c, ./b/s.c fit its name equally" in done.stderr and b"Error" in done.stdout
    assert shown(profdb, naming(tmp_path, "/go/src/s.c", line=900), "--source-path", "a") == ""


def test_devices_pipes_and_huge_files_are_refused(profdb, tmp_path):
    os.mkfifo(tmp_path / "pipe.c")
    os.truncate(write(tmp_path / "huge.c", ""), 1 << 36)
    for file, problem in [("/dev/zero", "not a regular"), ("pipe.c", "not a regular"), ("huge.c", "too large")]:
        for command in ("list", "weblist"):
            assert problem in profdb.json(command, "f", naming(tmp_path, file))["routines"][0]["error"]


def test_the_daemon_shows_only_its_store_and_roots(tmp_path):
    secret = write(tmp_path / "rooted-not" / "secret.c", numbered("secret"))
    write(tmp_path / "rooted" / "open.c", numbered("public"))
    (tmp_path / "rooted" / "link.c").symlink_to(secret)
    (tmp_path / "rooted" / "door").symlink_to(secret.parent)
    files = ["/src/open.c", str(secret), "../rooted-not/secret.c", "rooted-not/secret.c", "link.c", "door/secret.c"]
    profile = Profile()
    for file in files:
        profile.add("f:3", 1, file=file)
    with Daemon(tmp_path, "--source-root", tmp_path / "rooted") as daemon:
        daemon.run("ingest", profile.save(tmp_path / "p.pb.gz"))
        for command in ("list", "weblist"):
            for extra in ({}, {"source-names": str(secret.parent)}):
                status, _, body = daemon.request("GET", f"/api/v1/{command}", {"re": "f", "source": "p", **extra})
                assert status == 200 and b"public 3" in body and b"secret 3" not in body
        assert daemon.request("GET", "/api/v1/list", {"re": "f", "source": "p", "source-path": "/"})[0] == 403
        assert daemon.request("POST", "/api/v1/sources/add", {"dir": secret.parent, "selector": "p"})[0] >= 400


@pytest.mark.parametrize("command", [["list"], ["list", "--json"], ["weblist"]], ids=" ".join)
def test_same_bytes_from_a_file_the_database_and_the_daemon(profdb, daemon, command):
    path = SHOP / "shop-cpu-a.pb.gz"
    daemon.run("ingest", path, "--label", "service_name=shop")
    words = [*command, "main|runtime.main", "--source-path", SHOP / "src" / "example.com"]
    expected = profdb.run(*words, path)
    assert b"func checksum" in expected.stdout
    for program in (profdb, daemon):
        done = program.run(*words, "shop")
        assert (done.stdout, done.stderr) == (expected.stdout, expected.stderr)


def add_release(profdb, folder, version, value, text=None, start=1):
    path = naming(folder, "/ci/app/f.c", f"{version}.pb.gz", start + 2, start, value, time=version * DAY)
    profdb.run("ingest", path, "--label", "service_name=app", "--label", f"version={version}")
    if text:
        write(folder / "app" / "f.c", text)
        profdb.run("sources", "add", "app", f'app{{version="{version}"}}')
    return path


@pytest.mark.parametrize("way", ["profdb", "daemon"])
def test_each_release_lists_with_its_own_text(request, tmp_path, way):
    profdb = request.getfixturevalue(way)
    add_release(profdb, tmp_path, 3, 4, numbered("new"))
    add_release(profdb, tmp_path, 1, 1, numbered("old"))
    add_release(profdb, tmp_path, 2, 2, numbered("new").replace("\n", "\r\n"))
    write(tmp_path / "app" / "f.c", numbered("moved on"))
    assert shown(profdb, 'app{version="1"}', "--source-path", "app") == "old 3"
    assert profdb.run("list", "f", 'app{version!="1"}').stderr == b""
    for command in ("list", "weblist"):
        answer = profdb.json(command, "f", "app")
        assert (answer["total"], costs(answer["routines"][0])) == (6, {3: (6, 6)})
        assert "2 of 3 profiles" in answer["note"]
    done = profdb.run("list", "f", 'app{version="3"}', "--base", 'app{version="1"}')
    assert b"4ns      3:new 3" in done.stdout and b"not subtracted" in done.stderr
    paired = profdb.text("list", "f", 'app{version="3"}', "--diff-base", 'app{version="1"}')
    rows = [line.split() for line in paired.splitlines()]
    assert ["1ns", "1ns", ".", ".", "3", "-", "old", "3"] in rows
    assert [".", ".", "4ns", "4ns", "3", "+", "new", "3"] in rows


def test_builds_without_stored_source_are_told_apart_by_where_functions_start(profdb, tmp_path):
    paths = [add_release(profdb, tmp_path, 2, 2, start=11), add_release(profdb, tmp_path, 1, 1, start=5)]
    profdb.run("ingest", *paths, "--label", "service_name=unlabelled")
    for sources in (["app"], ["unlabelled"], paths):
        answer = profdb.json("list", "f", *sources)
        assert costs(answer["routines"][0]) == {13: (2, 2)} and "newest" in answer["note"]


def test_namesakes_within_one_build_are_not_taken_for_two_builds(profdb, tmp_path):
    profile = Profile()
    for start in (5, 20):
        profile.add([profile.location([(profile.function("f", "f.py", start), start + 1)])], 1)
    answer = profdb.json("list", "f", profile.save(tmp_path / "both.pb.gz"), naming(tmp_path, "f.py", line=6, start=5))
    assert costs(answer["routines"][0]) == {6: (11, 11), 21: (1, 1)} and "note" not in answer


EXPERIMENT = """<?xml version="1.0"?>
<HPCToolkitExperiment version="2.0"><Header n="app"/><SecCallPathProfile i="0" n="app"><SecHeader>
<MetricTable><Metric i="0" n="cycles (I)" v="final" t="inclusive" partner="1" show="1"/>
<Metric i="1" n="cycles (E)" v="final" t="exclusive" partner="0" show="1"/></MetricTable>
<LoadModuleTable><LoadModule i="1" n="/bin/app"/></LoadModuleTable>
<FileTable><File i="2" n="./src/ci/f.c"/></FileTable><ProcedureTable><Procedure i="3" n="f"/></ProcedureTable>
</SecHeader><SecCallPathProfileData><M n="0" v="{0}"/><PF i="2" s="4" l="1" lm="1" f="2" n="3"><M n="0" v="{0}"/>
<S i="3" s="5" l="3"><M n="0" v="{0}"/><M n="1" v="{0}"/></S></PF></SecCallPathProfileData></SecCallPathProfile>
</HPCToolkitExperiment>
"""


def test_source_that_comes_inside_a_profile(profdb, daemon, tmp_path):
    for day, word in enumerate(["old", "new", "new"], 1):
        write(tmp_path / f"run{day}" / "experiment.xml", EXPERIMENT.format(day))
        write(tmp_path / f"run{day}" / "src" / "ci" / "f.c", numbered(word))
        assert shown(profdb, f"./run{day}/") == f"{word} 3"
        daemon.run("ingest", f"run{day}", "--time", f"2026-01-0{day}")
    assert shown(daemon, "@1") == "old 3"
    answer = daemon.json("list", "f", "app")
    assert costs(answer["routines"][0]) == {3: (5, 5)} and shown(profdb, "app") == "new 3"
    daemon.run("rm", "@1")
    assert count(profdb.folder, "contents") == 1
    profdb.run("verify")


def test_the_recorded_fleet(profdb):
    fleet = corpus("fleet")
    for version in ("1.0.0", "1.1.0", "1.2.0"):
        labels = ["--label", "service_name=shop", "--label", f"version={version}"]
        profdb.run("ingest", *fleet.glob(f"{version}/host-*"), *labels)
    assert profdb.json("list", "auditDigest", "shop")["routines"][0]["cum"] == 1476000000 + 2248000000
    for version in ("1.0.0", "1.1.0", "1.2.0"):
        profdb.run("sources", "add", fleet / version / "src", f'shop{{version="{version}"}}')
    answer = profdb.json("list", "auditDigest", "shop")
    assert (answer["total"], answer["routines"][0]["cum"]) == (82080000000, 2248000000)
    assert 'version="1.2.0"' in answer["note"] and "1600" in str(answer["routines"])


@pytest.mark.parametrize("way", ["profdb", "daemon"])
def test_sources_add_ls_and_rm(request, tmp_path, way):
    profdb = request.getfixturevalue(way)
    for name, text in [("f.c", numbered("kept")), ("lib/copy.c", numbered("kept")), ("empty.c", ""), (".env", "KEY=1"),
                       ("a.o", b"\xff\xfe\0"), (".git/config", "x")]:
        write(tmp_path / "tree" / name, text)
    (tmp_path / "tree" / "out.c").symlink_to(write(tmp_path / "outside.c", "x"))
    os.mkfifo(tmp_path / "tree" / "pipe")
    assert profdb.json("sources", "add", "tree/", "p") == {
        "id": 1, "selector": "p", "files": 3, "skipped": 4, "duplicate": False}
    assert profdb.json("sources", "add", ".", "p", cwd=tmp_path / "tree")["duplicate"]
    profdb.run("sources", "add", "tree", '{service_name=~"p|q"}')
    assert "select" in profdb.error("sources", "add", "tree", "@1", status=2)
    assert "absent" in profdb.error("sources", "add", "absent", "p")
    assert [row["files"] for row in profdb.json("sources", "ls")["sources"]] == [3, 3]
    assert count(profdb.folder, "contents") == 2

    profdb.run("ingest", naming(tmp_path, "/ci/f.c"))
    assert profdb.json("sources", "rm", '{service_name="p"}') == {"removed": 1, "ids": [1]}
    assert shown(profdb, "p") == "kept 3"
    assert "sources ls" in profdb.error("sources", "rm", "2", "7")
    profdb.run("sources", "rm", "2")
    assert shown(profdb, "p") == ""
    assert count(profdb.folder, "content_chunks") == 0
