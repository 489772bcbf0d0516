"""Everything that the lessons import. docs/helpers.md describes each name.

Each name is imported when it is first used, so that `cuda-course doctor` can start on a machine
where choosing a backend fails.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "BACKEND": "backend",
    "banner": "backend",
    "cuda": "backend",
    "simulator": "backend",
    "check": "exercises",
    "ledger": "aids.ledger.ledger",
    "traffic": "aids.traffic.traffic",
    "sliders": "aids.display.sliders",
    "address_of": "aids.arrays.pointers",
    "where": "aids.arrays.pointers",
    "pointer_to": "aids.arrays.pointers",
    "memory_map": "aids.arrays.memory_maps",
    "write_combined_array": "aids.cuda_extras.write_combined",
    "Symbol": "aids.cuda_extras.symbols",
    "ptx": "aids.nvidia_tools.ptx",
    "timed": "aids.measuring.timing",
    "measure": "aids.measuring.measurements",
    "Benchmark": "aids.measuring.versions",
    "beside_forecasts": "aids.measuring.beside_forecasts",
    "card_figures": "aids.traffic.card_figures",
    "show_occupancy": "aids.traffic.card_figures",
    "photo": "aids.display.photos",
    "read_pictures": "aids.display.photos",
    "show": "aids.display.photos",
    "show_reduction": "figures.reduction",
    "run_isolated": "aids.nvidia_tools.isolation",
    "run_ncu": "aids.nvidia_tools.profiler",
    "capture": "aids.cuda_extras.graphs",
    "PinnedPool": "offload.pool",
    "Offloader": "offload.offloader",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'helpers' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"helpers.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
