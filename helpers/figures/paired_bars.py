"""Draws measured times as solid bars, each with its forecast below it as a hatched bar."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from helpers.figures.page import Page, mark_axis, require_at_most
from helpers.figures.picture import Picture
from helpers.figures.style import INK, MUTED, OTHER_COLOURS, WIDTH, quantity, styled, text_width

ROW, KEY, AXIS, LABELS = 42, 22, 42, 150
MEASURED, FORECAST = OTHER_COLOURS[:2]
_LOOKS: list[dict[str, Any]] = [
    {"fc": MEASURED, "lw": 0},
    {"fc": "white", "ec": FORECAST, "hatch": "/////", "lw": 0.9},
]
Bar = tuple[float | None, str]  # its seconds, if it has any, and the words that follow them


class Level(NamedTuple):
    name: str
    seconds: float


@styled()
def draw_pairs(
    rows: Mapping[str, tuple[Bar, Bar]],
    *,
    title: str,
    alt: str,
    stamp: str,
    key: tuple[str, str],
    label: str,
    log: bool,
    level: tuple[str, float] | None,
) -> Picture:
    """Draws a measurement and a forecast for each row. `level` is drawn as a dashed line."""
    require_at_most(len(rows), 20, "pairs of bars")
    line = Level(*level) if level else None
    head, height = KEY + 14 * bool(line), ROW * len(rows)
    page = Page(head + height + AXIS, title, stamp)
    x = 8.0
    for words, look in zip(key, _LOOKS, strict=True):
        page.box(x, page.top + 3, 22, 10, radius=0.01, **look)
        x += 46 + page.text(x + 28, page.top + 8, words, WIDTH - x - 36, 9, MUTED)

    left, top = 18 + min(LABELS, max(text_width(name, 9.5) for name in rows) + 1), page.top + head
    width = WIDTH - left - 12
    axes = page.plot(left, top, width, height)
    bars = [
        (row + 0.42 * side - 0.21, seconds, _text(seconds, words, digits=3 - side), _LOOKS[side])
        for row, pair in enumerate(rows.values())
        for side, (seconds, words) in enumerate(pair)
    ]
    # Each bar may take the share of the width that its text leaves free.
    shares = [(s, max(1 - (text_width(text, 9) + 12) / width, 0.2)) for _, s, text, _ in bars if s]
    shares += [(line.seconds, 0.85)] if line else []
    low = _set_scale(axes, shares or [(1e-3, 1)], log)
    axes.set(ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.grid(axis="x")
    mark_axis(axes.xaxis, "s", label)
    for row, name in enumerate(rows):
        page.text(left - 8, top + ROW * (row + 0.5), name, left - 16, 9.5, align="right")
    for y, seconds, text, look in bars:
        if seconds:
            axes.barh(y, seconds, height=0.33, **look)
        axes.annotate(
            text,
            (seconds or low, y),
            (5, 0),
            textcoords="offset points",
            va="center",
            size=9,
            color=INK if seconds else MUTED,
            bbox={"fc": "white", "lw": 0, "pad": 1},
            zorder=3,  # over the dashed line
        )
    if line:
        axes.axvline(line.seconds, color=INK, gapcolor="white", lw=1.2, ls=(0, (3, 2)))
        share = (axes.transData + axes.transAxes.inverted()).transform((line.seconds, 0))[0]
        x, words = left + share * width, f"{line.name}: {quantity(line.seconds, 's')}"
        page.text(x, top - 8, words, 2 * min(x, WIDTH - x) - 8, align="center")
    return Picture(page.figure, alt)


def _text(seconds: float | None, words: str, digits: int) -> str:
    if not seconds:
        return words
    return ", ".join(filter(None, [quantity(float(f"{seconds:.{digits}g}"), "s"), words]))


def _set_scale(axes: Any, shares: list[tuple[float, float]], log: bool) -> float:
    """Makes the axis long enough that no time passes its share of it. Returns the left end."""
    if not log:
        axes.set_xlim(0, max(seconds / share for seconds, share in shares))
        return 0
    low = min(seconds for seconds, _ in shares) / 3
    high = max(low * (seconds / low) ** (1 / share) for seconds, share in shares)
    axes.set(xscale="log", xlim=(low, high))
    return low
