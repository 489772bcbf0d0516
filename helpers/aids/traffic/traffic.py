"""`traffic()` counts the memory accesses of kernels, by source line and array."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike
from typing import Any

from helpers import backend
from helpers.aids.traffic import traffic_advice, traffic_table
from helpers.aids.traffic.forecasts import Forecast
from helpers.aids.traffic.replay import replay
from helpers.aids.traffic.traffic_table import Row
from helpers.core import events
from helpers.core.counts import Counts, Tally
from helpers.core.text import count
from helpers.figures import draw_warp
from helpers.forecast.cards import Card


class Traffic:
    """The counts from `traffic()`. They follow the source code, and are equal on every machine.

    A request is one access by one warp, a sector is 32 aligned bytes of global memory, and a
    wavefront is one pass over shared memory's 32 banks.
    """

    def __init__(self) -> None:
        self.launches: list[tuple[str, Counts]] = []  # each with its kernel's name
        self.in_graphs: list[str] = []  # the kernels among them that only the simulator can count

    @property
    def estimated(self) -> bool:
        """Returns whether only some blocks of a large launch were counted."""
        return any(counts.share < 1 for _, counts in self.launches)

    @property
    def uncounted(self) -> list[str]:
        """Returns a sentence for each kernel that could not be counted."""
        found = (
            f"Kernel `{name}` could not be counted, because {counts.unknown}."
            for name, counts in self.launches
            if counts.unknown
        )
        return list(dict.fromkeys(found))

    @property
    def rows(self) -> list[Row]:
        """Returns a row for each line, array and kind of access, with the most wasteful first."""
        return traffic_table.rows_of(counts for _, counts in self.launches)

    def forecast(self, card: str | PathLike[str] | Card | None = None) -> Forecast:
        """Forecasts each kernel's time on a card, such as "H100" or "T4". This needs no GPU.

        By default it is the card in use, or else the H100. docs/forecast.md gives its error.
        """
        return Forecast(self.launches, self.uncounted, card)

    def _tallies(self, access: str, unit: str = "") -> list[Tally]:
        if self.uncounted:
            raise ValueError(self.uncounted[0])
        rows = (row for row in self.rows if row.where.access == access)
        return [row.tally for row in rows if not unit or row.unit == unit]

    def _total(self, what: str, access: str, unit: str = "") -> int:
        return sum(getattr(tally, what) for tally in self._tallies(access, unit))

    load_requests = property(lambda self: self._total("requests", "load", "sector"))
    load_sectors = property(lambda self: self._total("cost", "load", "sector"))
    store_requests = property(lambda self: self._total("requests", "store", "sector"))
    store_sectors = property(lambda self: self._total("cost", "store", "sector"))
    shared_load_requests = property(lambda self: self._total("requests", "load", "wavefront"))
    shared_load_wavefronts = property(lambda self: self._total("cost", "load", "wavefront"))
    shared_store_requests = property(lambda self: self._total("requests", "store", "wavefront"))
    shared_store_wavefronts = property(lambda self: self._total("cost", "store", "wavefront"))
    constant_requests = property(lambda self: self._total("requests", "load", "turn"))
    constant_turns = property(lambda self: self._total("cost", "load", "turn"))
    atomics = property(lambda self: self._total("accesses", "atomic"))
    float64_operations = property(lambda self: self._total("accesses", "float64"))

    @property
    def bank_conflicts(self) -> int:
        """Counts the extra passes (wavefronts) that shared memory makes for bank conflicts."""
        tallies = self._tallies("load", "wavefront") + self._tallies("store", "wavefront")
        return sum(tally.cost - tally.least for tally in tallies)

    @property
    def local_requests(self) -> int:
        return sum(self._total("requests", access, "local") for access in ("load", "store"))

    @property
    def global_atomics(self) -> int:
        """Counts the atomics outside shared memory."""
        rows = (row for row in self.rows if row.where[-2:] == ("shared", "atomic"))
        return int(self.atomics - sum(row.tally.accesses for row in rows))

    @property
    def most_atomics_on_one_address(self) -> int:
        """Returns the most atomics that one line of one launch made on one address."""
        return max((tally.most_on_one_address for tally in self._tallies("atomic")), default=0)

    @property
    def most_accesses_by_one_thread(self) -> int:
        if unknown := [name for name, counts in self.launches if not counts.busiest]:
            raise ValueError(next(line for line in self.uncounted if f"`{unknown[0]}`" in line))
        return max((counts.busiest["accesses"].made for _, counts in self.launches), default=0)

    def draw(
        self, array: str | None = None, access: str | None = None, line: int | None = None
    ) -> Any:
        """Draws one warp's most expensive request. By default it is from the worst line.

        Choose another by its array's name, by "load", "store" or "atomic", or by its line.
        """
        drawable = [row for row in self.rows if row.tally.worst]
        for row in drawable:
            given = (array, row.where.array), (access, row.where.access), (line, row.where.line)
            if row.tally.worst and all(wanted in (None, found) for wanted, found in given):
                return draw_warp(row.where, row.tally.worst)
        choices = [f"`{r.where.array}` ({r.where.access}, line {r.where.line})" for r in drawable]
        there_are = f"There are: {', '.join(choices)}." if choices else "No kernel used memory."
        raise ValueError(
            f"There is no such access to draw. {' '.join(self.uncounted) or there_are}"
        )

    def _notes(self) -> list[str]:
        counted = [counts for _, counts in self.launches if not counts.unknown]
        notes = [] if self.launches else ["No kernel was launched."]
        if counted:
            most = max(counts.busiest["accesses"].made for counts in counted)
            notes.append(f"The busiest thread made {count(most, 'access')}.")
            sources = (x for counts in counted for x in counts.float64_sources.values())
            notes.append(traffic_advice.advice(self.rows, sources))
        if self.estimated:
            share = min(counts.share for counts in counted)
            notes.append(f"These are estimates, scaled up from {100 * share:.2g}% of the blocks.")
        return notes + self.uncounted

    def __repr__(self) -> str:
        return traffic_table.as_text(self.rows, self._notes())

    def _repr_html_(self) -> str:
        return traffic_table.as_html(self.rows, self._notes())


@contextmanager
def traffic(sample: bool = False) -> Iterator[Traffic]:
    """Counts the memory accesses of the kernels launched inside the `with`, and waits for them.

    `report` shows as a table, and `report.draw()` as a picture of one warp. On a GPU each kernel
    runs on the card, and is also simulated for its counts. Simulating is slow, so time nothing.

    With `sample=True`, only a few blocks of a large launch are simulated, and the counts are scaled
    up. That is quick at any size, but on the simulator the kernel's results are then incomplete.

    >>> @cuda.jit
    ... def clear_every_8th(x):
    ...     x[8 * cuda.grid(1)] = 0
    >>> with traffic() as report:
    ...     clear_every_8th[1, 32](cuda.device_array(256, np.float32))
    >>> report.store_requests, report.store_sectors
    (1, 32)
    """
    report = Traffic()

    def note(event: events.Event) -> None:
        if event.action == "launch":
            report.launches.append((event.name, event.counts))
            if event.captured:
                report.in_graphs.append(event.name)

    with (
        backend.active.watching(),
        backend.active.counting(partial(replay, sample=sample)),
        backend.simulated.counting(replay),
        backend.simulated.sampling(sample),
    ):
        with events.listening(note):
            yield report
        with events.diverted():
            backend.simulator.synchronize()
