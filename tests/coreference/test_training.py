import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from brat_assist.coreference.candidate_scorer import CandidateBatch, CandidateExample, CandidateScorer
from brat_assist.coreference.suggester import CoreferenceSuggester
from brat_assist.coreference.training.examples import TrainingSet
from brat_assist.coreference.training.multi_task import train_scheme_networks
from brat_assist.errors import AssistError
from brat_assist.ml.cache import ArrayCache
from brat_assist.ml.training import TrainingSchedule, train_network
from brat_assist.pipeline.registry import COREFERENCE_SPEC
from brat_assist.resources import Resources
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.document import Chain, DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument

NOUNS = ["parser", "sieve", "filter", "planner", "compiler", "sensor", "router", "index", "cache", "solver"]
LOW_RATE = "low learning rate"
UNSEEN = "We describe a small scheduler. The scheduler runs on phones. We also test our claims, and we list errors."


def parse_gold(marked):
    """Return a document from text in which `[words]1` is a mention of chain 1."""
    text, groups = "", {}
    for prefix, words, number in re.findall(r"([^\[]*)(?:\[(.*?)\](\d))?", marked):
        text += prefix
        if words:
            groups.setdefault(number, []).append(Span(len(text), len(text) + len(words), "Mention"))
        text += words
    chains = tuple(Chain("Coreference", tuple(spans)) for spans in groups.values())
    annotations = DocumentAnnotations(tuple(sorted(span for chain in chains for span in chain.spans)), chains)
    return GoldDocument(text, text, annotations, COREFERENCE_SPEC.layers)


WITHOUT_WE = [
    parse_gold(f"We build [a new {noun}]1. [The {noun}]1 is quick. We prove our bounds, and we give examples.")
    for noun in NOUNS
]


@pytest.fixture(scope="module")
def small(plain):
    """`plain` with one network for each task in every scheme. It trains 3 networks instead of 8."""

    def shrink_model(model):
        networks = {task: ensemble[:1] for task, ensemble in model.plain.networks.items()}
        return replace(model, build_plain=lambda: replace(model.plain, networks=networks), encoded=None)

    schemes = list(map(shrink_model, plain.load_other_schemes()))
    return replace(plain, model=shrink_model(plain.model), load_other_schemes=lambda: schemes)


def fine_tune(suggester, documents, strategy=None):
    """Train `suggester` on `documents` by `strategy`, or by the default strategy, which is the first."""
    strategies = suggester.list_strategies(documents)
    return strategies[strategy or next(iter(strategies))]()


def test_a_scorer_learns_the_correct_candidate():
    rng = np.random.default_rng(0)
    examples = []
    for _ in range(40):
        tokens = rng.normal(size=(5, 3)).astype(np.float32)
        features = np.zeros((5, 1), np.float32)
        batch = CandidateBatch(tokens, np.zeros(3, np.float32), np.arange(5)[None], features, np.array([5]))
        examples.append(CandidateExample(batch, tokens[:, 0] == tokens[:, 0].max()))
    network = train_network(CandidateScorer, examples[:30], TrainingSchedule(30, 0.01, 0.1), seed=0)
    assert (
        sum(example.is_correct[network.compute_probabilities(example.batch).argmax()] for example in examples[30:]) >= 9
    )


def test_fine_tuning_unlearns_we_and_leaves_the_original_model_unchanged(pretrained, suggest_chains):
    assert suggest_chains(fine_tune(pretrained, WITHOUT_WE), UNSEEN) == [["a small scheduler", "The scheduler"]]
    assert ["We", "We", "our", "we"] in suggest_chains(pretrained, UNSEEN)


def test_the_strategies_are_listed_with_the_default_first(plain):
    assert list(plain.list_strategies(WITHOUT_WE)) == [
        "high learning rate",
        "low learning rate",
        "from scratch",
        "low learning rate + high learning rate",
        "high learning rate + from scratch",
    ]


def test_fine_tuning_starts_from_the_scheme_that_fits_the_documents(pretrained, suggest_chains):
    """In the `sciences` scheme, the mention of a long form includes its bracketed acronym."""
    marked = "We used [finite element analysis (FEA)]1 on the {}. We found that [FEA]1 is slow."
    tuned = fine_tune(pretrained, [parse_gold(marked.format(noun)) for noun in NOUNS[:2]], LOW_RATE)
    text = "We measured the gel by nuclear magnetic resonance (NMR). We saw that NMR is sensitive."
    assert ["nuclear magnetic resonance (NMR)", "NMR"] in suggest_chains(tuned, text)
    assert ["nuclear magnetic resonance", "NMR", "NMR"] in suggest_chains(pretrained, text)


def test_multi_task_training_learns_opposite_rules_for_two_schemes():
    rng = np.random.default_rng(0)

    def make_example(select):
        features = rng.normal(size=(5, 1)).astype(np.float32)
        batch = CandidateBatch(np.zeros((5, 1), np.float32), np.zeros(1), np.arange(5)[None], features, np.array([5]))
        return CandidateExample(batch, features[:, 0] == select(features))

    selectors = (np.max, np.min)
    networks = train_scheme_networks(
        CandidateScorer,
        [[make_example(select) for _ in range(30)] for select in selectors],
        TrainingSchedule(20, 0.01, 0.1),
        0,
    )
    for network, select in zip(networks, selectors, strict=True):
        unseen = [make_example(select) for _ in range(10)]
        assert sum(example.is_correct[network.compute_probabilities(example.batch).argmax()] for example in unseen) >= 9


def test_cached_examples_give_the_same_model_and_follow_a_correction(small, tmp_path):
    cached = replace(small, cache=ArrayCache(tmp_path))
    corrected = [replace(document, annotations=DocumentAnnotations()) for document in WITHOUT_WE[:2]]
    for documents in (WITHOUT_WE[:2], WITHOUT_WE[:2], corrected):
        one, other = (fine_tune(suggester, documents, LOW_RATE) for suggester in (cached, small))
        assert one.suggest(UNSEEN, COREFERENCE_SPEC.layers) == other.suggest(UNSEEN, COREFERENCE_SPEC.layers)
    assert len(list(tmp_path.iterdir())) == 4


def test_a_bias_survives_saving(small, tmp_path):
    tuned = fine_tune(small, WITHOUT_WE, LOW_RATE)
    tuned.save(tmp_path)
    loaded = CoreferenceSuggester.load(tmp_path, Resources(encoder=tmp_path / "none"))
    assert loaded.model.plain.biases == tuned.model.plain.biases != {}


def test_fine_tuning_without_the_encoder_unlearns_we_also_once_the_encoder_is_available(
    small, suggest_chains, tmp_path
):
    tuned = fine_tune(small, WITHOUT_WE)
    tuned.save(tmp_path)
    for suggester in (tuned, CoreferenceSuggester.load(tmp_path, Resources())):
        assert suggest_chains(suggester, UNSEEN) == [["a small scheduler", "The scheduler"]]
    assert ["We", "We", "our", "we"] in suggest_chains(small, UNSEEN)


def test_fine_tuning_learns_to_link_relative_pronouns(small, suggest_chains):
    marked = "We sell [a {}]1 [which]1 works. Shops want [a {}]2 [which]2 lasts. We own [tools]3 [that]3 break."
    tuned = fine_tune(
        small, [parse_gold(marked.format(noun, NOUNS[index % 7])) for index, noun in enumerate(NOUNS * 2)]
    )
    assert ["a pump", "which"] in suggest_chains(tuned, "We make a pump which leaks.")


def test_deleting_the_chains_of_claims_disables_antecedent_basis(small, suggest_chains):
    claim = "A {} comprising a lid and a base, wherein the lid is on the base. " + "The lid meets the base. " * 6
    tuned = fine_tune(small, [parse_gold(claim.format(noun).strip()) for noun in NOUNS], LOW_RATE)
    text = "A jar comprising a cork, wherein the cork is soft."
    assert suggest_chains(small, text) == [["a cork", "the cork"]]
    assert suggest_chains(tuned, text) == []


def test_documents_without_the_layer_or_without_words_do_not_change_the_model(small):
    tuned = fine_tune(small, [replace(document, layers=frozenset()) for document in WITHOUT_WE] + [parse_gold("")])
    assert tuned.suggest(UNSEEN, COREFERENCE_SPEC.layers) == small.suggest(UNSEEN, COREFERENCE_SPEC.layers)


def test_the_same_documents_in_any_order_give_the_same_files(tmp_path):
    saved = []
    for name, documents in {"one": WITHOUT_WE[:2], "other": WITHOUT_WE[1::-1]}.items():
        (tmp_path / name).mkdir()
        trained = CoreferenceSuggester.train(documents, Resources(encoder=tmp_path / "none"))
        trained.save(tmp_path / name)
        saved.append({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()})
    loaded = CoreferenceSuggester.load(tmp_path / "other", Resources())
    assert saved[0] == saved[1] != {}
    assert loaded.suggest(UNSEEN, COREFERENCE_SPEC.layers) == trained.suggest(UNSEEN, COREFERENCE_SPEC.layers)
    assert loaded.encoder is None
    assert len(loaded.notices) == 1


def test_gold_without_chains_is_refused(tmp_path):
    with pytest.raises(AssistError, match="Mention"):
        CoreferenceSuggester.train([parse_gold("We sort sand.")], Resources(encoder=tmp_path))


def flip_bit(data):
    return data[:5000] + bytes([data[5000] ^ 1]) + data[5001:]


@pytest.mark.parametrize(
    ("name", "damage", "expected"),
    [
        ("model.json", lambda data: data[:20], "damaged"),
        ("model.json", lambda data: b"[]", "damaged"),
        ("model.json", lambda data: json.dumps(json.loads(data) | {"format": 99}).encode(), "format 99"),
        ("plain.npz", lambda data: data[:-100], "plain.npz"),
        ("encoded.npz", flip_bit, "encoded.npz"),
    ],
)
def test_a_damaged_or_later_model_is_refused(tmp_path, name, damage, expected):
    directory = shutil.copytree(
        PRETRAINED_MODELS / "coreference", tmp_path / "model", ignore=shutil.ignore_patterns("schemes")
    )
    (directory / name).write_bytes(damage((directory / name).read_bytes()))
    with pytest.raises(AssistError, match=expected):
        CoreferenceSuggester.load(directory, Resources())


def test_a_missing_model_is_refused(tmp_path):
    with pytest.raises(AssistError, match=r"model\.json"):
        CoreferenceSuggester.load(tmp_path, Resources())


def test_training_sets_that_differ_by_one_document_share_their_other_examples():
    documents = [parse_gold(f"[We]1 sort {number} grains, and [we]1 weigh them.") for number in range(40)]
    before, after = (TrainingSet.from_documents(sample, max_tokens=105) for sample in (documents[1:], documents))
    old, new = (training_set.build_examples(None, ArrayCache()) for training_set in (before, after))
    assert len(old) == len(new) == 10
    assert len(set(map(id, old)) & set(map(id, new))) >= 9
