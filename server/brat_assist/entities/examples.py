"""Training examples from gold spans. Overlapping spans go to different levels, each with its own labels."""

import random
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from brat_assist.entities.chunks import TextChunk, split_chunks
from brat_assist.entities.lattice import encode_span_labels
from brat_assist.ml.arrays import BoolArray, IndexArray
from brat_assist.nlp.language_detection import is_english
from brat_assist.standoff.document import Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.schema import OverlapKind

MAX_LEVELS = 3
_MAX_WORDS = 250_000  # in training: about 800 abstracts, whose features take 600 MB

OverlapPattern = tuple[str, str, OverlapKind]  # the outer type, the inner type, and how they overlap


@dataclass(frozen=True)
class TaggingExample:
    chunk: TextChunk
    labels: IndexArray  # by level and word
    is_annotated: BoolArray  # for each type, whether the document was annotated for it
    is_english: bool


def build_examples(documents: Sequence[GoldDocument], types: Sequence[str]) -> list[TaggingExample]:
    """Return the same examples for any order of `documents`. Over `_MAX_WORDS`, drop those with no span first."""
    ordered = sorted(documents, key=lambda document: document.text)
    examples = [example for document in ordered for example in _iter_examples(document, types)]
    random.Random(0).shuffle(examples)
    examples.sort(key=lambda example: not example.labels.any())
    return truncate_examples(examples, _MAX_WORDS)


def truncate_examples(examples: list[TaggingExample], max_words: int) -> list[TaggingExample]:
    """Return the longest prefix of `examples` with fewer than `max_words` words, but at least one example."""
    totals = np.cumsum([len(example.chunk) for example in examples])
    return examples[: max(1, int(np.searchsorted(totals, max_words)))]


def classify_overlap(first: Span, second: Span) -> OverlapPattern:
    kind = OverlapKind.from_spans(first, second)
    outer, inner = sorted(
        (first, second), key=lambda span: span.start - span.end if kind is OverlapKind.CONTAIN else span.type
    )
    return outer.type, inner.type, kind


def find_overlap_patterns(documents: Sequence[GoldDocument]) -> frozenset[OverlapPattern]:
    patterns = set()
    for document in documents:
        active: list[Span] = []
        for span in document.annotations.custom_spans:
            active = [other for other in active[-MAX_LEVELS:] if other.overlaps(span)]
            patterns |= {classify_overlap(other, span) for other in active}
            active.append(span)
    return frozenset(patterns)


def _iter_examples(document: GoldDocument, types: Sequence[str]) -> Iterator[TaggingExample]:
    is_annotated = np.array([type in document.custom_types for type in types])
    spans, is_english_text = document.annotations.custom_spans, is_english(document.text)
    for chunk in split_chunks(document.text):
        first, stop = (bisect_left(spans, Span(i, 0, "")) for i in (chunk.starts[0], chunk.ends[-1]))
        labels = _label_words(chunk, spans[first:stop], types)
        yield TaggingExample(chunk, labels, is_annotated, is_english_text)


def _label_words(chunk: TextChunk, spans: list[Span], types: Sequence[str]) -> IndexArray:
    """Return labels by level and word. A span that crosses a sentence boundary is skipped."""
    sentence = np.repeat(np.arange(len(chunk.sentence_lengths)), chunk.sentence_lengths)
    labels = np.zeros((MAX_LEVELS, len(chunk)), np.intp)
    # Label inner spans first, so that a span has the same level whether or not another contains it.
    for span in sorted(spans, key=lambda span: (span.end - span.start, span)):
        words = chunk.get_range(span.start, span.end)
        if words and sentence[words[0]] == sentence[words[-1]] and span.end <= chunk.ends[-1]:
            for level in np.flatnonzero(~labels[:, words].any(axis=1))[:1]:
                labels[level, words] = encode_span_labels(len(words), types.index(span.type))
    return labels
