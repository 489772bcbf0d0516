"""Tries an answer that launches kernels on device arrays, and fills an output array."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from helpers.backend import cuda
from helpers.checking import Budget, Trials
from helpers.checking.trials import Tip
from helpers.core.counts import SECTOR
from helpers.exercises.common import require_unchanged
from helpers.sim.device.memory import HOST_SPACES

ON_THE_DEVICE = Budget(
    uploads=0,
    downloads=0,
    min_launches=1,
    tip="The data is on the device already. Let a kernel do the work there.",
)
CHANGED = "the input was changed. Write only to d_out."
MANY_THREADS = "A GPU needs many threads at work. Give each one element, or a few."
JUNK = 9999  # It is larger than any input, so that it shows in a maximum.


def require_launcher(trials: Trials, answer: Any) -> None:
    trials.require(
        not hasattr(answer, "py_func"),
        "this must be the plain function that launches your kernel, with no @cuda.jit line.",
    )


def junk(shape: Any) -> Any:
    """Returns an output array that holds none of the right values."""
    return cuda.to_device(np.full(shape, JUNK, np.float32))


def shape_text(shape: tuple[int, ...]) -> str:
    return " × ".join(f"{size:,}" for size in shape)


def run_launcher(
    trials: Trials,
    given: str,
    call: Callable[[], Any],
    d_out: Any,
    expect: np.ndarray,
    shared_out: Budget,
    tip: Tip,
) -> None:
    """Runs the answer. Kernels must fill `d_out`, and `shared_out` limits one thread's accesses."""
    trials.run(given, call, expect, shared_out, fetch=lambda _: d_out.copy_to_host(), tip=tip)
    trials.afford(trials.log, ON_THE_DEVICE)
    rows = trials.traffic.rows
    trials.require_method(
        not any(row.where.memory in HOST_SPACES for row in rows),
        "the kernel reaches across the bus into host memory. Keep the data in device memory.",
    )
    trials.require_method(
        trials.traffic.store_sectors + trials.traffic.global_atomics >= expect.nbytes // SECTOR,
        "your kernels did not store them. Let a kernel do the work.",
    )


def try_launcher(
    trials: Trials,
    answer: Any,
    given: str,
    inputs: list[np.ndarray],
    expect: np.ndarray,
    busiest: int,
    tip: Tip = "",
    start: float = JUNK,
    share_tip: str = MANY_THREADS,
) -> None:
    """Runs `answer(*d_inputs, d_out)`. No thread may make more than `busiest` accesses.

    `d_out` has the shape and the type of `expect`, and is filled with `start` at first.
    """
    require_launcher(trials, answer)
    d_inputs = [cuda.to_device(array) for array in inputs]
    d_out = cuda.to_device(np.full(expect.shape, start, expect.dtype))
    shared_out = Budget(most_accesses_by_one_thread=busiest, tip=share_tip)

    def fitting_tip(got: np.ndarray) -> str:
        if np.any((got == start) & (expect != start)):
            return "Some of d_out is still as it started. Does the grid cover all of the array?"
        return tip(got) if callable(tip) else tip

    call = partial(answer, *d_inputs, d_out)
    run_launcher(trials, given, call, d_out, expect, shared_out, fitting_tip)
    for d_array, array in zip(d_inputs, inputs, strict=True):
        require_unchanged(trials, d_array, array, CHANGED)


def within(trials: Trials, tip: str, **limits: Any) -> None:
    """Fails if the last run exceeded one of these limits of a `Budget`."""
    trials.afford_traffic(trials.traffic, Budget(tip=tip, **limits))


def whole_numbers(trials: Trials, *shape: int) -> np.ndarray:
    """Returns numbers so small that their float32 sums are exact in any order."""
    return trials.rng.integers(-20, 21, shape).astype(np.float32)
