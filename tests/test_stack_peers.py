"""The shipped stacks against tshark, on other people's captures and on built traffic."""

import shutil
from random import Random

import pytest

from support.stack_peer import FIELDS, findings
from support.stack_traffic import sessions

pytestmark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")

CAPTURES = {
    "zeek__gtp1_gn_normal_incl_fragmentation.pcap": "gtp",
    "zeek__gtp6_gtp_0x32.pcap": "gtp",
    "tcpdump__pptp.pcap": "pptp",
    "zeek__gre-pptp.pcap": "pptp",
    "zeek__communityid-sctp.pcap": "sctp",
    "zeek__quic-curl-8.1.2-dev-http3-www-google-de.pcap": "quic",
}


@pytest.mark.parametrize("name", CAPTURES)
def test_a_public_capture_agrees_with_tshark(weir, shared, name):
    ours, theirs, seen = findings(weir, CAPTURES[name], shared / "captures" / name)

    assert ours == theirs
    assert "flow" in {kind for kind, _ in ours}
    assert not any(seen.counters.values())


@pytest.mark.parametrize("stack", FIELDS)
def test_built_traffic_agrees_with_tshark(weir, capture, stack):
    ours, theirs, seen = findings(weir, stack, capture(sessions(stack, Random(1), 6, 3000)))

    assert ours == theirs
    assert {"flow", "payload"} < {kind for kind, _ in ours}
    assert seen.of("error") == []
