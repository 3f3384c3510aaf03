"""Two finished copies of one text, and their comparison."""

from dataclasses import dataclass
from functools import cached_property

from brat_assist.adjudication.differences import AnnotationComparison
from brat_assist.standoff.document import Span
from brat_assist.standoff.gold import DocumentFiles


@dataclass(frozen=True)
class ComparedCopies:
    """Two finished annotations of one text."""

    first: DocumentFiles
    second: DocumentFiles
    suggested_spans: frozenset[Span] = frozenset()  # suggested to either annotator

    @cached_property
    def comparison(self) -> AnnotationComparison:
        first, type_names = self.first, self.first.settings.types
        second = self.second.internal_annotations.rename_types(type_names.to_configured_name)
        return AnnotationComparison(first.text, first.annotations, second, type_names, self.suggested_spans)
