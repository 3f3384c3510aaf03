"""Guideline warnings, finishing and reopening a document, and opening the next one."""

from playwright.sync_api import expect

from brat_assist.standoff.lines import EventLine
from harness import read_ann_file, wait_until
from reviewing import Reviewer, write_suggested


def is_finished(path):
    return [event.type for event in read_ann_file(path).find_all(EventLine)] == ["Done"]


def test_guideline_warnings_are_shown_and_do_not_block_finishing(shared_sidecar, new_page):
    first = write_suggested(
        shared_sidecar.root / "a.txt", "\ufeffSee ([Varga, 1986)]C, [it]M and [Imura, U.S. Pat. No. 5,812,407]C."
    )
    second = write_suggested(shared_sidecar.root / "b c" / "why? ü.txt", "And [Achebe (2009)]C.")
    ana = Reviewer(new_page(), shared_sidecar)
    wait_until(lambda: len(ana.script.get("/assist/api/documents?state=suggested").json()["documents"]) == 2)
    ana.open(first)
    warnings = ana.panel.locator("#assist-warnings li")
    expect(warnings).to_contain_text(["bracket", "chain", "Patent number"])
    warnings.first.click()
    ana.press("e")
    expect(warnings).to_have_count(2)

    ana.press("Shift+F")
    ana.wait_for_text(second)
    assert "Finished a." in ana.read_element("#assist-banner:not([hidden])")
    expect(warnings).to_have_count(0)
    assert is_finished(first)
    ana.panel.get_by_role("button", name="Finish and next").click()
    ana.assert_message("No other")
    assert is_finished(second)
    ana.panel.get_by_role("button", name="Reopen").click()
    expect(ana.panel.get_by_role("button", name="Finish and next")).to_be_visible()
    assert "Done" not in str(read_ann_file(second))
    ana.open(first)
    ana.press("Shift+R")
    assert not is_finished(first)
