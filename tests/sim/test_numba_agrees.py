"""On random kernels, each engine computes what Numba's CPU compiler does for each thread.

The two engines share their arithmetic, so comparing them with each other cannot find a fault in
it. This judge shares nothing with them. To try more kernels than the test does:

    python -m tests.sim.test_numba_agrees FIRST_SEED MINUTES
"""

import itertools
import linecache
import math
import sys
import time
import warnings
from collections import Counter
from contextlib import nullcontext
from functools import cache, partial
from unittest.mock import patch

import numba
import numpy as np
import pytest

from helpers import backend
from helpers.sim.device.device import Device
from helpers.sim.device.errors import CompileError, InexactTypeWarning
from helpers.sim.host.cuda import Cuda
from tests.support.marks import needs_compiler
from tests.support.typed_kernels import PARAMETERS, PRELUDE, RESULTS, THREADS, Writer, inputs

pytestmark = needs_compiler
KERNEL = f"def kernel({PARAMETERS}):\n    body(cuda.grid(1), {PARAMETERS})\n"
GLOBALS = {"np": np, "math": math, "THREADS": THREADS}
on_cpu = partial(numba.njit, error_model="numpy")


def defined(source, names):
    filename = f"<typed kernel {hash(source)}>"
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    exec(compile(source, filename, "exec"), names)
    return names


@cache
def cpu_prelude():
    return defined(PRELUDE, {**GLOBALS, "device": on_cpu})


def outputs():
    return [np.zeros((THREADS, RESULTS), dtype) for dtype in (np.float64, np.int64)]


def by_numba(source, arguments):
    body, found = defined(source, dict(cpu_prelude()))["body"], outputs()
    for i in range(THREADS):
        body(i, *arguments, *found)
    return found


def by_each_engine(source, arguments):
    device = Device(backend.real_compiler)
    cuda = Cuda(device)
    names = {**GLOBALS, "cuda": cuda, "device": cuda.jit(device=True)}
    kernel = cuda.jit(defined(PRELUDE + source + KERNEL, names)["kernel"])
    for device.engine in ("threads", "lockstep"):
        kernel[1, THREADS](*arguments, *(found := outputs()))
        yield device.engine, found


def compare(seed):
    """Returns "agreed", or why this seed's kernel could not be compared."""
    source, arguments = Writer(seed).program(), [*inputs(seed), bool(seed % 2)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            expected = by_numba(source, arguments)
        except Exception:
            return "refused for the CPU"
        try:
            results = list(by_each_engine(source, arguments))
        except CompileError:
            # The real compiler must refuse it too, with nothing of ours added.
            with (
                patch("helpers.gpu.compiler.recording_types", nullcontext),
                pytest.raises(CompileError, match="Numba's own message"),
            ):
                next(by_each_engine(source, arguments))
            return "refused for the GPU"
    if any(warning.category is InexactTypeWarning for warning in caught):
        return "warned of"
    for engine, found in results:
        for got, wanted in zip(found, expected, strict=True):
            np.testing.assert_array_equal(got, wanted, f"seed {seed}, on {engine}:\n{source}")
    return "agreed"


@pytest.mark.parametrize(
    "seeds", [range(3), pytest.param(range(3, 15), marks=pytest.mark.slow)], ids=str
)
def test_random_kernels_give_what_numba_gives(seeds):
    verdicts = Counter(map(compare, seeds))
    assert verdicts["agreed"] > len(seeds) / 2, verdicts


def search(first_seed, minutes):
    verdicts, end = Counter(), time.monotonic() + 60 * minutes
    for seed in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(first_seed)):
        try:
            verdicts[compare(seed)] += 1
        except (Exception, pytest.fail.Exception) as error:
            verdicts["FAILED"] += 1
            print(f"Seed {seed} failed: {type(error).__name__}: {error}\n", flush=True)
    print(dict(verdicts))
    return verdicts["FAILED"]


if __name__ == "__main__":
    sys.exit(bool(search(int(sys.argv[1]), float(sys.argv[2]))))
