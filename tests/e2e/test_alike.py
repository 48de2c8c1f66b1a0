"""Options, errors and answers mean the same from one command to the next."""

import pytest

from bgv_writer import compilation
from harness import FIXTURES
from offered import commands
from pprof_writer import Profile

REPORTS = [name for name, command in commands().items() if "diff-base" in [o["name"] for o in command["options"]]
           and name != "web"]
ARGUMENTS = {"re": "work", "label": "pod"}


@pytest.fixture
def cpu(tmp_path):
    return Profile().add("main;work", 30, pod="a", file="a.c").add("main;rest", 10).save(tmp_path / "cpu.pb.gz")


@pytest.mark.parametrize("report", REPORTS)
def test_every_report_takes_the_options_of_pprof(profdb, cpu, report):
    command = commands()[report]
    words = [report, *(ARGUMENTS.get(argument["parameter"], cpu) for argument in command["arguments"])]
    given = {"focus": "main", "ignore": "rest", "hide": "rest", "show-from": "main", "tagfocus": "a", "nodecount": 5,
             "trim": "false", "cum": "true", "flat": "false", "granularity": "lines", "source-path": ".",
             "symbolize": "none"}
    done = profdb.run(*words, *(f"--{name}={value}" for name, value in given.items()), status=report == "disasm")
    own = {option["name"] for option in command["options"]}
    idle = [line for line in done.stderr.decode().splitlines() if "has no effect" in line]
    assert sorted(idle) == sorted(f"profdb: --{name} has no effect on {report}" for name in given.keys() - own)


def test_an_option_without_effect_changes_nothing_and_pprof_does_not_mention_it(profdb, cpu):
    assert profdb.text("traces", cpu, "--nodecount", 1) == profdb.text("traces", cpu)
    assert profdb.run("pprof", "-traces", "-cum", "-nodecount=1", cpu).stderr == b""
    assert "nodecount" not in profdb.text("help", "traces") and "as-pprof" not in profdb.text("help", "top")


def test_flame_trims_by_the_options_of_other_reports(profdb, cpu):
    def frames(*options):
        return len(profdb.json("flame", cpu, *options)["top_down"]["name"])

    assert frames("--nodecount", 2) == frames("--nodecount", 0) - 1
    assert frames("--nodecount", 2, "--max-depth", 1, "--trim=false") == frames("--nodecount", 0) == 4


def test_a_metric_is_ambiguous_in_files_as_it_is_when_stored(profdb):
    files = [FIXTURES / "pprof" / name for name in ("shop-mutex.pb.gz", "shop-block.pb.gz")]
    profdb.run("ingest", *files)
    for sources in (files, ["shop"]):
        assert "--metric takes: block:delay, mutex:delay" in profdb.error("top", *sources, "--metric=delay", status=2)
        assert "several kinds" in profdb.error("top", *sources, status=2)
    assert profdb.json("pprof", "-top", *files)["total"] == sum(profdb.json("top", file)["total"] for file in files)


def test_ids_name_profiles_and_never_dumps(profdb, tmp_path, cpu):
    """Each is numbered from 1, so a dump's number among `ids` would lead `rm` to another's profile."""
    profdb.run("ingest", cpu)
    answer = profdb.json("ingest", compilation().save(tmp_path / "a.bgv"), cpu, "--label", "run=2")
    assert (answer["stored"], answer["ids"], [dump["id"] for dump in answer["dumps"]]) == (2, [2], [1])


def test_ir_ls_has_a_range_for_its_profiles(profdb, tmp_path):
    dump = compilation().save(tmp_path / "a.bgv")
    for day, value in enumerate((1, 20, 300), 1):
        profile = Profile().add("shop.Cart.total", value).bytes()
        profdb.run("ingest", "-", "--time", f"2026-01-0{day}", "--label", "service_name=shop", stdin=profile)
    ranges = {("--profile-from", "2026-01-02"): 320, ("--profile-to", "2026-01-02"): 1, ("--profile-last", 1): 300}
    for window, total in ranges.items():
        assert profdb.json("ir", "ls", dump, "--profile", "shop", *window)["graphs"][0]["cum"] == total


def test_a_missing_binary_is_named_once(profdb):
    profdb.run("ingest", *(FIXTURES / "pprof" / f"shop-cpu-{run}.pb.gz" for run in "ab"))
    profdb.run("ingest", FIXTURES.parents[1] / "deploy" / "fleet" / "1.0.0" / "host-a")
    assert profdb.error("disasm", "main", "shop").count("no instructions for the binary shop") == 1
