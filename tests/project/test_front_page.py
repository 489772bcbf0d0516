"""Tests that the README's example prints what the README shows."""

import re

import numpy as np

from helpers import cuda, traffic
from tests.support.cells import cell_output, edited
from tests.support.paths import ROOT


def test_the_example_gets_the_forecast_that_is_quoted():
    readme = (ROOT / "README.md").read_text("utf-8")
    code, quoted = re.findall(r"```(?:python|text)\n(.*?)```", readme, re.S)
    d_in, d_out = (cuda.device_array((4096, 4096), np.float32) for _ in range(2))
    names = {"cuda": cuda, "traffic": traffic, "d_in": d_in, "d_out": d_out}
    assert quoted in cell_output(edited(code, ("traffic()", "traffic(sample=True)")), names)
