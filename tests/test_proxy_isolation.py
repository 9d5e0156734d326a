"""One client cannot pass a route's guard, take another's rights, or use up what all share."""

from contextlib import ExitStack

import pytest

from support.chain import until
from support.origin import Origin, ask, connect, reply, request
from support.proxy import LOOPBACK, free_port
from support.proxy_load import graph

GUARD = "FrameHTTP -> route :: RouteHTTP(-, /admin/ admin.test)"
REFUSAL = "route[1] -> RespondHTTP(403);"
SCHEMES = ["NTLM", "Negotiate", "Kerberos", "CredSSP"]


@pytest.fixture
def origin():
    with Origin() as started:
        yield started


@pytest.mark.parametrize(
    ("target", "host"),
    [
        ("/x%2F..%2Fadmin/..;%2F..%2Fsecret", "a.test"),
        (r"//admin/a\..\..\b%2F..%2Fsecret", "a.test"),
        ("/", "admin.test:1:2"),
        ("/", "admin.test:]"),
        ("/", "[admin.test"),
    ],
)
def test_what_servers_read_in_many_ways_is_not_routed(proxy, origin, target, host):
    running = proxy(graph(GUARD, more=REFUSAL), BACKENDS=origin.address)

    assert ask(running.port, request(target, host=host)).status == 400
    assert ask(running.port, request("/a%2Fb", host="[::1]:80")).status == 200
    assert origin.targets == ["/a%2Fb"]


@pytest.mark.parametrize("target", [r"/api\a\a%2F..%2F..%2Fadmin", "/api../admin"])
def test_no_path_climbs_out_of_a_new_prefix(proxy, origin, target):
    running = proxy(graph("FrameHTTP -> RewriteHTTP(PREFIX /api /b/)"), BACKENDS=origin.address)

    assert ask(running.port, request(target)).status == 400
    assert origin.targets == []


def test_a_removed_field_does_not_pass_in_another_spelling(proxy, origin):
    running = proxy(graph("FrameHTTP -> RewriteHTTP(REMOVE X-User)"), BACKENDS=origin.address)
    fields = ["X.User: root", "x_user: root", "Proxy-Authorization: root", "X-Users: 2"]

    ask(running.port, request("/", *fields))

    assert b"root" not in origin.received
    assert origin.requests[0]["X-Users"] == "2"


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_connection_that_is_logged_in_serves_nobody_else(proxy, scheme):
    logged_in = []

    def answer(wire, asked):
        if asked["Authorization"]:
            logged_in.append(wire)
        if wire not in logged_in:
            return reply(status=401)
        return reply(b"private", "Last-Modified: Sun, 06 Nov 1994 08:49:37 GMT")

    with Origin(answer) as origin:
        running = proxy("conf/cache.click", BACKENDS=origin.address)
        with connect(running.port) as alice:
            alice.ask(request("/login", f"Authorization: {scheme} abc"))
            assert alice.ask(request("/page")).body == b"private"

            assert ask(running.port, request("/page")).status == 401


def test_idle_private_connections_make_room_for_others(proxy, origin):
    running = proxy(graph(pool="CONNECTIONS 4"), BACKENDS=origin.address)
    with connect(running.port) as greedy:
        greedy.send(request("/", "Authorization: NTLM abc") * 4)
        assert [greedy.read_reply().status for _ in range(4)] == [200] * 4

        assert ask(running.port, request()).status == 200


def test_a_request_that_kills_connections_does_not_get_them_all(proxy):
    def answer(wire, asked):
        if asked.target == "/poison":
            return wire.close()
        until(lambda: len(origin.connections) >= 10, "ten connections")
        return reply()

    with Origin(answer) as origin, ExitStack() as stack:
        running = proxy(graph(), BACKENDS=origin.address)
        client = stack.enter_context(connect(running.port))
        client.send(request() * 10)
        assert [client.read_reply().status for _ in range(10)] == [200] * 10

        assert client.ask(request("/poison")).status == 502
        assert origin.targets.count("/poison") == 2


@pytest.mark.parametrize(
    "definition", ["", "portvar HTTP_PORTS [80,8080]", "portvar HTTP_PORTS any"]
)
def test_rules_for_http_ports_hold_on_the_port_of_the_proxy(proxy, origin, tmp_path, definition):
    rule = 'drop tcp $EXTERNAL_NET any -> $HOME_NET $HTTP_PORTS (content:"union"; http_uri; sid:1;)'
    (tmp_path / "web.rules").write_text(f"{definition}\n{rule}\n")
    running = proxy("conf/waf.click", BACKENDS=origin.address, RULES="web.rules", STRICT="true")

    assert ask(running.port, request("/?q=union")).status == 403
    assert ask(running.port, request("/?q=onion")).status == 200


@pytest.mark.parametrize("host", [LOOPBACK, "0.0.0.0"])
def test_the_proxy_cannot_be_its_own_server(weir, host):
    port = free_port()

    failed = weir.fails(
        "conf/balance.click", LISTEN=f"{host}:{port}", BACKENDS=f"{LOOPBACK}:{port}"
    )

    assert f"{LOOPBACK}:{port} is this proxy itself" in failed.stderr
