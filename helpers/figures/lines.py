"""Draws a line chart, with each series named at its right-hand end."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import cycle
from typing import Any

from matplotlib.ticker import FixedLocator

from helpers.figures.column_layout import spread
from helpers.figures.page import Page, as_dict, as_number, mark_axis, require_at_most
from helpers.figures.picture import Picture
from helpers.figures.style import (
    INK,
    OTHER_COLOURS,
    WIDTH,
    fit,
    memory_colour,
    mix,
    styled,
    text_width,
)

LEFT, HEIGHT, LABELS = 68, 240, 170
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)))
MARKERS = "osD^vP<X>hp*"
SHAPE = "{series: {x: y}}"


@styled()
def draw_lines(
    data: Mapping[Any, Any],
    *,
    title: str,
    alt: str,
    stamp: str,
    unit: str = "s",
    label: str = "",
    x_unit: str = "B",
    x_label: str = "",
    log_x: bool = True,
    log_y: bool = True,
    forecasts: Mapping[str, Mapping[float, float]] | None = None,
) -> Picture:
    """Draws the figure of `Measurement.lines`."""
    require_at_most(len(as_dict(data, SHAPE)), len(MARKERS), "series")
    if not any(isinstance(series, Mapping) for series in data.values()):
        raise ValueError(f"This figure needs {SHAPE}. For {{label: number}}, draw bars.")
    page = Page(HEIGHT + 42, title, stamp)
    dotted = {f"forecast: {name}": line for name, line in (forecasts or {}).items()}
    room = min(LABELS, max(text_width(str(name), 9.5) for name in [*data, *dotted]) + 1)
    right = WIDTH - room - 36
    axes = page.plot(LEFT, page.top, right - LEFT, HEIGHT)
    axes.set(xscale="log" if log_x else "linear", yscale="log" if log_y else "linear")

    others, uses = cycle(OTHER_COLOURS), Counter[str]()
    ends, all_xs = [], set[float]()
    for (name, series), marker in zip(data.items(), MARKERS, strict=False):
        look: dict[str, Any]
        if isinstance(series, Mapping):
            points = sorted(
                (as_number(x, f"x of {name}", log_x), as_number(y, f"{name} at {x}", log_y))
                for x, y in as_dict(series, SHAPE).items()
            )
            xs, ys = zip(*points, strict=True)
            colour = memory_colour(str(name)) or next(others)
            look = {"color": colour, "ls": DASHES[uses[colour] % len(DASHES)], "lw": 1.8}
            look |= {"marker": marker, "ms": 4.5, "mfc": "white" if uses[colour] % 2 else colour}
            uses[colour] += 1
            axes.plot(xs, ys, markevery=math.ceil(len(xs) / 24), clip_on=False, **look)
            all_xs.update(xs)
            last = ys[-1]
        else:
            look = {"color": INK, "lw": 1, "ls": (0, (4, 2))}
            last = as_number(series, name, log_y)
            axes.plot([0, 1], [last, last], transform=axes.get_yaxis_transform(), **look)
        ends.append((last, str(name), look))
    for name, line in dotted.items():
        xs, ys = zip(*sorted(as_dict(line, SHAPE).items()), strict=True)
        look = {"color": OTHER_COLOURS[1], "lw": 1.6, "ls": (0, (1, 1.5))}
        axes.plot(xs, ys, **look)
        ends.append((ys[-1], name, look))

    axes.autoscale_view()
    if not log_y:
        axes.set_ylim(bottom=min(0, axes.dataLim.y0), top=max(0, axes.dataLim.y1) * 1.06 or 1)
    axes.grid()
    mark_axis(axes.yaxis, unit, fit(label, 150))
    mark_axis(axes.xaxis, x_unit, fit(x_label, 260))
    if log_x and x_unit == "B" and (ticks := _powers_of_two(*axes.get_xlim())):
        axes.xaxis.set_major_locator(FixedLocator(ticks))
    elif len(all_xs) <= 12 and (log_x or max(all_xs) - min(all_xs) <= 16):
        axes.xaxis.set_major_locator(FixedLocator(sorted(all_xs), nbins=9))

    ends.sort(key=lambda end: -end[0])
    to_share = axes.transData + axes.transAxes.inverted()
    ideals = [HEIGHT * (1 - to_share.transform((max(all_xs), y))[1]) for y, _, _ in ends]
    levels = spread(ideals, [13 * row for row in range(len(ends))])
    for row, (level, (_, name, look)) in enumerate(zip(levels, ends, strict=True)):
        y = page.top + min(max(level, 4 + 13 * row), HEIGHT - 4 - 13 * (len(ends) - 1 - row))
        sample = [(right + 4, y), (right + 14, y), (right + 24, y)]
        colour, width = look.pop("color"), look.pop("lw")
        page.line(sample, colour, width, markevery=[1], **look)
        page.text(right + 29, y, name, room, 9.5, mix(colour, INK, 0.35))
    return Picture(page.figure, alt)


def _powers_of_two(low: float, high: float) -> list[float]:
    """Returns up to eight powers of two in a range."""
    powers = range(max(0, math.ceil(math.log2(low))), math.floor(math.log2(high)) + 1)
    step = next((step for step in (1, 2, 4, 5) if len(powers) <= 7 * step + 1), 10)
    return [2.0**power for power in powers if power % step == 0]
