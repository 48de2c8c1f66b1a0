"""100,000 profiles over a year, with new builds and pods all the time. Half of them are of the service "shop"."""

from fleets import check_same_rows, generated, ingest, input_size, pprof_top, profiles_in
from measure import PROFDB, Bench, Command, against, database_size, measure

COUNT = 100_000
MAX_MEMORY = 512
OLD, NEW = 'shop{version=~"v0[0-5].*"}', 'shop{version!~"v0[0-5].*"}'

# With how many times faster than pprof each must be, if that is a target.
QUERIES = {
    "top": (["top", "shop"], 1000),
    "history": (["history", "main.auditDigest", "shop"], 1000),
    "flame": (["flame", "shop"], 100),
    "top --focus": (["top", "shop", "--focus", "json"], 0),
    "top of all services": (["top", "{}"], 0),
    "diff": (["diff", OLD, NEW], 0),
    "list": (["list", "auditDigest", "shop"], 0),
    "weblist": (["weblist", "auditDigest", "shop"], 0),
    "top by lines": (["top", "shop", "--granularity", "lines"], 0),
    "flame by lines": (["flame", "shop", "--granularity", "lines"], 0),
    "top by addresses": (["top", "shop", "--granularity", "addresses"], 0),
    "scopes": (["scopes", "shop", "--depth", "3"], 0),
    "top, averaged": (["top", "shop", "--aggregate", "avg"], 0),
    "top --base": (["top", NEW, "--base", OLD], 0),
    "tags": (["tags", "shop"], 0),
    "regress": (["regress", "shop"], 0),
}


def run(bench: Bench) -> None:
    year = generated("year", COUNT)
    database = bench.folder / "year.db"
    profdb: Command = [PROFDB, "--db", database]
    stored = ingest(database, COUNT, year, "--path-labels", "{service_name}/{version}/{pod}/*")
    bench.at_most("ingest: memory", stored.memory, MAX_MEMORY, "MiB", f"{stored.wall:.0f} s, {stored.cpu:.0f} s of CPU")
    size, inputs = database_size(database), input_size(year)
    bench.show("database: smaller than the gzipped files", inputs / size, "x",
               f"{size / 1e6:.0f} MB against {inputs / 1e6:.0f} MB")

    # pprof reads the first builds, which have about a tenth of the files, and its time is scaled to them all.
    files = profiles_in(year / "shop")
    versions = {file.parts[0] for file in files[:len(files) // 10]}
    tenth = [file for file in files if file.parts[0] in versions]
    pprof = pprof_top(year / "shop", tenth)
    selector = 'shop{version=~"' + "|".join(sorted(versions)) + '"}'
    check_same_rows(measure([*profdb, "top", selector], runs=1).output, pprof.output)
    scaled = pprof.wall * len(files) / len(tenth)
    bench.show("pprof -top, scaled", scaled, "s", f"{pprof.wall:.1f} s for {len(tenth):,} of {len(files):,} files")

    for name, (words, target) in QUERIES.items():
        cost = measure([*profdb, *words], runs=7 if target else 1)
        if target:
            if cost.output != measure([*profdb, *words, "--no-rollups"], runs=1).output:
                raise RuntimeError(f"{name}: rollups change the answer")
            bench.at_least(f"{name}: faster than pprof", scaled / cost.wall, target, detail=against(cost.wall, scaled))
        bench.at_most(f"{name}: memory", cost.memory, MAX_MEMORY, "MiB", f"{cost.wall * 1000:,.0f} ms")
