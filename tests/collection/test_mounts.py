"""Network mounts, with simulated system calls, and symlinks to other directories."""

import errno
import fcntl
import os

import pytest

from brat_assist.collection.annotate import annotate
from brat_assist.collection.disk import mounts
from brat_assist.collection.disk.signature import FileSignature, is_being_written
from brat_assist.collection.folder import Collection
from brat_assist.collection.watching.watcher import Watcher
from brat_assist.errors import AssistError
from brat_assist.formats.reading import DIRECTORY_SYMLINK_MESSAGE
from brat_assist.standoff.provenance import compute_digest
from harness import PATENT, read_text_provenance, run_program, wait_until, write_file


def refuse_leases(patch):
    """Refuse every lease, as NFSv4 does for a file that the server has not delegated."""
    real_fcntl = fcntl.fcntl

    def call_fcntl(descriptor, command, *arguments):
        if command == fcntl.F_SETLEASE:
            raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        return real_fcntl(descriptor, command, *arguments)

    patch.setattr(fcntl, "fcntl", call_fcntl)


def read_journal_mode(root):
    with Collection(root) as collection:
        return collection.ledger.execute("PRAGMA journal_mode")[0][0]


def test_a_mount_that_refuses_every_lease_is_annotated(root, monkeypatch):
    refuse_leases(monkeypatch)
    monkeypatch.setattr(FileSignature, "age", 3600.0)
    write_file(root / "listed.ann", "")
    new, listed = write_file(root / "new.txt", PATENT), write_file(root / "listed.txt", PATENT + "Listed.")
    with Collection(root) as collection, Watcher(collection, rescan_interval=0.1) as watcher:
        wait_until(lambda: read_text_provenance(new) and read_text_provenance(listed))
        write_file(new, PATENT + "Changed.")
        wait_until(lambda: read_text_provenance(new).text_digest == compute_digest(PATENT + "Changed."))
        assert watcher.notices == []
        assert list(collection.state_directory.glob("ledger.sqlite-[ws]*")) == []


def test_an_open_file_is_detected_on_a_local_disk(root):
    with (root / "a.txt").open("w"):
        assert is_being_written(root / "a.txt")
    assert not is_being_written(root / "a.txt")


def test_the_database_permanently_leaves_wal_mode_on_a_network_mount(root, tmp_path, monkeypatch):
    write_file(root / "a.txt", PATENT)
    device = root.stat().st_dev
    mountinfo = f"36 35 {os.major(device)}:{os.minor(device)} / /srv rw shared:1 - nfs4 files:/corpus rw,vers=4.2\n"
    with monkeypatch.context() as patch:
        with Collection(root) as collection:
            annotate(collection)
            assert read_journal_mode(root) == "wal"
            patch.setattr(mounts, "MOUNTINFO_PATH", write_file(tmp_path / "mountinfo", mountinfo))
            with pytest.raises(AssistError, match="network mount"):
                Collection(root)
        assert read_journal_mode(root) == "delete"
    assert read_journal_mode(root) == "delete"
    with Collection(root) as collection:
        assert len(collection.ledger.list_publications("a.txt")) == 1


def test_a_symlink_to_an_outside_directory_is_reported_and_not_followed(root, collection, tmp_path):
    outside = write_file(tmp_path / "elsewhere" / "a.txt", PATENT)
    (root / "batch").symlink_to(outside.parent)
    (root / "alias").symlink_to(write_file(root / "real" / "b.txt", PATENT).parent)
    expected = "batch/"
    for command in ("annotate", "doctor"):
        result = run_program(command, "--collection", root)
        output = result.stdout + result.stderr
        assert result.returncode == 0
        assert expected in output
        assert "alias" not in output
    with Watcher(collection) as watcher:
        assert expected in wait_until(lambda: watcher.notices)[0]
    assert list(outside.parent.iterdir()) == [outside]
    (tmp_path / "second").mkdir()
    result = run_program("import", root, "--collection", tmp_path / "second")
    assert result.returncode == 1
    assert f"batch: {DIRECTORY_SYMLINK_MESSAGE}" in result.stderr
