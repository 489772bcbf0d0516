"""Counts a real GPU's launch by simulating it first, on a copy of the memory that it uses."""

import math
import warnings
from typing import Any
from weakref import WeakKeyDictionary

from helpers import backend
from helpers.core import events
from helpers.core.counts import Counts
from helpers.core.interface import Compiled, RealLaunch
from helpers.sim.device.device import Device
from helpers.sim.device.errors import SimulatorError
from helpers.sim.device.memory import Memory
from helpers.sim.host.cuda import Cuda

_compiled: "WeakKeyDictionary[Any, Compiled]" = WeakKeyDictionary()


def replay(launch: RealLaunch, sample: bool = False) -> Counts:
    """Returns a launch's counts. It never raises: an error becomes the reason in `unknown`."""
    if launch.captured:
        threads = math.prod(launch.grid + launch.block)
        return Counts(threads, unknown="it was captured in a graph")
    seen: list[events.Event] = []
    try:
        with events.diverted(seen.append), warnings.catch_warnings(action="ignore"):
            _simulate(launch, sample)
    except Exception as error:
        what = (
            error.what if isinstance(error, SimulatorError) else f"{type(error).__name__}: {error}"
        )
        error.__traceback__ = error.__context__ = None  # their frames refer to the arguments
        return Counts(unknown=f"the simulator stopped it. {what.rstrip('.')}", error=error)
    return next(event.counts for event in seen if event.action == "launch")


def _simulate(launch: RealLaunch, sample: bool) -> None:
    # The simulated device lives until a garbage collection. It must not refer to `launch`, which
    # would keep the real arguments allocated for as long.
    real_kernel, fetch = launch.compiled, launch.fetch

    def compile(*args: Any) -> Compiled:
        if real_kernel not in _compiled:
            _compiled[real_kernel] = backend.real_compiler(*args)
        return _compiled[real_kernel]

    def mirror(address: int) -> Memory | None:
        if region := backend.active.locate(address):
            memory = Memory(region.memory, fetch(region.start, region.nbytes), None, True)
            memory.address = region.start
            return memory
        return None

    backend.cuda.synchronize()  # so that the memory is as the kernel will find it
    device = Device(compile)
    device.memory.copy_from_gpu, device.counting, device.counts_only = mirror, 1, True
    device.sampling = sample
    simulator = Cuda(device)
    kernel, arguments = launch.for_simulator(simulator)
    (program,) = kernel.overloads.values()
    for variable, memory in program.symbols.items():
        if address := backend.active.symbol_address(real_kernel, variable):
            memory.data[:] = fetch(address, memory.nbytes)
    kernel[launch.grid, launch.block, 0, launch.shared_bytes](*arguments)
    simulator.synchronize()
