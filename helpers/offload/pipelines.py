"""A pipeline handles one image at a time. It has a stream, buffers, and graphs of two kernels."""

import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from helpers.aids.arrays.pointers import address_of, array_at
from helpers.backend import active, cuda
from helpers.offload.pool import Slot
from helpers.offload.tasks import THREADS, Task

MAX_GRAPHS = 32
_warning_filters = threading.Lock()  # catch_warnings is not safe between threads


@cuda.jit
def publish(result: Any, host_result: Any, initial: Any) -> None:
    """Writes the result straight into host memory, and resets it for the pipeline's next image."""
    i = cuda.grid(1)
    if i < result.size:
        host_result[i] = result[i]
        result[i] = initial[i]


class Job:
    """The work on one image. `pipeline` is None once `value` or `error` is known."""

    __slots__ = ("error", "image", "pipeline", "uploaded", "value")

    def __init__(
        self, pipeline: "Pipeline | None", image: Any = None, error: Exception | None = None
    ) -> None:
        self.pipeline, self.error = pipeline, error
        self.image = image  # kept alive while the device may be reading it
        self.value: Any = None
        self.uploaded: Any = None  # an event, if a caller has to wait for only the upload

    def outcome(self) -> Any:
        if self.error:
            raise self.error
        return self.value


class Pipeline:
    def __init__(self, task: Task, host_result: Slot, d_initial: Any) -> None:
        self.stream = active.independent_stream()
        self.uploaded, self.done = cuda.event(timing=False), cuda.event(timing=False)
        self.job: Job | None = None
        self.busy_on: Any = None  # the stream that may hold work for this pipeline
        self._task, self._d_initial = task, d_initial
        self._host_result, self._d_host_result = host_result.host, host_result.device
        self._d_result = cuda.device_array_like(d_initial)
        self._graphs: dict[Any, Callable[[Any], None] | None] = {}
        self._is_reset = False  # whether _d_result holds the initial values

    def resize(self, staging: np.ndarray) -> None:
        self.staging, self.staging_address = staging, address_of(staging)
        self._d_pixels = cuda.device_array(staging.size, np.uint8)
        self.pixels_address = address_of(self._d_pixels)

    def start(self, image: Any, address: int, stream: Any) -> Job:
        """Queues the kernels for pixels that are at a device address, or are being uploaded."""
        if not self._is_reset:
            self._d_result.copy_to_device(self._d_initial, stream=stream)
        self._is_reset = False
        key = address, image.shape, image.dtype.char
        if graph := self._graphs.get(key):
            graph(stream)
        elif key in self._graphs:  # seen before, so likely to come again
            self._graphs[key] = active.launch_and_build_graph(self._launches(*key, stream))
        else:
            for configured, arrays in self._launches(*key, stream):
                configured(*arrays)
            if len(self._graphs) >= MAX_GRAPHS:
                del self._graphs[next(iter(self._graphs))]
            self._graphs[key] = None
        self.done.record(stream)
        self.job = Job(self, image)
        return self.job

    def _result_size(self, dtype: str) -> int:
        return 256 if self._task.bin_per_value and dtype == "B" else self._host_result.size

    def _launches(self, address: int, shape: tuple[int, ...], dtype: str, stream: Any) -> list[Any]:
        task, used = self._task, self._result_size(dtype)
        pixels = array_at(
            cuda, address, (int(np.prod(shape)),) if task.flat else shape, np.dtype(dtype)
        )
        result = self._d_result[:used]
        with _warning_filters, warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*Grid size")
            first = task.kernel[(*task.grid(pixels.shape), stream)]
            second = publish[-(-used // THREADS), min(used, THREADS), stream]
        shaped = result.reshape(task.initial.shape) if task.initial.ndim > 1 else result
        return [(first, (pixels, shaped)), (second, (result, self._d_host_result, self._d_initial))]

    def finish(self) -> None:
        """Waits for the pipeline's image, if it has one, and moves the result into its job."""
        job = self.job
        if job is None:
            if self.busy_on is not None:  # `start` raised after it had queued some work
                with suppress(Exception):
                    self.busy_on.synchronize()
                self.busy_on = None
            return
        try:
            self.done.synchronize()
            result = self._host_result[: self._result_size(job.image.dtype.char)]
            initial = self._task.initial
            job.value = self._task.finish(
                result.reshape(initial.shape) if initial.ndim > 1 else result
            )
            self._is_reset = True
        except Exception as error:
            job.error = error
        self.job = self.busy_on = job.pipeline = job.image = None
