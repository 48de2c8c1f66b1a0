"""Several daemons on one cluster: failures of daemons and of the primary, and work that only one of them may do."""

import collections
import contextlib
import http.client
import itertools
import json
import os
import queue
import random
import re
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest

import postgres
from exposition import Metrics
from harness import PROGRAM, ROOT, Daemon, Profdb, environment, own_engines, sql, wait_until
from pprof_writer import Profile
from simulated import Fleet, scaled
from test_ingest_crash import check_whole, numbered
from test_scrape import LOCKS, QUICK, SECOND, START, goroutines, serve  # noqa: F401
from test_watch import webhook_fixture  # noqa: F401

pytestmark = own_engines


class Cluster(Profdb):
    """What `deploy/cluster up` starts. As a command line, it works on the database without a daemon."""

    def __init__(self, folder, daemons):
        super().__init__(folder)
        self.ports = [int(port) for port in re.findall(r"http://127.0.0.1:(\d+)", self.do("up", "--daemons", daemons))]
        self.variables = dict(shlex.split(line)[1].split("=", 1) for line in (folder / "env").read_text().splitlines())

    def do(self, action, *options):
        done = subprocess.run([ROOT / "deploy" / "cluster", action, "--folder", self.folder, *map(str, options)],
                              env={**os.environ, **environment(PROFDB_PROGRAM=PROGRAM)}, capture_output=True, text=True,
                              check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def environment(self, **extra):
        return super().environment(**self.variables, **extra)

    def pid(self, number):
        return int((self.folder / f"daemon{number}.pid").read_text())

    def logs(self):
        return "".join(path.read_text() for path in sorted(self.folder.glob("daemon*.log")))


@pytest.fixture
def cluster():
    # Not below pytest's folder, which the server's user may not enter.
    with tempfile.TemporaryDirectory() as parent:
        os.chmod(parent, 0o711)
        running = Cluster(Path(parent) / "cluster", daemons=3)
        yield running
        running.do("down")
        assert os.listdir(parent) == []


class Agents:
    """Upload numbered profiles of one service to any daemon, and try again until one acknowledges. Each profile is sent
    by two of them, at about the same time."""

    def __init__(self, ports, count=6):
        self.ports, self.turns = ports, itertools.count(2)
        self.acknowledged = []  # Number, ids if it was new, and port.
        self.statuses = collections.defaultdict(set)
        self.is_done = self.has_given_up = False
        self.threads = [threading.Thread(target=self.work, args=(random.Random(seed),)) for seed in range(count)]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, failure, *_):
        self.is_done, self.has_given_up = True, failure is not None
        for thread in self.threads:
            thread.join()

    def upload(self, port, number):
        with (contextlib.suppress(OSError, http.client.HTTPException),
              contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=300)) as connection):
            connection.request("POST", "/api/v1/profiles?label=service_name%3Dshop", numbered(number).bytes())
            response = connection.getresponse()
            body = response.read()
            self.statuses[port].add((response.status, "Retry-After" in response.headers))
            if response.status == 200:
                answer = json.loads(body)
                self.acknowledged.append((number, answer["ids"], port))
                return True
        return False

    def work(self, chance):
        while not self.is_done:
            number = next(self.turns) // 2
            while not self.has_given_up and not self.upload(chance.choice(self.ports), number):
                time.sleep(0.02)

    def wait_for_more(self, ports, count=25):
        start = len(self.acknowledged)
        wait_until(lambda: all(sum(row[2] == port for row in self.acknowledged[start:]) >= count for port in ports))


def test_every_acknowledged_profile_is_stored_once_through_the_loss_of_a_daemon_and_the_primary(cluster):
    survivors = cluster.ports[1:]
    with Agents(cluster.ports) as agents:
        agents.wait_for_more(cluster.ports)
        os.kill(cluster.pid(1), signal.SIGKILL)
        agents.ports = survivors  # Another test may get the port.
        agents.wait_for_more(survivors)
        cluster.do("crash")
        wait_until(lambda: all((503, True) in agents.statuses[port] for port in survivors))
        cluster.do("promote")
        agents.wait_for_more(survivors)

    assert set().union(*agents.statuses.values()) == {(200, False), (503, True)}, cluster.logs()
    stored = check_whole(cluster)
    assert sorted(stored.values()) == sorted({number for number, _, _ in agents.acknowledged})
    named = [(number, id_) for number, ids, _ in agents.acknowledged for id_ in ids]
    assert all(stored[id_] == number for number, id_ in named) and len(named) == len(set(named))
    assert len(agents.acknowledged) >= 2 * len(stored) - 1
    for port in survivors:
        served = Profdb(cluster.folder, "--server", f"http://127.0.0.1:{port}")
        assert served.text("top", "shop") == cluster.text("top", "shop", "--no-rollups")
    assert (cluster.folder / "pgpass").read_text().strip().split(":")[-1] not in cluster.logs()


@pytest.fixture
def start(tmp_path):
    """Starts one more daemon on the test's database."""
    database = postgres.database(tmp_path)
    with contextlib.ExitStack() as stack:
        def start_daemon(*options):
            folder = Path(tempfile.mkdtemp(dir=tmp_path, prefix=""))
            return stack.enter_context(Daemon(folder, *options, database=database))

        yield start_daemon


def share(daemon):
    targets = daemon.json("status")["targets"]
    return {target["labels"]["instance"] for target in targets if target["health"] != "standby"}


def scraping(server, names, page="goroutine"):
    targets = [f'{server.host}{{service_name="shop",instance="{name}",__profiles__="{page}"}}' for name in names]
    return [word for target in targets for word in ("--scrape", target)]


def wait_for_shares(daemons, names):
    """Until each target is with one daemon, and each daemon has some."""
    def are_settled():
        shares = [share(daemon) for daemon in daemons]
        return all(shares) and sorted(itertools.chain(*shares)) == sorted(names)

    wait_until(are_settled)


def test_targets_are_spread_and_taken_over(start, serve):  # noqa: F811
    names = [f"host-{number}" for number in range(60)]
    options = [*scraping(serve(goroutines), names), "--scrape-interval", "3s"]
    daemons = [start(*options) for _ in range(3)]
    wait_for_shares(daemons, names)
    daemons[0].kill()
    wait_for_shares(daemons[1:], names)
    daemons[1].stop()
    wait_until(lambda: {labels["target"] for labels, _ in Metrics(daemons[2]).find("profdb_scrape_up")} == set(names))


def test_daemons_with_different_lists_cover_each_target_once(start, serve):  # noqa: F811
    server = serve(goroutines)
    wait_for_shares([start(*scraping(server, "abc")), start(*scraping(server, "bcd"))], "abcd")


class Contended:
    """A target that has had one more contention, a second later, at each answer."""

    def __init__(self, serve, url):  # noqa: F811
        self.url, self.counter = url, itertools.count(1)
        self.pauses = queue.SimpleQueue()
        self.options = [*scraping(serve(self.answer), "a", "mutex"), *QUICK]

    def answer(self, request):
        with contextlib.suppress(queue.Empty):
            self.pauses.get_nowait()()
        count = next(self.counter)
        request.reply(Profile(LOCKS, time=START + count * SECOND).add("main;lock", count, count).bytes())

    @contextlib.contextmanager
    def holding_an_answer(self):
        is_asked, may_answer = threading.Event(), threading.Event()
        self.pauses.put(lambda: (is_asked.set(), may_answer.wait()))
        try:
            wait_until(is_asked.is_set)
            yield
        finally:
            may_answer.set()

    def increments(self):
        return sql(self.url, "SELECT time - duration, time FROM profiles ORDER BY time")

    def wait_for_increments(self):
        before = len(self.increments())
        wait_until(lambda: len(self.increments()) >= before + 3)

    def overlaps(self):
        return [(one, other) for one, other in itertools.pairwise(self.increments()) if one[1] > other[0]]


def test_a_frozen_daemon_loses_its_target_and_counts_nothing_twice(start, serve, tmp_path):  # noqa: F811
    target = Contended(serve, postgres.database(tmp_path))
    first = start(*target.options)
    target.wait_for_increments()
    with target.holding_an_answer():
        first.process.send_signal(signal.SIGSTOP)
        try:
            with start(*target.options):
                target.wait_for_increments()
        finally:
            first.process.send_signal(signal.SIGCONT)
    target.wait_for_increments()
    assert target.overlaps() == []


def test_a_scrape_whose_commit_is_in_doubt_is_not_counted_again(start, serve, tmp_path):  # noqa: F811
    target = Contended(serve, postgres.database(tmp_path))
    daemon = start(*target.options)
    target.wait_for_increments()
    # With a warning, the server says that it has committed without its replica.
    sql(target.url, """
        CREATE FUNCTION warn() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE WARNING ''alone''; RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER warn AFTER INSERT ON profiles INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION warn()""")
    target.wait_for_increments()
    assert "the commit was not confirmed" in daemon.text("status", "--json")
    assert target.overlaps() == []


def test_a_regression_is_found_and_posted_once_by_whoever_is_left(start, tmp_path, webhook):  # noqa: F811
    def has_posted_all(daemon, name):
        findings = daemon.json("findings")["findings"]
        return any(row["name"] == name for row in findings) and all(row["webhook"] != "pending" for row in findings)

    options = ["--watch", "s --by v", "--watch-interval", "20ms", "--webhook", webhook.url]
    daemons = [start(*options) for _ in range(3)]
    fleet = Fleet(tmp_path).release(1)
    costs = None
    for version, name in enumerate(["tax", "hash", "sweep"], 2):
        costs = scaled(name, 2, costs)
        fleet.release(version, costs)
        daemons[-1].run("ingest", fleet.folder, "--path-labels", "{v}/{host}/*", "--label", "service_name=s")
        wait_until(lambda: has_posted_all(daemons[-1], name))
        daemons.pop().kill()
    posts = [(post["name"], post["at"]) for _, post in webhook.posts]
    assert len(posts) == len(set(posts)) and set(posts) >= {("tax", "2"), ("hash", "3"), ("sweep", "4")}


def test_daemons_that_start_together_make_one_schema(start):
    daemons = []
    threads = [threading.Thread(target=lambda: daemons.append(start())) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for number, daemon in enumerate(daemons, 1):
        daemon.run("ingest", "-", "--label", "service_name=shop", stdin=numbered(number).bytes())
    assert sorted(check_whole(daemons[0]).values()) == [1, 2, 3, 4]


def test_one_daemon_prunes_and_another_takes_over(start):
    def stands_by(daemon):
        return daemon.json("status")["retention"].get("standby", False)

    def prunes(daemon, number):
        daemon.run("ingest", "-", "--time", "-2d", stdin=numbered(number).bytes())
        wait_until(lambda: daemon.json("status")["profiles"] == 0)

    daemons = [start("--max-age", "1d", "--prune-interval", "20ms") for _ in range(2)]
    wait_until(lambda: sorted(map(stands_by, daemons)) == [False, True])
    holder, other = sorted(daemons, key=stands_by)
    prunes(other, 1)
    holder.kill()
    prunes(other, 2)
    assert not stands_by(other)
