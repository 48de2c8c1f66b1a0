"""`profdb web`: what it may read, and that its answers are those of the command line. test_web.py has the page."""

import contextlib
import io
import json
import subprocess
import tarfile
import urllib.error
import urllib.parse
import urllib.request

from harness import FIXTURES, Profdb, is_created

HEAPS = [FIXTURES / "pprof" / name for name in ("shop-heap.pb.gz", "shop-allocs.pb.gz")]
SOURCES = FIXTURES / "pprof" / "src"


@contextlib.contextmanager
def web(profdb, *arguments, stdin=subprocess.DEVNULL):
    """Gives the page's URL, and checks that the command leaves cleanly."""
    with subprocess.Popen(profdb.command("web", *arguments, "--json"), stdin=stdin, stdout=subprocess.PIPE,
                          cwd=profdb.folder, env=profdb.environment()) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()
        assert process.wait(timeout=120) == 0


def ask(url, path, body=None, **parameters):
    """The status and the body."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"{url}{path}?{urllib.parse.urlencode(parameters, True)}", body) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read()


def test_files_give_the_answers_of_the_command_line_and_no_database(profdb):
    with web(profdb, *HEAPS, "--source-path", SOURCES, "--metric", "inuse_space") as url:
        start = urllib.parse.parse_qs(json.loads(ask(url, "web/settings.json")[1])["start"])
        assert start == {"source": [str(path) for path in HEAPS], "metric": ["inuse_space"]}
        for command, own in {"top": {}, "flame": {}, "scopes": {}, "list": {"re": "main"}}.items():
            expected = profdb.run(command, *own.values(), *HEAPS, "--source-path", SOURCES, "--json").stdout
            assert ask(url, f"api/v1/{command}", source=HEAPS, **own) == (200, expected)
    assert not is_created(profdb.folder) and list(profdb.folder.iterdir()) == []


def test_only_the_named_paths_can_be_read_and_nothing_written(profdb, tmp_path):
    for name in ("shown/a.folded", "shown-not/a.folded"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("main;f 1\n")
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.add(tmp_path / "shown-not" / "a.folded", "shown/a.folded")
    with web(profdb, "./shown") as url:
        assert ask(url, "api/v1/top", source="./shown/a.folded")[0] == 200
        for path in ("./shown-not/a.folded", "./shown/../shown-not/a.folded", str(tmp_path), "-"):
            assert ask(url, "api/v1/top", source=path)[0] == 403
            assert ask(url, "api/v1/top", source="./shown", **{"diff-base": path})[0] == 403
            assert ask(url, "api/v1/ir/show", graph=f"{path}:0")[0] == 403
        assert ask(url, "api/v1/list", re=".", source="./shown", **{"source-path": tmp_path})[0] == 403
        assert ask(url, "api/v1/top", archive.getvalue(), source="./shown")[0] == 403
        for path in ("api/v1/profiles", "api/v1/rm", "api/v1/sql", "ingest", "metrics", "pyroscope/render"):
            assert ask(url, path, b"main 1\n")[0] == 403
    assert not is_created(profdb.folder)


def test_standard_input_is_read_once(profdb):
    with HEAPS[0].open("rb") as stream, web(profdb, "-", stdin=stream) as url:
        for _ in range(2):
            assert ask(url, "api/v1/top", source="-") == (200, profdb.run("top", HEAPS[0], "--json").stdout)


def test_stored_profiles_beside_a_daemon_and_through_it(profdb, daemon):
    daemon.run("ingest", *HEAPS, "--label", "service_name=shop")
    expected = daemon.run("top", "shop", "--metric", "inuse_space", "--json").stdout
    for client in (profdb, Profdb(daemon.folder, *daemon.options)):
        with web(client, "shop") as url:
            assert ask(url, "api/v1/top", source="shop", metric="inuse_space") == (200, expected)
            assert ask(url, "api/v1/status")[0] == 200


def test_a_dump_starts_in_its_own_view(profdb):
    with web(profdb, FIXTURES / "bgv" / "depot-load.bgv.gz") as url:
        assert "view=compiler" in json.loads(ask(url, "web/settings.json")[1])["start"]


def test_what_cannot_be_shown_is_refused_at_once(profdb, tmp_path):
    (tmp_path / "bad.pb.gz").write_bytes(b"\x1f\x8bnothing")
    assert "bad.pb.gz" in profdb.error("web", "bad.pb.gz")
    assert "absent" in profdb.error("web", "./absent")
    assert "loopback" in profdb.error("web", HEAPS[0], "--listen", "0.0.0.0:0", status=2)
