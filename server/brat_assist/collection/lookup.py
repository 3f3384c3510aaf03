"""Finds documents by the names given on the command line."""

import re
from collections.abc import Iterator
from pathlib import Path

from brat_assist.collection.database.documents import list_deleted_documents
from brat_assist.collection.documents import Document, DocumentState
from brat_assist.collection.folder import Collection
from brat_assist.collection.reconcile.reconciler import Reconciler
from brat_assist.errors import AssistError
from brat_assist.file_status import is_dir


class Lookup:
    """Finds documents by name, which may be relative to the collection or to the working directory."""

    def __init__(self, collection: Collection, *, with_deleted: bool = False) -> None:
        self._root = collection.root
        documents = list_deleted_documents(collection.ledger) if with_deleted else []
        documents += Reconciler(collection).refresh_documents()
        self._documents = {document.name: document for document in documents}

    def document(self, name_or_path: str) -> Document | None:
        """Return the document `name_or_path`, which may end in .txt or .ann or have no suffix."""
        spellings = (
            spelling
            for name in self._resolve_names(name_or_path)
            for spelling in (name, f"{name}.txt", re.sub(r"\.ann$", ".txt", name))
        )
        return next(filter(None, map(self._documents.get, spellings)), None)

    def to_finish(self, name_or_path: str) -> list[Document]:
        """Return the document `name_or_path`, or the in-progress documents if it is a directory."""
        if document := self.document(name_or_path):
            return [document]
        for name in self._resolve_names(name_or_path):
            if is_dir(self._root / name):
                prefix = "" if name == "." else f"{name}/"
                return [
                    document
                    for document in self._documents.values()
                    if document.name.startswith(prefix) and document.state is DocumentState.IN_PROGRESS
                ]
        raise AssistError("there is no such document or directory in the collection")

    def _resolve_names(self, name_or_path: str) -> Iterator[str]:
        for path in (self._root / name_or_path, Path(name_or_path).absolute()):
            resolved = path.resolve() if is_dir(path) else path.parent.resolve() / path.name
            if resolved.is_relative_to(self._root):
                yield str(resolved.relative_to(self._root))
