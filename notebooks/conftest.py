"""Makes nbval strict: it fails the cells that nbval would pass without checking them."""

from pathlib import Path
from unittest.mock import patch

import pytest

from helpers.aids.measuring.measurements import NOT_RUN
from helpers.course import jupyter, lessons, stamps
from helpers.course.authoring.clean_outputs import drop_html_copy

# With its text ignored, a cell that is meant to raise would also pass with these errors.
ACCIDENTS = {"AttributeError", "ImportError", "ModuleNotFoundError", "NameError", "SyntaxError"}
ACCIDENTS |= {"IndentationError", "KeyboardInterrupt"}


def pytest_configure(config):
    """Sets nbval's other options, so that `--nbval` is the only flag to give."""
    options = vars(config.option)
    options["nbval_current_env"] = not options.get("nbval_kernel_name")
    if not options.get("nbval_sanitize_with"):
        options["nbval_sanitize_with"] = Path(__file__).parents[1] / "tests" / "nbval_sanitize.cfg"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    # The kernel starts here, in notebooks/, from where a relative PYTHONPATH finds nothing.
    # Whether a cell reports its progress depends on the machine's speed, so that is turned off.
    with patch.dict("os.environ", jupyter.environment(CUDA_COURSE_PROGRESS="off")):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if not hasattr(item, "cell"):
        return (yield)
    if item.options["skip"]:
        item.raise_cell_error("No cell may be skipped.")
    kernel, replies = item.parent.kernel, []
    receive = kernel.get_message

    def keep_replies(*args, **kwargs):
        # Only the reply tells of an error with no traceback, such as an unknown magic.
        message = receive(*args, **kwargs)
        if message["msg_type"] == "execute_reply":
            replies.append(message["content"])
        drop_html_copy(message["content"].get("data", {}))
        return message

    stale = stamps.why_stale(item.parent.nb, item.cell_num)
    if stale:  # Still run it, for the cells below, but its stored outputs mean nothing.
        item.options["check"] = False
        item.cell.outputs = []
    with patch.object(kernel, "get_message", keep_replies):
        result = yield
    if fault := wrong_ending(item, replies[-1] if replies else {"ename": "KeyboardInterrupt"}):
        item.raise_cell_error(fault)
    if stale:
        item.raise_cell_error(
            f"The cell ran, but {stale}. On a GPU: cuda-course record --lessons {item.path.stem}"
        )
    if fault := difference_besides_text(item):
        item.raise_cell_error(fault)
    return result


def wrong_ending(item, reply):
    """Describes an unexpected error, or a missing expected one, if the cell ended that way."""
    raised, meant = reply.get("ename"), "raises-exception" in lessons.tags(item.cell)
    if meant and not raised:
        return "The cell is tagged raises-exception, but raised nothing."
    stored = {output.get("ename") for output in item.cell.outputs}
    accident = raised == "UsageError" or raised in ACCIDENTS - stored
    if raised and (accident or not meant):
        return f"The cell raised an unexpected {raised}: {reply.get('evalue', '')}"
    return None


def difference_besides_text(item):
    """Describes a difference that matters even where the text is ignored, if there is one."""
    live, stored = item.test_outputs, item.cell.outputs
    if stderr(live) and not stderr(stored):
        return f"The cell wrote to stderr: {stderr(live)}"
    if NOT_RUN in str(live):
        return "The cell's measurement is not the recorded one, or depends on the machine."
    if count_figures(live) != count_figures(stored):
        return (
            f"The cell drew {count_figures(live)} figures, and {count_figures(stored)} are stored."
        )
    return None


def stderr(outputs):
    return "".join(output.text for output in outputs if output.get("name") == "stderr")


def count_figures(outputs):
    return sum("image/png" in output.get("data", {}) for output in outputs)
