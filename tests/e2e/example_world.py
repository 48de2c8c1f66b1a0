"""The files and the database that the manual's examples speak of, made from the tests' own fixtures."""

import shutil
import subprocess

import hpctoolkit_writer as hpctoolkit
import nps_writer
from guarded import Authority
from harness import FIXTURES, ROOT, Profdb, tool
from hpctoolkit_writer import frame, line, loop
from pprof_writer import Profile

FLEET = ROOT / "deploy" / "fleet"
COPIES = {
    "cpu.pb.gz": FIXTURES / "pprof" / "shop-cpu-a.pb.gz",
    "heap.pb.gz": FIXTURES / "pprof" / "shop-heap.pb.gz",
    "before.pb.gz": FLEET / "1.1.0" / "host-a" / "01.pb.gz",
    "after.pb.gz": FLEET / "1.2.0" / "host-a" / "01.pb.gz",
    "example.com": FIXTURES / "pprof" / "src" / "example.com",
    "src": FIXTURES / "bgv" / "src",
    "graal_dumps/depot.bgv.gz": FIXTURES / "bgv" / "depot-load.bgv.gz",
    **{name: FIXTURES / "bgv" / "depot-load.bgv.gz" for name in ("dump.bgv", "before.bgv", "after.bgv")},
}
LINKS = {"deploy": ROOT / "deploy", "tests": ROOT / "tests", "profiles": FLEET, "main": FLEET / "1.0.0",
         "branch": FLEET / "1.1.0"}


def copy_fixtures(folder):
    for name, source in COPIES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / name)
    for name, target in LINKS.items():
        (folder / name).symlink_to(target)


def write_runs(folder):
    for ranks, suffix in ((8, ""), (8, "-8"), (64, "-64")):
        solve = frame("solve", 10, loop(11, line(12, *range(1, ranks + 1))), at=2)
        run = folder / f"hpctoolkit-app-database{suffix}"
        hpctoolkit.write_binary(run, [frame("main", 1, solve)], threads=[(rank, 0) for rank in range(ranks)])
        (run / "src").mkdir(exist_ok=True)
        (run / "src" / "a.c").write_text("code\n" * 20)
    hpctoolkit.write_xml(folder / "run", hpctoolkit.example())
    Profile([("cycles", "count"), ("instructions", "count")]).add("main:3", 10, 25).save(folder / "counters" / "a.pb")
    for name, scale in (("run", 1), ("before", 1), ("after", 2)):
        nodes = [(depth, "com.shop." + method, calls, wall * scale, cpu * scale)
                 for depth, method, calls, wall, cpu in nps_writer.EXAMPLE]
        nps_writer.write(folder / f"{name}.nps", ("main", nodes))


def write_native(folder):
    """The program `geo` with its library and debug file, and profiles that hold nothing but an address in it."""
    def run(*words):
        return subprocess.run([tool(words[0]), *words[1:]], cwd=folder, check=True, capture_output=True).stdout

    (folder / "build").mkdir()
    run("g++", "-O1", "-g", "-shared", "-fPIC", FIXTURES / "native" / "stir.cc", "-o", "libgrid.so")
    run("g++", "-O1", "-g", "-Wl,--build-id=0x1234abcd", FIXTURES / "native" / "grid.cc", "-o", "geo", "-L.", "-lgrid")
    run("objcopy", "--only-keep-debug", "geo", "geo.debug")
    for source, name in (("geo", "build/geo"), ("libgrid.so", "build/libgrid.so"), ("geo", "server")):
        shutil.copy(folder / source, folder / name)
    (address,) = [int(row.split()[0], 16) for row in run("nm", "geo").splitlines() if b"Grid" in row and b"sum" in row]
    for value, name in enumerate(("geo.cpu", "run-1.cpu", "run-2.cpu"), 1):
        profile = Profile()
        mapping = profile.mapping("/gone/geo", 0x10000000, 0x10100000, build_id="1234abcd")
        profile.add([profile.location([], 0x10000000 + address, mapping)], value * 10**7).save(folder / name)


def write_settings(folder):
    Authority(folder).issue(1, name="cert")
    (folder / "cert.key").rename(folder / "key.pem")
    (folder / "tokens").write_text(f"admin {'0123456789abcdef' * 4}\n")
    (folder / "tokens").chmod(0o600)
    (folder / "profdb.conf").write_text('max-age = "90d"\n')


def store_shop(profdb):
    """Examples ask for a date, for yesterday and for the last hour."""
    for version, time in (("1.0.0", []), ("1.1.0", ["--time", "-1470m"]), ("1.2.0", ["--time", "-10m"])):
        labels = ["--label", "service_name=shop", "--label", f"version={version}"]
        profdb.run("ingest", FLEET / version, "--path-labels", "{host}/*.pb.gz", *labels, *time)
        profdb.run("sources", "add", FLEET / version / "src", f'shop{{version="{version}"}}')
    profdb.run("ingest", "heap.pb.gz", *labels, *time)


def store_others(profdb):
    for ranks in (8, 64):
        profdb.run("ingest", f"hpctoolkit-app-database-{ranks}/", "--label", "service_name=app", "--label",
                   f"ranks={ranks}")
    profdb.run("ingest", "geo.cpu")
    profdb.run("binaries", "add", "geo", "geo.debug", "libgrid.so")
    load = "depot.Depot.main:24;depot.Depot.load:16"
    costs = Profile().add(f"{load}+depot.Depot.weight:10+depot.Depot.pallets:6", 70_000_000).add(load, 20_000_000)
    costs.add("depot.Depot.main:24", 5_000_000).save(profdb.folder / "depot.pb.gz")
    profdb.run("ingest", "graal_dumps/", "depot.pb.gz", "--label", "service_name=depot")
    for time in ("-50d", "-40d"):
        profdb.run("ingest", FIXTURES / "bgv" / "halving.bgv", "--label", "service_name=shop", "--time", time)


def make(folder):
    for write in (copy_fixtures, write_runs, write_native, write_settings):
        write(folder)
    profdb = Profdb(folder, "--db", folder / "profdb.db")
    store_shop(profdb)
    store_others(profdb)
    profdb.run("backup", "monday.db")
    shutil.copy(folder / "monday.db", folder / "backup.db")
