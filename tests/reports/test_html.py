import pytest
from playwright.sync_api import expect

from properties.reports.grades import render
from tests.reports import samples

pytestmark = pytest.mark.any_langgraph


@pytest.fixture
def show(open_page):
    return lambda report, **options: open_page(render(report, "html"), **options)


def names(page):
    return page.locator(".results tbody tr:not([hidden]) th").all_text_contents()


def test_the_markup_holds_every_result_with_learners_text_escaped():
    page = render(samples.report(*samples.whole_class().results, samples.hostile()), "html")
    assert page.count("<script>") == 1
    assert "<img" not in page
    assert page.count("does not import") == 2  # among the commonest mistakes, and in its panel
    assert all(word in page for word in ("class/김하나", "No module found.", "no score"))


@pytest.mark.parametrize("scripts", [True, False])
def test_a_cell_opens_its_counterexample_and_hint(show, scripts):
    page = show(samples.whole_class(), java_script_enabled=scripts)
    dialog = page.get_by_role("dialog")
    expect(dialog).to_have_count(0)
    page.get_by_label("class/김하나, step 2, failed").click()
    expect(dialog.locator(".input")).to_have_text("{'writes': [['규정', '공지']]}")
    expect(dialog.locator(".hint")).to_have_text(samples.WRONG_ORDER.hint)
    assert dialog.locator(".reproduce").inner_text() == samples.WRONG_ORDER.reproduce
    dialog.get_by_text("Close").click()
    page.get_by_label("class/typo, step 3, failed").click()
    expect(dialog).to_contain_text("SyntaxError")


def test_the_keyboard_reaches_opens_and_closes_a_cell(show):
    page = show(samples.whole_class())
    page.get_by_label("Lowest score first").focus()
    for key in ("Tab", "ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("class/s2: lab state, missing")
    expect(page.get_by_role("button", name="Close")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_label("class/s2, step 3, missing")).to_be_focused()


def test_learners_text_stays_text(show):
    page = show(samples.report(samples.hostile()))
    page.locator("td.failed button").click()
    expect(page.locator(".printed")).to_contain_text("<script>window.ran=1</script><img src=x>")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_a_thousand_rows_can_be_searched_filtered_and_sorted(show):
    kinds = (samples.right, samples.wrong, samples.unimportable, samples.right)
    page = show(samples.report(*(kinds[n % 4](f"s{n:03}") for n in range(1000))))
    assert len(names(page)) == 1000
    page.locator("#failing").check()
    expect(page.locator("#shown")).to_have_text("500 of 1000 shown")
    page.locator("#find").fill("S99")
    assert names(page) == ["s990", "s993", "s994", "s997", "s998"]
    page.locator("#by-score").check()
    assert names(page) == ["s990", "s994", "s998", "s993", "s997"]
    page.locator("[aria-label='s997, step 2, failed']").click()
    expect(page.locator(":popover-open")).to_contain_text("s997: lab state")
