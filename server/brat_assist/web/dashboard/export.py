"""The Export page, which previews and downloads the output of the `export` command."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flask import Blueprint, Response, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest, Conflict

from brat_assist.collection.database.metrics import count_by_state
from brat_assist.collection.importing.file_names import sanitize_file_name
from brat_assist.reports.export import FORMATS, ExportResult, export
from brat_assist.web.access import require_lead
from brat_assist.web.context import get_context
from brat_assist.web.dashboard.tables import PagedTable, build_brat_url, render_page

routes = Blueprint("export", __name__, url_prefix="/assist/export")

_FORMAT_CHOICES = {
    "jsonl": ("JSON Lines", "All annotations, for Hugging Face datasets and spaCy"),
    "brat": ("brat", "All annotations as standoff files, with the configuration and the guidelines"),
    "bio": ("BIO", "A tag for each token, to train a tagger"),
    "conll": ("CoNLL-2012", "Coreference chains, for scorers and coreference models"),
    "spacy": ("spaCy", "A DocBin of spans and chains, for training a spaCy pipeline"),
    "csv": ("CSV", "The table of citations, for a spreadsheet"),
}


@routes.get("")
def show_export() -> ResponseReturnValue:
    variables = {"formats": _FORMAT_CHOICES, "state_counts": count_by_state(get_context().collection.ledger)}
    if "format" not in request.args:
        return render_page("export.html", [], result=None, **variables)
    with _create_temporary_export() as (result, _):
        sources = (
            [
                source["name"],
                source["split"],
                source["status"],
                len(source["parts"]),
                "yes" if source["complete"] else "no",
            ]
            for source in result.sources
        )
    tables = [
        PagedTable.from_rows("contents", ["Item", *result.counts.groups], result.counts.to_rows()),
        PagedTable.from_rows("sources", ["Source", "Split", "State", "Documents", "Complete"], sources),
        PagedTable.from_rows(
            "excluded",
            ["Document", "Remarks"],
            result.exclusion_reasons.items(),
            link=lambda row: build_brat_url(row[0]),
        ),
    ]
    return render_page("export.html", tables, result=result, **variables)


@routes.get("/download")
def download_export() -> Response:
    with _create_temporary_export() as (result, output_directory):
        if not result.sources:
            raise Conflict("There is nothing to export. Only documents that are marked as Done are exported.")
        archive_file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
        with zipfile.ZipFile(
            archive_file, "w", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False
        ) as archive:
            for path in sorted(output_directory.rglob("*")):
                archive.write(path, path.relative_to(output_directory.parent))
    size = archive_file.tell()
    archive_file.seek(0)
    response = send_file(archive_file, "application/zip", True, f"{output_directory.name}.zip")
    response.content_length = size
    return response


@contextmanager
def _create_temporary_export() -> Iterator[tuple[ExportResult, Path]]:
    """Export with the request's options into a temporary directory, and yield the result and that directory."""
    require_lead()
    collection, format = get_context().collection, request.args.get("format", "")
    if format not in FORMATS:
        raise BadRequest("Choose one of the formats on the Export page.")
    with tempfile.TemporaryDirectory() as temporary_directory:
        output_directory = Path(
            temporary_directory, f"{sanitize_file_name(collection.root.name).replace('.', '-')}-{format}"
        )
        result = export(collection, format, output_directory, suggestions="suggestions" in request.args, csv_bom=True)
        yield result, output_directory
