"""What the runner must do exactly as FastClick does. Each test also runs on $CLICK, if set."""

import os
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from support.captures import SECOND, START, Record, frames_of, pcap
from support.host import Host

FRAMES = [bytes([n]) * (60 + 40 * n) for n in range(100)]
COUNTED = "Idle -> c :: Counter -> Discard;"


@pytest.fixture(params=["runner", "fastclick"])
def host(request, tmp_path):
    if request.param == "runner":
        return request.getfixturevalue("weir")
    if not os.environ.get("CLICK"):
        pytest.skip("CLICK is not set")
    return Host(Path(os.environ["CLICK"]), tmp_path)


@pytest.fixture
def source(host, capture):
    """An element that emits FRAMES and then asks the driver to stop."""
    capture(FRAMES)
    if str(host.binary) == os.environ.get("CLICK"):
        return "FromDump(in.pcap, STOP true)"
    return "FromCapture(in.pcap, STOP true, QUIET true)"


def element_names(host, graph):
    return host(graph, "-q", "-h", "*.name").stdout.split()[1::2]


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        (r'"a\tb\x41\101\<42 /* 43 */ 44>\"\\\$X"', 'a\tbAABD"\\$X'),
        (r"'$X \n'", r"$X \n"),
        (r"1 \<41>  2", "1 A  2"),
        ('"a" /* , ) */ "b" // , )\n "c"', "a b c"),
        ('"a, b) // c"', "a, b) // c"),
        ('"a\\\nb"', "ab"),
        ('"line\\n"', "line"),
        ("", ""),
        ('"$X ${X}y $(X) ${Y-no $X} ${X-no} $"', "1 1y 1 no 1 1 $"),
        (r'"{\"n\":$(c.count),\"class\":\"$(c.class)\"}"', '{"n":0,"class":"Counter"}'),
        ("1 $(c.name)", "1 c"),
        ("c.class", "Counter"),
    ],
)
def test_print(host, text, printed):
    graph = f"define($X 1); {COUNTED} DriverManager(print {text})"
    assert host(graph).stdout == printed + "\n"


@pytest.mark.parametrize(
    "value",
    ["a b", "a,b", 'a"b', "it's", "a//b", "/*a", "a)b(", "a\\nb", "$UNSET", "é\t\n1", "a=b", " a "],
)
def test_a_variable_in_double_quotes_takes_any_value(host, value):
    assert host('DriverManager(print "<$IN>")', IN=value).stdout == f"<{value}>\n"


def test_a_bare_variable_is_read_as_configuration(host):
    assert host("DriverManager(print $IN)", IN="1, print 2 // 3").stdout == "1\n2\n"


def test_a_value_may_name_another_variable(host):
    assert host('define($A <$B>); DriverManager(print "$A")', B="$C", C=3).stdout == "<3>\n"


def test_the_command_line_overrides_a_definition_anywhere_in_the_file(host):
    graph = 'DriverManager(print "$A $B"); define($A 1, $B 2)'
    assert host(graph, B=4).stdout == "1 4\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_line_endings(host, newline):
    graph = "// note\n\ndefine($A 1 // note\n)\nDriverManager(\nprint $A, // note\nprint 2\n)\n"
    assert host(graph.replace("\n", newline)).stdout == "1\n2\n"


def test_names_and_order_of_elements(host):
    graph = """
        elementclass Inner { input -> Counter -> output }
        elementclass Outer { input -> Inner -> last :: Counter -> output }
        elementclass Alias Counter;
        Idle -> o :: Outer -> { input -> Counter -> output } -> Alias -> Discard
    """
    assert element_names(host, graph) == [
        *("Idle@1", "Alias@4", "Discard@5"),
        *("o/last", "o/Inner@1/Counter@1", "@3/Counter@1"),
    ]


def test_a_compound_sees_its_parameters_and_the_place_where_it_was_written(host):
    graph = """
        define($X 1);
        elementclass Show { $a, KEY $k | define($both $a$k) DriverManager(print "$both $X") }
        elementclass User { $X | Show($X, KEY 3) }
        User(2)
    """
    assert host(graph).stdout == "23 1\n"


def test_packets_find_their_way_through_compound_ports(host, source):
    graph = f"""
        elementclass Cross {{ input[0] -> [1]output; input[1] -> [0]output }}
        {source} -> x :: Cross -> none :: Discard;
        Idle -> [1]x[1] -> {{ input -> output }} -> all :: Discard;
    """
    result = host(graph, "-h", "all.count", "-h", "none.count")
    assert result.stdout == "all.count:\n100\n\nnone.count:\n0\n\n"


def test_tee_paint_and_switch(host, source):
    graph = f"""
        {source} -> t :: Tee(3) -> Paint(1) -> s :: PaintSwitch -> a :: Counter -> Discard;
        t[1] -> Paint(0x02) -> s; t[2] -> Paint(1) -> s; s[1] -> b :: Counter -> Discard;
        DriverManager(pause, print "$(a.count) $(b.count) $(b.byte_count)",
                      write b.reset, print b.count)
    """
    assert host(graph).stdout == f"0 200 {2 * sum(map(len, FRAMES))}\n0\n"


@pytest.mark.parametrize(
    ("text", "value"), [("0x1f", 31), ("017", 15), ("0b11", 3), ("1_0", 10), ("+2", 2)]
)
def test_integers(host, text, value, tmp_path):
    host(f"Idle -> ToDump(out.pcap, {text}); DriverManager(stop)")
    assert struct.unpack_from("=I", (tmp_path / "out.pcap").read_bytes(), 16) == (value,)


@pytest.mark.parametrize("text", ["256", "-1", "08", "1_", "1__0", "0x", "1.0", '"1"', "1 2"])
def test_bad_integers(host, text):
    host.fails(f"Idle -> Paint({text}) -> Discard", "-q")


def test_the_script_starts_before_the_first_packet_and_resumes_after_the_last(host, source):
    graph = f"{source} -> c :: Discard; DriverManager(print c.count, wait, read c.count)"
    result = host(graph)
    # Unless it is configured not to, FastClick first lists the elements that get no batches.
    assert (result.stdout, result.stderr.splitlines()[-2:]) == ("0\n", ["c.count:", "100"])


def test_each_request_to_stop_ends_one_wait(host, source):
    graph = f"""
        {source} -> c :: Discard; {source} -> c; {source} -> c;
        DriverManager(pause 2, wait 1h, print c.count, stop, print 0)
    """
    assert host(graph).stdout == "300\n"


@pytest.mark.parametrize("span", ["0.05", "50ms", "50 msec", "5e4us", ".001m"])
def test_wait_lasts_at_least_its_time(host, span):
    before = time.monotonic()
    assert host(f"DriverManager(wait {span}, print 1)").stdout == "1\n"
    assert time.monotonic() - before >= 0.05


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_runs_the_rest_of_the_script_and_cleans_up(host, source, number, tmp_path):
    graph = (
        f"{source} -> ToDump(out.pcap, 0); DriverManager(pause, print 1, pause, wait 1h, print 2)"
    )
    with subprocess.Popen(host.command(graph), cwd=tmp_path, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"1\n"
        process.send_signal(number)
        assert (process.communicate(timeout=60)[0], process.returncode) == (b"2\n", 0)
    assert list(frames_of((tmp_path / "out.pcap").read_bytes())) == FRAMES


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["-h", "c.count"], "0\n"),
        (["-hc.count"], "0\n"),
        (["--handler=c.class"], "Counter\n"),
        (["-h", "Counter.count"], "c.count:\n0\n\n"),
        (["-h", "?.byte_count"], "c.byte_count:\n0\n\n"),
    ],
)
def test_handlers_on_the_command_line(host, arguments, printed):
    assert host(None, "-q", "-e", COUNTED, *arguments).stdout == printed


def test_exit_handler(host, source):
    assert host(f"{source} -> c :: Discard", "-x", "c.count", check=False).returncode == 100


@pytest.mark.parametrize("arguments", [[], ["-"], ["-f", "-"], ["-j", "1"]])
def test_configuration_from_standard_input(host, arguments):
    assert host(None, *arguments, stdin=b"DriverManager(print 1)").stdout == "1\n"


@pytest.mark.parametrize(
    ("arguments", "snap", "link", "nano"),
    [
        ("", 2000, 1, True),
        (", SNAPLEN 0, NANO false", 0xFFFFFFFF, 1, False),
        (", 96, IP", 96, 101, True),
        (", ENCAP #276, UNBUFFERED yes", 2000, 276, True),
        (", ENCAP SLL, SNAPLEN 1, SNAPLEN 64", 64, 113, True),
    ],
)
def test_todump_bytes(host, source, tmp_path, arguments, snap, link, nano):
    (tmp_path / "out.pcap").write_bytes(bytes(1 << 20))
    host(f"{source} -> ToDump(out.pcap{arguments}) -> Discard")
    expected = pcap(FRAMES, snap=snap, link=link, nano=nano)
    assert (tmp_path / "out.pcap").read_bytes() == expected


def test_todump_keeps_the_length_on_the_wire(host, source, capture, tmp_path):
    original = capture(FRAMES, snap=100).read_bytes()
    host(f"{source} -> ToDump(out.pcap, 100, NANO false)")
    assert (tmp_path / "out.pcap").read_bytes() == original


@pytest.mark.parametrize("force", [False, True])
def test_todump_takes_time_zero_for_now_unless_forced(host, source, capture, tmp_path, force):
    capture([Record(FRAMES[0], 0)])
    host(f"{source} -> ToDump(out.pcap, FORCE_TS {int(force)})")
    (seconds,) = struct.unpack_from("=I", (tmp_path / "out.pcap").read_bytes(), 24)
    assert seconds == 0 if force else seconds > START // SECOND


def test_file_names(host, tmp_path):
    name = "a b,'c\".pcap"
    graph = 'Idle -> ToDump("$OUT"); DriverManager(stop)'
    host(graph, OUT=f"~//{name}", env={"HOME": str(tmp_path)})
    assert (tmp_path / name).exists()
