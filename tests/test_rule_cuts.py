"""Alerts do not depend on how a stream is cut, whatever stands between its HTTP messages."""

import gzip
import random

import pytest

from support.captures import timed
from support.connection import numbered
from support.ids import inspect, rules, talk
from support.monitor import pick

GET = b"GET /a HTTP/1.1\r\nHost: evil\r\n\r\n"
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\ngood"
TEXT = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 4\r\n\r\n"
ZIPPED = gzip.compress(b"good evil", mtime=0)

REQUESTS = [
    GET,
    b"GET /login HTTP/1.0\n\n",
    b"GET /old\r\n",
    b"HEAD /evil HTTP/1.1\r\n\r\n",
    b"CONNECT good:1 HTTP/1.1\r\n\r\n",
    b"POST /b HTTP/1.1\r\nContent-Length: 4\r\n\r\nevil",
    b"POST /b HTTP/1.1\r\nContent-Length: 2\r\n\r\ngood",
    b"PUT /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nev\r\n2\r\nil\r\n0\r\n\r\n",
    b"PUT /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nev\r\nlogin\r\n",
]
RESPONSES = [
    OK,
    TEXT + b"evil",
    TEXT + b"e\0v\0",
    b"HTTP/1.1 100 Continue\r\n\r\n",
    b"HTTP/1.1 404 evil\r\nContent-Length: 0\r\n\r\n",
    b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s"
    % (len(ZIPPED), ZIPPED),
]
STRAYS = [b"\r\n", b"\n", b" ", b"\0", b"evil", b"evil\r\n", b"good login\n", b"HTT", b"GET /"]
OPTIONS = [
    *(
        f'{buffer} content:"{word}"; {more}'
        for buffer in ("", "file_data;")
        for word in ("evil", "GET", "HTTP", "|0a|")
        for more in (
            "",
            "depth:4;",
            "offset:2; depth:6;",
            "fast_pattern:only;",
            'content:!"good";',
            'content:"T"; distance:0; within:6;',
            "isdataat:!3,relative;",
            "isdataat:30,relative;",
        )
    ),
    *(f'content:"|0a|"; dsize:{size};' for size in ("<5", ">32", "32", "34")),
    *(f'pcre:"/{regex}/";' for regex in (r"^\s", r"^GET", r"evil$", r"\n[A-Z]", r"^\S+$")),
    'content:!"GET"; depth:3;',
    'content:"evil"; http_header;',
    'content:"evil"; http_client_body; depth:4;',
    'content:"/a"; http_uri; content:!"good";',
    'content:"good"; content:"200"; http_stat_code;',
    'content:"login"; flowbits:set,in;',
    'content:"/b"; http_uri; flowbits:unset,in;',
    'content:"GET"; flowbits:isset,in;',
    'content:"Host"; flowbits:isnotset,in;',
    'content:"evil"; http_header; flowbits:isset,in;',
]


@pytest.mark.parametrize("size", [1400, 7, 1])
@pytest.mark.parametrize(
    ("option", "turns", "count"),
    [
        ('content:"GET"; depth:3;', [b"\r\n" + GET], 1),
        ('content:"|0d 0a|GET"; depth:5;', [b"\r\n" + GET], 1),
        ('content:"evil";', [GET + b"<evil>\r\n" + GET], 2),
        ('content:"<evil"; content:!"Host";', [GET + b"<evil>\r\n" + GET], 1),
        ('content:"Host"; content:!"<evil";', [GET + b"<evil>\r\n" + GET], 2),
        ('file_data; content:"tail"; depth:4;', [GET + GET, OK + b"tail" + OK], 1),
        ('file_data; content:"200";', [GET + GET, OK + b"tail" + OK], 0),
        ('file_data; content:"hello"; depth:5;', [b"GET /\r\n", b"hello, HTTP/0.9"], 1),
    ],
)
def test_stray_bytes_are_read_alone_and_with_the_next_message(weir, option, turns, count, size):
    assert inspect(weir, rules(option), talk(*turns, size=size)).sids == [1] * count


REFUSED = [
    b"PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n",
    b"HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n",
]
DOUBTFUL = b"HTTP/1.1 200 OK\r\nNo colon\r\nContent-Length: 4\r\n\r\ngood"


@pytest.mark.parametrize("size", [1400, 3, 1])
@pytest.mark.parametrize(
    ("option", "turns"),
    [
        ('content:"GET /a"; depth:6; dsize:31;', [*REFUSED, GET]),
        ('content:"HTTP/1.1 401"; depth:12;', [GET, DOUBTFUL, GET, REFUSED[1]]),
        ('content:"HTTP/1.1 401"; depth:12;', [GET + GET, OK + b"tail" + REFUSED[1]]),
    ],
    ids=["refused_upload", "doubtful_length", "stray_bytes"],
)
def test_a_message_whose_start_ends_the_one_before_is_read_whole(weir, option, turns, size):
    assert inspect(weir, rules(option), talk(*turns, size=size)).sids == [1]


@pytest.mark.parametrize("size", [1400, 7, 1])
@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        (b"GET / HTTP/1.1\r\nX: ", b"evil\r\n\r\n", 0),
        (b"ODD /", b"evil HTTP/1.1\r\n\r\n", 1),
    ],
    ids=["known_head", "unknown_line"],
)
def test_a_write_that_starts_inside_the_first_head(weir, first, second, count, size):
    (c,) = numbered(1)
    frames = [*c.handshake(), c.client.send(first), c.server.ack()]
    frames += [c.client.send(second[at : at + size]) for at in range(0, len(second), size)]
    seen = inspect(weir, rules('content:"evil"; depth:4;'), timed(frames + c.close(), step=0))
    assert seen.sids == [1] * count


def conversation(choose):
    """Turns, each as the runs of bytes that gaps part."""
    turns = []
    for number in range(choose.randint(1, 5)):
        messages = RESPONSES if number % 2 else REQUESTS
        pieces = [choose.choice(choose.choice([messages, messages, STRAYS])) for _ in range(4)]
        data = b"".join(pieces[: choose.randint(1, 4)])
        at = choose.randrange(len(data))
        forms = [[data], [data[: at + 1]], [data[:at], data[at:]]]
        turns.append(choose.choices(forms, [8, 1, 1])[0])
    return turns


def frames_of(c, turns, is_picked_up, next_size):
    frames = c.handshake()[3 * is_picked_up :]
    for number, runs in enumerate(turns):
        end = c.server if number % 2 else c.client
        for index, run in enumerate(runs):
            if index:
                end.send(b"lost")
                frames.append(end.peer.ack())
            while run:
                size = next_size()
                frames.append(end.send(run[:size]))
                run = run[size:]
    return frames + c.close()


@pytest.mark.parametrize("seed", [1, 2, 5])
def test_random_conversations_raise_the_same_alerts_in_any_cut(weir, seed):
    choose = random.Random(seed)
    talks = [(conversation(choose), choose.random() < 0.2) for _ in range(200)]

    def alerts(next_size):
        pairs = zip(numbered(len(talks)), talks, strict=True)
        frames = [frame for c, one in pairs for frame in frames_of(c, *one, next_size)]
        seen = inspect(weir, rules(*OPTIONS), timed(frames, step=0))  # or timers would differ
        assert seen.counters["limited"] == 0
        return sorted(pick(seen.alerts, "src_ip", "dest_ip", "alert.signature_id"))

    whole = alerts(lambda: 1400)
    assert len({sid for _, _, sid in whole}) > 0.8 * len(OPTIONS)
    assert alerts(lambda: 1) == whole
    assert alerts(lambda: choose.randint(1, 40)) == whole
