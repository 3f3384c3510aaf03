"""Maps documents to the parts of imported sources.

The authoritative record is a part list in each directory, with one line per source. The database caches it, and also
finds a part by its text digest or by the id in its provenance record, so that documents can be renamed or moved.
"""

import json
from contextlib import suppress
from pathlib import Path

import msgspec

from brat_assist.collection.database.parts import (
    find_parts_by_id,
    find_parts_by_name,
    find_parts_by_text,
    has_part_list,
    record_part_list,
)
from brat_assist.collection.disk.permissions import create_shared_file
from brat_assist.collection.disk.signature import FileSignature
from brat_assist.collection.folder import Collection
from brat_assist.file_status import exists
from brat_assist.standoff.provenance import compute_digest
from brat_assist.standoff.source_index import SOURCE_INDEX_FILE_NAME, SourceListEntry, SourcePart, read_source_parts
from brat_assist.standoff.split import compute_source_digest

FORMAT_VERSION = 1


def append_to_part_list(collection: Collection, directory: Path, parts: list[list[SourcePart]]) -> None:
    """Append `parts`, one list per source, to the part list of `directory`. Call it before writing the texts."""
    lines = []
    for group in parts:
        source = group[0].source_metadata
        files = [(part.name.rpartition("/")[2], part.text_digest, part.section) for part in group]
        lengths = [part.length for part in group]
        entry = SourceListEntry(source.key, source.source, source.name, source.title, source.date, files, lengths)
        lines.append(json.dumps({"format": FORMAT_VERSION, **msgspec.to_builtins(entry)}))
    is_new = False
    with suppress(FileExistsError):
        create_shared_file(directory / SOURCE_INDEX_FILE_NAME, b"", directory)
        is_new = True
    with (directory / SOURCE_INDEX_FILE_NAME).open("a") as file:
        # Start on a new line, in case a kill truncated the last one.
        separator = "\n" if file.tell() else ""
        file.write(separator + "\n".join(lines) + "\n")
    if is_new:  # `parts` is the whole list, so the file need not be read back
        signature = str(FileSignature.from_path(directory / SOURCE_INDEX_FILE_NAME))
        all_parts = [part for group in parts for part in group]
        record_part_list(collection.ledger, collection.get_name_prefix(directory), signature, all_parts)
    else:
        load_part_list(collection, directory)


def load_part_list(collection: Collection, directory: Path) -> None:
    """Cache the part list of `directory` in the database, if it exists and has changed."""
    database, signature = collection.ledger, FileSignature.from_path(directory / SOURCE_INDEX_FILE_NAME)
    if signature is None:
        return
    prefix = collection.get_name_prefix(directory)
    if not has_part_list(database, prefix, str(signature)):
        if collection.read_only:
            database.switch_to_memory()
        record_part_list(database, prefix, str(signature), list(read_source_parts(directory, prefix)))


def find_candidate_parts(
    collection: Collection, name: str, text_digest: str, recorded_part_id: str = ""
) -> list[SourcePart]:
    """Return the imported parts that the document `name` may be: several if their texts are indistinguishable.

    A part whose text was corrected is still identified by `recorded_part_id`, from its provenance record, or by name.
    """

    def is_present(part: SourcePart) -> bool:
        return exists(collection.get_text_path(part.name))

    load_part_list(collection, collection.get_text_path(name).parent)
    by_name = find_parts_by_name(collection.ledger, name)
    by_id = find_parts_by_id(collection.ledger, recorded_part_id) if recorded_part_id else []
    # The .ann file may have been copied from another record with the same text, which then still exists.
    if by_name and by_name[0].text_digest == text_digest and (not by_id or any(map(is_present, by_id))):
        return by_name
    if by_id:
        return by_id[:1]
    by_text = find_parts_by_text(collection.ledger, text_digest)
    present_ids = {part.id for part in by_text if is_present(part)}
    by_file_name = [part for part in by_text if Path(part.name).name == Path(name).name]
    moved = [part for part in by_text if part.id not in present_ids]
    return list({part.id: part for part in by_file_name or moved or by_text or by_name}.values())


def find_part(collection: Collection, name: str, text_digest: str) -> SourcePart | None:
    """Return any candidate part of the document `name`, for what all of them share, such as section and split."""
    document = collection.ledger.get_document(name)
    return next(iter(find_candidate_parts(collection, name, text_digest, document.part_id if document else "")), None)


def get_unique_part_id(parts: list[SourcePart]) -> str:
    """Return the part id for a provenance record: that of the only candidate in `parts`, or ""."""
    return parts[0].id if len(parts) == 1 else ""


def get_split_key(collection: Collection, name: str, text: str) -> str:
    """Return the source digest that assigns the document `name` to the training or test split."""
    part = find_part(collection, name, compute_digest(text))
    return part.source_metadata.source if part else compute_source_digest(text)
