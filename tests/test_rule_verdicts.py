"""When rules apply, and that their records say what happened."""

import pytest

from support.captures import SECOND, timed
from support.connection import CLIENT, SERVER, Connection
from support.headers import ethernet, ip, udp_frame
from support.ids import rules, talk
from support.monitor import pick
from support.rule_graphs import GET, judge, response

ESTABLISHED = rules('flow:to_server,established; content:"FORBIDDEN";', action="drop")
BEACON = rules('dsize:4; content:"PING";', 'content:"PING"; depth:4;', 'dsize:11; content:"HELLO";')


def fast_open():
    return [Connection().client.send(b"FORBIDDEN", flags="S")]


def after_a_restart():
    return talk(b"FORBIDDEN")[3:4]


def one_direction():
    syn, _, ack, data, *_ = talk(b"FORBIDDEN")
    return [syn, ack, data]


@pytest.mark.parametrize(
    "frames", [fast_open(), after_a_restart(), one_direction()], ids=["syn", "late", "one"]
)
def test_established_holds_for_any_stream_data(each_host, frames):
    seen = judge(each_host, ESTABLISHED, frames, inline=True)
    assert (seen.actions, seen.passed) == (["blocked"], frames[:-1])


def writes(*messages, acknowledged=True):
    c = Connection()
    frames = c.handshake()
    for message in messages:
        frames += [c.client.send(message), *[c.server.ack()] * acknowledged]
    return frames + c.close()


@pytest.mark.parametrize(
    "frames",
    [
        writes(b"HELLO world", b"PING", b"PING"),
        timed(writes(b"HELLO world", b"PING", b"PING", acknowledged=False), step=SECOND),
    ],
    ids=["acknowledged", "paused"],
)
def test_each_write_without_a_reply_is_a_message(each_host, frames):
    assert judge(each_host, BEACON, frames, inline=False).sids == [3, 1, 2, 1, 2]


def test_a_match_spans_writes_and_fires_again_only_on_new_bytes(weir):
    text = rules('content:"evil";', 'pcre:"/d[e]+d/";', 'content:"an"; depth:2; content:"end";')
    frames = writes(b"an ev", b"il de", b"ed, ", b"and ", b"evil", b" deed", b" e", b"nd")
    assert judge(weir, text, frames, inline=False).sids == [1, 2, 1, 2, 3]


@pytest.mark.parametrize("options", ['pcre:"/FORB[I]DDEN/";', 'content:"FO"; content:"DDEN";'])
def test_a_pause_for_an_answer_hides_no_match(weir, options):
    seen = judge(weir, rules(options, action="drop"), talk(b".FORB", b"?", b"IDDEN"), inline=True)
    assert seen.actions == ["blocked"]


@pytest.mark.parametrize(("value", "sids"), [(b"abc", [1]), (b"abcd", [])])
def test_a_pcre_may_be_relative_in_a_header(weir, value, sids):
    text = rules(r'content:"X-Name|3a 20|"; http_header; pcre:"/^[a-z]{3}\r\n/HR";')
    frames = talk(GET[:-2] + b"X-Name: %s\r\n\r\n" % value)
    assert judge(weir, text, frames, inline=False).sids == sids


def test_ip_rules_see_the_outer_header_of_a_tunnel(each_host):
    inner = udp_frame(("2001:db8::1", 9), ("2001:db8::2", 9), b"x")[14:]
    frame = ethernet(ip(CLIENT[0], SERVER[0], 41, inner))
    text = rules("ip_proto:41;", "ip_proto:17;", "", "ip_proto:47;", protocol="ip")
    alerts = judge(each_host, text, [frame], inline=False).alerts
    assert sorted(pick(alerts, "alert.signature_id")) == [1, 2, 3]
    assert (1, CLIENT[0]) in pick(alerts, "alert.signature_id", "src_ip")


def test_ip_rules_see_a_packet_with_a_bad_tcp_header(weir):
    frame = bytearray(Connection().client.send(b"data"))
    frame[46] = 0x10  # a header of four bytes
    seen = judge(weir, rules("", action="drop", protocol="ip"), [bytes(frame)], inline=True)
    assert (seen.actions, seen.passed) == (["blocked"], [])


@pytest.mark.parametrize("inline", [False, True])
def test_what_a_log_rule_matches_is_logged(weir, inline):
    text = rules('content:"evil";', action="log") + "drop udp any any -> any any (sid:9;)"
    assert judge(weir, text, talk(b"evil"), inline=inline).sids == [1]


@pytest.mark.parametrize(
    "text",
    [
        rules('content:"evil";', action="sdrop"),
        rules('content:"evil";', action="drop") + "suppress gen_id 1, sig_id 1",
    ],
    ids=["sdrop", "suppressed"],
)
def test_a_block_without_an_alert_leaves_a_record(each_host, text):
    frames = talk(b"evil")
    seen = judge(each_host, text, frames, inline=True)
    assert (seen.alerts, seen.anomalies) == ([], [("denied_by_rule", "blocked")])
    assert seen.passed == frames[:3]


UNTIL_CLOSE = b"HTTP/1.1 200 OK\r\n\r\n"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.mark.parametrize(
    ("options", "reply"),
    [
        ('pcre:"/FORBIDDEN$/";', UNTIL_CLOSE + b"FORBIDDEN"),
        ('pcre:"/FORBIDDEN$/";', CHUNKED + b"9\r\nFORBIDDEN\r\n"),
        ('content:"FORBIDDEN"; isdataat:!1,relative;', UNTIL_CLOSE + b"FORBIDDEN"),
        ('pcre:"/FORBIDDEN.*/";', response(b"FORBIDDEN and more")[:-4]),
        ('pcre:"/FORBIDDEN$/";', response(b"FORBIDDEN").replace(b": 9", b": 0_9")),
        ('pcre:"/FORBIDDEN$/";', response(b"FORBIDDEN", b"No colon\r\n")),
        ('content:"FORBIDDEN"; content:!"harmless";', response(b"FORBIDDEN", b"No colon\r\n")),
        (
            'content:"FORBIDDEN"; content:!"harmless";',
            CHUNKED.replace(b"1.1", b"1.0") + b"9\r\nFORBIDDEN\r\n0\r\n\r\n",
        ),
    ],
)
def test_content_that_may_end_its_message_does_not_pass(weir, options, reply):
    frames = talk(GET, reply)
    seen = judge(weir, rules(f"file_data; {options}", action="drop"), frames, inline=True)
    assert (seen.actions, seen.passed) == (["blocked"], frames[:4])


def test_a_declared_length_spares_a_body_that_goes_on(weir):
    reply = response(b"FORBIDDEN fruit")
    text = rules(
        'file_data; pcre:"/FORBIDDEN$/";', 'content:"200"; content:!"fruit";', action="drop"
    )
    frames = timed(talk(GET, reply, size=len(reply) - 6), step=10 * SECOND)
    seen = judge(weir, text, frames, inline=True)
    assert (seen.alerts, len(seen.passed)) == ([], len(frames))


def test_an_alert_does_not_say_blocked_when_its_content_has_passed(weir):
    text = rules('file_data; content:"FORBIDDEN"; content:!"harmless";', action="drop")
    frames = talk(GET, response(b"FORBIDDEN" + b"." * 2000))
    seen = judge(weir, text, frames, inline=True)
    assert (seen.actions, seen.anomalies) == (["allowed"], [("denied_by_rule", "blocked")])
    assert seen.passed == frames[:5]


@pytest.mark.parametrize("before", [b"the middle of a", b"HTTP and HTTP/1.1 are in this"])
def test_file_data_is_read_at_once_in_a_download_that_was_picked_up(weir, before):
    text = rules('file_data; content:"FORBIDDEN";', action="drop")
    frames = talk(b"", before + b" FORBIDDEN file")[3:4]
    assert judge(weir, text, frames, inline=True).passed == []


@pytest.mark.parametrize(
    ("expression", "matching", "other"),
    [
        ("^ab{,3}c", b"ab{,3}c", b"abbc"),
        ("^ab{1, 3}c", b"ab{1, 3}c", b"abbc"),
        ("^[[:alpha:]-_]{3}!", b"a-_!", b"a5_!"),
        (r"^[\h-E]{3}!", b" -E!", b" 5E!"),
        (
            "<(" + "|".join(f"word{n:05}" for n in range(1000)) + ")>",
            b"<word00999>",
            b"<word01000>",
        ),
    ],
    ids=["no-minimum", "space", "posix-class", "blank-class", "alternation"],
)
def test_expressions_mean_what_they_do_in_snort(weir, expression, matching, other):
    text = rules(f'pcre:"/{expression}/";', protocol="udp")
    frames = [
        udp_frame((CLIENT[0], port), SERVER, data)
        for port, data in [(5001, matching), (5002, other)]
    ]
    assert pick(judge(weir, text, frames, inline=False).alerts, "src_port") == [5001]


@pytest.mark.parametrize(
    ("options", "action"),
    [
        ('flow:to_client; file_data; content:"FORBIDDEN";', "allowed"),
        ('content:"FORBIDDEN"; http_uri;', "allowed"),
        ('content:"FORBIDDEN"; http_client_body;', "blocked"),
    ],
)
def test_an_unknown_coding_blocks_only_if_a_rule_reads_that_body(weir, options, action):
    upload = b"POST / HTTP/1.1\r\nContent-Encoding: snappy\r\nContent-Length: 3\r\n\r\n\1\0a"
    seen = judge(weir, rules(options, action="drop"), talk(upload, response(b"")), inline=True)
    assert seen.anomalies == [("bad_encoding", action)]


TUNNEL = [b"CONNECT a.example:7 HTTP/1.1\r\n\r\n", UNTIL_CLOSE]


@pytest.mark.parametrize(
    ("options", "turns"),
    [
        ('pcre:"/FORBIDDEN$/";', TUNNEL),
        ('content:"FORBIDDEN"; depth:9;', [*TUNNEL, b"hello", b"hello"]),
        ('content:"FORBIDDEN"; dsize:9;', [GET, response(b"")]),
        ('content:"FORBIDDEN"; content:!"harmless";', [GET, response(b""), b"junk\n", b""]),
    ],
)
def test_other_bytes_after_http_are_judged_at_each_segment(weir, options, turns):
    frames = talk(*turns, b"FORBIDDEN")
    seen = judge(weir, rules(options, action="drop"), frames, inline=True)
    assert (seen.actions, seen.passed) == (["blocked"], frames[:-4])


@pytest.mark.parametrize("place", [b"/ ", b"Cookie: b"])
def test_the_first_head_of_a_connection_is_judged_whole(weir, place):
    request = b"GET / HTTP/1.1\r\nCookie: b\r\nHost: a\r\n\r\n"
    frames = talk(request.replace(place, place[:-1] + b"a" * 2000 + place[-1:], 1))
    text = rules('content:"GET "; depth:4; content:!"Host:";', action="drop")
    assert judge(weir, text, frames, inline=True).passed == frames


UPLOAD = b"PUT / HTTP/1.1\r\nContent-Length: 4\r\n\r\n"


@pytest.mark.parametrize("size", [1400, 1])
@pytest.mark.parametrize(
    "turns",
    [
        [UPLOAD + b"FORBIDDEN"],
        [UPLOAD + b"FORB", response(b""), b"IDDEN"],
        [UPLOAD + b"FORBIDDEN / HTTP/1.1\r\n\r\n"],
        [GET, response(b"FORB") + b"IDDEN"],
    ],
    ids=["request", "pause", "method", "response"],
)
def test_a_declared_length_does_not_cut_a_raw_content_in_two(weir, turns, size):
    frames = talk(*turns, size=size)
    seen = judge(weir, rules('content:"FORBIDDEN";', action="drop"), frames, inline=True)
    assert seen.actions == ["blocked"]
    assert b"IDDEN" not in b"".join(frame[54:] for frame in seen.passed)


def test_contents_do_not_combine_across_http_messages(weir):
    frames = talk(UPLOAD + b"some", response(b""), UPLOAD + b"word", response(b""))
    text = rules('content:"some"; content:"word";', action="drop")
    assert judge(weir, text, frames, inline=True).passed == frames


@pytest.mark.parametrize(
    "turns",
    [
        [b"FORB\n", b"ok", b"IDDEN"],
        [b"hello\n", b"ok", b"FO", b"ok", b"RB\n", b"ok", b"ID", b"ok", b"DEN"],
        [UPLOAD + b"xxxx" + UPLOAD.replace(b"4", b"5") + b"FORB\n", response(b""), b"IDDEN"],
    ],
    ids=["line", "pieces", "http"],
)
@pytest.mark.parametrize("options", ['content:"FORB|0a|IDDEN";', r'pcre:"/FORB\nIDDEN/";'])
def test_a_pause_at_a_line_feed_within_a_content_hides_nothing_inline(weir, options, turns):
    frames = talk(*turns)
    seen = judge(weir, rules(options, action="drop"), frames, inline=True)
    assert (seen.actions, seen.passed) == (["blocked"], frames[:-4])


def test_other_rules_do_not_read_across_turns_that_end_lines(weir):
    text = rules('content:"a|0a|z";', 'content:"one"; content:"two";', action="drop")
    frames = talk(b"one\n", b"ok", b"tw", b"ok", b"o\n", b"ok", b"one\n")
    assert judge(weir, text, frames, inline=True).passed == frames
