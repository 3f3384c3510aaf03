"""Accounts stay with their collection through copies, moves and upgrades."""

import hashlib
import os
import random
import shutil
from functools import partial
from pathlib import Path

import pytest
from werkzeug.security import generate_password_hash

from brat_assist.brat import accounts as accounts_module
from brat_assist.collection.folder import Collection
from brat_assist.errors import AssistError
from harness import PASSWORD, PATENT, run_program, write_file

RELEASED_DIRECTORY = Path(__file__).parents[1] / "released"


@pytest.fixture(autouse=True)
def cheap_password_hashes(monkeypatch):
    cheap_hash = partial(generate_password_hash, method="pbkdf2:sha256:1")
    monkeypatch.setattr(accounts_module, "generate_password_hash", cheap_hash)


def open_accounts(root):
    with Collection(root) as collection:
        return collection.accounts()


def write_format_1_accounts(root):
    id = hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    accounts_path = Path(os.environ["XDG_STATE_HOME"], "brat-assist", id, "accounts.json")
    write_file(accounts_path, (RELEASED_DIRECTORY / "accounts-1.json").read_bytes())
    write_file(root / ".assist" / "id", id + "\n")


@pytest.mark.parametrize("seed", range(8))
def test_a_session_is_valid_only_in_its_collection_until_its_password_or_account_changes(tmp_path, seed):
    """After every step, each collection has exactly the accounts, leads and sessions of a reference model."""
    rng, new_paths = random.Random(seed), (tmp_path / f"corpus-{number}" for number in range(1000))
    first = next(new_paths)
    first.mkdir()
    # By collection and user: the password, the lead flag and the session ids.
    expected, session_ids = {first: {}}, []
    for step in range(70):
        root, name = rng.choice(sorted(expected)), rng.choice(["ana", "ben", "cy"])
        users, accounts = expected[root], open_accounts(root)
        action = rng.choice(
            [*["set", "log in"] * 4, "remove", "promote", "log out", "copy", "link", "move", "lose", "restore"]
        )
        if action == "set":
            is_lead = users[name]["lead"] if name in users else not users
            users[name] = {"password": accounts.set(name, rng.choice([PASSWORD, None])), "lead": is_lead, "sids": []}
        elif action == "log in" and name in users:
            assert accounts.log_in(name, "a wrong one") is None
            session_ids.append(accounts.log_in(name, users[name]["password"]))
            users[name]["sids"].append(session_ids[-1])
        elif action == "remove" and users.pop(name, None):
            accounts.remove_account(name)
        elif action == "promote" and name in users:
            users[name]["lead"] = not users[name]["lead"]
            accounts.set_lead(name, users[name]["lead"])
        elif action == "log out" and name in users and users[name]["sids"]:
            accounts.log_out(users[name]["sids"].pop(0))
        elif action in ("copy", "link") and len(expected) < 4:
            copy_file = os.link if action == "link" else shutil.copy2
            expected[shutil.copytree(root, next(new_paths), copy_function=copy_file)] = {}
        elif action == "move":
            expected[root.rename(next(new_paths))] = expected.pop(root)
            if len(expected) < 4:
                root.mkdir()
                expected[root] = {}
        elif action == "lose":
            shutil.rmtree(root / ".assist")
        elif action == "restore":
            backup = shutil.copytree(root, next(new_paths))
            shutil.rmtree(root)
            backup.rename(root)

        for root in rng.sample(sorted(expected), len(expected)):
            users, accounts = expected[root], open_accounts(root)
            assert accounts.list_names() == sorted(users), (step, action)
            assert accounts.get_leads() == {name for name, user in users.items() if user["lead"]}
            logged_in = {sid: user for sid in session_ids if (user := accounts.get_session_user(sid))}
            assert logged_in == {sid: name for name, user in users.items() for sid in user["sids"]}


def test_a_copy_whose_original_has_moved_or_gone_shares_nothing_with_it(root, tmp_path):
    open_accounts(root).set("ana", PASSWORD)
    sid = open_accounts(root).log_in("ana", PASSWORD)
    copy, moved = shutil.copytree(root, tmp_path / "copy"), root.rename(tmp_path / "moved")
    # The copy is indistinguishable from the original moved to another disk.
    open_accounts(copy).set("guest")
    assert open_accounts(copy).verify_password("ana", PASSWORD)
    assert open_accounts(copy).get_session_user(sid) is None
    assert open_accounts(moved).list_names() == ["ana"]
    assert open_accounts(moved).get_session_user(sid) == "ana"


def test_another_system_user_does_not_change_the_accounts(root, tmp_path, monkeypatch):
    open_accounts(root).set("ana")
    with monkeypatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path / "other-home"))
        open_accounts(root).set("ben")
    assert open_accounts(root).list_names() == ["ana"]


def test_a_running_collection_restores_its_id_after_losing_its_state_directory(root, collection):
    store_id = collection.accounts().path.parent.name
    shutil.rmtree(root / ".assist")
    with collection.acquire_lock("accounts"):
        assert (root / ".assist" / "id").read_text() == store_id + "\n"


def test_a_session_expires(root, monkeypatch):
    accounts = open_accounts(root)
    sid = accounts.log_in("ana", accounts.set("ana"))
    later = accounts_module.time.time() + accounts_module.SESSION_LIFETIME.total_seconds()
    monkeypatch.setattr(accounts_module.time, "time", lambda: later)
    assert accounts.get_session_user(sid) is None


@pytest.mark.parametrize("change", ["none", "moved", "lost its id"])
def test_accounts_of_format_1_keep_their_passwords_and_rights(root, tmp_path, change):
    write_format_1_accounts(root)
    open_accounts(shutil.copytree(root, tmp_path / "copy")).set("guest")
    if change == "moved":
        root = root.rename(tmp_path / "moved")
    elif change == "lost its id":
        shutil.rmtree(root / ".assist")
    open_accounts(root).set("cy")
    accounts = open_accounts(root)
    assert accounts.list_names() == ["ana", "ben", "cy"]
    assert accounts.get_leads() == {"ana", "ben"}
    assert accounts.get_session_user(accounts.log_in("ben", PASSWORD)) == "ben"


@pytest.mark.parametrize("change", ["moved", "lost its id"])
def test_a_backup_from_before_the_upgrade_does_not_restore_a_removed_account(root, tmp_path, change):
    write_format_1_accounts(root)
    backup = shutil.copytree(root, tmp_path / "backup")
    if change == "moved":
        root = root.rename(tmp_path / "moved")
    else:
        shutil.rmtree(root / ".assist")
    open_accounts(root).remove_account("ben")
    shutil.rmtree(root)
    assert open_accounts(backup.rename(root)).list_names() == ["ana"]


def test_a_copy_keeps_its_accounts_when_it_is_copied_over_again(root, tmp_path):
    open_accounts(root).set("ana")
    copy = shutil.copytree(root, tmp_path / "copy")
    sidecar_accounts = open_accounts(copy)
    sid = sidecar_accounts.log_in("guest", sidecar_accounts.set("guest"))
    shutil.copytree(root, copy, dirs_exist_ok=True)
    assert open_accounts(copy).list_names() == ["guest"]
    assert open_accounts(root).list_names() == ["ana"]
    open_accounts(copy).remove_account("guest")
    assert sidecar_accounts.get_session_user(sid) is None


def test_a_subdirectory_cannot_be_opened_as_another_collection(root, collection):
    directory = write_file(root / "batch" / "a.txt", PATENT).parent
    for read_only in (True, False):
        with pytest.raises(AssistError, match=f"collection {root}"):
            Collection(directory, read_only=read_only)
    assert run_program("annotate", "--collection", directory).returncode == 1
    assert [path.name for path in directory.iterdir()] == ["a.txt"]
    # The enclosing collection ignores a hidden directory, so that can be a collection.
    assert open_accounts(directory.rename(root / "hidden_batch")).list_names() == []
