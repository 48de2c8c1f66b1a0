"""The mistakes that newcomers make. Each answer must say what to do next."""

import pytest

from harness import Profdb
from pprof_writer import Profile


@pytest.fixture
def shop(profdb, tmp_path):
    """The file cpu.pb.gz, also stored as the service shop."""
    Profile().add("main:1;main.(*Cart).total:2", 10, file="a.go").save(tmp_path / "cpu.pb.gz")
    profdb.run("ingest", "cpu.pb.gz", "--label", "service_name=shop")
    return profdb


@pytest.mark.parametrize("words, advice", [
    ("version", "did you mean '--version'?"),
    ("top shop -n 3", "did you mean --nodecount?"),
    ("top shop --limit 3", "did you mean --nodecount?"),
    ("ls -n 3", "did you mean --limit?"),
    ("top shop --lines", "did you mean --granularity?"),
    ("top shop --since -1h", "did you mean --from?"),
    ("serve --port 1", "did you mean --listen?"),
    ("status --limit 3", "'profdb help status' lists the options"),
], ids=lambda text: text[:24])
def test_wrong_usage(profdb, words, advice):
    assert advice in profdb.error(*words.split(), status=2)


def test_a_name_that_is_no_pattern(shop):
    assert r"between \Q and \E" in shop.error("peek", "main.(*Cart).total", "shop", status=2)
    assert "| main.(*Cart).total" in shop.text("peek", r"\Qmain.(*Cart).total\E", "shop")


def test_no_daemon(tmp_path):
    assert "start it with `profdb serve`" in Profdb(tmp_path, "--server", "unix:absent.sock").error("ls")


def test_ranks_of_a_run_without_them(shop):
    assert ".metric-db" in shop.error("scopes", "shop", "--stats", "rank")
    assert ".metric-db" not in shop.error("scopes", "shop", "--stats", "pod")


def test_a_note_is_said_once(shop, tmp_path):
    Profile([("delay", "nanoseconds")]).add("main", 1).save(tmp_path / "wait.pb.gz")
    shop.run("ingest", "wait.pb.gz", "--label", "service_name=shop")
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "a.go").write_text("one\ntwo\n")
    shop.run("sources", "add", "src", "shop")
    done = shop.run("list", "total", "shop", "--diff-base", "shop")
    assert b", then " in done.stdout and done.stderr.count(b"one of several kinds") == 1
