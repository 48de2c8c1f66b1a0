"""Replays the seeds of the fuzz targets, and the inputs with which fuzzing once found a fault."""

import subprocess
from pathlib import Path

import pytest

import fuzz_seeds
from harness import PROGRAM, ROOT, environment

REPLAY = Path(PROGRAM).parent / "tests" / "fuzz" / "replay"
SEEDS = fuzz_seeds.seeds()
FINDS = sorted((ROOT / "tests" / "fuzz" / "finds").glob("*/*"))


def replay(target, paths):
    """For each input, "ok" or why it was refused."""
    done = subprocess.run([REPLAY, target, *paths], capture_output=True, env=environment(), timeout=600, check=False)
    outcomes = done.stdout.decode(errors="replace").split("\n")[:-1]
    assert done.returncode == 0, f"{paths[len(outcomes):][:1]}: {done.stderr[-4000:].decode(errors='replace')}"
    return outcomes


@pytest.mark.parametrize("target", SEEDS)
def test_seeds_are_accepted(tmp_path, target):
    paths = fuzz_seeds.write(tmp_path, SEEDS[target])
    assert replay(target, paths) == ["ok"] * len(paths)


@pytest.mark.parametrize("path", FINDS, ids=[f"{path.parent.name}/{path.name}" for path in FINDS])
def test_find_is_no_longer_a_fault(path):
    assert len(replay(path.parent.name, [path])) == 1
