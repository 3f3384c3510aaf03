"""The dashboard's pages and brat's, in Chromium."""

import csv

import pytest
import requests
from playwright.sync_api import expect

from brat_assist.web.dashboard.agreement import MAX_COMPARED_DOCUMENTS
from harness import (
    PASSWORD,
    PATENT,
    Annotator,
    Sidecar,
    list_span_texts,
    read_text_provenance,
    wait_until,
    write_file,
    write_published,
)

NAME = "<img src=x> & ü #1"
PAGES = ["Rounds", "Suggestions", "Corpus", "Annotators", "Agreement", "Queue", "Import", "Export", "Overview"]


@pytest.fixture
def lead(shared_sidecar, new_page):
    page = new_page()
    page.context.add_cookies(
        [{"name": "sid", "value": Annotator(shared_sidecar.url).cookies["sid"], "url": shared_sidecar.url}]
    )
    return page


def wait_for_text(page, text):
    """Reload `page` until it contains `text`, since a background job updates the statistics."""
    wait_until(lambda: page.reload() and text in page.locator("main").inner_text())


def test_a_user_logs_in_and_follows_a_link_to_the_suggestions(shared_sidecar, new_page):
    text = write_file(shared_sidecar.root / "batch 1" / f"{NAME}.txt", PATENT)
    wait_until(lambda: read_text_provenance(text))
    page = new_page()
    page.goto(f"{shared_sidecar.url}/assist/?search=batch")
    page.get_by_label("Name").fill("ana")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    expect(page.locator("#documents tbody tr")).to_contain_text("suggested")
    page.get_by_role("link", name=f"batch 1/{NAME}.txt").click()
    spans = page.locator("rect.span_Citation, rect.span_PatentCitation")
    expect(spans).to_have_count(len(list_span_texts(text)), timeout=30_000)
    expect(page.locator("g.span").first).to_contain_text("●")


def test_every_empty_page_has_instructions_and_problems_are_listed(root, new_page):
    with Sidecar(root) as sidecar:
        page = new_page()
        page.goto(f"{sidecar.url}/assist/")
        for name in PAGES:
            page.get_by_role("link", name=name, exact=True).click()
            expect(page.get_by_role("heading", level=1)).to_have_text(name)
            expect(page.locator("main p").first).not_to_be_empty()
        expect(page.locator("#documents")).to_contain_text(str(root))
        write_file(root / "bad.txt", "")
        wait_until(lambda: page.reload() and page.locator("#problems", has_text="bad.txt").count())


def test_a_table_sorts_filters_pages_and_downloads_by_keyboard(shared_sidecar, lead):
    for number in range(60):
        write_published(
            shared_sidecar.root / "many" / f"={number:02}.txt",
            f"Text {number}.",
            [("Text", "Mention")] if number == 7 else [],
        )
    lead.goto(f"{shared_sidecar.url}/assist/?search=many/")
    wait_for_text(lead, "Page 1 of 2")
    wait_until(
        lambda: (
            lead.reload()
            and lead.request.get(f"{shared_sidecar.url}/assist/api/documents?search=many/").json()["total"] == 60
        )
    )
    rows = lead.locator("#documents tbody tr")
    lead.get_by_role("link", name="Next", exact=True).press("Enter")
    expect(rows).to_have_count(10)
    for direction in ("ascending", "descending"):
        lead.get_by_role("link", name="Spans").press("Enter")
        expect(lead.locator(f"th[aria-sort={direction}]")).to_be_visible()
    expect(rows.first).to_contain_text("=07.txt")
    lead.get_by_label("Filter documents").fill("=0")
    lead.keyboard.press("Enter")
    expect(rows).to_have_count(10)
    csv_path = lead.get_by_role("link", name="Download documents").get_attribute("href")
    table = list(csv.reader(lead.request.get(shared_sidecar.url + csv_path).text().splitlines()))
    assert len(table) == 11
    assert table[1][:3] == ["many/=07.txt", "suggested", "1"]


def test_markup_in_an_annotation_is_found_shown_as_text_and_linked(shared_sidecar, lead):
    span_text = "=<script>alert(1)</script> Zebrowski"
    write_published(shared_sidecar.root / "markup.txt", f"See {span_text}.", [(span_text, "Citation")], done=True)
    lead.goto(f"{shared_sidecar.url}/assist/corpus?words=zebrow")
    wait_for_text(lead, "markup.txt")
    assert f"'{span_text}" in lead.request.get(f"{shared_sidecar.url}/assist/corpus?words=zebrow&csv=matches").text()
    lead.locator("#matches").get_by_role("link", name=span_text).click()
    expect(lead.locator("animate[data-type=focus]").first).to_be_attached(timeout=30_000)


def test_a_lead_adjudicates_two_copies_side_by_side(shared_sidecar, lead):
    text = "See Ode, 1999 and Ames, 2001."
    original = write_file(shared_sidecar.root / "twice.txt", text)
    wait_until(lambda: read_text_provenance(original))
    for user, spans in [("ana", ["Ode, 1999", "Ames, 2001"]), ("ben", ["See Ode, 1999"])]:
        copy = shared_sidecar.root / "double-annotation" / user / "twice.txt"
        write_published(copy, text, [(span_text, "Citation") for span_text in spans], done=True)
    lead.goto(f"{shared_sidecar.url}/assist/agreement/folders?first=double-annotation/ana&second=double-annotation/ben")
    lead.get_by_role("link", name="twice").click()
    expect(lead.locator("mark")).to_have_text(["Ode, 1999", "See Ode, 1999", "Ames, 2001"])
    lead.goto(f"{shared_sidecar.url}/assist/agreement")
    wait_for_text(lead, "to adjudicate")
    lead.get_by_role("link", name="twice.txt").click()
    lead.get_by_role("radiogroup", name="Difference 1").get_by_label("ben").check()
    lead.get_by_role("radiogroup", name="Difference 2").get_by_label("ana").check()
    lead.get_by_role("button", name="Show the resulting gold").click()
    lead.get_by_role("button", name="Save as gold").click()
    expect(lead.get_by_role("heading", level=1)).to_have_text("Agreement")
    assert list_span_texts(original, "Citation") == ["See Ode, 1999", "Ames, 2001"]


def test_the_size_limit_of_a_comparison_applies_to_both_directories(root):
    for name in ("small", "large"):
        write_published(root / name / "a.txt", "See Ode.", [("Ode", "Citation")], done=True)
    write_file(root / "large" / "assist.toml", "finished = true")
    for number in range(MAX_COMPARED_DOCUMENTS):
        write_file(root / "large" / f"{number}.txt", f"Text {number}.")
    with Sidecar(root) as sidecar:
        url = f"{sidecar.url}/assist/agreement/folders"
        assert requests.get(url, {"first": "small", "second": "small"}).status_code == 200
        assert requests.get(url, {"first": "large", "second": "small"}).status_code == 400
        assert requests.get(url, {"first": "small", "second": "large"}).status_code == 400
