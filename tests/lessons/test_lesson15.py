"""Tests lesson 15's softmax, and that what the lesson says is true of its recordings."""

import numpy as np
import pytest

from helpers import cuda, traffic
from tests.support.exercises import defined_before
from tests.support.real_lessons import recorded

COPY = "the device's copy"
# One thread, part of a warp, a warp, a block, the most that fits in registers, and more.
WIDTHS = 1, 17, 100, 510, 513, 1000, 8193, 32_768, 32_769


@pytest.fixture(scope="module")
def lesson():
    return defined_before("sparse_product")


def awkward_scores(columns: int, dtype) -> np.ndarray:
    """Returns rows that are plain, huge, very negative, masked in three ways, and all masked."""
    limits = np.finfo(dtype)
    a = np.random.default_rng(columns).normal(0, 3, (9, columns)).astype(dtype)
    a[1] += 1000
    a[2, columns // 2], a[3] = limits.max, limits.min
    a[4, :-1] = a[5, 1:] = a[6, : columns // 2] = a[7] = -np.inf
    return a


@pytest.mark.parametrize(
    ("columns", "dtype"),
    [
        pytest.param(columns, dtype, marks=[] if columns == 100 else [pytest.mark.slow])
        for columns in WIDTHS
        for dtype in (np.float32, np.float16)
    ],
)
def test_softmax_is_right_for_any_width_large_scores_and_masks(lesson, columns, dtype):
    a = awkward_scores(columns, dtype)
    d_guarded = cuda.to_device(np.full((len(a) + 1, columns), 7, dtype))
    lesson["softmax"](cuda.to_device(a), d_guarded[:-1])
    with np.errstate(invalid="ignore"):
        expected = lesson["softmax_in_numpy"](a.astype(np.float64))
    tolerance = 10 * np.finfo(dtype).resolution if dtype is np.float32 else 1e-3
    found = d_guarded.copy_to_host()
    np.testing.assert_allclose(found[:-1], expected, tolerance, np.finfo(dtype).smallest_subnormal)
    assert (found[-1] == 7).all()


@pytest.mark.parametrize("shape", [(0, 5), (5, 0)])
def test_an_empty_array_needs_no_launch(lesson, shape):
    with traffic() as report:
        lesson["softmax"](*(cuda.device_array(shape, np.float32) for _ in range(2)))
    assert report.launches == []


def test_softmax_moves_each_sector_once_in_packs_of_four(lesson):
    a = np.zeros((4, 1024), np.float16)
    with traffic() as report:
        lesson["softmax"](cuda.to_device(a), cuda.device_array_like(a))
    assert report.load_sectors == report.store_sectors == a.nbytes // 32
    assert report.load_requests == a.size // 4 // 32
    assert report.float64_operations == 0


def test_the_recorded_times_agree_with_the_text():
    five, copy = recorded("15_five_calls").values()
    assert 4 < five / copy < 5
    assert recorded("15_by_thread")["a thread for each row"] > five
    by_warp, packs, peers = (recorded(f"15_{name}") for name in ("by_warp", "packs", "libraries"))
    assert 1.7 < by_warp["three passes"] / by_warp[COPY] < 2.1
    assert by_warp["in registers"] < 1.05 * by_warp[COPY]
    assert 1.02 < packs["1 value in a pack"] / packs["4 values in a pack"] < 1.1
    assert max(peers["this lesson's"], peers["Triton"]) < 1.05 * peers[COPY]
    assert peers["torch.softmax"] > 1.2 * peers["this lesson's"]
    assert recorded("15_centre_rows")["centre_rows"] < 1.1 * recorded("15_centre_rows")[COPY]
    assert recorded("15_sparse")["slow_product"] > 2 * recorded("15_sparse")["sparse_product"]


@pytest.mark.parametrize(
    ("given", "out", "said"),
    [
        (((2, 4), np.int64), ((2, 4), np.int64), "float16"),
        (((2, 4), np.float16), ((2, 4), np.float32), "float16"),
        (((2, 4), np.float32), ((2, 8), np.float32), "same shape"),
        ((4, np.float32), (4, np.float32), "2-D"),
    ],
)
def test_softmax_refuses_arrays_that_it_would_misread(lesson, given, out, said):
    with pytest.raises(ValueError, match=said):
        lesson["softmax"](cuda.device_array(*given), cuda.device_array(*out))
