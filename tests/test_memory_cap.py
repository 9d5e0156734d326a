"""The whole process under floods. `bench/run --suites floods` has them at full size."""

import pytest

from support.floods import Flood
from support.monitor import REQUIRE

CAP = 64 << 20


@pytest.mark.parametrize(
    ("kind", "senders", "relief"),
    [
        ("syn", 600_000, "evicted"),
        ("holes", 20_000, "hold_limit"),
        ("fragments", 100_000, "fragment_evicted"),
    ],
)
def test_a_flood_stays_within_the_cap_and_spares_honest_streams(weir, kind, senders, relief):
    if b"__asan_init" in weir.binary.read_bytes():
        pytest.skip("a sanitizer keeps freed memory")

    outcome = Flood(kind, senders).run(weir.binary, weir.directory, CAP)

    assert 0.7 * CAP < outcome.peak_bytes <= 1.05 * CAP
    assert outcome.counters[relief] > 0
    assert outcome.exact
    assert outcome.sent == outcome.counters["packets"] == outcome.accounted


def test_a_cap_that_leaves_no_room_is_refused(weir):
    result = weir.fails(REQUIRE + "Idle -> FlowClassifier(MEMORY 4MB) -> Discard;")

    assert "before its first packet" in result.stderr
