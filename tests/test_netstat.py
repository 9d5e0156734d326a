"""NetStat, and EventLog's trace of one flow."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios

import pytest

from support.captures import pcap
from support.connection import Connection, capture_r, numbered
from support.headers import udp_frame
from support.host import TIMEOUT_SECONDS
from support.monitor import REQUIRE, pick

CHAIN = f"""{REQUIRE}
    FromCapture($IN, STOP true) -> flows :: FlowClassifier -> TCPReassembler
      -> all :: EventDispatcher -> Discard;
"""


def mixed():
    half_closed = Connection(("2001:db8::1", 50000), ("2001:db8::2", 443))
    return [
        *capture_r(),
        *half_closed.handshake(),
        half_closed.client.fin(),
        half_closed.server.ack(),
        Connection(("10.0.0.3", 40000)).client.send(flags="S"),
        udp_frame(("10.0.0.4", 5000), ("10.0.0.2", 53)),
    ]


def rows(table):
    return ["|".join(re.split(r"  +", line)) for line in table.strip().splitlines()]


@pytest.mark.parametrize("threads", [1, 3])
def test_the_table(weir, capture, threads):
    result = weir("conf/netstat.click", "-j", "3", IN=capture(mixed()), INTERVAL=0, THREADS=threads)

    assert rows(result.stdout) == [
        "flows: 4, closed: 1, established: 1, new: 2",
        "PROTO|CLIENT|SERVER|STATE|PACKETS|SENT|RECEIVED|AGE|IDLE|APP",
        "TCP|[2001:db8::1]:50000|[2001:db8::2]:443|fin_wait_2/close_wait|5|222 B|148 B|6 ms|2 ms|-",
        "TCP|10.0.0.3:40000|10.0.0.2:80|syn_sent/syn_received|1|54 B|0 B|1 ms|1 ms|-",
        "UDP|10.0.0.4:5000|10.0.0.2:53|new|1|46 B|0 B|0 s|0 s|-",
        "TCP|10.0.0.1:40000|10.0.0.2:80|time_wait/closed|9|275 B|222 B|15 ms|7 ms|-",
    ]


def test_rows_and_scope(weir, capture):
    result = weir("conf/netstat.click", IN=capture(mixed()), INTERVAL=0, ROWS=1, SCOPE="port 80")

    totals, _, row = rows(result.stdout)
    assert totals == "flows: 2, closed: 1, new: 1, not shown: 1"
    assert row.startswith("TCP|10.0.0.3:40000|")


def test_ended_flows_leave_the_table(weir, capture):
    config = """netstat :: NetStat(all.packet, INTERVAL 0);
        DriverManager(pause, write flows.flush, print netstat.table);"""

    assert rows(weir(CHAIN + config, IN=capture(mixed())).stdout)[0] == "flows: 0"


def test_a_terminal_is_redrawn_while_packets_arrive(weir):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 6, 40, 0, 0))
    command = weir.command("conf/netstat.click", IN="-", INTERVAL="10ms")
    frames = [c.client.send(flags="S") for c in numbered(20)]
    shown = b""

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=terminal) as process:
        try:
            for count, more in ((1, pcap(frames[:1])), (20, pcap(frames[1:])[len(pcap([])) :])):
                process.stdin.write(more)
                process.stdin.flush()
                while shown.count(b"flows: %d," % count) < 2 and len(shown) < 2**20:
                    assert select.select([screen], [], [], TIMEOUT_SECONDS)[0]
                    shown += os.read(screen, 4096)
        finally:
            process.kill()
            os.close(screen)
            os.close(terminal)

    lines = shown.split(b"\033[H\033[J")[-2].decode().splitlines()
    assert lines[0] == "flows: 20, new: 20"
    assert (len(lines), max(map(len, lines))) == (5, 40)


def two_flows():
    first, second = (capture_r(c) for c in numbered(2))
    return [frame for pair in zip(first, second, strict=True) for frame in pair]


@pytest.mark.parametrize("choice", ["FLOW {}", 'SCOPE "host 10.1.0.1 and port 40000"'])
def test_one_element_traces_all_events_of_one_flow(weir, capture, choice):
    path = capture(two_flows())
    events = ["packet", "packet, HOOK receiver", "start", "state", "data", "close", "end"]
    by_hand = weir(CHAIN + "".join(f"EventLog(all.{event});" for event in events), IN=path)

    second = by_hand.records[-1]["flow_id"]

    trace = weir(CHAIN + f"EventLog(all, {choice.format(second)});", IN=path).records

    assert trace == [record for record in by_hand.records if record["flow_id"] == second]
    assert trace[-1]["event"] == "all.end"


def test_a_chosen_flow_of_one_event_or_of_a_filter(weir, capture):
    config = """EventLog(all.end, SCOPE "src host 10.1.0.0");
        reply :: EventFilter(all.data, "direction == to_client");
        EventLog(reply, SCOPE "src host 10.1.0.1");"""

    records = weir(CHAIN + config, IN=capture(two_flows())).records

    assert pick(records, "event", "src_ip", "dest_ip") == [
        ("reply", "10.0.0.2", "10.1.0.1"),
        ("all.end", "10.1.0.0", "10.0.0.2"),
    ]


@pytest.mark.parametrize(
    ("element", "message"),
    [
        ('EventLog(all, SCOPE "prot 80")', "bad SCOPE"),
        ("EventLog(all, FLOW 0)", "FLOW"),
        ("NetStat(all.end)", "name a dispatcher's 'packet' event"),
        ("NetStat(all.packet, INTERVAL 1ms)", "at least 10ms"),
    ],
)
def test_refusals(weir, capture, element, message):
    assert message in weir.fails(f"{CHAIN} {element};", IN=capture([])).stderr
