"""The rows of a traffic report, and the table that shows them."""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from helpers.core.counts import SECTOR, Counts, Float64Source, Tally, Where
from helpers.core.tables import Table
from helpers.core.text import count, wrap

MAX_LINES = 12
HEAD = ("array", "access", "requests", "each", "")


class Row(NamedTuple):
    where: Where
    tally: Tally
    float64_source: Float64Source | None = None

    @property
    def unit(self) -> str:
        """Returns the unit of the row's cost."""
        if self.where.access in ("atomic", "float64"):
            return "turn" if self.where.access == "atomic" else ""
        units = {"shared": "wavefront", "constant": "turn", "local": "local"}
        return units.get(self.where.memory, "sector")

    @property
    def waste(self) -> int:
        """Returns the row's cost minus the least possible. Every float64 request is waste."""
        tally = self.tally
        return tally.requests if self.where.access == "float64" else tally.cost - tally.least

    def cells(self) -> tuple[str, ...]:
        where, tally, unit = self.where, self.tally, self.unit
        if where.access == "float64":
            narrow = self.float64_source.narrow if self.float64_source else "float32"
            operations = count(tally.accesses, "operation")
            return "", "float64", f"{tally.requests:,}", "", f"{operations} on {narrow} data"
        memory = {"device": "", "pinned": "host ", "mapped": "host ", "write-combined": "host "}
        access = memory.get(where.memory, f"{where.memory} ") + where.access
        if unit == "local":
            return where.array, access, f"{tally.requests:,}", "", ""
        each = f"{tally.cost / tally.requests:.1f}".removesuffix(".0")
        if where.access == "atomic":
            note = f"up to {tally.most_on_one_address:,} on one address"
        elif unit == "sector":
            note = f"{tally.bytes_used / (SECTOR * tally.cost):.0%} of the bytes used"
        else:
            note = count(self.waste, "bank conflict") if unit == "wavefront" else ""
        return (
            where.array,
            access,
            f"{tally.requests:,}",
            f"{each} {unit}{'s' * (each != '1')}",
            note,
        )


def rows_of(launches: Iterable[Counts]) -> list[Row]:
    """Adds up the counts of some launches. The most wasteful row comes first."""
    totals: dict[Where, Tally] = {}
    sources: dict[tuple[str, int], Float64Source] = {}
    for counts in launches:
        sources |= counts.float64_sources
        for where, tally in counts.tallies.items():
            totals.setdefault(where, Tally()).add(tally)
    rows = (Row(where, tally, sources.get(where[:2])) for where, tally in totals.items())
    # Of two rows with equal waste, a store costs more: L1 can serve a load, but never a store.
    return sorted(
        rows, key=lambda row: (-row.waste, not (row.waste and row.where.access == "store"))
    )


def as_text(rows: list[Row], notes: list[str]) -> str:
    table, left_out = _table(rows)
    text = [table.as_text(indent="  ")] if rows else []
    return "\n".join([*text, *map(wrap, left_out + notes)])


def as_html(rows: list[Row], notes: list[str]) -> str:
    table, left_out = _table(rows)
    html = table.as_html() if rows else ""
    return f"{html}<p>{'<br>'.join(map(escape, left_out + notes))}</p>"


def _table(rows: list[Row]) -> tuple[Table, list[str]]:
    """Returns the rows grouped under their source lines, and a note if lines are left out."""
    several_kernels = len({row.where.kernel for row in rows}) > 1
    lines: dict[str, list[tuple[str, ...]]] = {}
    for row in rows:
        kernel = f"{row.where.kernel}, " if several_kernels else ""
        heading = f"{kernel}line {row.where.line}: {row.where.text}"
        lines.setdefault(heading, []).append(row.cells())
    shown: list[str | tuple[str, ...]] = []
    for heading in list(lines)[:MAX_LINES]:
        shown += [heading, *lines[heading]]
    more = len(lines) - MAX_LINES
    note = [f"... and {count(more, 'more line')}, which are in .rows."] if more > 0 else []
    return Table(HEAD, shown, right=[2]), note
