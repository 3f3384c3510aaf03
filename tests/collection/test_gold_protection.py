"""Only a person's review makes a document gold, and only `finished = false` makes gold writable."""

import re
import shutil

import pytest

from brat_assist.collection.annotate import annotate
from brat_assist.collection.folder import Collection
from brat_assist.collection.lookup import Lookup
from brat_assist.errors import AssistError
from brat_assist.reports.diagnosis import diagnose
from brat_assist.reports.export import export
from brat_assist.standoff.provenance import is_unmodified
from harness import PATENT, read_ann_file, write_file, write_published
from reviewing import write_suggested

MARKED = "See [Varga, 1986]C, [Imura, 2001]C and [EP 1 204 963]P."


def get_states(collection):
    return {outcome.document.name: outcome.document.state for outcome in annotate(collection)}


def replace_in_files(paths, old, new):
    for path in paths:
        write_file(path, path.read_text().replace(old, new))


@pytest.mark.parametrize("is_database_lost", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "pattern"),
    [
        ("\tCitation ", "\tReference ", "*.ann"),
        ("Citation", "Reference", "[!.]*.[ac]*"),
        ("\tCitation ", "\tPatentCitation ", "*.ann"),
    ],
    ids=["in annotations", "everywhere", "merged"],
)
def test_renaming_a_type_in_all_files_is_not_an_edit(root, collection, old, new, pattern, is_database_lost):
    untouched, edited = (write_suggested(root / "a.txt", MARKED), write_suggested(root / "b.txt", f"Also: {MARKED}"))
    annotate(collection)
    if is_database_lost:
        (root / ".assist" / "ledger.sqlite").unlink()
        annotate(collection)
    replace_in_files([edited.with_suffix(".ann")], "A1001\tConfidence T1001 High\n", "")
    replace_in_files(root.glob(pattern), old, new)
    assert Lookup(collection).to_finish(".") == [collection.ledger.get_document("b.txt")]
    assert get_states(collection) == {"a.txt": "suggested", "b.txt": "in progress"}
    assert is_unmodified(read_ann_file(untouched))


@pytest.mark.parametrize(("id", "is_logged"), [("T1001", False), ("T1003", False), ("T100[12]", True)])
def test_a_retype_that_a_person_can_make_in_brat_is_an_edit(root, collection, id, is_logged):
    path = write_suggested(root / "a.txt", MARKED).with_suffix(".ann")
    annotate(collection)
    if is_logged:
        collection.ledger.record_action("a.txt", "ana", "createSpan", "log")
    write_file(path, re.sub(rf"(?m)^({id})\t\w+", r"\1\tMention", path.read_text()))
    assert get_states(collection) == {"a.txt": "in progress"}


@pytest.mark.parametrize("content", ["", "# finished = true\nblind_share = 0.1\n", None])
def test_a_gold_directory_stays_finished_until_its_settings_say_otherwise(root, collection, tmp_path, content):
    settings = write_file(root / "gold" / "assist.toml", "finished = true")
    write_suggested(root / "gold" / "deep" / "a.txt", MARKED)
    unannotated = write_file(root / "gold" / "b.txt", PATENT)
    annotate(collection)
    if content is None:
        settings.unlink()
    else:
        write_file(settings, content)
    with Collection(root) as restarted:
        assert set(get_states(restarted).values()) == {"finished"}
        assert len(export(restarted, "jsonl", tmp_path / "out").sources) == 1
        assert any("finished = false" in check.message for check in diagnose(restarted))
    assert not unannotated.with_suffix(".ann").exists()
    write_file(settings, "finished = false")
    assert set(get_states(collection).values()) == {"suggested"}
    settings.unlink()
    assert set(get_states(collection).values()) == {"suggested"}


def test_a_new_directory_with_the_name_of_a_deleted_one_is_not_gold(root, collection):
    write_file(root / "gold" / "assist.toml", "finished = true")
    annotate(collection)
    shutil.rmtree(root / "gold")
    annotate(collection)
    write_file(root / "gold" / "a.txt", PATENT)
    assert get_states(collection) == {"gold/a.txt": "suggested"}


def test_the_protection_follows_a_renamed_directory_and_not_its_name(root, collection):
    settings = write_file(root / "gold" / "assist.toml", "finished = true")
    write_suggested(root / "gold" / "a.txt", MARKED)
    annotate(collection)
    settings.unlink()
    (root / "gold").rename(root / "gold-v1")
    write_file(root / "gold" / "b.txt", PATENT)
    for _ in range(2):
        assert get_states(collection) == {"gold-v1/a.txt": "finished", "gold/b.txt": "suggested"}


@pytest.mark.parametrize("name", ["out", "out.jsonl"])
def test_an_empty_export_never_replaces_an_earlier_one(root, collection, tmp_path, name):
    path = write_published(root / "a.txt", "See Ode.", [("Ode", "Citation")], done=True)
    export(collection, "jsonl", tmp_path / name)
    path.unlink()
    with pytest.raises(AssistError):
        export(collection, "jsonl", tmp_path / name)
    assert any(b"See Ode." in file.read_bytes() for file in tmp_path.rglob("*.jsonl"))
