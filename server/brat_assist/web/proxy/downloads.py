"""Replaces brat's two downloads, which would include hidden directories and partially saved files."""

import io
import tarfile
import tempfile

from flask import Response, send_file
from werkzeug.exceptions import Forbidden, NotFound

from brat_assist.brat.conf import CONF_FILE_NAMES
from brat_assist.file_status import is_file
from brat_assist.standoff.conf_files import find_conf_file
from brat_assist.standoff.files import walk_directory
from brat_assist.web.request_paths import DOCUMENT_SUFFIXES, RequestDirectory, is_inside_collection


def download_file(directory: RequestDirectory, stem: str, extension: str) -> Response:
    document = directory.resolve_document(stem)
    if extension not in DOCUMENT_SUFFIXES:
        raise Forbidden(f"A document's files end in one of: {', '.join(DOCUMENT_SUFFIXES)}.")
    path = directory.path / f"{stem}.{extension}"
    if not is_file(path):
        raise NotFound("There is no such file.")
    with directory.collection.lock_document(document):
        content = path.read_bytes()
    return send_file(io.BytesIO(content), "text/plain", download_name=_strip_unprintable(path.name))


def download_directory(directory: RequestDirectory, include_conf: bool) -> Response:
    collection = directory.collection
    conf_names = CONF_FILE_NAMES if include_conf else ()
    suffixes = (*(f".{suffix}" for suffix in DOCUMENT_SUFFIXES), *conf_names)
    archive_file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    with tarfile.open(fileobj=archive_file, mode="w:gz", compresslevel=3, dereference=True) as archive:
        for parent, names in walk_directory(directory.path):
            for path in (parent / name for name in names if name.endswith(suffixes)):
                name = path.relative_to(collection.root)
                if is_file(path) and is_inside_collection(collection, str(name)):
                    with collection.lock_document(str(name.with_suffix(".txt"))):
                        archive.add(path, path.relative_to(directory.path.parent))
        conf_paths = (find_conf_file(directory.path, name) for name in conf_names)
        for conf_path in filter(None, conf_paths):
            member_name = f"{directory.path.name}/{conf_path.name}"
            # A link may point to a shared configuration file, but to no other file outside the collection.
            if conf_path.resolve().name in CONF_FILE_NAMES and member_name not in archive.getnames():
                archive.add(conf_path, member_name)
    archive_file.seek(0)
    return send_file(archive_file, "application/gzip", True, _strip_unprintable(f"{directory.path.name}.tar.gz"))


def _strip_unprintable(name: str) -> str:
    return "".join(filter(str.isprintable, name))
