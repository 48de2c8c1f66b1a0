"""The daemon's rules, `profdb findings`, and the webhook."""

import http.server
import json
import threading
import time

import pytest

from harness import Daemon
from simulated import Fleet, scaled


class Webhook(http.server.HTTPServer):
    """Answers every post with `status`, and keeps it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Receiver)
        self.status, self.posts = 200, []
        self.url = f"http://127.0.0.1:{self.server_port}/hook"


class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        status = self.server.status
        self.server.posts.append((status, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(name="webhook")
def webhook_fixture():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def metrics(daemon):
    lines = daemon.request("GET", "/metrics")[2].decode().splitlines()
    return {line.rpartition(" ")[0]: float(line.rpartition(" ")[2]) for line in lines if not line.startswith("#")}


def test_a_regression_is_posted_once_across_restarts(profdb, tmp_path, webhook):
    config = tmp_path / "profdb.conf"
    config.write_text(f"""watch = {{'s{{host=~"a|b|c", v!="x y"}} --by v --per=second', "absent --step 1h"}}
                          watch-interval = "20ms"
                          webhook = "{webhook.url}"\n""")
    fleet = Fleet(tmp_path).release(1)
    webhook.status = 503
    with Daemon(tmp_path, "--config", config) as daemon:
        fleet.release(2, scaled("tax", 2))
        daemon.run("ingest", fleet.folder, "--path-labels", "{v}/{host}/*", "--label", "service_name=s")
        wait_for(lambda: len(webhook.posts) >= 2)
        daemon.kill()
    assert [row["webhook"] for row in profdb.json("findings")["findings"]] == ["pending"]

    webhook.status = 204
    with Daemon(tmp_path, "--config", config) as daemon:
        wait_for(lambda: metrics(daemon).get("profdb_webhook_pending") == 0)
    fleet.release(3, scaled("hash", 2, scaled("tax", 2))).store(profdb)
    with Daemon(tmp_path, "--config", config) as daemon:
        wait_for(lambda: metrics(daemon).get('profdb_findings{verdict="slower"}') == 2)
        assert metrics(daemon)["profdb_rule_failures_total"] == 0
        assert [row["name"] for row in daemon.json("findings", 's{v="2"}')["findings"]] == ["tax"]
        assert "hash is slower at 3" in daemon.text("findings", "--last", 1)
    accepted = [post for status, post in webhook.posts if status == 204]
    assert [(post["id"], post["name"], post["at"], post["line"]) for post in accepted] == [
        (1, "tax", "2", 60), (2, "hash", "3", 70)]


def test_gauge(profdb, tmp_path):
    Fleet(tmp_path).release(1).store(profdb)
    point, = profdb.json("history", "tax", "s", "--by", "v")["points"]
    with Daemon(tmp_path, "--gauge", "ta. s --last 100") as daemon:
        name = 'profdb_function_share{rule="ta. s --last 100",function="tax"}'
        wait_for(lambda: name in metrics(daemon))
        assert metrics(daemon)[name] == pytest.approx(point["cum"] / point["total"])


@pytest.mark.parametrize("option, value, message", [
    ("--watch", "s", "either --by or --step"),
    ("--watch", "s --by", "--by needs a value"),
    ("--watch", "s --by v --alpah 0.1", "alpha"),
    ("--watch", 's{v="1} --by v', "quote"),
    ("--watch", "s --by v --source-path .", "takes no --source-path"),
    ("--gauge", "f", "a FUNCTION and a SOURCE"),
    ("--webhook", "nowhere", "http://"),
])
def test_mistakes_are_found_at_the_start(profdb, option, value, message):
    assert message in profdb.error("serve", "--check", option, value, status=2)
