"""Writing records into a collection as documents, each source once."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from brat_assist.collection.database.documents import find_unlisted_by_text
from brat_assist.collection.database.parts import (
    find_parts_by_prefix,
    find_parts_by_source,
    get_source_digests,
    get_source_keys_by_name,
)
from brat_assist.collection.disk.permissions import create_shared_directory, create_shared_files
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing.file_names import build_part_suffixes, generate_numbered_names, sanitize_file_name
from brat_assist.collection.importing.revisions import SourceVersionLog, replace_part
from brat_assist.collection.parts import append_to_part_list, load_part_list
from brat_assist.file_status import exists, is_file
from brat_assist.formats.doi import normalize_id, parse_doi
from brat_assist.formats.markup.html_text import unescape_entities
from brat_assist.formats.records import ReadResult, SkippedInput, SourceRecord
from brat_assist.formats.splitting import split_into_parts
from brat_assist.plurals import format_count
from brat_assist.standoff.files import walk_directory
from brat_assist.standoff.provenance import compute_digest
from brat_assist.standoff.source_index import SOURCE_INDEX_FILE_NAME, SourceMetadata, SourcePart
from brat_assist.standoff.split import compute_source_digest

IMPORT_DIRECTORY = "imported"
MAX_DOCUMENTS_PER_DIRECTORY = 300  # after any edit, brat's next listing parses the whole directory
# The Import page replaces the option with the name of its form field.
LABELS_OPTION_HINT = "import again with --labels gold or --labels suggestions"
_MAX_REPORTED_DOCUMENTS = 12
_MAX_REPORTED_SKIPS = 1000  # per category: empty, invalid and duplicate


@dataclass
class ImportReport:
    source_count: int = 0
    document_count: int = 0
    revised_count: int = 0  # the part of `source_count` that replaced an earlier version
    duplicate_count: int = 0  # sources that the collection already had
    skipped: list[SkippedInput] = field(default_factory=list)
    invalid_count: int = 0
    empty_count: int = 0
    label_count: int = 0  # spans and other annotations that were imported
    ignored_label_count: int = 0  # left out because the import did not request labels
    notices: list[str] = field(default_factory=list)
    first_documents: list[str] = field(default_factory=list)  # the names of the first few new documents
    directories: list[str] = field(default_factory=list)  # that contain the new documents

    def __str__(self) -> str:
        counts = {
            "already there": self.duplicate_count,
            "with no text": self.empty_count,
            "skipped": self.invalid_count,
        }
        other_counts = "".join(f", {count} {label}" for label, count in counts.items() if count)
        revised = f" ({self.revised_count} replacing an earlier version)" if self.revised_count else ""
        labels = f" with {format_count(self.label_count, 'label')}" if self.label_count else ""
        ignored = (
            f" {format_count(self.ignored_label_count, 'label')} left out: {LABELS_OPTION_HINT}."
            if self.ignored_label_count
            else ""
        )
        documents = format_count(self.document_count, "document")
        return f"{self.source_count} imported as {documents}{labels}{revised}{other_counts}.{ignored}"

    def add_source(self, document_names: list[str]) -> None:
        self.source_count += 1
        self.document_count += len(document_names)
        self.first_documents += document_names[: _MAX_REPORTED_DOCUMENTS - len(self.first_documents)]
        if (directory := document_names[0].rpartition("/")[0]) not in self.directories:
            self.directories.append(directory)


class PartText(NamedTuple):
    section: str
    text: str
    digest: str


class Importer:
    """Writes records into a collection as documents. Use it under the import lock, and call `finish_import`."""

    directory_prefix = ""

    def __init__(self, collection: Collection, directory: Path | None = None, *, verbatim: bool = False) -> None:
        """Write into `directory`, or by default into numbered subdirectories of `IMPORT_DIRECTORY`.

        An existing source that differs only in whitespace counts as a duplicate, unless `verbatim` is true.
        """
        self._is_verbatim = verbatim
        self.collection, self.report = collection, ImportReport()
        self.file_name = ""  # of the file from which the next records come
        self._has_fixed_directory = directory is not None
        self._pending_parts: dict[str, list[tuple[SourcePart, str]]] = {}
        self._parts_to_restore: dict[str, tuple[SourcePart, str]] = {}
        for path, file_names in walk_directory(collection.root):
            if SOURCE_INDEX_FILE_NAME in file_names:
                load_part_list(collection, path)
        self._source_key_by_name = get_source_keys_by_name(collection.ledger)
        self._known_source_digests = get_source_digests(collection.ledger)
        self._version_log = SourceVersionLog(collection)
        self._spellings_by_doi: dict[str, list[str]] = {}  # of sources whose name is not the canonical DOI
        for name in self._source_key_by_name:
            if (doi := parse_doi(name)) and doi != name:
                self._spellings_by_doi.setdefault(doi, []).append(name)
        self._directory_number = max(self._list_directory_numbers(), default=1)
        self._switch_directory(directory or self._get_numbered_directory())

    def import_item(self, item: ReadResult) -> None:
        self.report.ignored_label_count += item.ignored_label_count
        if isinstance(item, SourceRecord):
            self.add_record(item)
            return
        if item.is_benign and item.ignored_label_count:
            return
        self.report.empty_count += item.is_benign
        self.report.invalid_count += not item.is_benign
        if (self.report.empty_count if item.is_benign else self.report.invalid_count) <= _MAX_REPORTED_SKIPS:
            self.report.skipped.append(item)

    def add_record(self, record: SourceRecord) -> list[str]:
        """Queue the parts of `record` that the collection lacks, and return the names of all its parts."""
        source_digest = compute_source_digest(record.text)
        part_texts = [
            PartText(section.kind, text, compute_digest(text))
            for section in record.sections
            for text in split_into_parts(section.text)
        ]
        # If the existing source with a key cannot be reused, try the next key.
        for key in generate_source_keys(record, source_digest):
            if not (known_parts := self._get_source_parts(key)):
                break
            if key in self._pending_parts or self._can_reuse_source(known_parts, part_texts):
                self._version_log.record_version(key, record.version)
                self._restore_missing_parts(known_parts, part_texts)
                return [part.name for part in known_parts]
        variant_parts = [] if self._is_verbatim else self._find_variant_import(record, source_digest)
        if (
            variant_parts
            and variant_parts[0].source_metadata.source == source_digest
            and self._can_reuse_source(variant_parts, part_texts)
        ):
            self._restore_missing_parts(variant_parts, part_texts)
            return [part.name for part in variant_parts]
        source = SourceMetadata(key, source_digest, record.name, record.title, record.date)
        earlier_parts = [] if self._is_verbatim else variant_parts or self._find_other_version(record)
        if earlier_names := [part.name for part in earlier_parts]:
            if not variant_parts and self._apply_revision(record, source, earlier_parts, part_texts):
                return earlier_names
            self.report.duplicate_count += 1
            if self.report.duplicate_count <= _MAX_REPORTED_SKIPS:
                files = earlier_names[0] + (" and its other parts" if len(earlier_names) > 1 else "")
                cause = f"another version of it is there, and stays. To take this one, delete {files}"
                self.report.skipped.append(SkippedInput(record.name, cause, is_benign=True))
            return earlier_names
        if record.version is not None:
            self._source_key_by_name[record.name] = key
            self._version_log.record_version(key, record.version)
        return self._add_new_source(source, part_texts)

    def finish_import(self) -> None:
        self.flush()

    def flush(self) -> None:
        """Write the queued documents. The part list comes first, so that a watcher recognizes each text as a part."""
        groups = list(self._pending_parts.values())
        if groups:
            create_shared_directory(self._directory)
            append_to_part_list(self.collection, self._directory, [[part for part, _ in group] for group in groups])
        texts = (
            (*part.name.rpartition("/"), text)
            for part, text in itertools.chain(self._parts_to_restore.values(), *groups)
        )
        for directory, files in itertools.groupby(texts, key=lambda item: item[0]):
            create_shared_files(self.collection.root / directory, ((name, text.encode()) for _, _, name, text in files))
        self._pending_parts, self._parts_to_restore = {}, {}
        self._version_log.flush()

    def _apply_revision(
        self, record: SourceRecord, source: SourceMetadata, parts: list[SourcePart], part_texts: list[PartText]
    ) -> bool:
        """Replace the one part of a source if `record` is a later version of it, and return whether it did."""
        if record.version is None or len(parts) != 1 or len(part_texts) != 1:
            return False
        self.flush()
        (part,), (part_text,) = parts, part_texts
        if (old_text := self._read_text(part.name)) is None:
            return False
        old_version = self._version_log.get_version(part)
        # One version may be read from two formats, whose texts differ in their markup.
        if record.version < old_version or (
            record.version == old_version and _have_same_letters(old_text, part_text.text)
        ):
            return False
        new_part = SourcePart(part.name, part_text.digest, part_text.section, 0, 1, source, len(part_text.text))
        if not replace_part(self.collection, part, new_part, part_text.text):
            return False
        self._source_key_by_name[record.name] = source.key
        self._version_log.record_version(source.key, record.version)
        self.report.add_source([part.name])
        self.report.revised_count += 1
        return True

    def _add_new_source(self, source: SourceMetadata, part_texts: list[PartText]) -> list[str]:
        if (
            not self._has_fixed_directory
            and self._directory_document_count
            and self._directory_document_count + len(part_texts) > MAX_DOCUMENTS_PER_DIRECTORY
        ):
            self.flush()
            self._directory_number += 1
            self._switch_directory(self._get_numbered_directory())
        sections = [part_text.section for part_text in part_texts]
        file_names = self._allocate_file_names(sanitize_file_name(source.name), sections)
        names = [self._name_prefix + file_name for file_name in file_names]
        self._pending_parts[source.key] = [
            (
                SourcePart(
                    name, part_text.digest, part_text.section, position, len(part_texts), source, len(part_text.text)
                ),
                part_text.text,
            )
            for position, (name, part_text) in enumerate(zip(names, part_texts, strict=True))
        ]
        self._directory_document_count += len(part_texts)
        self.report.add_source(names)
        return names

    def _list_directory_numbers(self) -> list[int]:
        paths = (self.collection.root / IMPORT_DIRECTORY).glob(f"{self.directory_prefix}[0-9]*")
        return [int(number) for path in paths if (number := path.name.removeprefix(self.directory_prefix)).isdecimal()]

    def _get_numbered_directory(self) -> Path:
        return self.collection.root / IMPORT_DIRECTORY / f"{self.directory_prefix}{self._directory_number:04d}"

    def _get_source_parts(self, key: str) -> list[SourcePart]:
        if key in self._pending_parts:
            return [part for part, _ in self._pending_parts[key]]
        return sorted(find_parts_by_source(self.collection.ledger, key), key=lambda part: part.position)

    def _can_reuse_source(self, known_parts: list[SourcePart], part_texts: list[PartText]) -> bool:
        """Return whether the source of `known_parts` is complete, or can be completed from `part_texts`."""
        digests = [part_text.digest for part_text in part_texts]
        if self._is_verbatim:
            return [part.text_digest for part in known_parts] == digests and all(map(self._is_unchanged, known_parts))
        return all(part.text_digest in digests for part in self._find_missing_parts(known_parts))

    def _find_variant_import(self, record: SourceRecord, source_digest: str) -> list[SourcePart]:
        """Return the parts of an earlier import of `record` that parsed another id or none, or kept its markup."""
        if not self._known_source_digests:
            return []
        texts = (record.text.removeprefix(record.title), *record.alternative_texts)
        own_key = compute_digest(f"{record.external_id} {source_digest}")
        for digest in dict.fromkeys([source_digest, *map(compute_source_digest, texts)]):
            if digest not in self._known_source_digests:
                continue
            for external_id in self._list_spellings(record.external_id, *record.alternative_ids, ""):
                key = compute_digest(f"{external_id} {digest}")
                if key == own_key:
                    continue
                if any(map(self._is_present, parts := self._get_source_parts(key))):
                    return parts
        return []

    def _list_spellings(self, *ids: str) -> list[str]:
        """Return `ids`, with the canonical spelling of each DOI and its other spellings in the collection."""
        canonical_ids = list(map(normalize_id, ids))
        spellings = (name for id in canonical_ids for name in self._spellings_by_doi.get(id, ()))
        return list(dict.fromkeys([*ids, *canonical_ids, *spellings]))

    def _find_other_version(self, record: SourceRecord) -> list[SourcePart]:
        """Return the parts of another version of `record` in the collection.

        That has the same id, and is a publisher's revision or differs only in punctuation, as in a formula.
        """
        if not record.external_id:
            return []
        for key in filter(None, map(self._source_key_by_name.get, self._list_spellings(record.name))):
            parts = self._get_source_parts(key)
            if record.version is not None:
                is_match = any(map(self._is_present, parts))
            else:
                is_match = _have_same_letters("".join(map(self._read_part_text, parts)), record.text)
            if is_match:
                return parts
        return []

    def _restore_missing_parts(self, known_parts: list[SourcePart], part_texts: list[PartText]) -> None:
        """Queue the parts of a known source that are missing from the collection, as after a kill."""
        texts = {part_text.digest: part_text.text for part_text in part_texts}
        missing = self._find_missing_parts(known_parts)
        self._parts_to_restore |= {part.name: (part, texts[part.text_digest]) for part in missing}
        if missing:
            self.report.add_source([part.name for part in missing])
        self.report.duplicate_count += not missing
        if len(self._parts_to_restore) > MAX_DOCUMENTS_PER_DIRECTORY:
            self.flush()

    def _find_missing_parts(self, known_parts: list[SourcePart]) -> list[SourcePart]:
        present = {part.position for part in known_parts if self._is_present(part)}
        return list({part.position: part for part in known_parts if part.position not in present}.values())

    def _is_unchanged(self, part: SourcePart) -> bool:
        """Return whether `part` has its original name and text, or is deleted and can be recreated."""
        text = self._read_text(part.name)
        return not self._is_present(part) if text is None else compute_digest(text) == part.text_digest

    def _read_text(self, name: str) -> str | None:
        path = self.collection.get_text_path(name)
        return path.read_bytes().decode(errors="replace") if is_file(path) else None

    def _read_part_text(self, part: SourcePart) -> str:
        """Return the text of `part`, even if it was moved, or "" if it was deleted."""
        moved = (document.name for document in find_unlisted_by_text(self.collection.ledger, part.text_digest))
        return next(filter(None, map(self._read_text, [part.name, *moved])), "")

    def _is_present(self, part: SourcePart) -> bool:
        is_pending = part.source_metadata.key in self._pending_parts or part.name in self._parts_to_restore
        if is_pending or os.path.lexists(self.collection.get_text_path(part.name)):
            return True
        moved = find_unlisted_by_text(self.collection.ledger, part.text_digest)
        return any(exists(self.collection.get_text_path(document.name)) for document in moved)

    def _switch_directory(self, directory: Path) -> None:
        self._directory, self._name_prefix = directory, self.collection.get_name_prefix(directory)
        names = [path.name for path in directory.glob("*")]
        self._directory_document_count = sum(name.endswith(".txt") for name in names)
        listed = find_parts_by_prefix(self.collection.ledger, self._name_prefix)
        # A new text must not reuse the name, and so inherit the annotations, of another, even a deleted one.
        self._used_stems = {Path(name).stem.casefold() for name in [*names, *(part.name for part in listed)]}

    def _allocate_file_names(self, stem: str, sections: list[str]) -> list[str]:
        suffixes = build_part_suffixes(tuple(sections))
        candidates = ([base + suffix for suffix in suffixes] for base in generate_numbered_names(stem))
        stems = next(names for names in candidates if self._used_stems.isdisjoint(map(str.casefold, names)))
        self._used_stems.update(map(str.casefold, stems))
        return [f"{name}.txt" for name in stems]


def generate_source_keys(record: SourceRecord, source_digest: str) -> Iterator[str]:
    """Yield an endless sequence of candidate keys for `record`, whose text has `source_digest`."""
    return map(compute_digest, generate_numbered_names(f"{record.external_id} {source_digest}"))


def _have_same_letters(old_text: str, text: str) -> bool:
    """Return whether only punctuation and entities differ, or also the order if `text` has a superscript (^3He)."""
    old, new = (re.sub(r"[\W_]+", "", unescape_entities(version)) for version in (old_text, text))
    return old == new or ("^" in text and len(old) == len(new) and Counter(old) == Counter(new))
