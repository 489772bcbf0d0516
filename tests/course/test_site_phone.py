"""Tests the real site in Chromium, on a screen 390 pixels wide."""

import pytest

from helpers.course import files, lessons
from helpers.course.authoring.site import build
from helpers.course.stamps import card_of
from tests.support import browsers

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("site")]
WIDTH = 390
# This script finds text that is too small, or past the screen's edge with no way to scroll to it.
UNREADABLE = """width => {
    const found = [], range = document.createRange();
    const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        const text = texts.currentNode, parent = text.parentElement;
        if (!text.data.trim() || !parent.checkVisibility()) continue;
        range.setStart(text, 0);
        range.setEnd(text, text.data.trimEnd().length);
        // A space at which a line folds may hang over the edge.
        const right = (parent.closest(".scrolls") ?? range).getBoundingClientRect().right;
        if (right > width + 4 || parseFloat(getComputedStyle(parent).fontSize) < 12)
            found.push(text.data);
    }
    return found;
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return build(tmp_path_factory.mktemp("site")).parent


@pytest.fixture(scope="module")
def phone():
    with browsers.launched() as browser:
        screen = {"width": WIDTH, "height": 844}
        yield browser.new_page(viewport=screen, is_mobile=True, has_touch=True)


@pytest.mark.parametrize("lesson", lessons.select(), ids=lambda path: path.stem)
def test_a_lesson_can_be_read(phone, site, lesson):
    phone.goto((site / f"{lesson.stem}.html").as_uri())
    notice = phone.get_by_text(f"recorded on {card_of(files.read(lesson))}").first
    assert notice.bounding_box()["y"] < 100
    phone.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert phone.evaluate("document.documentElement.scrollWidth") == WIDTH
    assert phone.evaluate(UNREADABLE, WIDTH) == []


def test_the_index_gives_every_question_and_how_to_install(phone, site):
    phone.goto((site / "index.html").as_uri())
    questions = phone.locator(".questions li p").all_inner_texts()
    assert len(questions) == len(lessons.select())
    assert questions[3] == "What does a copy cost?"
    assert phone.evaluate(UNREADABLE, WIDTH) == []
    phone.get_by_role("link", name="install the course").tap()
    assert 0 < phone.get_by_text("make lab").bounding_box()["y"] < 844


def test_a_figure_opens_large_and_closes_where_it_was(phone, site):
    phone.goto((site / "03_pinned_memory.html").as_uri())
    phone.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert phone.locator("table", has_text="The two costs of an upload").is_visible()
    picture, close = phone.locator("figure img").nth(2), phone.get_by_role("link", name="Close")
    picture.scroll_into_view_if_needed()
    before = picture.bounding_box()
    assert before["width"] < WIDTH
    for leave in (close.tap, phone.go_back):
        picture.tap()
        close.wait_for()
        assert picture.bounding_box()["width"] == 800
        leave()
        close.wait_for(state="hidden")
        assert picture.bounding_box() == pytest.approx(before, abs=1)
