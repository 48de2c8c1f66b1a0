"""Freezes a small database of today's format, with every kind of data, and its answers. See CONTRIBUTING.md.

    python3 -B tests/e2e/freeze_format.py
"""

import gzip
import json
import shlex
import tempfile
from pathlib import Path

import hpctoolkit_writer as hpctoolkit
import postgres
from bgv_writer import Dump, compilation
from harness import FIXTURES, Daemon, Profdb, sql, wait_until
from pprof_writer import Profile
from simulated import HOUR, SECOND, START, Fleet, scaled
from test_binaries import run, sampled, symbol

FILES = {
    "go": "pprof/shop-cpu-a.pb.gz", "heap": "pprof/shop-heap.pb.gz", "legacy": "pprof/geo-1.cpu.gz",
    "folded": "readers/app.folded", "perf": "readers/app.perf", "v8": "readers/app.cpuprofile",
    "speedscope": "readers/app.speedscope.json", "jfr": "readers/app.jfr", "nps": "runs/app.nps", "xml": "runs/xml",
    "binary": "runs/binary",
}
QUESTIONS = [
    "labels", "metrics", "ls --last 20", "ls bench", "sources ls", "binaries ls", "findings",
    # A gperftools profile would otherwise take its names from this machine's libraries.
    *(f"top {service} --nodecount 8" + " --symbolize=none" * (service == "legacy") for service in FILES),
    *(f"traces {service}" for service in ("folded", "perf", "v8", "speedscope", "jfr", "nps", "odd")),
    "tags go", "top heap --metric alloc_space --granularity lines --nodecount 8", "list main.checksum go",
    "scopes xml --metric TIME --metric TIME:Max", "scopes mpi --stats rank", "breakdown rank mpi", "list main binary",
    "top stir --granularity lines", "top steady", "top steady --no-rollups", "top steady --granularity lines",
    "top 'steady{span_id=\"7\"}'", "breakdown endpoint steady", "top level", "top huge",
    "history . bench --by run", "history tax s --by v", "diff 's{v=\"1\"}' 's{v=\"2\"}'",
    "ir ls cart", "ir ls depot --limit 4", "ir ls cut", "ir show 2", "ir diff 4", "ir search SignedDiv depot --limit 3",
]


def ingest(profdb, service, path, *options):
    profdb.run("ingest", path, "--label", f"service_name={service}", *options)


def store_files(profdb):
    for service, name in FILES.items():
        ingest(profdb, service, FIXTURES / name, "--time", "2026-01-02")
        words = ["top", "--nodecount", 8, "--symbolize=none"]
        assert profdb.json(*words, service)["rows"] == profdb.json(*words, FIXTURES / name)["rows"]
    profdb.run("sources", "add", FIXTURES / "pprof" / "src", "go")
    (profdb.folder / "cut.bgv").write_bytes((FIXTURES / "bgv" / "halving.bgv").read_bytes()[:-150])
    compilation(Dump().document(vm="one")).save(profdb.folder / "cart.bgv")
    for service, path in (("cart", profdb.folder / "cart.bgv"), ("cut", profdb.folder / "cut.bgv"),
                          ("depot", FIXTURES / "bgv" / "depot-load.bgv.gz")):
        ingest(profdb, service, path, "--time", "2026-01-03")


def store_worked_examples(profdb, database):
    """test_released.py works out what these must give."""
    folder = profdb.folder
    for number in range(40):
        profile = Profile(time=START + number * HOUR // 60, duration=10 * SECOND)
        profile.add("main:1;f:2", number + 1, endpoint="/a", span_id=str(number)).add("main:1", 100, endpoint="/b")
        profile.save(folder / "steady" / str(number // 20) / f"{number:02}.pb.gz")
    ingest(profdb, "steady", folder / "steady" / "0")
    sql(database, "UPDATE spaces SET opened = 0 WHERE service = 'steady'")
    ingest(profdb, "steady", folder / "steady" / "1")
    for number in range(3):
        path = folder / "one.pb.gz"
        ingest(profdb, "level", Profile([("inuse_space", "bytes")], START + number * HOUR).add("main", 100).save(path))
        ingest(profdb, "huge", Profile(time=START + number).add("a", 2**62).add("a", 2**62).add("a", 1).save(path))
        ingest(profdb, "bench", Profile(time=START + number).add("main", 600).save(path), "--work", number + 1,
               "--label", f"run={number}")
    ingest(profdb, "odd", Profile(time=START).add("main;a\0é", -3, size=(16, "bytes")).save(folder / "odd.pb.gz"))
    solve = hpctoolkit.frame("main", 1, hpctoolkit.loop(2, hpctoolkit.line(3, 0.25, 1.5)))
    hpctoolkit.write_binary(folder / "mpi", [solve], threads=((0, 0), (1, 0)))
    ingest(profdb, "mpi", folder / "mpi", "--time", "2026-01-04")


def store_a_binary(profdb):
    library = profdb.folder / "libstir.so"
    run("g++", "-O2", "-g", "-shared", "-fPIC", "-nostdlib", f"-ffile-prefix-map={FIXTURES / 'native'}=/src", "stir.cc",
        "-o", library, cwd=FIXTURES / "native")
    profile = sampled(profdb.folder / "stir.pb.gz", library, [symbol(library, "stir")[0]], named="/gone/libstir.so")
    ingest(profdb, "stir", profile, "--time", "2026-01-05")
    profdb.run("binaries", "add", library)


def store_a_finding(profdb, database):
    Fleet(profdb.folder).release(1, profiles=3).release(2, scaled("tax", 2), profiles=3).store(profdb)
    with Daemon(profdb.folder, "--watch", "s --by v", database=database) as daemon:
        wait_until(lambda: daemon.json("findings")["findings"])


def freeze(folder):
    database = folder / "frozen.db"
    profdb = Profdb(folder, "--db", database)
    store_files(profdb)
    store_worked_examples(profdb, database)
    store_a_binary(profdb)
    store_a_finding(profdb, database)

    target = FIXTURES / "formats" / str(sql(database, "PRAGMA user_version")[0][0])
    target.mkdir(parents=True)
    answers = [{"ask": question, "answer": json.loads(profdb.text(*shlex.split(question), "--json"))}
               for question in QUESTIONS]
    (target / "answers.jsonl").write_text("".join(json.dumps(answer) + "\n" for answer in answers))
    profdb.run("backup", folder / "whole.db")
    (target / "sqlite.db.gz").write_bytes(gzip.compress((folder / "whole.db").read_bytes(), mtime=0))
    profdb.run("copy", database, url := postgres.database(folder))
    dump = run(postgres.PROGRAMS / "pg_dump", "--no-owner", "--inserts", url)
    statements = [line for line in dump.splitlines(keepends=True) if not line.startswith(("--", "\\"))]
    (target / "postgresql.sql.gz").write_bytes(gzip.compress("".join(statements).encode(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        freeze(Path(scratch))
