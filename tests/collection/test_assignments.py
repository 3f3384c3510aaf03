"""Every unfinished document is unassigned or has one assignee."""

import random
import time

import pytest
import requests
from playwright.sync_api import expect

from brat_assist.adjudication.copies import assign_copies
from brat_assist.collection.database.assignments import (
    AssignmentReason,
    assign_document,
    get_active_assignment,
    record_action,
    release_document,
)
from brat_assist.reports.counting import bring_up_to_date
from brat_assist.reports.queue import assign_next_document, list_queue
from harness import Sidecar, wait_until, write_published
from reviewing import Reviewer, write_suggested

USERS = ["ana", "ben", "cy"]


@pytest.fixture
def names(root, collection):
    for number in range(5):
        write_published(root / f"{number}.txt", f"Text {number}.", [])
    bring_up_to_date(collection)
    return list_queue(collection, "ana", 9)


def test_an_edited_document_stays_assigned_when_others_open_or_edit_it(collection, names):
    for user, action in (("ana", "createSpan"), ("lead", "getDocument"), ("ben", "deleteSpan")):
        record_action(collection.ledger, names[3], user, action, "door")
    assert list_queue(collection, "ana", 9)[0] == names[3]
    assert all(names[3] not in list_queue(collection, user, 9) for user in ("lead", "ben"))


def test_a_release_is_not_undone_when_the_log_repeats_an_earlier_edit(collection, names):
    record_action(collection.ledger, names[0], "ana", "createSpan", "door")
    release_document(collection.ledger, names[0])
    record_action(collection.ledger, names[0], "ana", "createSpan", "log", time.time() - 1)
    assert get_active_assignment(collection.ledger, names[0]) is None


def test_skipping_cycles_through_all_documents_before_repeating_one(collection, names):
    record_action(collection.ledger, names[0], "ana", "createSpan", "door")
    assigned = [assign_next_document(collection, "ana")]
    for _ in range(9):
        assigned.append(assign_next_document(collection, "ana", assigned[-1]))
    assert assigned == names * 2
    assert list_queue(collection, "ben", 9) == names[1:4]


@pytest.mark.parametrize("seed", range(8))
def test_no_unfinished_document_is_in_two_queues_or_in_none(root, collection, names, seed, monkeypatch):
    rng, database, now = random.Random(seed), collection.ledger, [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    unfinished, editors = set(names), {}
    for step in range(80):
        now[0] += rng.choice([1, 1, 1, 4000, 50_000])
        user, name = rng.choice(USERS), rng.choice(sorted(unfinished))
        before = get_active_assignment(database, name)
        match rng.choice(["open", "open", "edit", "take", "skip", "release", "assign", "move", "finish", "pair"]):
            case "open":
                record_action(database, name, user, "getDocument", "door")
                assert get_active_assignment(database, name).user == (before.user if before else user)
            case "edit":
                record_action(database, name, user, "createSpan", "door")
                if get_active_assignment(database, name).user == user:
                    editors[name] = user
            case "take" | "skip" as action:
                assigned_to_others = {
                    other_name
                    for other_name in unfinished
                    if (other_assignment := get_active_assignment(database, other_name))
                    and other_assignment.user != user
                }
                assert (
                    assign_next_document(collection, user, name if action == "skip" else None) not in assigned_to_others
                )
            case "release":
                release_document(database, name)
                editors.pop(name, None)
            case "assign":
                assign_document(database, name, user, AssignmentReason.ASSIGNED)
                editors[name] = user
            case "move":
                for suffix in (".ann", ".txt"):
                    (root / name).with_suffix(suffix).rename(root / f"moved-{step}{suffix}")
                unfinished ^= {name, f"moved-{step}.txt"}
                if name in editors:
                    editors[f"moved-{step}.txt"] = editors.pop(name)
            case "finish" | "pair" as action:
                if action == "finish":
                    write_published(root / name, (root / name).read_text(), [], done=True)
                removed = (
                    [name] if action == "finish" else assign_copies(collection, 0.01, ["ana", "ben"]).document_names
                )
                assert action == "finish" or editors.keys().isdisjoint(removed)
                write_published(root / f"new-{step}.txt", f"New {step}.", [])
                unfinished = unfinished.difference(removed) | {f"new-{step}.txt"}
        bring_up_to_date(collection)
        queues = {queue_user: list_queue(collection, queue_user, 99) for queue_user in USERS}
        assert all(len(queue) == len(set(queue)) and set(queue) <= unfinished for queue in queues.values())
        for name in unfinished:
            queue_users = [user for user in USERS if name in queues[user]]
            assignment = get_active_assignment(database, name)
            assert queue_users == ([assignment.user] if assignment else USERS)
            assert name not in editors or queue_users == [editors[name]]


def test_a_second_user_sees_the_assignee_and_a_lead_can_reassign_or_release(shared_sidecar, new_page):
    path = write_suggested(shared_sidecar.root / "top.txt", "See [Varga, 1986]C.")
    ana, ben = Reviewer(new_page(), shared_sidecar), Reviewer(new_page(), shared_sidecar, "ben")
    wait_until(lambda: ben.script.get("/assist/api/queue").json()["next"])
    ben.open(path)
    ana.open(path)
    assert ben.read_element("#assist-whose") == ""
    assert "ben" in ana.read_element("#assist-whose")

    ana.page.goto(f"{shared_sidecar.url}/assist/queue")
    ana.page.get_by_label("Annotator for top.txt").fill("ana")
    ana.page.get_by_role("button", name="Reassign").click()
    expect(ana.page.locator("#assignments")).to_contain_text("assigned")
    assert ben.script.get("/assist/api/queue").json()["next"] == []
    ben.page.goto(f"{shared_sidecar.url}/assist/queue")
    expect(ben.page.get_by_role("button", name="Release")).to_have_count(0)
    ana.page.get_by_role("button", name="Release").click()
    assert ben.script.get("/assist/api/queue").json()["next"] == ["top.txt"]


def test_without_the_proxy_a_logged_edit_lists_the_document_as_assigned(root, collection, names):
    record_action(collection.ledger, names[0], "ana", "createSpan", "log")
    with Sidecar(root) as sidecar:
        page = requests.get(f"{sidecar.url}/assist/queue").text
    assert f"Annotator for {names[0]}" in page
