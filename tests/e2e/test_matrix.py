"""Every command, in every form of its answer, on every input format: as a file, stored, and through a daemon.

The commands and the formats are those that the program lists. A cell must work and give the same bytes in each mode,
unless `obstacle` knows why it cannot; its error must then say so."""

import json
import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest

import hpctoolkit_writer as hpc
import nps_writer as nps
from harness import FIXTURES, ON_POSTGRES, Daemon, Profdb, database_of, embedded, tool
from offered import commands, input_formats
from pprof_writer import Profile
from test_web_command import ask, web

# Of one length, so that an answer which names its source lines up in the same way.
PATH, SERVICE = "./subject", "a-subject"
LABEL = f"service_name={SERVICE}"


def fixture(name):
    return lambda path: shutil.copy(FIXTURES / name, path)


def labelled_pprof(path):
    """The first sample counts in only one of the metrics."""
    profile = Profile([("samples", "count"), ("cpu", "nanoseconds")], time=10**18, duration=10**9)
    profile.add("main:2;brief:20", 1, 0, file="a.go", thread="1")
    profile.add("main:3;f:7+inlined:9", 3, 30, file="a.go", thread="1", size=(8, "bytes"))
    profile.add("main:4;g:12;g:12", 1, 10, file="a.go", thread="2").save(path)


def native_pprof(path):
    """An address in a library that lies beside the profile."""
    library = path.with_name("libstir.so")
    tool("objdump")
    subprocess.run([tool("g++"), "-O1", "-g", "-shared", "-fPIC", "-Wl,--build-id=0xabcd1234",
                    FIXTURES / "native" / "stir.cc", "-o", library], check=True)
    symbols = subprocess.run([tool("nm"), library], check=True, capture_output=True, text=True).stdout
    address = int(re.search(r"^(\w+) T \S*stir", symbols, re.M)[1], 16)
    profile = Profile(time=10**18)
    mapping = profile.mapping(str(library), 1 << 32, 2 << 32, 0, "abcd1234")
    profile.add([profile.location([], (1 << 32) + address, mapping)], 10).save(path)


def legacy_pprof(path):
    """An address in a program that is gone."""
    path.write_text("heap profile: 3: 96 [5: 400] @ heap_v2/1\n3: 96 [5: 400] @ 0x401101\n\n"
                    "MAPPED_LIBRARIES:\n00400000-00500000 r-xp 00000000 00:00 1 /gone/app\n")


# FORMAT, or FORMAT-FORM, and what writes such an input.
INPUTS = {
    "pprof": labelled_pprof,
    "pprof-native": native_pprof,
    "pprof-empty": Profile(time=10**18).save,
    "pprof-legacy": legacy_pprof,
    "folded": fixture("readers/app.folded"),
    "perf": fixture("readers/app.perf"),
    "cpuprofile": fixture("readers/app.cpuprofile"),
    "speedscope": fixture("readers/app.speedscope.json"),
    "jfr": fixture("readers/app.jfr"),
    "nps": lambda path: nps.write(path, ("main", nps.EXAMPLE)),
    "hpctoolkit-xml": lambda path: hpc.write_xml(path, hpc.example()),
    "hpctoolkit-binary": lambda path: shutil.copytree(FIXTURES / "runs" / "binary", path),
    "bgv": fixture("bgv/halving.bgv"),
}
WITH_THREADS = {"pprof", "perf", "speedscope", "jfr", "nps", "hpctoolkit-binary"}


def obstacle(command, subject, is_file):
    """What the error must say where a query cannot work; else None."""
    if command == "findings":
        return "is a path; findings belong to stored series" if is_file else subject == "bgv" and "no series matches"
    if command.startswith("ir "):
        stored = "no compiler graphs are stored|there is no graph"
        return subject != "bgv" and ("not a compiler graph dump" if is_file else stored)
    if subject == "bgv":
        return "holds compiler graphs, not a profile"
    if command in ("peek", "list", "weblist", "disasm") and subject == "pprof-empty":
        return "no matches found"
    if command in ("list", "weblist") and subject == "pprof-legacy":
        return "no symbols for app.*\n.*no matches found"
    if command == "disasm" and subject != "pprof-native":
        return "no instructions.*(names no binary|was not found)"
    if command == "labels" and subject not in WITH_THREADS:
        return "there is no label thread"
    return None


# These print ids and labels, which a file lacks. With a file, their JSON is compared without these keys.
OWN_KEYS = {"ls": {"id", "path", "labels"}, "ir ls": {"id", "dump", "time", "labels"}, "ir search": {"graph"},
            "ir show": {"id"}, "ir diff": {"id"}, "ir source": {"id"}}

# What is left are the queries: commands that take a source, change nothing, and end by themselves.
ON_THE_DATABASE = {"ingest", "rm", "ir rm", "prune", "sources add", "sources ls", "sources rm", "binaries add",
                   "binaries ls", "binaries rm", "sql", "status", "verify", "verify rebuild", "backup", "copy"}
QUERIES = sorted(set(commands()) - ON_THE_DATABASE - {"help", "serve", "web"})


def test_every_format_has_an_input():
    assert {name.split("-")[0] for name in INPUTS} == set(input_formats())


@pytest.fixture(scope="module", params=INPUTS)
def subject(request, tmp_path_factory):
    """One input, which a daemon has stored."""
    folder = tmp_path_factory.mktemp(request.param)
    INPUTS[request.param](folder / PATH)
    with Daemon(folder) as daemon:
        daemon.run("ingest", PATH, "--label", LABEL)
        if request.param == "pprof-native":
            daemon.run("binaries", "add", "./libstir.so")
        yield SimpleNamespace(name=request.param, folder=folder, daemon=daemon, embedded=embedded(folder))


def spell(command, form, is_file):
    """The words of a query. An argument that is new to the program has to be given a value here."""
    if command == "pprof":
        return ["pprof", "-top", PATH if is_file else SERVICE, *["--json"] * (form == "json")]
    source, before, graph = (PATH, f"{PATH}:3", f"{PATH}:4") if is_file else (SERVICE, 4, 5)
    values = {"source": source, "graph": graph, "base": before if command == "ir diff" else source,
              "re": ".", "function": ".", "label": "thread"}
    arguments = [values[argument["parameter"]] for argument in commands()[command]["arguments"]]
    return [*command.split(), *arguments, "--format", form]


def is_drawn(command, form):
    return "dot" in commands()[command]["formats"] and form not in ("text", "json", "dot")


def forms_of(command, subject):
    """Graphviz only converts the form `dot`, and is slow, so one profile and one dump are enough for it."""
    is_worth_drawing = subject in ("pprof", "bgv") and shutil.which("dot")
    return [form for form in commands()[command]["formats"] if is_worth_drawing or not is_drawn(command, form)]


def without(keys, text):
    return json.loads(text, object_hook=lambda members: {key: members[key] for key in members.keys() - keys})


@pytest.mark.parametrize("command", QUERIES)
def test_query(subject, command):
    modes = {"file": subject.embedded, "stored": subject.embedded, "daemon": subject.daemon}
    obstacles = {mode: obstacle(command, subject.name, mode == "file") for mode in modes}
    forms = forms_of(command, subject.name)
    for mode in filter(obstacles.get, list(modes)):
        status = 2 if (command, mode) == ("findings", "file") else 1
        done = modes.pop(mode).run(*spell(command, forms[0], mode == "file"), status=status)
        assert re.search(obstacles[mode], done.stderr.decode()) and done.stdout == b"", (mode, done.stderr)

    for form in forms if modes else []:
        answers = {mode: profdb.run(*spell(command, form, mode == "file")) for mode, profdb in modes.items()}
        stored = answers["stored"].stdout
        is_rightly_empty = form == "comments" or (form, subject.name) == ("folded", "pprof-empty")
        assert stored or answers["stored"].stderr or is_rightly_empty, form
        if form in ("pdf", "ps"):  # Graphviz may write the time into these.
            assert {done.stdout[:4] for done in answers.values()} <= {b"%PDF", b"%!PS"}
            continue
        assert (answers["daemon"].stdout, answers["daemon"].stderr) == (stored, answers["stored"].stderr), form
        if "file" in answers and command not in OWN_KEYS:
            assert answers["file"].stdout.replace(PATH.encode(), SERVICE.encode()) == stored, form
        elif "file" in answers and form == "json":
            assert without(OWN_KEYS[command], answers["file"].stdout) == without(OWN_KEYS[command], stored)


def test_web(subject):
    command = "ir search" if subject.name == "bgv" else "top"
    own = {"re": "."} if subject.name == "bgv" else {}
    for profdb, source in [(subject.embedded, PATH), (subject.embedded, SERVICE), (subject.daemon, SERVICE)]:
        expected = profdb.run(*command.split(), *own.values(), source, "--json").stdout
        with web(profdb, source) as url:
            assert ask(url, "api/v1/" + command.replace(" ", "/"), source=source, **own) == (200, expected)


def test_commands_on_the_database(subject, tmp_path):
    """One database is worked on directly and another through a daemon, and each step must answer alike."""
    is_dump, path = subject.name == "bgv", subject.folder / PATH
    ingest = ["ingest", path, "--label", LABEL, "--time", "2020-01-01"]
    steps = [
        (["ingest", path, "--dry-run"], lambda answer: answer["inputs"][0]["format"] == subject.name.split("-")[0]),
        (ingest, lambda answer: answer["stored"] == 1 == len(answer["dumps" if is_dump else "ids"])),
        (ingest, lambda answer: (answer["stored"], answer["duplicates"]) == (0, 1)),
        (["sources", "add", FIXTURES / "native", SERVICE], lambda answer: answer["files"] == 2),
        (["sources", "ls"], lambda answer: answer["sources"][0]["files"] == 2),
        (["binaries", "add", shutil.which("true")], lambda answer: answer["stored"] == 1),
        (["binaries", "ls"], lambda answer: answer["binaries"][0]["name"] == "true"),
        (["status"], lambda answer: (answer["profiles"], answer["dumps"]) == (not is_dump, is_dump)),
        (["verify", "rebuild"], lambda answer: answer["ok"]),
        (["verify"], lambda answer: answer["ok"]),
        (["sql", "SELECT count(*) FROM profiles"], lambda answer: answer["rows"] == [[not is_dump]]),
        (["backup", tmp_path / "backup.db"], lambda answer: answer["bytes"] > 0),
        (["sources", "rm", 1], lambda answer: answer == {"removed": 1, "ids": [1]}),
        (["binaries", "rm", 1], lambda answer: answer == {"removed": 1, "ids": [1]}),
        (["prune", "--max-age", "1d", "--dry-run"], lambda answer: answer["profiles"] + answer["dumps"] == 1),
        (["ir", "rm", SERVICE, "--dry-run"], lambda answer: answer["removed"] == 1),
        (["rm", SERVICE, "--yes"], lambda answer: answer["profiles"] + answer["dumps"] == 1),
    ]
    obstacles = {} if is_dump else {"ir rm": "no compiler graphs are stored"}
    if ON_POSTGRES:
        obstacles["sql"] = "SQLite"
    incidental = {"added", "database", "bytes", "bytes_before", "daemon", "retention", "targets", "scrape_file_error"}

    done = {"copy"}
    (tmp_path / "served").mkdir()
    with Daemon(tmp_path / "served") as daemon:
        modes = [embedded(tmp_path), daemon]
        for words, is_right in steps:
            name = max((name for name in commands() if words[:len(name.split())] == name.split()), key=len)
            done.add(name)
            if name in obstacles:
                assert all(obstacles[name] in profdb.error(*words) for profdb in modes)
                continue
            own, served = (profdb.text(*words, "--json") for profdb in modes)
            assert is_right(json.loads(own)) and without(incidental, own) == without(incidental, served), words
    assert done == ON_THE_DATABASE


def test_a_copy_gives_the_same_answers(subject, tmp_path):
    words = ["ir", "show", 5] if subject.name == "bgv" else ["export", SERVICE, "--format", "raw"]
    bare = Profdb(tmp_path)
    bare.run("copy", database_of(subject.folder), "copy.db")
    assert bare.text("--db", "copy.db", *words) == subject.daemon.text(*words)
