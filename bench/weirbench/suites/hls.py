"""A player's stalls on changing links, with and without conf/hls.click. See docs/performance.md."""

import http.client
import socket
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from support.network import SERVER
from support.shaped import ShapedLink, synthetic_trace
from support.video import Encoding, decoding_messages, encode, ffmpeg_obstacle

from ..hls_player import Playback, play
from ..results import Figure, Missing, Result
from ..settings import Settings
from ..site import ALONE, ORIGIN_PORT, PROXIED, PROXY_PORT, Site, site_obstacle

VIDEO_SECONDS = 120
ENCODINGS = [Encoding(kilobits) for kilobits in (110, 200, 400, 600, 1200)]
# The seconds of a segment, and those from one key frame to the next.
VIDEOS = {"6 s segments with 3 key frames": (6, 2), "4 s segments with 1 key frame": (4, 4)}
TRACES = 6
TARGET_PERCENT = 50
ADAPTED = "behind conf/hls.click"
SETUPS = (ALONE, PROXIED, ADAPTED)


@dataclass
class Session:
    """One player on a link of its own."""

    video: str
    scenario: str
    setup: str
    trace: list[float]
    link: ShapedLink
    client: socket.socket


def scenarios(seconds: int, seed: int) -> dict[str, list[list[float]]]:
    """Each trace has a rate for every second."""
    # A drop may fall anywhere in a segment, so there are two of them.
    drops = [[3e6] * (seconds // 4 + late) + [300e3] * 4 * seconds for late in (0, 3)]
    varying = [synthetic_trace(700e3, 0.9, seconds, seed * TRACES + at) for at in range(TRACES)]
    return {
        "a drop from 3 Mbit/s to 300 kbit/s": drops,
        "synthetic traces of mean 700 kbit/s and variation 0.9": varying,
    }


def run(settings: Settings) -> Iterator[Result]:
    if obstacle := site_obstacle() or ffmpeg_obstacle():
        yield Missing("hls", obstacle, failed=False)
        return
    seconds = max(24, settings.scaled(VIDEO_SECONDS) // 12 * 12)
    traces = scenarios(seconds, settings.seed)
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        for video, layout in VIDEOS.items():
            encode(folder / folder_of(video), ENCODINGS, seconds, *layout)
        sessions = [
            Session(
                video,
                scenario,
                setup,
                trace,
                *start_servers(stack.enter_context(Site()), folder, setup),
            )
            for video in VIDEOS
            for scenario in traces
            for trace in traces[scenario]
            for setup in SETUPS
        ]
        # The players spend nearly all their time waiting, so they can go side by side.
        with ThreadPoolExecutor(len(sessions)) as pool:
            played = list(zip(sessions, pool.map(watch, sessions), strict=True))

    for session, playback in played:
        if messages := decoding_messages(b"".join(playback.segments), "error"):
            yield Missing(f"hls: {session.video}, {session.setup}", messages, failed=True)
            return
    for video in VIDEOS:
        for scenario in traces:
            group = [(s.setup, p) for s, p in played if (s.video, s.scenario) == (video, scenario)]
            yield from figures(f"hls: {video}, {scenario}", group)


def folder_of(video: str) -> str:
    return video.replace(" ", "-")


def start_servers(site: Site, videos: Path, setup: str) -> tuple[ShapedLink, socket.socket]:
    """Returns the site's link, and a client's connection across it."""
    site.nginx(f"sendfile on; location / {{ root {videos}; }}")
    if setup == PROXIED:
        site.nginx_proxy()
    elif setup == ADAPTED:
        site.weir_proxy("conf/hls.click")
    return site.link, site.link.open_socket(site.link.client, socket.AF_INET)


def port_of(setup: str) -> int:
    return ORIGIN_PORT if setup == ALONE else PROXY_PORT


def watch(session: Session) -> Playback:
    connection = http.client.HTTPConnection(SERVER, port_of(session.setup))
    # A new connection would be made outside the client's namespace.
    connection.auto_open = False
    connection.sock = session.client
    with session.link.following(session.trace), closing(connection):
        session.client.connect((SERVER, connection.port))
        return play(connection, f"/{folder_of(session.video)}/master.m3u8")


def figures(name: str, group: list[tuple[str, Playback]]) -> Iterator[Figure]:
    """A picture that stands still for lack of frames counts as a stall."""
    stalls = {}
    for setup in SETUPS:
        playbacks = [playback for other, playback in group if other == setup]
        frozen = fmean(playback.frozen_seconds for playback in playbacks)
        stalls[setup] = frozen + fmean(playback.waiting_seconds for playback in playbacks)
        unit = (
            f"s, {frozen:.2f} s of it from dropped frames; "
            f"{fmean(playback.bits_per_second for playback in playbacks) / 1000:.0f} kbit/s; "
            f"starts in {fmean(playback.start_seconds for playback in playbacks):.1f} s; "
            f"mean of {len(playbacks)}"
        )
        yield Figure(f"{name}: stalls, nginx {setup}", stalls[setup], unit)
    if best := min(stalls[ALONE], stalls[PROXIED]):
        percent = 100 * stalls[ADAPTED] / best
        yield Figure(f"{name}: against the better of the two", percent, "%", TARGET_PERCENT)
