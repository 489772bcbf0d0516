"""Tests that notebooks/conftest.py fails the bad cells that nbval alone would pass."""

import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from nbformat.v4 import new_output
from nbval.plugin import get_sanitize_patterns

from helpers.aids.measuring.measurements import NOT_RUN
from helpers.course import jupyter, lessons, stamps
from helpers.course.authoring.clean_outputs import clean_outputs
from tests.support.paths import ROOT
from tests.support.small_course import code, notebook, save

SANITISER = ROOT / "tests" / "nbval_sanitize.cfg"
IGNORE, RAISES = "nbval-ignore-output", "raises-exception"
FIGURE = new_output("display_data", {"image/png": "AAAA", "text/plain": "A plot"})
DRAW = f"display({ {**FIGURE.data, 'text/html': '<img>'} }, raw=True)"
SLOW_LAUNCH = """from helpers.backend import simulated
simulated.device.queue.progress.say("Still simulating")"""
DIVISION = new_output("error", ename="ZeroDivisionError", evalue="division by zero")


def printed(text):
    return [new_output("stream", text=text + "\n")]


# Each case is a cell, and the failure that it must get (None: it must pass).
CASES = {
    "right": (code("print(1)", outputs=printed("1")), None),
    "raises as stored": (code("1 / 0", RAISES, outputs=[DIVISION]), None),
    "ignored text": (code("print(2)", IGNORE, outputs=printed("1")), None),
    "address": (code("print(hex(2**40))", outputs=printed("0x7f3a00000200")), None),
    "other text": (code("print(2)", outputs=printed("1")), "outputs differ"),
    "hidden by a semicolon": (code("1;"), "outputs differ"),
    "never executed": (code("print(3)"), "outputs were cleared"),
    "edited": (code("print(1)", outputs=printed("1")), "code has changed"),
    "added": (code("x = 1"), "not recorded on a GPU"),
    "raises nothing": (code("x = 1", RAISES), "raised nothing"),
    "raises nothing, ignored": (code("x = 1", RAISES, IGNORE), "raised nothing"),
    "raises a typo, ignored": (code("tpyo", RAISES, IGNORE, outputs=[DIVISION]), "NameError"),
    "unknown magic, ignored": (code("%%nope\nassert False", IGNORE), "UsageError"),
    "error, ignored": (code("1 / 0", IGNORE), "caused an exception"),
    "error excused by a comment": (code("# NBVAL_RAISES_EXCEPTION\n1 / 0", IGNORE), "unexpected"),
    "stderr, ignored": (code("import sys; print(1, file=sys.stderr)", IGNORE), "wrote to stderr"),
    "figure lost, ignored": (code("x = 1", IGNORE, outputs=[FIGURE]), "drew 0 figures"),
    "figure with its HTML": (code(DRAW, outputs=[FIGURE]), None),
    "called edited, ignored": (code(f"print({NOT_RUN!r})", IGNORE), "not the recorded one"),
    "a slow machine": (code(SLOW_LAUNCH), None),
    "skipped": (code("assert False", "nbval-skip"), "may be skipped"),
}


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    """Runs nbval once on all the CASES, and gives the failure messages of each."""
    folder = tmp_path_factory.mktemp("nbval")
    cells = {name: cell for name, (cell, _) in CASES.items()}
    bad = notebook(*cells.values())
    cells = dict(zip(cells, lessons.code_cells(bad), strict=True))
    for number, cell in enumerate(cells.values(), start=1):
        cell.execution_count = number
    stamps.stamp(bad, "Test card")
    cells["never executed"].execution_count = None
    cells["edited"].source = "print(2 - 1)"
    cells["added"].metadata.clear()
    save(folder / "notebooks" / "bad.ipynb", bad)
    shutil.copy(SANITISER.parents[1] / "notebooks" / "conftest.py", folder / "notebooks")
    (folder / "tests").mkdir()
    shutil.copy(SANITISER, folder / "tests")
    command = [sys.executable, "-m", "pytest", "--nbval", "notebooks", "--junitxml=result.xml"]
    subprocess.run(command, cwd=folder, env=jupyter.environment(), capture_output=True, check=False)
    ran = ElementTree.parse(folder / "result.xml").iter("testcase")
    return dict(zip(CASES, ([outcome.text for outcome in case] for case in ran), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_cell(failures, name):
    expected = CASES[name][1]
    assert [expected in text for text in failures[name]] == ([True] if expected else [])


def sanitise(text):
    for pattern, replacement in get_sanitize_patterns(SANITISER.read_text("ascii")):
        text = re.sub(pattern, replacement, text)
    return text


@pytest.mark.parametrize(
    "time",
    [
        "12.3 µs on NVIDIA H100 80GB HBM3",
        "1,234 ns on Tesla T4",
        "2 s on NVIDIA A100-SXM4-40GB MIG 1g.5gb",
        "0.5 ms on NVIDIA GeForce GTX 1650 with Max-Q Design",
        "1.2 ms of simulator time (not a GPU's)",
    ],
)
def test_the_sanitiser_hides_a_time_and_nothing_beside_it(time):
    assert (
        sanitise(f"pinned: {time} for 8 bytes, or {time}.") == "pinned: TIME for 8 bytes, or TIME."
    )


def test_the_sanitiser_keeps_results():
    text = "sum 1,234, mask 0xff, 20 uploads on stream 2, 3 s on average"
    assert sanitise(text) == text


@pytest.mark.parametrize(
    ("path", "short"),
    [
        ("../../../tmp/ipykernel_71/3054.py", "<cell>"),
        (r"C:\Users\me\AppData\Local\Temp\ipykernel_8\12.py", "<cell>"),
        ("~/course/.venv/lib/python3.12/site-packages/numba/core.py", "numba/core.py"),
    ],
)
def test_the_sanitiser_and_the_recorder_shorten_paths_alike(path, short, tmp_path):
    cell = code("", outputs=printed(f'File "{path}", line 3'))
    live = sanitise(cell.outputs[0].text)
    clean_outputs(cell, tmp_path)
    assert live == cell.outputs[0].text == f'File "{short}", line 3\n'
