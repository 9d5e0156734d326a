"""HTMLReport, ReportAlert and conf/report.click."""

import os
import shutil
import subprocess
from html.parser import HTMLParser
from ipaddress import ip_address

import pytest

from support.captures import SECOND, START, Record, pcap
from support.connection import Connection, capture_r, numbered
from support.headers import udp_frame
from support.host import ROOT, TIMEOUT_SECONDS
from support.monitor import REQUIRE

GRAPH = f"""{REQUIRE}
    FromCapture($IN, STOP true) -> FlowClassifier -> TCPReassembler
      -> all :: EventDispatcher -> Discard;
    report :: HTMLReport(all.packet, report.html);
"""
BROWSER = shutil.which("chromium")
OUR_TAGS = "html head meta title style body h1 h2 h3 p dl div dt dd small section span i bdi"
OUR_TAGS += " svg g rect table tr th td"
OUR_ATTRIBUTES = "lang charset http-equiv content name class style colspan role aria-label"
OUR_ATTRIBUTES += " viewbox preserveaspectratio x y width height"


class Page(HTMLParser):
    """`tiles` by their title, the rows of `tables` by their heading, and all `names` in markup."""

    def __init__(self, markup):
        super().__init__()
        self.tiles, self.tables, self.notes, self.titles, self.names = {}, {}, [], [], set()
        self._text, self._heading, self._cells = "", "", []
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.names |= {tag, *dict(attrs)}
        if tag != "bdi":
            self._text = self._text + "|" if tag == "small" else ""

    def handle_data(self, data):
        self._text += data

    def handle_endtag(self, tag):
        if tag in ("dt", "h3"):
            self._heading = self._text
        elif tag == "dd":
            self.tiles[self._heading] = self._text.rstrip("|")
        elif tag == "td" and self._text:
            self._cells.append(self._text)
        elif tag == "tr" and self._cells:
            self.tables.setdefault(self._heading, []).append(self._cells)
            self._cells = []
        elif tag in ("p", "title"):
            (self.notes if tag == "p" else self.titles).append(self._text)


@pytest.fixture
def shipped(weir):
    """Runs conf/report.click."""
    if b"DetectApp" not in weir.binary.read_bytes():
        pytest.skip("built without nDPI 4.2")
    return lambda path, **parameters: weir("conf/report.click", IN=path, **parameters).stdout


def test_applications(shipped):
    rows = Page(shipped(ROOT / "examples" / "web.pcap")).tables["Applications"]

    assert (rows[0][0], {"dns"} <= {row[0] for row in rows}) == ("http", True)


def test_a_socket_keeps_its_name(weir, capture):
    result = weir.fails(GRAPH.replace("report.html", '"unix://missing"'), IN=capture([]))

    assert "cannot connect to unix://missing" in result.stderr


def test_the_figures(shipped, capture):
    c = Connection(("2001:db8::1", 50000), ("2001:db8::2", 443))
    frames = [*capture_r(), *c.handshake(), c.client.send(b"x" * 926)]
    frames += [c.client.send(b"x" * 926, at=0), c.client.send(b"late", at=1000), c.server.rst()]
    frames += [Connection(("10.0.0.1", 40001)).client.send(flags="SF")]

    page = Page(shipped(capture(frames), TITLE="Uplink, Monday"))

    assert page.tiles == {
        "Duration": "16 ms",
        "Traffic": "2.92 kB|1.46 Mbit/s on average",
        "Packets": "17",
        "Flows": "3",
        "Alerts": "1",
        "Connections": "3|1 unanswered",
        "Reset": "1|33.33% of connections",
        "Retransmissions": "1|8.33% of segments",
        "Reordered": "0|0.00% of segments",
        "Zero windows": "0",
        "Gaps": "1|74 B never seen",
    }
    assert page.tables["Clients"] == [
        ["2001:db8::1", "1", "2.37 kB", "81.2%"],
        ["10.0.0.1", "2", "551 B", "18.8%"],
    ]
    assert [row[0] for row in page.tables["Server ports"]] == ["TCP 443", "TCP 80"]
    assert ["1 ms to 3 ms", "2", "2"] in page.tables["Connections by round trip from the monitor"]
    assert page.tables["In order"] == [
        ["2023-11-14 22:13:20.016", "10.0.0.1:40001", "10.0.0.2:80", "3", "impossible_flags"]
    ]
    assert page.titles[0] == "Uplink, Monday"
    assert "2023-11-14 22:13:20.012: 8 Mbit/s" in page.titles


HOSTILE = [
    "<script>document.title='taken'</script>",
    "</bdi></td></table><img src=x onerror=alert(1)>",
    "\"'><svg onload=alert(1)>&lt;<!--",
    "\u202eright to left",
]


@pytest.fixture
def hostile_page(weir, capture, tmp_path):
    """Its signatures, its title and its packets are all markup."""
    lines = [f"{i}:/\\Q{text}\\E/".encode() for i, text in enumerate(HOSTILE)]
    lines += [b"8:/hello|\xff\x1b/", b"9:/hello|" + b"w" * 5000 + b"/"]
    (tmp_path / "p.txt").write_bytes(b"\n".join(lines))
    path = capture(Connection().exchange("".join(HOSTILE).encode(), b"hello"))
    config = GRAPH.replace("report.html", 'report.html, TITLE "$TITLE"')
    config += "hit :: StreamMatch(all.data, p.txt); ReportAlert(hit, report);"
    weir(config, IN=path, TITLE="</title>" + HOSTILE[0])
    return tmp_path / "report.html"


def check_all_is_text(markup):
    page = Page(markup)
    assert page.names <= {*OUR_TAGS.split(), *OUR_ATTRIBUTES.split(), "tbody"}
    assert page.titles[0] == "</title>" + HOSTILE[0]
    *shown, binary, long = (row[-1] for row in page.tables["In order"])
    assert all(text in cell for text, cell in zip(HOSTILE, shown, strict=True))
    assert "hello|\ufffd\ufffd" in binary
    assert (len(long), long[-2:]) == (201, "w\u2026")


def test_hostile_text_stays_text(hostile_page):
    check_all_is_text(hostile_page.read_text())
    assert "url(" not in hostile_page.read_text()


@pytest.mark.skipif(not BROWSER, reason="chromium is not installed")
def test_a_browser_agrees(hostile_page, tmp_path):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" if os.geteuid() == 0 else ""
    command = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}/u"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", hostile_page.as_uri()]

    done = subprocess.run(command, capture_output=True, timeout=TIMEOUT_SECONDS, check=True)

    check_all_is_text(done.stdout.decode())


def test_many_hosts_over_decades_give_a_small_page(weir, capture, tmp_path):
    first, dns = ip_address("10.1.0.0"), ("10.0.0.2", 53)
    frames = [
        Record(udp_frame((str(first + i), 5000), dns, b"x" * (1000 if i == 7 else 1)), i * 10**14)
        for i in range(10_000)
    ]

    weir(GRAPH + "ReportAlert(all.start, report);", IN=capture(frames))

    page = Page((tmp_path / "report.html").read_text())
    assert (tmp_path / "report.html").stat().st_size < 250_000
    assert page.tables["Clients"][0][:3] == ["10.1.0.7", "1", "1.04 kB"]
    assert page.tables["Servers"] == [["10.0.0.2", "10,000", "431 kB", "100.0%"]]
    assert len(page.tables["The first 25"]) == 25
    assert "The first 10 of 10,000." in page.notes


@pytest.mark.parametrize("frames", [[], [Record(capture_r()[0], START + SECOND)]], ids=["0", "1"])
def test_almost_no_packets(shipped, capture, frames):
    markup = shipped(capture(frames))

    page = Page(markup)
    assert ("No packets." in page.notes) == (not frames)
    assert page.titles[0].endswith("in.pcap")
    assert '"nan' not in markup


def test_an_earlier_page_outlasts_a_failed_run(weir, capture, tmp_path):
    report = tmp_path / "report.html"
    weir(GRAPH, IN=ROOT / "examples" / "web.pcap")
    earlier = report.read_text()

    weir.fails(GRAPH, IN="missing.pcap")
    weir.fails(GRAPH, IN=capture(pcap(capture_r())[:30]))
    assert report.read_text() == earlier

    weir.fails(GRAPH, IN=capture(pcap(capture_r())[:-10]))
    assert Page(report.read_text()).tiles["Packets"] == "8"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("report.html", "/dev/full", "No space left on device"),
        ("report.html", "nowhere/report.html", "No such file or directory"),
        ("report.html", "in.pcap", "in.pcap is an input"),
        ("all.packet", "all.end", "name a dispatcher's 'packet' event"),
        ("report ::", "log :: FlowLog(all.end); ReportAlert(all.end, log);", "not an HTMLReport"),
    ],
)
def test_faults(weir, capture, old, new, message):
    assert message in weir.fails(GRAPH.replace(old, new), IN=capture(capture_r())).stderr


def test_equal_clients_give_the_same_ten_rows_on_any_threads(shipped, capture):
    path = capture([udp_frame(c.client.address, c.server.address) for c in numbered(5000)])

    markup = shipped(path, THREADS=2)

    assert [row[0] for row in Page(markup).tables["Clients"]] == [f"10.1.0.{n}" for n in range(10)]
    assert markup == shipped(path)


def test_a_table_that_overflows_with_equal_keys_keeps_ten_rows(weir, capture, tmp_path):
    frame = udp_frame(("10.1.0.0", 5000), ("10.0.0.2", 53))
    clients = 2**16 + 1
    first = int(ip_address("10.1.0.0"))

    weir(
        GRAPH,
        IN=capture([frame[:26] + (first + n).to_bytes(4) + frame[30:] for n in range(clients)]),
    )

    page = Page((tmp_path / "report.html").read_text())
    assert len(page.tables["Clients"]) == 10
    assert any("too many to keep" in note for note in page.notes)


def test_threads_give_the_same_page(shipped, capture):
    path = capture([frame for c in numbered(200) for frame in capture_r(c)])

    assert shipped(path, THREADS=3) == shipped(path)
