"""The TCP states that Weir infers, beside the kernel's own at both ends of real connections."""

import socket
import struct
import time

import pytest

from support.host import TIMEOUT_SECONDS, json_lines
from support.network import CLIENT, SERVER

BRIDGE = """
    require(package "weir");
    flows :: FlowClassifier(CLOCK wall) -> TCPTracker -> all :: EventDispatcher
      -> side :: PaintSwitch;
    FromDevice(left, PROMISC true, BURST 32, METHOD PCAP) -> Paint(0) -> flows;
    FromDevice(right, PROMISC true, BURST 32, METHOD PCAP) -> Paint(1) -> flows;
    side[0] -> ToInterface(right);
    side[1] -> ToInterface(left);
    EventLog(all.state);
"""
# In the order of their numbers in /proc/net/tcp, from 1.
KERNEL_STATES = [
    *["established", "syn_sent", "syn_received", "fin_wait_1", "fin_wait_2", "time_wait"],
    *["closed", "close_wait", "last_ack", "listen", "closing"],
]
PORT = 80


class Watched:
    """One connection, its two sockets, and what the kernels and Weir say of it."""

    def __init__(self, lab):
        self.lab = lab
        self.graph = lab.run(BRIDGE)
        self.client = lab.open_socket(lab.client, socket.AF_INET)
        self.server = lab.open_socket(lab.server, socket.AF_INET)
        self.client.bind((CLIENT, 40000))
        self.server.bind((SERVER, PORT))

    def connect(self):
        with self.server as listener:
            listener.listen()
            self.client.connect((SERVER, PORT))
            self.server, _ = listener.accept()
        self.server.settimeout(TIMEOUT_SECONDS)
        return self

    def kernel(self):
        def state(end):
            states = [KERNEL_STATES[int(row[3], 16) - 1] for row in end.table("tcp")]
            return next((state for state in states if state != "listen"), "closed")

        return state(self.lab.client), state(self.lab.server)

    def weir(self):
        whole_lines = self.graph.stdout.rpartition("\n")[0]
        events = json_lines(whole_lines)
        return (events[-1]["client_state"], events[-1]["server_state"]) if events else None

    def both_say(self, *states):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not self.kernel() == self.weir() == states and time.monotonic() < deadline:
            time.sleep(0.01)
        assert (self.kernel(), self.weir()) == (states, states)


@pytest.fixture
def tcp(lab):
    watched = Watched(lab)
    yield watched
    watched.server.close()


def drain(receiver):
    return sum(map(len, iter(lambda: receiver.recv(1 << 16), b"")))


def abort(end):
    end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    end.close()


@pytest.mark.parametrize("first", ["client", "server"])
def test_half_close_and_close(tcp, first):
    tcp.connect().both_say("established", "established")
    order = 1 if first == "client" else -1
    active, passive = [tcp.client, tcp.server][::order]

    active.shutdown(socket.SHUT_WR)
    passive.sendall(b"the other half still works")
    assert active.recv(100)
    tcp.both_say(*["fin_wait_2", "close_wait"][::order])
    passive.close()
    tcp.both_say(*["time_wait", "closed"][::order])


def test_simultaneous_close(tcp):
    tcp.connect()
    ends = [tcp.lab.client, tcp.lab.server]
    for end in ends:
        end.drop("meta l4proto tcp")
    tcp.client.shutdown(socket.SHUT_WR)
    tcp.server.shutdown(socket.SHUT_WR)
    assert tcp.kernel() == ("fin_wait_1", "fin_wait_1")
    for end in ends:
        end.drop(None)

    tcp.both_say("time_wait", "time_wait")


def test_simultaneous_open(tcp):
    ends = [tcp.lab.client, tcp.lab.server]
    for end in ends:
        end.drop("meta l4proto tcp")
    for end, peer in ((tcp.client, tcp.server), (tcp.server, tcp.client)):
        end.setblocking(False)
        end.connect_ex(peer.getsockname())
    for end in ends:
        end.drop(None)

    tcp.both_say("established", "established")


@pytest.mark.parametrize("half_closed", [False, True])
def test_reset(tcp, half_closed):
    tcp.connect()
    if half_closed:
        tcp.client.shutdown(socket.SHUT_WR)
    abort(tcp.server)

    tcp.both_say("closed", "closed")


def test_data_for_a_closed_socket(tcp):
    tcp.connect().server.close()
    tcp.both_say("close_wait", "fin_wait_2")
    tcp.client.send(b"too late")

    tcp.both_say("closed", "closed")


def test_refusal(tcp):
    with pytest.raises(ConnectionRefusedError):
        tcp.client.connect((SERVER, PORT))

    tcp.both_say("closed", "closed")


def test_a_fin_behind_lost_data_has_not_arrived(tcp):
    tcp.connect()
    tcp.lab.server.drop("meta length > 500")
    tcp.client.sendall(bytes(1000))
    tcp.client.shutdown(socket.SHUT_WR)
    assert tcp.kernel() == ("fin_wait_1", "established")
    tcp.lab.server.drop(None)

    tcp.both_say("fin_wait_2", "close_wait")


def test_a_connection_that_loses_packets_both_ways(tcp):
    """Each end also loses the first FIN that comes to it."""
    tcp.connect()
    for end in (tcp.lab.client, tcp.lab.server):
        end.drop("meta l4proto tcp numgen inc mod 10 == 3")
    tcp.client.sendall(bytes(40_000))
    tcp.server.sendall(bytes(40_000))
    assert all(len(end.recv(40_000)) for end in (tcp.client, tcp.server))
    tcp.both_say("established", "established")
    for end in (tcp.lab.client, tcp.lab.server):
        end.drop("tcp flags & fin == fin numgen inc mod 100 == 0")

    tcp.client.shutdown(socket.SHUT_WR)
    drain(tcp.server)
    tcp.both_say("fin_wait_2", "close_wait")
    tcp.server.close()
    drain(tcp.client)
    tcp.both_say("time_wait", "closed")
