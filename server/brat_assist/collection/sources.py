"""Groups a collection's documents by the source, such as a patent or an abstract, that they are parts of."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from brat_assist.collection.database.documents import find_documents_by_text
from brat_assist.collection.database.parts import find_parts_by_source
from brat_assist.collection.documents import Document, DocumentState
from brat_assist.collection.folder import Collection
from brat_assist.collection.gold import GoldReader, find_document_parts
from brat_assist.standoff.document import merge_overlapping_sets
from brat_assist.standoff.files import InvalidFileError
from brat_assist.standoff.gold import GoldRecord
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.source_index import SourcePart
from brat_assist.standoff.split import is_test_source

_MAX_FAMILY_SIZE = 4  # a part shared by more sources is boilerplate, and would move them all to the test split
_UNANNOTATED_MESSAGE = "nobody has annotated it. If it has nothing to mark, give it a Done mark"
_ORPHANED_COPY_MESSAGE = (
    "it is an annotator's copy whose original is missing or changed. Put that back, or delete the copy"
)


@dataclass
class SourceDocuments:
    """One imported record, or one text that was not imported."""

    name: str
    parts: dict[int, SourcePart] = field(default_factory=dict)  # by position. Empty if it was not imported
    documents: defaultdict[int, list[Document]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def part_count(self) -> int:
        return max([1, *(part.part_count for part in self.parts.values())])


@dataclass(frozen=True)
class GoldPart:
    """A gold document with its offset and section in its source."""

    record: GoldRecord
    start: int
    section: str
    copies: list[GoldRecord]  # other documents with its words, whose labels do not contradict it

    @property
    def records(self) -> list[GoldRecord]:
        """`record` and its `copies`."""
        return [self.record, *self.copies]

    @property
    def layers(self) -> frozenset[Layer]:
        return self.record.document.layers.union(*(copy.document.layers for copy in self.copies))

    @property
    def custom_types(self) -> frozenset[str]:
        return self.record.document.custom_types.union(*(copy.document.custom_types for copy in self.copies))


class SourceIndex:
    """A collection's documents, grouped by source.

    `exclusion_reasons` has the reason, by name, for each document that should have been read but could not be.
    """

    def __init__(self, collection: Collection, gold_reader: GoldReader) -> None:
        self._collection, self._gold_reader = collection, gold_reader
        self.exclusion_reasons = dict.fromkeys(
            (copy.name for copy in gold_reader.orphaned_copies), _ORPHANED_COPY_MESSAGE
        )
        self._record_by_name = self._read_gold()
        self._copies = defaultdict[tuple[str, str], list[GoldRecord]](list)
        for record in self._record_by_name.values():
            self._copies[record.source_digest, record.files.words_digest].append(record)
        by_key: dict[str, SourceDocuments] = {}
        for document in gold_reader.documents:
            match find_document_parts(collection, document):
                case []:
                    source = by_key[f"/{document.name}"] = SourceDocuments(document.name.removesuffix(".txt"))
                    source.documents[0].append(document)
                case [part]:
                    metadata = part.source_metadata
                    if metadata.key not in by_key:
                        siblings = find_parts_by_source(collection.ledger, metadata.key)
                        parts_by_position = {sibling.position: sibling for sibling in siblings}
                        by_key[metadata.key] = SourceDocuments(metadata.name, parts_by_position)
                    by_key[metadata.key].documents[part.position].append(document)
                case candidates if document.state is DocumentState.FINISHED:
                    files = " or ".join(part.name for part in candidates[:3])
                    self.exclusion_reasons[document.name] = (
                        f"several records have its words, and nothing says which it is. Give it back its name: {files}"
                    )
        self.entries = sorted(by_key.items(), key=lambda pair: (pair[1].name, pair[0]))

    def take_finished_parts(self, source: SourceDocuments) -> list[GoldPart]:
        """Return the finished parts of `source`, except those that a source with the same words has taken."""

        def take_copies(documents: list[Document]) -> list[GoldRecord]:
            records = [
                self._record_by_name[document.name] for document in documents if document.name in self._record_by_name
            ]
            copies = [
                copy
                for record in records
                for copy in self._copies.pop((record.source_digest, record.files.words_digest), [])
            ]
            return sorted(copies, key=lambda copy: not any(copy is record for record in records))

        return self._read_parts(source, take_copies)

    def read_unfinished_parts(self, source: SourceDocuments) -> list[GoldPart]:
        """Return the parts of `source` that have annotations and no finished copy."""

        def read_best_record(documents: list[Document]) -> list[GoldRecord]:
            if any(document.state is DocumentState.FINISHED for document in documents):
                return []
            annotated = (document for document in documents if document.state is not DocumentState.NEW)
            for document in sorted(annotated, key=lambda document: not document.state.has_annotator_work)[:1]:
                try:
                    return [self._gold_reader.read_record(document)]
                except InvalidFileError as error:
                    self.exclusion_reasons[document.name] = error.cause
            return []

        return self._read_parts(source, read_best_record)

    def find_test_sources(self, gold_parts: Iterable[GoldPart]) -> set[str]:
        """Return the test split's sources, plus all that share a part with one, directly or transitively."""
        sources_by_part = defaultdict[tuple[str, str], set[str]](set)
        for gold_part in gold_parts:
            sources_by_part["words", gold_part.record.files.words_digest].add(gold_part.record.source_digest)
        for part in (part for _, source in self.entries for part in source.parts.values()):
            sources_by_part["text", part.text_digest].add(part.source_metadata.source)
        families = [sources for sources in sources_by_part.values() if len(sources) <= _MAX_FAMILY_SIZE]
        groups = merge_overlapping_sets([*families, *([source] for source in set().union(*sources_by_part.values()))])
        return {source for group in groups if any(map(is_test_source, group)) for source in group}

    def _read_gold(self) -> dict[str, GoldRecord]:
        gold = self._gold_reader.read_corpus()
        self.exclusion_reasons |= {str(error.path): error.cause for error in gold.file_errors} | gold.conflicts
        self.exclusion_reasons |= {
            record.document.name: _UNANNOTATED_MESSAGE for record in gold.records if record.files.ann.is_empty
        }
        return {
            record.document.name: record
            for record in gold.records
            if record.document.name not in self.exclusion_reasons
        }

    def _read_parts(
        self, source: SourceDocuments, read_records: Callable[[list[Document]], list[GoldRecord]]
    ) -> list[GoldPart]:
        gold_parts, start = [], 0
        for position in range(source.part_count):
            documents = source.documents[position]
            if copies := read_records(documents):
                section = source.parts[position].section if source.parts else "text"
                gold_parts.append(GoldPart(copies[0], start, section, copies[1:]))
            start += len(copies[0].document.text) if copies else self._get_part_length(source, position, documents)
        return gold_parts

    def _get_part_length(self, source: SourceDocuments, position: int, present_documents: list[Document]) -> int:
        """Return the current length of an unread part, or its original length if it has been deleted."""
        part = source.parts.get(position)
        if present_documents or part is None:
            return present_documents[0].text_length if present_documents else 0
        return part.length or next(
            (document.text_length for document in find_documents_by_text(self._collection.ledger, part.text_digest)), 0
        )
