"""Holds the state of a running launch for both engines, with its observers."""

from functools import cached_property, partial

from helpers.core.counts import Counts
from helpers.sim.compile.numbers import LazyDict
from helpers.sim.device import limits
from helpers.sim.device.device import Device
from helpers.sim.device.memory import Memory
from helpers.sim.device.work import Queued
from helpers.sim.engines.counting import Counting
from helpers.sim.engines.plan import Plan
from helpers.sim.observers.access import EXCHANGE, SWAP, UPDATE, Observer
from helpers.sim.observers.bus import Bus
from helpers.sim.observers.long_threads import LongThreads
from helpers.sim.observers.marks import MarkLayout
from helpers.sim.observers.races import Races
from helpers.sim.observers.stream_races import StreamRaces
from helpers.sim.observers.unwritten import UnwrittenReads

ATOMIC_ACCESSES = {"update": UPDATE, "exchange": EXCHANGE, "swap": SWAP}  # by `Atomic.access`


class Launch:
    """Holds the state of one run of a plan."""

    def __init__(self, plan: Plan, device: Device, item: Queued, counts: Counts) -> None:
        self.plan, self.device, self.queued_at = plan, device, item.time
        self.layout = MarkLayout(plan.blocks, plan.block_size, len(plan.program.lines))
        self.races, self.bus = Races(self.layout, self._may_write), Bus()
        self.stream_races = StreamRaces(self.layout, item.may_race_on)
        self.observers: list[Observer] = [UnwrittenReads(), self.races, self.bus]
        self.observers += [self.stream_races] if item.at_risk else []
        if device.sampling:  # The blocks that are left out would make the checks wrong.
            self.observers = [self.bus, LongThreads(plan.name)]
        self.counts, self.counting = counts, Counting(plan) if device.counting else None
        self.observers += self.counting.observers if self.counting else []
        # By allocation. Most of a kernel's inputs need no check at all.
        self.watchers = LazyDict(partial(_watchers, self.observers))
        self.variables_start_at_zero = False  # otherwise reading an unset one is an error
        self.changes = 0  # goes up when any memory is altered
        self.printed = limits.MAX_PRINTED_LINES + 1 if device.counts_only else 0  # lines

    @cached_property
    def _writable(self) -> set[Memory]:
        return {claim.memory for claim in self.plan.claims if claim.writes}

    def _may_write(self, memory: Memory) -> bool:
        return self.plan.writes_anywhere or memory in self._writable


def _watchers(observers: list[Observer], memory: Memory) -> list[Observer]:
    return [observer for observer in observers if observer.watches(memory)]


def describe(plan: Plan, layout: MarkLayout, mark: int) -> str:
    """Puts a mark into words, such as "thread 3 of block 0, at line 5 of ..."."""
    thread, _, line = layout.decode(mark)
    return f"{plan.thread_name(thread)}, at {plan.sites[line]}"
