"""Holds the observers that count a launch for `traffic()`, and gathers what they found."""

import hashlib
import pickle
from pathlib import PurePath
from weakref import WeakValueDictionary

import numpy as np

from helpers.core.counts import Counts, Tally
from helpers.core.profile import Access, Profile, SourceLine
from helpers.sim.engines.plan import Plan
from helpers.sim.observers.access import Observer
from helpers.sim.observers.address_samples import AddressSamples
from helpers.sim.observers.distinct_bytes import DistinctBytes
from helpers.sim.observers.float64_sources import Float64Sources
from helpers.sim.observers.line_runs import LineRuns
from helpers.sim.observers.warp_traffic import WarpTraffic
from helpers.sim.observers.workload import Workload

# A loop makes the same launch again and again. Its profile is kept, and forecast, only once.
_profiles: "WeakValueDictionary[tuple[int, bytes], Profile]" = WeakValueDictionary()


class Counting:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        numbers: dict[object, int] = {}
        nbytes = sum(memory.nbytes for memory in {claim.memory for claim in plan.claims})
        self.traffic, self.workload = WarpTraffic(), Workload()
        self.runs, self._distinct = LineRuns(plan.block_size), DistinctBytes(numbers)
        self._addresses = AddressSamples(numbers, None if plan.has_pointers else nbytes)
        for view, _ in plan.views:
            view.memory.pitches = view.pitches()
        self.float64_sources = Float64Sources()
        self.swap_loops: dict[int, str] = {}  # by line, as in `Access`
        self.static_shared_bytes = self.last_axis = 0  # the last of x, y and z that a thread used

    @property
    def observers(self) -> list[Observer]:
        return [self.traffic, self.workload, self.runs, self._addresses, self._distinct]

    def store(self, counts: Counts, share: float, unknown: str) -> None:
        """Fills in the counts of a share of the blocks, or else the reason why there are none."""
        plan = self._plan
        counts.threads, counts.unknown = plan.threads, unknown
        counts.share = 1 if unknown else share
        counts.busiest = {} if unknown and share < 1 else self.workload.busiest()
        if not unknown:
            counts.tallies = self.traffic.tallies(plan.name, plan.sites, share)
            counts.float64_sources = {
                (plan.name, plan.sites[line].line): source
                for line, source in self.float64_sources.by_line(plan.program.site.filename).items()
            }
            counts.profile = _shared_if_equal(self._profile(share))

    def _accesses(self, share: float) -> list[Access]:
        """Returns each kind of access, numbered as in the samples."""
        kinds, tallies, found = dict(self._addresses.kinds), self.traffic.kept, []
        for key in tallies:  # a request to several arrays has a name that no sample has
            if key[3] != "float64":
                kinds.setdefault(key, (len(kinds), np.dtype(np.float32), False))
        for key, (_, dtype, uniform) in kinds.items():
            (file, number), tally = self._plan.sites[key[0]], Tally()
            tally.add(tallies.get(key, Tally()), 1 / share)
            kind = (PurePath(file).name, number), key[1], key[2], key[3], dtype, uniform
            counts = tally.requests, tally.accesses, tally.cost, tally.least
            swaps = self.swap_loops.get(key[0], "") if key[3] == "atomic" else ""
            busiest = self.traffic.most_atomics_in_a_queue(key)
            busiest = tally.most_on_one_address if swaps == "always" else busiest
            growth = self.traffic.growth_of_queue(key, share)
            found.append(Access(*kind, *counts, busiest * growth, swaps))
        return found

    def _profile(self, share: float) -> Profile:
        plan, addresses, compiled = self._plan, self._addresses, self._plan.program.compiled
        addresses.finish()
        accesses = self._accesses(share)
        requests: dict[SourceLine, float] = {}
        for access in accesses:
            if access.memory != "local":
                requests[access.line] = requests.get(access.line, 0) + access.requests
        flat = self.last_axis and 1 in (plan.grid[self.last_axis], plan.block[self.last_axis])
        return Profile(
            program=compiled or plan.program,
            machine_code=compiled.machine_code if compiled else None,
            debug=plan.debug,
            grid=plan.grid,
            block=plan.block,
            dynamic_shared_bytes=plan.shared_bytes,
            static_shared_bytes=self.static_shared_bytes,
            lines=self.runs.lines(requests, share),
            working_warps=self.runs.working_warps / share,
            float_operations=self.runs.operations["float"] / share,
            float64_requests=self.runs.operations["float64"] / share,
            accesses=accesses,
            footprints=list(self._distinct.footprints(share)),
            flat_axis="xyz"[self.last_axis] if flat and self._leaves_output_unwritten() else "",
            samples=addresses.samples,
            trace=addresses.trace,
            traced_share=1 / addresses.one_line_in,
        )

    def _leaves_output_unwritten(self) -> bool:
        """Tells whether the threads stored to less than half of an array with several rows."""
        stores = self.workload.busiest()["stores"].total
        views = [view for view, is_written in self._plan.views if is_written and view.dims]
        sizes = (np.prod(view.dims) for view in views if len(view.dims) > 1 < min(view.dims))
        return any(0 < 2 * stores <= size for size in sizes)


def _shared_if_equal(profile: Profile) -> Profile:
    _, _, *data = vars(profile).values()
    key = id(profile.program), hashlib.sha1(pickle.dumps(data)).digest()
    return _profiles.setdefault(key, profile)
