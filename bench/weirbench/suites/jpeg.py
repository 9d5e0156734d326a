"""Load times of pages of photographs on a varying 3G link, with and without AdaptJPEG."""

import io
import math
import random
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module, resources
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

from support.chain import Process, chain_on, until
from support.host import Host
from support.network import SERVER, can_make_namespaces, system_tool
from support.shaped import ShapedLink, synthetic_trace

from ..results import Figure, Missing, Result
from ..settings import BUILD, Settings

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

ALONE, PROXIED = "nginx alone", "an nginx proxy"
ADAPTED, COLD = "AdaptJPEG", "AdaptJPEG, with a new client for each page"
COARSE = "AdaptJPEG(STRENGTH 32)"
PORTS = {ALONE: 80, PROXIED: 8000, ADAPTED: 8001, COLD: 8001, COARSE: 8001}
NGINX_PROXY = f"""
daemon off; master_process off; user root; pid proxy.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    upstream web {{ server 127.0.0.1:80; keepalive 16; }}
    server {{
        listen {PORTS[PROXIED]};
        location / {{
            proxy_pass http://web; proxy_http_version 1.1; proxy_set_header Connection "";
        }}
    }}
}}
"""
GRAPH = f"""
    require(package "weir");
    FromClients({SERVER}:{PORTS[ADAPTED]}) -> FrameHTTP -> AdaptJPEG -> ToServers(web);
    web :: ServerPool(127.0.0.1:80);
"""

Page = list[bytes]


@dataclass(frozen=True)
class Load:
    page: str
    seconds: float
    images: Page


class Site:
    """nginx with every page, behind a link of its own, and behind a proxy if `name` says so."""

    def __init__(self, name: str, pages: dict[str, Page], stack: ExitStack) -> None:
        self.name = name
        self.loads: list[Load] = []
        self._pages = pages
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._chain = stack.enter_context(chain_on(Host(BUILD / "weir", self._folder), BUILD))
        self._link = ShapedLink(self._chain)
        self._weir: Process | None = None
        for page, images in pages.items():
            for number, image in enumerate(images):
                (self._folder / f"{page}-{number}.jpg").write_bytes(image)
        self._link.nginx()
        if name == PROXIED:
            (self._folder / "proxy.conf").write_text(NGINX_PROXY)
            options = ["-p", self._folder, "-c", "proxy.conf", "-e", "stderr"]
            self._chain.start([*self._link.server, system_tool("nginx"), *options])
            until((self._folder / "proxy.pid").exists, "the nginx proxy")
        self._link.curl("peer")  # ARP is not part of the first page

    def forget_client(self) -> None:
        if self._weir:
            self._weir.stop()
        graph = GRAPH.replace(ADAPTED, COARSE) if self.name == COARSE else GRAPH
        self._weir = self._chain.start([*self._link.server, *self._chain.host.command(graph)])
        self._weir.says("listening on")

    def load(self, page: str, trace: list[float], is_first: bool) -> None:
        """Fetches a page's images on new connections, as many at once as a browser does."""
        if self.name == COLD or (self.name in (ADAPTED, COARSE) and is_first):
            self.forget_client()
        count = len(self._pages[page])
        options = ["--parallel", "--parallel-immediate", "--parallel-max", str(CONNECTIONS)]
        options += ["--fail", "--output", f"{self._folder}/got-#1"]
        host = f"{SERVER}:{PORTS[self.name]}"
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
    if not (can_make_namespaces() and system_tool("nginx") and find_spec("skimage")):
        yield Missing("jpeg", "it needs network namespaces, nginx and scikit-image", failed=False)
        return
    generator = random.Random(settings.seed)
    pages = {name: make_page(*shape, generator) for name, shape in PAGES.items()}
    names = list(pages)
    with ExitStack() as stack, ThreadPoolExecutor(len(PORTS)) as pool:
        sites = [Site(name, pages, stack) for name in PORTS]
        for shape, visit in product(TRACES, range(settings.scaled(VISITS))):
            trace = synthetic_trace(*shape, TRACE_SECONDS, generator.getrandbits(32))
            for step in range(len(names)):
                # All sites load the page at once, from the same point of the trace.
                page, start = names[(visit + step) % len(names)], generator.randrange(len(trace))
                rates = trace[start:] + trace[:start]
                for job in [pool.submit(site.load, page, rates, step == 0) for site in sites]:
                    job.result()
    yield from figures(*sites)


def figures(alone: Site, proxied: Site, *adapted: Site) -> Iterator[Figure]:
    for site in (alone, proxied):
        if any(original != reply for original, reply in site.pairs()):
            raise OSError(f"{site.name} changed an image")
    for site in (alone, proxied, *adapted):
        unit = f"ms, over {len(site.loads)} pages on synthetic 3G traces"
        yield Figure(f"jpeg: mean load time with {site.name}", 1000 * site.seconds(), unit)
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
