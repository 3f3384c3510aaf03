"""Infers the custom types that each finished document is complete for.

A document with no span of a type is a negative example only if its annotator was annotating that type.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import log

# These log-likelihood ratios give false positive rates of about 1 in 100 and 1 in 1,000.
_MIN_CHANGE_POINT_NATS, _MIN_OMISSION_NATS = 5.0, 7.0
# How many times rarer a type must be before its change point. Annotators may add it to a few earlier documents.
_MIN_RATE_RATIO = 5


@dataclass(frozen=True)
class CustomTypeUsage:
    """The custom types that one finished document contains and declares."""

    name: str
    batch_key: Hashable  # equal for documents that share guidelines, which may change over time
    finished_at: float
    text_length: int
    span_types: Sequence[str]  # of each span
    declared_types: frozenset[str]  # types that it is known to have been annotated for

    @property
    def confirmed_types(self) -> frozenset[str]:
        return self.declared_types.union(self.span_types)


def infer_complete_types(documents: Iterable[CustomTypeUsage]) -> dict[str, frozenset[str]]:
    """Return the types that each of `documents` is complete for, by its name.

    Those are its `confirmed_types`, and each other type of its batch whose change point it does not precede.
    """
    batches = defaultdict(list)
    for document in sorted(documents, key=lambda document: (document.finished_at, document.name)):
        batches[document.batch_key].append(document)
    complete_types = {document.name: set(document.confirmed_types) for batch in batches.values() for document in batch}
    for annotated_batch in map(_filter_annotated_documents, batches.values()):
        type_sets = [set(document.span_types) for document in annotated_batch]
        for type in set().union(*type_sets):
            change_point = _find_change_point([type in types for types in type_sets])
            for document in annotated_batch[change_point:]:
                complete_types[document.name].add(type)
    return {name: frozenset(types) for name, types in complete_types.items()}


def _filter_annotated_documents(batch: list[CustomTypeUsage]) -> list[CustomTypeUsage]:
    """Remove from `batch` the documents that have no span although their length makes that improbable."""
    annotated_length = sum(usage.text_length for usage in batch if usage.span_types)
    density = sum(len(usage.span_types) for usage in batch) / (annotated_length or 1)
    return [usage for usage in batch if usage.span_types or density * usage.text_length < _MIN_OMISSION_NATS]


def _find_change_point(presence_flags: list[bool]) -> int:
    """Return the index at which the rate of True in `presence_flags` rises significantly, or 0 if it does not."""
    count, total = len(presence_flags), sum(presence_flags)
    change_point, best_gain, earlier_total = 0, _MIN_CHANGE_POINT_NATS, 0
    for index, is_present in enumerate(presence_flags):
        later_total, later_count = total - earlier_total, count - index
        if is_present and index and _MIN_RATE_RATIO * earlier_total / index < later_total / later_count:
            gain = (
                _compute_log_likelihood(earlier_total, index)
                + _compute_log_likelihood(later_total, later_count)
                - _compute_log_likelihood(total, count)
            )
            if gain > best_gain:
                change_point, best_gain = index, gain
        earlier_total += is_present
    return change_point


def _compute_log_likelihood(success_count: int, trial_count: int) -> float:
    """Return the log likelihood of Bernoulli trials at their maximum-likelihood rate."""
    return sum(count * log(count / trial_count) for count in (success_count, trial_count - success_count) if count)
