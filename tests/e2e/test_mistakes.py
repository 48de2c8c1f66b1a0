"""The mistakes that newcomers make. Each answer must say what to do next."""

import pytest

from harness import PROGRAM, Profdb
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
    ("list main", "list needs its SOURCE argument, as in: profdb list "),
    ("flame shop -o flame.png", "flame cannot write png"),
    ("top shop -o cpu.pb.gz", "top cannot write pprof"),
    ("status --limit 3", "'profdb help status' lists the options"),
], ids=lambda text: text[:24])
def test_wrong_usage(profdb, words, advice):
    assert advice in profdb.error(*words.split(), status=2)


@pytest.mark.parametrize("words, advice", [
    ("list shop main", "the order is `list RE SOURCE`"),
    ("peek cpu.pb.gz main.main", "the order is `peek RE SOURCE`"),
    ("history @1 main", "the order is `history FUNCTION SOURCE`"),
    ('breakdown shop{a="b"} host', "the order is `breakdown LABEL[,LABEL] SOURCE`"),
    ("ir search {} Div", "the order is `ir search RE SOURCE`"),
    ("list . shoop", "profdb: nothing matches shoop: the services are: shop"),
    ("list main shoop", "profdb: nothing matches shoop: the services are: shop"),
    ("top shop version=2", "version=2 is taken for a service (a label is selected as in"),
    ("top 1", "write @1"),
    ("top run", "write ./run"),
    ("ir ls run", "write ./run"),
    ("top absent.pb.gz", "there is no such file"),
    ("list totl shop", "`profdb top` shows the names\n"),
    ("peek total(int) shop", r"`profdb top` shows the names, and between \Q and \E"),
], ids=lambda text: text[:24])
def test_nothing_is_found(shop, tmp_path, words, advice):
    (tmp_path / "run").mkdir()
    assert advice in shop.error(*words.split())


def test_swapped_arguments_before_there_is_a_database(profdb, tmp_path):
    Profile().add("main", 1).save(tmp_path / "cpu.pb.gz")
    assert "the order is `list RE SOURCE`" in profdb.error("list", "cpu.pb.gz", "main")


def test_a_program_in_place_of_a_profile(shop):
    assert "--binary FILE" in shop.error("top", PROGRAM, "cpu.pb.gz")
    assert "binaries add" in shop.error("ingest", PROGRAM)


def test_a_named_format_beats_the_ending(shop, tmp_path):
    shop.run("flame", "shop", "--format", "svg", "-o", "flame.png")
    assert b"<svg" in (tmp_path / "flame.png").read_bytes()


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


def test_help_gives_source_one_meaning(profdb):
    assert "stored dumps" in profdb.text("help", "ir", "ls")
    assert "stored profile" not in profdb.text("help", "ir", "ls") and "stored profile" in profdb.text("help", "top")
