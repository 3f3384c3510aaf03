"""Training the entity suggester, with the real encoder and without it."""

import random
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from brat_assist.entities import neural_tagger
from brat_assist.entities.decoding import decode_spans
from brat_assist.entities.suggester import EntitySuggester
from brat_assist.errors import AssistError
from brat_assist.ml.cache import ArrayCache
from brat_assist.pipeline.registry import ENTITY_SPEC
from brat_assist.resources import Resources
from brat_assist.standoff.document import Span
from brat_assist.standoff.schema import OverlapKind
from recipes import GERMAN, NESTED, make_recipe_gold, parse_recipe

LAYERS = ENTITY_SPEC.layers


@pytest.fixture(scope="module")
def trained():
    return EntitySuggester.train([make_recipe_gold(number) for number in range(4)], Resources())


def suggest_spans(suggester, text):
    return list(suggester.suggest(text, LAYERS).annotations.spans)


def test_unseen_words_are_recognized(trained):
    text, spans = parse_recipe(
        "About [12 g]Q of [potassium bromide]M was then [filtered]O. The [methanol]M was [boiled]O."
    )
    assert suggest_spans(trained, text) == spans
    assert trained.rank_types(text, replace(spans[1], type=""))[0] == "Material"


def test_a_saved_model_suggests_the_same_and_a_damaged_one_is_refused(trained, tmp_path):
    trained.save(tmp_path)
    text = make_recipe_gold(9).text
    assert EntitySuggester.load(tmp_path, Resources()).suggest(text, LAYERS) == trained.suggest(text, LAYERS)
    plain = EntitySuggester.load(tmp_path, Resources(encoder=tmp_path / "nowhere"))
    assert str(tmp_path / "nowhere") in plain.notices[0]
    assert suggest_spans(plain, text) == list(make_recipe_gold(9).annotations.spans)
    (tmp_path / "weights.npz").write_bytes(b"PK")
    with pytest.raises(AssistError, match=r"weights\.npz"):
        EntitySuggester.load(tmp_path, Resources())


def test_another_language_needs_no_encoder(tmp_path):
    suggester = EntitySuggester.train(
        [make_recipe_gold(number, GERMAN) for number in range(8)], Resources(encoder=tmp_path)
    )
    assert suggester.notices == ()
    assert suggest_spans(suggester, make_recipe_gold(20, GERMAN).text) == list(
        make_recipe_gold(20, GERMAN).annotations.spans
    )


@pytest.mark.parametrize("has_encoder", [True, False])
def test_nested_spans_and_a_type_that_only_some_documents_have_are_learned(has_encoder, tmp_path):
    documents = [make_recipe_gold(number, NESTED, without=["Equipment"] if number < 9 else []) for number in range(12)]
    suggester = EntitySuggester.train(documents, Resources(encoder=None if has_encoder else tmp_path))
    # Document 0 was not annotated for Equipment, which must not count as evidence against that type.
    assert suggest_spans(suggester, make_recipe_gold(0, NESTED).text) == list(
        make_recipe_gold(0, NESTED).annotations.spans
    )


def test_neither_the_order_of_documents_nor_the_cache_changes_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(neural_tagger, "_SCHEDULE", replace(neural_tagger._SCHEDULE, max_steps=25))
    documents, cache_directory = [make_recipe_gold(number) for number in range(3)], tmp_path / "cache"
    uncached = EntitySuggester.train(documents, Resources())
    cached = EntitySuggester.train(documents[::-1], Resources(cache=cache_directory))
    np.testing.assert_equal(cached.model.neural_tagger.network, uncached.model.neural_tagger.network)

    entries = list(cache_directory.iterdir())
    assert len(entries) == 3
    for path in entries:
        path.write_bytes(b"truncated")
    expected = uncached.suggest(documents[0].text, LAYERS)
    assert expected.spans
    assert cached.suggest(documents[0].text, LAYERS) == expected
    ArrayCache(cache_directory).prune(sum(path.stat().st_size for path in entries) - 1)
    assert len(list(cache_directory.iterdir())) == 2


@pytest.mark.parametrize("text", ["", "."])
def test_a_text_without_words_gets_no_spans(trained, text):
    assert suggest_spans(trained, text) == []


@pytest.mark.parametrize(
    "prefix", ["😀 " * 700, "C6H12O6" * 400, "水 ethanol\n\n" * 90], ids=["emoji", "one token", "short lines"]
)
def test_spans_after_unusual_text_have_the_correct_offsets(trained, prefix):
    text, expected = parse_recipe(f"{prefix.strip()}\n\nThe [urea]M was [dried]O in a [crucible]E.")
    spans = suggest_spans(trained, text)
    assert spans[-3:] == expected
    assert all(0 <= span.start < span.end <= len(text) for span in spans)


def test_training_on_no_documents_gives_a_model_that_suggests_nothing():
    empty = EntitySuggester.train([], Resources())
    assert suggest_spans(empty, "The urea was dried.") == []
    assert empty.rank_types("The urea was dried.", Span(4, 8, "")) == []


def test_an_empty_model_from_an_older_version_loads(tmp_path):
    (tmp_path / "model.json").write_text('{"format": 1, "types": []}')
    assert EntitySuggester.load(tmp_path, Resources()) == EntitySuggester.train([], Resources())


def test_every_chunk_of_a_long_text_is_tagged(trained):
    text, spans = parse_recipe("The [urea]M was [dried]O in a [crucible]E. " * 85)  # three chunks
    assert suggest_spans(trained, text.strip()) == spans


@pytest.mark.parametrize("seed", range(20))
def test_selected_spans_overlap_only_in_the_given_patterns(seed):
    rng = random.Random(seed)
    starts = [rng.randrange(30) for _ in range(40)]
    probabilities = {Span(start, start + rng.randint(1, 6), rng.choice("AB")): rng.random() for start in starts}
    suggestions = decode_spans("abcdefghijklmnopqrstuvwxyz0123456789", probabilities, {("A", "B", OverlapKind.CONTAIN)})
    assert suggestions
    for first, second in combinations((suggestion.span for suggestion in suggestions), 2):
        outer, inner = sorted((first, second), key=lambda span: span.type)
        assert not first.overlaps(second) or (outer.type < inner.type and outer.contains(inner))
    for suggestion in suggestions:
        has_same_range = [
            (other.start, other.end) == (suggestion.span.start, suggestion.span.end)
            for other in suggestion.alternatives
        ]
        assert has_same_range == [other.type != suggestion.span.type for other in suggestion.alternatives]
