"""Bias terms for kinds of anaphor that a team links far more or far less often than the networks predict.

Fine-tuning takes small steps, so that a few documents cause no regression. That is too slow to unlearn a confident
link such as "we". A bias is one large step, taken only on evidence from several documents.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from brat_assist.coreference.syntax.passage import Passage
from brat_assist.coreference.syntax.phrases import Phrase
from brat_assist.coreference.syntax.words import DEMONSTRATIVES, FIRST_PERSON, is_acronym

_SHIFTS = np.linspace(-12, 12, 49)
# In nats. A bias needs more evidence than two documents can give.
_MAX_DOCUMENT_GAIN, _MIN_TOTAL_GAIN = 3.0, 6.0
_L2_PENALTY = 0.01


class AnaphorKind(StrEnum):
    FIRST_PERSON = "first person"
    RELATIVE = "relative pronoun"
    PRONOUN = "other pronoun"
    ACRONYM = "acronym"
    PREDICATE = "predicate or apposition"
    DEMONSTRATIVE = "demonstrative phrase"
    DEFINITE = "definite phrase"
    OTHER = "other phrase"


@dataclass(frozen=True)
class Observation:
    document: int
    kind: AnaphorKind
    probability: float  # the networks' probability that the phrase has an antecedent
    has_antecedent: bool


def classify_anaphor(passage: Passage, phrase: Phrase) -> AnaphorKind:
    head = phrase.head
    if passage.classes[head] in FIRST_PERSON:
        return AnaphorKind.FIRST_PERSON
    if phrase.is_pronoun:
        return AnaphorKind.RELATIVE if passage.tags[head].startswith("W") else AnaphorKind.PRONOUN
    if is_acronym(passage.words[head]):
        return AnaphorKind.ACRONYM
    if passage.relations[head] in ("attr", "appos", "oprd"):
        return AnaphorKind.PREDICATE
    if phrase.determiner in DEMONSTRATIVES:
        return AnaphorKind.DEMONSTRATIVE
    return AnaphorKind.DEFINITE if phrase.determiner == "the" else AnaphorKind.OTHER


def learn_biases(
    initial_biases: Mapping[AnaphorKind, float], observations: Iterable[Observation]
) -> dict[AnaphorKind, float]:
    """Return the offset to the log odds of having an antecedent, for each kind with enough `observations`."""
    by_kind: dict[AnaphorKind, dict[int, list[Observation]]] = defaultdict(lambda: defaultdict(list))
    for observation in observations:
        by_kind[observation.kind][observation.document].append(observation)
    biases = dict(initial_biases)
    for kind, documents in by_kind.items():
        shifts = np.array([biases.get(kind, 0.0), *_SHIFTS])
        gains = np.array([_compute_gains(group, shifts) for group in documents.values()])
        best = np.argmax(gains.sum(axis=0) - _L2_PENALTY * shifts**2)
        if np.minimum(gains[:, best], _MAX_DOCUMENT_GAIN).sum() > _MIN_TOTAL_GAIN:
            biases[kind] = float(shifts[best])
    return biases


def _compute_gains(observations: list[Observation], shifts: np.ndarray) -> np.ndarray:
    """Return one document's log likelihood gain of each of `shifts` over the first, per gold or predicted link."""
    probabilities = np.clip([observation.probability for observation in observations], 1e-6, 1 - 1e-6)
    linked = np.array([observation.has_antecedent for observation in observations])
    log_odds = np.log(probabilities / (1 - probabilities)) + shifts[:, None]
    likelihoods = -np.logaddexp(0, np.where(linked, -log_odds, log_odds)).sum(axis=1)
    gains: np.ndarray = (likelihoods - likelihoods[0]) / max(probabilities.sum(), linked.sum(), 1)
    return gains
