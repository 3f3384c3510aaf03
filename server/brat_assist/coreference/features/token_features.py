"""Features of single tokens. Every candidate gets those of the tokens that it involves."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from brat_assist.coreference.syntax.passage import Passage
from brat_assist.coreference.syntax.phrases import SUBJECTS, Phrase, find_governing_verb
from brat_assist.coreference.syntax.words import CLASS_NAMES, DEMONSTRATIVES, is_acronym
from brat_assist.ml.arrays import FloatArray, encode_one_hot
from brat_assist.nlp.parser import NO_TOKEN, get_parser

_DETERMINERS = ("", "the", "a", "this", "these", "such", "our", "its", "their", "each", "some")
_MODIFIER_CLASSES = ("other", "ordinal", "former", "proposed", "new", "existing")
_VERB_CLASSES = ("present", "consider", "called", "be")
_PARENT_CLASSES = ("of", "for", "to", "as", "in", "with")
_CHILD_RELATIONS = ("prep", "relcl", "acl", "appos", "conj", "nummod", "poss", "amod", "compound")


def compute_token_features(passage: Passage, phrases: Sequence[Phrase]) -> FloatArray:
    parser = get_parser()
    head_rows = _compute_phrase_features(passage, phrases)
    phrase_features = np.zeros((len(passage), head_rows.shape[1]), np.float32)
    phrase_features[[phrase.head for phrase in phrases]] = head_rows
    tags = encode_one_hot(passage.tags, parser.tags)
    relations = encode_one_hot(passage.relations, parser.relations)
    return np.hstack([tags, relations, encode_one_hot(passage.classes, CLASS_NAMES), phrase_features])


def _compute_phrase_features(passage: Passage, phrases: Sequence[Phrase]) -> FloatArray:
    heads_after = Counter(passage.stems[phrase.head] for phrase in phrases)
    names_after = Counter(phrase.name for phrase in phrases)
    heads_before: Counter[str] = Counter()
    names_before: Counter[tuple[str, ...]] = Counter()
    last_demonstratives = {
        passage.stems[phrase.head]: phrase.head for phrase in phrases if phrase.determiner in DEMONSTRATIVES
    }
    title = set(passage.stems[: passage.title_length])
    rows = []
    for phrase in phrases:
        stem = passage.stems[phrase.head]
        heads_after[stem] -= 1
        names_after[phrase.name] -= 1
        counts = (heads_before[stem], heads_after[stem], names_before[phrase.name], names_after[phrase.name])
        repetition = [
            *(count > 0 for count in counts),
            *(min(count, 5) / 3 for count in counts),
            last_demonstratives.get(stem, NO_TOKEN) > phrase.head,
            stem in title,
            title.issuperset(phrase.name),
            len(title & phrase.content) / max(len(title), 3),
        ]
        form, context = _compute_form_features(passage, phrase), _compute_context_features(passage, phrase)
        rows.append([*repetition, *form, *context])
        heads_before[stem] += 1
        names_before[phrase.name] += 1
    return np.array(rows, np.float32)


def _compute_form_features(passage: Passage, phrase: Phrase) -> list[float]:
    head, word = phrase.head, passage.words[phrase.head]
    modifiers = set(passage.classes[phrase.first : head])
    relations = {passage.relations[child] for child in passage.children[head]}
    return [
        phrase.is_pronoun,
        phrase.is_plural,
        is_acronym(word),
        word[0].isupper() and head != passage.sentence_ranges[head].start,
        any(map(str.isdigit, word)),
        len(word) == 1 or word[0] == "$" or "(" in word,
        word.endswith(("ion", "ing", "ment", "ity", "ness", "ance", "ence")),
        min(len(phrase.name), 6) / 3,
        min(int(passage.subtree_last[head]) - head, 30) / 10,
        passage.subtree_last[head] == head,
        any(passage.classes[child] == "of" for child in passage.children[head]),
        *(phrase.determiner == determiner for determiner in _DETERMINERS),
        *(word_class in modifiers for word_class in _MODIFIER_CLASSES),
        *(relation in relations for relation in _CHILD_RELATIONS),
    ]


def _compute_context_features(passage: Passage, phrase: Phrase) -> list[float]:
    head, parent = phrase.head, passage.parents[phrase.head]
    verb = find_governing_verb(passage, head)
    subjects = passage.get_children(verb, *SUBJECTS) if verb != NO_TOKEN else []
    sentence_index = int(passage.sentence_indexes[head]) - bool(passage.title_length)
    # "it is hard to ..." and "it turns out that ..." refer to nothing.
    next_words = passage.words[head + 1 : head + 7]
    return [
        passage.is_text_start and sentence_index == 0,
        min(sentence_index, 8) / 4 if passage.is_text_start else 1,
        passage.sentence_ranges[head].stop == len(passage),
        phrase.first == passage.sentence_ranges[head].start,
        min(int(passage.governs[:, head].sum()), 10) / 5,
        verb != NO_TOKEN and passage.parents[verb] == NO_TOKEN,
        verb == parent,
        any(passage.classes[subject] in ("we", "paper") for subject in subjects),
        parent != NO_TOKEN and bool(passage.get_children(parent, "attr")),
        passage.classes[head] == "it" and ("to" in next_words or "that" in next_words),
        passage.classes[head] == "it" and parent != NO_TOKEN and bool(passage.get_children(parent, "acomp")),
        passage.get_word(phrase.first - 1) == "(",
        passage.get_word(head + 1) == "(",
        passage.get_word(head + 1) == ")",
        passage.get_class(head + 1) == "comma",
        passage.get_class(head + 1) == "colon",
        "called" in passage.classes[head + 1 : head + 5],
        "called" in passage.classes[max(phrase.first - 3, 0) : phrase.first],
        *(passage.get_class(verb) == word_class for word_class in _VERB_CLASSES),
        *(passage.get_class(parent) == word_class for word_class in _PARENT_CLASSES),
    ]
