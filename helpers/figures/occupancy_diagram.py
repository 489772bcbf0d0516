"""Draws how many blocks each resource of a multiprocessor has room for."""

from collections.abc import Mapping

from helpers.core.text import count
from helpers.figures.page import Page
from helpers.figures.picture import Picture
from helpers.figures.style import INK, MUTED, OTHER_COLOURS, PANEL, RULE, WIDTH, mix, styled

ROW, LEFT, RIGHT = 44, 118, 104
BLOCK = OTHER_COLOURS[0]


@styled()
def draw_occupancy(
    resources: Mapping[str, tuple[int, float, str]], *, title: str, alt: str, stamp: str
) -> Picture:
    """Takes, for each resource, the blocks that it has room for, one block's share, and a note."""
    page = Page(ROW * len(resources) + 6, title, stamp)
    fit, width = min(room for room, _, _ in resources.values()), WIDTH - LEFT - RIGHT
    for row, (name, (room, share, note)) in enumerate(resources.items()):
        top, decides = page.top + ROW * row + 4, room == fit
        page.text(LEFT - 10, top + 10, name, LEFT - 14, 10, align="right", bold=decides)
        page.box(LEFT, top, width, 20, radius=0.01, fc=PANEL, ec=RULE, lw=1)
        colour = BLOCK if decides else mix(BLOCK, "white", 0.55)
        for block in range(fit):
            x = LEFT + block * share * width
            edge = min(share * width / 4, 1)
            page.box(x, top, share * width, 20, radius=0.01, fc=colour, ec="white", lw=edge)
        page.text(LEFT, top + 29, note, width, 8.5, MUTED)
        words = f"room for {count(room, 'block')}" if room < 100 else "room for over 100"
        page.text(LEFT + width + 8, top + 10, words, RIGHT - 8, 9, INK, bold=decides)
    return Picture(page.figure, alt)
