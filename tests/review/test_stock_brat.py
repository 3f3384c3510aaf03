"""brat without the plug-in. benchmarks/gestures.py takes its costs for stock brat from the gestures here."""

from playwright.sync_api import expect

from brat_assist.standoff.lines import EventLine
from harness import read_ann_file, read_text_provenance
from reviewing import Reviewer, disable_plugin, write_suggested


def test_suggestions_can_be_corrected_and_finished_without_the_plug_in(shared_sidecar, new_page):
    marked = "See [Varga]C, 1986, [Up]C, Imura, 2001 and EP 1. [We]M1 and [it]M1 help [us]M1 and [it]M1."
    page = disable_plugin(new_page())
    page.accepts_dialogs = True
    ana = Reviewer(page, shared_sidecar)
    ana.open(write_suggested(shared_sidecar.root / "stock.txt", marked, probabilities=[0.7]))
    expect(ana.panel).to_have_count(0)
    expect(page.locator("g.span").first).to_contain_text("●●○")
    ana.get_label("Varga").hover()
    expect(page.locator("#commentpopup")).to_contain_text("probability 0.70")

    ana.get_label("Up").dblclick()
    ana.press("Delete")  # and the confirmation
    ana.get_label("Varga").dblclick()
    page.get_by_role("button", name="Move").click()
    ana.drag("Varga, 1986")
    ana.drag("Imura, 2001")
    ana.press("Enter")  # the first type is chosen already
    ana.drag("EP 1")
    ana.press("p", "Enter")
    page.locator("text[data-arc-role]").first.dblclick()
    ana.press("Delete")
    ana.drag_label("We", "us")
    ana.press("Enter")
    ana.assert_saved("See [Varga, 1986]C, Up, [Imura, 2001]C and [EP 1]P. [We]M1 and [it]M help [us]M1 and [it]M1.")

    ana.drag("See")
    ana.press("d", "Enter")
    assert [event.type for event in read_ann_file(ana.path).find_all(EventLine)] == ["Done"]
    assert read_text_provenance(ana.path)
