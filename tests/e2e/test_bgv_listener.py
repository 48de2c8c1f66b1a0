"""Dumps that arrive over TCP, from tests and from a real JVM."""

import contextlib
import gzip
import json
import os
import random
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from bgv_writer import Dump, compilation, i32
from exposition import Metrics
from harness import CORPUS, FIXTURES, Daemon, corpus


@contextlib.contextmanager
def listening(folder, *options):
    with Daemon(folder, "--bgv-listen", "127.0.0.1:0", *options) as daemon:
        daemon.bgv_port = int(re.search(r"compiler graphs on 127.0.0.1:(\d+)", daemon.log.read_text())[1])
        yield daemon


def connect(daemon):
    connection = socket.create_connection(("127.0.0.1", daemon.bgv_port), timeout=120)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def await_close(connection):
    """The daemon closes a connection once it has stored all that it will."""
    with contextlib.suppress(ConnectionResetError):
        assert connection.recv(1) == b""


def send(daemon, data, largest_piece=1 << 20):
    chance, start = random.Random(len(data)), 0
    with connect(daemon) as connection:
        while start < len(data):
            start += connection.send(data[start:start + chance.randint(1, chance.choice([7, largest_piece]))])
        connection.shutdown(socket.SHUT_WR)
        await_close(connection)


def graphs(daemon, *options):
    return daemon.json("ir", "ls", *options)["graphs"]


def await_graphs(daemon, count):
    deadline = time.monotonic() + 60
    while len(graphs(daemon)) < count and time.monotonic() < deadline:
        time.sleep(0.02)
    assert len(graphs(daemon)) == count


def test_dumps_are_counted_at_both_doors(tmp_path):
    with listening(tmp_path) as daemon:
        send(daemon, compilation().data)
        send(daemon, b"no dump" * 9)
        for _ in range(2):
            daemon.run("ingest", "-", "--label", "service_name=cart", stdin=compilation().data)
        names = ("accepted_dumps", "accepted_graphs", "duplicate_dumps", "failed_dump_streams")
        assert [Metrics(daemon).total(f"{name}_total") for name in names] == [2, 10, 1, 1]


def test_each_graph_is_durable_once_it_is_complete(tmp_path, profdb):
    dumps = [compilation(Dump(version)) for version in (0, 6, 8)]
    with listening(tmp_path, "--bgv-label", "host=a") as daemon, contextlib.ExitStack() as stack:
        connections = [stack.enter_context(connect(daemon)) for _ in dumps]
        for connection, dump in zip(connections, dumps):
            connection.sendall(dump.data[:dump.graph_ends[0]])
        await_graphs(daemon, 3)
        for connection, dump in zip(connections, dumps):
            connection.sendall(dump.data[dump.graph_ends[0]:dump.graph_ends[3] + 20])
        await_graphs(daemon, 12)
        daemon.kill()
    stored = graphs(profdb, 'shop.Main{host="a"}')
    assert [g["index"] for g in stored] == [0, 1, 2, 3] * 3
    assert all(profdb.json("ir", "diff", g["id"])["nodes"]["changed"] for g in stored[3::4])
    profdb.run("verify")


def test_what_is_sent_twice_is_stored_once(tmp_path):
    dump = compilation()
    with listening(tmp_path) as daemon:
        for length, count in ((0, 0), (dump.graph_ends[1] + 5, 2), (None, 5), (None, 5), (dump.graph_ends[2], 5)):
            send(daemon, dump.data[:length], 40)
            assert len(graphs(daemon)) == count
    assert "cut short" in daemon.log.read_text()


def test_bad_senders_are_dropped_and_idle_ones_kept(tmp_path):
    dump = compilation()
    bad = {dump.data[:20]: "stalled", b"GET / HTTP/1.1\r\n\r\n": "not a BGV dump", b"BIGV\x63\0": "version 99.0",
           Dump().raw(b"\1" + i32(0, 2**31 - 1)).data: "past the limit"}
    with listening(tmp_path, "--bgv-timeout", "200ms") as daemon, connect(daemon) as idle:
        idle.sendall(dump.data[:dump.graph_ends[0]])
        for data, message in bad.items():
            with connect(daemon) as connection:
                connection.sendall(data)
                await_close(connection)
            assert message in daemon.log.read_text()
        idle.sendall(dump.data[dump.graph_ends[0]:])
        await_graphs(daemon, 5)


def test_a_trickle_counts_as_a_stall(tmp_path):
    with listening(tmp_path, "--bgv-timeout", "200ms") as daemon, connect(daemon) as connection:
        connection.sendall(Dump().raw(b"\1" + i32(0, 4000)).data)
        with pytest.raises(OSError):
            for _ in range(3000):
                connection.sendall(b"x")
                time.sleep(0.02)


def test_idle_connections_make_room(tmp_path):
    with listening(tmp_path, "--bgv-timeout", "100ms") as daemon, contextlib.ExitStack() as stack:
        for _ in range(256):
            stack.enter_context(connect(daemon))
        with connect(daemon) as connection:
            connection.sendall(compilation().data)
            await_graphs(daemon, 5)
    assert "to make room" in daemon.log.read_text()


def test_a_stop_stores_what_has_arrived(tmp_path, profdb):
    with listening(tmp_path) as daemon, connect(daemon) as connection:
        connection.sendall(compilation().data[:-9])
        daemon.stop()
    assert len(graphs(profdb)) == 4


def test_a_public_address_must_be_asked_for(profdb):
    serve = ["serve", "--check", "--bgv-listen", "0.0.0.0:4445"]
    assert "--bgv-public" in profdb.error(*serve, status=2)
    profdb.run(*serve, "--bgv-public")


def test_corpus_in_pieces_of_random_size(tmp_path):
    corpus("bgv")
    keys = ("name", "nodes", "edges", "blocks", "duplicate")
    with listening(tmp_path) as daemon:
        for path in sorted(CORPUS.glob("bgv/*.bgv.gz")):
            expected = json.loads(path.with_name(path.name.replace(".bgv.gz", ".expected.json")).read_text())["graphs"]
            send(daemon, gzip.decompress(path.read_bytes()), 20_000)
            stored = graphs(daemon, "--last", 1)
            assert [[g[key] for key in keys] for g in stored] == [[g[key] for key in keys] for g in expected]
            assert daemon.text("ir", "show", stored[-1]["id"]) == daemon.text("ir", "show", f"{path}:{len(stored) - 1}")


def jdk_with_graal():
    """The bin folder of OpenJDK 11: that of $PROFDB_JDK11, or of the `java` in PATH."""
    home = os.environ.get("PROFDB_JDK11")
    java = f"{home}/bin/java" if home else shutil.which("java")
    if not java or b'version "11.' not in subprocess.run([java, "-version"], capture_output=True, check=False).stderr:
        pytest.skip("no OpenJDK 11: set PROFDB_JDK11 to its folder")
    return Path(java).resolve().parent


def test_a_real_jvm(tmp_path):
    jdk, source = jdk_with_graal(), FIXTURES / "bgv" / "src"
    subprocess.run([jdk / "javac", "-d", tmp_path, source / "depot" / "Depot.java"], check=True)
    with listening(tmp_path, "--bgv-timeout", "2m") as daemon:
        subprocess.run([jdk / "java", "-cp", tmp_path, "-XX:+UnlockExperimentalVMOptions", "-XX:+EnableJVMCI",
                        "-XX:+UseJVMCICompiler", "-Xbatch", "-XX:-TieredCompilation", "-XX:CompileCommand=quiet",
                        "-XX:CompileCommand=compileonly,depot.Depot::load", "-Dgraal.Dump=:1",
                        "-Dgraal.MethodFilter=Depot.load", "-Dgraal.TrackNodeSourcePosition=true",
                        "-Dgraal.PrintGraphHost=127.0.0.1", f"-Dgraal.PrintBinaryGraphPort={daemon.bgv_port}",
                        "depot.Depot"], cwd=tmp_path, capture_output=True, check=True)
        await_graphs(daemon, 5)
        inlined = graphs(daemon, "depot.Depot", "--method", "pallets")[0]
        assert re.search(r"return boxes / 12;\n.*inlined at .*\n.* \d+ /",
                         daemon.text("ir", "source", inlined["id"], "--source-path", source))
