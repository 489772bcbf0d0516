"""Puts a forecast beside each time of a measurement, for the lesson's code and for a learner's."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from helpers import figures
from helpers.aids.measuring.measurements import RECORD_VARIABLE, Measurement
from helpers.aids.measuring.passed_answers import has_passed
from helpers.aids.traffic.card_figures import CardName, card_figures
from helpers.figures.picture import Picture

Limits = Mapping[str, float]  # a time in seconds for each limit. The longest is the forecast.
Bar = tuple[float | None, str]
MODEL = "model solution"
NOT_PASSED = "your answer has not passed its check yet"


def beside_forecasts(
    measurement: Measurement,
    forecasts: Mapping[str, Limits | Callable[[], Limits]],
    *,
    title: str,
    alt: str,
    answers: Mapping[str, Any] | None = None,
    card: CardName = None,
    reference: str | None = None,
    label: str = "time per launch",
    log: bool = False,
) -> Picture:
    """Draws a measurement of `{label: seconds}`, with the forecast for each label below its bar.

    A forecast is `{limit: seconds}`, or a function that returns that. `answers` has a learner's
    function for some labels. Those get a forecast only when the function has passed its check,
    and a recording's bar for them is marked as the model solution's.
    """
    times, own = dict(measurement.data), answers or {}
    # The figures that are stored in a lesson are seen by everyone, so they show nobody's answer.
    yours = MODEL if os.environ.get(RECORD_VARIABLE) else "your answer"
    level = (reference, times.pop(reference)) if reference else None

    def measured(name: str) -> Bar:
        seconds = times.get(name, "not timed")
        if isinstance(seconds, str):  # the reason why there is no time
            return None, seconds
        whose = MODEL if measurement.recorded else yours
        return seconds, whose if name in own else ""

    def forecast(name: str) -> Bar:
        if name in own and not has_passed(own[name]):
            return None, f"no forecast: {NOT_PASSED}"
        given = forecasts.get(name, {})
        try:
            limits = given() if callable(given) else given
        except Exception as error:  # The other bars are still worth showing.
            print(f"There is no forecast for {name}. {error}")
            limits = {}
        if not limits:
            return None, "no forecast"
        limit = max(limits, key=limits.__getitem__)
        return limits[limit], f"{yours}, " * (name in own) + f"limit: {limit}"

    def draw() -> Picture:
        names = dict.fromkeys([*forecasts, *times])
        how = "forecast" if any(map(callable, forecasts.values())) else "forecast by hand"
        return figures.draw_pairs(
            {name: (measured(name), forecast(name)) for name in names},
            **measurement.labels(title, alt),
            key=("measured", f"{how} for the {card_figures(card).name}, not a measurement"),
            label=label,
            log=log,
            level=level,
        )

    return figures.unless_postponed(draw)
