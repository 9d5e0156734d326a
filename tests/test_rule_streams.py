"""What a rule sees of a stream, flowbits, rates, actions and limits."""

import gzip
import random
import re

import pytest

from support.captures import SECOND, START, Record, timed
from support.connection import CLIENT, SERVER, Connection, numbered
from support.headers import icmp_frame, udp_frame
from support.ids import inspect, rules, talk
from support.monitor import pick

WINDOW, OVERLAP = 20 * 1024, 4 * 1024
INLINE = "INLINE true"


@pytest.fixture(params=[1400, 7, 1])
def fire(weir, request):
    """The sids that some turns fire, with segments of each size."""
    return lambda text, *turns: inspect(weir, text, talk(*turns, size=request.param)).sids


def test_depth_counts_from_the_start_of_each_turn(fire):
    text = rules('content:"PASS"; depth:4;')
    assert fire(text, b"USER a\r\n", b"ok\r\n", b"PASS b\r\n", b"no\r\n", b"PASS c\r\n") == [1, 1]
    assert fire(text, b"USER PASS\r\n") == []


def test_depth_counts_from_the_start_of_each_http_message(fire):
    pipeline = b"GET /a HTTP/1.1\r\n\r\nHEAD /b HTTP/1.1\r\n\r\nGET /b HTTP/1.1\r\n\r\n"
    text = rules('content:"HEAD"; depth:4;', 'content:"GET"; content:"/b"; http_uri;')
    assert fire(text, pipeline) == [1, 2]


def test_a_match_spans_turns_only_if_a_line_was_left_open(fire):
    text = rules('content:"root"; content:"shell"; distance:0;', 'content:"su root"; depth:7;')
    assert fire(text, b"su r", b"r", b"oo", b"oo", b"t sh", b"?", b"ell", b"!", b"more") == [2, 1]
    assert fire(text, b"root\n", b"ok\n", b"shell\n") == []


def test_an_earlier_literal_does_not_hide_a_match_that_spans_turns(fire):
    text = rules('content:"opening"; fast_pattern; content:"!"; distance:0; within:5;')
    decoy = b"\0opening" + b"." * 2000
    assert fire(text, decoy + b"opening", b"ok\n", b"!\n") == [1]
    assert fire(text, decoy + b"opening", b"ok\n", b"..", b"ok\n", b"!", b"ok\n", b"!\n") == [1]
    assert fire(text, decoy, b"ok\n", b"!\n") == []


@pytest.mark.parametrize(("stray", "padding"), [(2, 4500), (16_000, 4500), (0, 30_000)])
def test_the_start_of_a_long_head_is_read_with_its_parts(fire, stray, padding):
    text = rules(
        'content:"GET /evil"; depth:9;',
        'content:"/evil"; http_uri; fast_pattern; content:"GET";',
        'content:"GET"; fast_pattern; content:"/evil"; http_uri;',
    )
    head = b"GET /evil HTTP/1.1\r\n" + b"X: 1234567890\r\n".rjust(500, b"X") * (padding // 500)
    assert sorted(fire(text, b"\r\n" * (stray // 2) + head + b"\r\n")) == [1, 2, 3]


@pytest.mark.parametrize("header", [b"", b"X: needle\r\n"])
def test_a_rule_that_failed_in_a_body_stays_failed_in_its_later_windows(fire, header):
    body = gzip.compress(b"needle veto" + b"." * 50_000 + b"needle")
    head = b"HTTP/1.1 200 OK\r\n" + header + b"Content-Encoding: gzip\r\n\r\n"
    text = rules(*(f'file_data; content:"needle"; content:!"{word}";' for word in ("no!", "veto")))
    assert fire(text, b"GET / HTTP/1.1\r\n\r\n", head + body) == [1]


def test_no_match_spans_a_gap(weir):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"..ab"), c.client.send(b"cd wxyz", at=9), *c.close()]
    assert inspect(weir, rules('content:"abcd";', 'content:"wxyz";'), frames).sids == [2]


@pytest.mark.parametrize("zipped", [False, True])
def test_a_match_is_found_once_wherever_the_window_moves(weir, zipped):
    text = rules(
        'file_data; content:"first"; content:"last"; distance:0;',
        'file_data; content:"."; depth:1;',
    )
    pattern = b"first".ljust(OVERLAP - 4, b".") + b"last"
    places = [*range(WINDOW - OVERLAP - 60, WINDOW + 60, 997), 5 * WINDOW]
    frames = []
    for c, place in zip(numbered(len(places)), places, strict=True):
        body = b"first".rjust(place, b"-") + pattern + b"." * WINDOW
        head = b"HTTP/1.1 200 OK\r\n" + b"Content-Encoding: gzip\r\n" * zipped + b"\r\n"
        frames += talk(
            b"GET / HTTP/1.1\r\n\r\n", head + (gzip.compress(body) if zipped else body), c=c
        )
    assert inspect(weir, text, frames).sids == [1] * len(places)


@pytest.mark.parametrize("size", [1400, 13])
def test_a_literal_that_failed_before_is_tried_again_in_the_overlap(weir, size):
    text = rules('content:"opening"; fast_pattern; content:"!"; distance:0; within:4095;')
    kept = WINDOW - OVERLAP
    places = [kept - 1, kept, kept + 1, WINDOW - 7, WINDOW - 3, 2 * kept, 2 * kept + 1]
    frames = []
    for c, place in zip(numbered(len(places)), places, strict=True):
        data = b"opening".ljust(place, b".") + b"opening".ljust(OVERLAP + 2, b".") + b"!"
        frames += talk(data, size=size, c=c)
    assert pick(inspect(weir, text, frames).alerts, "src_ip") == [f"10.1.0.{n}" for n in range(7)]


def test_an_undecided_match_waits_for_five_quiet_seconds_at_most(weir):
    c = Connection()
    later = Record(udp_frame(CLIENT, SERVER), START + 60 * SECOND)
    frames = [*c.handshake(), c.client.send(b"USER"), later]
    seen = inspect(weir, rules('content:"USER"; content:!"guest";'), frames)
    assert pick(seen.alerts, "timestamp") == ["2023-11-14T22:13:25.003000+0000"]


def test_without_data_established_needs_both_ends(weir):
    text = rules("flow:established; flags:A;", "flow:stateless; flags:A;")
    assert inspect(weir, text, [Connection().client.ack()]).sids == [2]
    assert inspect(weir, text, Connection().handshake()).sids == [1, 2]


def test_the_first_sender_of_datagrams_is_the_client(weir):
    text = rules("flow:to_server;", "flow:to_client,established;", protocol="udp")
    frames = [udp_frame((SERVER[0], 53), CLIENT), udp_frame(CLIENT, (SERVER[0], 53))]
    assert inspect(weir, text, frames).sids == [1, 2]


def test_flowbits_take_effect_in_the_order_of_the_stream(fire):
    text = rules(
        'flowbits:isset,in; content:"attack";',
        'content:"login"; flowbits:set,in; flowbits:noalert;',
        'content:"logout"; flowbits:unset,in; flowbits:noalert;',
        'flowbits:isnotset,in; content:"peek";',
    )
    assert fire(text, b"login attack peek") == [1]
    assert fire(text, b"attack peek login") == [4]
    assert fire(text, b"attack login attack") == [1]
    assert fire(text, b"login\n", b"attack\n", b"logout attack peek\n") == [1, 4]


def test_a_match_in_a_part_of_a_head_comes_first_however_the_head_is_cut(fire):
    text = rules(
        'content:"login"; flowbits:set,in; flowbits:noalert;',
        'content:"attack"; http_header; flowbits:isset,in;',
        'content:"/admin"; http_uri; flowbits:set,admin; flowbits:noalert;',
        'content:"GET"; flowbits:isnotset,admin;',
    )
    request = b"GET /admin/login HTTP/1.1\r\nA: attack\r\n\r\n"
    assert fire(text, request) == []
    assert fire(text, request * 2) == [2]


def test_an_answer_sees_the_flowbits_of_an_unfinished_head(fire):
    text = rules(
        'content:"login"; flowbits:set,in; flowbits:noalert;', 'content:"400"; flowbits:isset,in;'
    )
    requests = b"HEAD / HTTP/1.1\r\n\r\nGET /login HTTP/1.1\r\n"
    assert fire(text, requests, b"HTTP/1.1 400 Bad\r\n\r\n") == [2]


def test_flowbits_are_set_by_bytes_between_http_messages(fire):
    text = rules('content:"login"; flowbits:set,in;')
    request = b"GET / HTTP/1.1\r\n\r\n"
    assert fire(text, request + b"<login>\r\n" + request) == [1]


def test_flowbits_in_sets_and_groups(weir):
    text = rules(
        'content:"A"; flowbits:set,a&b,g; flowbits:noalert;',
        'content:"X"; flowbits:setx,c,g; flowbits:noalert;',
        'content:"T"; flowbits:toggle,a; flowbits:noalert;',
        'content:"R"; flowbits:reset; flowbits:noalert;',
        'content:"?"; flowbits:isset,a&b;',
        'content:"?"; flowbits:isset,a|c;',
        'content:"?"; flowbits:isnotset,any,g;',
        protocol="udp",
    )
    frames = [udp_frame(CLIENT, SERVER, bytes([letter])) for letter in b"A?T?X?R?"]
    assert inspect(weir, text, frames).sids == [5, 6, 6, 7]


@pytest.mark.parametrize(
    ("option", "line", "alerted"),
    [
        ("detection_filter:track by_src, count 3, seconds 10;", "", [3, 4, 5, 6]),
        ("threshold:type limit, track by_dst, count 2, seconds 5;", "", [0, 1, 5, 6]),
        ("threshold:type threshold, track by_src, count 3, seconds 60;", "", [2, 5]),
        ("", "event_filter gen_id 1, sig_id 1, type both, track by_src, count 2, seconds 60", [1]),
        (
            "",
            "event_filter gen_id 0, sig_id 0, type limit, track by_src, count 1, seconds 4",
            [0, 4],
        ),
        ("", "suppress gen_id 1, sig_id 1", []),
        ("", "suppress gen_id 1, sig_id 1, track by_dst, ip [10.0.0.1, 10.9.0.0/16]", range(7)),
        ("", "suppress gen_id 1, sig_id 1, track by_src, ip 10.0.0.0/31", []),
    ],
)
def test_rates_count_across_flows(weir, option, line, alerted):
    frames = [udp_frame((CLIENT[0], 40000 + second), SERVER) for second in range(7)]
    seen = inspect(weir, rules(option, protocol="udp") + line, timed(frames, step=SECOND))
    assert pick(seen.alerts, "src_port") == [40000 + second for second in alerted]
    assert seen.counters["filtered"] == 7 - len(alerted)


def test_a_pass_rule_silences_its_whole_message(fire):
    text = rules('content:"attack";') + 'pass tcp any any -> any any (content:"drill"; sid:9;)'
    assert fire(text, b"attack, a drill\n", b"ok\n", b"attack\n") == [1]
    assert (
        fire(rules('content:"attack";') + "pass ip 10.0.0.1 any -> any any (sid:9;)", b"attack")
        == []
    )


@pytest.mark.parametrize(
    ("options", "data", "passes"),
    [
        ('content:"evil";', b"an evil deed", b"an evi"),
        ('pcre:"/e[a-z]+l/";', b"an evil deed", b"an evi"),
        ('content:"USER"; content:!"guest";', b"USER x", b"USE"),
        (
            'content:"/evil"; http_uri;',
            b"GET /%65vil HTTP/1.1\r\n\r\n",
            b"GET /%65vil HTTP/1.1\r",
        ),
    ],
)
def test_the_packet_that_completes_a_drop_never_leaves(weir, options, data, passes):
    frames = talk(data, b"reply", size=1)
    seen = inspect(weir, rules(options, action="drop"), frames, classifier=INLINE)
    assert seen.passed == frames[: 3 + len(passes)]
    assert pick(seen.alerts, "alert.action") == ["blocked"]


def test_a_passive_chain_only_alerts(weir):
    frames = talk(b"evil")
    seen = inspect(weir, rules('content:"evil";', action="reject"), frames)
    assert (seen.passed, seen.sent) == (frames, [])
    assert pick(seen.alerts, "alert.action") == ["allowed"]


def test_reject_resets_both_ends_and_sdrop_raises_no_alert(weir):
    frames = talk(b"evil")
    seen = inspect(weir, rules('content:"evil";', action="reject"), frames, classifier=INLINE)
    assert seen.passed == frames[:3]
    assert {(frame[33], frame[47] & 4) for frame in seen.sent} == {(1, 4), (2, 4)}
    seen = inspect(weir, rules('content:"evil";', action="sdrop"), frames, classifier=INLINE)
    assert (seen.passed, seen.alerts, seen.counters["blocked"]) == (frames[:3], [], 1)


def test_drop_spares_later_icmp_but_not_later_udp(weir):
    pings = [
        icmp_frame(CLIENT[0], SERVER[0], 8, body=bytes(4) + text) for text in (b"evil", b"good")
    ]
    datagrams = [udp_frame(CLIENT, SERVER, text) for text in (b"evil", b"good")]
    text = rules('content:"evil";', action="drop", protocol="ip")
    assert inspect(weir, text, pings + datagrams, classifier=INLINE).passed == pings[1:]


def test_a_flood_of_fast_patterns_is_counted_and_hides_no_plain_content(weir):
    lures = [f"lure{number:03}" for number in range(100)]
    costly = 'content:"{}"; pcre:"/(\\w+)+\\1=/";'
    text = rules('content:"evil";', *map(costly.format, lures))
    flood = " ".join(lures).encode() + b" " + b"a" * 60 + b"!aa="
    frames = [frame for c in numbered(3) for frame in talk(flood + b"evil" + flood, c=c)]
    seen = inspect(weir, text, frames)
    assert (seen.sids, seen.counters["limited"]) == ([1] * 3, 3 * len(lures))
    assert "limits reached: 300" in seen.stderr


def test_contents_of_one_byte(fire):
    text = rules('content:" ";', 'content:"|00|";', 'content:"q"; nocase;', 'content:"Z";')
    assert sorted(fire(text, b"a Q\0z")) == [1, 2, 3]
    assert fire(rules('content:"!";'), b"hello!") == [1]


def test_contents_of_two_or_three_equal_bytes(fire):
    text = rules('content:"@@";', 'content:"www"; nocase;', 'content:"XX";', 'content:"...";')
    assert sorted(fire(text, b"@ ww xX .!. 0123456789 WwW @@")) == [1, 2]
    assert sorted(fire(text, b"XX...")) == [3, 4]


def test_literals_are_found_in_and_around_long_runs_of_one_byte(weir):
    inside, into, out_of = b"a" * 24, b"<" + b"a" * 23, b"a" * 23 + b">"
    literals = [inside, into, out_of, b"ab", b">", b"b" * 24, b"b" * 23 + b"!", b"ba"]
    text = rules(*(f'content:"{literal.decode()}";' for literal in literals))
    choose, frames, expected = random.Random(1), [], set()
    for number in range(300):
        sizes = choose.choices([0, 1, 23, 24, 255, 256, 257, 300, 700], k=2)
        before, between, after = (choose.choice([b"", mark]) for mark in (b"<", b">", b"!"))
        data = b"." * choose.randrange(130) + before + b"a" * sizes[0] + between
        data += b"b" * sizes[1] + after
        frames += talk(data, c=Connection(client=(CLIENT[0], 10_000 + number)))
        expected |= {(10_000 + number, n) for n, it in enumerate(literals, 1) if it in data}
    alerts = inspect(weir, text, frames).alerts
    assert {(alert["src_port"], alert["alert"]["signature_id"]) for alert in alerts} == expected


@pytest.mark.parametrize("size", [1, 7, 1400])
def test_contents_that_repeat_are_matched_exactly(weir, size):
    options = ['"AAAA"', '"aaaa"; nocase', '"AAAAAA"', '"<><><>"', '"><><><"', '"[>[>[>"']
    text = rules(*(f"content:{option};" for option in options))
    expected = {
        b"AAA.AAA <><><": set(),
        b"aAaAaAaA (>(>(>(>": {2},
        b"aaaaaaaa AAAAA": {1, 2},
        b"AaAAAAAA<><><>": {1, 2, 3, 4},
        b"<><><><.[>[>[>": {4, 5, 6},
    }
    for data, sids in expected.items():
        alerts = inspect(weir, text, talk(b"0123456789" * 3 + data, size=size)).alerts
        assert {alert["alert"]["signature_id"] for alert in alerts} == sids, data


def test_a_run_that_resembles_a_content_makes_no_candidate(weir):
    text = rules('content:"AAAAAA";', 'content:"|01 00 01 00 01 00|";', 'content:"[>[>[>";')
    seen = inspect(weir, text, talk(b"aaaaaaaa aAaAaAaA (>(>(>(> {>{>{>{>" + bytes(30)))
    assert seen.counters["candidates"] == 0


@pytest.mark.parametrize("size", [1, 14, 1400])
def test_inline_alerts_wait_for_a_pass_rule_while_a_drop_rule_cannot(weir, size):
    text = """
        drop tcp any any -> any any (content:"hello"; content:"never"; sid:1;)
        alert tcp any any -> any any (content:"evil"; sid:2;)
        pass tcp any any -> any any (content:"good"; sid:3;)
    """
    for ending, sids in (b"good", []), (b"so so", [2]), (b"never", [1, 2]):
        frames = talk(b"hello evil ........ " + ending + b"\n", size=size)
        assert sorted(inspect(weir, text, frames, classifier=INLINE).sids) == sids, ending


def test_more_work_lets_a_costly_rule_finish(weir):
    text, frames = (
        rules('pcre:"/(a+)+\\1[bc]/";'),
        talk(b"a" * 12 + b"!aab" + b"." * 9000, size=9100),
    )
    usual, more = (inspect(weir, text, frames, f"WORK {units}") for units in (1, 1000))
    assert (usual.sids, usual.counters["limited"]) == ([], 1)
    assert (more.sids, more.counters["limited"]) == ([1], 0)


def test_tiny_segments_do_not_multiply_the_work(weir):
    text = rules('content:"start"; pcre:"/[a-z]+\\d/";')
    seen = inspect(weir, text, talk(b"start " + b"word " * 3000 + b"end1", size=1))
    assert (seen.sids, seen.counters["limited"]) == ([1], 0)
    assert seen.counters["candidates"] < 1000


def test_at_the_memory_cap_the_oldest_message_goes(weir):
    connections = numbered(100)
    frames = [frame for c in connections for frame in [*c.handshake(), c.client.send(b"... ev")]]
    frames += [c.client.send(b"il") for c in (connections[0], connections[-1])]
    seen = inspect(weir, rules('content:"evil";'), frames, "MEMORY 64KB")
    assert pick(seen.alerts, "src_ip") == ["10.1.0.99"]
    assert seen.counters["evictions"] > 50


def test_random_rules_agree_with_a_regular_expression_however_the_bytes_are_cut(weir):
    choose = random.Random(6)

    def word():
        return "".join(choose.choices("abc", k=choose.randint(1, 4)))

    options, expressions = [], []
    for _ in range(60):
        first, second, offset, distance, slack = word(), word(), *choose.choices(range(5), k=3)
        negated = choose.random() < 0.3
        options.append(
            f'flow:to_server; content:"{first}"; offset:{offset}; isdataat:{distance},relative; '
            f'content:{"!" * negated}"{second}"; distance:{distance}; within:{len(second) + slack};'
        )
        rest = f"(?{'!' if negated else '='}.{{0,{slack}}}{second})"
        expressions.append(re.compile(f".{{{offset},}}{first}.{{{distance}}}(?=.){rest}"))
    payloads = ["".join(choose.choices("abc", k=choose.randint(1, 30))) for _ in range(60)]
    expected = {
        (f"10.1.0.{number}", sid)
        for number, payload in enumerate(payloads)
        for sid, expression in enumerate(expressions, 1)
        if expression.match(payload)
    }
    for size in (1, 4, 100):
        pairs = zip(numbered(len(payloads)), payloads, strict=True)
        frames = [frame for c, text in pairs for frame in talk(text.encode(), size=size, c=c)]
        alerts = inspect(weir, rules(*options), frames).alerts
        assert sorted(pick(alerts, "src_ip", "alert.signature_id")) == sorted(expected)


def test_threads_share_the_count_of_a_rate(weir, capture, tmp_path):
    limit = "threshold:type limit, track by_dst, count 5, seconds 600;"
    (tmp_path / "x.rules").write_text(rules(f'content:"evil"; {limit}', 'content:"evil";'))
    path = capture(frame for c in numbered(200) for frame in talk(b"evil", c=c))
    alerts = weir("conf/ids.click", "-j", "4", IN=path, RULES="x.rules", THREADS=4).records
    assert sorted(pick(alerts, "alert.signature_id")) == [1] * 5 + [2] * 200
