"""Flame graphs: their numbers, their still picture, and the viewer in a real browser."""

import collections
import random
import xml.etree.ElementTree as ElementTree

import pytest

from browser import Browser
from pprof_writer import Profile

SVG = "{http://www.w3.org/2000/svg}"
MS = 1_000_000
STACKS = {"main;parse;read": 40, "main;parse": 10, "main;draw;read": 20, "main;draw;draw;fill": 25, "gc": 5}
HOSTILE = [b"<script>alert(1)</script>", b"]]><x/>", b"</style><!--", b"a\"b'c\\d&amp;", b"new\nline\x1b[31m\x00",
           b"\xff\xfe bad \xef\xbf\xbf"]


def save(path, stacks):
    profile = Profile()
    for stack, value in stacks.items():
        profile.add(stack, value * MS)
    return profile.save(path)


def save_hostile(path):
    profile = Profile([(HOSTILE[0], HOSTILE[1])])
    profile.mapping(HOSTILE[2], 0x1000, 0x2000)
    functions = [profile.function(name, system_name="") for name in HOSTILE]  # Else <...> would go, as from C++.
    return profile.add([profile.location([(function, 1)]) for function in functions], 7).save(path)


def boxes(graph, view, column="value"):
    """A column of one view, by path."""
    found, path = {}, []
    for depth, name, cell in zip(graph[view]["depth"], graph[view]["name"], graph[view][column], strict=True):
        path[depth:] = [graph["names"][name]]
        found[";".join(path[1:])] = cell
    return found


def prefix_sums(stacks, step):
    sums = collections.Counter()
    for stack, value in stacks.items():
        frames = stack.split(";")[::step]
        for end in range(len(frames) + 1):
            sums[";".join(frames[:end])] += value * MS
    return sums


def random_stacks(seed):
    chance = random.Random(seed)
    return {";".join(chance.choices("abcde", k=chance.randint(1, 7))): chance.randint(1, 50) for _ in range(300)}


@pytest.mark.parametrize("view, step", [("top_down", 1), ("inverted", -1)])
def test_a_box_is_the_sum_of_the_stacks_that_start_with_it(profdb, tmp_path, view, step):
    stacks = random_stacks(1)
    path = save(tmp_path / "a.pb.gz", stacks)
    expected = prefix_sums(stacks, step)
    whole = profdb.json("flame", path)
    assert boxes(whole, view) == expected
    assert whole[view]["note"] == ""

    cut = profdb.json("flame", path, "--nodecount", 40)
    kept = boxes(cut, view)
    assert kept.items() <= expected.items()
    assert sorted(kept.values()) == sorted(expected.values())[-41:]
    assert "--nodecount 40" in cut[view]["note"]
    assert sum(cut[view]["self"]) + sum(cut[view]["left_out"]) == expected[""]


def test_siblings_go_by_width_then_name(profdb, tmp_path):
    graph = profdb.json("flame", save(tmp_path / "a.pb.gz", {"b": 1, "c;x": 2, "a": 1}))
    assert list(boxes(graph, "top_down")) == ["", "c", "c;x", "a", "b"]


def test_a_diff_keeps_both_sides(profdb, tmp_path):
    base = save(tmp_path / "base.pb.gz", {"main;same": 10, "main;gone": 30, "main;grew": 10})
    new = save(tmp_path / "new.pb.gz", {"main;same": 10, "main;new": 5, "main;grew": 20})
    graph = profdb.json("flame", new, "--diff-base", base)
    value, before, width, color = (boxes(graph, "top_down", key) for key in ("value", "base", "width", "color"))
    assert {path: (before[path] // MS, value[path] // MS, width[path] // MS) for path in value} == {
        "": (50, 35, 65), "main": (50, 35, 65), "main;gone": (30, 0, 30), "main;grew": (10, 20, 20),
        "main;same": (10, 10, 10), "main;new": (0, 5, 5)}
    scale = graph["change_colors"]
    assert [color[f"main;{name}"] for name in ("gone", "same", "new")] == [scale[0], scale[len(scale) // 2], scale[-1]]
    assert color["main;same"] < color["main;grew"] < color["main;new"]


def test_a_very_deep_stack_gives_a_small_file_that_says_so(profdb, tmp_path):
    path = tmp_path / "deep.folded"
    path.write_text(";".join(f"f{level}" for level in range(50_000)) + " 1\n")
    done = profdb.run("flame", path)
    assert len(done.stdout) < 300_000
    for text in (done.stdout, done.stderr):
        assert b"--max-depth 512 (the deepest stack has 50000 frames)" in text
    assert list(boxes(profdb.json("flame", path, "--max-depth", 1), "inverted")) == ["", "f49999"]
    assert "--max-depth must be" in profdb.error("flame", path, "--max-depth", 0, status=2)


def picture(svg):
    """The tooltip and the rectangle of each box that shows without script."""
    groups = ElementTree.fromstring(svg).iter(f"{SVG}g")
    return {group[0].text: group[1].attrib for group in groups if group[0].tag == f"{SVG}title"}


def test_the_svg_is_a_picture_without_script(profdb, tmp_path):
    path = save(tmp_path / "a.pb.gz", STACKS)
    shown = picture(profdb.run("flame", path).stdout)
    root, parse, draw = shown["all: 100ms (100%)"], shown["parse: 50ms (50.00%)"], shown["draw: 45ms (45.00%)"]
    assert float(parse["width"]) == pytest.approx(float(root["width"]) / 2, abs=1)
    assert float(draw["x"]) == pytest.approx(float(parse["x"]) + float(parse["width"]), abs=1)
    assert int(root["y"]) < int(parse["y"]) == int(draw["y"])
    assert "read: 60ms (60.00%)" in picture(profdb.run("flame", path, "--inverted").stdout)


def test_hostile_names_leave_the_svg_well_formed(profdb, tmp_path):
    svg = profdb.run("flame", save_hostile(tmp_path / "a.pb.gz")).stdout
    assert any(title.startswith("<script>alert(1)</script>: 7") for title in picture(svg))
    assert len(list(ElementTree.fromstring(svg).iter(f"{SVG}script"))) == 2


def test_callers_and_callees_count_a_recursive_function_once(profdb, tmp_path):
    path = save(tmp_path / "a.pb.gz", {**STACKS, "gc;draw;read": 1})
    graph = profdb.json("flame", path, "--around", "draw")
    assert boxes(graph, "top_down") == prefix_sums({"draw;read": 21, "draw;draw;fill": 25}, 1)
    assert boxes(graph, "inverted") == prefix_sums({"main;draw": 45, "gc;draw": 1}, -1)
    assert "no frame is named" in profdb.error("flame", path, "--around", "dra")


def test_a_narrow_box_keeps_the_part_of_a_name_that_says_most(profdb, tmp_path):
    kept = {"net/http.(*conn).serve": "serve", "malloc": "malloc",
            "inflate.part.0": "inflate.part.0", "scan.cold": "scan.cold", "step.1": "step.1",
            "main.partition": "partition"}
    graph = profdb.json("flame", save(tmp_path / "a.pb.gz", dict.fromkeys(kept, 1)))
    shown = {name: (short or name)[prefix:]
             for name, short, prefix in zip(graph["names"], graph["short_names"], graph["prefixes"])}
    assert shown == {"all": "all", **kept}


def test_a_zoom_moves_the_limits_down(profdb, tmp_path):
    path = save(tmp_path / "a.pb.gz", STACKS)
    graph = profdb.json("flame", path, "--zoom", "main", "--zoom", "draw", "--nodecount", 2, "--max-depth", 1)
    assert boxes(graph, "top_down") == {"": 100 * MS, "main": 95 * MS, "main;draw": 45 * MS,
                                        "main;draw;draw": 25 * MS, "main;draw;read": 20 * MS}
    assert graph["top_down"]["width"][:3] == [45 * MS] * 3
    graph = profdb.json("flame", path, "--inverted", "--zoom", "read", "--skip", 1)
    assert boxes(graph, "inverted", "width") == dict.fromkeys(["", "read", "read;draw", "read;draw;main"], 20 * MS)
    assert "row 2" in profdb.error("flame", path, "--zoom", "main", "--zoom", "gc")
    assert "--skip" in profdb.error("flame", path, "--skip", 2)


def test_a_base_may_have_its_own_range(profdb, tmp_path):
    for day, value in ((1, 10), (2, 30)):
        path = save(tmp_path / "a.pb.gz", {"main": value})
        profdb.run("ingest", path, "--time", f"2026-11-0{day}", "--label", "service_name=shop")
    graph = profdb.json("flame", "shop", "--from", "2026-11-02", "--diff-base", "shop", "--base-to", "2026-11-02")
    assert (boxes(graph, "top_down", "base")["main"], boxes(graph, "top_down")["main"]) == (10 * MS, 30 * MS)
    assert "need --base" in profdb.error("flame", "shop", "--base-last", 1, status=2)


@pytest.fixture(scope="module")
def browser():
    with Browser() as running:
        yield running


@pytest.fixture(params=["html", "svg"])
def show(request, browser, profdb, tmp_path):
    """Opens the flame graph of these arguments."""
    def open_flame(*arguments):
        page = tmp_path / f"flame.{request.param}"
        profdb.run("flame", *arguments, "--format", request.param, "-o", page)
        browser.open(page)

    browser.problems.clear()
    yield open_flame
    assert not browser.problems


def box(browser, name):
    return next(element for element in browser.elements(".flame-box") if element["text"] == name)


def share(browser, name):
    return pytest.approx(box(browser, name)["width"] / box(browser, "all")["width"], abs=0.005)


def test_zoom_and_tooltip(show, browser, tmp_path):
    show(save(tmp_path / "a.pb.gz", STACKS))
    assert share(browser, "parse") == 0.5
    browser.hover(box(browser, "parse"))
    assert browser.texts(".flame-tip-name, .flame-tip span") == ["parse", "Total", "50ms", "50%", "Self", "10ms", "10%"]

    browser.click(box(browser, "parse"))
    assert sorted(browser.texts(".flame-box")) == ["all", "main", "parse", "read"]
    assert (share(browser, "parse"), share(browser, "read")) == (1, 0.8)
    browser.press("Escape")
    assert share(browser, "parse") == 0.5


def test_search_counts_a_stack_once(show, browser, tmp_path):
    show(save(tmp_path / "a.pb.gz", STACKS))
    browser.press("/", *"draw|fill")
    assert browser.texts(".flame-matched") == ["Matched 45ms (45%)"]
    assert sorted(browser.texts(".flame-match")) == ["draw", "draw", "fill"]
    browser.press("(")
    assert browser.texts(".flame-matched") == ["No match"]
    browser.press("Escape")
    assert browser.texts(".flame-matched, .flame-match") == [""]


def test_narrow_frames_can_be_found_and_opened(show, browser, tmp_path):
    show(save(tmp_path / "a.pb.gz", {"wide": 8000, **{f"f{number:04}": 1 for number in range(2000)}}))
    browser.press("/", *"f1999")
    assert browser.texts(".flame-match") == ["2000 narrow frames"]
    browser.click(box(browser, "2000 narrow frames"))
    assert share(browser, "f0000") == 1 / 16
    browser.click(box(browser, "1986 narrow frames"))
    assert share(browser, "f0014") == 1 / 16


def test_inversion(show, browser, tmp_path):
    show(save(tmp_path / "a.pb.gz", STACKS))
    browser.press("i")
    assert share(browser, "read") == 0.6
    assert browser.texts(".flame-box").count("main") == 4
    browser.click(browser.elements(".flame-invert")[0])
    assert share(browser, "main") == 0.95


def test_a_diff_shows_what_is_gone(show, browser, tmp_path):
    show(save(tmp_path / "new.pb.gz", {"a": 10}), "--diff-base", save(tmp_path / "base.pb.gz", {"a": 8, "b": 10}))
    browser.hover(box(browser, "b"))
    assert browser.texts(".flame-tip span") == ["Base", "10ms", "", "New", "0", "", "Change", "-10ms", "gone"]


def test_hostile_names_stay_text_in_the_viewer(show, browser, tmp_path):
    show(save_hostile(tmp_path / "a.pb.gz"))
    assert browser.texts(".flame-box")[1:5] == [name.decode() for name in HOSTILE[:4]]
    assert len(browser.elements("script")) == 2


def test_a_profile_without_samples_says_so(show, browser, tmp_path):
    show(save(tmp_path / "a.pb.gz", {}))
    assert browser.texts(".flame-summary")[0].startswith("No samples")
