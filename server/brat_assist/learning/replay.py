"""Replay data: unlabelled texts of a collection, on which a fine-tuned model should keep its behaviour."""

from collections.abc import Iterable

from brat_assist.collection.documents import Document
from brat_assist.collection.folder import Collection
from brat_assist.collection.parts import get_split_key
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.files import InvalidFileError, read_utf8
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.split import is_test_source

_MAX_DOCUMENTS, _MAX_CHARACTERS = 200, 5_000_000


def sample_replay_documents(collection: Collection, unfinished: Iterable[Document]) -> list[GoldDocument]:
    """Return a deterministic sample of the `unfinished` texts outside the test split, with no annotated layer."""
    sample: list[GoldDocument] = []
    remaining_characters = _MAX_CHARACTERS
    names = {document.text_digest: document.name for document in unfinished if not document.problem}
    for _, name in sorted(names.items())[: 2 * _MAX_DOCUMENTS]:
        try:
            text = read_utf8(collection.get_text_path(name))
        except InvalidFileError:
            continue
        fits = len(text) <= remaining_characters and len(sample) < _MAX_DOCUMENTS
        if fits and not is_test_source(get_split_key(collection, name, text)):
            remaining_characters -= len(text)
            sample.append(GoldDocument(name, text, DocumentAnnotations(), frozenset()))
    return sample
