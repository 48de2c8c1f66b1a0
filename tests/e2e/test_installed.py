"""What `cmake --install` puts in place, checked with the tools that will read it."""

import os
import pty
import re
import subprocess
import time
from pathlib import Path

import pytest

from harness import PROGRAM, ROOT, environment, sqlite_only, tool

pytestmark = sqlite_only("the files are the same for both engines")


@pytest.fixture(scope="module", name="prefix")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", Path(PROGRAM).parent, "--prefix", prefix], check=True, capture_output=True)
    return prefix


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_man_page_has_every_command_and_option(profdb, prefix):
    page = output(tool("man"), "--warnings", "-l", prefix / "share/man/man1/profdb.1", env=environment(MANWIDTH="200"))
    for command in profdb.json("help")["commands"]:
        assert f"profdb {command['name']}" in page
        assert [text for text in command["examples"] if text not in page] == []
        assert [option for option in command["options"] if f"--{option['name']}" not in page] == []


def bash_choices(prefix, line):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _profdb; echo "${COMPREPLY[*]}"'
    return output("bash", "-c", script, prefix / "share/bash-completion/completions/profdb", *line.split(" ")).split()


def fish_choices(prefix, line):
    script = f"source {prefix}/share/fish/vendor_completions.d/profdb.fish; complete -C '{line}'"
    rows = output(tool("fish"), "--no-config", "-c", script, cwd=prefix, env=environment(HOME=str(prefix.parent)))
    return [row.partition("\t")[0] for row in rows.splitlines()]


@pytest.mark.parametrize("choices", [bash_choices, fish_choices])
@pytest.mark.parametrize("line, expected", [
    ("profdb tr", "traces tree"),
    ("profdb --db x --json tr", "traces tree"),
    ("profdb ir s", "search show source"),
    ("profdb top shop --gran", "--granularity"),
    ("profdb top --granularity file", "filefunctions files"),
    ("profdb ir show --format d", "dot"),
    ("profdb serve --tls", "--tls-cert --tls-key"),
    ("profdb top --tls", ""),
    ("profdb --db tr", ""),
])
def test_completions(prefix, choices, line, expected):
    assert sorted(choices(prefix, line)) == expected.split()


def test_zsh_completes_at_a_prompt(prefix, tmp_path):
    (tmp_path / ".zshrc").write_text(f"fpath=({prefix}/share/zsh/site-functions $fpath)\n"
                                     'autoload compinit\ncompinit -u\nprofdb() { echo "$@" >typed; exit }\n')
    keyboard, terminal = pty.openpty()
    with subprocess.Popen([tool("zsh"), "-di"], stdin=terminal, stdout=terminal, stderr=terminal, cwd=tmp_path,
                          env=environment(ZDOTDIR=str(tmp_path), TERM="xterm"), start_new_session=True) as shell:
        seen, deadline = b"", time.monotonic() + 120
        while b"\x1b[?2004h" not in seen and time.monotonic() < deadline:  # The line editor has started.
            seen += os.read(keyboard, 4096)
        os.write(keyboard, b"profdb pee\t--gran\tli\t.zshr\t\n")
        shell.wait(timeout=120)
    os.close(keyboard)
    os.close(terminal)
    assert (tmp_path / "typed").read_text() == "peek --granularity lines .zshrc\n"


def test_the_sample_configuration_works_with_every_line_turned_on(profdb, prefix, tmp_path):
    text = re.sub(r"(?m)^#(?=[a-z-]+ = )", "", (prefix / "share/profdb/profdb.conf").read_text())
    (tmp_path / "profdb.conf").write_text(re.sub("/(var/lib|run|etc)/profdb", str(tmp_path), text))
    (tmp_path / "tokens").write_text("admin 0123456789abcdef0123456789abcdef\n")
    subprocess.run([tool("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=localhost",
                    "-keyout", "key.pem", "-out", "cert.pem"], cwd=tmp_path, check=True, capture_output=True)
    profdb.run("serve", "--config", "profdb.conf", "--check")


def test_systemd_accepts_the_unit_and_finds_it_hardened(prefix, tmp_path):
    unit = tmp_path / "profdb.service"
    text = (prefix / "lib/systemd/system/profdb.service").read_text()
    unit.write_text(text.replace("=profdb serve", f"={prefix}/bin/profdb serve"))  # systemd searches only /usr.
    assert output(tool("systemd-analyze"), "verify", "--man=no", unit) == ""
    output("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)


def test_the_alerts_fire_when_they_should(prefix):
    output(tool("promtool"), "check", "rules", prefix / "share/profdb/alerts.yml")
    output("promtool", "test", "rules", ROOT / "tests/fixtures/alert_cases.yml")


def test_the_alerts_use_metrics_that_the_source_exposes(prefix):
    source = "".join(path.read_text() for path in (ROOT / "daemon").rglob("*.c"))
    names = set(re.findall(r"profdb_(\w+)", (prefix / "share/profdb/alerts.yml").read_text()))
    assert names and [name for name in names if f'"{name}"' not in source] == []
