"""The iterator that `Offloader.map` returns."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from itertools import islice
from typing import Any

from helpers.offload.pipelines import Job


class MapIterator(Iterator[Any]):
    """Returns each image's result, or raises its error, in the order of the images.

    Ctrl-C may come at any step, and `next` may then be called again. So one step both takes an
    image from the source and adds it to the window of unfinished images. It leaves the window only
    when its outcome is returned. A generator would end at the first Ctrl-C, and lose the window.
    """

    def __init__(
        self,
        source: Iterator[Any],
        ahead: int,
        card: AbstractContextManager[object],
        start: Callable[[Any], Job],
        finish: Callable[[Job], None],
    ) -> None:
        self._source, self._ahead, self._card = source, ahead, card
        self._start, self._finish = start, finish
        self._window: deque[Any] = deque()  # jobs; the last may be an image not yet started
        self._upload: Any = None  # must finish before the source may refill its frame

    def __next__(self) -> Any:
        self._fill()
        if not self._window:
            raise StopIteration
        job = self._window[0]
        self._finish(job)
        del self._window[0]  # Python checks for Ctrl-C at calls, and no call follows this line
        if job.error:
            raise job.error
        return job.value

    def _fill(self) -> None:
        window = self._window
        while True:
            if window and type(window[-1]) is not Job:
                try:
                    job = self._start(window[-1])
                except Exception as error:
                    job = Job(None, error=error)
                window[-1], self._upload = job, job.uploaded
            if (before := len(window)) >= self._ahead:
                return
            if self._upload:
                with suppress(Exception), self._card:  # the job itself will report it
                    self._upload.synchronize()
            try:
                window.extend(islice(self._source, 1))
            except Exception as error:  # from the source: raise it after the earlier results
                window.append(Job(None, error=error))
                self._source = iter(())
            if len(window) == before:
                self._source, self._upload = iter(()), None
                return
