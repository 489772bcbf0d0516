"""Implements `check(name, answer)`, which runs an exercise's checker and reports the verdict."""

import difflib
import inspect
import io
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, suppress
from typing import Any

from numba.core.errors import NumbaError

from helpers.aids.measuring.passed_answers import note_verdict
from helpers.checking.failures import CheckFailed, NotAttempted
from helpers.checking.trials import Trials
from helpers.checking.waiting import wait
from helpers.core.rebinding import globals_used
from helpers.core.text import wrap
from helpers.sim.compile.compile_errors import explain
from helpers.sim.device.errors import CompileError, SimulatorError

Checker = Callable[[Trials, Any], str]

observers: list[Callable[[str, str, str], None]] = []  # each gets (name, status, message)
_checkers: dict[str, Checker] = {}


def exercise(checker: Checker) -> Checker:
    """Registers a checker under its own name. The checker returns the text to follow "passed"."""
    name = checker.__name__
    module = _checkers.get(name, checker).__module__
    if module != checker.__module__:  # The same file may be loaded again, once it has been edited.
        raise ValueError(
            f"The exercise name {name!r} is already taken, in {module}. Give the checker in "
            f"{checker.__module__} another name."
        )
    _checkers[name] = checker
    return checker


def names() -> list[str]:
    """Returns the name of every exercise, in the order of the course."""
    return sorted(_checkers, key=lambda name: _checkers[name].__module__)


def check(name: str, answer: Any) -> None:
    """Checks an answer's values against NumPy, which threads did the work, and what it cost.

    It prints a line if the answer passes, and raises `CheckFailed` if not.
    """
    if name not in names():
        close = difflib.get_close_matches(str(name), names(), n=1)
        raise ValueError(
            f"There is no exercise {name!r}." + "".join(f" Did you mean {c!r}?" for c in close)
        )
    _finish_earlier_work()
    failure: CheckFailed | None = None
    try:
        with warnings.catch_warnings(), redirect_stderr(io.StringIO()):
            warnings.simplefilter("ignore")
            message = f"{name}: passed. {_run_checker(name, answer)}"
    except NotAttempted:
        failure = NotAttempted(
            f"{name}: not attempted yet. Replace `raise NotImplementedError()` in the cell above "
            "with your code, run that cell, then run this one again."
        )
    except CheckFailed as error:
        failure = CheckFailed(f"{name}: {error}")
    status = failure.status if failure else "passed"
    note_verdict(answer, passed=not failure)
    for observer in observers:
        observer(name, status, str(failure or message))
    if failure:
        raise failure
    print(message)


def _finish_earlier_work() -> None:
    """Runs the work that earlier cells left queued, so that the answer is not blamed for it."""
    try:
        wait()
    except Exception as error:
        # Not on stderr, where nbgrader would take it for a failure.
        print(wrap(f"Work that was queued before this check has failed.\n{error}"), end="\n\n")
        try:
            wait()
        except Exception:
            raise RuntimeError(
                "Nothing was checked, because that error has left the GPU unusable. Restart the "
                "kernel, and run the notebook without the cell that caused it."
            ) from None


def _notebook_of(answer: Any) -> dict[str, Any]:
    """Returns the global variables of the notebook in which the answer was written."""
    first = answer[0] if isinstance(answer, tuple) and answer else answer
    return getattr(getattr(first, "py_func", first), "__globals__", {})


def _run_checker(name: str, answer: Any) -> str:
    if _is_stub(answer, set()):
        raise NotAttempted
    if not callable(answer) and not isinstance(answer, tuple):
        raise CheckFailed(
            f"check needs the function itself, not a {type(answer).__name__}. Leave off the ()."
        )
    trials = Trials(_notebook_of(answer))
    try:
        remark = _checkers[name](trials, answer)
        trials.require_shared_work()
        return remark
    except Exception as error:
        with suppress(Exception):  # leave nothing queued to fail in a later cell
            wait()
        if isinstance(error, CheckFailed):
            raise
        raise CheckFailed(trials.context() + _describe(error, trials)) from None


def _is_stub(answer: Any, seen: set[int]) -> bool:
    """Looks for `NotImplementedError` in the code. On a GPU, a kernel that raises does nothing."""
    if id(answer) in seen:
        return False
    seen.add(id(answer))
    if isinstance(answer, tuple | type):
        parts = answer if isinstance(answer, tuple) else vars(answer).values()
        return any(_is_stub(part, seen) for part in parts)
    function = getattr(answer, "py_func", answer)
    if not inspect.isfunction(function) or _is_library(function.__globals__):
        return False
    used = globals_used(function).values()
    own = [x for x in used if callable(x) and getattr(x, "__module__", 0) == function.__module__]
    return "NotImplementedError" in function.__code__.co_names or any(
        _is_stub(x, seen) for x in own
    )


def _is_library(namespace: dict[str, Any]) -> bool:
    package = namespace.get("__name__", "").partition(".")[0]
    known = ("helpers", "numba", "numpy", "contextlib", "concurrent", "cuda")
    return package in known or package.endswith("_checks")  # a class's own checkers


def _being_compiled(error: Exception) -> Any:
    """Returns the function that Numba was compiling for a GPU, which its error may not name."""
    owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
    return next(filter(None, (getattr(owner, "py_func", None) for owner in owners)), None)


def _describe(error: Exception, trials: Trials) -> str:
    """Describes an error and the learner's line, without the traceback through the helpers."""
    opening = "the simulator stopped it."
    if isinstance(error, NumbaError) and (function := _being_compiled(error)):
        opening, error = "it did not compile.", explain(function, error)
    if isinstance(error, SimulatorError):  # it names the line itself
        error.fix = trials.fixes.get(type(error), error.fix)
        numbas = error.numba_says if isinstance(error, CompileError) and error.unexplained else ""
        quoted = [f"  {line}" for line in numbas.splitlines() if line.strip()][:3]
        return "\n".join([opening, error.diagnosis(), *quoted])
    text = "\n".join([str(error).strip(), *getattr(error, "__notes__", ())])
    if len(lines := text.splitlines()) > 12:
        text = "\n".join([*lines[:12], "..."])
    frames = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not _is_library(frame.f_globals)
    ]
    places = [
        f"\n  at line {f.lineno}: {f.line}"
        for f in traceback.StackSummary.extract(iter(frames[-1:]))
    ]
    *_, (innermost, line) = traceback.walk_tb(error.__traceback__)
    module = innermost.f_globals.get("__name__", "")
    # A TypeError there is more likely an answer that takes other arguments.
    if not frames and module.endswith("_checks") and not isinstance(error, TypeError):
        return f"the checker raised {type(error).__name__}: {text}\n  at line {line} of {module}.py"
    return f"your code raised {type(error).__name__}: {text}" + "".join(places)
