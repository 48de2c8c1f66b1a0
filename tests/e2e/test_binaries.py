"""Symbols, demangling and instructions, on a real program that gperftools profiles. binutils is the reference."""

import os
import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from harness import FIXTURES, database_of, go_pprof, sql, tool
from pprof_writer import Profile

NATIVE = FIXTURES / "native"
BASE = 0x7F0000000000


def run(*command, **options):
    words = [tool(command[0]), *map(str, command[1:])]
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout


def compile_grid(folder, output, *flags):
    run("g++", "-O2", "-g", *flags, NATIVE / "grid.cc", "-o", output, f"-L{folder}", "-lstir", f"-Wl,-rpath,{folder}")
    return output


def record(program, output):
    library = run("g++", "-print-file-name=libprofiler.so").strip()
    if not os.path.isabs(library):
        pytest.skip("gperftools is not installed")
    settings = {"LD_PRELOAD": library, "CPUPROFILE": str(output), "CPUPROFILE_FREQUENCY": "1000"}
    subprocess.run([program], env=settings, check=True, capture_output=True)
    return output


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    """Two runs of a program that is no longer where the profiles say it is."""
    folder = tmp_path_factory.mktemp("native")
    home, kept = folder / "bin", folder / "kept"
    home.mkdir()
    run("g++", "-O2", "-g", "-shared", "-fPIC", NATIVE / "stir.cc", "-o", home / "libstir.so")
    compile_grid(home, home / "grid")
    (home / "edited").mkdir()
    compile_grid(home, home / "edited" / "grid", "-DEDITED")
    profiles = [record(home / "grid", folder / f"run{number}.cpu") for number in (1, 2)]
    home.rename(kept)
    return SimpleNamespace(folder=kept, program=kept / "grid", library=kept / "libstir.so",
                           edited=kept / "edited" / "grid", profiles=profiles)


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary))[1]


def symbol(binary, part):
    """The address and size of the function whose name holds `part`."""
    address, size = re.search(rf"^(\w+) (\w+) [TtWw] \S*{part}", run("nm", "-S", binary), re.M).groups()
    return int(address, 16), int(size, 16)


def addr2line(binary, address):
    """(function, file, line), innermost first."""
    lines = run("addr2line", "-f", "-i", "-e", binary, hex(address)).splitlines()
    places = [re.match(r"(.*):(\d+)", place).groups() for place in lines[1::2]]
    return [(name, os.path.normpath(file), int(line)) for name, (file, line) in zip(lines[::2], places)]


def sampled(path, binary, addresses, named="/gone/grid", stated=None):
    """A profile with a build id and a sample of 10 at each of the binary's addresses."""
    offset, start, size = (int(word, 16) for word in re.search(
        r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", run("readelf", "-lW", binary)).groups())
    profile = Profile()
    mapping = profile.mapping(named, BASE + (start & -4096), BASE + (start + size + 4095 & -4096), offset & -4096,
                              stated or build_id(binary))
    for address in addresses:
        profile.add([profile.location([], BASE + address, mapping)], 10)
    return profile.save(path)


def names(profdb, *arguments, **options):
    return {row["name"]: row for row in profdb.json("top", "--trim=false", *arguments, **options)["rows"]}


def frames_by_address(profdb, source, binary):
    """The frames that profdb gives each address of a binary, by the binary's own addresses."""
    raw = profdb.text("export", "--format", "raw", "--symbolize", "demangle=none", source)
    number, start, offset = re.search(rf"^(\d+): (\w+)/\w+/(\w+) \S+/{binary.name}\b", raw, re.M).groups()
    frames = {}
    for address, text in re.findall(rf"^ *\d+: (\w+) M={number} (.*(?:\n {{10,}}.*)*)", raw, re.M):
        found = re.findall(r"(\S+) (\S+):(\d+):\d+ s=", text)
        frames[int(address, 16) - int(start, 16) + int(offset, 16)] = [(f, p, int(n)) for f, p, n in found]
    return frames


def test_two_native_runs_merge_and_agree_with_addr2line(profdb, native, tmp_path):
    profdb.run("ingest", *native.profiles, "--label", "service_name=grid")
    assert "binaries add" in profdb.run("top", "grid").stderr.decode()
    copies = [shutil.copy(binary, tmp_path) for binary in (native.program, native.library)]
    assert profdb.json("binaries", "add", *copies)["stored"] == 2
    for copy in copies:
        os.remove(copy)

    deepest = 0
    for binary in (native.program, native.library):
        frames = frames_by_address(profdb, "grid", binary)
        described = {address: found for address, found in frames.items() if found and found[0][2]}
        assert described
        for address, found in described.items():
            assert found == addr2line(binary, address)
            deepest = max(deepest, len(found))
    assert deepest == 3

    merged, first, second = names(profdb, "grid"), names(profdb, "@1"), names(profdb, "@2")
    for name in ("geo::Grid::sum", "geo::mix", "geo::(anonymous namespace)::walk", "stir", "main"):
        assert merged[name]["cum"] == first[name]["cum"] + second[name]["cum"]
    assert "total += step(total + i);" in profdb.text("list", "Grid::sum", "grid")
    assert "geo::Grid::sum" in names(profdb, *native.profiles)
    assert "geo::Grid::sum" not in names(profdb, "grid", "--symbolize=none")


def test_without_build_ids_another_build_of_the_same_name_is_not_used(profdb, native):
    profdb.run("binaries", "add", native.edited)
    done = profdb.run("top", native.profiles[0])
    assert b"geo::" not in done.stdout and b"another build" in done.stderr
    profdb.run("binaries", "add", native.program)
    assert "geo::Grid::sum" in names(profdb, native.profiles[0])


def test_a_named_binary_of_another_build_is_used_with_a_warning(profdb, native):
    for binary, warnings in ((native.edited, 1), (native.program, 0)):
        done = profdb.run("disasm", ".", native.profiles[0], "--binary", binary)
        assert b"ROUTINE" in done.stdout and done.stderr.count(b"grid may be another build") == warnings


def test_a_stripped_binary_is_called_that(profdb, native, tmp_path):
    run("objcopy", "--strip-all", native.program, tmp_path / "grid")
    assert b"grid: it is stripped" in profdb.run("top", native.profiles[0], "--binary", "grid").stderr


def test_disasm_of_inlined_code_says_where_it_is(profdb, native):
    options = [native.profiles[0], "--binary-path", native.folder]
    assert "inlined is shown with its caller" in profdb.error("disasm", "^geo::step$", *options)
    assert "geo::step" in profdb.text("weblist", "^geo::step$", *options)


def test_a_frame_without_a_name_does_not_hide_why_disasm_finds_nothing(profdb, tmp_path):
    profile = Profile()
    inlined = profile.location([(profile.function("step"), 1), (profile.function("main"), 2)])
    nameless = profile.location([], 0x1010, profile.mapping("[vdso]", 0x1000, 0x2000))
    path = profile.add([inlined, nameless], 1).save(tmp_path / "a.pb.gz")
    assert "inlined is shown with its caller" in profdb.error("disasm", "step", path)
    assert "no function with a name matches stpe" in profdb.error("disasm", "stpe", path)
    assert profdb.error("disasm", "main", path).startswith("profdb: no instructions")


@pytest.mark.parametrize("flags", [["-no-pie"], ["-gdwarf-4", "-gz", "-Wl,-z,noseparate-code"]], ids=" ".join)
def test_other_ways_to_link(profdb, native, tmp_path, flags):
    program = compile_grid(native.folder, tmp_path / "grid", *flags)
    recording = record(program, tmp_path / "run.cpu")
    profdb.run("binaries", "add", program)
    program.unlink()
    assert {"geo::mix", "geo::step", "geo::Grid::sum", "main"} <= set(names(profdb, recording))


def test_stripped_program_and_its_debug_file(profdb, native, tmp_path):
    stripped, debug = tmp_path / "grid", tmp_path / "grid.debug"
    run("objcopy", "--only-keep-debug", native.program, debug)
    run("objcopy", "--strip-all", native.program, stripped)
    start, size = symbol(native.program, "sum")
    profdb.run("ingest", sampled(tmp_path / "p.pb.gz", native.program, range(start, start + size)))
    profdb.run("binaries", "add", debug)
    frames = frames_by_address(profdb, "grid", native.program)
    assert all(frames[address] == addr2line(native.program, address) for address in range(start, start + size, 7))
    assert "only its debug file" in profdb.error("disasm", "sum", "grid")
    assert "geo::mix" in names(profdb, native.profiles[0])

    profdb.run("binaries", "add", stripped)
    assert "geo::mix grid.cc:11" in profdb.text("disasm", "sum", "grid")
    assert "geo::mix" in names(profdb, native.profiles[0])


def test_disasm_shows_objdumps_instructions(profdb, daemon, native, tmp_path):
    start, size = symbol(native.program, "sum")
    dump = run("objdump", "-d", "-C", "--no-show-raw-insn", f"--start-address={start}",
               f"--stop-address={start + size}", native.program)
    expected = [(int(address, 16), text.strip()) for address, text in re.findall(r"^ +(\w+):\t(.*)", dump, re.M)]
    long = next(a for (a, _), (b, _) in zip(expected, expected[1:]) if b - a > 1)
    daemon.run("binaries", "add", native.program)
    daemon.run("ingest", sampled(tmp_path / "p.pb.gz", native.program, [long, long + 1, expected[-1][0]]))

    [routine] = daemon.json("disasm", "Grid::sum", "grid")["routines"]
    assert (routine["name"], routine["flat"], routine["cum"]) == ("geo::Grid::sum", 30, 30)
    assert [(row["address"], row["text"]) for row in routine["instructions"]][:len(expected)] == expected
    assert {row["address"]: row["flat"] for row in routine["instructions"] if row["flat"]} == {
        long: 20, expected[-1][0]: 10}
    text = profdb.text("disasm", hex(long), "grid")
    assert text == daemon.text("disasm", "_ZNK3geo4Grid", "grid")
    assert f"      20ns       20ns {long:10x}: {dict(expected)[long]}" in text
    assert "%" in text.splitlines()[3]
    assert "%" not in daemon.text("disasm", "sum", "grid", "--intel-syntax").splitlines()[3]
    assert "no matches found" in profdb.error("disasm", "absent", "grid")


def test_builds_in_several_spaces_are_named_and_disassembled_as_their_files_are(profdb, native, tmp_path):
    paths = []
    for number, binary in enumerate((native.program, native.edited, native.program)):
        addresses = [symbol(binary, "sum")[0] + number, symbol(binary, "main")[0]]
        paths.append(sampled(tmp_path / f"{number}.pb.gz", binary, addresses))
        profdb.run("binaries", "add", binary)
        profdb.run("ingest", paths[-1], "--label", "service_name=grid")
        sql(database_of(profdb.folder), "UPDATE spaces SET opened = 0")
    for words in (["disasm", "Grid::sum"], ["disasm", hex(symbol(native.program, "main")[0])],
                  ["top", "--granularity", "lines"]):
        done = profdb.run(*words, "grid", "--explain")
        assert b"space by space" in done.stderr
        assert done.stdout == profdb.run(*words, *paths).stdout


def test_weblist_files_instructions_under_their_call_sites(profdb, native):
    options = ["--binary-path", native.folder, native.profiles[0]]
    [block] = profdb.json("weblist", "Grid::sum", *options)["routines"]
    [line] = [line for line in block["lines"] if "step(total" in line["text"]]
    stacks = {tuple(call["function"] for call in row["inlined"]) for row in line["instructions"]}
    assert ("geo::step", "geo::mix") in stacks
    assert not any(row["synthetic"] for row in line["instructions"])
    assert line["flat"] == sum(row["flat"] for row in line["instructions"]) > 0
    assert block["flat"] == block["cum"] == names(profdb, *options)["geo::Grid::sum"]["cum"]
    assert "return mix(value) + mix(value + 7);" in profdb.text("weblist", "Grid::sum", *options)


def test_missing_objdump_or_binary_says_what_to_do(profdb, native):
    options = ["sum", native.profiles[0], "--binary", native.program]
    assert "binutils" in profdb.error("disasm", *options, env={"PATH": "/nonexistent"})
    done = profdb.run("weblist", *options, env={"PATH": "/nonexistent"})
    assert b"binutils" in done.stderr and b"step(total" in done.stdout
    assert "binaries add" in profdb.error("disasm", "sum", FIXTURES / "pprof" / "geo-mangled.pb.gz")


def test_local_binary_needs_the_profiles_build_id_and_is_hidden_from_the_daemon(profdb, daemon, native, tmp_path):
    start = symbol(native.program, "sum")[0]
    right = sampled(tmp_path / "right.pb.gz", native.program, [start], named=str(native.program))
    wrong = sampled(tmp_path / "wrong.pb.gz", native.program, [start], named=str(native.program), stated="ab" * 20)
    assert "geo::Grid::sum" in names(profdb, right)
    done = profdb.run("top", wrong)
    assert b"geo::" not in done.stdout and b"another build id" in done.stderr
    daemon.run("ingest", right)
    assert list(names(daemon, "grid")) == ["[grid]"]
    assert daemon.request("GET", "/api/v1/top", {"source": "grid", "binary": native.program})[0] == 403


def test_doubtful_local_binary_gives_instructions_with_a_warning(profdb, native, tmp_path):
    start = symbol(native.program, "sum")[0]
    profile = Profile()
    mapping = profile.mapping(str(native.program), 0, 0)
    caller, callee = (profile.location([(profile.function("sum", "grid.cc"), 1)], start + at, mapping) for at in (1, 2))
    done = profdb.run("disasm", "sum", profile.add([caller, callee], 10).save(tmp_path / "p.pb.gz"))
    assert b"ROUTINE" in done.stdout and b"may be another build" in done.stderr


@pytest.mark.parametrize("command", ["list", "weblist", "disasm"])
def test_binary_option_is_said_to_be_ignored_by_the_daemon(daemon, native, tmp_path, command):
    daemon.run("binaries", "add", native.program)
    daemon.run("ingest", sampled(tmp_path / "p.pb.gz", native.program, [symbol(native.program, "sum")[0]]))
    assert b"--binary is ignored" in daemon.run(command, "sum", "grid", "--binary", native.program).stderr


def test_a_pipe_named_as_binary_is_not_opened(profdb, native, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    profile = sampled(tmp_path / "p.pb.gz", native.program, [0x1100], named=str(tmp_path / "pipe"))
    assert list(names(profdb, profile)) == ["[pipe]"]


def test_add_ls_and_rm(profdb, native, tmp_path):
    (tmp_path / "notes.txt").write_text("not a program\n")
    (tmp_path / "cut").write_bytes(native.program.read_bytes()[:3000])
    done = profdb.run("binaries", "add", "notes.txt", "cut", native.program, status=1)
    assert b"notes.txt: not an ELF file" in done.stderr and b"cut short" in done.stderr
    answer = profdb.json("binaries", "add", native.folder)
    assert (answer["stored"], answer["duplicates"]) == (2, 1)
    stored = profdb.json("binaries", "ls")["binaries"]
    assert [row["build_id"] for row in stored] == [build_id(b) for b in (native.program, native.edited, native.library)]
    assert "binaries ls" in profdb.error("binaries", "rm", "libstir.so", "absent")
    assert profdb.json("binaries", "rm", "libstir.so", build_id(native.edited)) == {"removed": 2, "ids": [2, 3]}
    assert [row["id"] for row in profdb.json("binaries", "ls")["binaries"]] == [1]
    profdb.run("verify")


MANGLED = [
    "_ZN3geo4GridIiE3sumEi", "__ZN3geo4walkEi", "_ZN3geo4walkEi.constprop.0", "_ZNK3geo4GridIdEltERKS1_",
    "_ZN3geolsIiEERSoS1_RKNS_4GridIT_EE", "_ZN3geo4GridIiEptEv", "_ZN3geo4GridIiEclEi", "_ZN3geo4GridIiED2Ev",
    "_ZZN3geo4walkEiENKUliE_clEi", "_ZN3geo12_GLOBAL__N_14walkEi", "_Z3maxIiET_S0_S0_",
    "_ZN4core3fmt5write17h0123456789abcdefE", "_RNvNtCs1234_4shop4cart5total", "_Znot_mangled",
    "_ZN60_$LT$alloc..string..String$u20$as$u20$core..fmt..Display$GT$3fmt17h0123456789abcdefE",
    "a::b<int>(int) const", "java.util.Map.<init>(int)", "main.(*Stack[go.shape.int]).Push",
]


@pytest.mark.parametrize("mode", ["local", "demangle=templates", "demangle=full", "demangle=none"])
def test_demangling_agrees_with_pprof(profdb, tmp_path, mode):
    profile = Profile([("samples", "count")])
    for number, name in enumerate(MANGLED):
        profile.add([profile.location([(profile.function(name), 1)])], 1 << number)
    path = profile.save(tmp_path / "p.pb.gz")
    table = go_pprof("-top", "-trim=false", f"-symbolize={mode}", path).decode().split("cum%\n")[1]
    expected = {row.split(None, 5)[5]: int(row.split()[0]) for row in table.splitlines()}
    assert {name: row["flat"] for name, row in names(profdb, path, "--symbolize", mode).items()} == expected


def test_names_are_never_emptied_and_only_pprof_input_is_simplified(profdb, tmp_path):
    path = Profile().add("<module>;<lambda>", 1).save(tmp_path / "p.pb.gz")
    assert set(names(profdb, path)) == {"<module>", "<lambda>"}
    (tmp_path / "p.folded").write_text("a::b<int>(int);_ZN3geo4GridIiE3sumEi 1\n")
    assert set(names(profdb, "p.folded")) == {"a::b<int>(int)", "geo::Grid::sum"}
    assert "unknown mode" in profdb.error("top", path, "--symbolize", "everything", status=2)


def test_a_name_that_expands_without_end_stays_mangled(profdb, tmp_path):
    name = "_Z1f1AI1BS0_E" + "".join(f"S_IS{digit}_S{digit}_E" for digit in "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    path = Profile().add(name, 1).save(tmp_path / "p.pb.gz")
    assert list(names(profdb, path, "--symbolize", "demangle=full")) == [name]
