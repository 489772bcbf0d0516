"""Tests that what lesson 12 says is true of its own cells and recordings."""

import re

import numpy as np
import pytest

from helpers import cuda, ledger
from tests.support.cells import run_cell
from tests.support.exercises import (
    defined_before,
    solution_of,
)
from tests.support.real_lessons import recorded


@pytest.fixture(scope="module")
def lesson():
    return defined_before("energies")


def test_a_kernel_reads_the_transpose_through_the_swapped_description(lesson):
    run_cell(solution_of("transposed"), lesson)

    @cuda.jit
    def copy(source, target):
        row, column = cuda.grid(2)
        target[row, column] = source[row, column]

    image = np.arange(20, dtype=np.float32).reshape(4, 5)
    view = cuda.as_cuda_array(lesson["Transposed"](cuda.to_device(image)[:, 2:]))
    d_out = cuda.device_array(view.shape, np.float32)
    copy[1, view.shape](view, d_out)
    np.testing.assert_array_equal(d_out.copy_to_host(), image[:, 2:].T)


def test_a_slice_holds_its_whole_block_until_it_goes(lesson):
    cache = lesson["Cache"]()
    head = cache.empty(1000)[:4]
    assert (cache.allocated, cache.reserved) == (4000, 4000)
    del head
    assert (cache.allocated, cache.reserved) == (0, 4000)
    with ledger() as log:
        cache.empty(500, np.float64)
    assert log.allocations == 0


def test_a_stale_view_writes_into_the_next_array(lesson):
    cache = lesson["Cache"]()
    stale = lesson["from_dictionary"](cache.empty(4))
    d_next = cache.empty(4)
    stale.copy_to_device(np.full(4, 7, np.float32))
    assert d_next.copy_to_host().tolist() == [7] * 4


@pytest.mark.parametrize(
    ("name", "claim"),
    [
        ("12_sharing", r"\[2.0, 4.0, 6.0, 8.0\](\n.* shares){3}\n.* COPIES\n.* shares\n.* COPIES$"),
        ("12_streams", r"itself +right 10 .*\na view +right  \d .*\n.*stream +right 10 "),
        ("12_way_back", r"itself +right  \d .*\non their stream +right 10 "),
        ("12_two_tensors", r"view of w: .* requires grad\na view of on_cpu: .*doesn't implement"),
        ("12_two_tensors", r"on w: no error\n.*\[4.0, 4.0, 4.0, 4.0\]\n.*on_cpu: no error\n.*700"),
        (
            "12_caches",
            r"(.*\n.*\n +del it +0 MiB allocated, +64 reserved; where: device\n.*\n"
            r".*True; the stale view reads 2.0\n.* 0 reserved; where: unknown\n?){2}$",
        ),
        ("12_cuda_c", r"^matches NumPy: True$"),
    ],
)
def test_the_recording_shows_what_the_text_says(name, claim):
    printed = recorded(name)
    assert re.search(claim, printed), printed
