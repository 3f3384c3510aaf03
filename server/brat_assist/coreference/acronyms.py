"""Rules that add an acronym's long form and its bare repetitions to its chain.

Annotation schemes differ on whether acronyms are chained, and on whether a bracketed one is a mention. The networks
learn that, so these rules only extend the links that the networks make.
"""

from collections import defaultdict
from collections.abc import Container, Sequence

from brat_assist.coreference.syntax.passage import Passage
from brat_assist.coreference.syntax.phrases import MODIFIERS, Phrase
from brat_assist.coreference.syntax.words import is_abbreviation_of, is_acronym
from brat_assist.ml.arrays import FloatArray
from brat_assist.standoff.document import Span
from brat_assist.standoff.suggestions import Suggestion

_RULE_PRECISION = 0.8  # of these rules, on an acronym that the networks link
_MIN_LINK_MASS = 0.5  # the total link probability from which an acronym counts as linked


class AcronymLinker:
    """Links the phrases of a passage that are bare acronyms to each other, and to their long forms."""

    def __init__(self, passage: Passage, phrases: Sequence[Phrase]) -> None:
        self._occurrences = defaultdict[str, list[int]](list)
        # For each bracketed acronym: the phrase index and the span of its long form.
        self._definitions: dict[int, tuple[int, Span]] = {}
        indexes = {phrase.head: index for index, phrase in enumerate(phrases)}
        for head, index in indexes.items():
            if not is_acronym(passage.words[head]):
                continue
            bracketed = (passage.get_word(head - 1), passage.get_word(head + 1)) == ("(", ")")
            if bracketed or (len(phrases[index].name) == 1 and passage.relations[head] not in MODIFIERS):
                self._occurrences[passage.stems[head]].append(index)
            if bracketed and head - 2 in indexes and (span := _find_long_form(passage, head)):
                self._definitions[index] = indexes[head - 2], span

    def add_links(self, links: FloatArray, anaphors: Container[int]) -> dict[int, Span]:
        """Raise the acronyms' probabilities in `links`, in place. Return each linked long form, by phrase index."""
        long_forms = {}
        for indexes in self._occurrences.values():
            minimum = _RULE_PRECISION * float(links[indexes].sum(axis=1).max())
            earlier: list[int] = []
            for index in indexes:
                if index in self._definitions:
                    long_form, span = self._definitions[index]
                    if index in anaphors and links[index].sum() + links[:, index].sum() >= _MIN_LINK_MASS:
                        _raise_link_probability(links[index], [long_form], _RULE_PRECISION)
                        long_forms[long_form] = span
                    earlier.append(long_form)
                elif earlier and index in anaphors:
                    _raise_link_probability(links[index], earlier, minimum)
                earlier.append(index)
        return long_forms


def with_long_form(suggestion: Suggestion, long_form: Span) -> Suggestion:
    """Choose the best span of `suggestion` that contains `long_form` and ends with it, or else `long_form`."""
    spans = (suggestion.span, *suggestion.alternatives)
    best = next((span for span in spans if span.contains(long_form) and span.end == long_form.end), long_form)
    probability = max(suggestion.probability, _RULE_PRECISION) if best == suggestion.span else _RULE_PRECISION
    return Suggestion(best, probability, tuple(span for span in spans if span != best)[: len(spans) - 1])


def _raise_link_probability(row: FloatArray, antecedents: list[int], minimum: float) -> None:
    """Raise the total of `antecedents` in an anaphor's `row` to `minimum`, by adding to the most probable one."""
    if (deficit := minimum - float(row[antecedents].sum())) > 0:
        row *= min(1, (1 - deficit) / max(float(row.sum()), 1e-6))
        row[max(reversed(antecedents), key=row.__getitem__)] += deficit


def _find_long_form(passage: Passage, acronym: int) -> Span | None:
    """Return the shortest span before the bracketed token `acronym` that it abbreviates (Schwartz and Hearst)."""
    last, letters = acronym - 2, passage.words[acronym]
    furthest = max(last - 2 * len(letters) - 1, passage.sentence_ranges[acronym].start - 1)
    for first in range(last, furthest, -1):
        starts_word = first == 0 or passage.tokens[first - 1].has_space_after
        if starts_word and is_abbreviation_of(letters, passage.words[first : last + 1]):
            return passage.get_span(first, last)
    return None
