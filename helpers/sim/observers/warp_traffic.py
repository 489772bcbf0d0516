"""Counts what a kernel asks of memory. The lanes of a warp that make an access are one request."""

import linecache
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from helpers.core.counts import Request, Tally, Where
from helpers.core.profile import ATOMIC_SPAN, LINE
from helpers.sim.device.errors import Site
from helpers.sim.device.memory import Memory
from helpers.sim.device.shadow_memory import as_array
from helpers.sim.device.undo_log import UndoLog
from helpers.sim.observers import requests
from helpers.sim.observers.access import Accesses, Observer
from helpers.sim.observers.marks import Lanes

Key = tuple[int, str, str, str]  # line, array, memory, access
_COSTS = {"shared": requests.wavefronts, "constant": requests.addresses}


class _Warps:
    """Arranges lanes in rows of 32, one row for each warp."""

    def __init__(self, lanes: Lanes) -> None:
        size, ids = lanes.layout.block_size, lanes.ids
        self.ids, self.whole = ids, size % 32 == 0 and len(ids) == len(lanes.batch_stamps)
        self.count = len(ids) // 32
        if not self.whole:
            self.lane = ids & 31 if size % 32 == 0 else ids - ids // size * size & 31
            first = ids - self.lane
            new = np.concatenate([[True], first[1:] != first[:-1]])
            self.starts = np.flatnonzero(new)
            self.count = len(self.starts)
            self.slots = (np.cumsum(new) - 1) * 32 + self.lane

    def rows(self, offsets: np.ndarray, idle: int | None) -> np.ndarray:
        """Returns the rows. An idle lane gets `idle`, or else an active lane's offset."""
        if self.whole:
            return offsets.reshape(-1, 32)
        rows = (offsets[self.starts] if idle is None else np.full(self.count, idle)).repeat(32)
        rows[self.slots] = offsets
        return rows.reshape(-1, 32)

    def members(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the positions and the lane numbers of one warp's active lanes."""
        if self.whole:
            return np.arange(32 * row, 32 * row + 32), np.arange(32)
        positions = np.flatnonzero(self.slots >> 5 == row)
        return positions, self.lane[positions]


class WarpTraffic(Observer):
    def __init__(self) -> None:
        self.accesses = 0
        self.laid_out_by_numba: set[Memory] = set()  # whose waste is not the learner's fault
        self.kept: dict[Key, Tally] = {}
        self._batch: dict[Key, Tally] = {}
        self._warps: _Warps | None = None
        self._hits: dict[tuple[Key, Memory], np.ndarray] = {}  # atomics on each address
        # For each batch: whether it raised the most atomics on one address.
        self._raised: defaultdict[Key, list[bool]] = defaultdict(list)
        self._undo_log = UndoLog()
        self._waiting: list[Accesses] | None = None  # the parts of one request

    def _tally(self, key: Key, lanes: Lanes) -> tuple[Tally, _Warps]:
        if self._warps is None or self._warps.ids is not lanes.ids:
            self._warps = _Warps(lanes)
        tally = self._batch.setdefault(key, Tally())
        tally.requests += self._warps.count
        tally.accesses += len(lanes)
        self.accesses += len(lanes)
        return tally, self._warps

    def widening(self, lanes: Lanes, line: int) -> None:
        """Counts an operation in which these lanes convert a narrower float to a float64."""
        self._tally((line, "", "", "float64"), lanes)

    @contextmanager
    def as_one_request(self) -> Iterator[None]:
        """Joins the accesses inside the `with`, where the lanes take turns by their allocation."""
        waiting: list[Accesses] = []
        self._waiting = waiting
        try:
            yield
        finally:
            self._waiting = None
        alike: dict[tuple[str, str, np.dtype], list[Accesses]] = {}
        for each in waiting:
            alike.setdefault((each.memory.space, each.kind.counted_as, each.item), []).append(each)
        for parts in alike.values():
            ids = np.concatenate([part.lanes.ids for part in parts])
            # A lane that copies a whole record or slice makes several requests.
            for request in [parts] if len(np.unique(ids)) == len(ids) else [[x] for x in parts]:
                self._count(request)

    def on_accesses(self, accesses: Accesses) -> None:
        if self._waiting is None:
            self._count([accesses])
        else:
            self._waiting.append(accesses)

    def _count(self, parts: list[Accesses]) -> None:
        accesses, name = parts[0], parts[0].name
        memory, item, access = accesses.memory, accesses.item, accesses.kind.counted_as
        offsets, nbytes = _offsets(parts) if memory.space != "local" else (np.zeros(0), 0)
        if len(parts) > 1:
            ids = np.concatenate([part.lanes.ids for part in parts])
            order, name = np.argsort(ids), " or ".join(sorted({part.name for part in parts}))
            accesses = replace(accesses, lanes=replace(accesses.lanes, ids=ids[order]))
            offsets = offsets[order] if nbytes else offsets
        key = accesses.line, name, memory.space, access
        tally, warps = self._tally(key, accesses.lanes)
        if memory.space == "local":
            return
        if access == "atomic":
            for part in parts:
                self._count_hits(key, tally, part)
            rows, cost_of = warps.rows(offsets, -1), requests.atomic_conflicts
        else:
            rows, cost_of = warps.rows(offsets, None), _COSTS.get(memory.space, requests.sectors)
            rows = rows - (rows[:, :1] & -32)  # moving a request by whole sectors changes no cost
        rows, times = _one_block_if_all_alike(rows, -(-accesses.lanes.layout.block_size // 32))
        if nbytes < 1 << 31:
            rows = rows.astype(np.int32)  # which sorts several times faster
        total = _total if len(rows) > 32 else _cached_total
        found = total(cost_of, rows.tobytes(), rows.dtype, item.itemsize, item.alignment)
        tally.cost += times * found.cost
        tally.least += times * (found.cost if memory in self.laid_out_by_numba else found.least)
        tally.bytes_used += times * found.bytes_used
        if not tally.worst or found.worst_cost > tally.worst.cost:
            tally.worst = _request(accesses, warps, found.worst_row, offsets, found.worst_cost)

    def _count_hits(self, key: Key, tally: Tally, accesses: Accesses) -> None:
        memory, places = accesses.memory, as_array(accesses.place_of_each)
        if (key, memory) not in self._hits:
            self._hits[key, memory] = np.zeros(memory.nbytes // accesses.item.alignment, np.int64)
        hits = self._hits[key, memory]
        self._undo_log.save(hits, hits, places)
        np.add.at(hits, places, 1)
        tally.most_on_one_address = max(tally.most_on_one_address, int(hits[places].max()))

    def most_atomics_in_a_queue(self, key: Key) -> int:
        """Returns the most atomics of one kind that any ATOMIC_SPAN received."""
        most = 0
        for (own, memory), hits in self._hits.items():
            if own == key:
                starts = np.arange(0, len(hits), ATOMIC_SPAN * len(hits) // memory.nbytes)
                most = max(most, int(np.add.reduceat(hits, starts).max()))
        return most

    def growth_of_queue(self, key: Key, share: float) -> float:
        """Returns how many times longer the longest queue of atomics would be with every block.

        It grows with the sample if all blocks use one address, but not if each uses its own.
        """
        later = self._raised[key][1:] or [True]
        return 1 + (1 / share - 1) * sum(later) / len(later)

    def keep(self) -> None:
        for key, tally in self._batch.items():
            kept = self.kept.setdefault(key, Tally())
            if tally.most_on_one_address:
                self._raised[key].append(tally.most_on_one_address > kept.most_on_one_address)
            kept.add(tally)
        self._undo_log.keep()
        self.undo(0)

    def undo(self, first_thread: int) -> None:
        self._undo_log.undo()
        self._batch.clear()
        self._hits = {key: hits for key, hits in self._hits.items() if key[1].space != "shared"}

    def tallies(self, kernel: str, sites: list[Site], share: float) -> dict[Where, Tally]:
        """Returns the counts for each line, scaled up if only a share of the blocks has run."""
        found: dict[Where, Tally] = {}
        for key, tally in self.kept.items():
            line, array, memory, access = key
            text = linecache.getline(*sites[line]).strip()
            if memory != "shared":
                most = tally.most_on_one_address * self.growth_of_queue(key, share)
                tally = replace(tally, most_on_one_address=round(most))
            where = Where(kernel, sites[line].line, text, array, memory, access)
            found.setdefault(where, Tally()).add(tally, 1 / share)
        return found


def _offsets(parts: list[Accesses]) -> tuple[np.ndarray, int]:
    """Returns each lane's byte offset, with the allocations laid end to end, and their size."""
    starts: dict[Memory, int] = {}
    found, end = [], 0
    for part in parts:
        if part.memory not in starts:
            starts[part.memory] = end + part.memory.address % 32
            end += (part.memory.nbytes // LINE + 2) * LINE
        found.append(as_array(part.place_of_each) * part.item.alignment + starts[part.memory])
    return found[0] if len(found) == 1 else np.concatenate(found), end


class _Total(NamedTuple):
    cost: int
    least: int
    bytes_used: int
    worst_row: int
    worst_cost: int


def _total(
    cost_of: Callable[..., requests.Costs], rows: bytes, dtype: np.dtype, size: int, alignment: int
) -> _Total:
    cost, least, used = cost_of(np.frombuffer(rows, dtype).reshape(-1, 32), size, alignment)
    return _Total(*map(int, (cost.sum(), least.sum(), used.sum(), cost.argmax(), cost.max())))


_cached_total = lru_cache(maxsize=256)(_total)  # a loop makes the same requests again and again


def _one_block_if_all_alike(rows: np.ndarray, warps: int) -> tuple[np.ndarray, int]:
    """Returns one block's rows and the block count if all blocks are equal, or else (rows, 1)."""
    if len(rows) > warps and not len(rows) % warps and (rows[warps:] == rows[:-warps]).all():
        return rows[:warps], len(rows) // warps
    return rows, 1


def _request(
    accesses: Accesses, warps: _Warps, row: int, offsets: np.ndarray, cost: int
) -> Request:
    """Describes one warp's request, for a report to show."""
    lanes, memory = accesses.lanes, accesses.memory
    positions, numbers = warps.members(row)
    size = lanes.layout.block_size
    block, rank = divmod(lanes.first + int(lanes.ids[positions[0]]), size)
    chosen = offsets[positions]
    if memory.space == "shared":  # the batch's blocks each have a part of it
        chosen = chosen % memory.each
    by_lane = dict(zip(numbers.tolist(), chosen.tolist(), strict=True))
    return Request(block, rank // 32, by_lane, accesses.item.itemsize, cost, memory.pitches)
