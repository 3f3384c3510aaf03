"""Restores an earlier version of an `.ann` file."""

from dataclasses import replace

from brat_assist.collection.documents import Document
from brat_assist.collection.folder import Collection
from brat_assist.collection.reconcile import publishing
from brat_assist.collection.versions import save_version, versions
from brat_assist.errors import AssistError
from brat_assist.file_status import exists
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.files import read_file_bytes, read_utf8
from brat_assist.standoff.provenance import compute_digest


def restore(collection: Collection, name: str, number: int) -> None:
    """Restore version `number` of the document `name`. The current content, even if invalid, becomes a version."""
    path = collection.get_ann_path(name)
    with collection.lock_document(name):
        stored_versions = versions(collection.ledger, name)
        version = next((stored for stored in stored_versions if stored.number == number), None)
        if version is None:
            raise AssistError(f"{name} has no version {number}.")
        text_digest = compute_digest(read_utf8(collection.get_text_path(name)))
        if version.text_digest != text_digest:
            raise AssistError(f"Version {number} was made on another text than {name} has now. Restore that first.")
        current_bytes = read_file_bytes(path) if exists(path) else None
        current_content = (current_bytes or b"").decode(errors="replace")
        document = collection.ledger.get_document(name) or Document(name)
        if all(str(stored.ann) != current_content for stored in stored_versions):
            save_version(
                collection.ledger,
                replace(document, content_digest=compute_digest(current_content), annotated_text_digest=text_digest),
                AnnFile.parse(current_content),
            )
        if not publishing.overwrite_ann(collection, name, current_bytes, str(version.ann)):
            raise AssistError(f"Someone is saving {name}. Try again.")
