"""Draws figures from plain data. Nothing in this folder uses a GPU.

matplotlib is slow to import, so each of these functions loads its module when it is first called.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from helpers.figures.picture import Picture, Undrawn

postponed = False  # Grading sets this, since a lesson's figures take longer than its checks.


def unless_postponed(draw: Callable[[], Picture]) -> Picture:
    return Undrawn(draw) if postponed else draw()


def _on_demand(module: str, name: str) -> Callable[..., Picture]:
    def draw(*arguments: Any, **named: Any) -> Picture:
        def now() -> Picture:
            return getattr(import_module(f"{__name__}.{module}"), name)(*arguments, **named)

        return unless_postponed(now)

    return draw


draw_bars = _on_demand("bars", "draw_bars")
draw_images = _on_demand("images", "draw_images")
draw_limits = _on_demand("limit_bars", "draw_limits")
draw_lines = _on_demand("lines", "draw_lines")
draw_map = _on_demand("map_diagram", "draw_map")
draw_occupancy = _on_demand("occupancy_diagram", "draw_occupancy")
draw_pairs = _on_demand("paired_bars", "draw_pairs")
draw_streams = _on_demand("stream_timeline", "draw_streams")
draw_table = _on_demand("table_picture", "draw_table")
draw_warp = _on_demand("warp_diagram", "draw_warp")
ledger_timeline = _on_demand("ledger_diagram", "ledger_timeline")
