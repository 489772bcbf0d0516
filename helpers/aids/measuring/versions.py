"""`Benchmark` times several versions of one job on large arrays, and forecasts each of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from helpers.aids.cuda_extras.graphs import capture
from helpers.aids.measuring.beside_forecasts import NOT_PASSED, Limits, beside_forecasts
from helpers.aids.measuring.measurements import measure_described
from helpers.aids.measuring.passed_answers import has_passed
from helpers.aids.measuring.timing import timed
from helpers.aids.traffic.card_figures import CardName
from helpers.aids.traffic.traffic import traffic
from helpers.backend import cuda
from helpers.figures.picture import Picture

COPY = "the device's copy"
Shape = int | tuple[int, ...]
Launcher = Callable[..., Any]


@dataclass(frozen=True)
class Benchmark:
    """Describes a job. A version of it is a function `launch(*device_inputs, d_out)`.

    `reference` takes the inputs as NumPy arrays, and returns the right result. If the versions'
    results differ, it is a dict with a function for each label. `inputs` is a list of shapes, which
    get random values from 0 to 1, or a function that returns the arrays. `output` is the shape of
    `d_out`, which starts as zeros.
    """

    reference: Callable[..., Any] | Mapping[str, Callable[..., Any]]
    inputs: Sequence[Shape] | Callable[[], Sequence[np.ndarray]]
    output: Shape
    dtype: Any = np.float32

    def compare(
        self,
        name: str,
        versions: Mapping[str, Launcher],
        *,
        title: str,
        alt: str,
        answer: Launcher | None = None,
        by_hand: Mapping[str, Limits] | None = None,
        card: CardName = None,
        log: bool = False,
    ) -> Picture:
        """Draws each version's time beside its forecast. With no GPU, times are recording `name`.

        `answer` is a learner's version, which is run only if it has passed its check. `by_hand`
        has `{limit: seconds}` for each version, to draw in place of `traffic()`'s forecasts.
        """
        own = {answer.__name__: answer} if answer else {}
        ready = {label: launch for label, launch in own.items() if has_passed(launch)}

        def time_them() -> dict[str, Any]:
            return dict.fromkeys(own, f"not timed: {NOT_PASSED}") | self.times(
                {**versions, **ready}
            )

        # The recording is of the lesson's code. A learner's answer is expected to differ.
        described = {"versions": dict(versions), "inputs": self.inputs, "output": self.output}
        measurement = measure_described(name, time_them, described)
        forecasts = {x: partial(self.forecast, run, card) for x, run in {**versions, **own}.items()}
        return beside_forecasts(
            measurement,
            forecasts if by_hand is None else by_hand,
            title=title,
            alt=alt,
            answers=own,
            card=card,
            reference=COPY if COPY in measurement.data else None,
            log=log,
        )

    def times(self, versions: Mapping[str, Launcher]) -> dict[str, float | str]:
        """Returns the seconds of each version whose result is right, and a sentence for any other.

        If the output is as large as the first input, it adds the time of a copy of that size.
        """
        inputs = self._host_inputs()
        result_of = cache(lambda reference: np.reshape(reference(*inputs), self.output).copy())
        d_inputs, zeros = [cuda.to_device(x) for x in inputs], np.zeros(self.output, self.dtype)
        d_out = cuda.device_array_like(zeros)
        times: dict[str, float | str] = {}
        for label, launch in versions.items():
            d_out.copy_to_device(zeros)
            launch(*d_inputs, d_out)
            reference = self.reference if callable(self.reference) else self.reference[label]
            if _is_near(d_out.copy_to_host(), result_of(reference)):
                times[label] = timed(partial(launch, *d_inputs, d_out), repeat=5, calls=20)
            else:
                times[label] = "not timed: its result is wrong at this size"
        if inputs[0].nbytes == zeros.nbytes:
            d_copy = cuda.device_array_like(d_inputs[0])
            with capture(stream := cuda.stream()) as graph:  # so that Python's time does not count
                d_copy.copy_to_device(d_inputs[0], stream=stream)
            times[COPY] = timed(graph.launch, repeat=5, calls=20)
        return times

    def forecast(self, launch: Launcher, card: CardName = None) -> Limits:
        """Returns the forecast for one call of a version, under its longest kernel's limit."""
        with traffic(sample=True) as report:
            if callable(self.inputs):
                d_inputs = [cuda.to_device(array) for array in self.inputs()]
            else:
                d_inputs = [cuda.device_array(shape, self.dtype) for shape in self.inputs]
            launch(*d_inputs, cuda.device_array(self.output, self.dtype))
        found = report.forecast(card)
        seconds = found.seconds
        return {kernel.limit: seconds for kernel in found.longest_first[:1]}

    def _host_inputs(self) -> Sequence[np.ndarray]:
        if callable(self.inputs):
            return self.inputs()
        rng = np.random.default_rng(0)
        return [
            rng.random(shape, np.float32).astype(self.dtype, copy=False) for shape in self.inputs
        ]


def _is_near(found: np.ndarray, expected: np.ndarray) -> bool:
    """Compares results, and allows for rounding and for sums that were added in another order."""
    relative = max(2 * float(np.finfo(found.dtype).resolution), 1e-4)
    return np.allclose(found, expected, relative, relative * float(np.abs(expected).max()) / 100)
