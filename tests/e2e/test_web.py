"""The web page in a real browser, against a real daemon. Its numbers are those of the command line."""

import random
import re
import subprocess
import tarfile
import urllib.parse
from decimal import Decimal

import pytest

import bgv_writer
import hpctoolkit_writer as hpc
from browser import Browser
from guarded import TOKENS, token_file
from harness import FIXTURES, ROOT, Daemon, corpus, tool, wait_until
from pprof_writer import Profile
from scope_rows import outline
from test_web_command import web

FLEET = ROOT / "deploy" / "fleet"
OLD, NEW = 'shop{version="1.1.0"}', 'shop{version="1.2.0"}'
MS = 1_000_000
SIZES = {"": 1, "ns": 1, "us": 10**3, "ms": MS, "s": 10**9, "%": Decimal("0.01")}
VIEWS = ["flame", "top", "callers", "graph", "source", "scopes", "labels", "history", "regressions", "profiles"]
HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>\"'&amp;"


def store_fleet(daemon, fleet, service):
    daemon.run("ingest", fleet, "--path-labels", "{version}/{host}/*.pb.gz", "--label", f"service_name={service}")
    for version in ("1.0.0", "1.1.0", "1.2.0"):
        daemon.run("sources", "add", FLEET / version / "src", f'{service}{{version="{version}"}}')


def plant_regression(folder):
    """The sample fleet is too small for a verdict, so this one is made up: line 125 grows by 60% in 1.2.0."""
    noise = random.Random(1)
    for day, version in enumerate(("1.0.0", "1.1.0", "1.2.0")):
        for number in range(12):
            profile = Profile(time=(1_800_000_000 + 86400 * day + 600 * number) * 10**9, duration=10**10, period=MS)
            audit = 480 if version == "1.2.0" else 300
            for stack, mean in {"main.checkout:116;main.auditDigest:125": audit, "main.checkout:112": 900,
                                "main.page:131": 3000, "main.cart:100": 2000}.items():
                profile.add(stack, round(noise.gauss(mean, mean**0.5)) * MS, file="example.com/shop/handlers.go")
            profile.save(folder / version / f"host-{number % 3}" / f"{number}.pb.gz")
    return folder


@pytest.fixture(scope="module")
def browser():
    with Browser() as running:
        yield running


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with Daemon(folder) as daemon:
        store_fleet(daemon, FLEET, "shop")
        store_fleet(daemon, plant_regression(folder / "planted"), "planted")
        yield daemon


@pytest.fixture
def page(browser):
    """The browser. An error on its console fails the test."""
    browser.problems.clear()
    yield browser
    assert not browser.problems


def show(page, daemon, **state):
    """Names are written with _ for -."""
    page.open(f"{daemon.url}/#{urllib.parse.urlencode({k.replace('_', '-'): v for k, v in state.items()}, True)}")


def state(page):
    return dict(urllib.parse.parse_qsl(page.evaluate("location.hash.slice(1)")))


def expect_refusals(page, status):
    """The browser logs every answer that is an error."""
    assert page.problems and all(f"status of {status}" in problem for problem in page.problems)
    page.problems.clear()


def printed(text):
    """What a rounded value such as 1.25s can stand for."""
    number, unit = re.fullmatch(r"([-+\d.,]+)(\D*)", text or "0").groups()
    return pytest.approx(float(Decimal(number.replace(",", "")) * SIZES[unit]), abs=float(SIZES[unit]) * 0.0051)


def rows(page, selector=".grid-body .grid-row"):
    """The texts of each row's cells, without their small print."""
    return page.evaluate(f"""[...document.querySelectorAll("{selector}")].map(row => [...row.children].map(
        cell => (cell.querySelector(".share span, .label") || cell).textContent))""")


def frame(page, name, within=""):
    return next(element for element in page.elements(f"{within} .flame-box") if element["text"] == name)


def tooltip(page, element):
    page.hover(element)
    return page.texts(".flame-tip:not([hidden]) span")


def cum(report, name):
    return next(row["cum"] for row in report["rows"] if row["name"] == name)


def test_the_page_loads_only_its_own_files(served):
    status, headers, body = served.request("GET", "/")
    policy = headers["Content-Security-Policy"]
    assert status == 200 and "default-src 'none'" in policy and "unsafe" not in policy and "*" not in policy
    for path in re.findall(r'(?:src|href)="([^"]+)"', body.decode()):
        assert served.request("GET", f"/{path}")[0] == 200
    for path in ("/web/", "/web/absent.js", "/web/../web/main.js", "/main.js", "/web/page.c"):
        assert served.request("GET", path)[0] == 404
    assert served.request("POST", "/")[0] == 405


def test_a_flame_graph_takes_few_requests(page, served):
    show(page, served, source="shop")
    paths = page.evaluate("performance.getEntriesByType('resource').map(entry => new URL(entry.name).pathname)")
    assert sorted(path for path in paths if not path.endswith(".svg")) == [
        "/api/v1/flame", "/api/v1/history", "/api/v1/labels", "/api/v1/metrics",
        "/web/joined.css", "/web/joined.js", "/web/settings.json"]


def test_late_answers_change_nothing(page, served):
    show(page, served, source="shop", view="labels")
    page.evaluate("""{
        const fetchNow = fetch, released = new Promise(resolve => window.release = resolve);
        window.fetch = async (url, request) => {
            const response = await fetchNow(url, {...request, signal: null});
            return /top|history/.test(url) ? released.then(() => response) : response;
        };
    } null""")
    for selector in ("button:text-is('Compare')", "text=Top", "text=Profiles"):
        page.call("click", selector)
    page.call("waitForSelector", "[aria-label=Profiles]")
    page.do("evaluate", "release()")
    assert state(page) == {"source": "shop", "view": "profiles"} and page.elements(".grid[aria-label=Profiles]")


def test_trying_again_fills_the_whole_page(page, served):
    show(page, served, source="late")
    expect_refusals(page, 404)
    served.run("ingest", FIXTURES / "pprof" / "shop-cpu-a.pb.gz", "--label", "service_name=late")
    page.click("text=Try again")
    assert frame(page, "all") and page.texts("[aria-label=Metric] option") == ["cpu", "samples"]


@pytest.mark.parametrize("service", ["planted", "recorded"])
def test_three_clicks_lead_to_the_changed_line(page, served, service):
    if service == "recorded":
        store_fleet(served, corpus("fleet"), service)
    show(page, served)
    page.click(f".service:has-text('{service}')")
    page.click("text=Regressions")
    finding = served.json("regress", service, "--by", "version", status=3)["findings"][0]
    before, after = re.findall(r"[\d.]+%", page.texts(".finding .sums")[0])[:2]
    assert (float(finding["base_value"]), float(finding["value"])) == (printed(before), printed(after))
    page.click("text=handlers.go:125")
    assert page.texts(".card h2") == ["main.auditDigest"]
    (line, base, new, _, text), = rows(page, ".row.marked")
    assert (line, text.strip()) == ("125", "digest = sha256.Sum256(digest[:])")
    assert "1000" in page.texts(".row.removed")[0] and "1600" in page.texts(".row.added")[0]
    listing = served.json("list", "auditDigest", NEW.replace("shop", service), "--diff-base",
                          OLD.replace("shop", service))
    costs = next(row for row in listing["routines"][0]["lines"] if row["line"] == 125)
    assert costs["base_cum"] / listing["base_total"] == printed(base)
    assert costs["cum"] / listing["total"] == printed(new)


def test_what_a_rule_has_found_is_on_the_front_page(page, profdb, tmp_path):
    store_fleet(profdb, plant_regression(tmp_path / "planted"), "planted")
    with Daemon(tmp_path, "--watch", "planted --by version", "--watch-interval", "100ms") as daemon:
        wait_until(lambda: daemon.json("findings")["findings"])
        show(page, daemon)
        page.click(".recent a:has-text('main.auditDigest')")
        assert page.texts(".place-link") == ["handlers.go:125"]
        page.open("about:blank")


def test_a_service_with_several_kinds_of_profile_gets_a_metric(page, served):
    served.run("ingest", *(FIXTURES / "pprof" / f"shop-{kind}.pb.gz" for kind in ("mutex", "block")),
               "--label", "service_name=locks")
    show(page, served, source="locks", metric="cpu")
    for metric in ("block:delay", "mutex:contentions"):
        assert served.json("top", "locks", "--metric", state(page)["metric"])["total"] == \
            printed(tooltip(page, frame(page, "all"))[1])
        page.do("selectOption", "[aria-label=Metric]", metric)


def test_the_flame_graph_keeps_its_place_in_the_url(page, served):
    show(page, served, source=NEW)
    top = served.json("top", NEW, "--trim=false")
    assert cum(top, "main.search") == printed(tooltip(page, frame(page, "main.search"))[1])
    page.click(frame(page, "main.search"))
    page.press("/", *"regexp")
    page.do("reload")
    assert frame(page, "main.search")["width"] == frame(page, "all")["width"]
    assert page.texts(".flame-matched")[0].startswith("Matched")
    assert page.texts(".function-bar .name") == ["main.search"]
    page.press("ArrowUp")
    assert state(page)["fn"] == "main.routes.func2.1"
    page.press("i")
    leftmost = sorted(page.elements(".flame-box"), key=lambda element: (element["y"], element["x"]))[1]
    assert top["rows"][0]["flat"] == printed(tooltip(page, leftmost)[1])
    for _ in range(3):
        page.do("goBack")
    assert frame(page, "main.search")["width"] < frame(page, "all")["width"] / 2


def test_frames_beyond_the_limit_load_on_zoom(page, served, tmp_path):
    lines = [f"main;wide;f{number:05} 5" for number in range(10_100)] + ["main;small;deep;tiny 4", "main;small 5000"]
    (tmp_path / "wide.folded").write_text("\n".join(lines))
    served.run("ingest", tmp_path / "wide.folded")
    assert not {"tiny", "f10010"} & set(served.json("flame", "wide")["names"])
    show(page, served, source="wide", zoom=["main", "small", "deep"])
    assert tooltip(page, frame(page, "tiny"))[1] == "4"
    show(page, served, source="wide", zoom=["main", "wide"], skip=9990)
    page.click(next(element for element in page.elements(".flame-rest") if element["text"]))
    assert "f10010" in page.texts(".flame-box") and "f09990" not in page.texts(".flame-box")


def test_top_sorts_searches_and_keeps_filters_across_views(page, served):
    show(page, served, source="shop", view="top")
    page.click("[aria-label='Sort by Cum']")
    expected = served.json("top", "shop", "--cum")["rows"]
    shown = rows(page)
    assert len(shown) > 15
    assert [row["cum"] for row in expected[:len(shown)]] == [printed(cells[1]) for cells in shown]
    assert (expected[0]["flat"], expected[0]["name"]) == (printed(shown[0][0]), shown[0][2])
    page.press("/", *"main.check")
    page.click(".grid-body .grid-row")
    page.click(".function-bar >> text=Focus")
    page.click("text=Labels")
    expected = served.json("breakdown", "endpoint", "shop", "--focus", r"^main\.checkout$")["rows"]
    assert [(row["labels"]["endpoint"], row["value"]) for row in expected] == \
        [(cells[0], printed(cells[1])) for cells in rows(page)]
    page.click(".chip")
    page.click(".grid >> text=/cart")
    assert state(page)["source"] == 'shop{endpoint="/cart"}' and frame(page, "main.cart")


def test_filters_and_nodes_are_applied_together(page, served):
    show(page, served, source="shop", view="top", fn="main.cart")
    page.press("f", *"cart")
    page.do("selectOption", "[aria-label=nodes]", "files")
    page.click(".filters button")
    assert state(page) == {"source": "shop", "view": "top", "focus": "cart", "granularity": "files"}


@pytest.mark.parametrize("granularity", ["methods", "lines"])
def test_any_node_can_be_focused_on(page, served, tmp_path, granularity):
    profile = Profile()
    java = profile.function("app.Cart.add", "Cart.java", 1, system_name="app.Cart.add(Lapp/Item;I)V")
    profile.add([profile.location([(java, 2)])], 7).add([profile.location([(profile.function("<idle loop>"), 0)])], 5)
    served.run("ingest", profile.save(tmp_path / "a.pb.gz"), "--label", f"service_name={granularity}")
    for index, value in enumerate(("7ns", "5ns")):
        show(page, served, source=granularity, view="top", granularity=granularity)
        page.click(page.elements(".grid-body .grid-row")[index])
        page.click(".function-bar >> text=Focus")
        assert [cells[0] for cells in rows(page)] == [value]


def test_callers_and_callees(page, served):
    show(page, served, source=NEW, view="callers", fn="main.catalog")
    (peeked,) = served.json("peek", r"^main\.catalog$", NEW)["rows"]
    caller = peeked["callers"][0]
    assert peeked["cum"] == printed(tooltip(page, frame(page, "main.catalog", ".top_down"))[1])
    assert caller["weight"] == printed(tooltip(page, frame(page, caller["name"], ".inverted"))[1])
    page.click(frame(page, caller["name"], ".inverted"))
    assert page.texts(".callers h2") == [caller["name"]]


def test_the_call_graph_pans_zooms_and_selects(page, served):
    tool("dot")
    show(page, served, source=NEW, view="graph", nodes=20)
    nodes = served.json("graph", NEW, "--nodecount", 20, "--taghide", ".")["nodes"]
    titles = dict(re.fullmatch(r"(.*) \((.*)\)", title).groups() for title in page.texts(".node title"))
    assert {node["name"]: node["cum"] for node in nodes} == {name: printed(text) for name, text in titles.items()}
    page.click("text=Fit")
    before = page.elements(".node")[0]
    page.drag((100, 400), (150, 420))
    assert page.elements(".node")[0]["x"] == pytest.approx(before["x"] + 50, abs=1)
    page.click(page.elements(".node")[0])
    assert state(page)["fn"] == next(iter(titles))
    page.press("+")
    assert page.elements(".node")[0]["width"] > 1.2 * before["width"]

    show(page, served, source=NEW, base=OLD, absolute="true", view="graph", nodes=20)
    nodes = served.json("graph", NEW, "--diff-base", OLD, "--nodecount", 20, "--taghide", ".")["nodes"]
    falls = {title.rpartition(" (")[0] for title in page.texts(".compared .node.fall title")}
    assert falls == {node["name"] for node in nodes if node["cum"] < 0} and 0 < len(falls) < len(nodes)


def test_source_lines_open_to_instructions(page, served, tmp_path):
    show(page, served, source=NEW, view="source", fn="main.checkout")
    (routine,) = served.json("weblist", r"^main\.checkout$", NEW)["routines"]
    assert [(str(line["line"]), line["flat"], line["cum"], line["text"]) for line in routine["lines"]] == \
        [(line, printed(flat), printed(total), text) for line, flat, total, text in rows(page, "[data-line]")]

    program, address = compile_program(tmp_path)
    profile = Profile()
    location = profile.location([], address, profile.mapping(str(program), address, address + 0x1000, 0x1000))
    served.run("ingest", profile.add([location], 7 * MS).save(tmp_path / "a.pb.gz"), "--label", "service_name=native")
    served.run("binaries", "add", program)
    served.run("sources", "add", tmp_path, "native")
    show(page, served, source="native", view="source")
    page.click("summary.row:has(.cost)")
    first, second = (cells[:3] for cells in rows(page, "details[open] .asm .row")[:2])
    assert first == [f"{address:x}", "7ms", "7ms"] and 0 < int(second[0], 16) - address < 8


def test_the_parts_of_a_long_function_share_a_card(page, served, tmp_path):
    profile = Profile().add("long:10", 1, file="long.c").add("long:500", 4, file="long.c")
    served.run("ingest", profile.save(tmp_path / "long.pb.gz"), "--label", "service_name=long")
    show(page, served, source="long", view="source")
    assert page.texts(".card h2") == ["long"] and page.texts(".part .number") == ["line", "10", "line", "500"]
    assert page.evaluate("[...document.querySelectorAll('.cost')].map(cell => cell.style.cssText)") == \
        ["--share: 0.25;"] * 2 + ["--share: 1;"] * 2


def compile_program(folder):
    """Its addresses, like a kernel's, have more digits than a number of JavaScript."""
    (folder / "twice.c").write_text("int main(int count, char **words)\n{\n    return 2 * count + !words;\n}\n")
    subprocess.run([tool("gcc"), "-g", "-no-pie", "-nostdlib", "-Wl,-emain,-Ttext-segment=0x100000000400000", "twice.c",
                    "-o", "twice"], cwd=folder, check=True)
    symbols = subprocess.check_output([tool("nm"), folder / "twice"], text=True)
    return folder / "twice", int(re.search(r"(\w+) T main$", symbols, re.M)[1], 16)


def test_scopes_open_on_demand(page, served, tmp_path):
    served.run("ingest", hpc.write_xml(tmp_path / "run", hpc.example()), "--label", "service_name=solver")

    def shown():
        return [(name, printed(inclusive), printed(exclusive)) for name, inclusive, exclusive in rows(page)]

    def expected(*options):
        return [(name.removeprefix("loop "), *values) for _, name, *values in
                outline(served.json("scopes", "solver", *options))]

    show(page, served, source="solver", view="scopes")
    page.click("text=Hot path")
    assert expected("--open", "0", "--hot-path") == shown()
    assert page.texts("[aria-selected=true] .label") == [expected("--hot-path")[-1][0]]
    page.click("text=Bottom-up")
    page.click(".grid-body .grid-row")
    page.press("ArrowRight", "ArrowRight", "ArrowRight")
    page.do("reload")
    assert expected("--view", "bottom-up", "--open", "1.1") == shown() and len(shown()) > 5
    page.click("button:text-is('Flat')")
    page.click("button.twist")
    page.click("[aria-label='Sort by Excl. TIME']")
    assert expected("--view", "flat", "--flat", "--depth", 1) == shown()


def test_deep_scopes_can_be_read_and_walked(page, served, tmp_path):
    (tmp_path / "deep.folded").write_text(";".join(f"f{depth}" for depth in range(2000)) + " 1\n")
    served.run("ingest", tmp_path / "deep.folded")
    show(page, served, source="deep", view="scopes")
    page.press("h")
    page.press("ArrowLeft", "ArrowLeft")
    assert state(page)["fn"] == page.texts("[aria-selected=true] .label")[0] != "f1999"
    above, last = page.elements(".scope .label")[-2:]
    assert above["x"] < last["x"] < page.elements(".grid-body .numeric")[0]["x"] - last["width"] and last["width"] > 20


def test_a_sorted_column_of_scopes_goes_with_its_metric(page, served):
    show(page, served, source="shop", view="scopes")
    page.click("[aria-label='Sort by Excl. cpu']")
    page.do("selectOption", "[aria-label=Metric]", {"label": "samples"})
    assert page.texts("[aria-sort]") == ["Excl. samples"]


def test_the_spread_over_ranks(page, served, tmp_path):
    run = hpc.write_binary(tmp_path / "run", [hpc.frame("main", 1, hpc.line(2, 30, 10))], threads=[(0, 0), (1, 0)])
    served.run("ingest", run, "--label", "service_name=ranked")
    show(page, served, source="ranked", view="scopes")
    page.do("selectOption", "[aria-label='Spread over']", "rank")
    assert rows(page)[0][3:7] == ["10", "20", "30", "1.5"]
    show(page, served, source='ranked{rank="0"}', base='ranked{rank="1"}', absolute="true", view="scopes")
    assert page.texts(".share")[0] == "+20" + "200%"


def test_comparing_releases(page, served):
    show(page, served, source="shop", view="top")
    page.click("button:text-is('Compare')")
    assert (state(page)["base"], state(page)["source"]) == (OLD, NEW)
    diff = served.json("diff", OLD, NEW)
    first = diff["rows"][0]
    base, new, _, name = rows(page)[0]
    assert (first["name"], first["base_flat"] / diff["base_total"], first["flat"] / diff["total"]) == \
        (name, printed(base), printed(new))
    page.click("text=Absolute")
    page.click("text=Flame graph")
    search = next(row for row in diff["rows"] if row["name"] == "main.search")
    tip = tooltip(page, frame(page, "main.search"))
    assert (search["base_cum"], search["cum"]) == (printed(tip[1]), printed(tip[4]))


def test_dragging_over_timelines_compares_two_ranges(page, served):
    show(page, served, source="shop", base="shop", absolute="true")
    for side, (start, end) in {"source": (0.8, 0.999), "base": (0.4, 0.6)}.items():
        (line,) = page.elements(f".chooser.{side} .timeline")
        page.drag(*[(line["x"] + part * line["width"], line["y"] + 10) for part in (start, end)])
    totals = [served.json("top", source)["total"] for source in (OLD, NEW)]
    assert totals == [printed(text) for text in tooltip(page, frame(page, "all"))[1:5:3]]
    for view in VIEWS[1:]:
        page.press("]")
        assert state(page)["view"] == view and page.texts("[role=alert]") == []


def test_history_marks_releases_and_change_points(page, served):
    show(page, served, source="planted", view="history", fn="main.auditDigest")
    assert page.texts(".mark.release text") == ["1.0.0", "1.1.0", "1.2.0"] and len(page.texts(".mark.slower")) == 1
    page.click("text=handlers.go:125")
    assert "1600" in page.texts(".row.added")[0]
    page.do("goBack")
    page.do("selectOption", "[aria-label=By]", "version")
    points = served.json("history", "auditDigest", "planted", "--by", "version")["points"]
    assert [(point["label"], float(point["value"])) for point in points] == \
        [(title.split(" · ")[0], printed(title.split(" · ")[1])) for title in page.texts("circle title")]


def test_completion_and_single_profiles(page, served):
    show(page, served, source="shop", view="profiles")
    page.press("s", "End", "{", "v", "e")
    page.do("click", "[role=option]:text-is('version')")
    page.call("waitForSelector", "[role=option]:text-is('1.1.0')")
    page.press("ArrowDown", "ArrowDown", "Enter")
    assert state(page)["source"] == OLD
    page.do("selectOption", "[aria-label='host of the source']", "host-b")
    profiles = served.json("ls", 'shop{version="1.1.0",host="host-b"}')["profiles"][::-1]
    assert [profile["metrics"][1]["total"] for profile in profiles] == [printed(cells[2]) for cells in rows(page)]
    page.click(".grid-body a")
    assert state(page)["source"] == f"@{profiles[0]['id']}" and "1 profile" in page.texts(".flame-summary")[0]


def test_the_source_field_takes_several_and_another_service(page, served):
    show(page, served, source="@1", view="top")
    page.press("s", "End", *" @2", "Enter")
    assert served.json("top", "@1", "@2")["total"] == printed(page.texts(".summary b")[0])
    page.click("button:text-is('Compare')")
    assert (state(page)["base"], state(page)["source"]) == ("@1", "@2")

    show(page, served, source="shop", view="history", fn="main.search", split="endpoint")
    page.call("fill", "[aria-label=Source]", 'planted{ version = "1.1.0" }')
    page.press("Enter")
    page.do("selectOption", "[aria-label='version of the source']", "1.2.0")
    assert state(page) == {"source": 'planted{version="1.2.0"}', "view": "history"}


def test_a_narrow_page_stays_where_it_was_scrolled_to(page, served):
    page.resize(420, 700)
    try:
        show(page, served, source="shop", view="top")
        page.do("evaluate", "scrollTo(0, 70)")
        page.click(page.elements(".grid-body .grid-row")[3])
        assert "fn" in state(page) and page.evaluate("scrollY") == 70
    finally:
        page.resize(1280, 800)


def test_compiler_graphs(page, served, tmp_path):
    tool("dot")
    served.run("ingest", bgv_writer.compilation().save(tmp_path / "cart.bgv"), "--label", "service_name=jit")
    graphs = served.json("ir", "ls", "jit")["graphs"]
    show(page, served, source="jit", view="compiler", states="true", constants="true")
    assert rows(page, ".groups .item") == [[graph["name"].split("/")[1], str(graph["nodes"])] for graph in graphs]
    assert len(page.elements(".node")) == graphs[0]["nodes"]
    page.click("text=narrowed")
    page.click("text=Difference")
    page.click(".details a.kind")
    assert "i32 → i32 [0 - 99]" in page.texts(".details dd") and len(page.elements(".picked")) == 1
    page.press("/", *"Shift", "Enter")
    (found,) = served.json("ir", "search", "Shift", "jit")["nodes"]
    page.click(".item.match")
    assert page.texts(".details > *")[:2] == [f"{found['id']} {found['label']}", found["class"]]
    page.click("button:text-is('Source')")
    assert "shop.Money.half" in page.texts(".card h2")


def test_markup_in_profiles_stays_text(page, served, tmp_path):
    tool("dot")
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "a.c").write_text(f"{HOSTILE}\n")
    for number in range(2):
        profile = Profile([(HOSTILE, HOSTILE)], time=(1_800_000_000 + 3600 * number) * 10**9)
        location = profile.location([(profile.function(HOSTILE, "a.c", 1, system_name=""), 1)])
        served.run("ingest", profile.add([location], 5, tag=HOSTILE).save(tmp_path / f"{number}.pb.gz"),
                   "--label", f"service_name={HOSTILE}", "--label", f"version={HOSTILE}{number}")
    served.run("sources", "add", tmp_path / "src", '{service_name=~"<img.*"}')
    show(page, served)
    page.click(".service:has-text('<img')")
    for view in VIEWS:
        assert page.texts("[role=alert]") == [] and page.elements("main :is(img, script, a[href^=java])") == [], view
        assert view == "regressions" or HOSTILE in page.texts("main")[0], view
        assert view != "source" or page.texts(".code") == [HOSTILE]
        page.press("]")
    assert page.texts(".message h2") == ["No compiler graphs here"]
    expect_refusals(page, 404)


def test_downloads_errors_and_themes(page, served, tmp_path):
    show(page, served, source=NEW, focus="checkout")
    for text, command in {"Profile for pprof": "export", "Flame graph as SVG": "flame"}.items():
        page.click("text=Download")
        page.call("download", f"text={text}", tmp_path / command)
        assert (tmp_path / command).read_bytes() == served.run(command, NEW, "--focus", "checkout").stdout
    colors = []
    for _ in range(2):
        page.click("[aria-label='Light or dark']")
        colors.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert colors == ["rgb(15, 18, 22)", "rgb(245, 246, 248)"]
    page.press("f", "(", "Enter")
    assert page.texts("[role=alert] p")[0] in served.error("flame", NEW, "--focus", state(page)["focus"], status=2)
    expect_refusals(page, 400)


def test_a_token_and_the_first_profile(page, tmp_path):
    with Daemon(tmp_path, "--token-file", token_file(tmp_path)) as daemon:
        page.open(daemon.url)
        for token, words in {"wrong": "needs a token", TOKENS["write"]: "refused"}.items():
            page.call("waitForSelector", f"dialog:has-text('{words}')")
            page.call("fill", "dialog input", token)
            page.press("Enter")
        page.call("waitForSelector", "text=Send your first profile")
        assert f"{daemon.url}/api/v1/profiles" in page.texts(".ways")[0]
        expect_refusals(page, 401)

        (tmp_path / "bad.pb.gz").write_bytes(b"\x1f\x8bnothing")
        page.do("setInputFiles", "[type=file]", tmp_path / "bad.pb.gz")
        assert "bad.pb.gz" in page.texts(".drop-zone .warning")[0]
        expect_refusals(page, 400)
        page.do("setInputFiles", "[type=file]", FIXTURES / "pprof" / "shop-cpu-a.pb.gz")
        assert state(page) == {"source": "@1"} and frame(page, "all")

        page.click(".brand")
        (tmp_path / "odd.folded").write_text("main;f 1\nmain;g 2\nno count\nmain;h 3\n")
        page.do("setInputFiles", "[type=file]", [FIXTURES / "pprof" / "shop-cpu-a.pb.gz", tmp_path / "odd.folded"])
        assert "odd.folded: skipped 1 line" in page.texts(".drop-zone .warning")[0]
        assert page.evaluate("document.querySelector('.drop-zone a').hash") == "#source=%401&source=%402"
        page.open("about:blank")


def test_dropping_a_folder_an_archive_and_a_dump(page, tmp_path):
    (tmp_path / "run").mkdir()
    Profile().add("main", 3).save(tmp_path / "run" / "good.pb.gz")
    (tmp_path / "run" / "cut.pb.gz").write_bytes((FIXTURES / "pprof" / "shop-cpu-a.pb.gz").read_bytes()[:900])
    with tarfile.open(tmp_path / "run.tar", "w") as archive:
        archive.add(tmp_path / "run", "run")
    with Daemon(tmp_path) as daemon:
        page.open(daemon.url)
        page.drop(".drop-zone h2", tmp_path / "run")
        assert "has to come as an archive" in page.texts(".drop-zone .warning")[0]

        page.drop(".drop-zone h2", tmp_path / "run.tar")
        assert page.texts(".drop-zone [role=status] p")[0].startswith("1 input stored")
        assert "cut.pb.gz" in page.texts(".drop-zone .warning")[0]
        expect_refusals(page, 400)

        page.drop(".drop-zone h2", FIXTURES / "bgv" / "halving.bgv")
        assert state(page)["view"] == "compiler" and "Cart.total" in page.texts("main")[0]
        page.open("about:blank")


def test_a_path_with_a_space_can_be_edited(page, profdb, tmp_path):
    Profile().add("main", 3, thread="a").add("main", 4, thread="b").save(tmp_path / "a run.pb.gz")
    with web(profdb, "./a run.pb.gz") as url:
        page.open(url)
        page.press("s", "End", *'{thread="b"}', "Enter")
        assert state(page)["source"] == './a run.pb.gz{thread="b"}' and tooltip(page, frame(page, "all"))[1] == "4ns"
        page.open("about:blank")


def test_the_web_command_shows_files(page, profdb):
    files = [FIXTURES / "pprof" / name for name in ("shop-heap.pb.gz", "shop-allocs.pb.gz")]
    options = ["--metric", "inuse_space", "--source-path", FIXTURES / "pprof" / "src"]
    with web(profdb, *files, *options) as url:
        page.open(url)
        page.click("text=Top")
        expected = profdb.text("top", *files, *options, "--unit", "auto").split("cum%\n")[1].split()
        assert rows(page)[0] == [expected[0], expected[3], expected[5]]
        page.click(".grid-body .grid-row:has-text('main.')")
        page.press("Enter")
        assert any("make(" in text or "append(" in text for text in page.texts(".code"))
        page.open("about:blank")
