"""On-demand suggestions. The models' response is a fixture, except in the browser tests."""

import pytest

from brat_assist.pipeline.requests import SuggestionResponse
from brat_assist.review.on_demand import add_suggestions, build_on_demand_request
from brat_assist.review.snapshot import CommandError, DocumentSnapshot
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.layers import ALL_LAYERS, Layer
from brat_assist.standoff.provenance import SkipReason
from brat_assist.standoff.suggestions import Suggestion, Suggestions
from harness import PATENT, list_span_texts, read_ann_file, read_text_provenance, write_file
from reviewing import Reviewer, parse_marked, read_saved_annotations, write_suggested

PREDICTED = "[We]M1 cite [Varga, 1986]C and [Imura, 2001]C. [Our]M1 work helps [us]M1."
TEXT = parse_marked(PREDICTED)[0]
BLIND = {"layers": (), "skipped_layers": tuple((layer, SkipReason.BLIND) for layer in ALL_LAYERS)}


@pytest.fixture
def path(collection):
    write_file(collection.root / "assist.toml", "")
    return write_file(collection.root / "a.txt", TEXT)


def add_predicted(collection, marked, selection=None):
    snapshot = DocumentSnapshot.from_disk(collection, "a.txt")
    on_demand = build_on_demand_request(collection, "a.txt", snapshot, selection)
    text, annotations = parse_marked(marked)
    assert on_demand.request.text == text
    suggestions = Suggestions(tuple(Suggestion(span, 0.9) for span in annotations.spans), annotations.chains)
    return add_suggestions(
        collection, "a.txt", snapshot, on_demand, SuggestionResponse(suggestions, on_demand.request.layers)
    )


def reject_all(path):
    status_lines = (line for line in read_ann_file(path) if line.type == "STATUS")
    write_file(path.with_suffix(".ann"), str(AnnFile.from_annotations(status_lines)))


def test_existing_spans_are_not_duplicated_and_new_mentions_join_their_chain(collection, path):
    existing = "T1\tMention 0 2\tWe\nT2\tCitation 8 13\tVarga\n#1\tAnnotatorNotes T2\tmine\n"
    write_file(path.with_suffix(".ann"), existing)
    assert "3 suggestions" in add_predicted(collection, PREDICTED)
    assert read_saved_annotations(path) == parse_marked(PREDICTED.replace("[Varga, 1986]C", "[Varga]C, 1986"))[1]
    assert str(read_ann_file(path)).startswith(existing)
    assert read_text_provenance(path).suggested_layers == ALL_LAYERS - {Layer.ENTITIES}
    before = read_ann_file(path)
    assert "Nothing new" in add_predicted(collection, PREDICTED)
    assert read_ann_file(path) == before


@pytest.mark.parametrize("is_database_lost", [False, True])
def test_a_rejected_span_is_not_suggested_again_with_other_boundaries(collection, path, is_database_lost):
    add_predicted(collection, PREDICTED.replace("[Imura, 2001]C", "Imura, 2001"))
    reject_all(path)
    if is_database_lost:
        collection.ledger.execute("DELETE FROM publications")
    add_predicted(
        collection, PREDICTED.replace("[Varga, 1986]C", "[Varga]C, 1986" if is_database_lost else "[Varga]P, 1986")
    )
    assert list_span_texts(path) == ([] if is_database_lost else ["Imura, 2001"])


def test_a_selection_writes_no_provenance_and_is_remembered_without_the_database(collection, path):
    add_predicted(collection, "cite [Varga, 1986]C", (3, 19))
    assert list_span_texts(path) == ["Varga, 1986"]
    assert read_text_provenance(path) is None
    reject_all(path)
    collection.ledger.execute("DELETE FROM publications")
    add_predicted(collection, PREDICTED)
    assert list_span_texts(path, "Citation") == ["Imura, 2001"]


def test_existing_unlinked_mentions_stay_unlinked(collection, path):
    write_file(path.with_suffix(".ann"), "T1\tMention 0 2\tWe\nT2\tMention 37 40\tOur\n")
    add_predicted(collection, PREDICTED)
    assert read_saved_annotations(path) == parse_marked(PREDICTED.replace("[Our]M1", "[Our]M"))[1]


def test_a_blind_document_is_refused_before_it_has_a_provenance_record(collection, path):
    write_file(collection.root / "assist.toml", "blind_share = 1")
    with pytest.raises(CommandError, match="blind"):
        add_predicted(collection, PREDICTED)


def test_the_s_key_suggests_in_the_selection_or_else_in_the_whole_document(shared_sidecar, new_page):
    text = "It is disclosed in U.S. Pat. No. 5,812,407.\n\nA cheaper one is in U.S. Pat. No. 6,233,118 too."
    write_file(shared_sidecar.root / "begun.ann", "T1\tMention 0 2\tIt\n")
    ana = Reviewer(new_page(), shared_sidecar)
    ana.open(write_file(shared_sidecar.root / "begun.txt", text))
    ana.drag("A cheaper one is in U.S. Pat. No. 6,233,118 too", modifier="Control")
    ana.press("s")
    assert ["6,233,118" in span_text for span_text in list_span_texts(ana.path, "PatentCitation")] == [True]
    ana.press("x", "s")
    assert ["5,812,407" in span_text for span_text in list_span_texts(ana.path, "PatentCitation")] == [True]
    ana.press("s")
    ana.assert_message("Nothing new")


def test_the_s_key_is_refused_in_a_blind_document(shared_sidecar, new_page):
    ana = Reviewer(new_page(), shared_sidecar)
    ana.open(write_suggested(shared_sidecar.root / "blind.txt", PATENT.replace("[", "(").replace("]", ")"), **BLIND))
    before = read_ann_file(ana.path)
    ana.press("s")
    ana.assert_refused("blind")
    assert read_ann_file(ana.path) == before
