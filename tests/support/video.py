"""Encodes small HLS videos with ffmpeg, and inspects MPEG transport streams."""

import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

FRAME_RATE = 25
PACKET_SIZE = 188
VIDEO_PID, AUDIO_PID = 0x100, 0x101
FFMPEG = ["ffmpeg", "-nostdin", "-hide_banner"]
# Noise makes the encoder use all of its bitrate.
PICTURE = f"testsrc2=size=256x144:rate={FRAME_RATE},noise=alls=30:allf=t:all_seed=1"


def ffmpeg_obstacle() -> str | None:
    if not shutil.which("ffmpeg"):
        return "ffmpeg is not installed"
    encoders = subprocess.run([*FFMPEG, "-encoders"], capture_output=True, check=True).stdout
    return None if b"libx264" in encoders else "ffmpeg was built without libx264"


@dataclass(frozen=True)
class Encoding:
    """One rendition. `kilobits` is the video's rate, to which the audio adds 32."""

    kilobits: int
    size: str = "256x144"
    b_frames: int = 0


def encode(
    folder: Path,
    encodings: Sequence[Encoding],
    seconds: int,
    segment_seconds: int,
    key_frame_seconds: float,
    *options: str,
) -> None:
    """Writes `master.m3u8`, and for the Nth encoding `N/index.m3u8` and `N/0.ts` onwards."""
    command = [*FFMPEG, "-v", "error", "-f", "lavfi", "-i", PICTURE, "-f", "lavfi", "-i", "sine"]
    for at, encoding in enumerate(encodings):
        command += ["-map", "0:v", "-map", "1:a", f"-s:v:{at}", encoding.size]
        command += [f"-bf:v:{at}", str(encoding.b_frames)]
        for option in ("b", "maxrate", "bufsize"):
            command += [f"-{option}:v:{at}", f"{encoding.kilobits}k"]
    command += ["-t", str(seconds), "-c:v", "libx264", "-preset", "ultrafast", "-threads", "1"]
    command += ["-g", str(round(key_frame_seconds * FRAME_RATE)), "-sc_threshold", "0"]
    command += ["-c:a", "aac", "-aac_coder", "fast", "-b:a", "32k", "-f", "hls"]
    command += ["-hls_time", str(segment_seconds), "-hls_playlist_type", "vod"]
    command += ["-var_stream_map", " ".join(f"v:{at},a:{at}" for at in range(len(encodings)))]
    command += ["-master_pl_name", "master.m3u8", "-hls_segment_filename", "%v/%d.ts"]
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([*command, *options, "%v/index.m3u8"], cwd=folder, check=True)


def renditions_in(master: str) -> list[tuple[int, str]]:
    """The bandwidth and the URI of each, from the lowest up."""
    found = re.findall(r"[:,]BANDWIDTH=(\d+).*\n(.+)", master)
    return sorted((int(bandwidth), uri) for bandwidth, uri in found)


def segments_in(playlist: str) -> list[tuple[float, str]]:
    """The duration and the URI of each."""
    found = re.findall(r"#EXTINF:([\d.]+).*\n(.+)", playlist)
    return [(float(seconds), uri) for seconds, uri in found]


@dataclass(frozen=True)
class Packet:
    raw: bytes

    @property
    def pid(self) -> int:
        return int.from_bytes(self.raw[1:3]) & 0x1FFF

    @property
    def adaptation(self) -> bytes:
        return self.raw[4 : 5 + self.raw[4]] if self.raw[3] & 0x20 else b""

    @property
    def payload(self) -> bytes:
        return self.raw[4 + len(self.adaptation) :] if self.raw[3] & 0x10 else b""

    @property
    def clock(self) -> bytes:
        """The program clock reference, if it has one."""
        field = self.adaptation
        return field[2:8] if len(field) > 1 and field[1] & 0x10 else b""


def packets_in(stream: bytes) -> Iterator[Packet]:
    assert len(stream) % PACKET_SIZE == 0
    assert set(stream[::PACKET_SIZE]) == {0x47}
    return (Packet(stream[at : at + PACKET_SIZE]) for at in range(0, len(stream), PACKET_SIZE))


@dataclass
class Frame:
    pts: int
    dts: int
    data: bytes


def _timestamp(field: bytes) -> int:
    bits = int.from_bytes(field)
    return (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7FFF) << 15 | bits >> 1 & 0x7FFF


def frames_in(stream: bytes) -> list[Frame]:
    """The video's frames in the order of decoding, without the zeros that may follow each."""
    units: list[bytearray] = []
    for packet in packets_in(stream):
        if packet.pid == VIDEO_PID and packet.payload:
            if packet.raw[1] & 0x40:
                units.append(bytearray())
            units[-1] += packet.payload
    return [
        Frame(
            _timestamp(pes[9:14]),
            _timestamp(pes[14:19] if pes[7] & 0x40 else pes[9:14]),
            pes[9 + pes[8] :].rstrip(b"\0"),
        )
        for pes in map(bytes, units)
    ]


def check_stream(stream: bytes, original: bytes) -> None:
    """Requires a valid stream, which differs from the original only in its video's frames."""
    ours, theirs = list(packets_in(stream)), list(packets_in(original))
    assert [p for p in ours if p.pid != VIDEO_PID] == [p for p in theirs if p.pid != VIDEO_PID]
    assert [p.clock for p in ours if p.clock] == [p.clock for p in theirs if p.clock]
    by_pid = defaultdict(list)
    for packet in ours:
        by_pid[packet.pid].append(packet)
    for packets in by_pid.values():
        for before, after in pairwise(packets):
            assert (after.raw[3] - before.raw[3]) % 16 == bool(after.payload)
    frames = frames_in(stream)
    assert all(before.dts < after.dts for before, after in pairwise(frames))
    assert all(frame.dts <= frame.pts for frame in frames)
    assert len({frame.pts for frame in frames}) == len(frames)


def decoding_messages(stream: bytes, level: str = "warning") -> str:
    """What ffmpeg says while it decodes all of the stream."""
    command = [*FFMPEG, "-v", level, "-threads", "1", "-f", "mpegts", "-i", "-", "-f", "null", "-"]
    done = subprocess.run(command, input=stream, capture_output=True, check=False)
    return done.stderr.decode() or (f"exit status {done.returncode}" if done.returncode else "")
