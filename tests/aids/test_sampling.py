"""Tests `traffic(sample=True)`, which counts a large launch from some of its blocks."""

import numpy as np
import pytest

from helpers import backend, cuda, traffic
from helpers.sim.observers import long_threads

SIZE = 1 << 22


@cuda.jit
def copy_every_other(a, out):
    for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[i] = a[2 * i]


@cuda.jit
def count_in_groups(counts, size):
    cuda.atomic.add(counts, cuda.grid(1) // size, 1)


def arrays(size=SIZE):
    return cuda.device_array(2 * size, np.float32), cuda.device_array(size, np.float32)


@pytest.mark.parametrize("blocks", [SIZE // 256, 64])
def test_a_sample_gives_the_counts_of_the_whole_launch(blocks):
    with traffic(sample=True) as report:
        copy_every_other[blocks, 256](*arrays())
    assert report.estimated and report.launches[0][1].share < 0.1
    assert (report.load_sectors, report.store_sectors) == (SIZE // 4, SIZE // 8)
    assert report.forecast("T4").kernels[0].memory_bytes == pytest.approx(12 * SIZE, rel=0.01)


@cuda.jit
def transpose(a, out):
    x, y = cuda.grid(2)
    out[x, y] = a[y, x]


@pytest.mark.parametrize("block", [(32, 8), (8, 32), (32, 2)])
def test_blocks_that_use_part_of_each_fetch_are_scaled_up_to_the_whole_array(block):
    a, out = (cuda.device_array((4096, 4096), np.float32) for _ in range(2))
    with traffic(sample=True) as report:
        transpose[(4096 // block[0], 4096 // block[1]), block](a, out)
    assert report.forecast("T4").kernels[0].memory_bytes == pytest.approx(2 * a.nbytes, rel=0.01)


@pytest.mark.parametrize("size", [SIZE, 8])
def test_a_queue_of_atomics_is_scaled_up_only_if_all_blocks_join_it(size):
    with traffic(sample=True) as report:
        count_in_groups[SIZE // 256, 256](cuda.device_array(SIZE // size, np.float32), size)
    assert (report.atomics, report.most_atomics_on_one_address) == (SIZE, size)
    assert (report.forecast("H100").seconds > 1e-3) == (size == SIZE)


def test_launches_before_and_after_a_sample_run_in_full():
    a = np.arange(400_000, dtype=np.float32)
    d_a, before, after = cuda.to_device(a), arrays(200_000)[1], arrays(200_000)[1]
    copy_every_other[512, 256](d_a, before)
    with pytest.raises(ZeroDivisionError), traffic(sample=True):
        copy_every_other[SIZE // 256, 256](*arrays())
        raise ZeroDivisionError
    copy_every_other[512, 256](d_a, after)
    for d_out in before, after:
        np.testing.assert_array_equal(d_out.copy_to_host(), a[::2])


@pytest.mark.sim
def test_the_checks_are_back_after_a_sample(sim):
    d_a, d_out = arrays(64)
    with traffic(sample=True):
        copy_every_other[2, 32](d_a, d_out)
    with pytest.raises(sim.SimulatorError, match="Uninitialised"):
        copy_every_other[2, 32](d_a, d_out)
        sim.synchronize()


@pytest.mark.sim
def test_a_thread_with_too_much_work_stops_the_sample(sim, monkeypatch):
    monkeypatch.setattr(long_threads, "MOST_ACCESSES", 100)
    with pytest.raises(sim.SimulatorError, match="(?s)quick sample.*more threads"):  # noqa: SIM117
        with traffic(sample=True):
            copy_every_other[1, 32](*arrays())
    assert not backend.simulated.device.sampling
