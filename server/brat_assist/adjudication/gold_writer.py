"""Writes the adjudicated gold of two copies into their original, and marks it as finished."""

from collections.abc import Sequence

from brat_assist.adjudication.compared_copies import ComparedCopies
from brat_assist.adjudication.pairs import ADJUDICATED_MARKER, read_pair
from brat_assist.collection.folder import Collection
from brat_assist.collection.gold import read_document_files
from brat_assist.collection.reconcile import publishing
from brat_assist.collection.reconcile.reconciler import Reconciler
from brat_assist.collection.versions import save_version
from brat_assist.errors import AssistError
from brat_assist.file_status import exists
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.gold import AnnotationCoverage, DocumentFiles, build_gold_record
from brat_assist.standoff.layers import DONE, Layer
from brat_assist.standoff.provenance import ProvenanceRecord, SkipReason, compute_digest
from brat_assist.standoff.rendering import build_done_lines, find_max_id
from brat_assist.standoff.serialization import serialize_annotations


def adjudicate_pair(
    collection: Collection, name: str, choices: Sequence[str], version: str, *, overwrite_original: bool = False
) -> None:
    """Write the gold that results from `choices` into the original `name`. The copies are unchanged.

    `version` must be the pair's current version. Edits in the original are replaced only with `overwrite_original`,
    and are saved in its history first.
    """
    pair = read_pair(collection, name)
    if not (pair and pair.original and pair.compared and pair.can_be_adjudicated):
        raise AssistError(f"{name} does not have two finished copies that await adjudication.")
    if pair.version != version:
        raise AssistError("A copy or the original has changed since this page was loaded. Reload it and choose again.")
    if pair.original.state.has_annotator_work and not overwrite_original:
        raise AssistError(
            f"The original {name} has been edited. To adjudicate it, confirm that these edits may be replaced."
        )
    gold = pair.compared.comparison.build_gold(choices)
    original = read_document_files(collection, pair.original)
    if original.settings.finished:
        raise AssistError(f"{name} is in a directory of finished gold, which is read-only.")
    with collection.lock_document(name):
        first_id = publishing.compute_next_id(collection, name, original.ann)
        type_names, text = original.settings.types, original.text
        lines, _ = serialize_annotations(gold, text, type_names, first_id + 1)
        last_id = max(first_id, find_max_id(AnnFile.from_annotations(lines))) + 1
        lines += build_done_lines(type_names.to_configured_name(DONE), text, last_id)
        lines.append(_build_provenance(pair.compared, original, last_id).to_comment_line(first_id))
        if pair.original.state.has_annotator_work:
            save_version(collection.ledger, pair.original, original.ann)
        expected_content = str(original.ann).encode() if exists(collection.get_ann_path(name)) else None
        if not publishing.overwrite_ann(collection, name, expected_content, str(AnnFile.from_annotations(lines))):
            raise AssistError(f"Someone is saving {name}. Try again.")
    Reconciler(collection).refresh_documents([name])


def _build_provenance(compared: ComparedCopies, original: DocumentFiles, last_id: int) -> ProvenanceRecord:
    """Return the provenance record of the adjudicated document.

    It covers the layers that both copies were annotated for, and counts as assisted if either copy had suggestions.
    """
    copies = (compared.first, compared.second)
    used_types = set[str]().union(*AnnotationCoverage.from_documents(copies).builtin_types_by_directory.values())
    gold_records = (build_gold_record(copy, AnnotationCoverage({copy.directory: used_types})) for copy in copies)
    layers = frozenset.intersection(*(record.document.layers for record in gold_records))
    provenances = [copy.provenance for copy in copies if copy.provenance]
    suggested_layers = layers if any(copy.has_suggestions for copy in copies) else frozenset()
    is_blind = any(provenance.is_blind for provenance in provenances)
    unassisted_reason = SkipReason.BLIND if is_blind else SkipReason.ALREADY_ANNOTATED
    skipped_layers: dict[Layer, SkipReason] = {
        layer: reason
        for provenance in provenances
        for layer, reason in provenance.skipped_layers
        if reason not in (SkipReason.BLIND, SkipReason.ALREADY_ANNOTATED)
    }
    skipped_layers |= dict.fromkeys(sorted(layers - suggested_layers), unassisted_reason)
    return ProvenanceRecord(
        max((provenance.round for provenance in provenances), default=0),
        suggested_layers,
        tuple(skipped_layers.items()),
        last_id,
        compute_digest(original.text),
        ADJUDICATED_MARKER,
        original.part_id,
        compared.first.custom_type_usage.declared_types & compared.second.custom_type_usage.declared_types,
    )
