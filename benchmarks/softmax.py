"""Times lesson 15's softmax against a copy, PyTorch, torch.compile and Triton, on one card.

    python benchmarks/softmax.py        # needs a GPU, PyTorch and Triton

The kernel is taken from the lesson itself. Every array has about 131 million values. The contenders
take turns, round after round, and each figure is the median round. Every result is compared with a
softmax in float64, on scores that include large values and masks.
"""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import triton
import triton.language as tl

from helpers import cuda, timed
from helpers.backend import active
from tests.support.exercises import defined_before

VALUES, ROUNDS, CALLS = 131_072 * 1000, 7, 40
WIDTHS = 1000, 100, 250, 512, 1001, 2048, 4096, 10_000, 16_384
TOLERANCES = {torch.float32: (1e-5, 1e-12), torch.float16: (1e-3, 6e-8)}  # relative, absolute


@triton.jit
def triton_kernel(a, out, COLUMNS: tl.constexpr, WIDTH: tl.constexpr):
    j = tl.arange(0, WIDTH)
    places, inside = tl.program_id(0).to(tl.int64) * COLUMNS + j, j < COLUMNS
    scores = tl.load(a + places, mask=inside, other=float("-inf")).to(tl.float32)
    powers = tl.exp(scores - tl.max(scores, axis=0))
    tl.store(out + places, powers / tl.sum(powers, axis=0), mask=inside)


def best_triton(a: torch.Tensor, out: torch.Tensor) -> Callable[[], Any]:
    """Returns a launch of the Triton kernel with the number of warps that is fastest here."""
    width = triton.next_power_of_2(a.shape[1])
    launch = partial(triton_kernel[(len(a),)], a, out, a.shape[1], width)
    choices = [warps for warps in (1, 2, 4, 8, 16) if 4 <= width / (32 * warps) <= 64]
    return min((partial(launch, num_warps=w) for w in choices), key=lambda run: timed(run, 3, 10))


def scores(columns: int, dtype: torch.dtype) -> torch.Tensor:
    a = 3 * torch.randn(VALUES // columns, columns, device="cuda")
    a[1::7] += 1000
    a[2::7, : columns // 2] = a[3::7, 1:] = a[4] = -torch.inf
    return a.to(dtype)


def race(softmax: Callable[[Any, Any], None], columns: int, dtype: torch.dtype) -> dict[str, float]:
    a = scores(columns, dtype)
    out, expected = torch.empty_like(a), torch.softmax(a.double(), dim=1)
    d_a, d_out, by_triton = cuda.as_cuda_array(a), cuda.as_cuda_array(out), best_triton(a, out)
    torch.compiler.reset()  # so that each shape gets a kernel of its own
    compiled = torch.compile(lambda x: torch.softmax(x, dim=1), dynamic=False)
    # Each gives back the tensor that holds its result.
    contenders: dict[str, Callable[[], torch.Tensor]] = {
        "lesson 15": lambda: (softmax(d_a, d_out), out)[1],
        "torch.softmax": lambda: torch.softmax(a, dim=1),
        "torch.compile": lambda: compiled(a),
        "Triton": lambda: (by_triton(), out)[1],
    }
    for name, run in contenders.items():
        out.fill_(7)
        if not torch.allclose(run().double(), expected, *TOLERANCES[dtype], equal_nan=True):
            sys.exit(f"{name} gave a wrong result for rows of {columns} {dtype}")
    contenders = {"copy": partial(out.copy_, a)} | contenders
    rounds = [{n: timed(run, 1, CALLS) for n, run in contenders.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) for name in contenders}


def main() -> None:
    softmax = defined_before("sparse_product")["softmax"]
    torch.manual_seed(15)
    print(f"{active.card()}; PyTorch {torch.__version__}, Triton {triton.__version__}; µs")
    for dtype in TOLERANCES:
        for columns in WIDTHS:
            times = race(softmax, columns, dtype)
            figures = ", ".join(f"{name} {seconds * 1e6:.1f}" for name, seconds in times.items())
            share = times["copy"] / times["lesson 15"]
            print(f"{dtype} {columns:6,}: {figures}; {share:.1%} of the copy rate", flush=True)


if __name__ == "__main__":
    main()
