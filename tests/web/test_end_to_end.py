"""Two annotators and four rounds through a real brat. The expected statistics were calculated by hand."""

import json

import pytest
import requests
from playwright.sync_api import expect

from brat_assist.standoff.split import compute_source_digest, is_test_source
from harness import Annotator, read_ann_file, read_text_provenance, run_program, wait_until, write_file
from patents import make_patent


def test_the_dashboard_reports_the_annotation_work_and_the_rounds(shared_sidecar, new_page):
    ana, ben = Annotator(shared_sidecar.url), Annotator(shared_sidecar.url, "ben")

    def annotate_patent(annotator, number, correct):
        """Write a patent with six citations, apply `correct` to its suggestions, and mark it as Done."""
        content, cited = make_patent(number)
        text = write_file(shared_sidecar.root / f"{number}.txt", content)
        wait_until(lambda: read_text_provenance(text))
        entities = annotator.send_action("getDocument", text.stem)["entities"]
        assert len(entities) == len(cited)
        correct(annotator, text.stem, entities)
        annotator.mark(text.stem, 0, 7, "Done")
        assert "E1" in str(read_ann_file(text))

    def widen_all(annotator, name, entities):
        for id, _, [(start, end)] in entities:
            annotator.mark(name, start - 1, end + 1, "Citation", id=id)

    def reject_one_and_add_one(annotator, name, entities):
        annotator.send_action("deleteSpan", name, id=entities[0][0])
        annotator.mark(name, 0, 7, "PatentCitation")

    def run_round(number):
        assert requests.post(f"{shared_sidecar.url}/assist/rounds/start", cookies=ana.cookies).ok
        wait_until(lambda: not ana.get("/assist/api/rounds").json()["attempt"]["running"])
        assert ana.get("/assist/api/rounds").json()["rounds"][-1]["number"] == number

    for number in range(6):
        annotate_patent(ana, number, widen_all)
    run_round(1)
    for number in range(6, 10):
        annotate_patent(ben, number, lambda *_: None)
    run_round(2)
    for number in range(10, 13):
        annotate_patent(
            ana if number == 10 else ben, number, reject_one_and_add_one if number == 12 else lambda *_: None
        )
    run_round(3)

    # A perfect model cannot be beaten, so round 1 stays and made the suggestions of the last seven documents.
    stats = json.loads(run_program("stats", "--collection", shared_sidecar.root, "--json").stdout)
    assert stats["round"] == 1
    assert stats["documents"]["finished"] == 13
    assert stats["annotations"] == {"Citation": 77, "PatentCitation": 1}
    assert stats["suggestions"]["by_round"] == {
        "0": {"kept": 0, "edges fixed": 36, "deleted": 0, "added by hand": 0},
        "1": {"kept": 41, "edges fixed": 0, "deleted": 1, "added by hand": 1},
    }
    assert max(stats["suggestions"]["edits_per_document"].values()) == pytest.approx(38 / 13)
    assert [(row["user"], row["documents"], row["edits"]) for row in stats["annotators"]] == [
        ("ana", 7, 43),
        ("ben", 6, 8),
    ]
    assert ana.get("/assist/api/stats").json() == stats

    page = new_page()
    page.context.add_cookies([{"name": "sid", "value": ana.cookies["sid"], "url": shared_sidecar.url}])
    page.goto(f"{shared_sidecar.url}/assist/rounds")
    expect(page.locator("#decisions tbody tr")).to_have_count(3)
    expect(page.locator("#citations")).to_contain_text("round 1")
    expect(page.locator("details[open]")).to_have_count(0)
    chart = page.get_by_label("citations by round")
    expect(chart).to_have_count(0)
    page.locator("details:has(#scores) > summary").click()
    page.locator("#scores").get_by_role("link", name="1", exact=True).click()
    page.get_by_label("Compare with").select_option("0")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#errors tbody tr").first).to_contain_text("fixed: wrong boundaries")
    page.goto(f"{shared_sidecar.url}/assist/queue")
    expect(page.locator("#errors")).to_contain_text("12.txt")
    page.goto(f"{shared_sidecar.url}/assist/rounds")
    page.get_by_label("Round to use").select_option("0")
    page.get_by_role("button", name="Use this round").click()
    expect(page.locator("#citations")).to_contain_text("pretrained")
    assert ana.get("/assist/api/rounds").json()["serving"] == 0

    # One test document was too few for a chart.
    test_numbers = [number for number in range(13, 60) if is_test_source(compute_source_digest(make_patent(number)[0]))]
    for number in test_numbers[:2]:
        annotate_patent(ana, number, widen_all)
    run_round(4)
    page.reload()
    page.locator("details:has(canvas) > summary").click()
    expect(chart).to_be_visible()
