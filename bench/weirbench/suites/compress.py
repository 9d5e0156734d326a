"""Download times of a large report at each level of compression. See docs/performance.md."""

import random
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import product
from statistics import fmean, median

from ..results import Figure, Missing, Result
from ..settings import Settings
from ..site import ORIGIN_PORT, PROXY_PORT, Site, site_obstacle

MEGABITS = (2, 240)
CLIENTS = (1, 40)
REPORT, REPORT_SIZE = "report.html", 3_000_000
TARGET_PERCENT = 110
ADAPTIVE = "CompressHTTP(LEVEL adaptive)"
FIXED = [f"CompressHTTP(LEVEL {level})" for level in (1, 4, 6, 9)]
IN_NGINX = {f"nginx with gzip {level}": level for level in (1, 6, 9)}
IN_PROXY = {f"an nginx proxy with gzip {level}": level for level in (1, 9)}
PLAIN = "nginx without gzip"
GZIP = "gzip on; gzip_proxied any; gzip_comp_level {};"


def run(settings: Settings) -> Iterator[Result]:
    if obstacle := site_obstacle():
        yield Missing("compress", obstacle, failed=False)
        return
    report = usage_report(random.Random(settings.seed))
    for megabits, count in product(MEGABITS, CLIENTS):
        names = [ADAPTIVE, *FIXED, *IN_NGINX, *IN_PROXY]
        # Without compression, one download at the lower rate takes 12 s.
        names += [PLAIN] if megabits == max(MEGABITS) else []
        times: dict[str, list[float]] = {name: [] for name in names}
        sizes = {}
        with ExitStack() as stack:
            sites = {name: stack.enter_context(Site(offload=megabits > 10)) for name in names}
            ports = {name: start(site, name, report) for name, site in sites.items()}
            sources = {name: site.give_links(count, megabits * 1e6) for name, site in sites.items()}
            for _, name in product(range(settings.repeats), names):
                seconds = settings.seconds * (1 if count == 1 else 3)
                done = sites[name].download(sources[name], ports[name], REPORT, seconds)
                times[name].append(1000 * fmean(each.seconds for each in done))
                sizes[name] = fmean(each.size for each in done)

        title = f"compress: {count} at {megabits} Mbit/s"
        for name in names:
            unit = f"ms, at a ratio of {len(report) / sizes[name]:.1f}"
            yield Figure(f"{title}, {name}", median(times[name]), unit)
        best = min([*FIXED, *IN_NGINX, *IN_PROXY], key=lambda name: median(times[name]))
        percent = 100 * median(times[ADAPTIVE]) / median(times[best])
        yield Figure(f"{title}, adaptive against the best", percent, f"% of {best}", TARGET_PERCENT)


def start(site: Site, name: str, report: bytes) -> int:
    """Returns the port for the clients."""
    (site.folder / REPORT).write_bytes(report)
    if name == ADAPTIVE or name in FIXED:
        site.module(f"FrameHTTP -> {name} ->")
        site.nginx("sendfile on;", site.delegated)
    else:
        site.nginx("sendfile on; " + (GZIP.format(IN_NGINX[name]) if name in IN_NGINX else ""))
    if name in IN_PROXY:
        site.nginx_proxy(GZIP.format(IN_PROXY[name]) + "proxy_buffers 16 64k;")
    return PROXY_PORT if name in IN_PROXY else ORIGIN_PORT


def usage_report(generator: random.Random) -> bytes:
    """A cloud's hourly bill, like the paper's, which gzip shrinks by a factor of 34 to 51."""
    kinds = ["BoxUsage:m1.small", "DataTransfer-In-Bytes", "DataTransfer-Out-Bytes"]
    kinds += ["EBS:VolumeIOUsage", "EBS:VolumeUsage", "EBS:SnapshotUsage", "ElasticIP:IdleAddress"]
    rows, size, hour = [], 0, 0
    while size < REPORT_SIZE:
        times = [
            f"{at // 720 + 1:02}/{at // 24 % 30 + 1:02}/14 {at % 24:02}:00:00"
            for at in (hour, hour + 1)
        ]
        for kind in kinds:
            value = generator.randrange(10**5) if "Bytes" in kind else 1
            rows.append(
                "<OperationUsage>\n\t<ServiceName>Compute</ServiceName>\n"
                f"\t<OperationName>RunInstances</OperationName>\n\t<UsageType>{kind}</UsageType>\n"
                f"\t<StartTime>{times[0]}</StartTime>\n\t<EndTime>{times[1]}</EndTime>\n"
                f"\t<UsageValue>{value}</UsageValue>\n</OperationUsage>\n"
            )
            size += len(rows[-1])
        hour += 1
    return "".join(rows).encode()
