"""The other tools, each set up to be as fast as it can at the work that Weir's graph does."""

from pathlib import Path

from . import checks
from .measure import Job
from .settings import BENCH, WORK
from .workloads import Plan, Workload


def libnids(workload: Workload, load: Plan) -> Job:
    # It evicts once three quarters of the table are in use. Its default size is 1,040.
    table_size = 2 * load.open + 1040
    expected = {name: workload.totals[name] for name in ("flows", "stream_bytes")}
    return Job(
        [WORK / "nids-count", workload.capture, str(table_size)],
        lambda out: checks.counts(out / "stdout", expected),
    )


def suricata_flows(workload: Workload, load: Plan) -> Job:
    # A flow log needs no bytes, and a depth of 1 is the nearest to no reassembly.
    return Job(
        [*_suricata(workload, load, "flow", depth=1), "--disable-detection"],
        lambda out: checks.flow_log(out / "eve.json", workload),
    )


def suricata_match(workload: Workload, load: Plan, patterns: int) -> Job:
    return Job(
        [*_suricata(workload, load, "alert", depth=0), "-S", workload.rules(patterns)],
        lambda out: checks.alert_set(out / "eve.json", workload, patterns),
    )


def tcpflow(workload: Workload, load: Plan) -> Job:
    descriptors = 2 * load.open + 16
    options = ["-S", "enable_report=NO", "-f", str(descriptors), "-o", "streams"]
    return Job(
        ["tcpflow", *options, "-r", workload.capture],
        lambda out: checks.stream_files(out / "streams", workload),
    )


def _suricata(workload: Workload, load: Plan, record: str, depth: int) -> list[str | Path]:
    settings = {
        "outputs.0.eve-log.types.0": record,
        "flow.hash-size": max(65536, 2 * load.connections),
        "flow.prealloc": load.connections,
        "stream.reassembly.depth": depth,
    }
    options = [f"--set={name}={value}" for name, value in settings.items()]
    configuration = BENCH / "peers" / "suricata.yaml"
    return ["suricata", "-c", configuration, "-l", ".", *options, "-r", workload.capture]
