"""Tests that every recording is used, by a lesson or by the notebooks of an earlier release."""

import re

from helpers.aids.measuring.recording_files import FOLDER, read_recording
from tests.support.real_lessons import NOTEBOOKS

# No lesson loads these now, but learners' older copies do.
FOR_OLDER_NOTEBOOKS = {
    "06_large_frame",
    "08_overlap",
    "08_pinning_per_call",
    "09_graphs",
    "09_lanes",
    "09_parts",
    "09_race",
    "11_reuse",
    "11_transposes",
    "12_traps",
}


def test_the_recordings_are_those_of_the_lessons_and_of_older_notebooks():
    code = "\n".join(cell.source for notebook in NOTEBOOKS.values() for cell in notebook.cells)
    in_lessons = set(re.findall(r'"(\d\d_\w+)"', code))
    assert {path.stem for path in FOLDER.glob("*.json")} == in_lessons | FOR_OLDER_NOTEBOOKS
    assert not in_lessons & FOR_OLDER_NOTEBOOKS
    assert all(read_recording(name)[1] for name in FOR_OLDER_NOTEBOOKS)
