"""The TCP relay, TLS, the PROXY protocol, transparent proxying, and real clients."""

import os
import random
import re
import shutil
import signal
import socket
import ssl
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from hashlib import sha256
from queue import Queue

import pytest
from cryptography import x509

from support.certificates import Authority
from support.chain import until
from support.network import CLIENT, SERVER, system_tool
from support.origin import (
    PATIENCE_SECONDS,
    PRINT_COUNTERS,
    CutShort,
    Origin,
    Wire,
    ask,
    connect,
    final_counters,
    reply,
    request,
)
from support.proxy import LOOPBACK, free_port

GRAPH = """
    require(package "weir");
    clients :: FromClients($LISTEN, {clients}) -> {stages} ToServers(web);
    web :: ServerPool({pool});
"""
LARGE = random.Random(1).randbytes(6_000_001)
# This is longer than a test waits, so a connection that ends was not ended by the timeout.
PATIENT = f"HEAD_TIMEOUT {3 * PATIENCE_SECONDS}s"
PROXY_V2 = b"\r\n\r\n\0\r\nQUIT\n"


@pytest.fixture
def origin():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Origin(*arguments, **options))


@pytest.fixture
def front(proxy):
    """Starts a proxy with the given ServerPool. Without `stages` it is a relay."""

    def start(pool, *stages, clients="", **options):
        path = "".join(f"{stage} -> " for stage in stages)
        graph = GRAPH.format(pool=pool, stages=path, clients=clients)
        return proxy(graph, *PRINT_COUNTERS, **options)

    return start


def digest(data):
    """Keeps pytest from printing megabytes when two streams differ."""
    return len(data), sha256(data).hexdigest()


def output_of(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, timeout=90)
    assert done.returncode == 0, done.stderr
    return done.stdout


def mirror(wire):
    for data in iter(wire.read_some, b""):
        wire.send(data)


def is_turned_away(client, data):
    """Returns whether the connection ends without a byte in answer."""
    with client, suppress(ConnectionError):
        client.send(data)
        client.read_some()
    return not client.received


def connect_tls(port, context, name="localhost", before=b""):
    plain = connect(port)
    plain.send(before)
    # An end without close_notify must be an error, since it could hide a truncation.
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    return Wire(context.wrap_socket(plain.socket, server_hostname=name, suppress_ragged_eofs=False))


def serial_of(client):
    return x509.load_der_x509_certificate(client.socket.getpeercert(True)).serial_number


def terminate(certificate):
    return f"TerminateTLS({certificate.cert}, {certificate.key})"


# The relay


@pytest.mark.parametrize("window", [None, 8192], ids=["fast", "slow"])
def test_a_relay_carries_much_in_both_directions_at_once(proxy, origin, window):
    relay = proxy("conf/relay.click", BACKENDS=origin(serve=mirror).address)
    with connect(relay.port, window=window) as client, ThreadPoolExecutor(1) as reader:
        returned = reader.submit(client.read_to_end)
        client.send(LARGE)
        client.end_output()
        assert digest(returned.result()) == digest(LARGE)


@pytest.mark.parametrize("size", [0, 5, len(LARGE)])
def test_a_server_may_answer_after_the_client_has_ended_its_output(origin, front, size):
    server = origin(serve=lambda wire: wire.send(b"got " + wire.read_to_end()))
    with connect(front(server.address).port) as client:
        client.send(LARGE[:size])
        client.end_output()
        assert digest(client.read_to_end()) == digest(b"got " + LARGE[:size])


def test_a_server_may_speak_first_and_listen_after_it_has_ended_its_output(origin, front):
    heard = Queue()

    def greet(wire):
        wire.send(b"220 ready\r\n")
        wire.end_output()
        heard.put(wire.read_to_end())

    with connect(front(origin(serve=greet).address).port) as client:
        assert client.read_to_end() == b"220 ready\r\n"
        client.send(LARGE)
    assert digest(heard.get(timeout=PATIENCE_SECONDS)) == digest(LARGE)


def test_a_reset_at_one_end_is_a_reset_at_the_other(origin, front):
    errors = Queue()

    def serve(wire):
        wire.send(b"hello")
        try:
            wire.read_some()
        except ConnectionResetError as error:
            errors.put(error)
        wire.reset()

    port = front(origin(serve=serve).address).port
    with connect(port) as client:
        assert client.read(5) == b"hello"
        client.reset()
    assert errors.get(timeout=PATIENCE_SECONDS)
    with connect(port) as client, pytest.raises(ConnectionResetError):
        client.send(client.read(5))
        client.read_to_end()


def test_a_relay_skips_a_dead_server_and_loses_no_byte(origin, front):
    relay = front(f"{LOOPBACK}:{free_port()} {origin(serve=mirror).address}")
    for _ in range(8):
        with connect(relay.port) as client:
            client.send(LARGE[:50_000])
            client.end_output()
            assert digest(client.read_to_end()) == digest(LARGE[:50_000])
    assert final_counters(relay)["failed_connects"] > 0


def test_a_relay_closes_a_connection_for_which_no_server_lives(front):
    assert is_turned_away(connect(front(f"{LOOPBACK}:{free_port()}").port), b"hello")


def test_a_silent_relay_is_closed_at_its_timeout(origin, front):
    relay = front(origin(serve=mirror).address, clients="TUNNEL_TIMEOUT 200ms")
    assert is_turned_away(connect(relay.port), b"")
    assert final_counters(relay)["idle_timeouts"] == 1


def test_only_allowed_addresses_may_connect(origin, front):
    server = origin(serve=mirror)
    relay = front(server.address, clients="ALLOW 127.0.0.2/31 127.0.0.9")
    refused = [n for n in range(1, 11) if is_turned_away(connect(relay.port, f"127.0.0.{n}"), b"a")]
    assert refused == [1, 4, 5, 6, 7, 8, 10]
    assert (final_counters(relay)["not_allowed"], len(server.connections)) == (7, 3)


# TLS from clients


@pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])
def test_tls_carries_large_bodies_and_ends_with_close_notify(origin, front, authority, version):
    server = origin()
    running = front(server.address, terminate(authority.issue()), "FrameHTTP")
    context = authority.client_context()
    context.minimum_version = context.maximum_version = ssl.TLSVersion[version]
    with connect_tls(running.port, context) as client:
        assert digest(client.ask(request(method="POST", body=LARGE)).body) == digest(LARGE)
        assert client.ask(request("/last", "Connection: close")).body == b"/last"
        assert client.read_to_end() == b""
    assert server.requests[0]["X-Forwarded-Proto"] == "https"


def test_a_cut_reply_does_not_end_with_close_notify(origin, front, authority):
    has_begun = Queue()

    def cut(wire, _):
        wire.send(reply(None) + b"part")
        has_begun.get(timeout=PATIENCE_SECONDS)
        wire.reset()

    running = front(origin(cut).address, terminate(authority.issue()), "FrameHTTP")
    with connect_tls(running.port, authority.client_context()) as client:
        client.send(request(version="1.0"))
        has_begun.put(client.read_head())
        with pytest.raises((ssl.SSLError, ConnectionResetError)):
            client.read_to_end()


def test_a_relay_decrypts_and_encrypts_again(proxy, origin, authority):
    certificate = authority.issue()
    server = origin(serve=lambda wire: (wire.send(b"hello"), mirror(wire)), tls=certificate)
    files = {"CERT": certificate.cert, "KEY": certificate.key, "CA": authority.cert}
    relay = proxy("conf/relay.click", BACKENDS=f"https://{server.address}", **files)
    with connect_tls(relay.port, authority.client_context("h2")) as client:
        assert client.socket.selected_alpn_protocol() is None
        assert client.read(5) == b"hello"
        for size in (1, 16384, 16385, 100_000):
            client.send(LARGE[:size])
            assert digest(client.read(size)) == digest(LARGE[:size])


def test_sni_chooses_the_certificate(origin, front, authority):
    first, named = authority.issue("a.test"), authority.issue("b.test", use_rsa=True)
    wild = authority.issue("*.c.test", "b.test")
    further = f"ALSO {named.cert} {named.key}, ALSO {wild.cert} {wild.key}"
    tls = f"TerminateTLS({first.cert}, {first.key}, {further})"
    port = front(origin().address, tls, "FrameHTTP").port
    context = authority.client_context("h2")
    context.check_hostname = False
    expected = {"a.test": first, "b.test": named, "B.TEST": named, "x.c.test": wild}
    expected |= {"x.y.c.test": first, "unknown.test": first, None: first}
    for name, certificate in expected.items():
        with connect_tls(port, context, name) as client:
            assert serial_of(client) == certificate.serial, name
            assert client.socket.selected_alpn_protocol() == "h2", name


@pytest.mark.parametrize(("http2", "best"), [("true", "h2"), ("false", "http/1.1")])
def test_alpn_offers_what_the_framer_speaks(origin, front, authority, http2, best):
    port = front(origin().address, terminate(authority.issue()), f"FrameHTTP(HTTP2 {http2})").port
    with connect_tls(port, authority.client_context("http/1.1", "h2")) as client:
        assert client.socket.selected_alpn_protocol() == best
    with connect_tls(port, authority.client_context("http/1.1")) as client:
        assert client.socket.selected_alpn_protocol() == "http/1.1"
        assert client.ask(request()).status == 200
    with pytest.raises(ssl.SSLError, match=r"(?i)no.application.protocol"):
        connect_tls(port, authority.client_context("imap"))


def test_a_failed_handshake_is_counted_and_ends_the_connection(origin, front, authority):
    server = origin()
    running = front(server.address, terminate(authority.issue()), "FrameHTTP", clients=PATIENT)
    with pytest.raises(ssl.SSLCertVerificationError):
        connect_tls(running.port, authority.client_context(), "other.test")
    for data in (request(), b"\x16\x03\x01\0\4\5\0\0\0"):
        with connect(running.port) as client, suppress(ConnectionResetError):
            client.send(data)
            client.read_to_end()
    assert (final_counters(running)["failed_handshakes"], server.connections) == (3, [])


def test_a_silent_handshake_ends_at_the_head_timeout(origin, front, authority):
    stages = [terminate(authority.issue()), "FrameHTTP"]
    running = front(origin().address, *stages, clients="HEAD_TIMEOUT 200ms")
    assert is_turned_away(connect(running.port), b"\x16\x03\x01")
    assert final_counters(running)["head_timeouts"] == 1


def test_a_forged_record_ends_the_connection(origin, front, authority):
    running = front(origin().address, terminate(authority.issue()), "FrameHTTP")
    with connect_tls(running.port, authority.client_context()) as client:
        assert client.ask(request()).status == 200
        os.write(client.socket.fileno(), b"\x17\x03\x03\0\x20" + bytes(32))
        with pytest.raises(ssl.SSLError, match=r"(?i)bad.record.mac"):
            client.read_some()


def test_a_relay_passes_a_tls_clients_close_notify_on_as_a_half_close(origin, front, authority):
    heard = Queue()
    server = origin(serve=lambda wire: heard.put(wire.read_to_end()))
    relay = front(server.address, terminate(authority.issue()))
    with connect_tls(relay.port, authority.client_context()) as client:
        client.send(LARGE)
        # This sends close_notify, and waits for the one that answers it.
        client.socket.unwrap()
    assert digest(heard.get(timeout=PATIENCE_SECONDS)) == digest(LARGE)


def test_sighup_takes_a_new_certificate_but_not_a_bad_one(origin, front, authority):
    old, new = authority.issue(), authority.issue()
    running = front(origin().address, terminate(old), "FrameHTTP")

    def serial_in_force():
        with connect_tls(running.port, authority.client_context()) as client:
            return serial_of(client)

    with connect_tls(running.port, authority.client_context()) as early:
        assert early.ask(request()).status == 200
        shutil.copy(new.cert, old.cert)
        running.process.send_signal(signal.SIGHUP)
        running.wait_for(old.key.name)
        assert serial_in_force() == old.serial
        shutil.copy(new.key, old.key)
        running.process.send_signal(signal.SIGHUP)
        until(lambda: serial_in_force() == new.serial, "the new certificate")
        assert early.ask(request()).status == 200


def test_a_bad_certificate_or_key_is_named_at_the_start(each_host, authority, tmp_path):
    good, other = authority.issue(), authority.issue(use_rsa=True)
    missing, text = tmp_path / "missing.pem", tmp_path / "text.pem"
    text.write_text("This is no certificate.\n")
    for cert, key, culprit in [
        (missing, good.key, missing),
        (text, good.key, text),
        (good.cert, text, text),
        (good.cert, other.key, other.key),
        ("", good.key, "CERT"),
    ]:
        failed = each_host.fails(
            "conf/balance.click",
            wrapper=["timeout", str(PATIENCE_SECONDS)],
            LISTEN=f"{LOOPBACK}:0",
            BACKENDS=f"{LOOPBACK}:{free_port()}",
            CERT=cert,
            KEY=key,
        )
        assert "listening on" not in failed.stderr
        assert str(culprit) in failed.stderr


# TLS to servers


@pytest.mark.parametrize("fault", ["wrong name", "expired", "other authority", "no CA"])
def test_a_server_with_a_bad_certificate_gets_no_request(origin, front, authority, tmp_path, fault):
    signer = Authority(tmp_path / "other") if fault == "other authority" else authority
    names = ["other.test"] if fault == "wrong name" else []
    server = origin(tls=signer.issue(*names, expired=fault == "expired"))
    trust = "" if fault == "no CA" else f"CA {authority.cert}"
    running = front(f'"https://{server.address}", {trust}', "FrameHTTP")
    assert ask(running.port, request(host="other.test")).status == 502
    assert server.connections
    assert server.received == b""
    assert final_counters(running)["failed_connects"] > 0


def test_a_trusted_server_gets_large_bodies_on_one_connection(proxy, origin, authority):
    server = origin(tls=authority.issue())
    running = proxy("conf/balance.click", BACKENDS=f"https://{server.address}", CA=authority.cert)
    for body in (b"small", LARGE, b"small"):
        assert digest(ask(running.port, request(method="POST", body=body)).body) == digest(body)
    assert len(server.connections) == 1


def test_a_tls_server_that_just_closes_has_cut_a_reply_without_a_length(origin, front, authority):
    def answer(wire, asked):
        wire.send(reply(None) + LARGE[:100_000])
        if asked.target == "/whole":
            wire.socket.unwrap()
        wire.close()

    server = origin(answer, tls=authority.issue())
    port = front(f'"https://{server.address}", CA {authority.cert}, RETRIES 0', "FrameHTTP").port
    assert digest(ask(port, request("/whole")).body) == digest(LARGE[:100_000])
    with suppress(CutShort, ConnectionResetError):
        assert ask(port, request("/cut")).status == 502


def test_verification_can_be_turned_off(origin, front, authority):
    server = origin(tls=authority.issue("other.test", expired=True))
    running = front(f'"https://{server.address}", VERIFY false', "FrameHTTP")
    assert ask(running.port, request()).status == 200


def test_a_server_gets_its_name_by_sni_and_the_proxys_certificate(nginx, front, authority):
    directives = f"""ssl_verify_client on; ssl_client_certificate {authority.cert};
        location /who {{ return 200 "$ssl_server_name $ssl_client_s_dn"; }}"""
    server = nginx(directives, tls=authority.issue("inner.test"))
    own = authority.issue("proxy.test")
    keywords = f"CA {authority.cert}, SERVER_NAME inner.test, CERT {own.cert}, KEY {own.key}"
    running = front(f'"https://{server.address}", {keywords}', "FrameHTTP")
    assert ask(running.port, request("/who")).body == b"inner.test CN=proxy.test"


# The PROXY protocol


def proxy_v2(source, destination, ports=(1234, 443), extra=b""):
    family, code = (socket.AF_INET6, 0x21) if ":" in source else (socket.AF_INET, 0x11)
    addresses = socket.inet_pton(family, source) + socket.inet_pton(family, destination)
    payload = addresses + struct.pack("!HH", *ports) + extra
    return PROXY_V2 + struct.pack("!BBH", 0x21, code, len(payload)) + payload


def test_a_proxy_header_gives_the_clients_address(origin, front):
    server = origin(lambda _, asked: reply(asked["X-Forwarded-For"].encode()))
    port = front(server.address, "FrameHTTP", clients=f"PROXY_PROTOCOL {LOOPBACK}").port
    for header, address in {
        b"PROXY TCP4 192.0.2.1 192.0.2.2 1234 443\r\n": "192.0.2.1",
        b"PROXY TCP6 2001:db8::1 2001:db8::2 1234 443\r\n": "2001:db8::1",
        b"PROXY UNKNOWN\r\n": LOOPBACK,
        proxy_v2("192.0.2.3", "192.0.2.2"): "192.0.2.3",
        proxy_v2("2001:db8::3", "2001:db8::2", extra=b"\x04\0\3pad"): "2001:db8::3",
        PROXY_V2 + b"\x20\0\0\0": LOOPBACK,
    }.items():
        assert ask(port, header + request()).body.decode() == address
        with connect(port) as client:
            for byte in header:
                client.send(bytes([byte]))
            assert client.ask(request()).body.decode() == address


def test_a_bad_proxy_header_or_one_from_a_stranger_ends_the_connection(origin, front):
    server = origin()
    running = front(server.address, "FrameHTTP", clients=f"PROXY_PROTOCOL {LOOPBACK}")
    good = proxy_v2("192.0.2.1", "192.0.2.2")
    bad = [
        b"",
        b"PROXY TCP4 192.0.2.1 192.0.2.2 1234\r\n",
        b"PROXY TCP4 192.0.2.1 192.0.2.2 1234 65536\r\n",
        b"PROXY TCP4 192.0.2.256 192.0.2.2 1234 443\r\n",
        b"PROXY TCP4 2001:db8::1 2001:db8::2 1234 443\r\n",
        b"PROXY UNKNOWN " + b"a" * 200 + b"\r\n",
        good.replace(b"\x21\x11", b"\x31\x11"),
        PROXY_V2 + b"\x21\x11\0\4abcd",
    ]
    for header in bad:
        assert is_turned_away(connect(running.port), header + request()), header
    assert is_turned_away(connect(running.port, "127.0.0.2"), good + request())
    counters = final_counters(running)
    assert (counters["malformed"], counters["not_allowed"]) == (len(bad), 1)
    assert server.connections == []


def test_a_proxy_header_comes_before_tls_at_both_ends(nginx, front, authority):
    certificate = authority.issue()
    directives = 'location /who { return 200 "$proxy_protocol_addr $proxy_protocol_port"; }'
    server = nginx(directives, tls=certificate, listen="proxy_protocol")
    pool = f'"https://{server.address}", CA {authority.cert}, PROXY_PROTOCOL 2'
    stages = [terminate(certificate), "FrameHTTP"]
    port = front(pool, *stages, clients=f"PROXY_PROTOCOL {LOOPBACK}").port
    header = b"PROXY TCP6 2001:db8::1 2001:db8::2 1234 443\r\n"
    with connect_tls(port, authority.client_context(), before=header) as client:
        assert client.ask(request("/who")).body == b"2001:db8::1 1234"


@pytest.mark.parametrize("version", [1, 2])
def test_a_relay_writes_a_proxy_header_before_the_client_speaks(origin, front, version):
    port = front(f"{origin(serve=mirror).address}, PROXY_PROTOCOL {version}").port
    with connect(port, "127.0.0.2") as client:
        ports = (client.socket.getsockname()[1], port)
        line = b"PROXY TCP4 127.0.0.2 127.0.0.1 %d %d\r\n" % ports
        header = line if version == 1 else proxy_v2("127.0.0.2", LOOPBACK, ports)
        assert client.read(len(header)) == header
        client.send(b"data")
        assert client.read(4) == b"data"


def test_clients_share_no_connection_that_began_with_a_proxy_header(nginx, front):
    directives = 'location /who { return 200 "$proxy_protocol_addr $connection_requests"; }'
    server = nginx(directives, listen="proxy_protocol")
    port = front(f"{server.address}, PROXY_PROTOCOL 1, PIPELINE 4", "FrameHTTP").port
    with connect(port, "127.0.0.2") as first, connect(port, "127.0.0.3") as second:
        for count in (1, 2, 3):
            assert first.ask(request("/who")).body == b"127.0.0.2 %d" % count
            assert second.ask(request("/who")).body == b"127.0.0.3 %d" % count


# Transparent proxying

LEFT, RIGHT = "10.9.0.253", "10.9.0.254"
DIVERSIONS = {
    "redirect": """type nat hook prerouting priority dstnat;
        iifname left tcp dport 80 redirect to :8080;""",
    "tproxy": """type filter hook prerouting priority mangle;
        iifname left tcp dport 80 tproxy to :8080 meta mark set 1;
        iifname right tcp sport 80 meta mark set 1;""",
}


@pytest.mark.parametrize("stages", [[], ["FrameHTTP"]], ids=["relay", "http"])
@pytest.mark.parametrize("mode", DIVERSIONS)
def test_a_diverted_connection_reaches_the_server_that_it_wanted(lab, origin, front, mode, stages):
    # The middle forwards no packets, so only the proxy can connect the two ends.
    lab.middle.ip(
        "link set lo up",
        f"address add {LEFT} peer {CLIENT} dev left",
        f"address add {RIGHT} peer {SERVER} dev right",
        "rule add fwmark 1 lookup 100",
        "route add local default dev lo table 100",
    )
    lab.client.ip(f"route add {SERVER} via {LEFT}")
    lab.server.ip(f"route add {CLIENT} via {RIGHT}")
    rules = f"table ip weir {{ chain divert {{ {DIVERSIONS[mode]} }}; }}\n"
    nft = [*lab.middle, system_tool("nft"), "-f", "-"]
    loaded = subprocess.run(nft, input=rules, text=True, capture_output=True)
    if re.search("No such file|not supported", loaded.stderr):
        pytest.skip(f"the kernel's nftables has no {mode}")
    assert loaded.returncode == 0, loaded.stderr

    listener = lab.open_socket(lab.server, socket.AF_INET)
    listener.bind((SERVER, 80))
    listener.listen()
    server = origin(lambda wire, _: reply(wire.socket.getpeername()[0].encode()), listener=listener)
    keeps_source = mode == "tproxy"
    pool = f"ORIGINAL true, KEEP_SOURCE {str(keeps_source).lower()}"
    options = {"wrapper": lab.middle, "LISTEN": "0.0.0.0:8080"}
    running = front(pool, *stages, clients=f"TRANSPARENT {mode}", **options)

    with Wire(lab.open_socket(lab.client, socket.AF_INET)) as client:
        client.socket.connect((SERVER, 80))
        for _ in range(2):
            assert client.ask(request()).body.decode() == (CLIENT if keeps_source else RIGHT)
    # A client that names the proxy itself must not make it connect to itself without end.
    with Wire(lab.open_socket(lab.client, socket.AF_INET)) as client:
        with suppress(ConnectionResetError):
            client.socket.connect((LEFT, 8080))
        assert is_turned_away(client, request()) or client.received.startswith(b"HTTP/1.1 5")
    assert (final_counters(running)["connections"], len(server.requests)) == (2, 2)


# Real clients


@pytest.fixture
def site(proxy, nginx, authority):
    """Gives the URL of a balancer with TLS and two threads, and the two nginx behind it."""
    pair = [nginx(), nginx()]
    certificate = authority.issue()
    running = proxy(
        "conf/balance.click",
        BACKENDS=" ".join(server.address for server in pair),
        CERT=certificate.cert,
        KEY=certificate.key,
        THREADS=2,
    )
    return f"https://{running.address}", pair


def test_curl_gets_files_and_ranges_in_each_version(site, authority):
    url, pair = site
    for server in pair:
        (server.root / "large").write_bytes(LARGE)
    for version, shown in [("--http1.1", b"1.1"), ("--http2", b"2")]:
        curl = ["curl", "--disable", "-sS", "--noproxy", "*", "--cacert", authority.cert, version]
        whole = output_of(*curl, "--write-out", "%{http_version}", f"{url}/large")
        assert digest(whole) == digest(LARGE + shown)
        assert output_of(*curl, "--range", "1000-1999", f"{url}/large") == LARGE[1000:2000]
        assert b"length: 6000001\r\n" in output_of(*curl, "--head", f"{url}/large").lower()


def test_wrk_sees_no_error(site):
    url, pair = site
    report = output_of("wrk", "-t1", "-c16", "-d1s", "--timeout", "20s", url).decode()
    assert re.search(r"\b[1-9]\d* requests in", report), report
    assert not re.search("Socket errors|Non-2xx", report), report
    assert all(server.requests() for server in pair)


@pytest.mark.parametrize("options", [[], ["--h1"]], ids=["http2", "pipelined"])
def test_h2load_has_each_request_served_once(site, options):
    url, pair = site
    report = output_of("h2load", "-n2000", "-c8", "-m20", *options, url).decode()
    assert "2000 succeeded, 0 failed" in report, report
    assert "2000 2xx" in report, report
    until(lambda: sum(len(server.requests()) for server in pair) >= 2000, "the servers' logs")
    assert sum(len(server.requests()) for server in pair) == 2000


PAGE = """<!doctype html><body>{scripts}<script>
    const protocol = performance.getEntriesByType("navigation")[0].nextHopProtocol;
    document.body.textContent = `${{window.total}} scripts over ${{protocol}}`;
</script>"""


def test_chromium_loads_a_page_over_http2(site, servers, tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    url, pair = site
    scripts = "".join(f'<script src="/count.js?{number}"></script>' for number in range(30))
    for server in pair:
        (server.root / "index.html").write_text(PAGE.format(scripts=scripts))
        (server.root / "count.js").write_text(" " * 50_000 + "window.total = -~window.total;")
    options = [
        *["--headless", "--no-sandbox", "--disable-gpu", "--ignore-certificate-errors"],
        # With these, the browser contacts nothing but the proxy.
        f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}",
        *["--no-proxy-server", "--disable-background-networking", "--disable-component-update"],
        *["--no-first-run", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"],
    ]
    browser = servers.start(["chromium", *options, "--dump-dom", url], env={"HOME": str(tmp_path)})
    assert "30 scripts over h2" in browser.wait().stdout
