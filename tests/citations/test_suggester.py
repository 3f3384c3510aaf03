"""The suggester's contract."""

import json
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, pairwise

import pytest

from brat_assist.citations.suggester import CitationSuggester
from brat_assist.citations.training.synthetic import synthesize_documents
from brat_assist.errors import AssistError
from brat_assist.pipeline.cleaning import clean_text
from brat_assist.pipeline.registry import CITATION_SPEC
from brat_assist.resources import Resources
from brat_assist.shipped import PRETRAINED_MODELS

TEXT = (
    "The gene (Okafor et al., Gene 12:34-40 (1990)) is used in U.S. Pat. No. 5,123,796. "
    "The '796 patent follows Okafor et al., supra."
)
LAYER_SETS = [frozenset(layers) for count in range(4) for layers in combinations(sorted(CITATION_SPEC.layers), count)]


@pytest.mark.parametrize("layers", LAYER_SETS, ids=lambda layers: "+".join(sorted(layers)))
def test_suggests_only_the_requested_layers(pretrained, layers):
    annotations = pretrained.suggest(TEXT, layers).annotations
    requested_types = {type for layer in layers for type in layer.types}
    assert annotations.types == (set() if requested_types == {"SameWork"} else requested_types)
    assert {span for chain in annotations.chains for span in chain.spans} <= set(annotations.spans)


@pytest.mark.parametrize("seed", range(15))
def test_suggestions_are_well_formed_on_scrambled_text(pretrained, seed):
    rng = random.Random(seed)
    words = f"{synthesize_documents([], [], 1, seed)[0].text} {TEXT} ibid. 😀 \x00 中文".split(" ")
    for _ in range(40 * seed):
        words.insert(rng.randrange(len(words)), rng.choice(words)[: rng.randint(1, 9)])
    text = clean_text(" ".join(words)).text
    suggestions = pretrained.suggest(text, CITATION_SPEC.layers)
    assert suggestions.spans
    assert not any(one.overlaps(other) for one, other in pairwise(suggestions.annotations.spans))
    for suggestion in suggestions.spans:
        assert 0 < suggestion.probability <= 1
        assert len({suggestion.span, *suggestion.alternatives}) == 1 + len(suggestion.alternatives)
        for span in (suggestion.span, *suggestion.alternatives):
            assert text[span.start : span.end] == text[span.start : span.end].strip() != ""
            assert span.overlaps(suggestion.span)
    chained = [span for chain in suggestions.chains for span in chain.spans]
    assert len(chained) == len(set(chained))


@pytest.mark.parametrize("text", ["", "a", "1999", ".", "et al", "😀 2001", "(" * 5000 + " 1999", "1" * 100_000])
def test_degenerate_texts_have_no_citation(pretrained, text):
    assert pretrained.suggest(text, CITATION_SPEC.layers).spans == ()


def test_a_list_longer_than_any_window_is_found_whole(pretrained):
    entries = [f"Okafor et al., Gene {n}:{n + 3}-{n + 9} ({1950 + n % 60})" for n in range(1, 2800)]
    text = f"See {'; '.join(entries)}."
    assert len(text) > 100_000  # several windows, and more than one passage
    spans = pretrained.suggest(text, CITATION_SPEC.layers).annotations.spans
    assert [text[span.start : span.end] for span in spans] == entries


def test_uncertain_boundaries_have_alternatives(pretrained):
    text = "See Lind, Kelp Farming, Fjord Press, Bergen (1994), Tables and Charts, for the method."
    (suggestion,) = pretrained.suggest(text, CITATION_SPEC.layers).spans
    assert suggestion.alternatives
    assert suggestion.probability < pretrained.suggest(TEXT, CITATION_SPEC.layers).spans[0].probability


def test_the_full_stop_that_ends_an_entry_is_an_alternative(pretrained):
    text = "Okafor et al., Gene 12:34-40, 1990."
    (suggestion,) = pretrained.suggest(text, CITATION_SPEC.layers).spans
    assert suggestion.span.end == len(text) - 1
    assert (0, len(text)) in [(span.start, span.end) for span in suggestion.alternatives]


def test_concurrent_calls_give_the_same_suggestions(pretrained):
    texts = [document.text for document in synthesize_documents([], [], 8, seed=1)]
    with ThreadPoolExecutor(4) as pool:
        concurrent = list(pool.map(lambda text: pretrained.suggest(text, CITATION_SPEC.layers), texts))
    assert concurrent == [pretrained.suggest(text, CITATION_SPEC.layers) for text in texts]


def test_importing_the_suggester_loads_no_numerical_library():
    code = "import sys, brat_assist.citations.suggester; print({'numpy', 'pycrfsuite'} & set(sys.modules))"
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=PRETRAINED_MODELS.parents[2], capture_output=True, text=True
    )
    assert result.stdout == "set()\n"


def test_the_shipped_models_are_under_8_mb():
    assert sum(path.stat().st_size for path in (PRETRAINED_MODELS / "citations").rglob("*")) < 8_000_000


@pytest.mark.parametrize("file", ["model.json", "weights.npz"])
@pytest.mark.parametrize(
    "damage",
    [None, lambda data: b"", lambda data: b"[]", lambda data: data[:-99], lambda data: data.replace(b"word", b"ward")],
    ids=["missing", "empty", "wrong type", "truncated", "altered"],
)
def test_a_damaged_model_is_reported(tmp_path, file, damage):
    path = shutil.copytree(PRETRAINED_MODELS / "citations", tmp_path / "model") / file
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    with pytest.raises(AssistError, match=re.escape(str(path.parent))):
        CitationSuggester.load(path.parent, Resources())


def test_a_later_format_is_reported(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(AssistError, match="99"):
        CitationSuggester.load(tmp_path, Resources())
