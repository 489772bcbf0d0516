"""Remembers which answers have passed their checks, so that a chart shows no wrong answer."""

import inspect
from typing import Any
from weakref import WeakKeyDictionary

from helpers.core.rebinding import globals_used

# For each answer that passed: the kernels and functions that it called, by name.
_passed: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()


def _callees(answer: Any) -> dict[str, Any]:
    return {name: value for name, value in globals_used(answer).items() if callable(value)}


def note_verdict(answer: Any, passed: bool) -> None:
    if not inspect.isfunction(answer):
        return
    if passed:
        _passed[answer] = _callees(answer)
    else:
        _passed.pop(answer, None)


def has_passed(answer: Any) -> bool:
    """Says whether an answer passed its last check, and none of its kernels was defined again."""
    return inspect.isfunction(answer) and _passed.get(answer) == _callees(answer)
