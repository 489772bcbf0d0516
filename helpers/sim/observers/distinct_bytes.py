"""Counts the distinct bytes that a launch reads and writes in each allocation."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from helpers.core.counts import SECTOR
from helpers.core.profile import FETCH, Footprint
from helpers.sim.device.memory import Memory
from helpers.sim.device.shadow_memory import Index, as_array
from helpers.sim.observers.access import READ, Accesses, Observer


class _Places:
    """Is a set of element numbers: a list while they are few, and then a flag for each element."""

    def __init__(self, nbytes: int, item: np.dtype) -> None:
        self._in_sector, self._itemsize = SECTOR // item.alignment, item.itemsize
        self._size = -(-nbytes // SECTOR) * self._in_sector
        self._listed: list[Index] = []
        self._count = 0
        self._flags: np.ndarray | None = None

    def add(self, places: Index, count: int) -> None:
        self._listed.append(places)
        self._count += count
        if self._count > self._size // 64:
            self._flags = np.zeros(self._size, np.bool_) if self._flags is None else self._flags
            while self._listed:
                self._flags[self._listed.pop()] = True

    def distinct(self) -> tuple[int, np.ndarray]:
        """Returns the number of distinct bytes, and the sectors that they are in, in order."""
        if self._flags is None:
            places = np.unique(np.concatenate(list(map(as_array, self._listed))))
            return len(places) * self._itemsize, np.unique(places // self._in_sector)
        words: Any = self._flags.view(f"u{min(self._in_sector, 8)}")  # several flags at a time
        if self._in_sector > 8:
            words = words.reshape(-1, self._in_sector // 8).any(axis=1)
        return int(np.count_nonzero(self._flags)) * self._itemsize, np.flatnonzero(words)


class DistinctBytes(Observer):
    """Needs no `undo`, as a batch that is undone is run again, or else nothing is reported."""

    def __init__(self, numbers: dict[object, int]) -> None:
        self._numbers = numbers  # of the allocations, in the order of their first use
        self._names: dict[Memory, str] = {}
        self._seen: dict[tuple[Memory, bool], dict[np.dtype, _Places]] = {}

    def on_accesses(self, accesses: Accesses) -> None:
        memory, item, places = accesses.memory, accesses.item, accesses.places
        if memory.space in ("shared", "local", "constant"):
            return
        self._names.setdefault(memory, accesses.name)
        count = len(accesses.lanes)
        if isinstance(places, int):
            places, count = slice(places, places + 1), 1
        for written in [False] * accesses.kind.reads + [True] * (accesses.kind is not READ):
            by_item = self._seen.setdefault((memory, written), {})
            if item not in by_item:
                by_item[item] = _Places(memory.nbytes, item)
            by_item[item].add(places, count)

    def footprints(self, share: float) -> Iterator[Footprint]:
        """Yields the counts. If a share of the blocks ran, it takes the rest to use new bytes."""
        for (memory, written), by_item in self._seen.items():
            sizes, parts = zip(*(places.distinct() for places in by_item.values()), strict=True)
            sectors = np.unique(np.concatenate(parts)) if len(parts) > 1 else parts[0]
            pieces = sectors // (FETCH // SECTOR)
            fetches = 1 + np.count_nonzero(pieces[1:] != pieces[:-1])
            nbytes = min(sum(sizes), len(sectors) * SECTOR)
            # No count can pass the allocation's size, but one may reach it before the others.
            by_byte, by_sector, by_fetch = (
                max(min(1 / share, memory.nbytes / max(touched, 1)), 1)
                for touched in (nbytes, len(sectors) * SECTOR, fetches * FETCH)
            )
            yield Footprint(
                self._numbers.setdefault(memory, len(self._numbers)),
                self._names[memory],
                memory.on_host,
                written,
                # Blocks often read the same bytes, but they seldom write the same bytes.
                round((by_byte if written else by_sector) * nbytes),
                round(by_sector * len(sectors)),
                round(by_fetch * fetches),
            )
