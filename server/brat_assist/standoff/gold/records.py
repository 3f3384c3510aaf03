"""Gold documents and their digests."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.gold.document_files import DocumentFiles
from brat_assist.standoff.gold.origin import LabelOrigin
from brat_assist.standoff.layers import CHAIN_TYPES, Layer, get_layer, list_span_types
from brat_assist.standoff.provenance import compute_content_digest, compute_digest
from brat_assist.standoff.split import is_test_source


@dataclass(frozen=True)
class GoldDocument:
    """A labelled text. `layers` are those that were annotated: in any other, a missing span means nothing."""

    name: str
    text: str
    annotations: DocumentAnnotations  # under internal type names
    layers: frozenset[Layer]
    custom_types: frozenset[str] = frozenset()  # those that were annotated

    @property
    def span_types(self) -> list[str]:
        return list_span_types(self.layers, self.custom_types)

    def select_layers(self, layers: frozenset[Layer]) -> GoldDocument:
        """Return the document as if only `layers` had been annotated."""
        if self.layers <= layers:
            return self
        types = self.custom_types if Layer.ENTITIES in layers else frozenset()
        annotations = select_layers(self.annotations, layers)
        return GoldDocument(self.name, self.text, annotations, self.layers & layers, types)


def select_layers(annotations: DocumentAnnotations, layers: frozenset[Layer]) -> DocumentAnnotations:
    """Remove what is not in `layers` from `annotations`, which are under internal type names."""
    return annotations.rename_types(lambda type: type if get_layer(type) in layers else None)


@dataclass(frozen=True)
class GoldRecord:
    """A gold document with the files that it was read from."""

    files: DocumentFiles
    document: GoldDocument
    origin: LabelOrigin

    @property
    def source_digest(self) -> str:
        return self.files.source_digest

    @property
    def is_test(self) -> bool:
        return is_test_source(self.source_digest)

    @property
    def content_digest(self) -> str:
        return compute_content_digest(self.files.ann)

    @property
    def gold_digest(self) -> str:
        """A digest of the text and its labels, which does not depend on the document's name."""
        gold = self.document
        types = sorted(gold.layers) + sorted(gold.custom_types)
        return compute_digest(f"{compute_digest(gold.text)} {types} {_format_for_digest(gold.annotations)}")

    def get_origin(self, training_sources: Container[str]) -> LabelOrigin:
        """Return the origin that qualifies a score on this document, for a model trained on `training_sources`."""
        is_training_data = self.source_digest in training_sources or self.files.words_digest in training_sources
        return LabelOrigin.PRETRAINING_DATA if is_training_data else self.origin


def _format_for_digest(annotations: DocumentAnnotations) -> str:
    """Serialize the spans and built-in chains. Stored rounds list digests of this form, so it must not change."""

    def format_tuple(items: list[str]) -> str:
        return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"

    def format_spans(spans: Iterable[Span]) -> str:
        return format_tuple([f"Span(start={span.start}, end={span.end}, type={span.type!r})" for span in spans])

    chains = [
        f"Chain(type={chain.type!r}, spans={format_spans(chain.spans)})"
        for chain in annotations.chains
        if chain.type in CHAIN_TYPES
    ]
    return f"Markup(spans={format_spans(annotations.spans)}, chains={format_tuple(chains)})"
