"""Checks the exercises of lesson 11: tiles in shared memory, and bank conflicts."""

from functools import partial
from math import ceil
from typing import Any

import numpy as np

from helpers.backend import cuda
from helpers.checking import Budget, Trials, exercise
from helpers.core.counts import SECTOR
from helpers.core.text import count
from helpers.exercises.launchers import shape_text, try_launcher, whole_numbers, within

GUARD_VALUE = -7


def _with_guard_rows(values: np.ndarray) -> Any:
    """Uploads values with 32 guard rows after them. These show an overrun, which a GPU hides."""
    guard = np.full((32, *values.shape[1:]), GUARD_VALUE, values.dtype)
    return cuda.to_device(np.concatenate([values, guard]))


def _fetch_rows(trials: Trials, d_guarded: Any, returned: Any) -> np.ndarray:
    values = d_guarded.copy_to_host()
    trials.require(
        (values[-32:] == GUARD_VALUE).all(),
        "your kernel wrote beyond the last row. Guard the store.",
    )
    return values[:-32]


def _sum_regions(launch: Any, labels: np.ndarray, pixels: np.ndarray, regions: int) -> list[Any]:
    d_tables = [cuda.to_device(np.zeros(regions, np.uint32)) for _ in range(2)]
    launch(cuda.to_device(labels), cuda.to_device(pixels), *d_tables)
    return [d_table.copy_to_host() for d_table in d_tables]


def _require_jit(trials: Trials, answer: Any) -> None:
    trials.require(hasattr(answer, "py_func"), "this must run on the GPU. Keep the @cuda.jit line.")


def _require_shared(trials: Trials, access: str) -> None:
    used = {row.where.access for row in trials.traffic.rows if row.where.memory == "shared"}
    trials.require_method(
        access in used, "they never pass through shared memory, which is the exercise."
    )


@exercise
def skew(trials: Trials, answer: Any) -> str:
    _require_jit(trials, answer)

    @cuda.jit
    def tabulate(places: Any) -> None:
        column, row = cuda.grid(2)
        places[row, column] = answer(row, column)

    @cuda.jit
    def turn(places: Any, a: Any, out: Any) -> None:
        tile = cuda.shared.array((32, 32), np.float32)
        x = cuda.threadIdx.x
        for y in range(32):
            tile[y, places[y, x]] = a[y, x]
        cuda.syncthreads()
        for y in range(32):
            out[y, x] = tile[x, places[x, y]]

    # Check the places before any is used as an index, since a bad one would crash a real GPU.
    d_places = cuda.device_array((32, 32), np.int64)
    tabulate[(1, 32), (32, 1)](d_places)
    for row, places in enumerate(d_places.copy_to_host().tolist()):
        for column, place in enumerate(places):
            said = f"skew({row}, {column}) is {place}"
            trials.require(0 <= place < 32, f"{said}, outside the row. Wrap round to 0 after 31.")
            trials.require(
                places.index(place) == column,
                f"{said}, and so is skew({row}, {places.index(place)}). One element would "
                "overwrite the other.",
            )
    a = whole_numbers(trials, 32, 32)
    d_out = cuda.device_array_like(a)
    trials.run(
        "a tile filled by rows and read by columns",
        partial(turn[1, 32], d_places, cuda.to_device(a), d_out),
        expect=a.T,
        fetch=lambda _: d_out.copy_to_host(),
        budget=Budget(bank_conflicts=0, tip="A column's 32 elements need 32 different places."),
    )
    return "Every element has its own place, and rows and columns take one wavefront each."


@exercise
def transpose_stack(trials: Trials, answer: Any) -> str:
    for shape in (1, 1, 1), (2, 45, 37), (1, 3, 2100), (1, 2100, 3), (70, 2, 5), (3, 64, 96):
        a = trials.values(shape, np.float32)
        given = f"{count(shape[0], 'picture')} of {shape_text(shape[1:])}"
        try_launcher(trials, answer, given, [a], a.transpose(0, 2, 1), busiest=200)
    tip = "Load rows of a into a tile, and store the tile's columns as rows of d_out."
    within(trials, tip, load_sectors=a.nbytes // SECTOR, store_sectors=a.nbytes // SECTOR)
    _require_shared(trials, "load")
    tip = "With blocks 32 threads wide, a tile of 32 × 33 has none."
    within(trials, tip, bank_conflicts=0)
    trials.afford(trials.log, Budget(launches=1, tip="Let cuda.blockIdx.z choose the picture."))
    within(trials, "Each value needs one plain store.", global_atomics=0)
    return "Each sector moved once, with no bank conflicts."


@exercise
def running_totals(trials: Trials, answer: Any) -> str:
    _require_jit(trials, answer)
    for rows in 64, 1, 7, 75, 320:
        a = whole_numbers(trials, rows, 32)
        d_out = _with_guard_rows(np.full_like(a, GUARD_VALUE))
        trials.run(
            count(rows, "row"),
            partial(answer[ceil(rows / 32), 32], _with_guard_rows(a)[:rows], d_out[:rows]),
            expect=a.cumsum(axis=1),
            fetch=partial(_fetch_rows, trials, d_out),
            budget=Budget(
                load_sectors=a.nbytes // SECTOR,
                store_sectors=a.nbytes // SECTOR,
                tip="Let the warp move one whole row at a time, into a tile and out of it.",
            ),
            tip="Each total includes its own element, and the last block may have fewer rows.",
        )
        _require_shared(trials, "load")
        tip = "When each lane takes a row, which banks do they use?"
        trials.afford_traffic(trials.traffic, Budget(bank_conflicts=0, tip=tip))
        tip = "Let each block take its own rows, and all of its threads share the adding."
        trials.afford_traffic(trials.traffic, Budget(most_accesses_by_one_thread=1500, tip=tip))
    return "Each sector moved once, with no bank conflicts."


@exercise
def region_sums(trials: Trials, answer: Any) -> str:
    _require_jit(trials, answer)
    for size, regions, blocks, threads in (
        (400, 5, 3, 32),
        (4096, 4, 32, 32),
        (1, 1, 1, 32),
        (7, 3, 2, 64),
        (5003, 300, 2, 128),
        (9000, 4000, 2, 256),  # so many that a fixed array as large would not fit beside them
    ):
        labels = trials.rng.integers(0, regions, size, np.int32)
        labels[-1] = regions - 1
        pixels = trials.values(size, np.uint8)
        launch = answer[blocks, threads, 0, 8 * regions]
        trials.run(
            f"{count(size, 'pixel')}, {count(regions, 'region')} and {count(blocks, 'block')} of "
            f"{threads} threads, each given {8 * regions:,} bytes of dynamic shared memory",
            partial(_sum_regions, launch, labels, pixels, regions),
            expect=[np.bincount(labels), np.bincount(labels, pixels).astype(np.int64)],
            budget=Budget(
                global_atomics=2 * blocks * regions,
                tip="Add up in shared memory, and merge each block's two tables at the end.",
            ),
            tip="Item 0 is areas, and item 1 is totals. The two shared tables must not overlap, "
            "and both start as junk.",
        )
        share = ceil(size / (blocks * threads)) + ceil(regions / threads)
        tip = "Share the pixels among all threads, and the regions among a block's threads."
        trials.afford_traffic(
            trials.traffic, Budget(most_accesses_by_one_thread=20 * share, tip=tip)
        )
        _require_shared(trials, "atomic")
    return "Right for 1 to 4,000 regions, with at most 2 global atomics for each block and region."


@exercise
def distances(trials: Trials, answer: Any) -> str:
    trials.require(
        not hasattr(answer, "py_func"), "distances must be a plain function that launches a kernel."
    )
    on_the_gpu = Budget(
        min_launches=1, uploads=0, downloads=0, tip="The arrays are on the device: work there."
    )
    shared_out = Budget(most_accesses_by_one_thread=2500, tip="Share the work among more threads.")
    low_traffic = Budget(
        load_sectors=6144,
        store_sectors=768,
        bank_conflicts=1536,
        tip="Run it inside traffic(), and start with the worst line.",
    )
    for rows, columns, depth, budget in (
        (1, 1, 1, None),
        (3, 40, 5, None),
        (37, 18, 45, shared_out),  # one thread would take most of a minute over the next
        (64, 96, 64, low_traffic),
    ):
        a, b = whole_numbers(trials, rows, depth), whole_numbers(trials, columns, depth)
        d_out = _with_guard_rows(np.full((rows, columns), GUARD_VALUE, np.float32))
        trials.run(
            f"{count(rows, 'row')} against {columns}, of {count(depth, 'value')} each",
            partial(
                answer, _with_guard_rows(a)[:rows], _with_guard_rows(b)[:columns], d_out[:rows]
            ),
            expect=((a[:, None] - b) ** 2).sum(axis=2),
            fetch=partial(_fetch_rows, trials, d_out),
            budget=budget,
            tip="When an index changes, its guard has to change with it. d_out starts as junk.",
        )
        trials.afford(trials.log, on_the_gpu)
    trials.afford_traffic(trials.traffic, shared_out)
    return "Right for ragged shapes, and within the budgets for sectors and bank conflicts."
