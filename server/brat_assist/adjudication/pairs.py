"""Matches two annotators' copies of a document with each other and with their original."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from brat_assist.adjudication.compared_copies import ComparedCopies
from brat_assist.collection.database.pairs import PairState, find_present_by_text, get_pair_text_digests
from brat_assist.collection.documents import Document, DocumentState, get_copy_annotator, get_original_name
from brat_assist.collection.folder import Collection
from brat_assist.collection.gold import read_document_files
from brat_assist.collection.reconcile.reconciler import Reconciler
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.files import InvalidFileError
from brat_assist.standoff.gold import DocumentFiles
from brat_assist.standoff.parsing import read_annotations

# Stored as the content digest of an adjudicated document's provenance record. Its suggestions are in the copies.
ADJUDICATED_MARKER = "settled"


@dataclass(frozen=True)
class CopyPair:
    name: str  # of the original
    original: Document | None
    copies: tuple[Document, ...]  # two, or one if the other was deleted
    state: PairState
    compared: ComparedCopies | None  # None until both copies are finished

    @property
    def users(self) -> tuple[str, ...]:
        return tuple(get_copy_annotator(copy.name) or "" for copy in self.copies)

    @property
    def version(self) -> str:
        """A digest that changes with either copy, and with the original."""
        return "".join(document.content_digest for document in (*self.copies, self.original) if document)

    @property
    def can_be_adjudicated(self) -> bool:
        return self.compared is not None and self.state in (PairState.READY, PairState.BYPASSED)


def is_adjudicated(files: DocumentFiles) -> bool:
    return files.provenance is not None and files.provenance.content_digest == ADJUDICATED_MARKER


def find_pairs_by_text(collection: Collection, text_digest: str) -> list[CopyPair]:
    """Find the pairs of copies that have this text.

    Copies and their original are matched by their text, so that any of them can be renamed or moved.
    """
    documents = find_present_by_text(collection.ledger, text_digest)
    originals = {document.name: document for document in documents if not get_original_name(document.name)}
    copies_by_name = defaultdict(list)
    for copy in (document for document in documents if document.name not in originals):
        copies_by_name[get_original_name(copy.name) or ""].append(copy)
    groups = {name: copies for name, copies in copies_by_name.items() if len(copies) > 1}
    unpaired = [copies[0] for copies in copies_by_name.values() if len(copies) == 1]
    renamed = {get_copy_annotator(copy.name): copy for copy in unpaired}
    if len(renamed) > 1:
        copies = sorted(renamed.values(), key=lambda copy: copy.name)
        groups[max((get_original_name(copy.name) or "" for copy in copies), key=originals.__contains__)] = copies
    else:
        groups |= {get_original_name(copy.name) or "": [copy] for copy in unpaired}
    unmatched_originals = [document for name, document in originals.items() if name not in groups]
    pairs = []
    for name, copies in groups.items():
        original = originals.get(name) or _find_renamed_original(collection, copies, unmatched_originals)
        unmatched_originals = [document for document in unmatched_originals if document is not original]
        pairs.append(_build_pair(collection, name, original, tuple(copies[:2])))
    return pairs


def read_pair(collection: Collection, name: str) -> CopyPair | None:
    """Return the pair whose original is `name`, after refreshing its documents from disk."""
    database, reconciler = collection.ledger, Reconciler(collection)
    digests = get_pair_text_digests(database, name)
    for digest in digests:
        reconciler.refresh_documents([document.name for document in find_present_by_text(database, digest)])
    return next(
        (pair for digest in digests for pair in find_pairs_by_text(collection, digest) if pair.name == name), None
    )


def _find_renamed_original(
    collection: Collection, copies: list[Document], candidates: list[Document]
) -> Document | None:
    """Return the most likely original of `copies` among `candidates`.

    A candidate whose provenance record names another imported part is excluded, even if its text is the same.
    """
    part_ids, file_names = {copy.part_id for copy in copies} - {""}, {Path(copy.name).name for copy in copies}

    def rank_candidate(candidate: Document) -> tuple[bool, ...]:
        has_same_name = Path(candidate.name).name in file_names
        return (
            candidate.part_id in part_ids,
            _is_adjudicated_original(collection, candidate),
            has_same_name,
            not candidate.state.has_annotator_work,
        )

    eligible = (
        candidate for candidate in candidates if candidate.part_id in part_ids or not (part_ids and candidate.part_id)
    )
    return max(eligible, key=rank_candidate, default=None)


def _build_pair(collection: Collection, name: str, original: Document | None, copies: tuple[Document, ...]) -> CopyPair:
    compared = _compare_copies(collection, copies)
    if original is None:
        state = PairState.ORPHANED
    elif original.state is DocumentState.FINISHED:
        state = PairState.ADJUDICATED if _is_adjudicated_original(collection, original) else PairState.BYPASSED
    elif len(copies) < 2:
        state = PairState.INCOMPLETE
    else:
        state = PairState.READY if compared else PairState.WAITING
    return CopyPair(original.name if original else name, original, copies, state, compared)


def _compare_copies(collection: Collection, copies: tuple[Document, ...]) -> ComparedCopies | None:
    if len(copies) < 2 or any(copy.state is not DocumentState.FINISHED for copy in copies):
        return None
    try:
        first, second = (read_document_files(collection, copy) for copy in copies)
    except InvalidFileError:
        return None
    published = (
        AnnFile.parse(publication.lines)
        for copy in copies
        for publication in collection.ledger.list_publications(copy.name)
    )
    suggested_spans = (span.normalize(first.text) for ann in published for span in read_annotations(ann).spans)
    return ComparedCopies(first, second, frozenset(suggested_spans))


def _is_adjudicated_original(collection: Collection, original: Document) -> bool:
    try:
        return is_adjudicated(read_document_files(collection, original))
    except InvalidFileError:
        return False
