"""The manners of the command line: options, help, errors, output files, pipes and Ctrl-C."""

import fcntl
import http.server
import json
import os
import pty
import re
import signal
import stat
import subprocess
import threading
import time

import pytest

from harness import Daemon, Profdb, database_of, is_created, sqlite_only
from pprof_writer import Profile


def small_profile(value=30):
    return Profile(time=1_700_000_000 * 10**9).add("main;work", value).add("main;rest", 10)


@pytest.fixture
def cpu(tmp_path):
    return small_profile().save(tmp_path / "cpu.pb.gz")


@pytest.fixture
def wide(tmp_path):
    """Its traces overflow any pipe's buffer."""
    profile = Profile()
    for number in range(3000):
        profile.add(f"main;function_with_quite_a_long_name_{number}", 1)
    return profile.save(tmp_path / "wide.pb.gz")


def start(profdb, *arguments, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.Popen(profdb.command(*arguments), cwd=profdb.folder, env=profdb.environment(), **streams)


def test_version(profdb):
    assert re.fullmatch(r"profdb \d+\.\d+\.\d+\n", profdb.text("--version"))


def test_every_command_has_help_with_examples(profdb):
    overview = profdb.text("--help")
    reference = profdb.text("help", "--format", "markdown")
    commands = profdb.json("help")["commands"]
    assert {"top", "ingest", "serve", "help"} <= {command["name"] for command in commands}
    for command in commands:
        name = command["name"]
        page = profdb.text(*name.split(), "--help")
        assert page == profdb.text("help", *name.split())
        assert f"\n  {name} " in overview and f"### `profdb {name}" in reference
        assert command["examples"], name
        assert all(example in page for example in command["examples"])
        assert all(f"--{option['name']} " in page for option in command["options"])


@pytest.mark.parametrize("words, message", [
    ([], "no command given"),
    (["tpo"], "did you mean 'top'?"),
    (["help", "igest"], "did you mean 'ingest'?"),
    (["frobnicate"], "'profdb help' lists the commands"),
    (["sources"], "'sources' is followed by one of: add, ls, rm"),
    (["top", "x", "--focsu", "f"], "did you mean --focus?"),
    (["top", "x", "-cum"], "did you mean --cum?"),
    (["top", "x", "--jsno"], "did you mean --json?"),
    (["top", "x", "--zzzzzz"], "'profdb help top' lists the options"),
    (["--nodecount", "1", "top", "x"], "come after its name"),
    (["top", "x", "--focus"], "--focus needs a value: RE"),
    (["top", "x", "--nodecount", "many"], "nodecount"),
    (["top", "x", "--server", "unix:s"], "--db and --server exclude each other"),
    (["top", "x", "-o", ""], "the value is empty"),
    (["top"], "SOURCE"),
])
def test_wrong_usage(profdb, words, message):
    done = profdb.run(*words, status=2)
    assert message in done.stderr.decode() and done.stdout == b""


def test_errors_are_escaped_or_json(profdb):
    assert "\x1b" not in profdb.error("\x1b[2Jtop", status=2)
    assert json.loads(profdb.error("top", "--nope", "--json", status=2))["code"] == "invalid_argument"
    missing = json.loads(profdb.error("--json", "top", "./missing.pb"))
    assert missing["code"] == "not_found" and "missing.pb" in missing["message"]


def test_spellings_of_options(profdb, cpu):
    expected = profdb.json("top", cpu, "--focus", "work")
    assert {row["name"] for row in expected["rows"]} == {"main", "work"}
    for words in (["--json", "top", "--focus=work", cpu], ["top", "--json", "--focus", "work", "--", cpu],
                  ["top", cpu, "--format", "json", "--focus", "rest", "--focus", "work"]):
        assert json.loads(profdb.text(*words)) == expected
    cpu.rename(cpu.with_name("--odd.pb"))
    assert json.loads(profdb.text("top", "--json", "--", "--odd.pb"))["total"] == 40


def test_a_value_may_start_with_a_dash(profdb, cpu):
    profdb.run("ingest", cpu, "--time", "-1d")
    assert profdb.json("top", "@1", "--from", "-2d")["total"] == 40


def test_choice_of_database(tmp_path, cpu):
    bare = Profdb(tmp_path)
    bare.run("ingest", cpu)
    assert (tmp_path / "data/profdb/profdb.db").exists()
    bare.run("ingest", cpu, env={"PROFDB_DB": "variable.db"})
    assert (tmp_path / "variable.db").exists()
    bare.run("ingest", cpu, "--db", "flag.db", env={"PROFDB_DB": "unused.db", "PROFDB_SERVER": "unix:unused.sock"})
    assert (tmp_path / "flag.db").exists() and not (tmp_path / "unused.db").exists()
    assert "unix:absent.sock" in bare.error("ls", env={"PROFDB_SERVER": "unix:absent.sock"})
    assert "no address of a daemon" in bare.error("ls", "--server", "absent.sock", status=2)


def test_a_query_creates_no_database(profdb, tmp_path, cpu):
    profdb.run("top", cpu)
    assert f"{database_of(tmp_path)}: no database" in profdb.error("top", "shop")
    assert sorted(tmp_path.iterdir()) == [cpu] and not is_created(tmp_path)


def test_a_query_on_paths_needs_no_daemon(tmp_path, cpu):
    assert Profdb(tmp_path, "--server", "unix:absent.sock").json("top", cpu)["total"] == 40


def test_output_file_is_replaced_only_on_success(profdb, tmp_path, cpu):
    answer, link = tmp_path / "answer.txt", tmp_path / "link.txt"
    answer.write_text("old")
    answer.chmod(0o640)
    link.symlink_to(answer)
    profdb.error("top", "./missing.pb", "-o", answer)
    assert answer.read_text() == "old"
    assert profdb.text("-o", link, "top", cpu) == ""
    assert answer.read_text() == profdb.text("top", cpu)
    assert link.is_symlink() and stat.S_IMODE(answer.stat().st_mode) == 0o640
    assert sorted(tmp_path.iterdir()) == [answer, cpu, link]
    assert "absent/answer" in profdb.error("top", cpu, "-o", "absent/answer")


@sqlite_only("the database is a file")
def test_output_never_replaces_the_database(profdb, tmp_path, cpu):
    profdb.run("ingest", cpu)
    assert "overwrite the database" in profdb.error("ls", "-o", "test.db", status=2)
    assert len(profdb.json("ls")["profiles"]) == 1


def test_output_to_standard_output_by_name(profdb, tmp_path, cpu):
    log = tmp_path / "log"
    log.write_text("before\n")
    with log.open("a") as appended:
        assert start(profdb, "top", cpu, "-o", "/dev/stdout", stdout=appended, stderr=None).wait() == 0
    assert log.read_text() == "before\n" + profdb.text("top", cpu)


def test_the_ending_of_the_output_picks_the_format(profdb, tmp_path, cpu):
    profdb.run("top", cpu, "-o", "top.json")
    assert json.loads((tmp_path / "top.json").read_text())["total"] == 40
    profdb.run("top", cpu, "-o", "text.json", "--format", "text")
    assert (tmp_path / "text.json").read_text() == profdb.text("top", cpu)
    profdb.run("export", cpu, "-o", "stacks.folded")
    assert (tmp_path / "stacks.folded").read_text() == "main;rest 10\nmain;work 30\n"
    profdb.run("pprof", "-top", "-output", "pprof.json", cpu)
    assert "flat%" in (tmp_path / "pprof.json").read_text()
    assert profdb.text("export", cpu, "--json") == profdb.text("export", cpu, "--format", "speedscope")


def test_a_closed_pipe_is_no_error(profdb, wide):
    with start(profdb, "traces", wide) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_full_disk_is_an_error(profdb, cpu):
    with open("/dev/full", "wb") as full, start(profdb, "top", cpu, stdout=full) as process:
        assert b"No space left" in process.stderr.read() and process.wait() == 1


def test_no_binary_output_on_a_terminal(profdb, cpu):
    outer, inner = pty.openpty()
    with start(profdb, "export", cpu, stdout=inner) as process:
        assert b"-o FILE" in process.stderr.read() and process.wait() == 2
    os.close(outer)
    os.close(inner)


def test_ctrl_c_leaves_the_old_output(profdb, tmp_path):
    os.mkfifo(tmp_path / "slow.pb")
    (tmp_path / "answer").write_text("old")
    with start(profdb, "top", "./slow.pb", "-o", "answer") as process, open(tmp_path / "slow.pb", "wb"):
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    assert sorted(path.name for path in tmp_path.iterdir()) == ["answer", "slow.pb"]
    assert (tmp_path / "answer").read_text() == "old"


def test_ctrl_c_keeps_what_ingest_has_read(profdb, tmp_path, cpu):
    os.mkfifo(tmp_path / "slow.pb")
    with start(profdb, "ingest", cpu, "slow.pb", "--json") as process:
        with open(tmp_path / "slow.pb", "wb"):
            process.send_signal(signal.SIGINT)
        answer = json.load(process.stdout)
        assert process.wait() == -signal.SIGINT
    assert answer["ids"] == [each["id"] for each in profdb.json("ls")["profiles"]]
    profdb.run("verify")


@pytest.mark.parametrize("open_stream, has_bar", [(pty.openpty, True), (os.pipe, False)], ids=["terminal", "pipe"])
def test_progress_shows_only_on_a_terminal(profdb, tmp_path, open_stream, has_bar):
    pipes = [tmp_path / f"{number}.pb" for number in range(5)]
    for pipe in pipes:
        os.mkfifo(pipe)
    reading, writing = open_stream()
    with start(profdb, "ingest", *pipes, stderr=writing) as process:
        for pipe in pipes:
            pipe.write_bytes(small_profile().bytes())
            time.sleep(0.15)
        assert process.wait() == 0
    os.write(writing, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(reading, 4096)
    os.close(reading)
    os.close(writing)
    assert bool(re.search(rb"\[#+\.+\] +\d+% +\d of 5\r\x1b\[K", shown)) == has_bar


def hold_lock(tmp_path):
    lock = (tmp_path / "test.db-lock").open("a")
    fcntl.lockf(lock, fcntl.LOCK_EX)
    return lock


@sqlite_only("a file has one writer at a time")
def test_a_second_writer_waits_its_turn(profdb, tmp_path, cpu):
    with hold_lock(tmp_path) as lock, start(profdb, "ingest", cpu, "--json") as process:
        assert b"waiting for another process" in process.stderr.readline()
        lock.close()
        assert json.load(process.stdout)["stored"] == 1


@sqlite_only("a file has one writer at a time")
def test_a_waiting_writer_finds_a_daemon_that_starts_meanwhile(profdb, tmp_path, cpu):
    with hold_lock(tmp_path) as lock, start(profdb, "ingest", cpu, "--json") as process:
        assert b"waiting for another process" in process.stderr.readline()
        process.send_signal(signal.SIGSTOP)
        lock.close()
        try:
            with Daemon(tmp_path) as daemon:
                process.send_signal(signal.SIGCONT)
                assert json.load(process.stdout)["stored"] == 1
                assert daemon.json("top", "@1")["total"] == 40
        finally:
            process.send_signal(signal.SIGCONT)


class ProfileServer(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.tokens.append(self.headers["Authorization"])
        status = {"/heap": 200, "/moved": 302}.get(self.path, 404)
        self.send_response(status)
        self.send_header("Location", "/heap")
        self.end_headers()
        self.wfile.write(small_profile().bytes() if status == 200 else b"not here")

    def log_message(self, *_):
        pass


@pytest.fixture
def website():
    with http.server.HTTPServer(("127.0.0.1", 0), ProfileServer) as server:
        server.tokens = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_url_is_a_path(profdb, website, cpu):
    assert profdb.json("top", f"{website.url}/moved")["total"] == 40
    assert profdb.json("ingest", f"{website.url}/heap", cpu, "--label", "service_name=shop")["failed"] == 0
    assert "/absent: the server answered with status 404" in profdb.error("top", f"{website.url}/absent")


def test_the_token_goes_to_the_daemon_only(tmp_path, website):
    client, token = Profdb(tmp_path, "--server", website.url), {"PROFDB_TOKEN": "sesame"}
    assert "not that of a profdb daemon" in client.error("ls", env=token)
    client.run("top", f"{website.url}/heap", env=token)
    assert website.tokens == ["Bearer sesame", None]


def test_no_proxy_stands_before_a_local_daemon(daemon, tmp_path, website):
    proxied = {"http_proxy": website.url, "all_proxy": website.url, "no_proxy": "", "NO_PROXY": ""}
    daemon.run("ls", env=proxied)
    Profdb(tmp_path, "--server", daemon.url).run("ls", env=proxied)
    assert website.tokens == []
