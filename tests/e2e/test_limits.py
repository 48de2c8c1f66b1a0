"""Input just past each limit is refused, by the limit's name, within 1 GiB of memory."""

import pytest

from harness import Daemon, sqlite_only
from limit_cases import CASES, GIB, MIB, STACKS, Command, attempt, cap_memory, gzipped, save


@pytest.fixture(scope="module")
def capped_daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon")) as daemon:
        cap_memory(daemon.process.pid)
        yield daemon


def marked(name):
    return pytest.param(name, marks=[sqlite_only("the command sql")] if name == "sql statement" else [])


@pytest.mark.parametrize("name", [marked(name) for name in CASES])
def test_just_past_the_limit_is_refused(profdb, capped_daemon, tmp_path, name):
    case = CASES[name]
    assert case.words in (attempt(case.make(tmp_path, case.limit + 1), profdb, capped_daemon) or "it was accepted")
    assert capped_daemon.request("GET", "/healthz")[0] == 200


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.accepts])
def test_the_limit_itself_is_accepted(profdb, capped_daemon, tmp_path, name):
    case = CASES[name]
    assert attempt(case.make(tmp_path, case.limit), profdb, capped_daemon) is None


def test_large_files_that_are_no_profiles_are_known_by_their_start(profdb, tmp_path):
    folder = tmp_path / "mixed"
    folder.mkdir()
    for name, start in {"core": b"\x7fELF", "log.json": b'{"a": 1}', "disk": b""}.items():
        save(folder / name, start, 3 * GIB)
    save(folder / "video", b"RIFF", GIB)
    save(folder / "a.folded", b"a;b 1")
    recording = save(tmp_path / "perf.data", b"PERFILE2", 3 * GIB)
    assert attempt(Command(["ingest", folder]), profdb, None) is None
    assert len(profdb.json("ls")["profiles"]) == 1
    for command in ("ingest", "top"):
        assert "perf script" in attempt(Command([command, recording]), profdb, None)
        assert "unrecognized" in attempt(Command([command, folder / "core"]), profdb, None)


def test_a_large_profile_is_read_past_its_start(profdb, tmp_path):
    stacks = save(tmp_path / "stacks", STACKS * 17)
    late = b'{"padding": "%s", "shared": {"frames": [{"name": "f"}]}, "profiles": [%s]}' % (
        b"x" * 17 * MIB, b'{"type": "sampled", "unit": "none", "samples": [[0]], "weights": [7]}')
    assert stacks.stat().st_size > 16 * MIB
    assert profdb.json("top", stacks)["total"] == 17 * sum(range(3500))
    assert profdb.json("top", save(tmp_path / "late", late))["total"] == 7


def test_gzip_that_is_cut_is_not_taken_for_too_large(profdb, tmp_path):
    """Its last four bytes stand where the size should be."""
    cut = gzipped(STACKS, 48 * MIB)[:-100]
    while int.from_bytes(cut[-4:], "little") <= GIB:
        cut = cut[:-1]
    assert "cut short" in profdb.error("ingest", save(tmp_path / "cut.gz", cut))
