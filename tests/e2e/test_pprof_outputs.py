"""`profdb pprof` against outputs that were recorded from `go tool pprof`, and its command line."""

import shutil
import sys

import pytest

from harness import CORPUS, FIXTURES, tool
from pprof_defects import with_absolute_calls
from pprof_writer import Profile

OURS = FIXTURES / "pprof"
CPU = OURS / "shop-cpu-a.pb.gz"

# pprof adds up a routine's lines, and so counts a recursive stack several times. top.txt has the true sums.
RECURSIVE_HEADERS = {
    "         0      420ms (flat, cum) 41.58% of Total": "         0      210ms (flat, cum) 20.79% of Total",
    "     420ms      1.41s (flat, cum) 139.60% of Total": "     420ms      510ms (flat, cum) 50.50% of Total",
}


def read_cases(folder):
    rows = (folder / "reports" / "cases.tsv").read_text().splitlines()[1:]
    return {name: (folder, arguments) for name, arguments in (row.split("\t") for row in rows)}


def recorded_cases():
    """Our own profiles, and those of the corpus if it is there."""
    if not (CORPUS / "pprof").exists():
        absent = pytest.param("", None, "", marks=pytest.mark.skip(reason="no corpus: ../shared/corpus/pprof"))
        return [absent, *(pytest.param(name, *case, id=name) for name, case in read_cases(OURS).items())]
    cases = {**read_cases(CORPUS / "pprof"), **read_cases(OURS)}
    return [pytest.param(name, *case, id=name) for name, case in cases.items()]


def recorded(name, folder=OURS):
    return (folder / "reports" / name).read_text()


@pytest.mark.parametrize("name, folder, arguments", recorded_cases())
def test_recorded_output(profdb, name, folder, arguments):
    expected = recorded(name, folder)
    if name.startswith("callgrind"):
        expected = with_absolute_calls(expected)
    if name in ("list-recursive.txt", "list-trim.txt"):
        expected = "\n".join(RECURSIVE_HEADERS.get(line, line) for line in expected.split("\n"))
    assert profdb.text("pprof", "-symbolize=none", *arguments.split(), cwd=folder) == expected


@pytest.mark.parametrize("words", [
    ["--top", "--cum", "--nodecount", "10", CPU],
    ["-text", "-nodecount=3", "-nodecount", "10", "-cum=1", "-tree=false", "-functions", "--", CPU],
    [CPU, "-top", "-cum=T", "-nodecount=10", "-focus=fib", "-focus=", "-sample_index", "cpu", "-intel_syntax"],
])
def test_spellings(profdb, words):
    assert profdb.text("pprof", *words) == recorded("top-cum.txt")


def test_shorthands_for_metrics(profdb):
    assert profdb.text("pprof", "-top", "-alloc_objects", OURS / "shop-heap.pb.gz") == recorded("top-index.txt")
    assert profdb.text("pprof", "-top", "-mean_delay", OURS / "shop-block.pb.gz") == recorded("top-mean.txt")


def test_a_bare_word_that_names_a_file_is_that_file(profdb, tmp_path):
    shutil.copy(CPU, tmp_path / "before")
    shutil.copy(OURS / "shop-cpu-b.pb.gz", tmp_path / "after")
    assert profdb.text("pprof", "-top", "-diff_base", "before", "after") == recorded("diff.txt")


def test_an_executable_before_the_profile_is_not_a_source(profdb):
    assert profdb.text("pprof", "-top", "-symbolize=none", sys.executable, CPU).endswith(
        recorded("top.txt").partition("\n")[2])


def test_output_goes_to_a_file(profdb, tmp_path):
    assert profdb.text("pprof", "-dot", "-output", "cpu.dot", CPU) == ""
    assert (tmp_path / "cpu.dot").read_text() == recorded("dot.txt")


@pytest.mark.parametrize("flag, start", [("-svg", b"<?xml"), ("-png", b"\x89PNG"), ("-pdf", b"%PDF")])
def test_images(profdb, flag, start):
    tool("dot")
    assert profdb.run("pprof", flag, "-nodecount=5", CPU).stdout.startswith(start)


def test_only_pprof_prints_local_time(profdb, tmp_path):
    path = Profile(time=86400 * 10**9).add("main", 1).save(tmp_path / "p.pb.gz")
    assert "Time: 1970-01-02 09:00:00 JST\n" in profdb.text("pprof", "-top", path, env={"TZ": "JST-9"})
    assert "Time: 1970-01-02 00:00:00 UTC\n" in profdb.text("top", path, env={"TZ": "JST-9"})


def test_stored_profiles_through_the_daemon(daemon):
    daemon.run("ingest", CPU, "--label", "service_name=shop")
    assert daemon.text("pprof", "-tree", "shop") == recorded("tree.txt")
    assert daemon.text("pprof", "-dot", "shop") == recorded("dot.txt")
    listing = daemon.text("pprof", "-list=main.(checksum|step|mix)$", "-source_path=src", "shop", cwd=OURS)
    assert listing == recorded("list.txt")


@pytest.mark.parametrize("words, message", [
    ([], "no interactive mode"),
    (["-http=:8080"], "profdb web"),
    (["-top", "-tree"], "-tree: conflicts with -top"),
    (["-top", "-lines", "-files"], "-files: conflicts with -lines"),
    (["-top", "-cum=maybe"], "-cum: need true or false"),
    (["-top", "-nodecuont=3"], "-nodecuont: no such flag"),
    (["-top", "-focus"], "-focus: needs a value"),
    (["-top", "-divide_by=0"], "above 0"),
])
def test_wrong_usage(profdb, words, message):
    assert message in profdb.error("pprof", CPU, *words, status=2)
