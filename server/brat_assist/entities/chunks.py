"""Splitting a text into chunks of sentences, and their tokens into words, the units that are tagged."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, batched, count, pairwise

from brat_assist.nlp.sentences import Sentence, split_sentences
from brat_assist.nlp.tokens import TokenOffsets
from brat_assist.standoff.lines import CJK_CHARACTER_RANGES

_SENTENCES_PER_CHUNK = 40
# Words are finer than tokens, because teams annotate the two parts of "5mL" separately.
_WORD = re.compile(rf"[^\W\d_{CJK_CHARACTER_RANGES}]+|\d+|\S")


@dataclass(frozen=True)
class TextChunk(TokenOffsets):
    """Consecutive sentences of `text`, with the offsets of their words."""

    text: str
    sentences: Sequence[Sentence]
    token_indexes: Sequence[int]  # for each word, the index of the parser's token that contains it
    sentence_lengths: Sequence[int]  # the number of words in each sentence

    @classmethod
    def from_sentences(cls, text: str, sentences: Sequence[Sentence]) -> TextChunk:
        starts: list[int] = []
        ends, token_indexes, sentence_lengths, counter = [], [], [], count()
        for sentence in sentences:
            previous_count = len(starts)
            for token, token_index in zip(sentence.tokens, counter, strict=False):
                for word in _WORD.finditer(text, token.start, token.end):
                    starts.append(word.start())
                    ends.append(word.end())
                    token_indexes.append(token_index)
            sentence_lengths.append(len(starts) - previous_count)
        return cls(starts, ends, text, sentences, token_indexes, sentence_lengths)

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in zip(self.starts, self.ends, strict=True)]

    @property
    def sentence_slices(self) -> list[slice]:
        """The word indexes of each sentence."""
        return [slice(*bounds) for bounds in pairwise(accumulate(self.sentence_lengths, initial=0))]


def split_chunks(text: str) -> Iterator[TextChunk]:
    """Yield chunks that cover `text`, so that time is linear in its length and memory is bounded."""
    for sentences in batched(split_sentences(text), _SENTENCES_PER_CHUNK, strict=False):
        yield TextChunk.from_sentences(text, sentences)
