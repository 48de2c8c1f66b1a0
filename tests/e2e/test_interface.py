"""The program offers all that tests/interface.txt promises, and that file lists all that the program offers.

Each survey finds the facts of one section by running the program. Where the program cannot list something, the survey
tries the names that are in the record, and keeps those that work."""

import http.server
import json
import os
import re
import shutil
import threading
import time

import pytest

import bgv_writer as bgv
import interface_record
from exposition import Metrics
from guarded import Authority, TlsDaemon
from harness import FIXTURES, ROOT, Daemon, embedded, free_port, sql, sqlite_only, wait_until
from offered import commands, input_formats, manual
from pprof_writer import Profile
from simulated import Fleet, scaled
from test_matrix import labelled_pprof, native_pprof
from test_web_command import web

pytestmark = sqlite_only("the interface is the same on both engines, but for `sql`")


def words_of(facts, subject):
    return {word for own, _, word in facts if own == subject}


def option_facts(subject, options):
    for option in options:
        yield subject, "options with a value" if option["value"] else "switches", option["name"]
        yield from ((subject, f"values of {option['name']}", choice) for choice in option["choices"])
        if option["repeats"]:
            yield subject, "repeatable", option["name"]


def survey_commands(profdb, recorded):
    yield from option_facts("every command", manual()["options"])
    for name, command in commands().items():
        yield from option_facts(name, command["options"])
        yield name, "default format", command["formats"][0]
        yield from ((name, "formats", form) for form in command["formats"])
        for place, argument in enumerate(command["arguments"], 1):
            yield name, "arguments", f"{place}:{argument['parameter']}"
            yield from ((name, aspect, argument["parameter"])
                        for key, aspect in (("optional", "optional"), ("repeats", "repeatable")) if argument[key])
    yield from (("ingest", "input formats", name) for name in input_formats())
    for flag in {word for _, aspect, word in recorded if aspect == "flags"}:
        if not re.search(f"-{flag}: no(t supported| such flag)", profdb.error("pprof", f"-{flag}", status=2)):
            yield "pprof", "flags", flag


def survey_configuration(profdb, recorded):
    """The second line of each file stops the program before it acts on the first."""
    for key in {option["name"] for option in commands()["serve"]["options"]} | words_of(recorded, "serve --config"):
        (profdb.folder / "test.conf").write_text(f"{key} = 1\nno-such-key = 1\n")
        if "'no-such-key'" in profdb.error("serve", "--config", "test.conf", "--check", status=2):
            yield "serve --config", "keys", key


def survey_routes(profdb, recorded):
    paths = {"/api/v1/" + name.replace(" ", "/") for name in commands()} | {fact[0] for fact in recorded}
    profdb.run("ingest", "-", stdin=b"main;f 1\n")
    with Daemon(profdb.folder) as daemon:
        for path in paths:
            for method in ("GET", "POST"):
                body = b"{}" if method == "POST" else None
                status, _, answer = daemon.request(method, path, (), body, {"Content-Type": "application/json"})
                if status != 405 and not re.search(b"no route|no such method", answer):
                    yield path, "methods", method
        headers = daemon.request("GET", "/api/v1/top", {"source": "@1", "focus": "absent"})[1]
        yield from (("/api/v1/top", "headers of the answer", name) for name in headers if name.startswith("Profdb-"))


def documented_tables():
    """The names in the first and the last cell of each table in the manual that has a heading "Columns"."""
    for page in (ROOT / "docs").glob("*.md"):
        for table in re.findall(r"^\| Table .*\| Columns \|\n((?:\|.*\n)+)", page.read_text(), re.M):
            for cells in (row.strip("|").split("|") for row in table.splitlines()):
                for name in re.findall(r"`(\w+)`", cells[0]):
                    yield from ((name, "columns", column) for column in re.findall(r"`(\w+)`", cells[-1]))


def survey_sql(profdb, recorded):
    profdb.run("ingest", "-", stdin=b"main;f 1\n")
    named = set(documented_tables()) | recorded
    for table in {fact[0] for fact in named}:
        columns = {row[1] for row in profdb.json("sql", f"PRAGMA table_info({table})")["rows"]}
        yield from ((table, "columns", column) for column in columns & words_of(named, table))


class Peer(http.server.BaseHTTPRequestHandler):
    """A scrape target that has no profiles, and a webhook that keeps what it is sent."""

    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def watch_a_busy_daemon(profdb):
    """The metrics and the status of a daemon with every duty, and what it has posted to its webhook."""
    fleet = Fleet(profdb.folder)
    fleet.time = time.time_ns() - 7200 * 10**9
    slower = scaled("tax", 3)
    fleet.release(1, profiles=3, step=10**9).release(2, slower, profiles=3, step=10**9).store(profdb)
    targets = profdb.folder / "targets.json"
    targets.write_text("[]")
    with http.server.HTTPServer(("127.0.0.1", 0), Peer) as peer:
        peer.posts = []
        url = f"http://127.0.0.1:{peer.server_port}"
        threading.Thread(target=peer.serve_forever, args=(0.01,), daemon=True).start()
        with Daemon(profdb.folder, "--watch", "s --by v --per second", "--gauge", "tax s --last 3", "--webhook", url,
                    "--scrape", url + '{service_name="t"}', "--scrape-profiles", "goroutine", "--scrape-interval", "1s",
                    "--scrape-file", targets, "--max-age", "1d", "--max-size", "1GiB", "--keep", "s",
                    "--bgv-listen", f"127.0.0.1:{free_port()}") as daemon:
            targets.write_text("no JSON")

            def has_done_everything():
                status, metrics = json.loads(daemon.request("GET", "/api/v1/status")[2]), Metrics(daemon)
                return (peer.posts and "scrape_file_error" in status and status["retention"]["last_success"]
                        and "last_error" in status["targets"][0] and metrics.find("profdb_function_share")
                        and metrics.find("profdb_regression_found_seconds"))

            wait_until(has_done_everything)
            seen = Metrics(daemon), daemon.json("status"), peer.posts[0]
        peer.shutdown()
    return seen


def survey_metrics(profdb, _):
    metrics = watch_a_busy_daemon(profdb)[0]
    for family, kind in metrics.types.items():
        yield family, "type", kind
        for labels, _ in metrics.find(family) + metrics.find(f"{family}_count"):
            yield from ((family, "labels", label) for label in labels)
    with TlsDaemon(Authority(profdb.folder)) as daemon:
        for family, kind in re.findall(r"# TYPE (\w+) (\w+)", daemon.request("GET", "/metrics")[2].decode()):
            yield family, "type", kind


# Objects whose keys come from the data, or are internal.
OPEN_OBJECTS = {"labels", "properties", "where", "tables"}


def key_facts(subject, value, path=""):
    """`rows[].name` is the member "name" of the items of "rows"."""
    if isinstance(value, dict) and path.rpartition(".")[2] not in OPEN_OBJECTS:
        for key, member in value.items():
            yield from key_facts(subject, member, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        yield subject, "arrays", path
        for item in value:
            yield from key_facts(subject, item, f"{path}[]")
    elif value is not None:
        yield subject, {dict: "objects", str: "strings", bool: "booleans"}.get(type(value), "numbers"), path


def write_inputs(folder):
    labelled_pprof(folder / "labelled.pb")
    native_pprof(folder / "native.pb")
    Profile().add("shop.Cart.total:9", 5, file="Cart.java").save(folder / "java.pb")
    for name, text in {"old": "\n" * 59 + "before()\n", "new": "\n" * 59 + "after()\n"}.items():
        (folder / name).mkdir()
        (folder / name / "app.go").write_text(text)
    (folder / "odd.folded").write_text("main;f 1\nmain;g 1\nno count\n")
    (folder / "notes.txt").write_text("no profile")
    bgv.compilation().save(folder / "cart.bgv")
    shutil.copy(FIXTURES / "bgv" / "depot-load.bgv.gz", folder)
    shutil.copytree(FIXTURES / "runs" / "binary", folder / "run")


# Command lines that together bring out the keys. They follow `watch_a_busy_daemon`, which stores the service s.
SHOWCASE = """
    ingest labelled.pb odd.folded notes.txt cart.bgv labelled.pb
    ingest depot-load.bgv.gz
    ingest labelled.pb --dry-run
    sources add old s{v="1"}
    sources add new s{v="2"}
    sources ls
    binaries add libstir.so
    binaries ls
    ls s labelled.pb
    labels
    labels v
    metrics
    top labelled.pb --granularity lines
    tree labelled.pb --granularity lines
    peek . labelled.pb --granularity lines
    graph labelled.pb --granularity lines
    traces labelled.pb --granularity lines
    tags labelled.pb
    breakdown host s
    flame labelled.pb
    flame s{v="2"} --diff-base s{v="1"}
    scopes ./run --stats rank
    scopes ./run --open 0 --hot-path
    list . labelled.pb
    list tax s
    list tax s{v="2"} --diff-base s{v="1"}
    weblist . native.pb labelled.pb
    weblist tax s
    disasm . native.pb
    diff s{v="1"} s{v="2"} --granularity lines
    history tax s --by v --split host
    history tax s --step 1h
    regress s{v="1"} s{v="2"} --per second
    regress s --by v --per second
    regress s --step 1h --last 1
    findings
    ir ls cart --profile java.pb
    ir ls cart --node 1
    ir show 1 --node 1
    ir show 53
    ir diff 4
    ir diff 5
    ir diff 24
    ir search . cart
    ir source 1 --profile java.pb
    sql SELECT(1)
    verify
    verify rebuild
    backup backup.db
    copy backup.db copy.db
    serve --check
    help
    prune --max-age 1s --dry-run
    rm @1
    ir rm @1
    sources rm 1
    binaries rm 1
"""
WITHOUT_OWN_JSON = {"export", "pprof"}  # Theirs is speedscope's, and that of the chosen report.


def survey_json(profdb, _):
    _, status, post = watch_a_busy_daemon(profdb)
    write_inputs(profdb.folder)
    answers = [("status", status), ("the webhook's body", post)]
    for line in SHOWCASE.strip().splitlines():
        name = max((name for name in commands() if f"{line.strip()} ".startswith(f"{name} ")), key=len)
        status = 1 if "notes.txt" in line else 3 if line.endswith("--per second") else 0
        answers.append((name, profdb.json(*line.split(), status=status)))
    sql(profdb.folder / "test.db", "UPDATE profiles SET checksum = 0")
    answers += [("verify", profdb.json("verify", status=1)),
                ("an error", json.loads(profdb.error("top", "--json", status=2)))]
    with web(profdb) as url:
        answers.append(("web", {"url": url}))
    assert set(commands()) - {name for name, _ in answers} == WITHOUT_OWN_JSON, "SHOWCASE lacks a command"
    for name, answer in answers:
        yield from key_facts(name, answer)


SURVEYS = {"commands": survey_commands, "json": survey_json, "routes": survey_routes,
           "configuration": survey_configuration, "metrics": survey_metrics, "sql": survey_sql}


# Tried beside the record's names, to show that a survey does not find whatever it is asked for.
ABSENT = {
    "commands": {("pprof", "flags", "absent")},
    "routes": {(path, "methods", method) for method in ("GET", "POST")
               for path in ("/absent", "/api/v1/absent", "/querier.v1.QuerierService/Absent")},
    "configuration": {("serve --config", "keys", "absent")},
    "sql": {("profiles", "columns", "absent"), ("absent", "columns", "id")},
}


def listed(facts):
    return "".join(f"\n    {subject}, {aspect}: {word}" for subject, aspect, word in sorted(facts))


@pytest.mark.parametrize("section", SURVEYS)
def test_the_record_and_the_program_agree(tmp_path, section):
    recorded = interface_record.read()[1][section]
    absent = ABSENT.get(section, set())
    offered = set(SURVEYS[section](embedded(tmp_path), recorded | absent))
    assert not offered & absent
    if recorded - offered:
        pytest.fail(f"promised, but gone from the program:{listed(recorded - offered)}", pytrace=False)
    if offered - recorded and os.environ.get("PROFDB_RECORD"):
        interface_record.add(section, offered)
    elif offered - recorded:
        pytest.fail(f"new; `PROFDB_RECORD=1 tests/run -R interface` promises it:{listed(offered - recorded)}",
                    pytrace=False)


def test_every_section_of_the_record_is_surveyed():
    assert list(interface_record.read()[1]) == list(SURVEYS)
