"""The guards against data leakage and inflated scores."""

import itertools
import json
import shutil

import pytest

from brat_assist import AssistError, evaluate
from brat_assist.citations.suggester import CitationSuggester
from brat_assist.collection.annotate import annotate
from brat_assist.collection.database.predictions import delete_predictions
from brat_assist.collection.folder import Collection
from brat_assist.collection.gold import GoldReader
from brat_assist.collection.importing import import_files
from brat_assist.collection.rounds.records import Decision
from brat_assist.learning.history import history
from brat_assist.learning.label_errors import list_suspected_errors
from brat_assist.learning.prediction_errors import find_prediction_errors
from brat_assist.learning.retraining import retrain
from brat_assist.pipeline.registry import CITATION_SPEC, SUGGESTERS
from brat_assist.reports.export import export
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.gold import LabelOrigin, read_gold
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.provenance import SkipReason
from brat_assist.standoff.split import compute_source_digest, is_test_source, write_training_sources
from harness import PATENT, run_program, write_file, write_published
from patents import LAYERS, finish_patents, make_patent


def is_test_text(text):
    return is_test_source(compute_source_digest(text))


# Arguments of `make_patent`, by split. A round needs three documents.
TEST_NUMBERS = [number for number in range(30) if is_test_text(make_patent(number)[0])][:2]
TRAINING_NUMBERS = [number for number in range(30) if not is_test_text(make_patent(number)[0])][:3]
BLIND = {"layers": [], "skipped_layers": ((Layer.CITATIONS, SkipReason.BLIND),)}


def compute_scores_by_basis(collection, round_number=0):
    return {score.basis: score for score in history(collection, rescore=True)[round_number].test_scores}


def read_origins(collection):
    records = GoldReader(collection).read_corpus().distinct_records
    return {record.document.name: record.origin for record in records}


def list_documents_with_errors(collection):
    return {example.document for example in find_prediction_errors(collection, CITATION_SPEC, 0).examples}


def test_a_test_document_that_fails_screening_is_scored_but_not_trained_on_or_shown(root, collection, monkeypatch):
    finish_patents(root, TRAINING_NUMBERS[:2], brackets=False)
    finish_patents(root, TEST_NUMBERS[:1], brackets=False, **BLIND)
    write_published(root / "test.txt", make_patent(TEST_NUMBERS[1])[0], [], done=True, **BLIND)
    write_published(root / "training.txt", make_patent(TRAINING_NUMBERS[2])[0], [], done=True, **BLIND)
    trained_names, list_strategies = set(), CitationSuggester.list_strategies

    def record_documents(model, documents):
        trained_names.update(document.name for document in documents)
        return list_strategies(model, documents)

    monkeypatch.setattr(CitationSuggester, "list_strategies", record_documents)
    accuracy = compute_scores_by_basis(collection)["accuracy"]
    result = retrain(collection)

    assert accuracy.score.value < 0.7
    assert compute_scores_by_basis(collection)["accuracy"] == accuracy
    assert result.round.results["citations"].validation_count == 4
    assert trained_names == {f"done-{number}.txt" for number in (*TRAINING_NUMBERS[:2], TEST_NUMBERS[0])}
    assert set(result.left_out) == {"training.txt"}
    assert {error.document for error in list_suspected_errors(collection)} == {"training.txt"}
    assert find_prediction_errors(collection, CITATION_SPEC, 0).test_counts["Citation", "spurious"] >= 6
    assert "test.txt" not in list_documents_with_errors(collection)


def test_a_round_without_test_documents_reports_its_validation_score(root, collection):
    finish_patents(root, TRAINING_NUMBERS)
    result = retrain(collection).round.results["citations"]
    assert result.validation_count == len(TRAINING_NUMBERS)
    assert f"{result.candidate_score.value:.3f}" in run_program("rounds", "--collection", root).stdout
    examples = find_prediction_errors(collection, CITATION_SPEC, 1, 0).examples
    assert {example.category for example in examples} == {"fixed: wrong boundaries"}
    finish_patents(root, TEST_NUMBERS)
    assert compute_scores_by_basis(collection, 1)["agreement with suggestions"].selection_count == 0


def test_a_promoted_model_is_scored_on_its_training_documents_by_out_of_fold_predictions(root, collection):
    finish_patents(root, [0], brackets=False)
    finish_patents(root, [1, 2, 3])
    first = retrain(collection).round.results["citations"]
    assert first.decision is Decision.PROMOTED
    assert first.validation_count == 4

    for suffix in (".txt", ".ann"):
        (root / f"done-1{suffix}").rename(root / f"renamed{suffix}")
    write_published(root / "plain.txt", "Nothing is cited here.", [], done=True, layers=LAYERS)
    delete_predictions(collection.ledger, 1)
    second = retrain(collection).round.results["citations"]
    assert second.validation_count == 5
    assert second.previous_score.value == first.candidate_score.value


@pytest.mark.parametrize("command", [["evaluate"], ["train", "--out", "unused"]], ids=["evaluate", "train"])
def test_unreviewed_suggestions_are_not_gold(root, collection, command):
    write_file(root / "a.txt", PATENT)
    annotate(collection)
    write_file(root / "listed.txt", "brat made its file.")
    write_file(root / "listed.ann", "")
    with pytest.raises(AssistError) as raised:
        read_gold(root)
    result = run_program(*command, root)
    assert result.returncode == 1
    assert str(raised.value) in result.stderr


def test_rounds_and_evaluate_give_the_same_score(root, collection):
    texts = (
        f"See Varga et al. ({year}) Nature 88:211. It was known (Varga et al., {year})." for year in range(1950, 2000)
    )
    text = next(filter(is_test_text, texts))
    write_published(root / "a.txt", text, [(text[4:37], "Citation")], done=True, **BLIND)
    assert json.loads(run_program("evaluate", root, "--json").stdout)["spans"]["Citation"]["f1"] == 1
    assert compute_scores_by_basis(collection)["accuracy"].score.value == 1


@pytest.mark.parametrize("with_manifest", [True, False])
def test_an_export_that_is_opened_as_a_collection_keeps_its_label_origins(root, collection, tmp_path, with_manifest):
    assisted_number, blind_number = TEST_NUMBERS
    finish_patents(root, [assisted_number])
    finish_patents(root, [blind_number], **BLIND)
    output_directory = tmp_path / "out"
    export(collection, "brat", output_directory)
    write_file(output_directory / "assist.toml", "finished = true")
    if not with_manifest:
        (output_directory / "manifest.json").unlink()
    with Collection(output_directory) as exported:
        assert read_origins(exported) == {
            f"test/done-{assisted_number}.txt": LabelOrigin.ASSISTED,
            f"test/done-{blind_number}.txt": LabelOrigin.BLIND if with_manifest else LabelOrigin.EXTERNAL,
        }


def test_exported_suggestions_are_not_gold(root, collection, tmp_path):
    finish_patents(root, TRAINING_NUMBERS[:1])
    write_file(root / "a.txt", PATENT)
    annotate(collection)
    export(collection, "brat", tmp_path / "out", suggestions=True)
    gold = read_gold(tmp_path / "out")
    assert len(gold.documents) == 1
    assert gold.unfinished_count == 1


def test_exported_suggestions_become_gold_when_they_are_finished(root, collection, tmp_path):
    write_file(root / "a.txt", PATENT)
    annotate(collection)
    output_directory = tmp_path / "out"
    export(collection, "brat", output_directory, suggestions=True)
    write_file(output_directory / "assist.toml", "finished = true")
    (ann_path,) = output_directory.glob("suggested-*/a.ann")
    with Collection(output_directory) as exported:
        assert read_origins(exported) == {}
        write_file(ann_path, ann_path.read_text() + "T9\tDone 0 1\t\nE9\tDone:T9\n")
        assert list(read_origins(exported).values()) == [LabelOrigin.ASSISTED]


def test_evaluate_warns_about_documents_that_the_model_was_trained_on(root, collection, tmp_path):
    assert sum(len(spec.read_training_sources(PRETRAINED_MODELS)) for spec in SUGGESTERS) > 350
    finish_patents(root, TEST_NUMBERS, **BLIND)
    model_directory = shutil.copytree(PRETRAINED_MODELS / "citations", tmp_path / "models" / "citations")
    crlf_text = make_patent(TEST_NUMBERS[0])[0].replace("\n", "\r\n")
    write_training_sources(model_directory, [compute_source_digest(crlf_text)])
    result = run_program("evaluate", root, "--models", model_directory.parent, "--json")
    assert json.loads(result.stdout)["origins"] == {"seen by the starter": 1, "blind": 1}
    assert "accuracy" in result.stderr


def test_an_external_copy_of_an_assisted_document_counts_as_assisted(root, collection):
    text, (citation,) = make_patent(TEST_NUMBERS[0], citation_count=1)
    write_published(root / "a.txt", text, [(citation, "Citation")], done=True, layers=[Layer.CITATIONS])
    crlf_text = text.replace("\n", "\r\n")
    start = crlf_text.index(citation)
    write_file(root / "gold" / "a.txt", crlf_text)
    write_file(root / "gold" / "a.ann", f"T1\tCitation {start} {start + len(citation)}\t{citation}\n")
    write_file(root / "gold" / "assist.toml", "finished = true")
    assert list(read_origins(collection).values()) == [LabelOrigin.ASSISTED]


def import_patent(collection, tmp_path, patent_id, abstract, *, is_test):
    """Import a patent whose claims put it in the given split. Return its abstract's path and its source digest."""
    all_claims = (f"{patent_id} {number}." for number in itertools.count())
    claims = next(claims for claims in all_claims if is_test_text(abstract + claims) is is_test)
    record = json.dumps({"id": patent_id, "abstract": abstract, "claims": claims})
    import_files(collection, [write_file(tmp_path / "in.jsonl", record + "\n")])
    (path,) = collection.root.glob(f"imported/*/{patent_id}-abstract*.txt")
    return path, compute_source_digest(abstract + claims)


def test_a_trained_abstract_that_a_later_test_source_shares_is_neither_scored_nor_shown(root, collection, tmp_path):
    text, citations = make_patent(1000)
    spans = [(f"({citation})", "Citation") for citation in citations]

    def import_and_finish(patent_id, is_test):
        path, _ = import_patent(collection, tmp_path, patent_id, text, is_test=is_test)
        write_published(path, path.read_text(), spans, done=True, layers=LAYERS)
        return str(path.relative_to(root))

    finish_patents(root, TRAINING_NUMBERS[:2])
    name = import_and_finish("A1", is_test=False)
    retrain(collection)
    assert name in list_documents_with_errors(collection)
    import_and_finish("B2", is_test=True)
    assert compute_scores_by_basis(collection, 1) == {}
    assert name not in list_documents_with_errors(collection)


def test_evaluate_and_rounds_find_the_same_source_for_a_part(root, collection, tmp_path):
    text, citations = make_patent(1000)
    path, source_digest = import_patent(collection, tmp_path, "A1", text, is_test=True)
    write_published(path, path.read_text(), [(citations[0], "Citation")], done=True, **BLIND)
    model_directory = tmp_path / "models" / "citations"
    model_directory.mkdir(parents=True)
    write_training_sources(model_directory, [source_digest])
    training_sources = CITATION_SPEC.read_training_sources(model_directory.parent)
    for gold in (read_gold(root), GoldReader(collection).read_corpus()):
        (record,) = gold.distinct_records
        assert record.source_digest == source_digest
        assert record.get_origin(training_sources) == LabelOrigin.PRETRAINING_DATA


def test_a_rounds_model_records_its_own_and_the_pretrained_models_training_sources(root, collection):
    finish_patents(root, TRAINING_NUMBERS, **BLIND)
    assert retrain(collection).serving == 1
    models = collection.rounds.serving().models
    assert evaluate(root, models=models).origin_counts == {LabelOrigin.PRETRAINING_DATA: 3}
    pretraining_sources = CITATION_SPEC.read_training_sources(PRETRAINED_MODELS)
    assert CITATION_SPEC.read_training_sources(models) > pretraining_sources


def test_only_a_suggesters_own_training_data_makes_its_score_a_training_set_score(root, collection, tmp_path):
    finish_patents(root, TRAINING_NUMBERS, **BLIND)
    sources = [compute_source_digest(make_patent(number)[0]) for number in TRAINING_NUMBERS]
    write_training_sources(write_file(tmp_path / "models" / "coreference" / "model.json", "").parent, sources)
    assert evaluate(root, models=tmp_path / "models").origin_counts == {LabelOrigin.BLIND: 3}
    result = retrain(collection, pretrained_models=tmp_path / "models").round.results["citations"]
    assert result.score_basis == "accuracy"


def test_train_names_both_copies_that_differ_between_its_directories(tmp_path):
    finish_patents(tmp_path / "one", [0])
    finish_patents(tmp_path / "two", [0], brackets=False)
    result = run_program("train", tmp_path / "one", tmp_path / "two", "--out", tmp_path / "models")
    assert result.returncode == 1
    assert sum("done-0" in line for line in result.stderr.splitlines()) == 2
    assert not (tmp_path / "models").exists()
