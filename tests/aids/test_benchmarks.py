"""Tests `Benchmark` and `beside_forecasts`, which draw measured times beside their forecasts."""

from functools import partial

import numpy as np
import pytest

from helpers import Benchmark, beside_forecasts, card_figures, check, cuda, figures, show_occupancy
from helpers.aids.measuring import recording_files, versions
from helpers.aids.measuring.fingerprints import fingerprint
from helpers.aids.measuring.measurements import Measurement
from helpers.checking import CheckFailed
from tests.support.cells import run_cell
from tests.support.exercises import defined_before, solution_of

MIRRORING = Benchmark(lambda a: a[:, ::-1], [(8, 64)], (8, 64))


@cuda.jit
def mirror_kernel(a, out, shift):
    column, row = cuda.grid(2)
    out[row, column] = a[row, 63 - column] + shift


def mirror(d_a, d_out, shift=0):
    mirror_kernel[(2, 1), (32, 8)](d_a, d_out, np.float32(shift))


@pytest.fixture
def drawn(monkeypatch):
    """Makes the figure's function return its rows and its options, and draw nothing."""
    monkeypatch.delenv("CUDA_COURSE_RECORD", raising=False)
    monkeypatch.setattr(figures, "draw_pairs", lambda rows, **options: (rows, options))


def beside(forecasts, recorded=True, **options):
    times = Measurement("test", {"mine": 2e-4, "copy": 1e-4}, "Test Card", recorded)
    return beside_forecasts(times, forecasts, title="T", alt="A", reference="copy", **options)


def test_the_longest_limit_is_the_forecast(drawn):
    rows, options = beside({"mine": {"latency": 3e-4, "atomics": 1e-4}, "new": {}}, card="T4")
    assert rows == {
        "mine": ((2e-4, ""), (3e-4, "limit: latency")),
        "new": ((None, "not timed"), (None, "no forecast")),
    }
    assert options["level"] == ("copy", 1e-4)
    assert options["key"][1] == "forecast by hand for the T4, not a measurement"


def test_an_answer_gets_a_forecast_only_while_it_passes_its_check(drawn, monkeypatch):
    names = defined_before("mirror")
    run_cell(solution_of("mirror"), names)
    bars = partial(beside, {"mine": lambda: {"latency": 3e-4}}, answers={"mine": names["mirror"]})
    not_yet = (None, "no forecast: your answer has not passed its check yet")
    assert bars()[0]["mine"] == ((2e-4, "model solution"), not_yet)
    check("mirror", names["mirror"])
    assert bars()[0]["mine"] == ((2e-4, "model solution"), (3e-4, "your answer, limit: latency"))
    assert bars(recorded=False)[0]["mine"][0] == (2e-4, "your answer")
    with monkeypatch.context() as recording:
        recording.setenv("CUDA_COURSE_RECORD", "a folder")
        assert "your" not in str(bars(recorded=False)[0])
    names["mirror_kernel"] = mirror_kernel
    assert bars()[0]["mine"][1] == not_yet
    with pytest.raises(CheckFailed):
        check("mirror", names["mirror"])
    assert bars()[0]["mine"][1] == not_yet


def test_a_forecast_that_fails_leaves_the_rest_of_the_figure(drawn, capsys):
    assert beside({"mine": lambda: 1 / 0})[0]["mine"] == ((2e-4, ""), (None, "no forecast"))
    assert "no forecast for mine. division by zero" in capsys.readouterr().out


def test_grading_works_out_no_forecast(monkeypatch, capsys):
    monkeypatch.setattr(figures, "postponed", True)
    assert repr(beside({"mine": lambda: print("ran")})) == "[A figure]"
    assert capsys.readouterr().out == ""


def test_only_a_right_result_is_timed(monkeypatch):
    monkeypatch.setattr(
        versions, "timed", partial(lambda real, run, **_: real(run, 1), versions.timed)
    )
    ways = {"right": mirror, "idle": lambda d_a, d_out: None, "near": partial(mirror, shift=0.001)}
    times = MIRRORING.times(ways)
    assert times["right"] > 0 and times[versions.COPY] > 0
    assert times["idle"] == times["near"] == "not timed: its result is wrong at this size"


@pytest.mark.sim
def test_an_edited_version_is_marked_and_still_forecast(drawn, tmp_path, monkeypatch):
    monkeypatch.setattr(recording_files, "FOLDER", tmp_path)
    described = {"versions": {"it": mirror}, "inputs": [(8, 64)], "output": (8, 64)}
    recording_files.write_recording(
        "m", "H100", {"it": 1e-6}, tmp_path, fingerprint(described, cuda)
    )
    assert MIRRORING.compare("m", {"it": mirror}, title="T", alt="A")[1]["title"] == "T"
    rows, options = MIRRORING.compare("m", {"other": mirror}, title="T", alt="A")
    assert options["title"] == "Not run: T"
    assert rows["other"][0] == (None, "not timed") and rows["other"][1][0] > 0


@pytest.mark.parametrize(
    ("block", "name"),
    [
        ((0, 32), "threads"),
        ((2048, 32), "threads"),
        ((32, 256), "registers"),
        ((32, 8, 0.5), "shared"),
    ],
)
def test_an_impossible_block_is_refused(block, name):
    with pytest.raises(ValueError, match=f"^{name}.* must be a whole number"):
        show_occupancy(*block)


def test_an_unknown_card_is_refused():
    with pytest.raises(ValueError, match="There is no card 'Z9'"):
        card_figures("Z9")
