"""Load times of pages of photographs on a varying 3G link, with and without AdaptJPEG."""

import io
import math
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module, resources
from importlib.util import find_spec
from itertools import product
from statistics import fmean
from typing import Any

from support.network import SERVER
from support.proxy_load import graph
from support.shaped import synthetic_trace

from ..proxy.process import Server
from ..results import Figure, Missing, Result
from ..settings import Settings
from ..site import ALONE, ORIGIN_PORT, PROXIED, PROXY_PORT, Site, site_obstacle

# The number of images and their kilobytes on each page, from table 3 of the ModNet paper.
PAGES = {"BBC": (24, 940), "IMDB": (44, 314), "Pinterest": (57, 1082), "Yahoo": (20, 282)}
# The mean in bits per second and the coefficient of variation of its three traces, from table 2.
TRACES = [(2.67e6, 0.54), (1.95e6, 0.58), (1.51e6, 0.60)]
TRACE_SECONDS = 400
# The everyday colour photographs among those that scikit-image ships.
PHOTOGRAPHS = ["astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg"]
QUALITY = 85
CONNECTIONS = 6
VISITS = 4  # for each trace, so that each page comes first once
TARGET = 3

ADAPTED, COLD = "behind AdaptJPEG", "behind AdaptJPEG, with a new client for each page"
GENTLE = "behind AdaptJPEG(STRENGTH 16)"
STAGES = {ADAPTED: "AdaptJPEG", COLD: "AdaptJPEG", GENTLE: "AdaptJPEG(STRENGTH 16)"}

Page = list[bytes]


@dataclass(frozen=True)
class Load:
    page: str
    seconds: float
    images: Page


class Gallery:
    """nginx with every page, behind a link of its own, and behind a proxy if `name` says so."""

    def __init__(self, name: str, pages: dict[str, Page], stack: ExitStack) -> None:
        self.name = name
        self.loads: list[Load] = []
        self._pages = pages
        self._site = stack.enter_context(Site())
        self._folder, self._link = self._site.folder, self._site.link
        self._weir: Server | None = None
        for page, images in pages.items():
            for number, image in enumerate(images):
                (self._folder / f"{page}-{number}.jpg").write_bytes(image)
        self._site.nginx()
        if name == PROXIED:
            self._site.nginx_proxy()
        self._link.curl("", host=f"{SERVER}:{ORIGIN_PORT}")  # ARP is not part of the first page

    def forget_client(self) -> None:
        if self._weir:
            self._weir.process.terminate()
            self._weir.process.wait()
        self._weir = self._site.weir_proxy(graph(f"FrameHTTP -> {STAGES[self.name]}"))

    def load(self, page: str, trace: list[float], is_first: bool) -> None:
        """Fetches a page's images on new connections, as many at once as a browser does."""
        if self.name == COLD or (self.name in STAGES and is_first):
            self.forget_client()
        count = len(self._pages[page])
        options = ["--parallel", "--parallel-immediate", "--parallel-max", str(CONNECTIONS)]
        options += ["--fail", "--output", f"{self._folder}/got-#1"]
        host = f"{SERVER}:{ORIGIN_PORT if self.name == ALONE else PROXY_PORT}"
        with self._link.following(trace):
            start = time.monotonic()
            done = self._link.curl(f"{page}-[0-{count - 1}].jpg", *options, seconds=300, host=host)
            seconds = time.monotonic() - start
        done.check_returncode()
        files = [self._folder / f"got-{number}" for number in range(count)]
        self.loads.append(Load(page, seconds, [file.read_bytes() for file in files]))
        for file in files:
            file.unlink()

    def seconds(self, page: str | None = None) -> float:
        return fmean(load.seconds for load in self.loads if page in (None, load.page))

    def pairs(self) -> list[tuple[bytes, bytes]]:
        """Each original with the reply to its request."""
        pages = (zip(self._pages[load.page], load.images, strict=True) for load in self.loads)
        return [pair for page in pages for pair in page]


def run(settings: Settings) -> Iterator[Result]:
    if site_obstacle() or not find_spec("skimage"):
        yield Missing("jpeg", site_obstacle() or "it needs scikit-image", failed=False)
        return
    generator = random.Random(settings.seed)
    pages = {name: make_page(*shape, generator) for name, shape in PAGES.items()}
    names = list(pages)
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        sites = [Gallery(name, pages, stack) for name in (ALONE, PROXIED, *STAGES)]
        for shape, visit in product(TRACES, range(settings.scaled(VISITS))):
            trace = synthetic_trace(*shape, TRACE_SECONDS, generator.getrandbits(32))
            for step in range(len(names)):
                # All sites load the page at once, from the same point of the trace.
                page, start = names[(visit + step) % len(names)], generator.randrange(len(trace))
                rates = trace[start:] + trace[:start]
                for job in [pool.submit(site.load, page, rates, step == 0) for site in sites]:
                    job.result()
    yield from figures(*sites)


def figures(alone: Gallery, proxied: Gallery, *adapted: Gallery) -> Iterator[Figure]:
    for site in (alone, proxied):
        if any(original != reply for original, reply in site.pairs()):
            raise OSError(f"nginx {site.name} changed an image")
    for site in (alone, proxied, *adapted):
        unit = f"ms, over {len(site.loads)} pages on synthetic 3G traces"
        yield Figure(f"jpeg: mean load time, nginx {site.name}", 1000 * site.seconds(), unit)
    for site in adapted:
        pairs = site.pairs()
        scores = [similarity(*pair) for pair in pairs]
        share = sum(len(reply) for _, reply in pairs) / sum(len(image) for image, _ in pairs)
        each = ", ".join(f"{page} {alone.seconds(page) / site.seconds(page):.2f}" for page in PAGES)
        speedup = alone.seconds() / site.seconds()
        unit = f"times as fast ({speedup:.2f} in all; {each}), with {share:.0%} of the bytes"
        unit += f"; mean SSIM {fmean(scores):.3f}, least {min(scores):.3f}"
        target = TARGET if site.name == ADAPTED else None
        yield Figure(f"jpeg: {site.name}, against nginx alone", speedup, unit, least=target)


def make_page(count: int, kilobytes: int, generator: random.Random) -> Page:
    """Parts of the photographs, whose sizes are log-normal and add up to about `kilobytes`."""
    weights = [generator.lognormvariate(0, 0.7) for _ in range(count)]
    page: Page = []
    for number, weight in enumerate(weights):
        left = 1000 * kilobytes - sum(map(len, page))
        page.append(crop(left * weight / sum(weights[number:]), generator))
    return page


def crop(size: float, generator: random.Random) -> bytes:
    """A part of a photograph that takes about `size` bytes, or all of it if that takes fewer."""
    data = (resources.files("skimage") / "data" / generator.choice(PHOTOGRAPHS)).read_bytes()
    photograph = decode(data, "RGB")
    across, down, scale = generator.random(), generator.random(), 1.0
    for _ in range(4):
        width, height = (max(32, round(side * scale)) for side in photograph.size)
        left, top = across * (photograph.width - width), down * (photograph.height - height)
        file = io.BytesIO()
        photograph.crop((left, top, left + width, top + height)).save(file, "JPEG", quality=QUALITY)
        scale = min(1, scale * math.sqrt(max(size, 1) / file.tell()))
    return file.getvalue()


def decode(file: bytes, mode: str) -> Any:
    return import_module("PIL.Image").open(io.BytesIO(file)).convert(mode)


def similarity(original: bytes, reply: bytes) -> float:
    """The SSIM of the luma, as Wang and others define it. A reply must decode, to the same size."""
    images = [import_module("numpy").asarray(decode(file, "L")) for file in (original, reply)]
    ssim = import_module("skimage.metrics").structural_similarity
    return float(ssim(*images, gaussian_weights=True, use_sample_covariance=False, data_range=255))
