"""The spans of a passage that could be mentions, and their span and pair features."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from brat_assist.coreference.syntax.passage import Passage
from brat_assist.coreference.syntax.phrases import CONTENT_TAGS, MODIFIERS, Phrase
from brat_assist.coreference.syntax.words import is_acronym, stem_word
from brat_assist.ml.arrays import (
    QUANTIZATION_STEP,
    BoolArray,
    FloatArray,
    IndexArray,
    Int8Array,
    compare_all,
    round_to_int8,
)
from brat_assist.nlp.parser import NO_TOKEN

_MAX_SPAN_TOKENS = 30
_PREFIX_LENGTH = 5  # so that "analysis" matches "analyses", and "dopamine" matches "dopaminergic"
_VECTOR_SCALE, _FEATURE_DROPOUT, _VECTOR_DROPOUT = 0.5, 0.25, 0.5
_COSINE_STEPS = 127


class MentionSpans(NamedTuple):
    """The inputs of the span ranker for one passage, as int8 in units of `QUANTIZATION_STEP` to save memory."""

    # For each token:
    tokens: Int8Array
    sentences: IndexArray
    prefixes: IndexArray  # an id for the word's first letters
    is_content: BoolArray
    acronyms: IndexArray  # an id for the acronym that it is, or whose long form it ends. 0 for none
    # For each pair of tokens:
    cosines: Int8Array  # at each depth of the encoder
    match_lengths: Int8Array  # the length of the identical word sequences that end at the two
    # For each span, in the order of the text:
    firsts: IndexArray
    lasts: IndexArray
    heads: IndexArray
    phrases: IndexArray  # the index of the phrase with that head
    lengths: IndexArray  # without the determiner
    features: Int8Array
    # The dropout rate of each token feature:
    token_dropout: FloatArray

    def compute_pair_features(self, selected: IndexArray) -> tuple[IndexArray, IndexArray, FloatArray]:
        """Pair each `selected` span with each earlier one that could be its antecedent.

        Return the indexes in `selected` of the anaphors and the antecedents, and a row of features for each pair.
        """
        first, last, head = self.firsts[selected], self.lasts[selected], self.heads[selected]
        tokens = np.arange(len(self.tokens))
        within = ((first[:, None] <= tokens) & (tokens <= last[:, None])).astype(np.float32)
        matrices: list[np.ndarray] = []
        for cosines in self.cosines * np.float32(1 / _COSINE_STEPS):
            products = within @ cosines @ within.T
            norms = np.sqrt(np.maximum(products.diagonal(), 1e-3))
            matrices += [2 * products / norms / norms[:, None], 2 * cosines[np.ix_(head, head)]]

        words = (self.prefixes[:, None] == np.arange(self.prefixes.max() + 1)) & self.is_content[:, None]
        bags = np.minimum(within @ words.astype(np.float32), 1)
        shared, sizes = bags @ bags.T, np.maximum(bags.sum(axis=1), 1)
        same_head = compare_all(self.prefixes[head])
        lengths = self.lengths[selected]
        same_words = compare_all(lengths) & (self.match_lengths[np.ix_(last, last)] >= lengths)
        distance = np.abs(self.sentences[first, None] - self.sentences[first])
        gap = first[:, None] - last
        matrices += [
            *(shared / sizes, shared / sizes[:, None], 2 * shared / (sizes + sizes[:, None])),
            *(shared > 1, shared > 2, same_words, same_words & (sizes > 1)),
            *(same_head, same_head & (shared == sizes), same_head & (shared == sizes[:, None])),
            compare_all(self.acronyms[last]) & (self.acronyms[last] > 0) & ~same_words,
            compare_all(self.prefixes[first]),
            *(distance == 0, distance == 1, 1 / (1 + distance)),
            *(gap <= 0, gap == 1, gap == 2, np.log1p(np.abs(gap)) / 5),
            np.ones_like(same_head),
        ]
        is_invalid = compare_all(head) | ((gap <= 0) & (last[:, None] > last))  # same head, or crossing
        anaphors, antecedents = np.nonzero(np.tril(~is_invalid, -1))
        return anaphors, antecedents, np.stack(matrices, axis=-1, dtype=np.float32)[anaphors, antecedents]


def build_mention_spans(
    passage: Passage, phrases: Sequence[Phrase], features: FloatArray, layer_vectors: Sequence[FloatArray]
) -> MentionSpans:
    """Return the spans of `passage`. `features` and each of `layer_vectors` have a row for each token."""
    heads = np.array([phrase.head for phrase in phrases])
    firsts, lasts, phrase_indexes = _enumerate_spans(passage, heads)
    lengths = np.maximum(lasts - firsts + 1 - np.isin(passage.tags, ("DT", "PRP$"))[firsts], 1)
    match_lengths = _compute_match_lengths(passage.stem_ids)
    columns = [
        *_compute_word_features(passage, firsts, lasts, lengths, match_lengths),
        *_compute_tree_features(passage, firsts, lasts, heads[phrase_indexes]),
        firsts == np.array([phrase.first for phrase in phrases])[phrase_indexes],
        np.ones(len(firsts)),
    ]
    vectors = np.hstack([layer_vectors[-1], passage.vectors]) * _VECTOR_SCALE
    units = (layer / np.linalg.norm(layer, axis=1, keepdims=True) for layer in layer_vectors)
    is_content = np.array([tag.startswith(CONTENT_TAGS) for tag in passage.tags])
    tokens = np.hstack([features, vectors, np.ones((len(passage), 1), np.float32)])
    dropout_rates = np.array([_FEATURE_DROPOUT, _VECTOR_DROPOUT, 0], np.float32)
    return MentionSpans(
        tokens=round_to_int8(tokens / QUANTIZATION_STEP),
        sentences=passage.sentence_indexes,
        prefixes=np.unique([stem[:_PREFIX_LENGTH] for stem in passage.stems], return_inverse=True)[1],
        is_content=is_content,
        acronyms=_assign_acronym_ids(passage, np.flatnonzero(is_content)),
        cosines=round_to_int8(np.stack([layer @ layer.T for layer in units]) * _COSINE_STEPS),
        match_lengths=match_lengths,
        firsts=firsts,
        lasts=lasts,
        heads=heads[phrase_indexes],
        phrases=phrase_indexes,
        lengths=lengths,
        features=round_to_int8(np.stack(columns, axis=1, dtype=np.float32) / QUANTIZATION_STEP),
        token_dropout=np.repeat(dropout_rates, [features.shape[1], vectors.shape[1], 1]),
    )


def _enumerate_spans(passage: Passage, heads: IndexArray) -> tuple[IndexArray, IndexArray, IndexArray]:
    """Return the first token, last token and index in `heads` of each plausible span that contains a head."""
    words = np.array(passage.words)
    is_word = passage.is_word & ~np.isin(passage.tags, ("CC", "TO", "MD"))
    can_start = (is_word | (words == "(")) & (np.arange(len(passage)) >= passage.title_length)
    can_end = (is_word | np.isin(words, (")", "]", "%", "+"))) & ~np.isin(words, ("a", "an", "the", "of"))
    can_start[heads] = can_end[heads] = True
    depths = np.append(0, np.cumsum(passage.depth_changes))
    is_balanced = depths[:-1, None] == depths[1:]
    possible = can_start[:, None] & can_end & is_balanced & compare_all(passage.sentence_indexes)
    firsts, lasts = np.nonzero(np.tril(np.triu(possible), _MAX_SPAN_TOKENS - 1))
    contains = (firsts[:, None] <= heads) & (heads <= lasts[:, None])
    ranks = 2 * passage.governs[:, heads].sum(axis=0) + np.isin(passage.relations, MODIFIERS)[heads]
    has_head = contains.any(axis=1)
    head_indexes = np.where(contains[has_head], ranks, ranks.max() + 1).argmin(axis=1)
    return firsts[has_head], lasts[has_head], head_indexes


def _compute_match_lengths(stems: IndexArray) -> Int8Array:
    same = compare_all(stems)
    np.fill_diagonal(same, False)
    match_lengths = same.astype(np.int8)
    for token in range(1, len(stems)):
        match_lengths[token, 1:] *= np.minimum(match_lengths[token - 1, :-1], _MAX_SPAN_TOKENS) + 1
    return match_lengths


def _compute_word_features(
    passage: Passage, firsts: IndexArray, lasts: IndexArray, lengths: IndexArray, match_lengths: Int8Array
) -> list[np.ndarray]:
    def count_in_spans(flags: BoolArray) -> IndexArray:
        totals = np.append(0, np.cumsum(flags))
        return np.asarray(totals[lasts + 1] - totals[firsts])

    words, widths = np.array(passage.words), lasts - firsts + 1
    longest = match_lengths.max(axis=1)  # the length of the longest repeated sequence that ends at each token
    repeated = longest[lasts] >= lengths
    return [
        repeated,
        repeated & (lengths > 1),
        repeated & (lengths > 2),
        longest[lasts] == lengths,
        repeated & (np.pad(longest, (0, 1))[lasts + 1] <= lengths),
        count_in_spans(longest > 0) / widths,
        np.log(widths) / 2,
        *(widths == width for width in (1, 2, 3)),
        *(count_in_spans(words == word) > 0 for word in (",", "of", "and", "(")),
        count_in_spans(passage.is_finite_verb) > 0,
        np.minimum(count_in_spans(np.isin(passage.tags, "IN")), 3) / 2,
    ]


def _compute_tree_features(
    passage: Passage, firsts: IndexArray, lasts: IndexArray, heads: IndexArray
) -> list[np.ndarray]:
    parents = np.array(passage.parents)
    arcs = np.zeros((len(passage) + 1,) * 2, np.intp)
    arcs[np.flatnonzero(parents != NO_TOKEN) + 1, parents[parents != NO_TOKEN] + 1] = 1
    totals = arcs.cumsum(axis=0).cumsum(axis=1)  # counts the arcs whose child and parent precede two tokens
    stops = lasts + 1
    inner = totals[stops, stops] - totals[firsts, stops] - totals[stops, firsts] + totals[firsts, firsts]
    root_counts, outside_children = stops - firsts - inner, totals[-1, stops] - totals[-1, firsts] - inner
    return [
        *(root_counts == 1, np.minimum(root_counts, 4) / 2),
        *(outside_children == 0, np.minimum(outside_children, 4) / 2),
        *(passage.subtree_first[heads] == firsts, passage.subtree_last[heads] == lasts, heads == lasts),
    ]


def _assign_acronym_ids(passage: Passage, content: IndexArray) -> IndexArray:
    initials = "".join(passage.stems[token][0] for token in content)
    ids = np.zeros(len(passage), np.intp)
    acronyms = dict.fromkeys(stem_word(word) for word in passage.words if is_acronym(word))
    for acronym_id, acronym in enumerate(acronyms, 1):
        ids[[content[match.end() - 1] for match in re.finditer(re.escape(acronym), initials)]] = acronym_id
        ids[[stem == acronym for stem in passage.stems]] = acronym_id
    return ids
