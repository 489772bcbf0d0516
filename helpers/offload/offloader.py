"""Computes small results from images. One pipeline uploads while another computes."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from types import MethodType
from typing import Any

import numpy as np

from helpers.aids.arrays.pointers import address_of
from helpers.backend import active, cuda
from helpers.offload import image_checks, tasks
from helpers.offload.map_iterator import MapIterator
from helpers.offload.pinned_images import PinnedFrames, round_up
from helpers.offload.pipelines import Job, Pipeline
from helpers.offload.pool import PinnedPool
from helpers.offload.staging import stage


class _ThisThread(threading.local):
    collects_for: object = None


_this_thread = _ThisThread()


class _StopOnCtrlC:
    """Stops the simulator on Ctrl-C. The collector thread may be running it, and gets no Ctrl-C."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if isinstance(error, KeyboardInterrupt):
            active.abandon()


_stopping_on_ctrl_c = _StopOnCtrlC()


def _result(future: Future, timeout: float | None = None) -> Any:
    with _stopping_on_ctrl_c:
        return Future.result(future, timeout)


class Offloader:
    """Computes a small result for each image on the GPU. Its callers need to know no CUDA.

    `task` is "sum", "minmax", "histogram", or your own `kernel(pixels, result)`. Yours gets the
    pixels as one row, at least one thread for each, and a `result` that starts as `initial`. Give
    `grid`, a function from the image's shape to (blocks, threads), to get the image in its shape.

    >>> image = np.ones((4, 4), np.uint8)
    >>> with Offloader("sum") as offloader:
    ...     offloader.submit(image).result(), list(offloader.map([image, 2 * image]))
    (16, [16, 32])
    """

    def __init__(
        self,
        task: Any = "sum",
        *,
        initial: Any = None,
        grid: Any = None,
        in_flight: int = 4,
        max_bytes: int = 256 << 20,
    ) -> None:
        if in_flight < 1 or max_bytes < 1:
            raise ValueError("in_flight and max_bytes must be at least 1.")
        self.in_flight, self.max_bytes, self.closed = in_flight, max_bytes, False
        self._task = tasks.choose(task, initial, grid)
        self._card = active.selected_card()
        start = self._task.initial.ravel()
        d_initial, self._default_stream = cuda.to_device(start), cuda.default_stream()
        self._host_results = PinnedPool(start.size, start.dtype, in_flight, when_full="refuse")
        self._default_stream.synchronize()  # the pipelines' streams would not wait for that upload
        self._pipelines = deque(
            Pipeline(self._task, self._host_results.acquire(), d_initial) for _ in range(in_flight)
        )
        self._staging: PinnedPool | None = None
        self._capacity = 0
        self._frames = PinnedFrames()
        self._lock = threading.RLock()
        self._collector = ThreadPoolExecutor(
            1, "offloader", _become_collector, (self._card, self._lock)
        )

    def submit(self, image: Any) -> Future:
        """Starts work on one image. You may change an ordinary array as soon as this returns.

        It blocks only while `in_flight` images are under way. A bad image raises here.
        """
        with _stopping_on_ctrl_c, self._card, self._lock:
            future = self._collector.submit(self._collect, self._start(self._accept(image)))
        vars(future)["result"] = MethodType(_result, future)
        return future

    def map(self, images: Iterable[Any]) -> Iterator[Any]:
        """Yields each image's result in order, reading at most `in_flight` images ahead.

        A bad image raises when its turn comes, and the iterator can be continued after that.
        It can also be continued after Ctrl-C: an image that was stopped raises in its turn.
        """
        self._require_open()
        # Any other iterable might refill the frame that it has just yielded.
        start = partial(self._start_in_map, type(images) not in (list, tuple))
        return MapIterator(iter(images), self.in_flight, self._card, start, self._finish)

    def compute(self, image: Any) -> Any:
        """Waits for one image's result. It makes no future, so it is faster than `submit`."""
        with self._card, self._lock:
            job = self._start(self._accept(image))
            self._pipelines[0].finish()
        return job.outcome()

    def frame(self, shape: tuple[int, ...], dtype: Any = np.uint8) -> np.ndarray:
        """Returns a pinned image to fill and submit. The GPU reads it in place, to save a copy.

        So after `submit`, leave it alone until the future is done. Its memory is reused once you
        drop it, and becomes ordinary memory when the Offloader closes.
        """
        like = self._accept(np.broadcast_to(np.zeros((), dtype), shape))
        with self._card, self._lock:
            self._require_open()
            return self._frames.lend(like.shape, like.dtype)

    def close(self) -> None:
        """Finishes what was submitted, then unpins and frees everything. It may be called twice."""
        in_callback = _this_thread.collects_for is self._lock
        with ExitStack() as last:  # all of these run, even after an interrupt
            last.callback(self._collector.shutdown, wait=not in_callback)
            last.enter_context(_stopping_on_ctrl_c)
            last.enter_context(self._card)
            last.enter_context(self._lock)
            last.callback(self._release)
            last.enter_context(_stopping_on_ctrl_c)  # releasing waits for the device
            self.closed = True
            self._finish_all()

    def __enter__(self) -> "Offloader":
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _stopping_on_ctrl_c.__exit__(kind, error, traceback)
        self.close()

    def _accept(self, image: Any) -> Any:
        return image_checks.accept(image, self.max_bytes, not self._task.bin_per_value)

    def _require_open(self) -> None:
        if self.closed:
            raise RuntimeError("The Offloader is closed.")

    def _start(self, image: Any, mark_upload: bool = False) -> Job:
        """Puts an image on the pipeline that has waited longest. The caller holds the lock."""
        self._require_open()
        self._pipelines.rotate()
        pipeline = self._pipelines[0]
        pipeline.finish()
        if not isinstance(image, np.ndarray):  # queue behind whatever is still writing it
            pipeline.busy_on = image.stream or self._default_stream
            return pipeline.start(image, image.device_ctypes_pointer.value, pipeline.busy_on)
        if image.nbytes > self._capacity:
            self._grow(round_up(image.nbytes))
        if self._frames.holds(image):
            source = address_of(image)
        else:
            source = pipeline.staging_address
            stage(image, pipeline.staging, source)
        pipeline.busy_on = pipeline.stream
        active.upload(pipeline.pixels_address, source, image.nbytes, pipeline.stream)
        if mark_upload:
            pipeline.uploaded.record(pipeline.stream)
        job = pipeline.start(image, pipeline.pixels_address, pipeline.stream)
        job.uploaded = pipeline.uploaded if mark_upload else None
        return job

    def _grow(self, nbytes: int) -> None:
        self._capacity = 0  # so that the next image tries again if this fails
        self._finish_all()
        if self._staging:
            self._staging.close()
        self._staging = PinnedPool(nbytes, np.uint8, self.in_flight, when_full="refuse")
        for pipeline in self._pipelines:
            pipeline.resize(self._staging.acquire().host)
        self._capacity = nbytes

    def _start_in_map(self, may_refill: bool, image: Any) -> Job:
        with self._card, self._lock:
            return self._start(self._accept(image), may_refill and self._frames.holds(image))

    def _collect(self, job: Job) -> Any:
        """Returns a job's result. It waits without the lock, so other images can be queued."""
        if pipeline := job.pipeline:
            with suppress(Exception):  # finish() will meet the error again, and keep it
                pipeline.done.synchronize()
        self._finish(job)
        return job.outcome()

    def _finish(self, job: Job) -> None:
        if job.pipeline:
            with self._card, self._lock:
                if job.pipeline:
                    job.pipeline.finish()

    def _finish_all(self) -> None:
        for pipeline in self._pipelines:
            pipeline.finish()

    def _release(self) -> None:
        for pipeline in self._pipelines:
            if pipeline.job:
                pipeline.job.error = RuntimeError("Closing the Offloader was interrupted.")
                pipeline.job.pipeline = None
        self._pipelines.clear()
        with ExitStack() as each:
            each.callback(self._frames.close)
            each.callback(self._host_results.close)
            if self._staging:
                self._staging.close()


def _become_collector(card: AbstractContextManager[object], offloader_lock: object) -> None:
    card.__enter__()  # for the life of the thread, so callbacks have it too
    _this_thread.collects_for = offloader_lock
