"""The options of a rule hold at any distance within a message, whatever its length."""

import gzip
import random
import re

import pytest

from support.connection import Connection, numbered
from support.ids import rules, talk
from support.monitor import pick
from support.rule_graphs import GET, judge, response

WINDOW = 20 * 1024
# Each matches "BEGIN", 25,000 other bytes, "FORBIDDEN", and 25,000 more.
HOLDING = [
    'content:"BEGIN"; content:"FORBIDDEN"; distance:0;',
    'content:"BEGIN"; fast_pattern; content:"FORBIDDEN"; distance:0;',
    'content:"FORBIDDEN"; content:"BEGIN";',
    'content:"BEGIN"; depth:5; content:"FORBIDDEN";',
    'content:"BEGIN"; content:"FORBIDDEN"; within:25009;',
    'content:"BEGIN"; content:"FORBIDDEN"; distance:25000; within:9;',
    'content:"FORBIDDEN"; offset:25005; depth:9;',
    'content:"FORBIDDEN"; content:"BEGIN"; distance:-25014; within:5;',
    'content:"BEGIN"; content:!"FORBIDDEN"; within:25008;',
    'content:"BEGIN"; content:!"absent"; distance:0; content:"FORBIDDEN"; distance:0;',
    'content:"BEGIN"; isdataat:50000,relative; content:"x"; within:1;',
    'content:"BEGIN"; byte_jump:0,0,relative,post_offset 25000; content:"FORBIDDEN"; within:9;',
    'byte_test:1,=,66,0; content:"FORBIDDEN";',
    'content:"FORBIDDEN"; pcre:"/BEGINx+FORBIDDEN/";',
    'content:"FORBIDDEN"; pcre:"/^BEGIN/";',
    'content:"BEGIN"; pcre:"/^x*FORBIDDEN/R";',
    'pcre:"/BEGIN.*FORBIDDEN/s";',
]
FAILING = [
    'content:"BEGIN"; content:!"FORBIDDEN";',
    'content:"FORBIDDEN"; content:!"BEGIN";',
    'content:"BEGIN"; content:!"FORBIDDEN"; within:25009;',
    'content:"BEGIN"; content:!"FORBIDDEN"; distance:0; content:"x"; distance:0;',
    'content:"FORBIDDEN"; content:"BEGIN"; distance:0;',
    'content:"BEGIN"; content:"FORBIDDEN"; within:25008;',
    'content:"BEGIN"; pcre:!"/FORBIDDEN/";',
    'content:"FORBIDDEN"; pcre:!"/BEGIN/";',
    'pcre:"/BEGIN[^F]*$/";',
]


@pytest.mark.parametrize("carrier", ["stream", "body", "gzip"])
@pytest.mark.parametrize("size", [1400, 211])
def test_options_hold_across_windows(each_host, carrier, size):
    data = b"BEGIN" + b"x" * 25_000 + b"FORBIDDEN" + b"x" * 25_000
    turns = {
        "stream": [data],
        "body": [GET, response(data)],
        "gzip": [GET, response(gzip.compress(data), b"Content-Encoding: gzip\r\n")],
    }[carrier]
    text = rules(*(f"file_data; {option}" for option in HOLDING + FAILING))
    seen = judge(each_host, text, talk(*turns, size=size), inline=False)
    assert sorted(seen.sids) == list(range(1, len(HOLDING) + 1))
    assert seen.anomalies == []


def test_a_segment_that_is_acknowledged_does_not_end_the_message(weir):
    c, data = Connection(), b"BEGIN" + b"x" * 25_000 + b"FORBIDDEN"
    frames = c.handshake()
    for at in range(0, len(data), 500):
        frames += [c.client.send(data[at : at + 500]), c.server.ack()]
    assert judge(weir, rules(HOLDING[0], FAILING[0]), frames + c.close(), inline=False).sids == [1]


@pytest.mark.parametrize(
    "options",
    [HOLDING[0], HOLDING[2], HOLDING[-1], 'content:"FORBIDDEN"; pcre:"/[A-C]E[F-H]IN/";'],
)
def test_inline_the_far_end_of_a_match_does_not_pass(weir, options):
    frames = talk(b"BEGIN" + b"xy" * 250_000 + b"FORBIDDEN" + b"." * 3000)
    seen = judge(weir, rules(options, action="drop"), frames, inline=True)
    assert (seen.actions, seen.anomalies) == (["blocked"], [])
    assert seen.passed == frames[: 3 + 500_013 // 1400]


def test_an_early_decoy_does_not_hide_a_later_match(weir):
    text = rules('content:"opening"; content:!"veto"; distance:0;')
    assert judge(weir, text, talk(b"opening veto" + b"." * 30_000 + b"opening!"), inline=False).sids


def test_random_rules_agree_with_a_search_of_the_whole_message(weir):
    choose = random.Random(3)
    words = ["alpha", "bravo!", "charlie", "de", "echo-echo"]
    options, tests = [], []
    for _ in range(40):
        a, b, c = choose.sample(words, 3)
        span = choose.choice([100, 9000, 40_000])
        tie, gap = choose.choice(
            [("distance:0;", ".*"), (f"within:{span};", f".{{0,{span - len(b)}}}")]
        )
        wanted = choose.random() < 0.5
        options.append(f'content:"{a}"; content:"{b}"; {tie} content:{"!" * (not wanted)}"{c}";')
        tests.append((re.compile(a + gap + b), c, wanted))

    frames, expected = [], []
    for number, connection in enumerate(numbered(25)):
        gaps = ("." * choose.choice([0, 50, 4000, WINDOW - 3, 35_000]) for _ in range(5))
        data = "".join(gap + choose.choice(words) for gap in gaps)
        frames += talk(data.encode(), size=choose.randint(500, 1400), c=connection)
        expected += [
            (f"10.1.0.{number}", sid)
            for sid, (pair, third, wanted) in enumerate(tests, 1)
            if pair.search(data) and (third in data) == wanted
        ]
    alerts = judge(weir, rules(*options), frames, inline=False).alerts
    assert len(expected) > 50
    assert sorted(pick(alerts, "src_ip", "alert.signature_id")) == sorted(expected)
