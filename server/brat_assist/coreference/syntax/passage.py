"""Passages: runs of parsed sentences that fit in the encoder, with passage-wide token indexes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from brat_assist.coreference.syntax.words import get_word_class, stem_word
from brat_assist.nlp.encoder import MAX_PASSAGE_TOKENS
from brat_assist.nlp.parser import NO_TOKEN, Parse
from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import MENTION

_MAX_CONTEXT_TOKENS = 130
_BRACKET_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Passage:
    """Consecutive parsed sentences that are resolved together.

    The first `context_length` tokens repeat the end of the previous passage, and serve only as antecedents.
    """

    def __init__(self, parses: Sequence[Parse], context_length: int = 0, is_text_start: bool = True) -> None:
        self.context_length, self.is_text_start = context_length, is_text_start
        self.tokens = [token for parse in parses for token in parse.sentence.tokens]
        self.words = [token.text for token in self.tokens]
        self.stems = [stem_word(word) for word in self.words]
        self.stem_ids = np.unique(self.stems, return_inverse=True)[1]
        self.classes = [get_word_class(word) for word in self.words]
        self.is_word = np.array([any(map(str.isalnum, word)) for word in self.words])
        self.depth_changes = np.array([_BRACKET_DEPTHS.get(word, 0) for word in self.words])
        self.tags = [tag for parse in parses for tag in parse.tags]
        self.is_finite_verb = np.isin(self.tags, ("VBZ", "VBP", "VBD", "MD"))
        self.relations = [relation for parse in parses for relation in parse.relations]
        self.vectors = np.vstack([parse.vectors for parse in parses])
        self.title_length = len(parses[0].tags) if parses[0].sentence.is_title else 0

        self.parents: list[int] = []
        self.sentence_ranges: list[range] = []
        for parse in parses:
            first = len(self.parents)
            self.parents += [NO_TOKEN if parent == NO_TOKEN else first + parent for parent in parse.parents]
            self.sentence_ranges += [range(first, len(self.parents))] * len(parse.parents)
        self.sentence_indexes = np.repeat(np.arange(len(parses)), [len(parse.tags) for parse in parses])

        self.children: list[list[int]] = [[] for _ in self.tokens]
        # governs[a, b] is true if b is a or a descendant of a.
        self.governs = np.eye(len(self), dtype=bool)
        for token, parent in enumerate(self.parents):
            if parent != NO_TOKEN:
                self.children[parent].append(token)
            while parent != NO_TOKEN:
                self.governs[parent, token] = True
                parent = self.parents[parent]
        self.subtree_first = self.governs.argmax(axis=1)
        self.subtree_last = len(self) - 1 - self.governs[:, ::-1].argmax(axis=1)

    def __len__(self) -> int:
        return len(self.tokens)

    def get_token_range(self, span: Span) -> range:
        first = bisect_right(self.tokens, span.start, key=lambda token: token.end)
        return range(first, bisect_left(self.tokens, span.end, key=lambda token: token.start))

    def get_span(self, first: int, last: int) -> Span:
        return Span(self.tokens[first].start, self.tokens[last].end, MENTION)

    def get_children(self, token: int, *relations: str) -> list[int]:
        return [child for child in self.children[token] if self.relations[child] in relations]

    def get_class(self, token: int) -> str:
        return self.classes[token] if 0 <= token < len(self) else ""

    def get_word(self, token: int) -> str:
        return self.words[token] if 0 <= token < len(self) else ""


def split_passages(parses: Iterable[Parse]) -> Iterator[Passage]:
    """Yield overlapping passages that cover `parses`, so that time is linear and memory is bounded."""
    window: list[Parse] = []
    context_length, is_text_start = 0, True
    for parse in parses:
        if _count_tokens(window) + len(parse.tags) > MAX_PASSAGE_TOKENS:
            yield Passage(window, context_length, is_text_start)
            while _count_tokens(window) > _MAX_CONTEXT_TOKENS:
                del window[0]
            context_length, is_text_start = _count_tokens(window), False
        window.append(parse)
    if window:
        yield Passage(window, context_length, is_text_start)


def _count_tokens(parses: list[Parse]) -> int:
    return sum(len(parse.tags) for parse in parses)
