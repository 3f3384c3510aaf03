"""Decides which layers to suggest for a document, given its state, its settings and the active models."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from brat_assist.collection.database.documents import (
    has_logged_action,
    list_unedited_without_layer,
    list_unopened_from_other_rounds,
)
from brat_assist.collection.database.log_ingestion import find_brat_log, ingest_log
from brat_assist.collection.directory_config import DirectoryConfig
from brat_assist.collection.disk.signature import FileSignature
from brat_assist.collection.documents import Document, DocumentState
from brat_assist.collection.folder import Collection
from brat_assist.collection.parts import find_candidate_parts, get_unique_part_id
from brat_assist.collection.reconcile.texts import DecodedText
from brat_assist.formats.claims import is_claims_text
from brat_assist.formats.records import ABSTRACT, CLAIMS, DESCRIPTION
from brat_assist.pipeline.registry import SUGGESTERS, get_layers
from brat_assist.pipeline.requests import SuggestionRequest
from brat_assist.settings import Settings
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.layers import Layer, get_layers_for_types
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.provenance import ProvenanceRecord, SkippedLayers, SkipReason, read_provenance
from brat_assist.standoff.source_index import SourcePart
from brat_assist.standoff.split import compute_source_digest, is_blind_source

MIN_LOG_IDLE_SECONDS = 30 * 60.0  # after this long without a log entry, no annotator is assumed to be active


@dataclass(frozen=True)
class PassOptions:
    """Options of one pass that override or extend the settings."""

    layers: frozenset[Layer] | None = None
    add_missing: bool = False
    is_opening: bool = False  # an annotator is about to open the document through the proxy


@dataclass(frozen=True)
class SuggestionJob:
    """A suggestion request for one document, with everything needed to publish the response."""

    document_name: str
    request: SuggestionRequest
    round: int
    skipped_layers: SkippedLayers
    is_blind: bool
    config: DirectoryConfig
    text: DecodedText
    ann: AnnFile  # as read. Publishing fails if the file has changed since
    replaces_ann: bool  # otherwise the suggestions are appended
    only_if_unopened: bool
    part_id: str
    custom_types: frozenset[str]  # to suggest
    text_signature: FileSignature | None = None
    ann_existed: bool = False


def plan_job(
    collection: Collection,
    document: Document,
    text: DecodedText,
    ann: AnnFile,
    config: DirectoryConfig,
    options: PassOptions,
) -> SuggestionJob | None:
    """Return the job that suggests the layers which `document` needs, or None if it needs none."""
    settings = config.settings
    is_text_changed = (
        document.state is DocumentState.SUGGESTED and document.annotated_text_digest != document.text_digest
    )
    is_outdated = not is_text_changed and is_renewable(collection, document, is_opening=options.is_opening)
    replaces_ann = is_text_changed or is_outdated
    needs_all_layers = replaces_ann or document.state is DocumentState.NEW
    if document.state is DocumentState.FINISHED or not (
        needs_all_layers or options.add_missing or awaits_new_layers(collection, document)
    ):
        return None

    layers = settings.layers if options.layers is None else options.layers
    skipped_layers: dict[Layer, SkipReason] = {}
    provenance = read_provenance(ann)
    if is_outdated and provenance:
        layers, skipped_layers = (
            provenance.suggested_layers | (layers & _get_unpretrained_layers()),
            dict(provenance.skipped_layers),
        )
    active_models = collection.rounds.serving()
    layers, custom_types = active_models.select_layers(settings, layers)
    existing = DocumentAnnotations()
    if not needs_all_layers:
        if not options.add_missing:
            layers = (layers & _get_unpretrained_layers()).difference(
                dict(provenance.skipped_layers) if provenance else ()
            )
        existing = settings.types.to_internal_types(read_annotations(ann, settings.types))
        layers, skipped_layers, custom_types = _find_missing_layers(layers, custom_types, provenance, existing.types)
    parts = find_candidate_parts(collection, document.name, document.text_digest, document.part_id)
    part = next(iter(parts), None)
    skipped_layers |= find_skipped_layers(layers, text.content, part, settings)
    if not layers or not (needs_all_layers or layers - skipped_layers.keys()):
        return None

    request = SuggestionRequest(
        text.content, layers - skipped_layers.keys(), active_models.models, settings.resources, existing
    )
    can_be_blind = needs_all_layers and not is_outdated and settings.blind_share > 0
    is_blind = can_be_blind and is_blind_source(
        part.source_metadata.source if part else compute_source_digest(text.content), settings.blind_share
    )
    return SuggestionJob(
        document.name,
        request,
        active_models.round,
        tuple(skipped_layers.items()),
        is_blind,
        config,
        text,
        ann,
        replaces_ann,
        is_outdated,
        get_unique_part_id(parts),
        custom_types,
    )


def find_skipped_layers(
    layers: frozenset[Layer], text: str, part: SourcePart | None, settings: Settings
) -> dict[Layer, SkipReason]:
    """Return those of `layers` whose suggester is length-limited and must skip `text`, each with the reason.

    Their suggestions would be too many to review in a patent's description. Claims get them at any length.
    """
    limited_layers = sorted(layers & get_layers(spec for spec in SUGGESTERS if spec.is_length_limited))
    if part and part.section in (ABSTRACT, CLAIMS, DESCRIPTION):
        return dict.fromkeys(limited_layers, SkipReason.DESCRIPTION) if part.section == DESCRIPTION else {}
    is_too_long = limited_layers and _exceeds_length(text, settings.coreference_up_to) and not is_claims_text(text)
    return dict.fromkeys(limited_layers, SkipReason.TOO_LONG) if is_too_long else {}


def _exceeds_length(text: str, max_length: int) -> bool:
    """Return whether `text` is longer than `max_length`, counting each run of whitespace as one character."""
    words = text.lstrip("\ufeff").split(maxsplit=min(max_length, len(text)))
    return sum(map(len, words)) + len(words) - 1 > max_length


def _find_missing_layers(
    requested_layers: frozenset[Layer],
    custom_types: frozenset[str],
    provenance: ProvenanceRecord | None,
    existing_types: set[str],
) -> tuple[frozenset[Layer], dict[Layer, SkipReason], frozenset[str]]:
    """Return the layers to add to a non-empty file, the manually annotated layers, and the custom types to add.

    A layer that was suggested before and has no annotations was rejected, so it is not missing.
    """
    if provenance and provenance.is_blind:
        return frozenset(), {}, frozenset()
    custom_types = custom_types.difference(existing_types, provenance.custom_types if provenance else ())
    present = get_layers_for_types(existing_types) - {Layer.ENTITIES}
    annotated = provenance.annotated_layers if provenance else frozenset()
    missing = (requested_layers - present - annotated - {Layer.ENTITIES}) | get_layers_for_types(custom_types)
    if not missing & {Layer.CITATIONS, Layer.PATENT_CITATIONS}:
        # Chains join suggested citations only.
        missing -= {Layer.CITATION_CHAINS}
    return missing, dict.fromkeys(sorted(present - annotated), SkipReason.ALREADY_ANNOTATED), custom_types


def awaits_new_layers(collection: Collection, document: Document) -> bool:
    """Return whether an unedited `document` lacks a layer that had no model when it got its suggestions.

    Such a layer is added even after an opening, since the next document is open while the first round runs.
    """
    if document.state.has_annotator_work or document.is_blind:
        return False
    layers = _find_trained_layers(collection, collection.get_text_path(document.name).parent)
    return bool(layers.difference(document.suggested_layers.split(", ")))


def _get_unpretrained_layers() -> frozenset[Layer]:
    return get_layers(spec for spec in SUGGESTERS if not spec.has_pretrained_model)


def _find_trained_layers(collection: Collection, directory: Path) -> frozenset[Layer]:
    """Return the layers with no pretrained model that can be suggested in `directory` now."""
    config = collection.get_directory_config(directory)
    if config.error:
        return frozenset()
    layers = config.settings.layers & _get_unpretrained_layers()
    return collection.rounds.serving().select_layers(config.settings, layers)[0]


def is_renewable(collection: Collection, document: Document, *, is_opening: bool) -> bool:
    """Return whether the active models may replace the suggestions of `document`, which nobody may have seen.

    With `is_opening`, the proxy's lock excludes brat. Otherwise brat's log must be idle.
    """
    if document.state is not DocumentState.SUGGESTED or document.is_blind:
        return False
    if document.round in (None, collection.rounds.serving().round):  # imported suggestions have no round
        return False
    directory = collection.get_text_path(document.name).parent
    if not is_opening and not _is_log_idle(collection, directory):
        return False
    if log_file := find_brat_log(directory):
        ingest_log(collection, log_file)
    return not collection.ledger.was_opened(document.name)


def find_renewable_documents(collection: Collection) -> set[str]:
    """Return the names of the unchanged documents for which the active models may renew or add suggestions."""

    def filter_by_directory(names: list[str], predicate: Callable[[Path], bool]) -> set[str]:
        directories = {name: name.rpartition("/")[0] for name in names}
        matching = {directory for directory in set(directories.values()) if predicate(collection.root / directory)}
        return {name for name, directory in directories.items() if directory in matching}

    def is_trained(layer: Layer, directory: Path) -> bool:
        return layer in _find_trained_layers(collection, directory)

    database, active_models = collection.ledger, collection.rounds.serving()
    names = filter_by_directory(
        list_unopened_from_other_rounds(database, active_models.round), partial(_is_log_idle, collection)
    )
    for layer in active_models.available_layers & _get_unpretrained_layers():
        names |= filter_by_directory(list_unedited_without_layer(database, layer), partial(is_trained, layer))
    return names


def _is_log_idle(collection: Collection, directory: Path) -> bool:
    log_file = find_brat_log(directory)
    signature = FileSignature.from_path(log_file) if log_file else None
    if not log_file or not signature or signature.seconds_since_modified < MIN_LOG_IDLE_SECONDS:
        return False
    # A log shared with other collections is trusted only once one of its lines has matched a document here.
    return log_file.is_relative_to(collection.root) or has_logged_action(collection.ledger)
