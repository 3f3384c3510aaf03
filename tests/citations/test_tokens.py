import random
import re

import numpy as np
import pytest

from brat_assist.citations.text.tokens import tokenize, tokenize_phrases
from brat_assist.citations.text.vocabulary import KeyVocabulary
from brat_assist.citations.text.windows import find_cue_windows, find_paragraphs
from brat_assist.pipeline.cleaning import clean_text

PIECES = ["Lind", "et al.", "1999", "12:3-4", " ", " ", " ", "\n\n"]
PIECES += ["(", "é", "“", "😀", "US 5,123,456", "x" * 90, "中"]


def generate_text(seed):
    return clean_text("".join(random.Random(seed).choices(PIECES, k=200))).text


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("split_digits", "pattern"), [(True, r"中+|[^\W\d中]+|\d+|\S"), (False, r"中+|[^\W中]+|\S")])
def test_tokens_match_a_reference_pattern_and_equal_words_have_equal_keys(seed, split_digits, pattern):
    text = generate_text(seed)
    tokens = tokenize(text, find_paragraphs(text), split_digits)
    is_token = ~tokens.gaps
    words = [text[start:end] for start, end in zip(tokens.starts[is_token], tokens.ends[is_token], strict=True)]
    assert words == re.findall(pattern, text)
    keys = tokens.spelling[is_token].tolist()
    assert len(set(words)) == len(set(keys)) == len(set(zip(words, keys, strict=True)))


def test_shapes_leave_out_repeats():
    tokens = tokenize_phrases(["McGraw", "DeLuca", "Lind", "LIND", "(", ")"])
    shapes = tokens.shape[tokens.find_window_starts()].tolist()
    assert shapes[0] == shapes[1]
    assert len(set(shapes)) == 5


@pytest.mark.parametrize("seed", range(10))
def test_windows_are_in_order_and_within_paragraphs(seed):
    text = generate_text(seed)
    windows = find_cue_windows(text)
    offsets = [offset for window in windows for offset in window]
    assert windows
    assert offsets == sorted(offsets)
    assert all(text[start:end].strip() and "\n" not in text[start:end] for start, end in windows)


def test_plain_prose_has_no_window():
    assert find_cue_windows("The lever 12 turns about the pin 14. " * 50) == []


@pytest.mark.parametrize("size", [0, 1, 5000])
def test_a_vocabulary_indexes_its_keys_and_maps_unknown_keys_to_its_size(size):
    keys = np.random.default_rng(0).integers(1, 2**63, 2 * size + 1).astype(np.uint64)
    vocabulary = KeyVocabulary(keys[:size])
    assert (vocabulary.keys[vocabulary.find(keys[:size])] == keys[:size]).all()
    assert (vocabulary.find(np.append(keys[size:], np.uint64(0))) == size).all()
