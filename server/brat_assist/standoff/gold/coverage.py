"""Determines the layers and types that each finished document was annotated for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from brat_assist.standoff.gold.completeness import infer_complete_types
from brat_assist.standoff.gold.document_files import DocumentFiles
from brat_assist.standoff.gold.origin import infer_label_origin
from brat_assist.standoff.gold.records import GoldDocument, GoldRecord, select_layers
from brat_assist.standoff.layers import BUILTIN_TYPES, MENTION, Layer, get_layers_for_types, is_custom_type


@dataclass(frozen=True)
class AnnotationCoverage:
    """The types that were annotated, as inferred from all finished documents together."""

    # The built-in types that occur in documents without a provenance record.
    builtin_types_by_directory: Mapping[str, set[str]] = field(default_factory=dict)
    # The custom types that each document is complete for.
    custom_types_by_document: Mapping[str, frozenset[str]] = field(default_factory=dict)

    @classmethod
    def from_documents(
        cls, finished_documents: Sequence[DocumentFiles], *, trust_empty: bool = False
    ) -> AnnotationCoverage:
        """Infer the coverage. Empty `.ann` files count only with `trust_empty`, as brat creates one for any text."""
        documents = [files for files in finished_documents if trust_empty or not files.ann.is_empty]
        builtin_types = defaultdict[str, set[str]](set)
        for files in documents:
            if files.provenance is None:
                annotations = files.settings.types.to_internal_types(files.annotations)
                builtin_types[files.directory] |= annotations.types.intersection(BUILTIN_TYPES)
        return cls(builtin_types, infer_complete_types(files.custom_type_usage for files in documents))


def build_gold_record(files: DocumentFiles, coverage: AnnotationCoverage, *, trust_empty: bool = False) -> GoldRecord:
    """Convert a finished document to gold, with only the layers and custom types that it is complete for."""
    annotations = files.settings.types.to_internal_types(files.annotations)
    if files.provenance:
        layers = files.provenance.annotated_layers
    elif files.manifest_entry:
        layers = files.manifest_entry.layers
    elif files.ann.is_empty and not trust_empty:
        layers = frozenset()
    else:
        types = coverage.builtin_types_by_directory.get(files.directory, annotations.types)
        layers = get_layers_for_types(types)
        if MENTION not in annotations.types and len(files.text) > files.settings.coreference_up_to:
            layers -= {Layer.COREFERENCE}
    complete_types = files.custom_type_usage.confirmed_types
    # An export loses the finishing times that the inference needs, so its manifest takes precedence.
    if not (files.manifest_entry and files.manifest_entry.custom_types):
        complete_types = coverage.custom_types_by_document.get(files.name, complete_types)
    entity_types = frozenset(filter(files.settings.is_type_enabled, complete_types))
    layers = layers | {Layer.ENTITIES} if entity_types else layers - {Layer.ENTITIES}
    annotations = select_layers(annotations, layers).filter_spans(
        lambda span: span.type in entity_types or not is_custom_type(span.type)
    )
    gold = GoldDocument(files.name, files.text, annotations, layers, entity_types)
    return GoldRecord(files, gold, infer_label_origin(files))
