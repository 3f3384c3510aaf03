"""The preprocessing of one text that needs no trained coreference model."""

from collections.abc import Iterator
from typing import NamedTuple

from brat_assist.coreference.antecedent_basis.claims import Reference, find_references, is_patent
from brat_assist.coreference.syntax.passage import Passage, split_passages
from brat_assist.coreference.syntax.phrases import Phrase, find_phrases
from brat_assist.coreference.syntax.words import DEMONSTRATIVES, is_acronym
from brat_assist.nlp.parser import get_parser
from brat_assist.nlp.sentences import split_sentences


class AnalyzedPassage(NamedTuple):
    passage: Passage
    phrases: list[Phrase]
    anaphors: list[int]  # the indexes of the phrases whose antecedents the networks predict


class TextAnalysis:
    """A text's parses and passages. In a patent, antecedent basis links the noun phrases, and the networks the rest."""

    def __init__(self, text: str) -> None:
        self.parses = [get_parser().parse(sentence) for sentence in split_sentences(text)]
        self._is_patent = is_patent(text)
        self.references: list[Reference] = []
        if self._is_patent:
            tokens = [token for parse in self.parses for token in parse.sentence.tokens]
            tags = [tag for parse in self.parses for tag in parse.tags]
            self.references += find_references(text, tokens, tags)

    def iter_passages(self, include_resolved: bool = False) -> Iterator[AnalyzedPassage]:
        """Yield the passages that have anaphors, or all passages if `include_resolved`."""
        resolved_heads = {reference.term.head.start for reference in self.references}
        for passage in split_passages(self.parses):
            phrases = find_phrases(passage)
            anaphors = [
                index
                for index, phrase in enumerate(phrases)
                if phrase.head >= passage.context_length
                and passage.tokens[phrase.head].start not in resolved_heads
                and (not self._is_patent or _needs_network(passage, phrase))
            ]
            if anaphors or include_resolved:
                yield AnalyzedPassage(passage, phrases, anaphors)


def _needs_network(passage: Passage, phrase: Phrase) -> bool:
    if phrase.is_pronoun or phrase.determiner in DEMONSTRATIVES:
        return True
    return is_acronym(passage.words[phrase.head]) and phrase.determiner != "a"
