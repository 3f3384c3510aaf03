"""The reranker's features, which describe a whole candidate span and the rest of its passage."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from brat_assist.citations.crf.features import CitationPassage
from brat_assist.citations.reranking.candidates import CandidateSpans
from brat_assist.citations.text.gazetteers import BEGINS
from brat_assist.citations.text.lexicon import INITIAL
from brat_assist.citations.text.tokens import DIGIT, UPPER
from brat_assist.ml.arrays import IndexArray

_BOUNDARY_OFFSETS = np.arange(-3, 4)
_CONTEXT_SIZE = 6  # tokens

_Features = list[NDArray[np.generic]]  # each with one value for each candidate


@dataclass(frozen=True)
class SpanFeatures:
    """The reranker's inputs, with a row for each candidate."""

    numeric: NDArray[np.float32]
    kinds: IndexArray  # of the tokens around both boundaries


def compute_span_features(passage: CitationPassage, candidates: CandidateSpans) -> SpanFeatures:
    first, last = candidates.first, candidates.last
    numeric = _compute_marginal_features(candidates) + _compute_boundary_features(passage, first, last)
    numeric += _compute_style_features(passage, candidates)
    boundaries = np.hstack([first[:, None] + _BOUNDARY_OFFSETS, last[:, None] + _BOUNDARY_OFFSETS])
    parts = [np.array(numeric, np.float32).T, _count_tokens(passage, first, last)]
    return SpanFeatures(np.concatenate(parts, axis=1), passage.kinds[boundaries])


def _compute_marginal_features(candidates: CandidateSpans) -> _Features:
    """Return features from the CRF's marginals for the span, its boundaries and its neighbours."""
    first, last, type = candidates.first, candidates.last, candidates.type
    begins, _, ends = candidates.roles
    covered = candidates.roles.sum(axis=0)
    totals = np.cumsum([begins.sum(axis=0), ends.sum(axis=0), covered.sum(axis=0)], axis=1)
    before = np.maximum(first - _CONTEXT_SIZE, 0)
    after = np.minimum(last + _CONTEXT_SIZE, totals.shape[1] - 1)
    inner = totals[:, last - 1] - totals[:, first]
    probabilities = [
        candidates.probability,
        begins[type, first],
        ends[type, last],
        covered[type, first],
        covered[type, last],
        covered[type, first - 1],
        covered[type, last + 1],
        inner[2] / np.maximum(last - first - 1, 1),
    ]
    clipped = np.clip(np.array(probabilities), 1e-4, 1 - 1e-4)
    return [
        type,
        candidates.probability,
        np.log(last - first),
        np.arcsinh(candidates.log_odds),
        *np.log(clipped / (1 - clipped)),
        *np.minimum(inner[:2], 2),
        *(totals[:, first - 1] - totals[:, before]),
        *(totals[:, after] - totals[:, last]),
    ]


def _compute_boundary_features(passage: CitationPassage, first: IndexArray, last: IndexArray) -> _Features:
    """Return features for unpaired brackets and quotes, and for the spacing and cues at the boundaries."""
    tokens = passage.tokens
    depth = tokens.compute_depth("([{", ")]}")
    lowest = np.minimum.reduceat(depth, np.column_stack([first - 1, last + 1]).ravel())[::2]
    quotes = np.cumsum(tokens.starts_with('"'))
    quoted: IndexArray = quotes[last] - quotes[first - 1]
    length = last - first + 1
    distances = np.vstack([passage.until_parts[:2, first], passage.since_parts[:, last]])
    return [
        depth[last] > lowest,
        depth[first - 1] > lowest,
        quoted % 2,
        quoted > 0,
        *tokens.spaced[np.array([first, first + 1, last, last + 1, last + 2])],
        *np.log1p(np.where(distances < length, distances, 61)),
        *np.log1p(passage.until_parts[:, last + 1]),
        *np.log1p(passage.since_parts[:, first - 1]),
    ]


def _count_tokens(passage: CitationPassage, first: IndexArray, last: IndexArray) -> NDArray[np.float32]:
    """Return log counts of indicative tokens in the span, at its two ends, and just outside them."""
    classified, tokens = passage.classified, passage.tokens
    classes = [("al",), ("volume", "page", "chapter"), ("editor", "book"), ("publisher", "company", "place")]
    classes += [("venue", "meeting", "field"), ("patent", "office")]
    classes += [("report", "lead", "pronoun"), ("month",)]
    flags = [
        passage.years,
        passage.pages,
        passage.prose,
        passage.kinds == INITIAL,
        tokens.first_class == UPPER,
        tokens.first_class == DIGIT,
        *map(tokens.starts_with, ";,."),
        tokens.gaps,
        classified.gazetteer_marks[0] == BEGINS,
        (classified.gazetteer_marks[1:] == BEGINS).any(axis=0),
        *(classified.match_classes(*names) for names in classes),
    ]
    totals = np.cumsum(flags, axis=1, dtype=np.int32)
    start, end = first - 1, last
    indexes = [
        np.maximum(start - _CONTEXT_SIZE, 0),
        start,
        np.minimum(start + _CONTEXT_SIZE, end),
        np.maximum(end - _CONTEXT_SIZE, start),
        end,
        np.minimum(end + _CONTEXT_SIZE, len(tokens) - 1),
    ]
    cumulative = totals.take(indexes, axis=1)
    counts = cumulative[:, [4, 1, 2, 4, 5]] - cumulative[:, [1, 0, 1, 3, 4]]
    log_counts: NDArray[np.float32] = np.log1p(counts.reshape(-1, len(first)).T, dtype=np.float32)
    return log_counts


def _compute_style_features(passage: CitationPassage, candidates: CandidateSpans) -> _Features:
    """Return how much probability other spans with similar boundaries have, since a writer keeps to one style."""
    first, last, type = candidates.first, candidates.last, candidates.type
    weight, coarse = candidates.probability, passage.coarse_kinds
    numeric: _Features = [np.log1p(np.bincount(type, weight)[type])]
    for boundary, offsets in product((first, last), ((-2, -1, 0), (0, 1, 2))):
        pattern = type
        for offset in offsets:
            pattern = pattern * 256 + coarse[boundary + offset]
        _, pattern_ids = np.unique(pattern, return_inverse=True)
        boundary_ids = boundary * 2 + type
        same_boundary = np.bincount(boundary_ids, weight)[boundary_ids]
        other_boundaries = np.maximum(np.bincount(pattern_ids, weight)[pattern_ids] - same_boundary, 0)
        numeric.append(np.log1p(other_boundaries))
    return numeric
