"""spaCy's `DocBin`. It needs the optional dependency spaCy."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from brat_assist.errors import AssistError
from brat_assist.formats.writers import bio
from brat_assist.formats.writers.record import ExportRecord, select_spans
from brat_assist.standoff.document import DocumentAnnotations, Span

if TYPE_CHECKING:
    from spacy import tokens


def select_annotations(record: ExportRecord) -> DocumentAnnotations:
    spans = (span for span in record.annotations.spans if record.tokens.get_range(span.start, span.end))
    return select_spans(record.annotations, spans, record.annotations.chains)


def encode_records(records: Iterable[ExportRecord]) -> Iterator[bytes]:
    try:
        from spacy import tokens, util, vocab
    except ImportError:
        raise AssistError("The format spacy needs spaCy. Run `pip install '.[spacy]'` in the checkout.") from None
    vocabulary, documents = vocab.Vocab(), tokens.DocBin(store_user_data=True)
    for record in records:
        words = record.get_token_texts()
        # spaCy fills in tokens for white space, and a byte order mark is neither that nor a token.
        document = tokens.Doc(vocabulary, *util.get_words_and_spaces(words, record.text.replace("\ufeff", " ")))
        _add_annotations(document, record)
        documents.add(document)
    yield documents.to_bytes()


def _add_annotations(document: tokens.Doc, record: ExportRecord) -> None:
    """Set `ents` for spaCy's entity recognizer, the span group "sc" for its span categorizer, and a group per chain."""

    def convert_spans(spans: Sequence[Span]) -> list[tokens.Span]:
        ranges = ((record.tokens.get_range(span.start, span.end), span.type) for span in spans)
        offsets = record.tokens.offsets
        converted = (
            document.char_span(offsets[indexes[0]][0], offsets[indexes[-1]][1], type) for indexes, type in ranges
        )
        return [span for span in converted if span is not None]

    document.set_ents(convert_spans(bio.select_annotations(record).spans))
    document.spans["sc"] = convert_spans(record.annotations.spans)
    for number, chain in enumerate(record.annotations.chains, 1):
        document.spans[f"{chain.type}_{number}"] = convert_spans(chain.spans)
    document.user_data.update(id=record.name, source=record.source, offset=record.offset)
