"""WEIR_STRESS changes what FastClick is free to change, and nothing else."""

import pytest

from support.captures import frames_of

FRAMES = [n.to_bytes(2) * 30 for n in range(300)]
SEEDS = range(1, 9)


@pytest.fixture
def dumped(weir, capture, tmp_path):
    def run(path, seed):
        capture(FRAMES)
        graph = f"FromCapture(in.pcap, STOP true) -> {path} -> out :: ToDump(out.pcap); "
        graph += "t[1] -> out" if "Tee" in path else ""
        weir(graph, env={"WEIR_STRESS": str(seed)})
        return (tmp_path / "out.pcap").read_bytes()

    return run


@pytest.mark.parametrize("seed", SEEDS)
def test_packets_keep_their_order_time_and_paint(dumped, seed):
    path = "Counter -> PaintSwitch -> Paint(0) -> PaintSwitch"
    assert dumped(path, seed) == dumped(path, "")
    assert list(frames_of(dumped(path, seed))) == FRAMES


def test_batches_are_cut_by_the_seed(dumped):
    # Tee repeats each batch, so the order of its copies shows where the cuts were.
    orders = [dumped("t :: Tee", seed) for seed in ["", *SEEDS]]
    assert len(set(orders)) == len(orders)
    assert dumped("t :: Tee", 1) == orders[1]
    assert all(sorted(frames_of(order)) == sorted(FRAMES * 2) for order in orders)


def test_elements_are_shuffled_within_a_phase_only(weir):
    def first_to_fail(graph):
        runs = (weir.fails(graph, env={"WEIR_STRESS": str(seed)}) for seed in SEEDS)
        return {run.stderr.split()[1] for run in runs}

    assert first_to_fail("a :: Idle(1); b :: Idle(1)") == {"a", "b"}
    assert first_to_fail("a :: Idle(1); early :: DriverManager(wrong)") == {"early"}


def test_a_bad_seed_is_refused(weir):
    assert "WEIR_STRESS" in weir.fails("Idle", env={"WEIR_STRESS": "yes"}).stderr
