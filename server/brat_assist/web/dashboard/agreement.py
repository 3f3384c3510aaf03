"""The agreement pages: assigning copies, comparing two copies or directories, and adjudicating differences."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest, NotFound

from brat_assist.adjudication.compared_copies import ComparedCopies
from brat_assist.adjudication.copies import ARCHIVE_DIRECTORY, CopyAssignmentResult, assign_copies, reassign_copy
from brat_assist.adjudication.differences import get_kind
from brat_assist.adjudication.gold_writer import adjudicate_pair
from brat_assist.adjudication.pairs import CopyPair, read_pair
from brat_assist.collection.database.pairs import PairState, build_pairs_query
from brat_assist.errors import AssistError
from brat_assist.reports import statistics
from brat_assist.reports.agreement import MEASURE_NAMES, compare_folders, compute_overall_scores, list_score_rows
from brat_assist.reports.counting import update_pair_statistics
from brat_assist.settings import DOUBLE_ANNOTATION_DIRECTORY
from brat_assist.standoff.document import DocumentAnnotations, get_anchor, get_sort_key
from brat_assist.standoff.files import find_text_files
from brat_assist.web.access import require_lead
from brat_assist.web.context import get_context
from brat_assist.web.dashboard.table_state import build_url
from brat_assist.web.dashboard.tables import PagedTable, build_brat_url, render_page
from brat_assist.web.request_paths import RequestDirectory

routes = Blueprint("agreement", __name__, url_prefix="/assist/agreement")

MAX_COMPARED_DOCUMENTS = 500  # per directory, since every request reads them all

# The labels of the states whose stored value is not displayed.
_STATE_LABELS = {PairState.READY: "to adjudicate", PairState.ADJUDICATED: "adjudicated"}


@routes.get("")
def show_agreement() -> ResponseReturnValue:
    pairs = PagedTable(
        "pairs",
        ["Document", "First", "Second", "State", "Differences"],
        build_pairs_query(_STATE_LABELS),
        link=lambda row: None if row[4] is None else url_for(".show_pair", document=row[0]),
    )
    scores = {
        " and ".join(pair_scores["annotators"]): pair_scores
        for pair_scores in statistics.compute_agreement_statistics(get_context().collection.ledger)
    }
    alphas = statistics.get_alphas(get_context().collection.ledger)
    copied, target, existing = (request.args.get(key, 0, type=int) for key in ("copied", "target", "existing"))
    copy_result = CopyAssignmentResult(copied, target, existing) if "copied" in request.args else None
    return render_page(
        "agreement.html",
        [
            _build_scores_table(scores),
            PagedTable.from_rows("alpha", ["Type", "Krippendorff's alpha"], alphas.items()),
            pairs,
        ],
        copies_directory=DOUBLE_ANNOTATION_DIRECTORY,
        copy_result=copy_result,
        archive_directory=ARCHIVE_DIRECTORY,
        reassignable_states=(PairState.WAITING, PairState.INCOMPLETE),
        build_url=build_url,
    )


@routes.post("/hand-out")
def create_copies() -> ResponseReturnValue:
    require_lead()
    users = [request.form.get(name, "").strip() for name in ("first", "second")]
    if (proxy := get_context().proxy) and not all(map(proxy.has_account, users)):
        raise BadRequest("Both annotators need an account. `add-user` creates one.")
    collection = get_context().collection
    result = assign_copies(collection, request.form.get("percent", 0.0, type=float) / 100, users)
    # Update the pairs now, so that the next page does not depend on the background job.
    for document in filter(None, map(collection.ledger.get_document, result.document_names)):
        update_pair_statistics(collection, document.text_digest)
    return redirect(
        url_for(
            ".show_agreement", copied=result.copied_count, target=result.target_count, existing=result.existing_count
        ),
        303,
    )


@routes.post("/reassign")
def reassign_annotator() -> ResponseReturnValue:
    """Give one copy of a pair to another annotator, or add the missing copy."""
    require_lead()
    new_user = request.form.get("user", "").strip()
    if (proxy := get_context().proxy) and not proxy.has_account(new_user):
        raise BadRequest("The new annotator needs an account. `add-user` creates one.")
    name, previous_user = request.values.get("document", ""), request.form.get("previous_user", "")
    collection = get_context().collection
    reassign_copy(collection, name, previous_user, new_user)
    if pair := read_pair(collection, name):
        update_pair_statistics(collection, pair.copies[0].text_digest)
    return redirect(build_url(".show_agreement") + "#pairs", 303)


@routes.get("/pair")
def show_pair() -> str:
    return _render_adjudication_form(_require_finished_pair())


@routes.post("/pair")
def submit_choices() -> ResponseReturnValue:
    """Adjudicate a pair with the lead's choices: preview the gold first, and write it once it is confirmed."""
    require_lead()
    pair, form = _require_finished_pair(), request.form
    assert pair.compared
    choices = [form.get(f"choice{number}", "") for number, _ in enumerate(pair.compared.comparison.differences, 1)]
    if form.get("version") != pair.version:
        message = "A copy or the original has changed since this page was loaded. Choose again."
        return _render_adjudication_form(pair, error_message=message), 409
    try:
        if "confirm" not in form:
            preview = None if "back" in form else pair.compared.comparison.build_gold(choices)
            return _render_adjudication_form(pair, choices, preview)
        adjudicate_pair(
            get_context().collection, pair.name, choices, form["version"], overwrite_original="replace" in form
        )
    except AssistError as error:
        return _render_adjudication_form(pair, choices, error_message=str(error)), 409
    update_pair_statistics(get_context().collection, pair.copies[0].text_digest)
    return redirect(url_for(".show_agreement"), 303)


def _require_finished_pair() -> CopyPair:
    pair = read_pair(get_context().collection, request.args.get("document", ""))
    if not pair or not pair.compared:
        raise NotFound("This document does not have two finished copies.")
    return pair


def _render_adjudication_form(
    pair: CopyPair, choices: Sequence[str] = (), preview: DocumentAnnotations | None = None, error_message: str = ""
) -> str:
    assert pair.compared
    sides = [(user, copy.name) for user, copy in zip(pair.users, pair.copies, strict=True)]
    return _render_differences(
        pair.name, pair.compared, sides, pair=pair, choices=choices, preview=preview, error_message=error_message
    )


@routes.get("/folders")
def show_directory_comparison() -> ResponseReturnValue:
    first, second = (
        RequestDirectory.from_name(get_context().collection, request.args.get(key, "")) for key in ("first", "second")
    )
    if any(len(find_text_files(directory.path)) > MAX_COMPARED_DOCUMENTS for directory in (first, second)):
        raise BadRequest(f"For directories of over {MAX_COMPARED_DOCUMENTS} documents, use the agreement command.")
    if name := request.args.get("document"):
        subdirectory, _, stem = name.rpartition("/")
        RequestDirectory.from_name(first.collection, first.name + subdirectory).resolve_document(stem)
    compared, skipped = compare_folders(first.path, second.path)
    if name:
        if name not in compared:
            raise NotFound("That document is not finished in both directories.")
        sides = [(directory.name, f"{directory.name}{name}.txt") for directory in (first, second)]
        return _render_differences(name, compared[name], sides)
    documents = PagedTable.from_rows(
        "documents",
        ["Document", "Differences"],
        ([name, len(copies.comparison.differences)] for name, copies in compared.items()),
        link=lambda row: url_for(".show_directory_comparison", first=first.name, second=second.name, document=row[0]),
    )
    scores = _build_scores_table({f"{first.name} and {second.name}": compute_overall_scores(compared.values())})
    return render_page("directories.html", [scores, documents], skipped=skipped)


def _build_scores_table(scores_by_pair: dict[str, dict[str, Any]]) -> PagedTable:
    rows = (
        [annotators, scores["documents"], name, *map(values.get, MEASURE_NAMES)]
        for annotators, scores in scores_by_pair.items()
        for name, values in list_score_rows(scores)
    )
    return PagedTable.from_rows("scores", ["Between", "Documents", "Type", *MEASURE_NAMES], rows)


def _render_differences(name: str, compared: ComparedCopies, sides: list[tuple[str, str]], **form_state: object) -> str:
    """Render the differences page. `sides` holds the column heading and the document name of each side."""
    return render_template(
        "differences.html",
        name=name,
        comparison=compared.comparison,
        sides=sides,
        state_labels=_STATE_LABELS,
        build_brat_url=build_brat_url,
        get_kind=get_kind,
        get_anchor=get_anchor,
        sort_annotations=partial(sorted, key=get_sort_key),
        **{"pair": None, "choices": (), "preview": None, "error_message": ""} | form_state,
    )
