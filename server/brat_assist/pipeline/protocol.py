"""The interface of a suggester. The packages above `pipeline` know suggesters only by this and by `registry`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Protocol, Self, runtime_checkable

from brat_assist.nlp.labelling import LabellingRules
from brat_assist.resources import Resources
from brat_assist.standoff.document import Chain, DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.suggestions import Suggestions
from brat_assist.standoff.works import CitedWork


class Suggester(Protocol):
    """A pipeline component: a trainable model that adds annotations to a text.

    Every text that it receives has been normalized by `cleaning.clean_text`.
    """

    # The differences from its suggestions that label screening accepts as a team's conventions.
    labelling: ClassVar[LabellingRules]

    @property
    def notices(self) -> Sequence[str]:
        """Warnings for users, such as that the encoder is unavailable."""

    def suggest(self, text: str, layers: frozenset[Layer], annotations: DocumentAnnotations) -> Suggestions:
        """Return additions to `text` for those of `layers` that are this suggester's. Must be thread-safe.

        `annotations` holds what the document has so far in the `required_layers` of the suggester's spec.
        """

    @classmethod
    def train(cls, documents: Sequence[GoldDocument], resources: Resources) -> Self:
        """Train a model from scratch. A document is no evidence about a layer that is not in its `layers`.

        A suggester with no pretrained model must accept empty `documents`, and then suggests nothing.
        """

    def save(self, directory: Path) -> None:
        """Write arrays and versioned JSON, never pickle, into the existing `directory`."""

    @classmethod
    def load(cls, directory: Path, resources: Resources) -> Self:
        """Read what `save` wrote. Raises `AssistError` if the model is missing, damaged or in a later format."""


@runtime_checkable
class FineTunable(Protocol):
    """A suggester that a round trains further from its weights. Any other is trained from scratch."""

    def list_strategies(self, documents: Sequence[GoldDocument]) -> Mapping[str, Callable[[], Suggester]]:
        """Return a training function for each strategy, by name. The default for this much data comes first.

        Documents with no layer are unlabelled samples, on which the new model should behave like this one.
        """


@runtime_checkable
class Linker(Protocol):
    """A suggester that can link given mentions, so that its linking can be scored separately."""

    def link(self, text: str, spans: Sequence[Span]) -> tuple[Chain, ...]: ...


@runtime_checkable
class TypeRanker(Protocol):
    """A suggester that can rank the types of a given span, so that a drag needs no dialog."""

    def rank_types(self, text: str, span: Span) -> list[str]: ...


class WorkIdentifier(Protocol):
    """A suggester class that identifies the work that a marked citation refers to. It needs no loaded model."""

    def find_full_citations(self, text: str, spans: Sequence[Span]) -> dict[Span, Span]:
        """Map each short form among the sorted `spans` to the first full citation of its work."""

    def find_works(
        self, text: str, citation_texts: Mapping[Span, str], chains: Sequence[Sequence[Span]], /
    ) -> dict[Span, tuple[CitedWork, ...]]:
        """Return the works of each citation. `citation_texts` are normalized, and in document order."""
