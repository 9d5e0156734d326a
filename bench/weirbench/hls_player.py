"""A simulated HLS player, which chooses each segment's rendition as common players do."""

import http.client
import time
from dataclasses import dataclass, field
from statistics import harmonic_mean
from urllib.parse import urljoin

from support.video import FRAME_RATE, frames_in, renditions_in, segments_in

BUFFER_SEGMENTS = 3
# The throughput estimate is the harmonic mean over so many segments, of which this share is used.
ESTIMATE_SEGMENTS = 3
SAFETY_FACTOR = 0.8


@dataclass
class Playback:
    start_seconds: float = 0
    waiting_seconds: float = 0
    listed_seconds: float = 0
    segments: list[bytes] = field(default_factory=list)

    @property
    def frozen_seconds(self) -> float:
        """The time that the playlists promised, and for which no frames came."""
        shown = {frame.pts for segment in self.segments for frame in frames_in(segment)}
        return self.listed_seconds - len(shown) / FRAME_RATE

    @property
    def bits_per_second(self) -> float:
        return 8 * sum(map(len, self.segments)) / self.listed_seconds


def play(connection: http.client.HTTPConnection, master: str) -> Playback:
    """Starts with the lowest rendition, and plays as soon as it has one segment."""

    def get(target: str) -> bytes:
        connection.request("GET", target)
        reply = connection.getresponse()
        if reply.status != 200:
            raise OSError(f"{target}: status {reply.status}")
        return reply.read()

    began = time.monotonic()
    playlists = {}
    for bandwidth, uri in renditions_in(get(master).decode()):
        target = urljoin(master, uri)
        listed = segments_in(get(target).decode())
        playlists[bandwidth] = [(seconds, urljoin(target, name)) for seconds, name in listed]

    playback = Playback()
    throughputs: list[float] = []
    runs_dry_at = 0.0
    bandwidth = min(playlists)
    for number in range(len(playlists[bandwidth])):
        seconds, target = playlists[bandwidth][number]
        time.sleep(max(0, runs_dry_at - (BUFFER_SEGMENTS - 1) * seconds - time.monotonic()))
        asked = time.monotonic()
        playback.segments.append(get(target))
        arrived = time.monotonic()
        if number == 0:
            playback.start_seconds = arrived - began
        else:
            playback.waiting_seconds += max(0, arrived - runs_dry_at)
        runs_dry_at = max(runs_dry_at, arrived) + seconds
        playback.listed_seconds += seconds

        throughputs.append(8 * len(playback.segments[-1]) / (arrived - asked))
        budget = SAFETY_FACTOR * harmonic_mean(throughputs[-ESTIMATE_SEGMENTS:])
        bandwidth = max((each for each in playlists if each <= budget), default=min(playlists))
    return playback
