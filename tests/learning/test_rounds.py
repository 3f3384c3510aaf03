"""Rounds of the citation suggester: promotion, recalibration, rollback and failures."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from copy import replace
from datetime import datetime, timedelta
from functools import partial
from types import SimpleNamespace

import pytest
import requests

from brat_assist.collection.annotate import annotate
from brat_assist.collection.disk.stored import save_record
from brat_assist.collection.folder import Collection
from brat_assist.collection.gold import GoldReader
from brat_assist.collection.rounds import store
from brat_assist.collection.rounds.attempts import RoundRunningError, read_last_attempt, record_attempt
from brat_assist.collection.rounds.records import Decision
from brat_assist.collection.rounds.store import RoundStore
from brat_assist.learning.label_errors import list_suspected_errors
from brat_assist.learning.retraining import RoundSkipReason, retrain
from brat_assist.learning.status import list_statuses
from brat_assist.ml.cache import MAX_CACHE_BYTES
from brat_assist.pipeline.models import Models
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.provenance import SkipReason
from harness import (
    CITATIONS_ONLY,
    PROGRAM,
    Sidecar,
    list_span_texts,
    read_ann_file,
    read_text_provenance,
    run_program,
    wait_until,
    write_file,
    write_published,
)
from patents import LAYERS, finish_patents, make_patent

NEW_TEXT, NEW_CITATIONS = make_patent(999)


@pytest.fixture(scope="module")
def first_round(tmp_path_factory):
    """The root of a collection after one round, and the JSON that `retrain` printed.

    Patents 8 and 18 are in the test split. The first was annotated from suggestions, and the second blind.
    """
    root = write_file(tmp_path_factory.mktemp("trained") / "corpus" / "assist.toml", CITATIONS_ONLY).parent
    finish_patents(root, [0, 1, 2, 8])
    skipped_layers = tuple((layer, SkipReason.BLIND) for layer in (Layer.CITATIONS, Layer.PATENT_CITATIONS))
    finish_patents(root, [18], layers=[], skipped_layers=skipped_layers)
    result = run_program("retrain", "--collection", root, "--json")
    assert result.returncode == 0, result.stderr
    return SimpleNamespace(root=root, result=json.loads(result.stdout)["round"]["trials"]["citations"])


@pytest.fixture
def trained_collection(first_round, root, collection):
    """A copy of the collection of `first_round`, which a test may change."""
    shutil.copytree(first_round.root, root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("ledger*"))
    return collection


def annotate_new_document(collection, name):
    """Return the round that suggests on a new document, and the citations that it suggests."""
    path = write_file(collection.root / name, NEW_TEXT + name)
    annotate(collection)
    return read_text_provenance(path).round, list_span_texts(path, "Citation")


def run_citation_round(collection):
    return retrain(collection).round.results["citations"]


def test_a_round_learns_a_convention_and_can_be_rolled_back(first_round, trained_collection, root):
    assert first_round.result["decision"] == "promoted"
    bracketed = [f"({citation})" for citation in NEW_CITATIONS]
    assert annotate_new_document(trained_collection, "a.txt") == (1, bracketed)
    assert run_program("rounds", "--collection", root, "--use", 0).returncode == 0
    assert annotate_new_document(trained_collection, "b.txt") == (0, NEW_CITATIONS)
    result = run_program("rounds", "--collection", root, "--use", 7)
    assert result.returncode == 1
    assert "round 7" in result.stderr


def test_a_suggesters_status_has_the_score_of_the_model_in_use(first_round, trained_collection):
    assert list_statuses(trained_collection)[0].score == first_round.result["candidate"]["value"]
    trained_collection.rounds.use(0)
    (status,) = list_statuses(trained_collection)
    assert status.model_round == 0
    assert status.last_round == 1
    assert status.score is None


def test_the_cache_is_pruned_even_if_no_round_runs(collection):
    cache_path = write_file(collection.resources.cache / "large.npy", "")
    os.truncate(cache_path, MAX_CACHE_BYTES + 1)
    assert retrain(collection).round is None
    assert not cache_path.exists()


def test_a_learned_convention_is_not_a_suspected_label_error(trained_collection):
    annotate(trained_collection)
    assert list_suspected_errors(trained_collection) == []


def test_a_round_learns_from_deleted_links_though_no_span_changes(root, collection):
    def make_patent_with_short_form(number):
        text, (citation,) = make_patent(number, citation_count=1)
        short_form = f"{citation.partition(',')[0]}, supra"
        patents = [f"U.S. Pat. No. 5,00{index},11{number}" for index in range(3)]
        spans = [(citation, "Citation"), (short_form, "Citation")]
        spans += [(patent, "PatentCitation") for patent in patents]
        return f"{text}\nThe yield was low ({short_form}). See {'. See '.join(patents)}.\n", spans

    for number in range(6):
        write_published(root / f"{number}.txt", *make_patent_with_short_form(number), done=True, layers=LAYERS)
    new_text, _ = make_patent_with_short_form(8)
    before = write_file(root / "before.txt", new_text)
    annotate(collection)
    result = run_citation_round(collection)
    assert result.decision is Decision.PROMOTED
    assert result.gain.value == 0
    assert "100%" in result.reason
    after = write_file(root / "after.txt", new_text)
    annotate(collection)
    assert list_span_texts(after) == list_span_texts(before)
    assert "SameWork" in str(read_ann_file(before))
    assert "SameWork" not in str(read_ann_file(after))


def test_the_current_model_is_recalibrated_when_its_high_precision_changes(root, collection):
    def finish_without_one_citation(number):
        text, citations = make_patent(number)
        del citations[number % len(citations)]
        spans = [(citation, "Citation") for citation in citations]
        write_published(root / f"{number}.txt", text, spans, done=True, layers=LAYERS)

    def predict_confidences():
        suggestions = Models(collection.rounds.serving().models).suggest(NEW_TEXT, frozenset(LAYERS)).spans
        assert [suggestion.span.extract_text(NEW_TEXT) for suggestion in suggestions] == NEW_CITATIONS
        return {suggestion.confidence for suggestion in suggestions}

    for number in range(6):
        finish_without_one_citation(number)
    assert predict_confidences() == {"High"}
    result = run_citation_round(collection)
    assert result.decision is Decision.RECALIBRATED
    assert "83%" in result.reason
    assert "Medium" in predict_confidences()
    (status,) = list_statuses(collection)
    assert status.model_round == 1
    assert Decision.RECALIBRATED in status.last_decision

    finish_without_one_citation(6)
    result = run_citation_round(collection)
    assert result.decision is Decision.NOT_PROMOTED
    assert result.validation_count == 7
    assert collection.rounds.serving().round == 1

    # The model gets every citation in these documents right.
    finish_patents(root, range(7, 14), brackets=False)
    for number in range(7):
        (root / f"{number}.txt").unlink()
    assert run_citation_round(collection).decision is Decision.RECALIBRATED
    assert predict_confidences() == {"High"}


def test_two_outlier_documents_do_not_replace_a_model_trained_on_many(root, collection):
    finish_patents(root, range(12))
    assert retrain(collection).round.promoted
    for number in (12, 13):
        text, citations = make_patent(number)
        spans = [(f"({citation})", "Citation") for citation in citations[2:]]
        write_published(root / f"{number}.txt", text, spans, done=True, layers=LAYERS)
    result = run_citation_round(collection)
    assert result.decision is Decision.NOT_PROMOTED
    assert result.validation_count == 14


def test_renaming_a_document_does_not_start_a_round(trained_collection, root):
    for suffix in (".txt", ".ann"):
        (root / f"done-1{suffix}").rename(root / f"renamed{suffix}")
    result = retrain(trained_collection)
    assert result.round is None
    assert result.skipped == {"citations": RoundSkipReason.NO_NEW_DATA}


def test_rounds_are_scored_on_one_test_split_with_blind_documents_separate(first_round):
    root = first_round.root
    listing = json.loads(run_program("rounds", "--collection", root, "--json").stdout)
    pretrained_scores, trained_scores = (
        {score["basis"]: score for score in entry["test_scores"]} for entry in listing["rounds"]
    )
    assert listing["serving"] == 1
    assert set(trained_scores) == {"accuracy", "agreement with suggestions"}
    for basis, score in trained_scores.items():
        assert score["documents"] == pretrained_scores[basis]["documents"] == 1
        assert score["score"]["value"] > pretrained_scores[basis]["score"]["value"]
        # One source is too few for a confidence interval.
        assert (score["score"]["low"], score["score"]["high"]) == (0, 1)
    documents = RoundStore(root / ".assist" / "rounds").read_documents(1).documents
    assert len(documents) == 5
    assert {document.name for document in documents if document.is_test} == {"done-8.txt", "done-18.txt"}
    assert "1 (in use)" in run_program("rounds", "--collection", root).stdout


def test_the_same_inputs_give_the_same_model_in_another_process(trained_collection):
    expected_digests = trained_collection.rounds.read_record(1).file_digests
    assert expected_digests
    shutil.rmtree(trained_collection.rounds.directory)
    assert retrain(trained_collection).round.file_digests == expected_digests


def test_too_few_finished_documents_skip_the_round_and_report_the_missing_count(root, collection):
    finish_patents(root, [1])
    for number in (2, 3):
        path = write_published(root / "x" / f"{number}.txt", make_patent(number)[0], [])
        write_file(path.with_suffix(".ann"), str(read_ann_file(path)) + "T1\tMention 0 7\tEXAMPLE\n")
    write_published(root / "x" / "unread.txt", NEW_TEXT, [])
    result = retrain(collection)
    assert result.round is None
    assert result.skipped == {"citations": RoundSkipReason.INSUFFICIENT_DATA}
    assert result.edited_unfinished == 2
    assert "2 more" in result.summary
    assert "2 edited" in result.summary
    assert "2 edited" in run_program("doctor", "--collection", root).stdout

    process = run_program("finish", "x", "nowhere", "--collection", root)
    assert process.returncode == 1
    assert process.stdout == "finished x/2.txt\nfinished x/3.txt\n"
    process = run_program("finish", root / "x" / "unread.ann", "x/2", "--collection", root)
    assert process.stdout == "finished x/unread.txt\n"
    assert len(GoldReader(collection).read_corpus().distinct_records) == 4


def test_only_the_annotated_layers_of_valid_finished_documents_are_gold(root, collection):
    write_file(root / "gold" / "assist.toml", 'finished = true\n[types]\nCitation = "Ref"')
    for name, content in {
        "cites": "T1\tRef 0 4\tText\nT2\tCitation 5 6\tc\n",
        "none": "T1\tNote 0 4\tText\n",
        "empty": "",
    }.items():
        write_file(root / "gold" / f"{name}.txt", f"Text {name}.")
        write_file(root / "gold" / f"{name}.ann", content)
    spans = [("We", "Mention")]
    write_published(root / "assisted.txt", "We cite.", spans, done=True, layers=[Layer.PATENT_CITATIONS])
    write_published(root / "unfinished.txt", "We are not done.", spans)
    write_published(root / "changed.txt", "Before.", [], done=True)
    write_file(root / "changed.txt", "After.")
    write_file(root / "broken.txt", "Broken.")
    write_file(root / "broken.ann", "T1\tDone 0 7\tBroken.\nx")
    documents = [record.document for record in GoldReader(collection).read_corpus().distinct_records]
    assert {document.name: (document.layers, len(document.annotations.spans)) for document in documents} == {
        "gold/cites.txt": ({Layer.CITATIONS, Layer.ENTITIES}, 2),
        "gold/none.txt": ({Layer.CITATIONS, Layer.ENTITIES}, 1),
        "assisted.txt": ({Layer.PATENT_CITATIONS}, 0),
    }
    result = run_program("retrain", "--collection", root, "--json")
    assert result.returncode == 3
    reasons = json.loads(result.stdout)["faulty"]
    assert set(reasons) == {"changed.txt", "broken.txt"}
    assert "text changed" in reasons["changed.txt"]
    assert "broken.ann: line 2" in reasons["broken.txt"]
    for name, reason in reasons.items():
        assert f"{name}: {reason}" in result.stderr


def test_a_damaged_model_is_reported_and_the_last_intact_round_is_used(trained_collection, root):
    assert trained_collection.rounds.serving().round == 1
    weights_path = trained_collection.rounds.get_path(1) / "models" / "citations" / "weights.npz"
    weights_path.write_bytes(weights_path.read_bytes()[:100])
    assert annotate_new_document(trained_collection, "a.txt") == (0, NEW_CITATIONS)
    (error,) = trained_collection.rounds.serving().errors
    assert "Round 1" in error
    doctor = run_program("doctor", "--collection", root)
    assert doctor.returncode == 1
    assert error in doctor.stdout
    assert retrain(trained_collection).serving == 2


def test_pruning_deletes_old_weights_but_not_records(trained_collection, monkeypatch):
    monkeypatch.setattr(store, "RETAINED_ROUND_COUNT", 1)
    rounds = trained_collection.rounds
    for number in (2, 3, 4):
        directory = shutil.copytree(rounds.get_path(1), rounds.get_path(number))
        save_record(directory / "round.json", replace(rounds.read_record(1), number=number))
    rounds.use(1)
    rounds.prune()
    assert [number for number in (1, 2, 3, 4) if (rounds.get_path(number) / "models").exists()] == [1, 3, 4]
    assert rounds.read_record(2).promoted


def test_an_unreadable_record_is_reported_and_other_rounds_remain_usable(trained_collection, root):
    rounds = trained_collection.rounds
    record_path = shutil.copytree(rounds.get_path(1), rounds.get_path(2)) / "round.json"
    write_file(record_path, record_path.read_text().replace('"judged_on"', '"renamed"'))
    assert [record.number for record in rounds.read_records()] == [1]
    assert rounds.serving().round == 1
    for command in ("rounds", "retrain", "doctor"):
        result = run_program(command, "--collection", root)
        assert "judged_on" in result.stdout + result.stderr


def test_two_rounds_never_run_at_once(collection):
    with record_attempt(collection), pytest.raises(RoundRunningError):
        retrain(collection)


def test_a_killed_round_leaves_the_old_model_and_no_lock(root, collection):
    def has_reached(stage):
        attempt = read_last_attempt(collection)
        return attempt and attempt.running and stage in attempt.message

    finish_patents(root, range(4))
    rng = random.Random(0)
    for stage in ("", "checking", "learning"):
        command = [*PROGRAM, "retrain", "--collection", root]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            wait_until(partial(has_reached, stage))
            time.sleep(rng.uniform(0, 0.02))
            process.send_signal(signal.SIGKILL)
        assert collection.rounds.serving().round == 0
        assert read_last_attempt(collection).failed
    assert read_last_attempt(collection).message in run_program("doctor", "--collection", root).stdout
    assert retrain(collection).serving == 1


def test_a_round_that_cannot_write_its_model_fails_without_a_traceback_or_files(root, collection):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (800_000, 800_000))

    finish_patents(root, range(3))
    command = [*PROGRAM, "retrain", "--collection", root]
    result = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert collection.rounds.list_numbers() == []
    assert list(collection.rounds.directory.iterdir()) == []


def test_a_missed_nightly_round_runs_at_startup_and_takes_effect_without_a_restart(root):
    finish_patents(root, range(3))
    schedule_state = {"format": 1, "last": str(datetime.now() - timedelta(days=2))}
    write_file(root / ".assist" / "schedule.json", json.dumps(schedule_state))
    with Sidecar(root) as sidecar:

        def is_round_promoted():
            status = requests.get(f"{sidecar.url}/assist/api/rounds").json()
            return status["serving"] == 1 and not status["attempt"]["running"]

        wait_until(is_round_promoted)
        path = write_file(root / "new.txt", NEW_TEXT)
        assert wait_until(lambda: read_text_provenance(path)).round == 1


def test_a_failed_round_shows_on_the_dashboard(root):
    finish_patents(root, range(4))
    write_file(root / "assist.toml", CITATIONS_ONLY + 'gazetteers = "nowhere"')
    with Sidecar(root) as sidecar:
        requests.post(f"{sidecar.url}/assist/rounds/start")
        health_url = f"{sidecar.url}/assist/api/health"
        wait_until(lambda: requests.get(health_url).json()["failing"] == ["citation model", "rounds"])
        assert "round failed" in requests.get(f"{sidecar.url}/assist/").text
    with Collection(root) as collection:
        attempt = read_last_attempt(collection)
    assert attempt.failed
    assert "nowhere" in attempt.message
