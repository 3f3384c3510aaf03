"""Migrates the provenance records in finished directories, which only `setup` may rewrite."""

from collections.abc import Iterator
from contextlib import suppress

from brat_assist.collection.documents import is_text_file
from brat_assist.collection.folder import Collection
from brat_assist.collection.reconcile.publishing import update_provenance
from brat_assist.errors import AssistError
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.files import InvalidFileError, read_utf8, walk_directory
from brat_assist.standoff.provenance import migrate_provenance_lines


def find_outdated_provenance(collection: Collection) -> Iterator[str]:
    """Yield the names of the documents in finished directories whose provenance record has an earlier format."""
    for directory, file_names in walk_directory(collection.root):
        config = collection.get_directory_config(directory)
        if config.error or not config.settings.finished:
            continue
        for file_name in filter(is_text_file, file_names):
            name = collection.get_name_prefix(directory) + file_name
            with suppress(InvalidFileError):
                content = read_utf8(collection.get_ann_path(name))
                if "sent:1" in content and migrate_provenance_lines(AnnFile.parse(content)) != content:
                    yield name


def migrate_document_provenance(collection: Collection, name: str) -> None:
    """Rewrite the provenance records of the document `name` in the current format, and no other line."""
    with collection.lock_document(name):
        ann = AnnFile.parse(read_utf8(collection.get_ann_path(name)))
        if not update_provenance(collection, name, ann, migrate_provenance_lines(ann)):
            raise AssistError("someone is saving it; try again")
