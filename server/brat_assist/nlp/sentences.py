"""Splitting cleaned text into sentences, and into the tokens that the parser and the encoder take."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# The parser's time is linear, but a mention's boundaries are chosen among all the tokens of its sentence.
MAX_SENTENCE_TOKENS = 120

_TOKEN = re.compile(
    r"""\$[^\s$](?:[^$\n]{0,60}[^\s$])?\$(?!\d)         # a formula in TeX
      | (?:\\[A-Za-z]{1,20}|\w{1,20})(?:[_^]\{[^{}\s]{1,20}\}){1,3} | \\[A-Za-z]{1,20}
      | (?:https?://|www\.)[^\s<>()]{0,200}[\w/]
      | (?:[^\W\d_]\.){2,8}                              # e.g., U.S.
      | \b(?:al|etc|vs|cf|[Ff]igs?|FIGS?|[Ee]qs?|[Rr]efs?|Nos?|Pat|Dr|Prof|Inc|resp|approx|spp?|ca)\.
      | \b[A-Z]\.(?=\ [a-z]{3})                          # E. coli
      | \b[A-Za-z]{1,2}\((?!s\))(?:[^\s()]|,\ |\ log\ ){1,20}\)      # a function's application
      | (?<=\w)['’]s\b | n['’]t\b | \w{1,12}?(?=n['’]t\b) | \bcan(?=not\b)
      | \w{1,60}(?:(?:(?<=\d)[.,:/](?=\d)|-(?=\d)|(?<=\d)-|[.&@^*+](?=[a-z\d]))\w{1,60}){0,6}(?:\+\+|\*)?
      | --+ | \.\.\.+ | `` | '' | \S""",
    re.VERBOSE,
)
_CLOSING_PUNCTUATION = frozenset({")", "]", '"', "'", "”", "’", "''"})
_FUNCTION_WORDS = frozenset(
    {"a", "about", "across", "against", "among", "an", "and", "as", "at", "based", "between", "by", "for"}
    | {"from", "in", "into", "of", "on", "or", "over", "the", "through", "to", "towards", "under", "using"}
    | {"versus", "via", "vs.", "with", "within", "without"}
)
_AUXILIARIES = frozenset({"is", "are", "was", "were", "has", "have", "can", "may", "we", "We"})
_NOUNS_BEFORE_LETTERS = frozenset(
    {"vitamin", "hepatitis", "influenza", "protein", "type", "class"} | {"group", "set", "matrix", "mode", "phase"}
)
_SENTENCE_OPENERS = frozenset(
    {"A", "An", "The", "This", "These", "We", "Our", "I", "It", "In", "There", "Many", "Most", "Although"}
    | {"While", "When", "As", "Given", "Despite", "Recently", "Here", "Several", "Some", "To", "For", "With"}
)


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    start: int
    has_space_after: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True)
class Sentence:
    tokens: tuple[Token, ...]
    is_title: bool = False


def split_sentences(text: str) -> Iterator[Sentence]:
    for index, tokens in enumerate(_split_at_punctuation(text)):
        title_length = _get_title_length(tokens, text) if index == 0 else 0
        if title_length:
            yield Sentence(tuple(tokens[:title_length]), is_title=True)
        yield from _split_long_sentence(tokens[title_length:])


def _split_at_punctuation(text: str) -> Iterator[list[Token]]:
    current: list[Token] = []
    for match in _TOKEN.finditer(text):
        token = Token(match[0], match.start(), text[match.end() : match.end() + 1].isspace())
        if current and (text[current[-1].end] == "\n" or _is_sentence_start(current, token)):
            yield current
            current = []
        current.append(token)
    if current:
        yield current


def _is_sentence_start(previous_tokens: list[Token], token: Token) -> bool:
    if not previous_tokens[-1].has_space_after or token.text.islower():
        return False
    last = previous_tokens[-1]
    if last.text in _CLOSING_PUNCTUATION and len(previous_tokens) > 1:
        last = previous_tokens[-2]
    if last.text in (".", "?", "!"):
        return token.text not in (",", ";", ")")
    return last.text.endswith(".") and token.text in _SENTENCE_OPENERS


def _get_title_length(tokens: list[Token], text: str) -> int:
    """Return the number of leading `tokens` of the first sentence of `text` that form an unpunctuated title."""
    if tokens[-1].text not in (".", ":", ";"):
        stands_alone = tokens[-1].end < len(text) and len(tokens) <= 40
        return len(tokens) if stands_alone else 0
    words = [i for i in range(1, min(len(tokens), 40)) if tokens[i - 1].has_space_after and tokens[i].text[0].isalpha()]
    lower_case = (i for i in words if tokens[i].text.islower() and tokens[i].text not in _FUNCTION_WORDS)
    prose_start = next(lower_case, len(tokens))
    capitals = [i for i in words if tokens[i].text[0].isupper() and _can_end_title(tokens[i - 1].text)]
    in_title_case = [i for i in capitals if i < prose_start]
    is_long = sum(tokens[i].text[0].isupper() for i in words if i < prose_start) > 2

    openers = [i for i in capitals if _is_opener(tokens, i)]
    if not (is_long and in_title_case) or tokens[0].text in ("We", "This", "In"):
        start = next((i for i in openers if i > 2), 0)
        return start if _AUXILIARIES.isdisjoint(token.text for token in tokens[:start]) else 0
    if early_openers := [i for i in openers if i < prose_start]:
        return early_openers[-1]
    if openers and sum(tokens[i].text.islower() for i in words if prose_start < i < openers[0]) < 4:
        return openers[0]
    if (
        prose_start < len(tokens)
        and tokens[prose_start - 1].text == ")"
        and (long_form_start := _find_long_form_start(tokens, prose_start - 2))
    ):
        return long_form_start if long_form_start > 2 else 0
    # Where the sentence opens with words of the title, it is likely to open with the first of them.
    start = in_title_case[-1]
    while start - 1 in in_title_case and tokens[start - 1].text in (token.text for token in tokens[: start - 1]):
        start -= 1
    return start


def _can_end_title(word: str) -> bool:
    return word.lower() not in _FUNCTION_WORDS and word != "'s" and (word[-1].isalnum() or word in _CLOSING_PUNCTUATION)


def _is_opener(tokens: list[Token], i: int) -> bool:
    """Return whether `tokens[i]` is a word that typically starts a sentence.

    The letter in "vitamin A is" or "type I error" does not count.
    """
    if tokens[i].text not in _SENTENCE_OPENERS or not tokens[i].has_space_after or i + 1 == len(tokens):
        return False
    if len(tokens[i].text) > 1 or tokens[i - 1].text[0].isupper():
        return True
    next_word = tokens[i + 1].text
    is_article = next_word[0].isalnum() and next_word not in _FUNCTION_WORDS | _AUXILIARIES
    return tokens[i].text == "A" and is_article and tokens[i - 1].text not in _NOUNS_BEFORE_LETTERS


def _find_long_form_start(tokens: list[Token], acronym_index: int) -> int:
    """Return the index of the first token of the long form of the bracketed acronym, or 0 if there is none."""
    letter_count = sum(map(str.isupper, tokens[acronym_index].text))
    capitals = [i for i in range(acronym_index - 1) if tokens[i].text[0].isupper()]
    return capitals[-letter_count] if 0 < letter_count <= len(capitals) else 0


def _split_long_sentence(tokens: list[Token]) -> Iterator[Sentence]:
    """Split `tokens` into sentences of at most `MAX_SENTENCE_TOKENS`.

    A patent claim is one sentence of any length. It is split after a semicolon if possible, or else after a comma.
    """
    start = 0
    while len(tokens) - start > MAX_SENTENCE_TOKENS:
        indexes = range(start + MAX_SENTENCE_TOKENS // 4, start + MAX_SENTENCE_TOKENS)
        last = max(indexes, key=lambda i: (tokens[i].text in (";", ":"), tokens[i].text == ",", i))
        yield Sentence(tuple(tokens[start : last + 1]))
        start = last + 1
    if start < len(tokens):
        yield Sentence(tuple(tokens[start:]))
