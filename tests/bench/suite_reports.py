"""Reports on one large file, which is not stored."""

from measure import PROFDB, Bench, against, corpus, measure


def run(bench: Bench) -> None:
    profile = corpus("pprof/go-cpu-large.pb.gz")
    # The tool itself, without the start of the go command around it.
    pprof = measure(["go", "tool", "-n", "pprof"], runs=2).output.decode().strip()
    for ours, theirs in (("top", "-top"), ("tree", "-tree"), ("graph", "-dot")):
        peer = measure([pprof, theirs, "-symbolize=none", profile])
        cost = measure([PROFDB, ours, profile], runs=11)
        bench.at_least(f"{ours}: faster than pprof {theirs}", peer.wall / cost.wall, 5,
                       detail=against(cost.wall, peer.wall))
        bench.at_most(f"{ours}: memory against pprof", cost.memory / peer.memory, 1,
                      detail=f"{cost.memory:.0f} MiB against {peer.memory:.0f} MiB")
