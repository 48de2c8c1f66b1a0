"""GET /metrics."""

from exposition import Metrics
from harness import ROOT, Daemon, free_port, sqlite_only, wait_until
from pprof_writer import Profile


def test_uploads_and_refusals_are_counted(daemon):
    good = Profile(time=10**18).add("main;f", 5).bytes()
    for body, status in [(good, 200), (good, 200), (good[:-3], 400), (b"main;f 1\nmain;g 2\nno count\n", 200)]:
        assert daemon.request("POST", "/api/v1/profiles", body=body)[0] == status
    assert daemon.request("GET", "/api/v1/top", {"source": "absent"})[0] == 404
    assert daemon.request("POST", "/metrics")[0] == 405

    metrics = Metrics(daemon)
    assert metrics.total("accepted_profiles_total") == metrics.total("accepted_profiles_total", door="api") == 2
    assert metrics.total("duplicate_profiles_total") == 1
    assert metrics.total("repairs_total") == 1
    assert metrics.total("refusals_total") == 3
    assert metrics.total("refusals_total", door="api", cause="malformed") == 1
    assert metrics.total("refusals_total", door="api", cause="not_found") == 1
    assert metrics.total("request_duration_seconds_count", door="api") == 5
    assert metrics.total("request_duration_seconds_sum", door="api") > 0
    assert metrics.total("queue_depth") == metrics.total("pending_bytes") == 0
    assert daemon.log.read_text().count(" refused ") == 3


@sqlite_only("the database is a file")
def test_the_size_is_that_of_the_file_and_its_log(daemon):
    daemon.run("ingest", "-", stdin=Profile().add("main", 3).bytes())
    files = [daemon.folder / "test.db", daemon.folder / "test.db-wal"]
    assert Metrics(daemon).total("database_bytes") == sum(file.stat().st_size for file in files)


def test_labels_stay_text_and_every_metric_is_documented(tmp_path):
    target = f"127.0.0.1:{free_port()}".encode() + b'{service_name="a\\"b\\\\c\\n# d\xff"}'
    with Daemon(tmp_path, "--scrape", target) as daemon:
        wait_until(lambda: Metrics(daemon).find("profdb_scrape_up"))
        metrics = Metrics(daemon)
    assert metrics.total("scrape_up", service_name='a"b\\c\n# d\ufffd') == 0
    manual = (ROOT / "docs" / "http.md").read_text()
    assert [name for name in metrics.types if f"`{name.removeprefix('profdb_')}`" not in manual] == []
