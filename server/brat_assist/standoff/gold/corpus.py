"""Collects gold records into a corpus, without duplicates or conflicting copies."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from brat_assist.standoff.alignment import compute_character_counts
from brat_assist.standoff.document import merge_overlapping_sets
from brat_assist.standoff.files import InvalidFileError
from brat_assist.standoff.gold.origin import LabelOrigin
from brat_assist.standoff.gold.records import GoldDocument, GoldRecord
from brat_assist.standoff.layers import ALL_LAYERS, Layer, is_custom_type


@dataclass
class GoldCorpus:
    records: list[GoldRecord] = field(default_factory=list)  # all finished documents
    distinct_records: list[GoldRecord] = field(default_factory=list)  # one per text, to train and score on
    conflicts: dict[str, str] = field(default_factory=dict)  # why each conflicting copy is excluded, by name
    file_errors: list[InvalidFileError] = field(default_factory=list)
    unfinished_count: int = 0

    @property
    def documents(self) -> list[GoldDocument]:
        return [record.document for record in self.distinct_records]

    @property
    def exclusion_messages(self) -> list[str]:
        return [*map(str, self.file_errors), *(f"{name}: {reason}" for name, reason in self.conflicts.items())]


def build_gold_corpus(records: Sequence[GoldRecord]) -> GoldCorpus:
    """Build a corpus from `records`, in which copies of one text or part count once.

    The remaining copy gets the most biased origin of all. Copies that disagree are excluded. Built-in and custom
    types are compared separately, since a text may be annotated for each in a different directory.
    """
    labelled_records = [record for record in records if record.document.layers]
    # Records that share a digest or a part id are merged into one group, which also contains their indexes.
    identities = (
        (index, record.files.words_digest, record.files.part_id or index)
        for index, record in enumerate(labelled_records)
    )
    gold = GoldCorpus(list(records))
    for group in merge_overlapping_sets(identities):
        copies = [labelled_records[index] for index in sorted(key for key in group if isinstance(key, int))]
        layers_by_name = defaultdict[str, frozenset[Layer]](frozenset)
        for layers in (frozenset(ALL_LAYERS - {Layer.ENTITIES}), frozenset({Layer.ENTITIES})):
            candidates = [copy for copy in copies if copy.document.layers & layers]
            if conflicts := _find_conflicts(candidates, layers):
                gold.conflicts |= conflicts
            elif candidates:
                # Prefer a copy in the test split, so that its text is never trained on.
                layers_by_name[max(candidates, key=lambda copy: copy.is_test).document.name] |= layers
        origin = LabelOrigin.get_most_biased(copy.origin for copy in copies)
        gold.distinct_records += (
            GoldRecord(copy.files, copy.document.select_layers(layers_by_name[copy.document.name]), origin)
            for copy in copies
            if copy.document.name in layers_by_name
        )
    return gold


def _find_conflicts(copies: Sequence[GoldRecord], layers: frozenset[Layer]) -> dict[str, str]:
    """If `copies` of a document disagree on `layers`, return the reason to leave out each, by its name."""
    if len(copies) < 2 or len({_build_comparison_key(copy, layers) for copy in copies}) == 1:
        return {}
    names = [copy.document.name for copy in copies]
    return {
        name: f"it differs from its finished copy {next(other for other in names if other != name)}. "
        "Keep one, or make them agree"
        for name in names
    }


def _build_comparison_key(record: GoldRecord, layers: frozenset[Layer]) -> Hashable:
    """Return the labels of `record` in `layers`, with offsets that ignore white space, to compare copies.

    The layer `entities` covers every annotation that involves a custom span. Notes are ignored.
    """
    files = record.files
    character_counts = compute_character_counts(files.text)
    annotations = replace(files.internal_annotations, notes=()).map_spans(
        lambda span: span.map_offsets(character_counts.__getitem__)
    )
    builtin_annotations = annotations.filter_spans(lambda span: not is_custom_type(span.type))
    labels = frozenset((*builtin_annotations, *builtin_annotations.chains))
    if Layer.ENTITIES in layers:
        labels = frozenset((*annotations, *annotations.chains)) - labels
    return files.words_digest, labels, record.document.layers & layers
