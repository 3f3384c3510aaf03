import pytest

from brat_assist.coreference.syntax.passage import split_passages
from brat_assist.nlp.encoder import MAX_PASSAGE_TOKENS
from brat_assist.nlp.parser import NO_TOKEN, get_parser
from brat_assist.nlp.sentences import MAX_SENTENCE_TOKENS, split_sentences


def list_sentence_texts(text):
    return [text[sentence.tokens[0].start : sentence.tokens[-1].end] for sentence in split_sentences(text)]


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Fast Sorting of Wet Sand", "We sort sand."),
        ("Fast Sorting of Wet Sand", "Grains stick together."),
        ("Fast Sorting of Wet Sand", "Wet Sand sticks together."),
        ("Sorting Sand by Its Colour", "Rotary Drum Sieves (RDS) are slow."),
        ("Sorting sand after heavy rain", "The grains stick together."),
        ("", "We mine the data of project The Hive today."),
        ("", "Low doses of vitamin A are harmless."),
        ("", "Children with hepatitis A infection recover."),
        ("", "Monte Carlo methods are slow."),
    ],
)
def test_an_unpunctuated_title_is_split_from_the_first_sentence(title, body):
    text = f"{title} {body}".strip()
    assert list_sentence_texts(text) == [part for part in (title, body) if part]
    assert next(split_sentences(text)).is_title == bool(title)


def test_abbreviations_and_decimals_end_no_sentence():
    expected = ["As Ito et al. show in Fig. 2, E. coli grows by 1.5 per day.", "It dies (slowly).", "Why?"]
    assert list_sentence_texts(" ".join(expected)) == expected


@pytest.mark.parametrize("term", ["$x_1 + y$", "f(x)", "sl(2,C)", r"V_{DM}", r"\alpha", "IL-2", "C++"])
def test_a_formula_is_one_token(term):
    assert term in [token.text for token in next(split_sentences(f"We bound {term} here.")).tokens]


def test_passages_are_bounded_and_cover_every_token_once_outside_their_context():
    text = "A frame holds " + "a rod, and a cog; " * 300 + "and a lid."
    parses = [get_parser().parse(sentence) for sentence in split_sentences(text)]
    passages = list(split_passages(parses))
    assert max(len(parse.tags) for parse in parses) <= MAX_SENTENCE_TOKENS
    assert max(map(len, passages)) <= MAX_PASSAGE_TOKENS
    words = [token.text for passage in passages for token in passage.tokens[passage.context_length :]]
    assert "".join(words) == text.replace(" ", "")


def test_the_parser_gives_tags_and_a_tree():
    parse = get_parser().parse(next(split_sentences("The old sieve sorts grains of sand.")))
    assert parse.tags == ["DT", "JJ", "NN", "VBZ", "NNS", "IN", "NN", "."]
    assert parse.parents == [2, 2, 3, NO_TOKEN, 3, 4, 5, 3]
    assert parse.relations == ["det", "amod", "nsubj", "ROOT", "dobj", "prep", "pobj", "punct"]
