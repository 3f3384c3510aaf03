"""The network's int8 features for each word: the encoder's vectors, its parse and its shape."""

from collections.abc import Iterator, Sequence

import numpy as np

from brat_assist.entities.chunks import TextChunk
from brat_assist.ml.arrays import FloatArray, Int8Array, encode_one_hot, round_to_int8
from brat_assist.ml.cache import ArrayCache
from brat_assist.nlp.encoder import MAX_PASSAGE_TOKENS, MAX_PIECES, STEPS_PER_DEVIATION, Encoder
from brat_assist.nlp.parser import get_parser
from brat_assist.nlp.sentences import Sentence, Token

# In standard deviations of the encoder's vectors, which have many more dimensions.
_PARSER_SCALE, _TAG_SCALE, _SHAPE_SCALE = 1.0, 4.0, 4.0


def compute_word_features(chunk: TextChunk, encoder: Encoder, cache: ArrayCache) -> Int8Array:
    others = np.hstack([_compute_parse_features(chunk), _compute_shape_features(chunk)])
    return np.hstack([_encode_words(chunk, encoder, cache), round_to_int8(others * STEPS_PER_DEVIATION)])


def _encode_words(chunk: TextChunk, encoder: Encoder, cache: ArrayCache) -> Int8Array:
    """Return each word's mean piece vector. A word whose pieces were truncated gets the nearest piece's."""
    passages = [encoder.encode_pieces(tokens, cache) for tokens in _split_passages(chunk.sentences, encoder)]
    vectors, offsets = (np.vstack(arrays) for arrays in zip(*passages, strict=True))
    firsts = np.searchsorted(offsets[:, 1], chunk.starts, "right").clip(max=len(offsets) - 1)
    counts = (np.searchsorted(offsets[:, 0], chunk.ends) - firsts).clip(min=1)
    means: Int8Array = vectors[firsts]
    for word in np.flatnonzero(counts > 1):
        means[word] = round_to_int8(vectors[firsts[word] : firsts[word] + counts[word]].mean(axis=0))
    return means


def _split_passages(sentences: Sequence[Sentence], encoder: Encoder) -> Iterator[list[Token]]:
    """Yield runs of `sentences` that fit in the encoder. The first is usually cached from coreference."""
    passage: list[Token] = []
    piece_count = 0
    for sentence in sentences:
        added_count = encoder.count_pieces(sentence.tokens)
        token_count = len(passage) + len(sentence.tokens)
        if passage and (piece_count + added_count > MAX_PIECES or token_count > MAX_PASSAGE_TOKENS):
            yield passage
            passage, piece_count = [], 0
        passage += sentence.tokens
        piece_count += added_count
    yield passage


def _compute_parse_features(chunk: TextChunk) -> FloatArray:
    parser = get_parser()
    parses = [parser.parse(sentence) for sentence in chunk.sentences]
    tags = encode_one_hot([tag for parse in parses for tag in parse.tags], parser.tags)
    relations = encode_one_hot([name for parse in parses for name in parse.relations], parser.relations)
    vectors = np.vstack([parse.vectors for parse in parses])
    rows = np.hstack([vectors * _PARSER_SCALE, tags * _TAG_SCALE, relations * _TAG_SCALE], dtype=np.float32)
    return rows[list(chunk.token_indexes)]


def _compute_shape_features(chunk: TextChunk) -> FloatArray:
    has_space = np.array([True, *np.greater(chunk.starts[1:], chunk.ends[:-1]), True])
    shapes = [
        (word.islower(), word.istitle(), word.isupper(), word.isdigit(), not word.isalnum(), len(word) == 1)
        for word in chunk.words
    ]
    return np.array(np.column_stack([shapes, has_space[:-1], has_space[1:]]) * _SHAPE_SCALE, np.float32)
