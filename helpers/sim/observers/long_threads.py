"""Stops a sample that cannot be quick, because each thread has so much to do."""

from helpers.sim.device.errors import LimitError
from helpers.sim.observers.access import Accesses, Observer

MOST_ACCESSES = 40_000  # by one thread


class LongThreads(Observer):
    def __init__(self, kernel: str) -> None:
        self._kernel, self._made = kernel, 0

    def on_accesses(self, accesses: Accesses) -> None:
        self._made += 1
        if self._made > MOST_ACCESSES:
            raise LimitError(
                f"A thread of kernel `{self._kernel}` makes more than {MOST_ACCESSES:,} accesses, "
                "which is too many for a quick sample.",
                fix="share the work among more threads, or use smaller arrays.",
            )

    def keep(self) -> None:
        self._made = 0

    def undo(self, first_thread: int) -> None:
        self._made = 0
