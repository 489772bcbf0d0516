"""Checks the exercises of lesson 10: coalescing, padded rows, and the layout of structs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from helpers.backend import cuda
from helpers.checking import SIZES, Budget, Trials, exercise
from helpers.core.counts import SECTOR
from helpers.core.text import count
from helpers.exercises.common import is_device_array, require_pair, require_unchanged
from helpers.exercises.launchers import (
    CHANGED,
    MANY_THREADS,
    junk,
    require_launcher,
    run_launcher,
    shape_text,
)

# Sectors are capped only where rows and columns are whole sectors. On a ragged shape, honest
# answers with different blocks need different numbers. The large case comes last, so that one
# thread looping over everything is refused before it has taken long to simulate.
WHOLE = (128, 256)
SHAPES = ((3, 70), (1, 1), (70, 1), (45, 37), WHOLE)
PARTICLE = np.dtype([(name, np.float32) for name in ("x", "y", "z", "vx", "vy", "vz")], align=True)
COVER = "Does the grid cover the array, with its sizes in the order (x, y)?"


def _run(
    trials: Trials,
    given: str,
    call: Callable[[], Any],
    d_out: Any,
    expect: np.ndarray,
    accesses: int,
    tip: str,
) -> None:
    """Runs the answer. Kernels must fill `d_out`, and no thread may make over 1% of `accesses`."""
    shared_out = Budget(most_accesses_by_one_thread=accesses // 100, tip=MANY_THREADS)
    run_launcher(trials, given, call, d_out, expect, shared_out, tip)


def _limit_sectors(trials: Trials, loaded: int, stored: int, tip: str) -> None:
    """Fails if the last run used an atomic, or more sectors than these numbers of bytes need."""
    sectors = Budget(load_sectors=loaded // SECTOR, store_sectors=stored // SECTOR, tip=tip)
    trials.afford_traffic(trials.traffic, sectors)
    tip = "An atomic is a load and a store too. Let one thread work out each result."
    trials.afford_traffic(trials.traffic, Budget(global_atomics=0, tip=tip))


@exercise
def mirror(trials: Trials, answer: Any) -> str:
    require_launcher(trials, answer)
    for shape in SHAPES:
        a = trials.values(shape, np.float32)
        d_a, d_out = cuda.to_device(a), junk(shape)
        _run(
            trials,
            f"a {shape_text(shape)} array",
            partial(answer, d_a, d_out),
            d_out,
            expect=a[:, ::-1],
            accesses=2 * WHOLE[0] * WHOLE[1],
            tip=f"The last column is a.shape[1] - 1. {COVER}",
        )
        require_unchanged(trials, d_a, a, CHANGED)
        if shape == WHOLE:
            tip = "Neighbouring lanes differ in x, so let x choose the column."
            _limit_sectors(trials, a.nbytes, a.nbytes, tip)
    return "On whole rows, every byte of every sector was used."


@exercise
def fade(trials: Trials, answer: Any) -> str:
    require_launcher(trials, answer)
    for shape in SHAPES:
        for order, arrange in {"C": np.ascontiguousarray, "Fortran": np.asfortranarray}.items():
            a = arrange(trials.values(shape, np.float32))
            d_a, gain = cuda.to_device(a), np.float32(trials.rng.uniform(0.1, 0.9))
            _run(
                trials,
                f"a {shape_text(shape)} array in {order} order",
                partial(answer, d_a, gain),
                d_a,
                expect=a * gain,
                accesses=2 * WHOLE[0] * WHOLE[1],
                tip=f"Change d_a itself: a device array's .T is a copy. {COVER}",
            )
            if shape == WHOLE:
                tip = f"Its strides are {a.strides}. Let x run along the axis with the smaller one."
                _limit_sectors(trials, a.nbytes, a.nbytes, tip)
    return "Coalesced in C order and in Fortran order."


@exercise
def upload_padded(trials: Trials, answer: Any) -> str:
    @cuda.jit
    def copy_across(a: Any, out: Any) -> None:
        column, row = cuda.grid(2)
        if row < a.shape[0] and column < a.shape[1]:
            out[row, column] = a[row, column]

    def read(d_a: Any) -> Any:
        rows, columns = d_a.shape
        d_out = cuda.device_array(d_a.shape, d_a.dtype)
        copy_across[(-(-columns // 32), -(-rows // 8)), (32, 8)](d_a, d_out)
        return d_out.copy_to_host()

    cases = [(shape, "float32") for shape in ((20, 61), (9, 40), (2, 1))] + [((45, 37), "uint8")]
    for shape, dtype in cases:
        a = trials.values(shape, dtype)
        given, sectors = (
            f"a {shape_text(shape)} array of {dtype}",
            len(a) * -(-a[0].nbytes // SECTOR),
        )
        upload = Budget(
            uploads=1,
            bytes_up=sectors * SECTOR,
            tip="Pad on the host, only as far as the next multiple of 32 bytes, and upload once.",
        )
        d_a = trials.run(given, partial(answer, a.copy()), budget=upload)
        trials.require(
            is_device_array(d_a),
            "the result must be a device array. Return a slice of what cuda.to_device gives.",
        )
        trials.require(
            (d_a.shape, d_a.dtype) == (a.shape, a.dtype),
            f"the result is a {shape_text(d_a.shape)} array of {d_a.dtype}. Keep the type, and "
            "slice the padding off after the upload.",
        )
        reading = Budget(
            load_sectors=sectors,
            tip=f"Its rows start {count(d_a.strides[0], 'byte')} apart. Each should start at a "
            "multiple of 32 bytes, whatever the size of an element.",
        )
        trials.run(f"{given}, read by a kernel", partial(read, d_a), expect=a, budget=reading)
        trials.require_method(
            d_a.strides[0] <= sectors // len(a) * SECTOR,
            f"the pitch is {count(d_a.strides[0], 'byte')}.\n"
            "The budget is less than a sector of padding for each row.",
        )
    return "One upload, and no request spills into an extra sector."


@exercise
def heights(trials: Trials, answer: Any) -> str:
    require_pair(trials, answer, "check needs the pair (store, heights).")
    store, launch = answer
    require_launcher(trials, launch)
    many = 16384
    for size in (*SIZES, many):
        particles = trials.values(size * 6, np.float32).view(PARTICLE)
        given = count(size, "particle")
        stored = trials.run(given, partial(store, particles.copy()))
        for call, t in enumerate(np.array([0.5, -2], np.float32), start=1):
            d_out = junk(size)
            _run(
                trials,
                f"{given} and t = {t} (call {call})",
                partial(launch, stored, t, d_out),
                d_out,
                expect=particles["z"] + t * particles["vz"],
                accesses=3 * many,
                tip="Cover every particle, and leave what is stored as it is for the next call.",
            )
            if size == many:
                tip = "Other fields lie between the values that a warp wants. Part them in store."
                _limit_sectors(trials, 2 * d_out.nbytes, d_out.nbytes, tip)
    return "The kernel loads two fields' worth of sectors, and no more."


@exercise
def trails(trials: Trials, answer: Any) -> str:
    require_launcher(trials, answer)
    whole = (6, 64, 256)
    for shape in ((2, 3, 70), (1, 1, 1), (7, 19, 37), whole):
        frames = trials.values(shape, np.float32)
        frames[:, 0, 0] = -np.abs(frames[:, 0, 0])
        d_frames, d_out = cuda.to_device(frames), junk(shape[1:])
        _run(
            trials,
            f"{count(shape[0], 'frame')} of {shape_text(shape[1:])}",
            partial(answer, d_frames, d_out),
            d_out,
            expect=frames.max(axis=0),
            accesses=(whole[0] + 1) * whole[1] * whole[2],
            tip=f"A pixel can be negative in every frame, and d_out starts as junk. {COVER}",
        )
        require_unchanged(trials, d_frames, frames, CHANGED)
        if shape == whole:
            tip = (
                "Run it inside traffic(). For each array, are there more sectors a request than "
                "the values need, or more requests?"
            )
            if trials.traffic.load_sectors * SECTOR == frames.nbytes + d_out.nbytes:
                tip = "That is just one frame too many. Is one of them loaded twice?"
            _limit_sectors(trials, frames.nbytes, d_out.nbytes, tip)
    return "On whole rows, each sector was loaded once or stored once."
