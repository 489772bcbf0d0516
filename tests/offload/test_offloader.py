"""Tests that `Offloader` gives exact results and always cleans up, on either backend."""

import gc
import mmap
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import count

import numpy as np
import pytest

from helpers import Offloader, address_of, backend, cuda, ledger, memory_map, where
from helpers.offload import pipelines, staging

REFERENCES = {
    "sum": lambda image: int(image.sum(dtype=np.int64)),
    "minmax": lambda image: (int(image.min()), int(image.max())),
    "histogram": lambda image: np.bincount(image.ravel(), minlength=256**image.itemsize),
}


def image(shape=(5, 7), dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def sums(images):
    return [int(each.sum()) for each in images]


def awkward_images():
    read_only = image((9, 4, 3), seed=1)
    read_only.flags.writeable = False
    return [
        image((1, 1)),
        image((33, 65)),
        image((3, 5, 4), np.uint16),
        image((20, 30, 3))[::-2, 1::3],
        np.asfortranarray(image((6, 11))),
        np.broadcast_to(image((1, 9)), (4, 9)),
        read_only,
        image((4, 4), np.uint16).astype(">u2"),
        np.full((70, 70, 1), 255, np.uint8),
    ]


@pytest.fixture
def offloader():
    with Offloader("sum") as made:
        yield made


@pytest.mark.parametrize("task", REFERENCES)
def test_every_kind_of_image_is_exact(task):
    images = awkward_images()
    with Offloader(task, in_flight=2) as offloader:
        for each, result in zip(images, offloader.map(images), strict=True):
            expected = REFERENCES[task](each)
            assert type(result) is type(expected)
            assert np.array_equal(result, expected)


def test_a_sum_past_32_bits(offloader):
    assert offloader.compute(np.full((260, 260), 65535, np.uint16)) == 260 * 260 * 65535 > 2**32


@pytest.mark.gpu
@pytest.mark.parametrize("task", REFERENCES)
def test_a_16_bit_8k_frame(task):
    frame = image((4320, 7680, 4), np.uint16)
    with Offloader(task) as offloader:
        assert np.array_equal(offloader.submit(frame).result(), REFERENCES[task](frame))


@pytest.mark.parametrize("nbytes", [staging.MIN_PARALLEL_BYTES, staging.MIN_PARALLEL_BYTES + 77])
def test_staging_on_several_cores_copies_every_byte_and_no_more(nbytes, monkeypatch):
    monkeypatch.setattr(staging, "CORES", min(2, staging.numba.config.NUMBA_NUM_THREADS))
    staging._can_use_threads.cache_clear()
    source, target = image((1, nbytes)), np.frombuffer(mmap.mmap(-1, nbytes + 200), np.uint8)
    staging.stage(source, target, address_of(target))
    staging._can_use_threads.cache_clear()
    assert np.array_equal(target[:nbytes], source[0])
    assert not target[nbytes:].any()


def test_an_array_may_be_reused_as_soon_as_submit_returns(offloader):
    buffer, futures = image(), []
    for value in range(12):
        buffer[:] = value
        futures.append(offloader.submit(buffer))
    assert all(type(future) is Future for future in futures)
    assert not wait(futures, timeout=60).not_done
    assert [future.result() for future in futures] == [35 * value for value in range(12)]


@pytest.mark.parametrize("pinned", [False, True])
def test_map_over_a_camera_that_refills_one_buffer(offloader, pinned):
    buffer, taken = offloader.frame((5, 7)) if pinned else image(), []

    def camera():
        for value in range(14):
            buffer[:] = value
            taken.append(value)
            yield buffer

    for number, total in enumerate(offloader.map(camera())):
        assert total == 35 * number
        assert len(taken) <= number + offloader.in_flight
    assert len(taken) == 14


def test_nothing_is_allocated_after_the_first_images(offloader):
    images = [image((5 + n % 3, 7), seed=n) for n in range(12)]
    offloader.compute(image((40, 40)))
    offloader.frame((5, 7))
    with ledger() as log:
        assert list(offloader.map(images)) == sums(images)
        for _ in range(3):
            frame = offloader.frame((5, 7))
            frame[:] = 2
            assert offloader.compute(frame) == 70
            del frame
    assert (log.allocations, log.uploads, log.downloads, log.launches) == (0, 15, 0, 30)


def test_frames_are_pinned_until_close_and_readable_after():
    with Offloader() as offloader:
        frames = [offloader.frame((4, 6, 3), np.uint16) for _ in range(3)]
        for value, frame in enumerate(frames):
            frame[:] = value + 1
        assert {where(address_of(frame)) for frame in frames} == {"pinned"}
        assert list(offloader.map([*frames, frames[0][1:], frames[1][:, ::2]])) == [
            72,
            144,
            216,
            54,
            72,
        ]
    assert {where(address_of(frame)) for frame in frames} == {"unknown"}
    assert sums(frames) == [72, 144, 216]


def test_a_resident_array_is_summed_after_the_work_that_writes_it(offloader):
    @cuda.jit
    def fill(values, value):
        values[cuda.grid(1)] = value

    for stream in (0, cuda.stream()):
        d_values = cuda.device_array(64, np.int32, stream=stream)
        for value in (-(2**31), 5, 2**31 - 1) * 4:
            fill[1, 64, stream](d_values, value)
            assert offloader.compute(d_values) == 64 * value


def test_own_kernel_on_flat_pixels():
    @cuda.jit
    def count_bright(pixels, result):
        i = cuda.grid(1)
        if i < pixels.size and pixels[i] > 127:
            cuda.atomic.add(result, 0, 1)

    images = [image((9, 31, 3), seed=n) for n in range(5)]
    with Offloader(count_bright, initial=[100], in_flight=2) as offloader:
        assert [r.tolist() for r in offloader.map(images)] == [
            [100 + (i > 127).sum()] for i in images
        ]


def test_own_kernel_with_its_own_grid_and_result_shape():
    @cuda.jit
    def corners(pixels, result):
        row, column = cuda.grid(2)
        result[row, column] = pixels[-row, -column] / 2

    picture = image()
    with Offloader(corners, initial=np.zeros((2, 2)), grid=lambda shape: (1, (2, 2))) as offloader:
        assert np.array_equal(offloader.compute(picture), picture[np.ix_([0, -1], [0, -1])] / 2)


BAD = [
    (np.zeros((0, 4), np.uint8), ValueError, "empty"),
    (np.zeros((4, 4), np.float32), TypeError, "uint8 or uint16, not float32"),
    (np.zeros((4, 4), np.int16), TypeError, "not int16"),
    (np.zeros(4, np.uint8), ValueError, "height, width"),
    (np.zeros((3, 8, 8), np.uint8), ValueError, r"not \(3, 8, 8\)"),
    (np.zeros((40, 40), np.uint8), ValueError, "1,600 bytes.*max_bytes of 1,000"),
    (np.ma.zeros((4, 4), np.uint8), TypeError, "mask"),
    ([[1, 2]], TypeError, "not list"),
    (None, TypeError, "not NoneType"),
]


def test_a_bad_image_harms_no_other():
    good = image()
    with Offloader(max_bytes=1000) as offloader:
        for bad, error, message in BAD:
            before = offloader.submit(good)
            with pytest.raises(error, match=message):
                offloader.submit(bad)
            results = offloader.map([good, bad, good])
            assert next(results) == before.result() == good.sum()
            with pytest.raises(error, match=message):
                next(results)
            assert list(results) == [good.sum()]


def test_an_error_in_the_source_comes_after_the_results_before_it(offloader):
    def camera():
        yield image()
        raise OSError("unplugged")

    results = offloader.map(camera())
    assert next(results) == image().sum()
    with pytest.raises(OSError, match="unplugged"):
        next(results)


@pytest.mark.parametrize(
    "arguments",
    [{"task": "mean"}, {"task": len}, {"in_flight": 0}, {"task": "sum", "initial": [1]}],
)
def test_bad_settings_are_refused(arguments):
    with pytest.raises(ValueError, match="must be|own kernel"):
        Offloader(**arguments)


def test_threads_and_an_abandoned_map_share_one_offloader(offloader):
    images = [image(seed=n) for n in range(24)]
    paused = offloader.map(images)
    first = next(paused)
    with ThreadPoolExecutor(4) as callers:
        futures = list(callers.map(offloader.submit, images))
    assert [future.result(60) for future in futures] == sums(images) == [first, *paused]


def pinned_addresses(offloader):
    return [
        address
        for pipeline in offloader._pipelines
        for address in (pipeline.staging_address, address_of(pipeline._host_result))
    ]


def test_close_finishes_or_cancels_every_future_and_unpins():
    offloader, hold = Offloader(), threading.Event()
    offloader._collector.submit(hold.wait)
    futures = [offloader.submit(image(seed=n)) for n in range(6)]
    addresses = pinned_addresses(offloader)
    assert futures[2].cancel()
    hold.set()
    offloader.close()
    offloader.close()
    assert all(future.done() for future in futures)
    assert futures[5].result() == image(seed=5).sum()
    assert {where(address) for address in addresses} == {"unknown"}
    for use in (offloader.submit, offloader.compute, offloader.map):
        with pytest.raises(RuntimeError, match="closed"):
            use(image())


def test_a_callback_may_submit_and_close():
    offloader, later, closed = Offloader(), [], threading.Event()

    def chain(future):
        later.append(offloader.submit(image(seed=1)))
        offloader.close()
        closed.set()

    offloader.submit(image()).add_done_callback(chain)
    assert closed.wait(60)
    assert later[0].result(60) == image(seed=1).sum()


def test_an_interrupt_between_the_two_kernels_spoils_no_later_result(monkeypatch):
    class Interrupted:
        def __getitem__(self, configuration):
            return self.launch

        def launch(self, *args):
            raise KeyboardInterrupt

    with Offloader(in_flight=1) as offloader:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(pipelines, "publish", Interrupted())
            offloader.submit(image())
        assert offloader.submit(image(seed=3)).result(60) == image(seed=3).sum()


@pytest.mark.parametrize("step", ["start", "finish"])
@pytest.mark.parametrize("when", [1, 3, 6])
def test_map_goes_on_after_ctrl_c_with_no_result_lost(offloader, monkeypatch, step, when):
    images, calls, real = (
        [image(seed=n) for n in range(7)],
        count(),
        getattr(pipelines.Pipeline, step),
    )

    def interrupted_once(*args):
        done = real(*args)
        if next(calls) == when:
            raise KeyboardInterrupt
        return done

    monkeypatch.setattr(pipelines.Pipeline, step, interrupted_once)
    results, got = offloader.map(iter(images)), []
    with pytest.raises(KeyboardInterrupt):
        got.extend(results)
    assert [*got, *results] == sums(images)


@pytest.mark.sim
def test_an_image_whose_work_was_abandoned_raises_in_its_turn(offloader):
    images = [image(seed=n) for n in range(6)]
    results = offloader.map(images)
    next(results)
    backend.active.abandon()
    for _ in range(offloader.in_flight - 1):
        with pytest.raises(RuntimeError, match="did not finish"):
            next(results)
    assert list(results) == sums(images[offloader.in_flight :])


def test_another_thread_may_wait_for_the_device_while_graphs_are_built(offloader):
    images = [image((rows, 7)) for rows in range(1, 4) for _ in range(12)]
    with ThreadPoolExecutor(1) as other:
        results = other.submit(lambda: list(offloader.map(images)))
        while wait([results], 0.0005).not_done:
            cuda.synchronize()
    assert results.result() == sums(images)


@pytest.mark.gpu
def test_every_thread_works_on_the_card_that_was_selected_at_the_start():
    last = len(cuda.gpus) - 1
    with cuda.gpus[last]:
        offloader = Offloader()
    with offloader, ThreadPoolExecutor(1) as other:
        assert other.submit(offloader.compute, image()).result() == image().sum()
        assert offloader.submit(image()).result() == image().sum()
        assert offloader._collector.submit(lambda: cuda.get_current_device().id).result() == last


def test_a_tensor_that_names_no_stream_is_asked_to_order_its_work(offloader):
    @cuda.jit
    def fill(values):
        values[cuda.grid(1)] = 2

    class Tensor:
        """Imitates a PyTorch tensor: `size` is a method, and only DLPack knows the stream."""

        size = dtype = print
        __cuda_array_interface__ = property(lambda _: described)

        def __dlpack__(self, stream):
            assert stream == 1
            written.wait(cuda.default_stream())

    d_values, written = cuda.to_device(np.ones(64, np.uint8)), cuda.event()
    described = {**d_values.__cuda_array_interface__, "stream": None}
    cuda.synchronize()
    fill[1, 64, side := backend.active.independent_stream()](d_values)
    written.record(side)
    assert offloader.compute(Tensor()) == 128
    assert "tensor" in memory_map(tensor=Tensor()).alt


def test_an_interrupt_while_closing_leaves_no_future_hanging(monkeypatch):
    def interrupt(pipeline):
        raise KeyboardInterrupt

    offloader, hold = Offloader(), threading.Event()
    offloader._collector.submit(hold.wait, 0.5)
    future = offloader.submit(image())
    addresses = pinned_addresses(offloader)
    monkeypatch.setattr(pipelines.Pipeline, "finish", interrupt)
    with pytest.raises(KeyboardInterrupt):
        offloader.close()
    assert "interrupted" in str(future.exception(0))
    assert {where(address) for address in addresses} == {"unknown"}


def test_an_offloader_that_is_dropped_unpins():
    offloader = Offloader()
    offloader.compute(image())
    addresses = pinned_addresses(offloader)
    del offloader
    gc.collect()
    assert {where(address) for address in addresses} == {"unknown"}


@pytest.mark.sim
def test_a_kernel_that_faults_fails_its_future_with_the_diagnosis():
    @cuda.jit
    def unguarded(pixels, result):
        cuda.atomic.add(result, 0, pixels[cuda.grid(1)])

    with Offloader(unguarded) as offloader:
        assert "Out of bounds" in str(offloader.submit(image()).exception(60))
        whole = image((16, 16))
        results = offloader.map([whole, image(), whole, whole])
        assert next(results) == whole.sum()
        with pytest.raises(RuntimeError, match="Out of bounds"):
            next(results)
        assert list(results) == [whole.sum()] * 2
