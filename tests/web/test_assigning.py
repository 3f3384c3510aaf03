"""A lead assigns documents on the Queue page and reassigns copies on the Agreement page, in Chromium."""

import pytest
import requests
from playwright.sync_api import expect

from harness import PASSWORD, Annotator, Sidecar, fetch_brat, wait_until, write_published

TEXT = "The old lever (Ode, 1999) is short."


@pytest.fixture
def start_sidecar(root, collection):
    for user in ("ana", "ben", "cy"):
        collection.accounts().set(user, PASSWORD)
    return lambda: Sidecar(root, "--brat", fetch_brat())


def open_as_lead(page, sidecar, path, expected_text):
    lead = Annotator(sidecar.url)
    wait_until(lambda: expected_text in lead.get(path).text)
    page.context.add_cookies([{"name": "sid", "value": lead.cookies["sid"], "url": sidecar.url}])
    page.goto(sidecar.url + path)


def get_queue(sidecar, user):
    return Annotator(sidecar.url, user).get("/assist/api/queue").json()["next"]


def test_a_lead_finds_and_assigns_an_unassigned_document_beyond_the_first_page(root, start_sidecar, new_page):
    for number in range(60):
        write_published(root / f"{number:02}.txt", f"Text {number}.", [])
    write_published(root / "<i>&.txt", TEXT, [])
    page = new_page()
    with start_sidecar() as sidecar:
        wait_until(lambda: Annotator(sidecar.url).get("/assist/api/stats").json()["documents"]["suggested"] == 61)
        open_as_lead(page, sidecar, "/assist/queue", "Page 1 of 2")
        unassigned_table = page.locator("#unassigned")
        unassigned_table.get_by_role("link", name="Next").click()
        expect(unassigned_table.locator("tbody tr")).to_have_count(11)
        unassigned_table.get_by_label("Filter").fill("<i>")
        unassigned_table.get_by_label("Filter").press("Enter")
        expect(unassigned_table.locator("tbody tr")).to_have_count(1)
        unassigned_table.get_by_label("Annotator for <i>&.txt").fill("ben")
        unassigned_table.get_by_role("button", name="Assign").click()
        expect(page.locator("#assignments tbody tr")).to_contain_text(["<i>&.txt"])
        expect(unassigned_table.get_by_label("Filter")).to_have_value("<i>")
        assert get_queue(sidecar, "ben")[0] == "<i>&.txt"
        assert "<i>&.txt" not in get_queue(sidecar, "cy")
        page.get_by_role("button", name="Release").click()
        expect(unassigned_table.locator("tbody tr")).to_contain_text(["<i>&.txt"])


def test_a_lead_reassigns_a_copy_and_completes_a_pair_and_both_survive_a_restart(root, start_sidecar, new_page):
    for name in ("a.txt", "b.txt"):
        write_published(root / name, TEXT + name, [])
        write_published(root / "double-annotation" / "ana" / name, TEXT + name, [], done=True)
    write_published(root / "double-annotation" / "ben" / "a.txt", TEXT + "a.txt", [])
    page = new_page()
    with start_sidecar() as sidecar:
        wait_until(lambda: Annotator(sidecar.url).get("/assist/agreement").text.count("New annotator for") == 2)
        open_as_lead(page, sidecar, "/assist/agreement", "waiting")
        for user, new_user, expected_status in [("ben", "cy", 403), ("ana", "nobody", 400), ("ana", "ana", 409)]:
            form = {"document": "a.txt", "previous_user": "ben", "user": new_user}
            cookies = Annotator(sidecar.url, user).cookies
            response = requests.post(f"{sidecar.url}/assist/agreement/reassign", form, cookies=cookies)
            assert response.status_code == expected_status
        page.get_by_label("Copy of a.txt").select_option("ben")
        for name in ("a.txt", "b.txt"):
            page.get_by_label(f"New annotator for {name}").fill("cy")
            row = page.locator("#pairs tr", has_text=name)
            row.get_by_role("button", name="Reassign").click()
            expect(row.locator("[data-label=Second]")).to_have_text("cy", timeout=60_000)
    with start_sidecar() as sidecar:
        wait_until(lambda: get_queue(sidecar, "cy") == [f"double-annotation/cy/{stem}.txt" for stem in "ab"])
        assert get_queue(sidecar, "ben") == []
