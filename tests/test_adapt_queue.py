"""What a stage learns of its client's link, and the bytes that it takes back from its queue."""

import random
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.docs import blocks_of
from support.functions import build_function, put
from support.host import ROOT
from support.network import SERVER, system_tool
from support.origin import Wire, request

GRAPH = """require(package "weir"); define($CERT, $KEY);
    {source} -> {before} FrameHTTP -> {nearer} RunModule(./yanker.so) -> {farther} {end};"""
PROXY = {
    "source": f'FromClients({SERVER}:8080) -> TerminateTLS("$CERT", "$KEY", OPTIONAL true)',
    "end": f"ToServers(web); web :: ServerPool({SERVER}:80)",
}
BODY = random.Random(1).randbytes(300_000).hex().encode()


@pytest.fixture(scope="module")
def yanker(binary, tmp_path_factory):
    output = tmp_path_factory.mktemp("stages") / "built.so"
    return build_function(ROOT / "tests/modules/yanker.cc", binary.parent, output)


@pytest.fixture
def start(shaped, yanker, tmp_path):
    if not system_tool("nginx"):
        pytest.skip("nginx is not installed")
    put(tmp_path, yanker=yanker)
    (tmp_path / "body.txt").write_bytes(BODY)
    (tmp_path / "path").write_bytes(b"")

    def run(parts, wrapper=(), **parameters):
        text = GRAPH.format(**{"before": "", "nearer": "", "farther": ""} | parts)
        running = shaped.chain.start(
            [*shaped.server, *shaped.chain.host.command(text, **parameters)]
        )
        running.says("listening on")
        shaped.nginx(wrapper)
        return running

    return run


def replay(log):
    """Returns what the client must have got, and how many bytes were taken back."""
    body, passed, yanked = bytearray(), 0, 0
    for word, number in map(str.split, log.read_text().splitlines()):
        count = int(number)
        if word == "pass":
            body += BODY[passed : passed + count]
            passed += count
        elif word == "append":
            body += b"+" * count
        else:
            del body[len(body) - count :]
            yanked += count
    assert passed == len(BODY)
    return bytes(body), yanked


CASES = {
    "chunks": (PROXY, []),
    "http_1.0": (PROXY, ["--http1.0"]),
    "gzip": (PROXY | {"nearer": "CompressHTTP ->"}, ["--compressed"]),
    "tls": (PROXY, ["--http1.1"]),
    "gzip_http2_tls": (PROXY | {"nearer": "CompressHTTP ->"}, ["--compressed", "--http2"]),
    "spooled": (PROXY | {"farther": "ShareChunks -> SpoolBody ->"}, []),
    "inspected": (
        PROXY
        | {"before": "InspectStream(t) ->", "end": PROXY["end"] + "; t :: FromProxy -> Discard"},
        [],
    ),
    "delegated": ({"source": "FromProgram(m.sock)", "end": "ToProgram"}, []),
}


@pytest.mark.parametrize("case", CASES)
def test_the_client_gets_exactly_the_bytes_that_were_not_taken_back(
    shaped, start, delegate, authority, tmp_path, case
):
    if not system_tool("nft"):
        pytest.skip("nftables is not installed")
    parts, options = CASES[case]
    identity = authority.issue("localhost")
    keys = {"CERT": identity.cert, "KEY": identity.key} if "tls" in case else {}
    running = start(parts, delegate() if case == "delegated" else (), **keys)
    shaped.set_rate(40e6)
    shaped.middle.drop("ip protocol tcp numgen inc mod 23 0", "bridge", "forward")
    url = f"{'https' if keys else 'http'}://{SERVER}:{80 if case == 'delegated' else 8080}"

    seeds = range(1, 7)
    shaped.chain.start(
        [
            *[*shaped.client, "curl", "--silent", "--show-error", "--fail-early", "--insecure"],
            *[
                "--noproxy",
                "*",
                "--parallel",
                "--parallel-max",
                "3",
                *options,
                "--output",
                "#1.body",
            ],
            f"{url}/body.txt?[{seeds[0]}-{seeds[-1]}]",
        ]
    ).wait()

    yanked = 0
    for seed in seeds:
        expected, count = replay(tmp_path / f"{seed}.log")
        assert (tmp_path / f"{seed}.body").read_bytes() == expected, seed
        yanked += count
    assert yanked > 0
    assert "RunModule" not in running.stop().stderr


def test_the_path_tells_what_a_slow_link_has_delivered(shaped, start):
    start(PROXY)
    shaped.set_rate(4e6)
    made = shaped.open_socket(shaped.client, socket.AF_INET)
    made.connect((SERVER, 8080))
    client = Wire(made)

    before = client.ask(request("/path"))
    client.ask(request("/body.txt?1"))
    received = len(client.received)
    after = client.ask(request("/path"))

    assert (before["Delivered"], before["Rate"], before["Saturated"]) == ("0", "0", "0")
    assert int(after["Delivered"]) == received
    assert int(after["Window"]) > 0
    assert int(after["Round-Trip"]) > 0
    assert after["Saturated"] == "1"
    # A busy machine can only make the link slower than its token bucket.
    assert 0 < int(after["Rate"]) < 2 * 4e6 / 8


def test_the_manuals_stage_skips_whole_lines(shaped, start, binary, tmp_path):
    (code,) = [b.text for b in blocks_of(ROOT / "docs/proxy-modules.md") if "SkipAhead" in b.text]
    (tmp_path / "skip.cc").write_text(code)
    build_function(tmp_path / "skip.cc", binary.parent, tmp_path / "yanker.so")
    (tmp_path / "log").write_text("".join(f"line {number:06}\n" for number in range(100_000)))
    start(PROXY)
    shaped.set_rate(1e6)

    lines = shaped.curl("log", host=f"{SERVER}:8080").stdout.decode().splitlines()

    assert all(re.fullmatch(r"line \d{6}", line) for line in lines)
    assert lines == sorted(set(lines))
    assert 100 < len(lines) < 90_000


def test_paced_replies_outlast_drops_on_the_servers_own_interface(shaped, tmp_path):
    if not system_tool("nginx"):
        pytest.skip("nginx is not installed")
    (tmp_path / "body.txt").write_bytes(BODY)
    graph = f"""require(package "weir"); web :: ServerPool({SERVER}:80);
        FromClients({SERVER}:8080) -> FrameHTTP -> ShareChunks -> ToServers(web);"""
    shaped.chain.start([*shaped.server, *shaped.chain.host.command(graph)]).says("listening on")
    shaped.nginx()
    shape = "qdisc add dev eth0 root tbf rate 4mbit burst 3k limit 9k"
    subprocess.run([*shaped.server, system_tool("tc"), *shape.split()], check=True)

    with ThreadPoolExecutor() as pool:
        fetches = [
            pool.submit(shaped.curl, "body.txt", seconds=30, host=f"{SERVER}:8080")
            for _ in range(2)
        ]

    assert [fetch.result().stdout for fetch in fetches] == [BODY, BODY]
