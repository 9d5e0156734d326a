"""Pattern files, and where matches can and cannot be."""

import pytest

from support.connection import Connection, capture_r

R_MATCHES = [(1, "to_server", 5), (2, "to_client", 5)]


def sending(*segments):
    """A connection in which the client sends these (data, offset) pairs and then closes."""
    c = Connection()
    return [*c.handshake(), *(c.client.send(data, at=at) for data, at in segments), *c.close()]


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(b"1:/hello/\n2:/world/\n", id="plain"),
        pytest.param(b"1:/hello/\n2:/world/", id="no last newline"),
        pytest.param(b"1:/hello/\r\n2:/WORLD/i\r\n", id="CRLF"),
        pytest.param(b"\xef\xbb\xbf1:/hello/\n2:/world/\n", id="BOM"),
        pytest.param(b"\xef\xbb\xbf# ours\r\n\r\n1:/hello/\n\n # 3:/o/\n2:/world/", id="comments"),
        pytest.param(b"  1:/hello/ \n\t2:/world/\t\n", id="spaces"),
        pytest.param(b"1:/hello/  # see docs/\n2:/WORLD/i\t#a/b/i", id="slashes in comments"),
        pytest.param(b"1:/hello/# docs/a.md\n2:/w[^/ #]rld/ # /", id="a comment with no space"),
    ],
)
def test_files_as_people_save_them(monitor, text):
    assert monitor(capture_r(), patterns=text).matches == R_MATCHES


@pytest.mark.parametrize(
    ("pattern", "data", "ends"),
    [
        ("/GET/", b"get GET", [7]),
        ("/GET/i", b"get GET", [3, 7]),
        ("/GET/iH", b"get GET", [3]),
        ("/a.b/", b"a\nb a-b", [7]),
        ("/a.b/s", b"a\nb a-b", [3, 7]),
        ("/^b/", b"b\nb", [1]),
        ("/^b/m", b"b\nb", [1, 3]),
        ("/a/b#c/", b"a/b#c", [5]),
        (r"/\x00\xff/", b"a\x00\xff", [3]),
        ("/GET / HTTP/", b"GET / HTTP", [10]),
        (r"/a\/ #b/", b"a/ #b", [5]),
        ("/aa/", b"aaaa", [2, 3, 4]),
        ("/end$/", b"end end", [7]),
        (r"/\bcat\b/", b"cats cat", [8]),
    ],
)
def test_flags_and_syntax_whole_or_byte_by_byte(monitor, pattern, data, ends):
    bytewise = [(data[at : at + 1], at) for at in reversed(range(len(data)))]
    for segments in ([(data, 0)], bytewise):
        seen = monitor(sending(*segments), patterns=f"7:{pattern}")

        assert seen.matches == [(7, "to_server", end) for end in ends]


def test_an_end_anchor_fires_at_the_end_of_input_too(monitor):
    assert monitor(capture_r()[:4], patterns="1:/llo$/").matches == [(1, "to_server", 5)]


def test_no_match_spans_the_two_directions(monitor):
    seen = monitor(capture_r(), patterns="1:/hello/\n2:/world/\n3:/helloworld/\n4:/llo.*wor/s")

    assert seen.matches == R_MATCHES


def test_no_match_spans_two_connections_in_one_slot(monitor):
    again = Connection(client_isn=900_000).exchange(b"again", b"!")

    seen = monitor([*capture_r(), *again], patterns="1:/helloagain/\n2:/^again/")

    assert seen.matches == [(2, "to_server", 5)]


def test_no_match_spans_a_hole_and_offsets_stay_true(monitor):
    frames = sending((b"..ev", 0), (b"il..evil", 10))

    seen = monitor(frames, patterns="1:/evil/\n2:/v\\x00*i[^l]/\n3:/\\.\\.ev.*il\\./s")

    assert seen.matches == [(1, "to_server", 18)]


def test_a_hole_is_neither_the_start_nor_the_end_of_a_stream(monitor):
    frames = sending((b"ab", 0), (b"cd", 10))

    seen = monitor(frames, patterns="1:/^ab/\n2:/ab$/\n3:/^cd/\n4:/cd$/")

    assert seen.matches == [(1, "to_server", 2), (4, "to_server", 12)]


@pytest.mark.parametrize(
    ("pattern", "ends"),
    [
        ("/(^GET|^POST)/", [3]),
        ("/^GET|^POST/", [3]),
        (r"/(?:(?i)(\Aget))/", [3]),
        ("/(^|;)GET/", [3, 21]),
        ("/(^G|x)ET/", [3]),
        ("/^.ET/s", [3]),
        ("/^[^x]*;/", []),
        ("/^GET/m", [3, 17]),
        ("/(?m)^GET/", [3, 17]),
        ("/(?m:x)|^GET/", [3]),
        ("/(?-m)^GET/m", [3]),
        (r"/\AGET|^;/m", [3]),
        ("/(^GET|;GET)/H", [3, 21]),
        ("/[^^]ET/", [3, 13, 17, 21]),
        (r"/[]^]|[[:^alpha:]^]GET/", [17, 21, 22]),
        (r"/T\^|\QT^\E(?#^)/", [22]),
    ],
)
def test_no_anchor_to_the_start_holds_after_a_hole(monitor, pattern, ends):
    seen = monitor(sending((b"GET", 0), (b"GET\nGET;GET^", 10)), patterns=f"7:{pattern}")

    assert seen.matches == [(7, "to_server", end) for end in ends]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("3:/unclosed(/", "parenthesis"),
        ("3:/(a)\\1/", "back-reference"),
        ("3:/a*/", "empty"),
        ("3:/fine/z", "z"),
        ("3:/unfinished", "/"),
        ("just words", "ID"),
        ("\x1b[32m3:/fine/\x1b[0m", "colour code"),
        ("3:/app/#route/", "comment"),
        ("3:/passwd/ // see docs/", "comment"),
        ("3:/one/i 4:/two/", "text follows"),
        ("3:\u00a0/fine/", "no-break space"),
        ("3:/fine/i\u00a0", "no-break space"),
        ("3:/GET\u00a0x/", "no-break space"),
        ("3:/(*UTF8)a/", "UTF-8"),
        ("3:/a/{min_offset=5,max_offset=4}", "nothing can match"),
        ("99999999999:/big/", "ID"),
    ],
)
def test_a_bad_pattern_is_named_by_file_and_line(weir, capture, tmp_path, line, reason):
    (tmp_path / "mine.txt").write_text(f"# mine\n1:/^hello/m\n\n{line}\n5:/world/\n", "utf-8")

    result = weir.fails("conf/match.click", IN=capture(capture_r()), PATTERNS="mine.txt")

    assert result.stdout == ""
    (message,) = [text for text in result.stderr.splitlines() if "mine.txt:4" in text]
    assert reason.lower() in message.partition("mine.txt:4")[2].lower()


@pytest.mark.parametrize(
    "content",
    [None, b"", b"# nothing yet\n", "1:/hello/\n".encode("utf-16")],
    ids=["missing", "empty", "only comments", "UTF-16"],
)
def test_a_file_without_usable_patterns_is_refused(weir, capture, tmp_path, content):
    if content is not None:
        (tmp_path / "mine.txt").write_bytes(content)

    result = weir.fails("conf/match.click", IN=capture(capture_r()), PATTERNS="mine.txt")

    assert "mine.txt" in result.stderr
