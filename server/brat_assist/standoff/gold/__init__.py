"""The definition of gold: whether a document is finished, for which layers, and where its labels came from.

`read_gold` reads any directory. `collection.gold` applies the same functions to a collection's documents.
"""

from collections.abc import Mapping
from pathlib import Path

from brat_assist.errors import AssistError
from brat_assist.file_status import exists
from brat_assist.settings import DOUBLE_ANNOTATION_DIRECTORY, INBOX_DIRECTORY, find_collection_root, load_settings
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.conf_files import ANNOTATION_CONF, find_conf_file
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.files import InvalidFileError, find_text_files, read_ann, read_utf8
from brat_assist.standoff.gold.corpus import GoldCorpus, build_gold_corpus
from brat_assist.standoff.gold.coverage import AnnotationCoverage, build_gold_record
from brat_assist.standoff.gold.document_files import DocumentFiles, is_finished
from brat_assist.standoff.gold.manifest import find_manifest_entry
from brat_assist.standoff.gold.origin import LabelOrigin, get_first_id, has_assisted_ids, infer_label_origin
from brat_assist.standoff.gold.records import GoldDocument, GoldRecord, select_layers
from brat_assist.standoff.integrity import find_offset_error
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.provenance import compute_digest, read_provenance
from brat_assist.standoff.source_index import read_source_digests
from brat_assist.standoff.split import compute_source_digest

__all__ = [
    "AnnotationCoverage",
    "DocumentFiles",
    "GoldCorpus",
    "GoldDocument",
    "GoldRecord",
    "LabelOrigin",
    "build_gold_corpus",
    "build_gold_record",
    "get_first_id",
    "has_assisted_ids",
    "infer_label_origin",
    "is_finished",
    "read_gold",
    "read_predictions",
    "select_layers",
]


def read_gold(folder: Path | str) -> GoldCorpus:
    """Read the gold under the directory `folder`. Raises `AssistError` if there is none.

    A document that never had suggestions counts as finished, since the caller names the directory as gold.
    """
    directory = Path(folder).absolute()
    root = find_collection_root(directory)
    source_digests = read_source_digests(root or directory)
    excluded_directories = [
        root / name
        for name in (INBOX_DIRECTORY, DOUBLE_ANNOTATION_DIRECTORY)
        if root and not directory.is_relative_to(root / name)
    ]
    documents, file_errors, unfinished_count = [], [], 0
    for path in find_text_files(directory):
        if any(map(path.is_relative_to, excluded_directories)):
            continue
        try:
            files = _read_document_files(path, directory, root, source_digests)
        except InvalidFileError as error:
            file_errors.append(error)
            continue
        if files and _is_gold(files, in_collection=root is not None):
            documents.append(files)
        else:
            unfinished_count += 1
    if not documents:
        message = f"{directory} holds no gold: no .txt file with a finished .ann file beside it."
        if unfinished_count:
            message += f" {unfinished_count} documents there are not finished, and suggestions are not gold."
        raise AssistError("\n".join([message, *map(str, file_errors[:5])]))
    coverage = AnnotationCoverage.from_documents(documents, trust_empty=root is None)
    gold = build_gold_corpus([build_gold_record(files, coverage, trust_empty=root is None) for files in documents])
    gold.file_errors, gold.unfinished_count = file_errors, unfinished_count
    return gold


def read_predictions(ann_path: Path, text: str, directory: Path) -> DocumentAnnotations:
    """Read `ann_path`, which is under `directory`, normalized and under internal type names as gold is."""
    directory, ann_path = directory.absolute(), ann_path.absolute()
    settings = load_settings(find_collection_root(directory) or directory, ann_path.parent)
    annotations = read_annotations(_read_validated_ann(ann_path, text), settings.types)
    return settings.types.to_internal_types(annotations.normalize(text))


def _read_document_files(
    path: Path, directory: Path, root: Path | None, source_digests: Mapping[str, str]
) -> DocumentFiles | None:
    """Read the text at `path` and its `.ann` file. Return None if a collection's document has no `.ann` file."""
    ann_path = path.with_suffix(".ann")
    if root and not exists(ann_path):
        return None
    name, text = path.relative_to(directory).as_posix().removesuffix(".txt"), read_utf8(path)
    ann, settings = _read_validated_ann(ann_path, text), load_settings(root or directory, path.parent)
    provenance = read_provenance(ann)
    if provenance and provenance.text_digest != compute_digest(text) and is_finished(ann, settings):
        raise InvalidFileError(path, "the text changed after it was annotated")
    part_id = provenance.part_id if provenance else ""
    source_digest = (
        source_digests.get(part_id) or source_digests.get(compute_digest(text)) or compute_source_digest(text)
    )
    mtime, conf_path = ann_path.stat().st_mtime, find_conf_file(path.parent, ANNOTATION_CONF)
    return DocumentFiles(name, text, ann, settings, source_digest, part_id, find_manifest_entry(path), mtime, conf_path)


def _is_gold(files: DocumentFiles, *, in_collection: bool) -> bool:
    if files.is_exported_suggestion:
        return False
    if is_finished(files.ann, files.settings):
        return True
    return not (files.provenance or files.has_suggestions or (in_collection and files.ann.is_empty))


def _read_validated_ann(path: Path, text: str) -> AnnFile:
    ann = read_ann(path)
    if error := find_offset_error(ann, text):
        raise InvalidFileError(path, error)
    return ann
