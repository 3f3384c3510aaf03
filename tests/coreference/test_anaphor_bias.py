import pytest

from brat_assist.coreference.training.anaphor_bias import AnaphorKind, Observation, learn_biases


def make_deletions(document_count, count_per_document=3, kind=AnaphorKind.FIRST_PERSON):
    return [Observation(index, kind, 0.97, False) for index in range(document_count) for _ in range(count_per_document)]


@pytest.mark.parametrize(("document_count", "count_per_document"), [(1, 1), (1, 50), (2, 50)])
def test_one_or_two_documents_give_no_bias(document_count, count_per_document):
    assert learn_biases({}, make_deletions(document_count, count_per_document)) == {}


def test_deleting_a_kind_everywhere_biases_only_that_kind():
    accepted = [Observation(index, AnaphorKind.ACRONYM, 0.9, True) for index in range(10)]
    biases = learn_biases({}, make_deletions(10) + accepted)
    assert list(biases) == [AnaphorKind.FIRST_PERSON]
    assert biases[AnaphorKind.FIRST_PERSON] < -5


def test_a_few_outliers_among_many_documents_give_no_bias():
    accepted = [Observation(index, AnaphorKind.FIRST_PERSON, 0.97, True) for index in range(3, 60)]
    assert learn_biases({}, make_deletions(3) + accepted) == {}


def test_a_bias_persists_until_documents_contradict_it():
    initial_biases = {AnaphorKind.FIRST_PERSON: -8.0}
    accepted = [Observation(index, AnaphorKind.FIRST_PERSON, 0.97, True) for index in range(5)]
    assert learn_biases(initial_biases, []) == initial_biases
    assert learn_biases(initial_biases, accepted)[AnaphorKind.FIRST_PERSON] >= 0
