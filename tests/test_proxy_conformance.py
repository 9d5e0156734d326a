"""Runs two public conformance suites against the proxy: h2spec and http-cache-tests."""

import json
import subprocess
from xml.etree import ElementTree

from support.host import ROOT, TIMEOUT_SECONDS
from support.proxy import LOOPBACK, free_port


def output_of(*command):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    assert done.stdout, done.stderr
    return done.stdout


def test_h2spec_passes_over_tls(proxy, nginx, authority, tool_folder, tmp_path):
    h2spec = tool_folder("h2spec", "go") / "h2spec"
    # h2spec also posts to this path, and its flow control cases need a body of five bytes or more.
    origin = nginx('location = / { return 200 "Hello, h2spec."; }')
    certificate = authority.issue()
    balancer = proxy(
        "conf/balance.click", BACKENDS=origin.address, CERT=certificate.cert, KEY=certificate.key
    )

    report = tmp_path / "h2spec.xml"
    options = ["--tls", "--insecure", "--host", LOOPBACK, "--port", balancer.port]
    output = output_of(h2spec, *options, "--junit-report", report)

    assert report.exists(), output
    cases = list(ElementTree.parse(report).iter("testcase"))
    # A case has a child element if it failed or was skipped, and neither counts as a pass.
    failed = [
        f"{case.get('package')} {case.get('classname')}: {case[0].tag} {case[0].text or ''}"
        for case in cases
        if len(case)
    ]
    summary = "\n".join([f"{len(cases) - len(failed)} of {len(cases)} passed", *failed])
    print(summary)
    assert len(cases) == 145, output
    assert len(cases) - len(failed) >= 144, summary


def test_the_cache_passes_the_required_http_cache_tests(proxy, servers, tool_folder):
    """Of the suite's 160 required tests, three are only for browsers, which leaves 157.

    As on the suite's result page, a test passes only if those that it depends on pass too.
    """
    folder = tool_folder("http-cache-tests", "npm")
    suite = ["node", "--no-warnings", ROOT / "tests/support/cache_tests.mjs", folder]
    port = free_port()
    servers.start([*suite, "serve", port], port)
    cache = proxy("conf/cache.click", BACKENDS=f"{LOOPBACK}:{port}")

    reasons = json.loads(output_of(*suite, "run", cache.url))

    failed = [f"{name}: {reason}" for name, reason in reasons.items() if reason is not None]
    summary = "\n".join([f"{len(reasons) - len(failed)} of {len(reasons)} passed", *failed])
    print(summary)
    assert len(reasons) == 157
    assert len(reasons) - len(failed) >= 145, summary
