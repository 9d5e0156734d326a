"""A link whose rate towards the client can be set, or can follow a trace."""

import math
import random
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import fmean

from support.chain import Chain
from support.network import Network, system_tool

FRAME = 1514


class ShapedLink(Network):
    """`middle` is a bridge with a token bucket, so the server sees a bottleneck in the network.

    The bucket's queue holds `buffer_seconds` at the rate, and at least 32 frames. The link adds no
    other delay. Both ends have a loopback.
    """

    def __init__(self, chain: Chain, buffer_seconds: float = 0.1, offload: bool = False) -> None:
        super().__init__(chain, offload=offload)
        self._buffer_seconds = buffer_seconds
        self.middle.ip(
            "link add bridge type bridge",
            "link set left master bridge",
            "link set right master bridge",
            "link set bridge up",
        )
        for end in (self.client, self.server):
            end.ip("link set lo up")

    def tc(self, *commands: str) -> None:
        command = [*self.middle, system_tool("tc") or "tc", "-batch", "-"]
        subprocess.run(command, input="\n".join(commands).encode(), check=True)

    def set_rate(self, bits_per_second: float) -> None:
        rate = bits_per_second / 8
        burst = max(2 * FRAME, rate / 500)
        limit = max(32 * FRAME, rate * self._buffer_seconds)
        shape = f"rate {rate:.0f}bps burst {burst:.0f} limit {limit:.0f}"
        self.tc(f"qdisc replace dev left root handle 1: tbf {shape}")

    @contextmanager
    def following(self, trace: Sequence[float], step_seconds: float = 1) -> Iterator[None]:
        """Gives the link each rate in turn, and starts again after the last."""
        ended = threading.Event()
        self.set_rate(trace[0])
        start = time.monotonic()

        def follow() -> None:
            step = 1
            while not ended.wait(start + step * step_seconds - time.monotonic()):
                self.set_rate(trace[step % len(trace)])
                step += 1

        follower = threading.Thread(target=follow)
        follower.start()
        try:
            yield
        finally:
            ended.set()
            follower.join()


def synthetic_trace(mean: float, variation: float, steps: int, seed: int) -> list[float]:
    """Log-normal rates with this mean, and about this coefficient of variation.

    Neighbouring steps are correlated, so that good and bad spells last for several steps.
    """
    correlation = 0.8
    generator = random.Random(seed)
    sigma = math.sqrt(math.log(1 + variation**2))
    level = generator.gauss(0, 1)
    rates = []
    for _ in range(steps):
        level = correlation * level + math.sqrt(1 - correlation**2) * generator.gauss(0, 1)
        rates.append(math.exp(sigma * level))
    scale = mean / fmean(rates)
    return [rate * scale for rate in rates]
