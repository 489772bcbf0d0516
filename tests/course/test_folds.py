"""Tests that every copy of a lesson folds the answer to a prediction, and long timing code."""

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from helpers.course import files
from helpers.course.classroom.new_class import assignment
from helpers.course.cli import main
from helpers.course.editions import REVEAL, learner_copy
from tests.support import small_course


@pytest.fixture
def lesson(tmp_path, monkeypatch):
    answer = new_markdown_cell("It is **42**.", metadata={"tags": ["reveal"]})
    timing = new_code_cell(
        "# Time <it>\nlong_code()", metadata={"jupyter": {"source_hidden": True}}
    )
    timing.outputs = [new_output("stream", text="its output")]
    return small_course.install(tmp_path / "source", monkeypatch, answer, timing) / "00_first.ipynb"


def test_in_the_learners_and_the_classrooms_copy(lesson):
    for copy in (learner_copy(lesson), assignment(files.read(lesson))):
        answer, timing = copy.cells[1:3]
        assert (
            answer.source == f"<details><summary>{REVEAL}</summary>\n\nIt is **42**.\n\n</details>"
        )
        assert timing.metadata.jupyter.source_hidden


def test_on_the_site(lesson, tmp_path):
    soup = pytest.importorskip("bs4").BeautifulSoup
    assert main(["site", str(tmp_path / "site")]) == 0
    page = soup((tmp_path / "site" / "00_first.html").read_bytes(), "html.parser")
    answer, timing = page.select("details:not([open])")[:2]
    assert (answer.summary.text, answer.strong.text) == (REVEAL, "42")
    assert timing.summary.text == "Time <it>" and "long_code()" in timing.text
    assert "its output" in page.text and "its output" not in timing.text


def test_the_site_holds_back_the_result_of_a_prediction(tmp_path, monkeypatch):
    soup = pytest.importorskip("bs4").BeautifulSoup

    def ran(source, output):
        return new_code_cell(source, outputs=[new_output("stream", text=output)])

    cells = [
        ran("before()", "no secret"),
        new_markdown_cell("**Predict:** who wins?"),
        ran("race()", "the hare sleeps"),
        ran('times.bars(\n    alt="The tortoise wins."\n)', "the chart itself"),
        new_markdown_cell("The tortoise.", metadata={"tags": ["reveal"]}),
    ]
    small_course.install(tmp_path / "source", monkeypatch, *cells)
    assert main(["site", str(tmp_path / "site")]) == 0
    page = soup((tmp_path / "site" / "00_first.html").read_bytes(), "html.parser")
    folds = [fold.extract() for fold in page.select("details:not([open])")[:3]]
    assert [fold.summary.text for fold in folds] == ["Show the output", "Show the chart", REVEAL]
    assert "the hare sleeps" in folds[0].text and "the chart itself" in folds[1].text
    assert "no secret" in page.text and "race()" in page.text
    assert "tortoise" not in page.text
