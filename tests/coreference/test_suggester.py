import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brat_assist.pipeline.cleaning import clean_text
from brat_assist.pipeline.registry import COREFERENCE_SPEC
from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.suggestions import Suggestions

ABSTRACT = (
    "Sorting Sand with Cheap Cameras Optical grain sorting (OGS) is used in most quarries. "
    "We propose a new algorithm that sorts wet sand. The algorithm is fast because it skips empty frames. "
    "Operators can keep their cameras. We show that OGS gains a third in speed."
)
PIECES = [
    *("We", "we", "it", "their", "the", "a", "said", "wherein", "model", "models", "OGS", "of", "and", "is"),
    *("(", ")", ".", ",", "-", "$", "\\", "1.", "claim 1", "\n\n", "'s"),
    *("naïve", "模型", "🙂", "<s>", "\x00", "x" * 200),
]


def assert_well_formed(suggestions, text):
    spans = [mention.span for mention in suggestions.spans]
    assert sorted(span for chain in suggestions.chains for span in chain.spans) == sorted(set(spans)) == spans
    assert all(len(chain.spans) > 1 for chain in suggestions.chains)
    for mention in suggestions.spans:
        assert 0 < mention.probability <= 1
        for span in (mention.span, *mention.alternatives):
            assert text[span.start : span.end] == text[span.start : span.end].strip() != ""


def test_an_abstract_gets_its_chains(suggester, suggest_chains):
    chains = suggest_chains(suggester, ABSTRACT)
    assert ["We", "We"] in chains
    assert ["Optical grain sorting", "OGS", "OGS"] in chains
    assert ["a new algorithm that sorts wet sand", "The algorithm", "it"] in chains
    assert ["Operators", "their"] in chains


def test_mentions_nest(pretrained, suggest_chains):
    chains = suggest_chains(pretrained, "We present a new parser. Our parser is small, and we release it.")
    assert ["We", "Our", "we"] in chains
    assert ["a new parser", "Our parser", "it"] in chains


def test_a_conjoined_phrase_is_one_mention(pretrained, suggest_chains):
    text = "Routers and switches are costly, and they need care."
    assert ["Routers and switches", "they"] in suggest_chains(pretrained, text)


def test_conjoined_modifiers_stay_with_their_noun(suggester, suggest_chains):
    text = "A driver controls the high and low side power transistors, and it protects them from heat."
    assert ["the high and low side power transistors", "them"] in suggest_chains(suggester, text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Films were studied by differential scanning calorimetry (DSC). DSC showed two peaks. We repeated DSC.",
            [["differential scanning calorimetry", "DSC", "DSC", "DSC"]],
        ),
        (
            "We compare left ventricular mass (LVM) with right ventricular mass (RVM). LVM was higher than RVM.",
            [["left ventricular mass", "LVM", "LVM"], ["right ventricular mass", "RVM", "RVM"]],
        ),
        (
            "1. A lamp comprising a light emitting diode (LED) and a printed circuit board (PCB), wherein the LED "
            "is mounted on the PCB.\n2. The lamp of claim 1, wherein said light emitting diode is red.",
            [
                ["A lamp", "The lamp"],
                ["a light emitting diode", "LED", "the LED", "said light emitting diode"],
                ["a printed circuit board", "PCB", "the PCB"],
            ],
        ),
    ],
)
def test_an_acronym_has_one_chain_with_its_long_form_and_no_other_acronym(pretrained, suggest_chains, text, expected):
    assert suggest_chains(pretrained, text) == expected


def test_a_modifier_does_not_take_the_article_of_its_noun(suggester, suggest_chains):
    text = "Winds cool the Jovian thermosphere. They also stir the Jovian ionosphere and the Jovian clouds."
    mentions = [mention for chain in suggest_chains(suggester, text) for mention in chain]
    assert mentions
    assert "the Jovian" not in mentions


def test_another_layer_gets_no_suggestions(plain):
    assert plain.suggest(ABSTRACT, frozenset({Layer.CITATIONS})) == Suggestions()


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", " ", ""])), max_size=30))
def test_any_text_gives_well_formed_chains(suggester, pieces):
    text = clean_text("".join(piece + separator for piece, separator in pieces)).text
    assert_well_formed(suggester.suggest(text, COREFERENCE_SPEC.layers), text)


@pytest.mark.parametrize(
    "text", ["模型" * 900, "🙂 " * 450, "( " * 450, "rod " * 450], ids=["Chinese", "emoji", "brackets", "words"]
)
def test_a_text_longer_than_the_encoder_window_is_processed(pretrained, text):
    text = f"{text.strip()}. We sort sand and we sell it."
    suggestions = pretrained.suggest(text, COREFERENCE_SPEC.layers)
    assert_well_formed(suggestions, text)
    assert suggestions.spans[-1].span.start > len(text) - 30


def test_chains_are_merged_across_the_passages_of_a_long_text(suggester, suggest_chains):
    filler = " ".join(f"Sample {number} melted after {number + 7} hours." for number in range(110))
    text = f"We heat wax and we time it. {filler} We thus find that we need more wax."
    assert ["We", "we", "We", "we"] in suggest_chains(suggester, text)


def test_concurrent_calls_give_the_same_suggestions(pretrained):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: pretrained.suggest(ABSTRACT, COREFERENCE_SPEC.layers), range(8)))
    assert set(results) == {pretrained.suggest(ABSTRACT, COREFERENCE_SPEC.layers)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Bees build a nest. They clean the nest.", [["Bees", "They"], ["a nest", "the nest"]]),
        ("A box comprising a lid on the box, wherein said lid is red.", [["A box", "the box"], ["a lid", "said lid"]]),
    ],
)
def test_given_mentions_are_linked(suggester, text, expected):
    spans = [
        [Span(text.index(mention), text.index(mention) + len(mention), "Mention") for mention in chain]
        for chain in expected
    ]
    linked = suggester.link(text, [span for chain in spans for span in chain])
    assert [list(chain.spans) for chain in linked] == spans


def test_importing_loads_no_heavy_library():
    heavy = {"onnxruntime", "tokenizers", "huggingface_hub", "safetensors", "scipy"}
    code = "import sys, brat_assist.coreference.suggester; print(*sys.modules)"
    search_path = f"import sys; sys.path[:0] = {sys.path!r}; "
    loaded = subprocess.run([sys.executable, "-c", search_path + code], capture_output=True, text=True, check=True)
    assert heavy.isdisjoint(loaded.stdout.split())
