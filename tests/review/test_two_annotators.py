"""Two users edit one document concurrently."""

from harness import read_ann_file
from reviewing import Reviewer

MARKED = "See Varga, 1986 and Imura, 2001 and [EP 1 204 963]P."
MANUAL_SPAN_LINE = "T1\tCitation 4 15\tVarga, 1986\n"


def reuse_id_as_ben(sidecar, new_page, ana):
    ben = Reviewer(new_page(), sidecar, "ben")
    ben.open(ana.path)
    ben.press("j", "x")
    ben.drag("Imura, 2001", modifier="Control")
    ben.press("Enter", "Enter")
    assert "T1\tCitation 20 31" in str(read_ann_file(ana.path))
    return ben


def test_a_key_on_a_stale_page_is_refused_and_the_page_reloads(shared_sidecar, new_page, review):
    ana = review(MARKED, extra=MANUAL_SPAN_LINE)
    ana.press("j")
    ben = reuse_id_as_ben(shared_sidecar, new_page, ana)
    ana.press("x", "x")
    ana.assert_refused("elsewhere")
    ana.assert_saved("See Varga, 1986 and [Imura, 2001]C and [EP 1 204 963]P.")
    ana.get_label("Imura, 2001").wait_for()

    ana.click_label("Imura, 2001")
    ana.press("q")
    ben.press("a")
    ben.assert_refused("elsewhere")
    ben.get_label("and Imura, 2001").wait_for()
    ben.press("u")
    ben.assert_refused("too late")
    ben.press("u")
    ben.assert_saved("See [Varga, 1986]C [and Imura, 2001]C and [EP 1 204 963]P.")


def test_brats_dialog_on_a_stale_page_is_refused_too(shared_sidecar, new_page, review):
    ana = review(MARKED, extra=MANUAL_SPAN_LINE)
    ana.page.accepts_dialogs = True
    ana.get_label("Varga, 1986").dblclick()
    reuse_id_as_ben(shared_sidecar, new_page, ana)
    ana.press("Delete")
    ana.assert_refused("elsewhere")
    ana.get_label("Imura, 2001").wait_for()
    ana.assert_saved("See Varga, 1986 and [Imura, 2001]C and [EP 1 204 963]P.")


def test_a_note_that_was_typed_on_a_stale_page_is_shown_for_copying(shared_sidecar, new_page, review):
    ana = review(MARKED, extra=MANUAL_SPAN_LINE)
    ana.get_label("Varga, 1986").dblclick()
    ana.page.locator("#span_notes").fill("Is <b>Varga</b> the editor?")
    reuse_id_as_ben(shared_sidecar, new_page, ana)
    ana.press("Enter")
    ana.wait_for_element_text("#assist-spans", "Imura, 2001")
    ana.wait_until_idle()
    ana.page.locator("#assist-banner p").click(click_count=3)
    assert "Is <b>Varga</b> the editor?" in ana.page.evaluate("String(getSelection())")
    ana.assert_refused("elsewhere")
    assert "the editor" not in str(read_ann_file(ana.path))
