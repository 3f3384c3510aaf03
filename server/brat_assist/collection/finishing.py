"""Marking documents as finished without opening brat."""

from brat_assist.collection.documents import Document
from brat_assist.collection.folder import Collection
from brat_assist.collection.reconcile import publishing
from brat_assist.errors import AssistError
from brat_assist.file_status import exists
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.files import read_ann, read_utf8
from brat_assist.standoff.gold import is_finished
from brat_assist.standoff.layers import DONE
from brat_assist.standoff.rendering import build_done_lines


def finish(collection: Collection, document: Document) -> bool:
    """Add the `Done` mark to the first word of `document`. Return False if it is already finished."""
    if document.problem:
        raise AssistError(document.problem)
    name, path = document.name, collection.get_ann_path(document.name)
    settings = collection.get_directory_config(path.parent).settings
    with collection.lock_document(name):
        ann = read_ann(path) if exists(path) else None
        if is_finished(ann or AnnFile(), settings):
            return False
        next_id = publishing.compute_next_id(collection, name, ann or AnnFile())
        mark = AnnFile.from_annotations(
            build_done_lines(
                settings.types.to_configured_name(DONE), read_utf8(collection.get_text_path(name)), next_id
            )
        )
        if not publishing.append_lines(collection, name, ann, str(mark)):
            raise AssistError("someone is saving it; try again")
    return True
