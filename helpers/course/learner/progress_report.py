"""Formats the results of `cuda-course progress`, as text or as JSON."""

import json
import textwrap
from dataclasses import asdict

from helpers.core.tables import text_row
from helpers.course.files import FORMAT
from helpers.course.learner.progress import Result

_BEST_FIRST = ("passed", "failed", "not attempted")


def totals(results: list[Result]) -> dict[str, int]:
    """Counts exercises by status. Of two copies of a lesson, the better attempt counts."""
    attempts: dict[str, list[str]] = {}
    for result in results:
        for verdict in result.exercises:
            attempts.setdefault(verdict.name, []).append(verdict.status)
    best = [min(statuses, key=_BEST_FIRST.index) for statuses in attempts.values()]
    return {status: best.count(status) for status in _BEST_FIRST}


def complete(results: list[Result]) -> bool:
    """Returns whether all exercises passed and all notebooks ran."""
    counts = totals(results)
    all_pass = 0 < counts["passed"] == sum(counts.values())
    return all_pass and not any(result.problems for result in results)


def as_json(results: list[Result]) -> str:
    summary = {"format": FORMAT, "complete": complete(results), "totals": totals(results)}
    return json.dumps({**summary, "notebooks": [asdict(each) for each in results]}, indent=2)


def as_text(results: list[Result]) -> str:
    """Returns a line for each exercise, with the reason for each failure."""
    lines = []
    for result in results:
        if result.file is None:
            lines.append(f"{result.lesson}: no notebook. `cuda-course start` adds it.")
        elif result.lesson is None and not result.problems:
            lines.append(f"{result.file}: not a lesson, so not run.")
        else:
            lines.append(result.file)
        lines += [_row("problem", problem) for problem in result.problems]
        for verdict in result.exercises:
            lines.append(_row(verdict.status, verdict.name))
            if verdict.status == "failed":
                why = verdict.message.removeprefix(f"{verdict.name}: ")
                lines.append(textwrap.indent(why, " " * 19))
        for name in result.newer_exercises:
            advice = f"`cuda-course reset {result.lesson}` writes the new lesson, and keeps yours."
            lines.append(_row("not counted", f"{name} is not in your older copy. {advice}"))
    counts = ", ".join(f"{count} {status}" for status, count in totals(results).items())
    troubled = [str(result.file) for result in results if result.problems]
    ending = f" Problems in: {', '.join(troubled)}" if troubled else ""
    return "\n".join([*lines, "", f"{counts}.{ending}"])


def _row(status: str, text: str) -> str:
    return "  " + text_row([status, text], widths=[len("not attempted")])
