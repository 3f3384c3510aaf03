"""Imports labelled records as finished gold."""

from brat_assist.collection.database.parts import find_parts_by_name
from brat_assist.collection.disk.permissions import create_shared_files
from brat_assist.collection.documents import DocumentState
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing.importer import MAX_DOCUMENTS_PER_DIRECTORY
from brat_assist.collection.importing.label_importer import LabelImporter
from brat_assist.collection.importing.revisions import remove_untouched_parts
from brat_assist.errors import UnsupportedInputError
from brat_assist.file_status import exists
from brat_assist.formats.records import RecordLabels, SourceRecord
from brat_assist.settings import SETTINGS_FILE_NAME
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.gold import get_first_id
from brat_assist.standoff.layers import COREFERENCE, DONE, MENTION, Layer
from brat_assist.standoff.rendering import build_done_lines
from brat_assist.standoff.serialization import serialize_annotations


class GoldImporter(LabelImporter):
    """Creates new finished directories for each import, since a directory counts as complete for its types."""

    directory_prefix = "gold-"
    relaxes_schema = True

    def __init__(self, collection: Collection) -> None:
        super().__init__(collection)
        self._has_fixed_directory = True  # `_select_directory` changes the directory
        self._last_directory_number = max(self._list_directory_numbers(), default=0)
        self._directory_number_by_coverage: dict[frozenset[str], int] = {}  # the latest for each coverage
        self._superseded_groups: list[list[str]] = []
        self._conflict_count = self._empty_count = 0
        self._has_builtin_mentions = False

    def finish_import(self) -> None:
        """Complete the import, and remove the untouched documents that an import without labels made of its texts."""
        self.flush()
        self._declare_mention_as_custom()
        super().finish_import()
        for names in self._superseded_groups:
            parts = [part for name in names for part in find_parts_by_name(self.collection.ledger, name)]
            if all(part.part_count == len(names) for part in parts):
                remove_untouched_parts(self.collection, parts)
        unfinished_count = sum(exists(self.collection.get_text_path(names[0])) for names in self._superseded_groups)
        notices = {
            "Records with no label, which count as texts with nothing to mark: {}.": self._empty_count,
            "Texts that the collection also has in an unfinished document: {}.": unfinished_count,
            "Texts that the collection has finished with other labels: {}. Neither version counts until you delete "
            "one. To compare annotators, import each into a collection of its own.": self._conflict_count,
        }
        self.report.notices += (notice.format(count) for notice, count in notices.items() if count)

    def _declare_mention_as_custom(self) -> None:
        """Declare Mention a custom type if the import has it without chains, which the built-in type implies."""
        types = set[str]().union(*(annotations.types for annotations in self._imported_annotations))
        is_custom = self._type_names.to_configured_name(COREFERENCE) not in types and not self._has_builtin_mentions
        if is_custom and self._type_names.to_configured_name(MENTION) in types:
            for directory in self.report.directories:
                with (self.collection.root / directory / SETTINGS_FILE_NAME).open("a") as settings:
                    settings.write(f'\n[types]\n{MENTION} = "Coreference{MENTION}"\n')

    def _select_directory(self, coverage: frozenset[str]) -> None:
        """Switch to the directory for records annotated for `coverage`, or to a new one if that is full."""
        if (
            self._directory_number_by_coverage.get(coverage) == self._directory_number
            and self._directory_document_count < MAX_DOCUMENTS_PER_DIRECTORY
        ):
            return
        self.flush()
        if self._directory_number_by_coverage.get(coverage) in (None, self._directory_number):
            self._last_directory_number += 1
            self._directory_number_by_coverage[coverage] = self._last_directory_number
        self._directory_number = self._directory_number_by_coverage[coverage]
        self._switch_directory(self._get_numbered_directory())

    def _add_labelled(self, record: SourceRecord, labels: RecordLabels) -> list[str]:
        if labels.is_unreviewed:
            raise UnsupportedInputError(
                "its file says that nobody has approved its labels. Import it with --labels suggestions"
            )
        if labels.skip_messages and not labels.annotations.spans:
            raise UnsupportedInputError("none of its labels can be read, so it is no gold")
        has_conflict = False
        for names in self._find_existing_sources(record.text):
            documents = map(self.collection.ledger.get_document, names)
            if not all(document and document.state is DocumentState.FINISHED for document in documents):
                self._superseded_groups.append(names)
            elif self._read_annotations(names, record.text) == labels.annotations.normalize(record.text):
                self.report.duplicate_count += 1
                return []
            else:
                has_conflict = True
        self._conflict_count += has_conflict
        self._empty_count += not labels.annotations.spans
        self._has_builtin_mentions |= labels.has_builtin_names or Layer.COREFERENCE in labels.coverage
        self._select_directory(labels.coverage)
        parts = self._add_parts(record, labels.annotations)
        first_id = get_first_id(is_assisted=labels.is_assisted)
        for part, text, annotations in parts:
            lines, _ = serialize_annotations(annotations, text, self._type_names, first_id)
            # An empty file would not show that someone has read the text.
            lines = lines or build_done_lines(self._type_names.to_configured_name(DONE), text, first_id)
            self._pending_anns[part.name] = str(AnnFile.from_annotations(lines))
        return [part.name for part, _, _ in parts]

    def _prepare_directory(self) -> None:
        create_shared_files(self._directory, [(SETTINGS_FILE_NAME, b"finished = true\n")])
