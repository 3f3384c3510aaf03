"""Custom types in rounds, `annotate`, `train`, `evaluate` and the reports."""

import json
import os
import random
import shutil
import threading

import pytest
import requests
from nltk.metrics.agreement import AnnotationTask

from brat_assist import export, suggest_all
from brat_assist.collection.annotate import annotate
from brat_assist.collection.finishing import finish
from brat_assist.collection.folder import Collection
from brat_assist.collection.gold import GoldReader
from brat_assist.collection.rounds.attempts import record_attempt
from brat_assist.collection.watching.supervisor import Supervisor
from brat_assist.learning import schedule as schedule_module
from brat_assist.learning.prediction_errors import find_prediction_errors
from brat_assist.learning.retraining import RoundResult, RoundSkipReason, retrain
from brat_assist.learning.schedule import Schedule
from brat_assist.learning.status import list_statuses
from brat_assist.pipeline.registry import ENTITY_SPEC
from brat_assist.reports.agreement import compare_folders, compute_overall_scores
from brat_assist.reports.counting import bring_up_to_date
from brat_assist.reports.queue import assign_next_document
from brat_assist.standoff.document import Span
from brat_assist.standoff.gold import read_gold
from brat_assist.standoff.lines import AttributeLine, EventLine
from brat_assist.standoff.parsing import read_annotations
from harness import (
    CITATIONS_ONLY,
    PATENT,
    Sidecar,
    list_span_texts,
    read_ann_file,
    read_text_provenance,
    run_program,
    wait_until,
    write_file,
)
from recipes import CONF, format_ann, make_recipe, write_recipe

ENTITIES = 'layers = ["entities"]\n'
NO_ENCODER = 'encoder = "empty"\n'  # A round then trains the feature tagger, which is much faster.
TEXT, SPANS = make_recipe(50)


def read_spans(path):
    return list(read_annotations(read_ann_file(path)).spans)


@pytest.fixture
def trained_collection(entity_collection_root, root, collection):
    shutil.copytree(entity_collection_root, root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("ledger*"))
    return collection


def test_three_finished_documents_give_suggestions_with_events(trained_collection):
    assert set(trained_collection.rounds.read_record(1).results["entities"].by_type) == {
        "Material",
        "Quantity",
        "Equipment",
        "Operation",
    }
    path = write_file(trained_collection.root / "new.txt", TEXT)
    annotate(trained_collection)
    assert read_spans(path) == SPANS
    events = {event.id for event in read_ann_file(path).find_all(EventLine)}
    assert len(events) == sum(span.type == "Operation" for span in SPANS)
    assert events < {attribute.target for attribute in read_ann_file(path).find_all(AttributeLine)}
    assert [outcome.written for outcome in annotate(trained_collection)] == [None] * 4

    finish(trained_collection, trained_collection.ledger.get_document("new.txt"))
    statistics = json.loads(run_program("stats", "--collection", trained_collection.root, "--json").stdout)
    assert statistics["suggestions"]["by_type"]["Operation"]["kept"] == len(events)


def test_a_round_is_repeated_when_the_encoder_becomes_available_but_not_when_it_is_lost(trained_collection, root):
    def retrain_with(settings):
        write_file(root / "assist.toml", ENTITIES + settings)
        with Collection(root) as collection:
            return retrain(collection)

    (root / "empty").mkdir()
    assert retrain_with(NO_ENCODER).skipped == {"entities": RoundSkipReason.NO_NEW_DATA}
    trained_collection.rounds.use(0)
    write_recipe(root / "gold" / "3.txt", 3, done=False)
    result = retrain_with(NO_ENCODER)
    assert result.round
    assert "encoder" in result.summary
    assert retrain_with(NO_ENCODER).skipped == {"entities": RoundSkipReason.NO_NEW_DATA}
    assert retrain_with("").round


def test_only_declared_and_enabled_types_are_suggested(trained_collection):
    write_file(trained_collection.root / "annotation.conf", CONF.replace("\nEquipment", "\n!Equipment"))
    write_file(trained_collection.root / "few" / "assist.toml", 'entity_types = ["material", "Equipment"]')
    paths = [write_file(trained_collection.root / directory / "new.txt", TEXT) for directory in ("all", "few")]
    annotate(trained_collection)
    assert [{span.type for span in read_spans(path)} for path in paths] == [
        {"Material", "Quantity", "Operation"},
        {"Material"},
    ]


def test_add_missing_adds_absent_types_once_and_keeps_manual_spans(trained_collection):
    write_file(trained_collection.root / "annotation.conf", CONF)
    manual_spans = [Span(0, SPANS[1].end, "Material")]
    path = write_file(trained_collection.root / "begun.txt", TEXT)
    manual_ann = write_file(path.with_suffix(".ann"), format_ann(TEXT, manual_spans)).read_text()
    annotate(trained_collection)
    assert read_spans(path) == manual_spans
    annotate(trained_collection, add_missing=True)
    assert read_spans(path) == manual_spans + [span for span in SPANS[2:] if span.type != "Material"]
    write_file(path.with_suffix(".ann"), f"{manual_ann}{read_text_provenance(path).to_comment_line(1000)}\n")
    annotate(trained_collection, add_missing=True)
    assert read_spans(path) == manual_spans


def test_a_type_that_was_suggested_and_entirely_rejected_counts_as_annotated(trained_collection):
    path = write_file(trained_collection.root / "new.txt", TEXT)
    annotate(trained_collection)
    write_file(
        path.with_suffix(".ann"),
        f"{read_text_provenance(path).to_comment_line(1000)}\n{format_ann(TEXT, [], done=True)}",
    )
    documents = GoldReader(trained_collection).read_corpus().documents
    (gold,) = (document for document in documents if document.name == "new.txt")
    assert len(gold.custom_types) == 4
    assert gold.annotations.spans == ()


def test_prediction_errors_include_wrong_types(entity_collection_root, tmp_path):
    with Collection(shutil.copytree(entity_collection_root, tmp_path / "copy")) as copy:
        records = GoldReader(copy).read_corpus().records
        path = copy.get_ann_path(next(record.document.name for record in records if not record.is_test))
        write_file(path, path.read_text().replace("Equipment", "Material", 1))
        GoldReader(copy)  # rescans the collection
        errors = find_prediction_errors(copy, ENTITY_SPEC, 1).examples
    assert ("wrong type", "Material", "Equipment") in {
        (error.category, error.span.type, error.predicted) for error in errors
    }


def test_an_export_keeps_custom_guidelines_and_the_annotated_types_per_document(root, collection, tmp_path):
    write_file(root / "guidelines" / "index.md", "Mark salts.")
    write_file(root / "guidelines" / "img" / "a.png", b"png")
    for number in range(14):
        write_recipe(root / f"{number:02}.txt", number, without=["Equipment"] if number < 10 else [])
    export(collection, "brat", tmp_path / "out")
    guidelines = tmp_path / "out" / "hidden_guidelines"
    assert sorted(path.name for path in guidelines.rglob("*.*")) == ["a.png", "index.md"]
    for path in (tmp_path / "out").rglob("1*.ann"):
        os.utime(path, (0, 0))
    documents = read_gold(tmp_path / "out").documents
    names = [document.name for document in documents if "Equipment" in document.custom_types]
    assert sorted(name[-2:] for name in names) == ["10", "11", "12", "13"]


def test_no_round_runs_while_the_layer_is_disabled(root, collection):
    for number in range(3):
        write_recipe(root / f"{number}.txt", number)
    assert retrain(collection).round is None


def test_documents_are_in_the_queue_before_there_is_a_model(root, collection):
    write_file(root / "assist.toml", ENTITIES)
    write_file(root / "a.txt", TEXT)
    write_file(root / "b.txt", make_recipe(51)[0])
    write_file(root / "pending" / "assist.toml", CITATIONS_ONLY)
    write_file(root / "pending" / "c.txt", PATENT)
    bring_up_to_date(collection)
    assigned_names = {assign_next_document(collection, user) for user in ("ana", "ben", "cy")}
    assert assigned_names == {"a.txt", "b.txt", None}


def test_the_last_round_is_shown_while_the_settings_are_invalid(trained_collection):
    write_file(trained_collection.root / "assist.toml", "layers = [")
    assert [(status.suggester, status.model_round) for status in list_statuses(trained_collection)] == [("entities", 1)]


def test_a_model_from_train_works_in_evaluate_and_suggest_all(tmp_path):
    for number in range(5):
        write_recipe(tmp_path / ("train" if number < 3 else "test") / f"{number}.txt", number, done=False)
    assert "--models" in run_program("evaluate", tmp_path / "test").stderr
    assert run_program("train", tmp_path / "train", "--out", tmp_path / "models").returncode == 0
    scores = json.loads(run_program("evaluate", tmp_path / "test", "--models", tmp_path / "models", "--json").stdout)
    assert scores["entities"]["gold"] == sum(counts["gold"] for counts in scores["spans"].values()) == 44
    assert scores["entities"]["f1"] > 0.9
    (response,) = suggest_all([TEXT], ["entities"], models=tmp_path / "models")
    assert list(response.suggestions.annotations.spans) == SPANS


def test_the_third_finished_document_starts_a_quick_round(root):
    def get_rounds_status():
        return requests.get(f"{sidecar.url}/assist/api/rounds").json()

    def has_second_round_ended():
        status = get_rounds_status()
        return status["suggesters"][-1]["last_round"] == 2 and not status["attempt"]["running"]

    write_file(root / "assist.toml", CITATIONS_ONLY.replace("]", ', "entities"]'))
    for number in (0, 1):
        write_recipe(root / f"{number}.txt", number)
    path = write_file(root / "next.txt", TEXT + PATENT[:1500])
    with Sidecar(root) as sidecar:
        initial_ann = wait_until(lambda: read_text_provenance(path) and str(read_ann_file(path)))
        wait_until(lambda: "1 more document" in get_rounds_status()["suggesters"][-1]["needs"])
        assert get_rounds_status()["suggesters"][-1]["needs"] in requests.get(f"{sidecar.url}/assist/").text
        write_recipe(root / "2.txt", 2)
        wait_until(lambda: list_span_texts(path, "Equipment"))
        assert str(read_ann_file(path)).startswith(initial_ann)
        response = requests.post(f"{sidecar.url}/assist/api/suggest", json={"text": TEXT}).json()
        assert [Span(span["start"], span["end"], span["type"]) for span in response["spans"]] == SPANS
        assert get_rounds_status()["suggesters"][-1]["model_round"] == 1

    # After a restart, the next round starts with three more documents, and none is attempted earlier.
    (root / "empty").mkdir()
    write_file(root / "assist.toml", (root / "assist.toml").read_text() + NO_ENCODER)
    with Sidecar(root) as sidecar:
        for number in (3, 4, 5):
            write_recipe(root / f"{number}.txt", number)
        wait_until(has_second_round_ended)
        assert get_rounds_status()["attempt"]["message"] in sidecar.log
        assert RoundResult().summary not in sidecar.log


def test_a_quick_round_waits_for_a_running_round_and_for_the_layer_to_be_enabled(root, collection, monkeypatch):
    poll_count, round_ended, poll = 0, threading.Event(), Schedule._poll

    def count_poll(schedule):
        nonlocal poll_count
        delay = poll(schedule)
        poll_count += 1
        return delay

    monkeypatch.setattr(schedule_module, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(Schedule, "_poll", count_poll)
    for number in range(3):
        write_recipe(root / f"{number}.txt", number)
    (root / "empty").mkdir()
    bring_up_to_date(collection)
    with Schedule(collection, Supervisor(collection), round_ended.set):
        wait_until(lambda: poll_count)
        with record_attempt(collection):
            write_file(root / "assist.toml", ENTITIES + NO_ENCODER)
            target_count = poll_count + 20
            wait_until(lambda: poll_count > target_count)
            assert not round_ended.is_set()
        wait_until(round_ended.is_set)
    assert "Material" in collection.rounds.serving().custom_types


@pytest.mark.parametrize("seed", range(3))
def test_token_kappa_equals_that_of_nltk(tmp_path, seed):
    rng, token_labels = random.Random(seed), []
    text = "ab " * 40
    for annotator in ("ana", "ben"):
        for name in "xy":
            starts = rng.sample(range(38), 6)
            spans = [Span(3 * start, 3 * start + 5, "Gene") for start in starts]
            write_file(tmp_path / annotator / f"{name}.txt", text + name)
            write_file(tmp_path / annotator / f"{name}.ann", format_ann(text, spans))
            token_labels += [(annotator, (name, index), index in starts or index - 1 in starts) for index in range(41)]
    scores = compute_overall_scores(compare_folders(tmp_path / "ana", tmp_path / "ben")[0].values())
    assert scores["kappa"] == {"Gene": pytest.approx(AnnotationTask(token_labels).kappa())}
