"""Splits a long, unedited document into parts."""

from brat_assist.collection.database.list_queries import is_double_annotated
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing import archive_original
from brat_assist.collection.importing.importer import Importer
from brat_assist.collection.reconcile import publishing
from brat_assist.collection.reconcile.inspection import FileUnstableError, inspect_document
from brat_assist.collection.reconcile.planning import PassOptions
from brat_assist.errors import AssistError
from brat_assist.file_status import exists
from brat_assist.formats.records import TEXT, RecordSection, SourceRecord
from brat_assist.formats.splitting import split_into_parts
from brat_assist.standoff.files import read_utf8


def split_document(collection: Collection, name: str) -> list[str]:
    """Split the document `name` into parts in the same directory, and return their names.

    The original is archived, and deleted only after the parts have been read back and verified.
    """
    path = collection.get_text_path(name)
    with collection.acquire_lock("import"), collection.acquire_lock("hand-out"), collection.lock_document(name):
        if collection.ledger.get_document(name) is None or not exists(path):
            raise AssistError(f"There is no document {name}.")
        if is_double_annotated(collection.ledger, name):
            raise AssistError(f"{name} cannot be cut: it is double-annotated, and copies are matched by their text.")
        text = _read_splittable_text(collection, name)
        archive_original(collection, path, path.name)
        importer = Importer(collection, path.parent, verbatim=True)
        record = SourceRecord(path.stem, (RecordSection(TEXT, text),), external_id=ascii(name))
        part_names = importer.add_record(record)
        new_paths = [part for part in map(collection.get_text_path, part_names) if not exists(part)]
        try:
            importer.flush()
            if "".join(read_utf8(collection.get_text_path(part)) for part in part_names) != read_utf8(path):
                raise AssistError(f"{name} is being written. Try again in a moment.")
            if not publishing.remove_unedited_ann(collection, name):
                raise AssistError(f"{name} cannot be cut: someone has begun on it.")
        except Exception:
            for part in new_paths:
                part.unlink(missing_ok=True)
            raise
        path.unlink()
    return part_names


def _read_splittable_text(collection: Collection, name: str) -> str:
    try:
        document = inspect_document(collection, name, PassOptions()).document
    except FileUnstableError:
        raise AssistError(f"{name} is being written. Try again in a moment.") from None
    if document.problem or document.state.has_annotator_work:
        raise AssistError(f"{name} cannot be cut: {document.problem or 'someone has begun on it'}.")
    text = read_utf8(collection.get_text_path(name))
    if len(split_into_parts(text)) < 2:
        raise AssistError(f"{name} is short enough as it is.")
    return text
