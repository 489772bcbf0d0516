"""Tests that what lesson 14 says is true of its own cells and recordings."""

import numpy as np
import pytest

from helpers import card_figures, cuda, show_occupancy, traffic
from tests.support.exercises import defined_before
from tests.support.marks import needs_compiler
from tests.support.real_lessons import recorded

H100, N = card_figures("H100"), 2**25
COPY = "the device's copy"


@pytest.fixture(scope="module")
def lesson():
    names = defined_before("column_totals")
    # The functions' own globals, which the lesson sets in cells that define nothing.
    names["gather_limits"].__globals__.update(card=H100, copy_seconds=8 * N / H100.memory_byte_rate)
    return names


@pytest.mark.parametrize(
    ("name", "slow", "fast"),
    [
        ("14_gathers", "stride 16", "stride 2"),
        ("14_strides", "strided stores", "strided loads"),
        ("14_wavefronts", "tile 32 wide", "tile 33 wide"),
        ("14_atomics", "4,096 blocks", "1,024 blocks"),
        ("14_blocks", "blocks of 32", "blocks of 256"),
        ("14_latency", "64 blocks", "1,024 blocks"),
        ("14_occupancy", "8 values in turn", "8 values together"),
        ("14_arithmetic", "512 steps", "16 steps"),
        ("14_nearest", "slow_nearest", "nearest"),
        ("14_spills", "32 registers", "no limit"),
        ("14_wrong", "rising values", "falling values"),
        ("14_totals", "slow_totals", "column_totals"),
    ],
)
def test_each_pair_differs_by_two_times_on_the_card(name, slow, fast):
    assert recorded(name)[slow] > 2 * recorded(name)[fast]


@pytest.mark.parametrize(
    ("name", "label", "function", "arguments", "limit", "microseconds"),
    [
        ("14_gathers", "stride 16", "gather_limits", (N // 2, 16), "device memory", 384),
        ("14_wavefronts", "tile 32 wide", "tile_limits", (32,), "L1 and shared memory", 128),
        ("14_atomics", "4,096 blocks", "atomic_limits", (4096,), "atomics", 1846),
        ("14_blocks", "blocks of 32", "block_limits", (32,), "starting blocks", 636),
        ("14_latency", "64 blocks", "latency_limits", (64, 8, 2048), "latency", 750),
        ("14_occupancy", "1 value each", "latency_limits", (N / 128, 4, 1), "latency", 304),
        ("14_arithmetic", "512 steps", "arithmetic_limits", (512,), "float32 arithmetic", 540),
    ],
)
def test_a_forecast_by_hand_is_near_the_recording(
    lesson, name, label, function, arguments, limit, microseconds
):
    limits = lesson[function](*arguments)
    assert max(limits, key=limits.get) == limit
    assert round(limits[limit] * 1e6) == microseconds
    assert limits[limit] == pytest.approx(recorded(name)[label], rel=0.2)


def test_the_staircase_has_the_three_levels_of_the_text():
    times = recorded("14_staircase")["one load"]
    levels = [times[nbytes] * 1e9 for nbytes in (64 << 10, 4 << 20, 256 << 20)]
    assert levels == pytest.approx([20, 150, 350], rel=0.2)
    assert times[32 << 20] > 1.2 * times[16 << 20]


def test_the_roofline_is_a_roof_with_its_corner_where_the_text_says():
    peak = 2 * 32 * H100.multiprocessors * H100.float32_rate
    assert round(peak / H100.memory_byte_rate) == 21
    for each_byte, billions in recorded("14_roofline")["measured"].items():
        assert 0.6 < billions * 1e9 / min(peak, each_byte * H100.memory_byte_rate) < 1


def test_a_quarter_of_the_occupancy_is_enough():
    times = recorded("14_occupancy")
    assert times["8 values together"] < 1.25 * times[COPY]


@pytest.mark.parametrize(
    ("block", "said"),
    [
        ((256, 32, 0), "8 blocks, limited by threads and registers. Occupancy is 100%"),
        ((256, 40, 0), "6 blocks, limited by registers. Occupancy is 75%"),
        ((32, 32, 0), "32 blocks, limited by blocks. Occupancy is 50%"),
        ((128, 32, 48 << 10), "4 blocks, limited by shared memory. Occupancy is 25%"),
        ((1024, 255, 0), "too little room for this block's registers"),
    ],
)
def test_the_sliders_answer_as_the_text_does(block, said):
    assert said in show_occupancy(*block, "H100").alt


def test_the_copies_are_right_for_a_size_that_fills_no_block(lesson):
    a = np.arange(2501, dtype=np.float32)
    for name, options in (
        ("copy_one", {"threads": 32}),
        ("copy_in_a_loop", {"blocks": 2}),
        ("copy_eight", {"kernel": lesson["copy_in_turn_kernel"]}),
        ("copy_eight", {"kernel": lesson["copy_together_kernel"]}),
    ):
        d_out = cuda.to_device(np.zeros_like(a))
        lesson[name](cuda.to_device(a), d_out, **options)
        np.testing.assert_array_equal(d_out.copy_to_host(), a)


@needs_compiler
@pytest.mark.slow
def test_the_tool_names_the_limits_of_the_text(lesson):
    def forecast(launch, *shapes):
        with traffic(sample=True) as report:
            launch(*(cuda.device_array(shape, np.float32) for shape in shapes))
        return report.forecast("H100").kernels[0]

    nearest = forecast(lesson["slow_nearest"], N // 8, 64, N // 8)
    assert (nearest.limit, nearest.memory_bytes) == ("integer arithmetic", 0)
    totals = forecast(lesson["slow_totals"], (4096, 8192), 8192)
    assert totals.limit == "latency"
    assert totals._main.model.instructions.typical.rounds == pytest.approx(1024, rel=0.01)
    free, limited = (forecast(lesson["centre_columns"](n), *[(64, 4096)] * 2) for n in (None, 32))
    assert (free.spill_bytes, limited.occupancy) == (0, 1)
    assert limited.spill_bytes > 0 and free.occupancy < 0.5
