"""What `make install` gives a user. scripts/check-install covers a clone and the Debian package."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.host import ROOT, Host
from support.installed import run

WEB = ROOT / "examples" / "web.pcap"
GRAPHS = sorted(path.stem for path in ROOT.glob("conf/*.click"))


@pytest.fixture
def weir(installed, tmp_path):
    return Host(installed.prefix / "bin/weir", tmp_path)


def test_a_graph_runs_by_its_short_name(weir):
    assert weir(None, "flows", IN=WEB).records == weir("conf/flows.click", IN=WEB).records != []


def test_a_graph_finds_its_default_data(weir):
    expected = weir("conf/assets.click", IN=WEB, SIGNATURES=ROOT / "conf/assets.sig").records

    assert weir(None, "assets", IN=WEB).records == expected != []


def test_no_graph_falls_back_on_the_installed_examples(weir):
    assert "$PATTERNS is not set" in weir.fails(None, "match", IN=WEB).stderr


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_names_no_file_of_the_source_tree(installed, weir, name):
    text = (installed.prefix / f"share/weir/{name}.click").read_text()
    code = re.sub(r"//.*", "", text)

    assert not re.findall(r"(?<![\w/])(?:conf|examples)/\S+|scripts/run conf", text)
    for path in re.findall(rf"{re.escape(str(installed.prefix))}/([-\w./]+)", code):
        assert (installed.prefix / path).exists()
    assert re.search(rf"\bweir (-\S+ (\S+ )?)*{name}\b", weir(None, name, "--help").stdout)


def test_a_typo_lists_the_graphs(weir):
    assert weir.fails(None, "flws", IN=WEB).stderr == (
        "weir: no file or graph is called 'flws'; did you mean 'flows'? "
        f"The graphs are: {', '.join(GRAPHS)}\n"
    )
    assert set(GRAPHS) <= set(weir(None, "--help").stdout.split())


def test_help_after_a_file_gives_its_first_comment(weir):
    graph = "\ufeff// One.\r\n//   weir graph.click\r\nIdle;\r\n// Two.\r\n"
    (weir.directory / "graph.click").write_text(graph, newline="")

    assert weir(None, "graph.click", "--help").stdout == "One.\n  weir graph.click\n"


def test_a_file_hides_a_graph_and_a_folder_does_not(weir, tmp_path):
    (tmp_path / "flows").write_text("DriverManager(print 1)")
    (tmp_path / "streams").mkdir()

    assert weir(None, "flows").stdout == "1\n"
    weir(None, "streams", IN=WEB)
    assert len(list((tmp_path / "streams").iterdir())) == 8


def test_every_header_compiles_alone(installed):
    include = installed.prefix / "include"
    headers = sorted(include.rglob("*.h*"))
    flags = {module: installed.flags(module) for module in ("weir", "weir-runner")}

    def check(header):
        module = "weir" if header.parent == include / "weir" else "weir-runner"
        installed.compile(f'#include "{header}"', "-fsyntax-only", *flags[module])

    assert {"engine.hh", "eventelement.hh", "element.hh"} <= {header.name for header in headers}
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check, headers))


def test_a_plain_program_links_the_engine(installed, weir, tmp_path):
    source = (installed.examples / "engine/streams.cc").read_text()
    installed.compile(source, "-o", tmp_path / "streams", *installed.flags("weir", "libpcap"))

    pieces = [line.split() for line in run(tmp_path / "streams", WEB).splitlines()]

    (totals,) = weir(None, "count", IN=WEB).records
    assert sum(int(size) for *_, size in pieces) == totals["stream_bytes"] > 0


def test_the_manual_has_every_option_and_element(installed, weir):
    def page(name):
        return run("man", "--warnings", "-M", installed.prefix / "share/man", name, MANWIDTH=500)

    options = re.findall(r"--[-a-z]+", weir(None, "--help").stdout)
    elements = re.findall(r"^## (\w+)$", (ROOT / "docs/elements.md").read_text(), re.M)
    pages = {path.stem: path.read_text() for path in installed.prefix.glob("share/man/man7/*")}

    assert set(options) <= set(re.findall(r"--[-a-z]+", page("weir")))
    assert set(pages) == {"weir-elements", *elements}
    assert [name for name, text in pages.items() if "POD ERRORS" in text] == []
    assert re.search(
        r"PATTERNS\s+A file with one.*evictions \(read-only", page("StreamMatch"), re.S
    )


def test_the_unit_starts_the_installed_runner(installed):
    unit = (installed.prefix / "lib/systemd/system/weir@.service").read_text()

    assert f"\nExecStart={installed.prefix}/bin/weir " in unit


def test_the_debian_package_has_this_version_and_asks_for_every_library(weir):
    needed = set(re.findall(r"[-\w]+-dev\b", (ROOT / "scripts/lib/build.sh").read_text()))
    source_stanza = (ROOT / "debian/control").read_text().split("\n\n")[0]
    version = weir(None, "--version").stdout.split()[1]

    assert {"libpcap-dev"} < needed <= set(re.split(r"[\s,]+", source_stanza))
    assert (ROOT / "debian/changelog").read_text().startswith(f"weir ({version})")


def test_configure_ends_with_what_is_left_out(tmp_path, monkeypatch):
    (tmp_path / "libdaq.pc").write_text("Name: libdaq\nDescription: too old\nVersion: 3.0.9\n")
    monkeypatch.setenv("PKG_CONFIG_PATH", str(tmp_path))

    printed = subprocess.check_output([ROOT / "configure"], cwd=tmp_path, text=True)

    built, left_out = printed.partition("will build:")[2].split("Left out:")
    assert "the runner" in built
    assert re.search(r"Snort 3: .*3\.0\.16 or later.*\(found 3\.0\.9\)", left_out)
