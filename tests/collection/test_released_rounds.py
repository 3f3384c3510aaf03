"""A collection in which commit 84462ca promoted a model for each suggester keeps its history and its suggestions.

`expected.json` holds what that commit printed for `rounds --json`, and suggested for three texts. To keep the archive
small, it lacks the weights of the holdout models.
"""

import json
import tarfile
from pathlib import Path

import msgspec
import pytest

from brat_assist import Collection, retrain, suggest_all
from brat_assist.collection.gold import GoldReader
from brat_assist.collection.rounds.attempts import read_last_attempt
from brat_assist.collection.rounds.fold_predictions import FoldPredictions
from brat_assist.learning.history import history
from brat_assist.learning.retraining import RoundSkipReason
from brat_assist.pipeline.registry import CITATION_SPEC, COREFERENCE_SPEC, SUGGESTERS


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    root = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parents[1] / "released" / "collection-3.tar.xz") as archive:
        archive.extractall(root, filter="data")
    with Collection(root) as collection:
        yield collection


@pytest.fixture(scope="module")
def expected(released):
    return json.loads((released.root / "expected.json").read_text())


def test_the_history_loads_with_every_key(released, expected):
    entries = json.loads(msgspec.json.encode(history(released, rescore=False)))
    del entries[1]["record"]["files"]
    assert entries == expected["rounds"]["rounds"]
    assert entries[1]["record"]["origins"] == {"citations": 1, "coreference": 1, "entities": 1}
    assert released.rounds.serving().round == 1
    assert released.rounds.find_record_errors() == []
    assert not read_last_attempt(released).failed


def test_the_promoted_models_give_the_same_suggestions(released, expected):
    cases = expected["suggestions"]
    responses = suggest_all([case["text"] for case in cases], models=released.rounds.serving().models)
    for case, response in zip(cases, responses, strict=True):
        spans, chains = response.suggestions.spans, response.suggestions.chains
        assert [[item.span.start, item.span.end, item.span.type] for item in spans] == [
            row[:3] for row in case["spans"]
        ]
        # The encoder's integer arithmetic differs between processors.
        assert [item.probability for item in spans] == pytest.approx([row[3] for row in case["spans"]], abs=0.05)
        assert [[[span.start, span.end] for span in chain.spans] for chain in chains] == case["chains"]
    assert {row[2] for case in cases for row in case["spans"]} >= {"Citation", "Mention", "Material"}


def test_the_stored_digests_still_match_the_gold(released):
    records = GoldReader(released).read_corpus().distinct_records
    assert {record.gold_digest for record in records} == {
        item.gold_key for item in released.rounds.read_documents(1).documents
    }
    for spec in SUGGESTERS:
        documents = [
            record.document for record in records if record.document.layers & spec.layers and not record.is_test
        ]
        folds = FoldPredictions(released.rounds.get_path(1), spec.name)
        assert len(folds.load_suggestions(documents, released.resources)) == len(documents) > 0
    result = retrain(released, specs=[CITATION_SPEC, COREFERENCE_SPEC])
    assert result.skipped == dict.fromkeys(["citations", "coreference"], RoundSkipReason.NO_NEW_DATA)
