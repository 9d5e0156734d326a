"""The command line of bench/run."""

import argparse
import math
import os
import subprocess
import sys
from pathlib import Path

from . import report
from .proxy.loads import LOADS
from .results import Comparison, Missing, Result, Throughput
from .settings import WORK, Settings
from .suites import SUITES
from .suites.proxy import PEERS
from .workloads import PLANS


def parse() -> tuple[list[str], Settings, Path]:
    cpus = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Times Weir beside its peers, and prints the results as Markdown.",
        epilog="Suites may also come first, as in `bench/run proxy`. CLICK=BINARY names a "
        "FastClick for the fastclick, functions and proxy suites. SNORT and THESIS_SNORT "
        "name the binaries for the snort suite.",
    )
    add = parser.add_argument
    add("--suites", nargs="+", choices=SUITES, default=list(SUITES), help="default: all")
    add("--workloads", nargs="+", choices=PLANS, default=list(PLANS), help="default: all")
    add("--repeats", type=int, default=5, help="runs of each program (default: %(default)s)")
    add("--scale", type=float, default=1, help="multiplies the connections (default: %(default)s)")
    add("--seed", type=int, default=1, help="of the workloads (default: %(default)s)")
    add("--cpu", type=int, default=cpus[-1], help="the core to run on (default: %(default)s)")
    add("--out", type=Path, default=WORK, help="where results.* go (default: build/bench)")
    add = parser.add_argument_group("the proxy suite").add_argument
    add("--loads", nargs="+", choices=LOADS, default=list(LOADS), help="default: all")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="default: both; may be none")
    add("--seconds", type=int, default=Settings.seconds, help="of each run (default: %(default)s)")
    words = sys.argv[1:]
    if words and not words[0].startswith("-"):
        words.insert(0, "--suites")
    args = parser.parse_args(words)
    if args.seconds < 1:
        parser.error("--seconds must be positive")
    if args.repeats < 1 or not 0 < args.scale < math.inf or args.seed < 0:
        parser.error("--repeats and --scale must be positive, and --seed not negative")
    if args.cpu not in cpus:
        parser.error(f"--cpu must be one of {cpus}")
    settings = Settings(
        args.workloads,
        args.repeats,
        args.scale,
        args.seed,
        args.cpu,
        args.loads,
        args.peers,
        args.seconds,
    )
    return args.suites, settings, args.out


def weir_failed(result: Result) -> bool:
    if isinstance(result, Comparison | Throughput):
        return bool(result.weir.failure)
    return isinstance(result, Missing) and result.failed


def title(result: Result) -> str:
    if isinstance(result, Comparison):
        return f"{result.peer.name} on {result.workload}"
    return result.workload if isinstance(result, Throughput) else result.name


def main() -> int:
    suites, settings, out = parse()
    out.mkdir(parents=True, exist_ok=True)
    results: list[Result] = []
    for suite in suites:
        for result in SUITES[suite](settings):
            results.append(result)
            print(f"{suite}: {title(result)}", file=sys.stderr)

    about = report.machine()
    markdown = report.as_markdown(results, settings, about)
    print(markdown, end="")
    (out / "results.md").write_text(markdown)
    (out / "results.json").write_text(report.as_json(results, settings, about))
    (out / "results.png").unlink(missing_ok=True)
    if comparisons := [result for result in results if isinstance(result, Comparison)]:
        from . import plot  # here, so that --help works before matplotlib is installed

        plot.draw(comparisons, out / "results.png")
    print(f"results are in {out}", file=sys.stderr)
    return any(map(weir_failed, results))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench/run: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
