import pytest

from brat_assist.ml.cache import ArrayCache
from brat_assist.nlp.encoder import open_encoder
from brat_assist.nlp.sentences import split_sentences


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("We use calorimetry", ["We", "use", "cal", "or", "im", "etry"]),
        ("Take U(B, G)", ["Take", "U", "(", "B", ",", "G", ")"]),
        ("a naïve café owner", ["a", "naïve", "café", "owner"]),
        # The bytes of a rare character fall into several pieces.
        ("the 鑫 site", ["the", "鑫", "鑫", "鑫", "site"]),
    ],
)
def test_word_pieces_have_character_offsets(text, pieces):
    encoder, _ = open_encoder(None, "")
    _, offsets = encoder.encode_pieces(next(split_sentences(text)).tokens, ArrayCache())
    assert [text[start:end] for start, end in offsets] == pieces
