"""Ingest under kill -9, Ctrl-C and a second writer: what was acknowledged stays, and no profile is stored in part."""

import contextlib
import http.client
import json
import os
import random
import signal
import subprocess
import threading
import time

import pytest

from harness import Daemon
from pprof_writer import Profile
from readings import top

KILLS = 50  # Each of the CLI and of the daemon.
STACKS = 20


def numbered(number):
    """Has stacks and functions of its own, and a total that tells its number."""
    profile = Profile(time=1793613600 * 10**9 + number * 10**9)
    for i in range(STACKS):
        profile.add(f"main;shared{i % 3};f{number}_{i}", number)
    return profile


def save_numbers(folder, numbers):
    return [numbered(number).save(folder / f"{number:05}.pb.gz") for number in numbers]


def check_whole(profdb):
    """The numbers that are stored, by id. Reads every sample."""
    profdb.run("verify")
    numbers = {row["id"]: row["metrics"][0]["total"] // STACKS for row in profdb.json("ls")["profiles"]}
    leaves = {row["name"]: row["flat"] for row in top(profdb, "shop")["rows"] if row["flat"]}
    assert leaves == {f"f{number}_{i}": number for number in numbers.values() for i in range(STACKS)}
    return numbers


def start_ingest(profdb, *paths):
    return subprocess.Popen(profdb.command("ingest", *paths, "--label", "service_name=shop", "--json"),
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=profdb.environment())


def test_killed_cli_loses_nothing_acknowledged(profdb, tmp_path):
    chance = random.Random(1)
    acknowledged, kills, number, longest = {}, 0, 0, 0.05
    start_ingest(profdb, *save_numbers(tmp_path, [99999])).communicate()
    while kills < KILLS:
        numbers = range(number + 1, number + 9)
        number = numbers[-1]
        process = start_ingest(profdb, *save_numbers(tmp_path, numbers))
        time.sleep(chance.uniform(0, longest))
        process.kill()
        answer = process.communicate()[0]
        assert process.returncode in (0, -signal.SIGKILL)
        if process.returncode == 0:
            acknowledged.update(zip(json.loads(answer)["ids"], numbers, strict=True))
        else:
            kills += 1
            profdb.run("verify")
        # Settles where about one run in three finishes, so that the kills cover all of a run on any machine.
        longest *= 0.8 if process.returncode == 0 else 1.12
    assert acknowledged and acknowledged.items() <= check_whole(profdb).items()

    assert start_ingest(profdb, *sorted(tmp_path.glob("*.pb.gz"))).communicate()[1] == b""
    assert sorted(check_whole(profdb).values()) == [*range(1, number + 1), 99999]


def upload_until_refused(daemon, numbers, acknowledged, has_answered):
    with contextlib.suppress(OSError, http.client.HTTPException):
        for number in numbers:
            status, _, answer = daemon.request("POST", "/api/v1/profiles", {"label": "service_name=shop"},
                                               numbered(number).bytes())
            if status == 200:
                acknowledged[json.loads(answer)["ids"][0]] = number
            has_answered.set()


def test_killed_daemon_loses_nothing_acknowledged(profdb, tmp_path):
    chance = random.Random(2)
    acknowledged, numbers = {}, iter(range(1, 10**6))
    for _ in range(KILLS):
        daemon, has_answered = Daemon(tmp_path), threading.Event()
        clients = [threading.Thread(target=upload_until_refused, args=(daemon, numbers, acknowledged, has_answered))
                   for _ in range(3)]
        for client in clients:
            client.start()
        has_answered.wait(timeout=60)
        time.sleep(chance.uniform(0, 0.02))
        daemon.kill()
        for client in clients:
            client.join()
        profdb.run("verify")
    assert len(acknowledged) >= KILLS and acknowledged.items() <= check_whole(profdb).items()


def test_two_writers_at_once(profdb, tmp_path):
    save_numbers(tmp_path / "a", range(1, 101))
    save_numbers(tmp_path / "b", range(91, 191))
    processes = [start_ingest(profdb, tmp_path / name) for name in "ab"]
    answers = [json.loads(process.communicate()[0]) for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    assert sorted((answer["stored"], answer["duplicates"]) for answer in answers) == [(90, 10), (100, 0)]
    assert sorted(check_whole(profdb).values()) == list(range(1, 191))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interruption_keeps_what_was_read_and_drops_a_half_written_pipe(profdb, tmp_path, number):
    paths = save_numbers(tmp_path, range(1, 41))
    os.mkfifo(tmp_path / "pipe")
    process = start_ingest(profdb, *paths, tmp_path / "pipe")
    with (tmp_path / "pipe").open("w") as pipe:  # Opens once the last input is being read.
        pipe.write("main;cut 1\n")
        pipe.flush()
        process.send_signal(number)
        time.sleep(0.1)
    answer, notes = process.communicate()
    assert process.returncode != 0 and b"interrupted" in notes
    ids = json.loads(answer)["ids"]
    assert ids and check_whole(profdb) == dict(zip(ids, range(1, 41)))
