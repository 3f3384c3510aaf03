"""Permissions at the proxy, as accounts and settings change while the sidecar runs."""

import pytest
import requests
from playwright.sync_api import expect

from brat_assist.collection.folder import Collection
from harness import (
    CITATIONS_ONLY,
    PASSWORD,
    PATENT,
    Annotator,
    Sidecar,
    fetch_brat,
    run_program,
    wait_until,
    write_file,
)

GOLD = "T1\tMention 0 8\tDETAILED\n"


def add_user(sidecar, name, *options):
    return run_program("add-user", name, "--collection", sidecar.root, *options, stdin=PASSWORD)


def is_logged_in(user):
    can_read, can_edit = user.get("/assist/api/documents").ok, "exception" not in user.mark("work", 0, 8)
    assert can_read == can_edit
    return can_read


def is_lead(user):
    reply = requests.post(f"{user.url}/assist/rounds/use", {"round": 0}, cookies=user.cookies, allow_redirects=False)
    return reply.status_code == 303


def log_in(page, name="ana"):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_role("button", name=f"Log out {name}")).to_be_visible()


@pytest.fixture(autouse=True)
def documents(shared_sidecar):
    write_file(shared_sidecar.root / "assist.toml", CITATIONS_ONLY)
    write_file(shared_sidecar.root / "work.ann", GOLD)
    write_file(shared_sidecar.root / "work.txt", PATENT)


def test_a_password_change_or_account_removal_ends_all_sessions(shared_sidecar):
    add_user(shared_sidecar, "cy", "--password-stdin")
    ana, laptop, phone = (
        Annotator(shared_sidecar.url),
        Annotator(shared_sidecar.url, "cy"),
        Annotator(shared_sidecar.url, "cy"),
    )
    assert list(map(is_logged_in, (laptop, phone))) == [True, True]
    add_user(shared_sidecar, "cy", "--password-stdin")
    new_session = Annotator(shared_sidecar.url, "cy")
    assert list(map(is_logged_in, (laptop, phone, new_session))) == [False, False, True]
    run_program("remove-user", "cy", "--collection", shared_sidecar.root)
    add_user(shared_sidecar, "cy", "--password-stdin")
    assert list(map(is_logged_in, (laptop, phone, new_session, ana))) == [False, False, False, True]


def test_the_first_account_is_a_lead_and_others_can_be_made_leads(shared_sidecar):
    ana, ben = Annotator(shared_sidecar.url), Annotator(shared_sidecar.url, "ben")
    assert is_lead(ana)
    assert not is_lead(ben)
    promoted = add_user(shared_sidecar, "ben", "--lead")
    assert promoted.stdout == ""
    assert "ana, ben" in promoted.stderr
    assert is_lead(ben)
    write_file(shared_sidecar.root / "assist.toml", 'leads = ["ben"]')
    assert not is_lead(ana)
    assert is_lead(ben)
    assert "assist.toml" in add_user(shared_sidecar, "ana", "--lead").stderr
    write_file(shared_sidecar.root / "assist.toml", CITATIONS_ONLY)
    add_user(shared_sidecar, "ben", "--no-lead")
    assert is_lead(ana)
    assert not is_lead(ben)


@pytest.mark.parametrize("settings_name", ["assist.toml", "gold/assist.toml"])
@pytest.mark.parametrize("defect", ["typo", "unknown key", "not UTF-8", "dead link", "being saved"])
def test_invalid_settings_grant_no_permission(shared_sidecar, settings_name, defect):
    write_file(shared_sidecar.root / "assist.toml", CITATIONS_ONLY + 'leads = ["ben"]\n')
    write_file(shared_sidecar.root / "gold" / "assist.toml", "finished = true\n")
    ann = write_file(shared_sidecar.root / "gold" / "old" / "a.ann", GOLD)
    write_file(ann.with_suffix(".txt"), PATENT)
    ana, settings = Annotator(shared_sidecar.url), shared_sidecar.root / settings_name
    valid_content = settings.read_bytes()
    with settings.open("wb", buffering=0) as file:
        if defect == "dead link":
            settings.with_name("link").symlink_to("nowhere")
            settings.with_name("link").replace(settings)
        elif defect != "being saved":
            file.write(
                valid_content + {"typo": b"blind_share = 0,1", "unknown key": b"x = 1", "not UTF-8": b"#\xe9"}[defect]
            )
        assert settings_name in ana.send_action("deleteSpan", "gold/old/a", id="T1")["messages"][0][0]
        form = {"collection": "/gold/old/", "document": "a", "command": "reject", "span": "T1"}
        assert settings_name in requests.post(f"{shared_sidecar.url}/assist/api/review", form, cookies=ana.cookies).text
        assert not is_lead(ana)
        assert ann.read_text() == GOLD
        assert len(ana.send_action("getDocument", "gold/old/a")["entities"]) == 1
        for page in ("", "rounds", "suggestions", "import"):
            assert ana.get(f"/assist/{page}").ok
        if defect == "typo":
            wait_until(lambda: "TOML" in ana.get("/assist/").text)
    write_file(settings.with_name("repaired"), valid_content).replace(settings)
    assert is_logged_in(ana)


def test_a_link_into_finished_gold_is_read_only(shared_sidecar):
    write_file(shared_sidecar.root / "done" / "assist.toml", "finished = true\n")
    ann = write_file(shared_sidecar.root / "done" / "batch" / "a.ann", GOLD)
    write_file(ann.with_suffix(".txt"), PATENT)
    (shared_sidecar.root / "shortcut").symlink_to(ann.parent)
    for suffix in (".ann", ".txt"):
        (shared_sidecar.root / f"alias{suffix}").symlink_to(ann.with_suffix(suffix))
    ana = Annotator(shared_sidecar.url)
    for name in ("shortcut/a", "alias"):
        assert len(ana.send_action("getDocument", name)["entities"]) == 1
        assert ana.send_action("deleteSpan", name, id="T1")["exception"] == "refused"
    form = {"collection": "/", "document": "alias", "command": "reject", "span": "T1"}
    reply = requests.post(f"{shared_sidecar.url}/assist/api/review", form, cookies=ana.cookies).json()
    assert reply["outcome"] == "refused"
    assert "finished = false" in reply["message"]
    # A text alone may be shared, as by the directories of two annotators.
    (shared_sidecar.root / "mine.txt").symlink_to(ann.with_suffix(".txt"))
    assert "exception" not in ana.mark("mine", 9, 12)
    assert ann.read_text() == GOLD


def test_two_sidecars_on_one_host_keep_their_own_logins(shared_sidecar, root, new_page):
    with Collection(root) as collection:
        collection.accounts().set("dee", PASSWORD)
    page = new_page()
    with Sidecar(root, "--brat", fetch_brat()) as other, requests.Session() as script:
        for url, name in [(shared_sidecar.url, "ana"), (other.url, "dee")]:
            page.goto(f"{url}/assist/")
            log_in(page, name)
            script.post(f"{url}/assist/login", {"user": name, "password": PASSWORD})
        for url in (shared_sidecar.url, other.url):
            assert script.get(f"{url}/assist/api/documents").ok
        page.get_by_role("button", name="Log out dee").click()
        page.wait_for_url("**/login")
    page.goto(f"{shared_sidecar.url}/assist/")
    expect(page.get_by_role("button", name="Log out ana")).to_be_visible()


@pytest.mark.parametrize(("button", "expected_path"), [("Log out ana", "/assist/"), ("Import", "/assist/import")])
def test_a_form_sent_after_a_logout_in_another_tab_leads_back_to_a_page(
    shared_sidecar, new_page, button, expected_path
):
    page = new_page()
    page.goto(f"{shared_sidecar.url}/assist/import")
    log_in(page)
    page.get_by_label("Files").set_input_files(shared_sidecar.root / "work.txt")
    other_tab = page.context.new_page()
    other_tab.goto(f"{shared_sidecar.url}/assist/")
    other_tab.get_by_role("button", name="Log out ana").click()
    other_tab.wait_for_url("**/login")
    page.get_by_role("button", name=button).click()
    log_in(page)
    assert page.url == shared_sidecar.url + expected_path
