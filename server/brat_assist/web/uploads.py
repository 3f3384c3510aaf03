"""Receives a lead's uploads, which are the only requests that may exceed the body size limit."""

import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from flask import request
from werkzeug.datastructures import MultiDict
from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_cookie

from brat_assist.errors import AssistError
from brat_assist.web.context import AppContext

MAX_UPLOAD_BYTES = 4_000_000_000
_DISK_COPY_COUNT = 3  # on disk at once: the upload, the archived original, and its documents
_MAX_FIELD_BYTES, _MAX_FILES = 500_000, 1000


def compute_upload_limit(context: AppContext) -> int:
    """Return the current upload limit in bytes, which leaves disk space for brat's saves."""
    return min(MAX_UPLOAD_BYTES, shutil.disk_usage(context.collection.root).free // _DISK_COPY_COUNT)


def authorize_large_body(context: AppContext, endpoint: str, headers: Mapping[str, str]) -> tuple[int, Path] | None:
    """Return the size limit and spool directory for the body of a lead's upload, or None for any other request.

    The server's I/O thread calls this once it has the headers, so it must not wait for brat.
    """
    if endpoint != "importing.upload_files" or headers.get("SEC_FETCH_SITE") in ("cross-site", "same-site"):
        return None
    cookies = parse_cookie(headers.get("COOKIE")).items(multi=True)
    with suppress(AssistError, OSError):
        proxy = context.proxy
        if proxy is None or any(proxy.is_known_lead(value) for name, value in cookies if name.startswith("sid")):
            context.inbox.upload_directory.mkdir(exist_ok=True)
            return compute_upload_limit(context), context.inbox.upload_directory
    return None


def receive_files(directory: Path) -> tuple[MultiDict[str, str], dict[Path, str]]:
    """Write the request's files into `directory`. Return the other form fields, and the client's name for each path.

    That name is only for messages, and never determines where a file is stored.
    """
    with ExitStack() as open_files:

        def create_file(*_: object, **__: object) -> IO[bytes]:
            open_files.close()  # the previous file is complete, and open file descriptors are limited
            return open_files.enter_context(tempfile.NamedTemporaryFile(dir=directory, delete=False))

        request.max_content_length = MAX_UPLOAD_BYTES
        parser = FormDataParser(create_file, _MAX_FIELD_BYTES, max_form_parts=_MAX_FILES + 10)
        _, form, files = parser.parse(request.stream, request.mimetype, request.content_length, request.mimetype_params)
    request.environ["wsgi.input"].close()  # deletes the server's spooled copy
    return form, {Path(file.stream.name): file.filename for file in files.getlist("files") if file.filename}
