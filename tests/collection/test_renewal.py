"""A better model's suggestions replace those that nobody has seen, and never an edit."""

import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from brat_assist.collection.annotate import annotate
from brat_assist.collection.folder import Collection
from brat_assist.collection.reconcile import planning
from brat_assist.learning.retraining import retrain
from brat_assist.standoff.integrity import find_syntax_error
from harness import (
    PASSWORD,
    Annotator,
    ExternalBrat,
    Sidecar,
    fetch_brat,
    list_span_texts,
    read_ann_file,
    read_text_provenance,
    write_file,
)
from patents import finish_patents, make_patent


@pytest.fixture(scope="module")
def rounds_directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("round")
    finish_patents(root, range(8))
    with Collection(root) as collection:
        assert retrain(collection).serving == 1
        return collection.rounds.directory


def annotate_then_promote(collection, rounds_directory, count):
    """Annotate `count` new texts with the pretrained model, then install round 1. Return their paths."""
    texts = [write_file(collection.root / f"{number}.txt", make_patent(100 + number)[0]) for number in range(count)]
    annotate(collection)
    shutil.copytree(rounds_directory, collection.rounds.directory)
    return texts


def test_without_the_proxy_renewal_waits_for_an_idle_log_and_skips_opened_documents(root, collection, rounds_directory):
    unseen, opened, edited = annotate_then_promote(collection, rounds_directory, 3)
    old_last_id = read_text_provenance(unseen).last_id
    with ExternalBrat(root.parents[1]) as brat:
        Annotator(brat.url).send_action("getDocument", f"{root.name}/1")
    write_file(edited.with_suffix(".ann"), str(read_ann_file(edited)) + "T1\tMention 0 7\tEXAMPLE\n")
    annotate(collection)
    assert read_text_provenance(unseen).round == 0

    rotated_log = collection.brat_log_path.rename(collection.brat_log_path.with_name("brat.log.1"))
    annotate(collection)
    assert read_text_provenance(unseen).round == 0
    write_file(collection.brat_log_path, "")
    for path in (rotated_log, collection.brat_log_path):
        os.utime(path, (0, time.time() - planning.MIN_LOG_IDLE_SECONDS - 1))
    annotate(collection)
    assert [read_text_provenance(text).round for text in (unseen, opened, edited)] == [1, 0, 0]
    assert {words[0] for words in list_span_texts(unseen)} == {"("}
    assert int(next(iter(read_ann_file(unseen))).id[1:]) > old_last_id


def test_without_the_proxy_renewal_loses_no_edit_even_if_the_log_wrongly_appears_idle(
    root, collection, rounds_directory, monkeypatch
):
    texts = annotate_then_promote(collection, rounds_directory, 150)
    monkeypatch.setattr(planning, "_is_log_idle", lambda *_: True)
    monkeypatch.setattr(planning, "ingest_log", lambda *_: None)
    names = sorted(text.stem for text in texts)

    def edit_documents(worker_index):
        annotator = Annotator(brat.url)
        for name in names[worker_index::3]:
            assert "exception" not in annotator.mark(f"{root.name}/{name}", 0, 7)

    with ExternalBrat(root.parents[1]) as brat, ThreadPoolExecutor(3) as executor:
        editing = executor.map(edit_documents, range(3))
        annotate(collection)
        list(editing)
    assert [
        text.name
        for text in texts
        if list_span_texts(text, "Mention") != ["EXAMPLE"] or find_syntax_error(read_ann_file(text))
    ] == []


def test_through_the_proxy_the_first_opening_renews_and_concurrent_edits_are_saved(root, collection, rounds_directory):
    first, *texts = annotate_then_promote(collection, rounds_directory, 61)
    collection.accounts().set("ana", PASSWORD)

    def edit_documents(worker_index):
        rng, annotator = random.Random(worker_index), Annotator(sidecar.url)
        for text in texts:
            if rng.random() < 0.6:
                annotator.send_action("getDocument", text.stem)
            annotator.mark(text.stem, worker_index, 7)

    with Sidecar(root, "--brat", fetch_brat()) as sidecar, ThreadPoolExecutor(3) as executor:
        list(executor.map(edit_documents, range(3)))
        ana = Annotator(sidecar.url)
        assert read_text_provenance(first).round == 0
        response = ana.send_action("getDocument", first.stem)
        assert read_text_provenance(first).round == 1
        assert response["text"][response["entities"][0][2][0][0]] == "("
        collection.rounds.use(0)
        ana.send_action("getDocument", first.stem)
        assert read_text_provenance(first).round == 1
    assert all(len(list_span_texts(text, "Mention")) == 3 for text in texts)
    assert 1 in {read_text_provenance(text).round for text in texts}
