"""weir-join and etcd tell proxies their servers, the servers' health and their settings."""

import json
import signal
from collections import Counter
from contextlib import ExitStack
from threading import Event

import pytest

from support.origin import Origin, ask, reply, request
from support.proxy import LOOPBACK, free_port, kill
from support.proxy_load import ECHO, Load, Metrics, eventually, graph, origins_behind

BALANCE = "conf/balance.click"
POOL = "/weir/pools/web/"


@pytest.fixture
def agent(binary):
    return binary.parent / "weir-join"


@pytest.fixture
def join(agent, servers, etcd):
    """Starts an agent for a server, and waits until it has joined."""

    def start(origin, *options):
        started = servers.start([agent, "--etcd", etcd.url, *options, "web", origin.address])
        started.says("is in the pool")
        return started

    return start


def follower(pool="", settings="", stages="FrameHTTP", more=""):
    return graph(
        stages, "", f"FROM etcd, {pool}", f'etcd :: Membership("$ETCD", {settings});{more}'
    )


def wait_for_origins(load, *origins):
    wanted = {origin.port for origin in origins}
    eventually(lambda: set(load.advance()) == wanted, f"replies from exactly {wanted}")


def test_servers_join_leave_and_expire_on_two_threads(proxy, nginx, etcd, join):
    staying, leaving, dying = (nginx(ECHO) for _ in range(3))
    join(staying, "--ttl", 2)
    running = proxy(BALANCE, ETCD=etcd.url, THREADS=2)
    with Load(running.port) as load:
        leaver, victim = join(leaving, "--ttl", 3600), join(dying, "--ttl", 2)
        wait_for_origins(load, staying, leaving, dying)
        leaver.stop()
        assert POOL + leaving.address not in etcd.items(POOL)
        wait_for_origins(load, staying, dying)
        kill(victim)
        wait_for_origins(load, staying)
    assert list(etcd.items(POOL)) == [POOL + staying.address]


def test_an_agent_that_was_stopped_beyond_its_lease_joins_again(nginx, etcd, join):
    paused = join(nginx(), "--ttl", 2)
    paused.popen.send_signal(signal.SIGSTOP)
    eventually(lambda: not etcd.items(POOL), "the lease to end")
    paused.popen.send_signal(signal.SIGCONT)
    eventually(lambda: etcd.items(POOL), "the key's return")
    paused.stop()


def test_an_old_agent_that_leaves_does_not_remove_its_successor(nginx, etcd, join, tmp_path):
    origin = nginx()
    (tmp_path / "load").write_text("0.5")
    old, new = (join(origin, "--ttl", 3, "--load-file", "load") for _ in range(2))
    old.stop()
    eventually(lambda: etcd.items(POOL), "the successor's key")
    new.stop()
    assert etcd.items(POOL) == {}


def test_load_reports_steer_the_policy_least(proxy, nginx, etcd, join, tmp_path):
    origins, files = [nginx(ECHO), nginx(ECHO)], [tmp_path / "first", tmp_path / "second"]
    for origin, file in zip(origins, files, strict=True):
        file.write_text("0\n")
        join(origin, "--load-file", file)
    with Load(proxy(BALANCE, ETCD=etcd.url, POLICY="least").port) as load:
        for busy, free in [(0, 1), (1, 0)]:
            files[busy].write_text("20\n")
            files[free].write_text("0.25\r\n")
            port = origins[free].port
            eventually(lambda p=port: load.advance(300)[p] > 260, "the idle server's share")
    assert json.loads(etcd.items(POOL)[POOL + origins[0].address]) == {"load": 0.25}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "POOL and ADDRESS"),
        (["web", "127.0.0.1:80", "extra"], "POOL and ADDRESS"),
        (["a/b", "127.0.0.1:80"], "POOL"),
        (["web", "127.0.0.1:99999"], "99999"),
        (["web", "0.0.0.0:80"], "0.0.0.0:80"),
        (["--ttl", "1", "web", "127.0.0.1:80"], "--ttl"),
        (["--ttl", "soon", "web", "127.0.0.1:80"], "--ttl"),
        (["--load-file", "missing", "web", "127.0.0.1:80"], "missing"),
        (["--unknown", "web", "127.0.0.1:80"], "--unknown"),
    ],
)
def test_the_agent_names_a_bad_argument(agent, servers, arguments, complaint):
    started = servers.start([agent, "--etcd", f"http://{LOOPBACK}:{free_port()}", *arguments])
    assert started.popen.wait(20) == 1
    assert complaint in started.stderr


def test_no_request_fails_while_etcd_is_restarted(proxy, nginx, etcd, join):
    first, second = nginx(ECHO), nginx(ECHO)
    member = join(first, "--ttl", 2)
    with Load(proxy(BALANCE, ETCD=etcd.url, HEALTH="/up").port) as load:
        etcd.stop()
        member.says("etcd does not answer")
        assert set(load.advance()) == {first.port}
        etcd.start()
        member.says("is in the pool", 2)
        join(second)
        wait_for_origins(load, first, second)


def test_a_proxy_and_an_agent_start_while_etcd_is_down(proxy, nginx, etcd, agent, servers):
    origin = nginx()
    etcd.stop()
    servers.start([agent, "web", origin.address], env={"ETCD": etcd.url})
    running = proxy(BALANCE, ETCD=etcd.url)
    assert ask(running.port, request()).status == 503
    etcd.start()
    eventually(lambda: origins_behind(running.port) == {origin.port}, "the pool")


def test_a_successor_knows_the_pool_before_it_takes_requests(proxy, nginx, etcd):
    etcd.put(POOL + nginx(ECHO).address, "")
    settings = {"LISTEN": f"{LOOPBACK}:{free_port()}", "ETCD": etcd.url, "HANDOVER": "handover"}
    old = proxy(BALANCE, **settings)
    with Load(old.port) as load:
        proxy(BALANCE, **settings)
        assert old.process.wait(20) == 0
        load.advance()


def test_a_dead_member_of_the_cluster_is_passed_over(proxy, nginx, etcd, agent, servers):
    origin, dead = nginx(), f"http://{LOOPBACK}:{free_port()}"
    member = servers.start([agent, "--etcd", f"{dead},{etcd.url}", "web", origin.address])
    member.says("is in the pool")
    assert origins_behind(proxy(BALANCE, ETCD=f"{dead} {etcd.url}").port) == {origin.port}


def test_three_proxies_share_the_health_checks(proxy, etcd):
    is_sick = Event()

    def may_fail(*_):
        return reply(status=500 if is_sick.is_set() else 200)

    with ExitStack() as stack:
        origins = [stack.enter_context(Origin(h)) for h in (may_fail, lambda *_: reply())]
        for origin in origins:
            etcd.put(POOL + origin.address, "")
        text = follower("HEALTH /up, HEALTH_INTERVAL 50ms, HEALTH_HOST $NAME")
        proxies = {name: proxy(text, ETCD=etcd.url, NAME=name) for name in ("a", "b", "c")}

        def probers(origin):
            return {asked["Host"] for asked in origin.requests[-12:]}

        def is_shared():
            return all(len(o.requests) > 12 and len(probers(o)) == 2 for o in origins)

        eventually(lambda: len(etcd.items("/weir/monitors/")) == 3, "three monitors")
        start = len(origins[0].requests)
        eventually(lambda: len(origins[0].requests) > start + 30 and is_shared(), "two probers")
        for change, state in [(is_sick.set, "out of"), (is_sick.clear, "back in")]:
            change()
            for running in proxies.values():
                running.wait_for(f"{origins[0].address} is {state} service")
        assert sum("other proxies say so" in p.stderr() for p in proxies.values()) == 1

        proxies.pop(min(probers(origins[0]))).stop()
        eventually(lambda: probers(origins[0]) == set(proxies), "the third proxy's probes")
        assert not any(f"{origins[1].address} is out" in p.stderr() for p in proxies.values())


def test_a_watched_policy_is_applied_unless_it_is_bad(proxy, nginx, etcd):
    for origin in (nginx(), nginx()):
        etcd.put(POOL + origin.address, "")
    etcd.put("/weir/config/web.policy", "hash")
    running = proxy(BALANCE, ETCD=etcd.url)
    eventually(lambda: len(origins_behind(running.port)) == 1, "the stored policy")
    etcd.put("/weir/config/web.policy", "fastest")
    running.wait_for("/weir/config/web.policy was not applied")
    assert len(origins_behind(running.port)) == 1
    etcd.put("/weir/config/web.policy", "round_robin\n")
    eventually(lambda: len(origins_behind(running.port)) == 2, "the new policy")


def test_watched_routes_change_under_load_on_two_threads(proxy, nginx, etcd):
    origin = nginx(ECHO)
    etcd.put(POOL + origin.address, "")
    stages, more = "FrameHTTP -> route :: RouteHTTP(-, /old/)", "route[1] -> RespondHTTP(410);"
    running = proxy(follower("", "SET route.routes", stages, more), ETCD=etcd.url, THREADS=2)

    def statuses():
        return [ask(running.port, request(path)).status for path in ("/old/", "/new/")]

    with Load(running.port):
        assert statuses() == [410, 404]
        # No SET names this handler, so its key must have no effect.
        etcd.put("/weir/config/web.policy", "fastest")
        etcd.put("/weir/config/route.routes", "-, /new/")
        eventually(lambda: statuses() == [404, 410], "the new routes")
        etcd.put("/weir/config/route.routes", "/one/, /too/, /many/")
        running.wait_for("/weir/config/route.routes was not applied")
        assert statuses() == [404, 410]
    assert "web.policy" not in running.stderr()


def test_bad_keys_and_values_do_not_spoil_a_pool(proxy, nginx, etcd):
    origins, metrics = [nginx() for _ in range(3)], Metrics()
    for key in ["", "127.0.0.1:99999", "localhost:80", "a b", "\x1b[2J\n", "x" * 5000]:
        etcd.put(POOL + key, "{}")
    for origin, value in zip(
        origins, ["[" * 100_000, '{"load":"high"}', '{"load":-1}'], strict=True
    ):
        etcd.put(POOL + origin.address, value)
    etcd.put(f"/weir/pools/web2/{nginx().address}", "")
    running = proxy(BALANCE, ETCD=etcd.url, METRICS=metrics.address)
    served = Counter(int(ask(running.port, request("/port")).body) for _ in range(12))
    assert served == {origin.port: 4 for origin in origins}
    metrics.reaches("requests", 12)
    assert metrics.page().count("weir_proxy_server_up{") == 3
    assert "is left out" in running.stderr()
    assert "\x1b" not in running.stderr()
