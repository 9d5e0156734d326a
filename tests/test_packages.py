"""Elements from outside the tree, built against the installed Weir, and the tutorial about them."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support.captures import MILLISECOND, SECOND, START, timed
from support.connection import Connection
from support.host import CLICK, ROOT, Host
from support.installed import Installation, on_path
from support.monitor import pick

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
EXAMPLE = "examples/replytime/replytime.click"
WEB = ROOT / "examples/web.pcap"
USE = 'require(package "weir", package "replytime"); Idle;'
needs_click = pytest.mark.skipif(not CLICK, reason="CLICK does not name a FastClick binary")


@pytest.fixture(scope="module")
def for_runner(installed, tmp_path_factory):
    return installed.build_example("replytime", tmp_path_factory.mktemp("example"))


@pytest.fixture(scope="module")
def for_click(tmp_path_factory):
    installation = Installation(Path(os.environ["CLICKPATH"]), "weir-fastclick")
    return installation.build_example("replytime", tmp_path_factory.mktemp("example"))


@pytest.fixture(params=["runner", pytest.param("click", marks=needs_click)])
def with_example(request, weir):
    """Runs a graph on each host, with the example's package in reach."""
    host = weir if request.param == "runner" else Host(Path(CLICK), weir.directory)
    env = on_path(request.getfixturevalue(f"for_{request.param}"))
    return lambda *arguments, **parameters: host(*arguments, env=env, **parameters)


def test_the_example_times_replies(with_example, capture):
    c = Connection(("10.0.0.1", 1000), ("10.0.0.2", 80))
    frames = [
        *timed([*c.handshake(), c.client.send(b"quick"), c.server.send(b"yes")]),
        *timed([c.client.send(b"slow"), c.client.send(b"ly")], START + 10 * SECOND),
        *timed([c.server.send(b"at"), c.server.send(b" last")], START + 12_500 * MILLISECOND),
        *timed(c.close(), START + 20 * SECOND),
    ]

    alert, flow = with_example(EXAMPLE, IN=capture(frames)).records

    assert alert["timestamp"].startswith("2023-11-14T22:13:31.000")  # a second after the request
    assert flow["reply"] == {"replies": 2, "slowest_us": 2_500_000}
    assert pick(with_example(EXAMPLE, IN="in.pcap", LIMIT="3s").records, "event_type") == ["flow"]


def test_the_examples_other_event_and_its_handler(with_example):
    graph = (ROOT / EXAMPLE).read_text().replace("AlertLog(reply.late)", "EventLog(reply.answered)")

    lines = with_example(graph, "-h", "reply.late", IN=WEB, LIMIT="10ms").stdout.splitlines()

    assert sum('"reply.answered"' in line for line in lines) == 4
    assert "4" in lines


def test_the_tutorial_quotes_the_example():
    quoted = re.findall(r"```(?:cpp|make)\n(.*?)```", TUTORIAL, re.S)
    source = (ROOT / "examples/replytime/replytime.cc").read_text()

    assert "\n".join(quoted) == source[source.index("#include") :]
    assert (ROOT / EXAMPLE).read_text().split("\n", 2)[2] in TUTORIAL


def test_the_tutorials_graphs_give_what_it_says(with_example, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    pattern = r"```(click|console)\n(.*?)```"
    graph, checked = "", 0

    for kind, text in re.findall(pattern, TUTORIAL, re.S):
        if kind == "click":
            graph = text if text.startswith("require") else graph + text
            continue
        command, *shown = text.splitlines()
        limit = re.findall(r"LIMIT=\S+", command)
        lines = with_example(graph, *limit, IN=WEB).stdout.splitlines()
        for line in shown:
            wanted = ".*".join(map(re.escape, line.split("...")))
            assert any(re.fullmatch(wanted, actual) for actual in lines), line
            checked += 1

    assert checked >= 2


@pytest.mark.parametrize("folder", ["", "lib", "lib/click"])
def test_where_clickpath_leads(weir, for_runner, tmp_path, folder):
    shutil.copytree(for_runner, tmp_path / "top" / folder)
    graph = USE + "require(package replytime); DriverManager(print 1)"

    assert weir(graph, env={"CLICKPATH": "missing:top"}).stdout == "1\n"


def test_an_installed_package_needs_no_clickpath(installed, for_runner, tmp_path, monkeypatch):
    weir = Host(installed.prefix / "bin/weir", tmp_path)
    monkeypatch.delenv("CLICKPATH", raising=False)
    assert f"no replytime.uo in {installed.prefix}/lib/weir" in weir.fails(USE, "-q").stderr

    installed.run("make", "install", cwd=for_runner.parent)

    weir(USE, "-q")
    weir(USE, "-q", env={"CLICKPATH": "elsewhere:"})
    refusal = weir.fails(USE, "-q", env={"CLICKPATH": "elsewhere"}).stderr
    assert "no replytime.uo in CLICKPATH, which is 'elsewhere'" in refusal


def refusal_of(weir, content, name="replytime"):
    (weir.directory / f"{name}.uo").write_bytes(content)
    (line,) = weir.fails(f"require(package {name})", env={"CLICKPATH": "."}).stderr.splitlines()
    assert line.startswith(f"graph.click:1: package '{name}': ./{name}.uo ")
    return line


def older(package):
    return re.sub(rb"(built_for_weir_)\d\.\d\.\d", rb"\g<1>0.0.1", package)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (older, "was built for Weir '0.0.1_"),
        (lambda it: re.sub(rb"\w{8}_in_runner", b"00000000_in_runner", it), "_00000000', and this"),
        (lambda it: it.replace(b"_in_runner", b"_in_fastcl"), "was built for FastClick"),
        (lambda it: it.replace(b"built_for", b"made__for"), "has no WEIR_PACKAGE"),
        (
            lambda it: re.sub(rb"(?<!9)ReplyTime\0", b"FlowLog\0\0\0", it),
            "class 'FlowLog', and that name",
        ),
        (lambda it: it.replace(b"read_event", b"read_evenx"), "undefined symbol"),
        (lambda it: it[: len(it) // 2], "cut short"),
        (lambda it: b"", "not a shared object"),
    ],
)
def test_a_package_that_does_not_fit_is_refused_by_name(weir, for_runner, change, message):
    assert message in refusal_of(weir, change((for_runner / "replytime.uo").read_bytes()))


def test_a_renamed_package_is_refused(weir, for_runner):
    assert "another name" in refusal_of(weir, (for_runner / "replytime.uo").read_bytes(), "other")


@needs_click
def test_neither_host_loads_what_was_built_for_another(weir, for_runner, for_click, tmp_path):
    click = Host(Path(CLICK), tmp_path)
    package = (for_click / "replytime.uo").read_bytes()

    assert "was built for FastClick" in refusal_of(weir, package)
    assert "replytime.uo: undefined symbol" in click.fails(USE, env=on_path(for_runner)).stderr
    (tmp_path / "replytime.uo").write_bytes(older(package))
    assert "built_for_weir_0.0.1" in click.fails(USE, env=on_path(tmp_path)).stderr
