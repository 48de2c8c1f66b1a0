"""Reading a large Java Flight Recorder file, against the JDK's own reader."""

import gzip
import json
import shutil

from measure import PROFDB, Bench, Skip, against, corpus, measure


def run(bench: Bench) -> None:
    packed = corpus("jfr/asprof-large.jfr.gz")
    if not shutil.which("jfr"):
        raise Skip("jfr, of the JDK, is not installed")
    plain = bench.folder / "large.jfr"  # The JDK does not read gzip.
    plain.write_bytes(gzip.decompress(packed.read_bytes()))

    theirs = measure(["jfr", "print", "--stack-depth", "2048", "--events", "jdk.ExecutionSample", plain], runs=3)
    ours = measure([PROFDB, "top", packed, "--metric", "samples", "--json"])
    if json.loads(ours.output)["total"] != theirs.output.count(b"jdk.ExecutionSample {"):
        raise RuntimeError("profdb and jfr count different samples")
    bench.at_least("top: faster than jfr print of the samples", theirs.wall / ours.wall, 20,
                   detail=against(ours.wall, theirs.wall))
    bench.show("top: less CPU than jfr print", theirs.cpu / ours.cpu, "x", against(ours.cpu, theirs.cpu))
    bench.show("top: memory", ours.memory, "MiB")
