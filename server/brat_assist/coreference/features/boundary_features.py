"""The tokens at which a mention with a given head could start or end, and their features."""

from collections import Counter
from itertools import pairwise

import numpy as np

from brat_assist.coreference.syntax.passage import Passage
from brat_assist.coreference.syntax.phrases import Phrase
from brat_assist.coreference.syntax.words import is_acronym
from brat_assist.ml.arrays import FloatArray, IndexArray, encode_one_hot

LEFT, RIGHT = -1, 1
_MAX_DISTANCE = {LEFT: 14, RIGHT: 70}
_BRANCH_RELATIONS = (
    *("", "det", "poss", "amod", "compound", "nmod", "prep"),
    *("relcl", "acl", "appos", "conj", "cc", "punct"),
)
_CROSSED_CLASSES = (
    *("comma", "colon", "semicolon", "and", "but", "of", "which"),
    *("that", "where", "called", "be", "the", "a"),
)


class BoundaryFeatures:
    def __init__(self, passage: Passage) -> None:
        self.passage = passage
        self.parents = np.array(passage.parents)
        self.is_noun = np.array([tag.startswith("NN") for tag in passage.tags])
        self.is_capital = np.array([word[0].isupper() for word in passage.words])
        self.has_space_after = np.array([token.has_space_after for token in passage.tokens])
        self.classes = encode_one_hot(passage.classes, _CROSSED_CLASSES)
        self.word_pairs = Counter(pairwise(passage.stems))

    def list_boundaries(self, phrase: Phrase, direction: int) -> IndexArray:
        """Return the candidates for the mention's outermost token in `direction`, from the head outwards."""
        passage, sentence = self.passage, self.passage.sentence_ranges[phrase.head]
        stop = sentence.stop if direction == RIGHT else sentence.start - 1
        tokens = np.arange(phrase.head, stop, direction)[: _MAX_DISTANCE[direction]]
        leaves_brackets = np.logical_or.accumulate(np.cumsum(passage.depth_changes[tokens]) * direction < 0)
        return tokens[~leaves_brackets]

    def compute_features(self, phrase: Phrase, direction: int) -> tuple[IndexArray, FloatArray]:
        """Return the tokens from `list_boundaries`, and a row of features for each."""
        boundaries = self.list_boundaries(phrase, direction)
        sentence = self.passage.sentence_ranges[phrase.head]
        columns = [
            *self._compute_tree_features(phrase, boundaries, direction),
            *self._compute_word_features(phrase, boundaries, direction),
            boundaries == sentence[0 if direction == LEFT else -1],
        ]
        return boundaries, np.column_stack(columns).astype(np.float32)

    def _compute_tree_features(self, phrase: Phrase, tokens: IndexArray, direction: int) -> list[np.ndarray]:
        passage, head = self.passage, phrase.head
        outermost = passage.subtree_last if direction == RIGHT else passage.subtree_first
        is_descendant = passage.governs[head, tokens]
        branches = [""] * (len(tokens) + 1)
        ends_branch = tokens == head
        for child in passage.children[head]:
            for step in np.flatnonzero(passage.governs[child, tokens]):
                branches[step] = passage.relations[child]
            ends_branch |= tokens == outermost[child]
        last_word = tokens[is_descendant & passage.is_word[tokens]][-1]

        # Count the included tokens whose parent is excluded, and the reverse. A constituent has neither.
        steps = np.arange(len(tokens))
        parent_steps = (self.parents[tokens] - head) * direction
        is_included = (steps[:, None] >= steps) & (steps > 0)
        outside_parents = (is_included & ((parent_steps > steps[:, None]) | (parent_steps < 0))).sum(axis=1)
        is_cut_off = (steps[:, None] < steps) & (parent_steps > 0) & (parent_steps <= steps[:, None])
        outside_children = is_cut_off.sum(axis=1)
        ancestor_boundaries = outermost[passage.governs[:, head]]
        return [
            is_descendant,
            tokens == outermost[head],
            tokens == last_word,
            tokens == phrase.first,
            ends_branch,
            np.isin(tokens, ancestor_boundaries),
            np.isin(tokens + direction, ancestor_boundaries),
            np.minimum(outside_parents, 3) / 2,
            np.minimum(outside_children, 3) / 2,
            outside_children == 0,
            encode_one_hot(branches[:-1], _BRANCH_RELATIONS),
            encode_one_hot(branches[1:], _BRANCH_RELATIONS),
        ]

    def _compute_word_features(self, phrase: Phrase, tokens: IndexArray, direction: int) -> list[np.ndarray]:
        passage, head = self.passage, phrase.head
        steps = np.arange(len(tokens))
        beyond = np.clip(tokens + direction, 0, len(passage) - 1)
        repeats = self._count_repetitions(tokens, direction)
        pairs = zip(np.minimum(tokens, beyond), np.maximum(tokens, beyond), strict=True)
        # An acronym in brackets has about as many letters as the words that it stands for.
        acronym = passage.get_word(head + 2) if passage.get_word(head + 1) == "(" else ""
        initial = acronym[0].lower() if is_acronym(acronym) else ""
        initials = np.array([passage.stems[token][0] == initial for token in tokens])
        is_word = passage.is_word
        return [
            steps == 0,
            steps == 1,
            np.log1p(steps) / 2,
            np.cumsum(passage.depth_changes[tokens]) != 0,
            np.cumsum(passage.depth_changes[tokens] != 0) > 0,
            np.minimum(np.cumsum(passage.is_finite_verb[tokens]), 3) / 2,
            np.minimum(np.cumsum(self.classes[tokens], axis=0), 2),
            np.cumsum(~is_word[beyond] & self.has_space_after[beyond] & is_word[tokens]) == 0,
            self.has_space_after[np.minimum(tokens, beyond)],
            np.logical_and.accumulate(self.is_capital[tokens] | ~is_word[tokens]),
            np.logical_and.accumulate(self.is_noun[tokens]),
            self.is_capital[tokens],
            self.is_capital[beyond],
            repeats > 0,
            repeats > np.append(repeats[1:], 0),
            np.array([self.word_pairs[passage.stems[i], passage.stems[j]] > 1 for i, j in pairs]),
            initials,
            initials & (np.cumsum(is_word[tokens]) == sum(map(str.isupper, acronym))),
        ]

    def _count_repetitions(self, boundaries: IndexArray, direction: int) -> IndexArray:
        """Return how often the words from the head to each of `boundaries` occur elsewhere in the passage."""
        stems = self.passage.stem_ids
        others = np.flatnonzero(stems == stems[boundaries[0]])
        indexes = others[others != boundaries[0], None] + direction * np.arange(len(boundaries))
        matches = stems.take(indexes, mode="clip") == stems[boundaries]
        return np.asarray(np.logical_and.accumulate(matches, axis=1).sum(axis=0))
