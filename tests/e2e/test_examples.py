"""Every example of profdb in the README, the manual and the help is run in a shell, and prints what its page shows."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field

import pytest

import example_world
from harness import PROGRAM, ROOT, Daemon, Profdb, sqlite_only, tool

pytestmark = sqlite_only("the examples name database files")

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
IS_EXAMPLE = re.compile(r"(^|\| |<\()profdb +[-a-z]|^(echo .*\| )?curl |^go tool pprof .*api/v1")
DAEMON_ADDRESS = re.compile(r"http://127\.0\.0\.1:\d+|https://\w+\.example\.com(:\d+)?|unix:\./profdb\.sock")
# These wait for a person, or need what only the reader has. Their words are checked, and nothing is done.
ONLY_PARSED = re.compile(r"profdb web |postgresql://|ingest 'http://|perf script|\$commit")


@dataclass
class Example:
    page: str
    command: str
    shown: list = field(default_factory=list)


def code_lines(text):
    """The lines of fenced and indented blocks, and of table cells that are one command. Other lines are None."""
    is_fenced = False
    for line in text.splitlines():
        if line.startswith("```"):
            is_fenced = not is_fenced
            yield None
        elif is_fenced or line.startswith("    "):
            yield line.strip()
        else:
            yield from re.findall(r"\? \| `(profdb [^`]+)`", line)
            yield None


def examples_of(page):
    found, prompted = [], None
    lines = code_lines(page.read_text())
    for line in lines:
        command = (line or "").removeprefix("$ ")
        if IS_EXAMPLE.search(command):
            while command.count('"') % 2:
                command += " " + next(lines)
            found.append(Example(page.name, command))
            prompted = found[-1] if line.startswith("$ ") else None
        elif line is None or line.startswith("$ "):
            prompted = None
        elif prompted and line != "...":
            prompted.shown.append(line)
    return found


EXAMPLES = [example for page in PAGES for example in examples_of(page)]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    example_world.make(folder)
    return folder


def shell(folder, command):
    (folder / "bin").mkdir()
    (folder / "bin" / "profdb").symlink_to(PROGRAM)
    settings = Profdb(folder).environment(PATH=f"{folder}/bin:{os.environ['PATH']}", HOME=str(folder), no_proxy="*",
                                          PROFDB_DB=str(folder / "profdb.db"), CGO_ENABLED="0")
    return subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=folder, env=settings, capture_output=True,
                          stdin=subprocess.DEVNULL, text=True, errors="replace", timeout=600, check=False)


def adapted(command, folder):
    """The command as it can run here: a server only checks its settings, and the service's folder is the test's."""
    command = re.sub(r" +#.*| &$", "", command).replace("curl ", "curl --fail ")
    command = command.replace("--db /var/lib/profdb/", "--db ").replace("/var/lib/profdb/", f"{folder}/build/")
    if command.startswith("go tool"):  # With a new home, it would build its tools again.
        command = f"GOCACHE={shlex.quote(go_cache())} {command}"
    return command + " --check" if re.search(r"profdb serve\b", command) else command


def go_cache():
    return subprocess.run([tool("go"), "env", "GOCACHE"], capture_output=True, text=True, check=True).stdout.strip()


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: f"{example.page}: {example.command}")
def test_an_example_works(example, world, tmp_path):
    command = adapted(example.command, tmp_path)
    if ONLY_PARSED.search(command):
        words = shlex.split(command.partition("profdb ")[2].partition(" >")[0])
        assert "Usage" in Profdb(tmp_path).text("--help", *words)
        return
    for program in re.findall(r"(?:^|\| )(curl|man) ", command):
        tool(program)
    shutil.copytree(world, tmp_path, symlinks=True, dirs_exist_ok=True)
    with contextlib.ExitStack() as running:
        if DAEMON_ADDRESS.search(command):
            daemon = running.enter_context(Daemon(tmp_path, database=tmp_path / "profdb.db"))
            command = DAEMON_ADDRESS.sub(daemon.url, command)
        assert "--check" in command or set(re.findall(r"://([^:/]+)", command)) <= {"127.0.0.1"}
        done = shell(tmp_path, command)
    assert done.returncode in ((0, 3) if " regress " in command else (0,)), done.stderr
    printed = iter(line.strip() for line in done.stdout.splitlines())
    assert [line for line in example.shown if line not in printed] == [], done.stdout


def test_the_examples_of_the_help_are_among_them(profdb):
    in_help = {example for command in profdb.json("help")["commands"] for example in command["examples"]}
    assert in_help - {example.command for example in EXAMPLES} == set()
