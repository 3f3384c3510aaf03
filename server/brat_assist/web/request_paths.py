"""Resolves the directory and document that a request names, and checks that they are inside the collection."""

import os
import posixpath
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from werkzeug.exceptions import Forbidden

from brat_assist.collection.folder import Collection
from brat_assist.file_status import is_dir, is_file
from brat_assist.standoff.files import is_visible_name, is_visible_under

DOCUMENT_SUFFIXES = ("txt", "ann", "a1", "a2", "co", "rel")


@dataclass(frozen=True)
class RequestDirectory:
    collection: Collection
    name: str  # "" for the root, otherwise with a trailing slash

    @classmethod
    def from_name(cls, collection: Collection, name: str) -> RequestDirectory:
        """Resolve the directory `name` of a request.

        A symbolic link resolves to its target, whose settings, locks and history then apply.
        """
        relative = posixpath.normpath(name.lstrip("/"))
        _check_inside_collection(collection, "" if relative == "." else relative)
        return cls(collection, collection.get_name_prefix(Path(os.path.realpath(collection.root / relative))))

    @property
    def path(self) -> Path:
        return self.collection.root / self.name

    def resolve_document(self, stem: str) -> str:
        """Return the database name of the document that brat calls `stem`, or of the one that its `.ann` links to."""
        if not stem or "/" in stem:
            raise _build_forbidden_error()
        for suffix in DOCUMENT_SUFFIXES:
            _check_inside_collection(self.collection, f"{self.name}{stem}.{suffix}")
        ann_path = Path(os.path.realpath(self.path / f"{stem}.ann"))
        if ann_path.suffix == ".ann" and is_file(ann_path.with_suffix(".txt")):
            name = str(ann_path.with_suffix(".txt").relative_to(self.collection.root))
            _check_inside_collection(self.collection, name)
            return name
        return f"{self.name}{stem}.txt"

    def check_documents(self) -> None:
        """Raise `Forbidden` if a document here links out of the collection. Call it before brat reads them all."""
        for entry in os.scandir(self.path) if is_dir(self.path) else ():
            if entry.is_symlink() and is_visible_name(entry.name) and entry.name.endswith(DOCUMENT_SUFFIXES):
                _check_inside_collection(self.collection, self.name + entry.name)


def is_inside_collection(collection: Collection, name: str) -> bool:
    """Return whether `name`, also after following links, is in the collection and in no hidden directory."""
    if "\0" in name or not all(map(is_visible_name, name.split("/"))):
        return False
    return is_visible_under(collection.root, collection.root / name)


def build_url_fragment(document: str) -> str:
    """Return the part of `document`'s URL that follows index.xhtml."""
    return "#/" + quote(os.fsencode(document[: -len(".txt")]))


def _check_inside_collection(collection: Collection, name: str) -> None:
    if not is_inside_collection(collection, name):
        raise _build_forbidden_error()


def _build_forbidden_error() -> Forbidden:
    return Forbidden("That path, or a symbolic link in it, leads out of the collection or into a hidden directory.")
