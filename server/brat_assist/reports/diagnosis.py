"""The read-only checks of the `doctor` command."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from brat_assist.brat import conf_requirements
from brat_assist.brat.conf import TOOLS_CONF
from brat_assist.brat.document_names import find_name_problem
from brat_assist.collection.configuration import list_types_without_shortcut, needed_changes, propose_type_names
from brat_assist.collection.documents import Document, DocumentState
from brat_assist.collection.folder import Collection
from brat_assist.collection.provenance_migration import find_outdated_provenance
from brat_assist.collection.reconcile.reconciler import Reconciler
from brat_assist.collection.rounds.attempts import read_last_attempt
from brat_assist.collection.watching.supervisor import read_job_errors
from brat_assist.errors import AssistError
from brat_assist.file_status import exists
from brat_assist.pipeline.requests import SuggestionRequest, warm_up
from brat_assist.reports.progress import format_unfinished_advice
from brat_assist.settings import SETTINGS_FILE_NAME
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.conf_files import ANNOTATION_CONF
from brat_assist.standoff.files import read_ann, read_utf8
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.validation import find_violations


class CheckSeverity(StrEnum):
    OK = "ok"
    NOTE = "note"
    PROBLEM = "problem"


@dataclass(frozen=True)
class CheckResult:
    severity: CheckSeverity
    message: str


def diagnose(collection: Collection) -> Iterator[CheckResult]:
    """Yield the result of each check. Invalid settings end the checks, since the later ones depend on them."""
    for run_checks in (
        _check_sidecar,
        _check_settings,
        _check_configuration,
        _check_documents,
        _check_models,
        _check_retraining,
    ):
        try:
            yield from run_checks(collection)
        except (AssistError, OSError) as error:
            yield CheckResult(CheckSeverity.PROBLEM, str(error))
            if run_checks is _check_settings:
                return


def _check_sidecar(collection: Collection) -> Iterator[CheckResult]:
    for error in read_job_errors(collection):
        yield CheckResult(
            CheckSeverity.PROBLEM if error.serious else CheckSeverity.NOTE, f"In the running sidecar: {error.message}"
        )
    if enclosing_root := collection.find_enclosing_collection():
        yield CheckResult(
            CheckSeverity.NOTE,
            f"This directory is inside the collection {enclosing_root}, but has its own history and accounts. "
            f"If that is unintended, delete {collection.state_directory}.",
        )
    # On a full disk, the sidecar cannot record its errors.
    collection.check_disk_space()


def _check_settings(collection: Collection) -> Iterator[CheckResult]:
    settings = collection.settings
    yield CheckResult(CheckSeverity.OK, f"Settings are valid. Layers: {', '.join(sorted(settings.layers)) or 'none'}.")
    for directory in collection.find_implicitly_finished():
        yield CheckResult(
            CheckSeverity.NOTE,
            f"{directory} is still treated as finished gold, although its {SETTINGS_FILE_NAME} no longer says so. "
            "Set finished = true there, or finished = false to annotate in it.",
        )
    if not os.access(collection.root, os.W_OK):
        yield CheckResult(CheckSeverity.PROBLEM, f"{collection.root} is not writable by this user.")


def _check_configuration(collection: Collection) -> Iterator[CheckResult]:
    root_config = collection.get_directory_config(collection.root)
    if root_config.annotation_conf_path is None and not exists(collection.state_directory):
        yield CheckResult(
            CheckSeverity.NOTE, f"The collection has no {ANNOTATION_CONF} yet. Starting or annotating creates it."
        )
        changes = [change for change in needed_changes(collection) if change.old_text is not None]
    else:
        changes = needed_changes(collection)
    for change in changes:
        severity = (
            CheckSeverity.PROBLEM
            if change.path.name in (ANNOTATION_CONF, TOOLS_CONF, SETTINGS_FILE_NAME)
            else CheckSeverity.NOTE
        )
        problem = "is missing" if change.old_text is None else "needs changes for brat-assist"
        yield CheckResult(severity, f"{change.path} {problem}. `setup --dry-run` shows what `setup` would do.")
    if not changes:
        yield CheckResult(CheckSeverity.OK, "brat's configuration needs no change.")
    for builtin_name, configured_name in propose_type_names(collection).items():
        setting = f'{builtin_name} = "{configured_name}"'
        message = f"If {configured_name} means {builtin_name}, put {setting} under [types] in assist.toml."
        yield CheckResult(CheckSeverity.NOTE, message)
    for type in list_types_without_shortcut(collection):
        yield CheckResult(
            CheckSeverity.NOTE, f"{type} has no shortcut in kb_shortcuts.conf: its default key is in use."
        )
    if not conf_requirements.is_valid_log_path(collection.brat_log_path):
        yield CheckResult(
            CheckSeverity.NOTE, "brat cannot log to this collection, because its path has a space or a comma."
        )


def _check_documents(collection: Collection) -> Iterator[CheckResult]:
    reconciler = Reconciler(collection)
    documents = reconciler.refresh_documents()
    yield from (CheckResult(CheckSeverity.PROBLEM, message) for message in reconciler.unreadable_directory_notices)
    yield from (CheckResult(CheckSeverity.NOTE, message) for message in reconciler.symlink_notices)
    names_by_issue = defaultdict(list)
    for document in documents:
        if document.problem:
            names_by_issue[CheckSeverity.PROBLEM, document.problem].append(document.name)
        else:
            if incompatibility := _find_brat_incompatibility(collection, document):
                names_by_issue[CheckSeverity.NOTE, incompatibility].append(document.name)
            for check in _check_against_schema(collection, document):
                names_by_issue[check.severity, check.message].append(document.name)
        if name_problem := find_name_problem(document.name.removesuffix(".txt")):
            severity = CheckSeverity.PROBLEM if name_problem.affects_all_versions else CheckSeverity.NOTE
            names_by_issue[severity, f"{name_problem.message}; rename it"].append(document.name)
    for name in find_outdated_provenance(collection):
        message = "brat 1.3 shows an error for its outdated provenance record. `setup` rewrites only that line"
        names_by_issue[CheckSeverity.NOTE, message].append(name)
    for (severity, message), names in names_by_issue.items():
        suffix = f" and {len(names) - 3} more" if len(names) > 3 else ""
        yield CheckResult(severity, f"{', '.join(names[:3])}{suffix}: {message}")
    if healthy_count := sum(not document.problem for document in documents):
        yield CheckResult(CheckSeverity.OK, f"{healthy_count} of {len(documents)} documents have no problem.")
    edited_count = sum(document.state is DocumentState.IN_PROGRESS for document in documents)
    if advice := format_unfinished_advice(edited_count):
        yield CheckResult(CheckSeverity.NOTE, advice)


def _check_against_schema(collection: Collection, document: Document) -> Iterator[CheckResult]:
    """Report what `annotation.conf` does not allow. A span of an undeclared type cannot be reviewed in the panel."""
    path = collection.get_ann_path(document.name)
    settings = collection.get_directory_config(path.parent).settings
    annotations = read_annotations(read_ann(path) if exists(path) else AnnFile(), settings.types)
    declared = {settings.types.to_configured_name(type.name) for type in settings.schema.span_types}
    undeclared = {span.type for span in annotations.spans} - declared
    for violation in find_violations(annotations, settings.schema, settings.types):
        severity = (
            CheckSeverity.PROBLEM if violation.type in undeclared and not settings.finished else CheckSeverity.NOTE
        )
        yield CheckResult(severity, f"{violation.message} in {ANNOTATION_CONF}")


def _find_brat_incompatibility(collection: Collection, document: Document) -> str | None:
    """Describe what brat-assist can read in `document` but brat cannot, or return None."""
    text_path, ann_path = collection.get_text_path(document.name), collection.get_ann_path(document.name)
    if "?" in document.name:
        return "brat cannot open a name with a question mark; rename it"
    if text_path.is_symlink() and not text_path.resolve().is_relative_to(collection.root):
        return "it links out of the collection, so the proxy does not serve it; replace it with a copy"
    if not os.access(ann_path, os.R_OK):
        return None
    if document.state is DocumentState.IN_PROGRESS and not os.access(ann_path, os.W_OK):
        return "its .ann file is read-only for this user. If brat cannot write it either, an edit crashes brat"
    content = read_utf8(ann_path)
    if content.startswith("\ufeff"):
        return "its .ann file starts with a BOM, so brat does not show the first line"
    if not all(line.strip() for line in content.splitlines()):
        return "its .ann file has a blank line, which brat reports as an error at each opening; delete the line"
    return None


def _check_models(collection: Collection) -> Iterator[CheckResult]:
    settings, serving = collection.settings, collection.rounds.serving()
    yield from (
        CheckResult(CheckSeverity.PROBLEM, error)
        for error in (*serving.errors, *collection.rounds.find_record_errors())
    )
    notices = warm_up(SuggestionRequest("", settings.layers, serving.models, settings.resources))
    yield from (CheckResult(CheckSeverity.NOTE, notice) for notice in notices)
    yield CheckResult(CheckSeverity.OK, f"The models of round {serving.round} load correctly.")


def _check_retraining(collection: Collection) -> Iterator[CheckResult]:
    attempt = read_last_attempt(collection)
    if attempt and attempt.failed:
        yield CheckResult(
            CheckSeverity.PROBLEM, f"The round that started at {attempt.started} failed. {attempt.message}"
        )
    elif attempt:
        yield CheckResult(CheckSeverity.OK, f"Retraining at {attempt.started}: {attempt.message}")
