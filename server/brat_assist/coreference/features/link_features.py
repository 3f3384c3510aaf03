"""Mention-pair features. Each is a matrix with a row for each anaphor and a column for each antecedent."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from brat_assist.coreference.syntax.passage import Passage
from brat_assist.coreference.syntax.phrases import MODIFIERS, SUBJECTS, Phrase, find_governing_verb
from brat_assist.coreference.syntax.words import DEMONSTRATIVES, FIRST_PERSON, is_abbreviation_of, is_acronym
from brat_assist.ml.arrays import BoolArray, FloatArray, compare_all
from brat_assist.nlp.parser import NO_TOKEN

Matrix = NDArray[Any]
_GENERAL_NOUNS = ("method", "problem", "setting", "paper", "result", "agent")


def compute_link_features(
    passage: Passage, phrases: Sequence[Phrase], similarities: Iterable[FloatArray]
) -> FloatArray:
    """Return features by anaphor, antecedent and feature. `similarities` are appended as further features.

    The diagonal stands for having no antecedent, and holds each feature's maximum over the anaphor's row.
    """
    pairs = _PairFeatures(passage, phrases)
    matrices = [
        *(*pairs.iter_distance_features(), *pairs.iter_lexical_features(), *pairs.iter_acronym_features()),
        *(*pairs.iter_syntax_features(), *pairs.iter_pronoun_features(), *similarities),
    ]
    features = np.stack([matrix * pairs.is_earlier for matrix in matrices], axis=-1, dtype=np.float32)
    diagonal = np.arange(len(phrases))
    features[diagonal, diagonal] = features.max(axis=1)
    return features


def _compare(values: Iterable[Hashable]) -> BoolArray:
    """Return the matrix of whether each two of `values` are equal."""
    codes: dict[Hashable, int] = {}
    return compare_all(np.array([codes.setdefault(value, len(codes)) for value in values]))


def _count_shared_words(rows: Sequence[Collection[str]], columns: Sequence[Collection[str]]) -> FloatArray:
    """Return the number of words that each of `rows` shares with each of `columns`."""
    vocabulary = {word: index for index, word in enumerate(set().union(*rows, *columns))}
    bags = np.zeros((len(rows) + len(columns), len(vocabulary)), np.float32)
    for bag, words in zip(bags, (*rows, *columns), strict=True):
        bag[[vocabulary[word] for word in words]] = 1
    return bags[: len(rows)] @ bags[len(rows) :].T


class _PairFeatures:
    def __init__(self, passage: Passage, phrases: Sequence[Phrase]) -> None:
        self.passage, self.phrases = passage, phrases
        self.heads = np.array([phrase.head for phrase in phrases])
        self.firsts = np.array([phrase.first for phrase in phrases])
        self.classes = np.array(passage.classes)[self.heads]
        self.relations = np.array(passage.relations)[self.heads]
        self.determiners = np.array([phrase.determiner for phrase in phrases])
        self.is_demonstrative = np.isin(self.determiners, DEMONSTRATIVES)[:, None]
        self.is_pronoun = np.array([phrase.is_pronoun for phrase in phrases])
        self.is_nonmodifier = ~np.isin(self.relations, MODIFIERS)
        self.both_nonmodifiers = self.is_nonmodifier & self.is_nonmodifier[:, None]
        self.is_earlier = np.tri(len(phrases), k=-1, dtype=bool)
        sentences = passage.sentence_indexes[self.heads]
        self.sentence_distance = np.abs(sentences[:, None] - sentences)
        self.both_nouns = ~self.is_pronoun[:, None] & ~self.is_pronoun
        self.same_head = compare_all(passage.stem_ids[self.heads]) & self.both_nouns
        self.same_number = _compare(phrase.is_plural for phrase in phrases)
        self.is_inside = passage.governs[np.ix_(self.heads, self.heads)].T

    def _rank_matches(self, is_compatible: Matrix) -> Iterator[Matrix]:
        """Yield whether each antecedent `is_compatible`, whether it is the nearest such, and a recency weight."""
        is_compatible = is_compatible & self.is_earlier
        ranks = np.cumsum(is_compatible[:, ::-1], axis=1)[:, ::-1]
        yield is_compatible
        yield is_compatible & (ranks == 1)
        yield is_compatible / np.sqrt(np.maximum(ranks, 1))

    def iter_distance_features(self) -> Iterator[Matrix]:
        yield from (self.sentence_distance == distance for distance in (0, 1, 2))
        yield 1 / (1 + self.sentence_distance)
        yield 1 - np.log1p(np.abs(self.heads[:, None] - self.heads)) / 6
        yield from (self.firsts[:, None] - self.heads == gap for gap in (1, 2, 3))

    def iter_lexical_features(self) -> Iterator[Matrix]:
        passage, phrases, heads, same_head = self.passage, self.phrases, self.heads.tolist(), self.same_head
        same_name = _compare(phrase.name for phrase in phrases) & self.both_nouns
        yield from self._rank_matches(same_head)
        yield from self._rank_matches(same_head & self.same_number & self.is_nonmodifier)
        yield from self._rank_matches(same_name)
        yield same_head & (np.cumsum(same_head, axis=1) == 1)
        yield same_name & np.array([len(phrase.name) > 1 for phrase in phrases])
        yield same_name & _compare(phrase.content for phrase in phrases)
        yield same_name & _compare(self.determiners)
        yield same_name & self.both_nonmodifiers
        yield _compare(passage.words[head] for head in heads) & self.both_nouns
        yield same_head & _compare(tuple(passage.stems[max(head - 1, 0) : head]) for head in heads)
        yield same_head & _compare(tuple(passage.stems[head + 1 : head + 3]) for head in heads)
        yield _compare(passage.stems[head][:5] for head in heads) & self.both_nouns & ~same_head

        modifiers = [set(phrase.name[:-1]) for phrase in phrases]
        contents = [phrase.content for phrase in phrases]
        for words in (modifiers, contents):
            shared, sizes = _count_shared_words(words, words), np.array(list(map(len, words)))
            yield shared / np.maximum(sizes, 1)
            yield shared / np.maximum(sizes, 1)[:, None]
            yield same_head & (shared == sizes)
            yield same_head & (shared == sizes[:, None])
            yield same_head & (shared < sizes) & (shared < sizes[:, None])
        has_head = (_count_shared_words([phrase.name[-1:] for phrase in phrases], contents) > 0) & ~same_head
        yield has_head & ~self.is_inside
        yield has_head.T
        yield _count_shared_words(modifiers, contents) / np.maximum(list(map(len, modifiers)), 1)[:, None]

        is_general = np.isin(self.classes, _GENERAL_NOUNS) & self.is_nonmodifier
        yield from self._rank_matches(_compare(self.classes) & is_general & self.same_number)
        is_own_work = np.array([phrase.determiner == "our" or "proposed" in phrase.name for phrase in phrases])
        verbs = np.array([passage.get_class(passage.parents[head]) for head in heads])
        is_presented = (verbs == "present") & (self.relations == "dobj")
        yield from self._rank_matches(self.is_demonstrative & same_head)
        yield from self._rank_matches((is_own_work[:, None] | self.is_demonstrative) & is_presented)
        yield is_own_work[:, None] & is_own_work
        yield self.same_number

    def iter_acronym_features(self) -> Iterator[Matrix]:
        passage = self.passage
        abbreviates, initials = np.zeros((2, *self.is_earlier.shape), bool)
        long_forms = [self._list_long_forms(phrase) for phrase in self.phrases]
        for row, head in enumerate(self.heads):
            if is_acronym(acronym := passage.words[head]):
                for column, forms in enumerate(long_forms):
                    matches = [words for words in forms if is_abbreviation_of(acronym, words)]
                    abbreviates[row, column] = bool(matches)
                    initials[row, column] = passage.stems[head] in map(_get_initials, matches)
        yield abbreviates | abbreviates.T
        yield initials | initials.T

        brackets = np.array([self._find_opening_bracket(phrase) for phrase in self.phrases])[:, None]
        precedes_bracket = np.array([word == ")" for word in (*passage.words[1:], "")])
        closes_bracket = precedes_bracket[passage.subtree_last[self.heads]] | precedes_bracket[self.heads]
        yield brackets - 1 == self.heads
        yield (brackets - 1 == self.heads) & closes_bracket[:, None]
        yield (brackets > self.heads) & (brackets - self.heads < 8) & (abbreviates | abbreviates.T)

    def _list_long_forms(self, phrase: Phrase) -> list[list[str]]:
        if phrase.is_pronoun:
            return []
        words, head = self.passage.words, phrase.head
        lasts = {head, min(int(self.passage.subtree_last[head]), head + 6)}
        if "(" in words[head : head + 7]:
            lasts = {head, words.index("(", head) - 1}
        starts = range(min(phrase.first + bool(phrase.determiner), head), head + 1)
        return [words[start : last + 1] for start in starts for last in lasts if start < last]

    def _find_opening_bracket(self, phrase: Phrase) -> int:
        before = range(phrase.first, max(phrase.first - 4, 0), -1)
        return next((token for token in before if self.passage.words[token] == "("), NO_TOKEN)

    def iter_syntax_features(self) -> Iterator[Matrix]:
        passage, heads = self.passage, self.heads
        parents = np.array([*passage.parents, NO_TOKEN])
        parent, grandparent = parents[heads], parents[parents[heads]]
        child_of = parent[:, None] == heads
        siblings = _compare(parent) & (parent != NO_TOKEN)
        is_subject = np.isin(self.relations, SUBJECTS)
        relation = self.relations[:, None]
        yield self.is_inside
        yield self.is_inside.T
        yield child_of & (relation == "appos")
        yield child_of & (relation == "conj")
        yield grandparent[:, None] == heads
        yield siblings
        copula = siblings & is_subject & (relation == "attr")
        yield copula
        yield from (copula & (self.determiners == determiner)[:, None] for determiner in ("a", "the"))
        verbs = np.array([find_governing_verb(passage, head) for head in heads.tolist()])
        yield _compare(verbs) & (verbs != NO_TOKEN)
        after_as = np.array([passage.get_class(token) == "as" for token in parent.tolist()])[:, None]
        yield after_as & _compare(verbs) & (is_subject | (self.relations == "dobj"))
        yield is_subject & passage.governs[np.ix_(parent, heads)].T & (parent != NO_TOKEN)
        yield _compare(self.relations)
        yield _compare(passage.stems[token] for token in parent) & ~siblings

        ancestors = passage.governs[:, heads].astype(np.float32)
        common = ancestors.T @ ancestors
        path_lengths = common.diagonal() + common.diagonal()[:, None] - 2 * common
        yield (common > 0) / np.sqrt(np.maximum(path_lengths, 1))

        is_nearby = (self.sentence_distance == 0) & self.both_nonmodifiers & ~self.is_pronoun
        preceding = [passage.classes[max(first - 2, 0) : first] for first in self.firsts.tolist()]
        for cues in ({"called"}, {"namely", "colon"}, {"comma"}, {"be"}):
            has_cue = np.array([not cues.isdisjoint(classes) for classes in preceding])[:, None]
            yield from self._rank_matches(has_cue & is_nearby & (self.heads < self.firsts[:, None]))
            yield has_cue & is_nearby & self.is_inside

    def iter_pronoun_features(self) -> Iterator[Matrix]:
        first_person = np.isin(self.classes, list(FIRST_PERSON))
        yield first_person & first_person[:, None]
        yield first_person ^ first_person[:, None]
        third_person = (self.is_pronoun & ~first_person)[:, None]
        relative = np.array([self.passage.tags[head].startswith("W") for head in self.heads])
        conjoined = np.array([bool(self.passage.get_children(head, "conj")) for head in self.heads.tolist()])
        plural = np.array([phrase.is_plural for phrase in self.phrases])[:, None]
        agreeing = (self.same_number | plural & conjoined) & self.is_nonmodifier & ~first_person & ~relative
        yield from self._rank_matches(third_person & agreeing)
        yield from self._rank_matches(third_person & agreeing & np.isin(self.relations, SUBJECTS))
        yield from self._rank_matches(third_person & agreeing & (self.relations == "dobj"))
        yield from self._rank_matches(third_person & agreeing & self.is_pronoun)
        yield from self._rank_matches(relative[:, None] & self.is_inside & ~self.is_pronoun)
        yield from self._rank_matches(self.is_demonstrative & agreeing & (self.sentence_distance == 1))
        yield (third_person | self.is_demonstrative) & plural & conjoined


def _get_initials(words: list[str]) -> str:
    stop_words = ("of", "and", "the", "for")
    return "".join(word[0] for word in words if word[0].isalpha() and word not in stop_words).lower()
