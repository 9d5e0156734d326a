"""A protocol from outside the tree, built against the installed Weir, and the tutorial about it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.connection import Connection
from support.host import CLICK, ROOT, Host
from support.installed import Installation, on_path
from support.monitor import pick, streams_in
from support.redis import command

EXAMPLE = ROOT / "examples/redis"
GRAPH = (EXAMPLE / "redis.click").read_text()
TUTORIAL = (ROOT / "docs/protocol-tutorial.md").read_text()
needs_click = pytest.mark.skipif(not CLICK, reason="CLICK does not name a FastClick binary")


@pytest.fixture(scope="module", params=["runner", pytest.param("click", marks=needs_click)])
def package(request, tmp_path_factory):
    """The folder that holds redis.uo for one of the hosts."""
    if request.param == "runner":
        installation = request.getfixturevalue("installed")
    else:
        installation = Installation(Path(os.environ["CLICKPATH"]), "weir-fastclick")
    return installation.build_example("redis", tmp_path_factory.mktemp("example"))


@pytest.fixture
def host(package, weir):
    (weir.directory / "planted.txt").write_text((EXAMPLE / "planted.txt").read_text())
    return weir if package.name == "weir-runner" else Host(Path(CLICK), weir.directory)


@pytest.fixture
def sent(host, package, capture):
    """Runs the example's graph on what a client sends, in segments of one size."""

    def run(data, size=1400, extra=""):
        c = Connection()
        frames = c.handshake()
        frames += [c.client.send(data[at : at + size]) for at in range(0, len(data), size)]
        return host(GRAPH + extra, env=on_path(package), IN=capture(frames + c.close()))

    return run


def blocks(kind):
    return re.findall(rf"```{kind}\n(.*?)```", TUTORIAL, re.S)


@pytest.mark.parametrize(("kind", "file"), [("cpp", "redis.cc"), ("click", "redis.click")])
def test_the_tutorial_quotes_the_example(kind, file):
    source = (EXAMPLE / file).read_text()

    assert blocks(kind)
    assert [block for block in blocks(kind) if block not in source] == []


def test_the_capture_is_what_its_script_writes():
    written = subprocess.check_output([sys.executable, EXAMPLE / "make_redis_pcap.py"])

    assert written == (EXAMPLE / "redis.pcap").read_bytes()


def test_the_log_is_as_the_tutorial_says(host, package):
    lines = host(GRAPH, env=on_path(package), IN=EXAMPLE / "redis.pcap").stdout.splitlines()

    (shown,) = blocks("console")
    for wanted, line in zip(shown.splitlines()[1:], lines, strict=True):
        assert re.fullmatch(".*".join(map(re.escape, wanted.split("..."))), line)


def test_it_has_a_reference_and_is_part_of_any(host, package):
    graph = (ROOT / "conf/protocols.click").read_text() + 'require(package "redis");'

    text = host(
        graph, "-h", "app.reference", env=on_path(package), IN=EXAMPLE / "redis.pcap"
    ).stdout

    assert text.count('"event_type":"redis"') == 3
    assert "| `key` | text | `key` |" in text


@pytest.mark.parametrize("size", [1, 5, 1400])
def test_each_value_is_a_stream_and_no_password_shows(sent, tmp_path, size):
    data = command(b"auth", b"me", b"hunter2") + command(
        b"CONFIG", b"SET", b"requirepass", b"hunter2"
    )
    data += command() + command(b"RPUSH", b"k" * 300, b"one\r\n$3", b"", b"two" * 700)

    result = sent(data, size, "StreamDump(redis.value, values);")

    assert pick(result.records, "redis") == [
        {"command": "AUTH", "words": 3},
        {"command": "CONFIG", "words": 4},
        {"command": "RPUSH", "key": "k" * 256, "words": 5},
    ]
    assert sorted(streams_in(tmp_path / "values").values()) == [b"one\r\n$3", b"two" * 700]


@pytest.mark.parametrize("fault", [b"PING\r\n", b"*1\r\n$-1\r\n", b"*1\r\n$1\r\nab\r\n", b"*" * 99])
def test_a_fault_is_an_error_only_once_the_stream_is_redis(sent, fault):
    log = "AnomalyLog(all.error);"

    assert sent(fault, extra=log).records == []
    result = sent(command(b"PING") + fault, extra=log)
    assert pick(result.of_type("anomaly"), "anomaly.event") == ["bad_message"]


def test_a_name_that_is_taken_is_refused(host, package, tmp_path):
    (tmp_path / "copy.uo").write_bytes((package / "redis.uo").read_bytes())
    graph = 'require(package "weir", package "redis", package "copy");'

    refusal = host.fails(graph, env=on_path(f"{package}:{tmp_path}")).stderr

    assert "the protocol 'redis' is registered already" in refusal
