"""Runs some blocks of a large launch, when its counts are wanted and its results are not."""

import random
from typing import NamedTuple

from helpers.sim.device import limits
from helpers.sim.engines.launch import Launch
from helpers.sim.engines.lockstep.batching import Batches
from helpers.sim.engines.lockstep.fallback import Fallback

MOST_IN_A_PIECE = 8192  # threads
FEWEST_PIECES = 256  # of a quick sample's grid. If a launch has few threads, each does a lot.
THOROUGH, QUICK = 1 << 25, 1 << 18  # accesses


class Sample(NamedTuple):
    threads: int  # in each piece of the grid
    accesses: int  # that are enough


def choose(launch: Launch) -> Sample | None:
    """Returns how to sample a launch, or None if all of it has to run."""
    threads = launch.plan.threads
    if launch.device.sampling and launch.plan.blocks > 1:
        return Sample(min(threads // FEWEST_PIECES, MOST_IN_A_PIECE), QUICK)
    if launch.device.counts_only and threads > limits.MAX_AT_GRID_BARRIER:
        return Sample(MOST_IN_A_PIECE, THOROUGH)
    return None


def run(launch: Launch, sample: Sample) -> tuple[float, Fallback | None]:
    """Runs random pieces until enough is counted. Returns the fraction run, and any fallback."""
    plan, done = launch.plan, 0
    lockstep = Batches(launch, plan.block_size)
    size = max(sample.threads // plan.block_size, 1) * plan.block_size
    starts = list(range(0, plan.threads, size))
    random.Random(0).shuffle(starts)
    for start in starts:
        end, fallback = lockstep.run(start, min(start + size, plan.threads))
        done += end - start
        if fallback or (launch.counting and launch.counting.traffic.accesses > sample.accesses):
            return done / plan.threads, fallback
    return 1, None
