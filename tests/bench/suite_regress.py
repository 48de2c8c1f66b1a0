"""How far `regress` can be trusted, on simulated fleets; and its speed on 10,000 grown profiles."""

import json
import subprocess
from pathlib import Path
from typing import NamedTuple

from fleets import grown
from measure import BUILD, PROFDB, Bench, against, measure

SEED = 1001  # Seeds below 1000 are for tuning, and their results are never reported.


class Counts(NamedTuple):
    alarms: int
    found: int
    named: int


def simulate(scenario: str, trials: int, hosts: int, noise: float, unevenness: float = 0) -> dict[str, Counts]:
    words = [str(word) for word in (BUILD / "tests/evaluate_regress", scenario, trials, SEED, hosts, noise, unevenness)]
    rows = [line.split() for line in subprocess.check_output(words, text=True).splitlines()]
    return {row[0]: Counts(*map(int, row[1:])) for row in rows}


def percentages(results: dict[str, Counts], field: str, trials: int = 0) -> tuple[float, str]:
    """Ours, and the simpler rules' as text. Without a number of trials, it is of those that each rule found."""
    shares = {rule: 100 * getattr(counts, field) / (trials or counts.found or 1) for rule, counts in results.items()}
    return shares.pop("regress"), ", ".join(f"{rule} {share:.1f}%" for rule, share in shares.items())


def evaluate(bench: Bench) -> None:
    for name, fleet in (("8 hosts, no noise", (8, 0, 0)), ("8 hosts, 3% noise", (8, 3, 0)),
                        ("3 hosts, uneven noise around 3%", (3, 3, 0.7)), ("1 host a side, 3% noise", (1, 3, 0))):
        ours, others = percentages(simulate("unchanged", 1000, *fleet), "alarms", 1000)
        bench.at_most(f"false alarms: {name}", ours, 1, "%", others)
    for noise in (0, 3):
        planted = simulate("planted", 500, 8, noise)
        ours, others = percentages(planted, "found", 500)
        bench.at_least(f"planted regressions found: {noise}% noise", ours, 80, "%", others)
        ours, others = percentages(planted, "named")
        bench.at_least(f"of those, the first finding is right: {noise}% noise", ours, 95, "%", others)
        ours, others = percentages(simulate("renamed", 1000, 8, noise), "alarms", 1000)
        bench.at_most(f"renames and inlining called slower: {noise}% noise", ours, 1, "%", others)
        ours, others = percentages(simulate("tiny", 100, 8, noise), "found", 100)
        bench.at_least(f"growth of 0.005% of the total found: {noise}% noise", ours, 80, "%", others)


def time_against_pprof(bench: Bench) -> None:
    fleet = grown(10_000)
    profdb: list[str | Path] = [PROFDB, "--db", bench.folder / "fleet.db"]
    measure([*profdb, "ingest", fleet, "--path-labels", "{host}/*", "--label", "service_name=shop"], runs=1)
    ours = measure([*profdb, "regress", 'shop{host=~"host-00[0-4]"}', 'shop{host=~"host-00[5-9]"}', "--json"], runs=11)
    answer = json.loads(ours.output)
    if not answer["conclusive"] or answer["base_profiles"] + answer["profiles"] != 10_000:
        raise RuntimeError("regress did not judge every profile")

    def files(pattern: str) -> list[str]:
        return sorted(str(path.relative_to(fleet)) for path in fleet.glob(pattern))

    pprof = ["go", "tool", "pprof", "-top", "-symbolize=none"]
    measure([*pprof, files("host-000/*")[0]], runs=1, cwd=fleet)  # Go builds the tool on first use.
    theirs = measure([*pprof, *(f"-diff_base={file}" for file in files("host-00[0-4]/*")), *files("host-00[5-9]/*")],
                     runs=1, cwd=fleet)
    bench.at_least("regress: faster than pprof -diff_base", theirs.wall / ours.wall, 100,
                   detail=against(ours.wall, theirs.wall))


def run(bench: Bench) -> None:
    evaluate(bench)
    time_against_pprof(bench)
