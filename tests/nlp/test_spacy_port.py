"""Our tagger and parser against spaCy's own output, which `benchmarks/coreference_spacy_reference.py` stores."""

import json
from pathlib import Path

import pytest

from brat_assist.nlp.parser import NO_TOKEN, get_parser
from brat_assist.nlp.sentences import split_sentences

LINES = Path(__file__).with_name("spacy_reference.jsonl").read_text("utf-8").splitlines()
SPACY = {record["text"]: record for record in map(json.loads, LINES)}
BRITISH = "We sort wet sand by its colour."
CROSSING = "What did the committee decide to do about the bridge?"


def find_differences(text):
    """Return, for each output that differs from spaCy's, the tokens at which it differs."""
    parse, expected = get_parser().parse(next(split_sentences(text))), SPACY[text]
    actual = {
        # Our weights are stored in half precision.
        "first_dimension": [pytest.approx(value, abs=0.01) for value in parse.vectors[:, 0].tolist()],
        "tags": parse.tags,
        "heads": [index if parent == NO_TOKEN else parent for index, parent in enumerate(parse.parents)],
        "relations": parse.relations,
    }
    words = [token.text for token in parse.sentence.tokens]
    return {
        name: [word for word, one, other in zip(words, values, expected[name], strict=True) if one != other]
        for name, values in actual.items()
        if values != expected[name]
    }


@pytest.mark.parametrize("text", sorted(SPACY.keys() - {BRITISH, CROSSING}))
def test_vectors_tags_and_tree_match_spacy(text):
    assert find_differences(text) == {}


def test_a_british_spelling_differs_from_spacy_only_in_its_vector():
    assert list(find_differences(BRITISH)) == ["first_dimension"]


def test_a_crossing_arc_is_not_deprojectivized():
    assert find_differences(CROSSING) == {"heads": ["What"]}
