"""AdaptHLS, through conf/hls.click.

No test measures time. A link stays far too slow for a segment until the server sees the request
that shows a switch, and is fast from then on.
"""

import gzip
import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import groupby

import pytest

from support.chain import until
from support.network import SERVER
from support.origin import (
    PRINT_COUNTERS,
    Origin,
    Wire,
    ask,
    chunks,
    connect,
    final_counters,
    reply,
    request,
)
from support.video import (
    FFMPEG,
    Encoding,
    check_stream,
    decoding_messages,
    encode,
    ffmpeg_obstacle,
    frames_in,
)

SLOW, FAST = 200e3, 1e9
# The lower rendition differs in its size and has no B-frames, as is usual.
ENCODINGS = [Encoding(60, "128x72"), Encoding(1000, b_frames=2)]
PLAYLISTS = ["/master.m3u8", "/1/index.m3u8"]
LOW, HIGH = "/0/0.ts", "/1/0.ts"


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    """Returns the files of a video with three segments of 4 seconds, by their targets."""
    if obstacle := ffmpeg_obstacle():
        pytest.skip(obstacle)
    made = {}

    def files(key_frame_seconds=0.4, *options):
        if (key := (key_frame_seconds, options)) not in made:
            folder = tmp_path_factory.mktemp("video")
            encode(folder, ENCODINGS, 12, 4, key_frame_seconds, *options)
            made[key] = {f"/{p.relative_to(folder)}": p.read_bytes() for p in folder.rglob("*.*")}
        return dict(made[key])

    return files


class Site:
    """Serves `files`. An entry of `replies` is a function that answers in place of a file."""

    def __init__(self, files):
        self.files = files
        self.replies = {}

    def __call__(self, wire, asked):
        if asked.target in self.replies:
            return self.replies[asked.target](wire, asked)
        body = self.files[asked.target]
        if asked["If-None-Match"] in ('"v1"', 'W/"v1"'):
            return reply(None, 'ETag: "v1"', status=304)
        fields = ['ETag: "v1"', "Accept-Ranges: bytes", "Cache-Control: public, max-age=60"]
        if asked["Range"]:
            start = int(asked["Range"].removeprefix("bytes=").removesuffix("-"))
            fields.append(f"Content-Range: bytes {start}-{len(body) - 1}/{len(body)}")
            return reply(body[start:], *fields, status=206)
        if asked["Accept-Encoding"] == "gzip":
            return reply(gzip.compress(body), *fields, "Content-Encoding: gzip")
        return reply(body, *fields)


class Setup:
    """A site behind the graph, with a shaped link to the client."""

    def __init__(self, link, proxy, stack, files, **parameters):
        self.link = link
        self.site = Site(files)
        listener = link.open_socket(link.server, socket.AF_INET)
        listener.settimeout(None)
        listener.bind(("127.0.0.1", 81))
        listener.listen()
        self.origin = stack.enter_context(Origin(self.site, listener=listener))
        parameters |= {"LISTEN": f"{SERVER}:80", "BACKENDS": self.origin.address}
        self.proxy = proxy("conf/hls.click", *PRINT_COUNTERS, wrapper=link.server, **parameters)
        self.pool = stack.enter_context(ThreadPoolExecutor())
        link.set_rate(SLOW)

    def connect(self):
        client = self.link.open_socket(self.link.client, socket.AF_INET)
        client.connect((SERVER, 80))
        return Wire(client)

    def viewer(self, *fields):
        """A connection on which the playlists have passed."""
        client = self.connect()
        for target in PLAYLISTS:
            assert client.ask(request(target, *fields)).status in (200, 304)
        return client

    def slow_until_asked_for(self, target, work):
        """Returns the result of `work`, during which the server must be asked for the target."""
        result = self.pool.submit(work)
        until(lambda: target in self.origin.targets or result.done(), target)
        self.link.set_rate(FAST)
        outcome = result.result()
        assert target in self.origin.targets
        return outcome

    def fetch_slowly(self, client, *fields, until_asked_for=LOW):
        asked = request(HIGH, *fields)
        return self.slow_until_asked_for(until_asked_for, lambda: client.ask(asked))

    def switches(self):
        return final_counters(self.proxy)["switched_segments"]


@pytest.fixture
def start(shaped, proxy):
    with ExitStack() as stack:
        yield lambda files, **parameters: Setup(shaped, proxy, stack, files, **parameters)


@pytest.fixture
def local(proxy, videos):
    """Returns a site, its server, and the graph's port, all on loopback."""
    site = Site(videos())
    with Origin(site) as origin:
        yield site, origin, proxy("conf/hls.click", BACKENDS=origin.address, THREADS=2).port


def sources(stream, files):
    """The renditions that the frames came from, in order and without repeats."""
    rendition_of = {
        (frame.pts, frame.data): target.split("/")[1]
        for target, body in files.items()
        if target.endswith(".ts")
        for frame in frames_in(body)
    }
    found = (rendition_of[frame.pts, frame.data] for frame in frames_in(stream))
    return [name for name, _ in groupby(found)]


def check_playable(first_segment, files):
    """Requires that it plays without a message, with the next original segment after it."""
    check_stream(first_segment + files["/1/1.ts"], files[HIGH] + files["/1/1.ts"])
    assert decoding_messages(first_segment + files["/1/1.ts"]) == ""


def shown(stream):
    return sorted(frame.pts for frame in frames_in(stream))


def is_adaptable(answer):
    """Whether the head allows for a switch, which shows that the element knows the segment."""
    return answer["Cache-Control"] == "private, max-age=60"


def test_a_slow_segment_goes_on_in_the_lower_rendition_with_every_frame(start, videos):
    files = videos()
    running = start(files, DROP_FRAMES="false")

    answer = running.fetch_slowly(running.viewer(), "Range: bytes=0-")

    assert answer.status == 200
    assert sources(answer.body, files) == ["1", "0"]
    assert shown(answer.body) == shown(files[HIGH])
    check_playable(answer.body, files)
    assert running.switches() == 1


def test_it_switches_over_http2(start, videos, authority, tmp_path):
    files = videos()
    certificate = authority.issue("example.test")
    running = start(files, CERT=certificate.cert, KEY=certificate.key)
    command = [*running.link.client, "curl", "--silent", "--insecure", "--noproxy", "*", "--http2"]
    for target in [*PLAYLISTS, HIGH]:
        command += ["--output", tmp_path / "body", f"https://{SERVER}:80{target}"]
    command += ["--write-out", "%{http_version} "]

    versions = running.slow_until_asked_for(LOW, lambda: subprocess.check_output(command))

    assert versions == b"2 2 2 "
    assert sources((tmp_path / "body").read_bytes(), files) == ["1", "0"]
    check_playable((tmp_path / "body").read_bytes(), files)


def test_ffmpeg_plays_through_a_switch_without_a_message(start, videos, tmp_path):
    files = videos()
    running = start(files, DROP_FRAMES="false")
    # ffmpeg begins by reading a little of every rendition, so the switch is kept for the end.
    for target in (HIGH, "/1/1.ts"):
        running.site.replies[target] = lambda _, asked: reply(
            files[asked.target], "Cache-Control: no-transform"
        )
    # From a much faster link, the whole of so small a segment would go to the kernel at once.
    running.link.set_rate(20 * SLOW)

    def slow_down(_, asked):
        running.link.set_rate(SLOW)
        return reply(files[asked.target])

    def speed_up(_, asked):
        running.link.set_rate(FAST)
        return reply(files[asked.target])

    running.site.replies |= {"/1/2.ts": slow_down, "/0/2.ts": speed_up}
    command = [*running.link.client, *FFMPEG, "-v", "warning", "-http_multiple", "0"]
    command += ["-i", f"http://{SERVER}/master.m3u8", "-map", "0:p:1", "-f", "null", "-"]
    command += ["-map", "0:p:1:v", "-c", "copy", "-f", "h264", tmp_path / "played.h264"]

    played = subprocess.run(command, capture_output=True, env={"PATH": os.environ["PATH"]})

    assert (played.returncode, played.stderr) == (0, b"")
    video = (tmp_path / "played.h264").read_bytes()
    assert frames_in(files["/1/2.ts"])[0].data in video
    assert frames_in(files["/0/2.ts"])[-1].data in video
    assert running.switches() == 1


def test_a_segment_with_one_key_frame_is_cut_and_the_next_is_lower_from_its_start(start, videos):
    files = videos(4)
    running = start(files)
    client = running.viewer()

    first = client.ask(request(HIGH)).body
    second = running.slow_until_asked_for("/0/1.ts", lambda: client.ask(request("/1/1.ts"))).body

    assert sources(first, files) == ["1"]
    assert 0 < len(shown(first)) < len(shown(files[HIGH]))
    assert sources(second, files) == ["0"]
    assert shown(second) == shown(files["/1/1.ts"])
    stream = first + second + files["/1/2.ts"]
    check_stream(stream, b"".join(files[f"/1/{number}.ts"] for number in range(3)))
    assert decoding_messages(stream) == ""
    assert running.switches() == 2


def test_a_live_playlist_is_matched_by_sequence_number(start, videos):
    files = videos()
    head = b"#EXTM3U\r\n#EXT-X-MEDIA-SEQUENCE:%d\r\n"
    entry = b"#EXTINF:4,\r\n%s.ts\r\n"
    files["/1/index.m3u8"] = b"\xef\xbb\xbf" + head % 71 + entry % b"http://example.test/1/0"
    files["/0/index.m3u8"] = head % 70 + entry % b"gone" + entry % b"../0/0"
    running = start(files)

    assert sources(running.fetch_slowly(running.viewer()).body, files) == ["1", "0"]


def test_sub_requests_are_the_clients_own_and_go_one_at_a_time(start, videos):
    running = start(videos())
    fields = ["Cookie: id=7", "Authorization: Bearer 8"]

    running.fetch_slowly(running.viewer(*fields), *fields, 'If-None-Match: "old"')

    assert running.origin.targets == [*PLAYLISTS, HIGH, "/0/index.m3u8", LOW]
    assert len(running.origin.connections) == 1
    for asked in running.origin.requests[-2:]:
        names = ("Host", "Cookie", "Authorization", "If-None-Match")
        assert [asked[name] for name in names] == ["example.test", "id=7", "Bearer 8", None]


OBSTACLES = {
    "forbidden": lambda videos: reply(videos()[LOW], status=403),
    "no-transform": lambda videos: reply(videos()[LOW], "Cache-Control: no-transform"),
    "another time": lambda videos: reply(videos()["/0/1.ts"]),
    "truncated": lambda videos: reply(videos()[LOW][:-100]),
    "fragmented MP4": lambda videos: reply(videos(0.4, "-hls_segment_type", "fmp4")[LOW]),
    "closed": lambda _: None,
}


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_the_segment_is_unchanged_if_the_lower_one_does_not_fit(start, videos, obstacle):
    running = start(videos())
    answer = OBSTACLES[obstacle](videos)
    running.site.replies[LOW] = lambda wire, _: answer or wire.close()

    assert running.fetch_slowly(running.viewer()).body == videos()[HIGH]
    assert running.switches() == 0


def test_a_segment_that_is_no_transport_stream_is_unchanged_on_a_slow_link(start, videos):
    files = videos()
    files[HIGH] = files[HIGH][:99_999]
    files["/1/index.m3u8"] = b"#EXTM3U\n#EXTINF:1,\n0.ts\n"
    running = start(files)
    running.link.set_rate(2 * SLOW)

    assert running.viewer().ask(request(HIGH)).body == files[HIGH]
    assert running.origin.targets == [*PLAYLISTS, HIGH]


def learn(port, *fields):
    for target in PLAYLISTS:
        ask(port, request(target, *fields))


def test_a_fast_client_gets_the_original_bytes_which_shared_caches_must_not_store(local):
    site, origin, port = local
    learn(port)

    answer = ask(port, request(HIGH))
    confirmation = ask(port, request(HIGH, f"If-None-Match: {answer['ETag']}"))

    assert answer.body == site.files[HIGH]
    assert is_adaptable(answer)
    assert (answer["ETag"], answer["Accept-Ranges"]) == ('W/"v1"', "none")
    assert (confirmation.status, confirmation["ETag"]) == (304, 'W/"v1"')
    assert origin.targets == [*PLAYLISTS, HIGH, HIGH]


def test_a_player_that_pauses_gets_the_original_bytes(local):
    site, _, port = local
    learn(port)
    with connect(port, window=4096) as client:
        client.send(request(HIGH))
        head = client.read_head()
        # The segment would be late after 2 seconds. A longer pause cannot fail the test.
        time.sleep(2.5)

        assert client.read_body(head).body == site.files[HIGH]


@pytest.mark.parametrize(
    ("target", "fields", "status"),
    [
        (HIGH, ["Cache-Control: no-transform"], 200),
        (HIGH, ["Range: bytes=188-"], 206),
        (HIGH, ["Range: bytes=0-", 'If-Range: "v1"'], 206),
        (LOW, [], 200),
    ],
)
def test_a_segment_that_cannot_change_keeps_its_head(local, target, fields, status):
    site, _, port = local
    learn(port)
    ask(port, request("/0/index.m3u8"))

    answer = ask(port, request(target, *fields))

    assert (answer.status, answer["ETag"], is_adaptable(answer)) == (status, '"v1"', False)
    assert site.files[target].endswith(answer.body)
    assert answer["Content-Length"] == str(len(answer.body))


def test_a_client_of_http_1_0_keeps_the_length_of_its_segment(local):
    site, _, port = local
    learn(port)
    assert is_adaptable(ask(port, request(HIGH)))

    answer = ask(port, request(HIGH, version="1.0"))

    assert (answer["Content-Length"], answer.body) == (str(len(site.files[HIGH])), site.files[HIGH])
    assert not is_adaptable(answer)


def test_the_servers_no_transform_is_obeyed(local):
    site, _, port = local
    site.replies[HIGH] = lambda *_: reply(b"video", "Cache-Control: no-transform")
    learn(port)

    answer = ask(port, request(HIGH))

    assert (answer["Cache-Control"], answer["Content-Length"]) == ("no-transform", "5")


@pytest.mark.parametrize(
    ("field", "status"),
    [("Accept-Encoding: gzip", 200), ('If-None-Match: "v1"', 304), ("Range: bytes=0-", 206)],
)
def test_it_learns_playlists_that_are_compressed_cached_or_ranges(local, field, status):
    _, origin, port = local

    for target in PLAYLISTS:
        answer, direct = (ask(to, request(target, field)) for to in (port, origin.port))
        assert (answer.status, len(answer.body)) == (status, len(direct.body))

    assert is_adaptable(ask(port, request(HIGH)))


def test_what_one_viewer_was_told_is_not_used_for_another(local):
    _, _, port = local
    learn(port, "Cookie: a=1; b=2")

    assert is_adaptable(ask(port, request(HIGH, "Cookie: b=2; a=1")))
    assert not is_adaptable(ask(port, request(HIGH)))
    assert not is_adaptable(ask(port, request(HIGH, "Cookie: a=1; b=3")))
    assert not is_adaptable(ask(port, request(HIGH, "Cookie: a=1; b=2", "Authorization: x")))
    assert not is_adaptable(ask(port, request(HIGH, "Cookie: a=1; b=2", host="other.test")))
    with connect(port, source="127.0.0.2") as other:
        assert not is_adaptable(other.ask(request(HIGH, "Cookie: a=1; b=2")))


def test_a_viewer_is_still_known_with_the_cookie_that_its_master_playlist_set(local):
    site, _, port = local
    master = site.files["/master.m3u8"]
    site.replies["/master.m3u8"] = lambda *_: reply(master, "Set-Cookie: id=7; Path=/")

    ask(port, request("/master.m3u8"))
    ask(port, request("/1/index.m3u8", "Cookie: id=7"))

    assert is_adaptable(ask(port, request(HIGH, "Cookie: id=7")))


def test_a_huge_playlist_passes_and_is_not_learned(local):
    site, _, port = local
    huge = site.files["/master.m3u8"] + b"\n" * (3 << 20)
    site.replies["/master.m3u8"] = lambda *_: (
        reply(None, "Transfer-Encoding: chunked") + chunks(huge)
    )

    assert ask(port, request("/master.m3u8")).body == huge
    ask(port, request("/1/index.m3u8"))
    assert not is_adaptable(ask(port, request(HIGH)))


def test_a_segment_over_the_limit_passes(proxy, videos):
    site = Site(videos())
    unsized = reply(None, "Transfer-Encoding: chunked") + chunks(site.files["/1/1.ts"])
    site.replies["/1/1.ts"] = lambda *_: unsized
    with Origin(site) as origin:
        port = proxy("conf/hls.click", BACKENDS=origin.address, MAX_SEGMENT="100KB").port
        learn(port)

        assert not is_adaptable(ask(port, request(HIGH)))
        assert ask(port, request("/1/1.ts")).body == site.files["/1/1.ts"]
