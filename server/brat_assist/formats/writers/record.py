"""The input of every export format: consecutive parts of a source, joined into one text."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from brat_assist.nlp.tokens import TokenOffsets, tokenize_text
from brat_assist.pipeline.works import find_full_citations
from brat_assist.standoff.document import Chain, DocumentAnnotations, Span, merge_chains
from brat_assist.standoff.gold import LabelOrigin
from brat_assist.standoff.layers import SAME_WORK, Layer
from brat_assist.standoff.type_names import TypeNames


@dataclass(frozen=True)
class ExportPart:
    """One document of a source."""

    offset: int  # in the source
    section: str
    text: str
    annotations: DocumentAnnotations
    confidences: dict[Span, str]  # of the unreviewed suggestions
    probabilities: dict[Span, float]  # of the unreviewed suggestions


@dataclass(frozen=True)
class ExportRecord:
    name: str
    source: str
    offset: int  # of `text` in the source
    text: str
    annotations: DocumentAnnotations  # with the configured names of `type_names`
    type_names: TypeNames
    split: str  # "train" or "test"
    is_finished: bool
    origin: LabelOrigin
    date: str
    parts: Sequence[ExportPart]
    layers: frozenset[Layer]  # that all its parts were annotated for
    custom_types: frozenset[str]  # that all its parts were annotated for
    has_citation_chains: bool  # whether any part was annotated for that layer

    @property
    def status(self) -> str:
        return "finished" if self.is_finished else "suggested"

    @property
    def output_name(self) -> str:
        """The name of its file or directory. Gold and suggestions never share one."""
        return self.split if self.is_finished else f"suggested-{self.split}"

    @property
    def tokens(self) -> TokenOffsets:
        return _tokenize(self.text)

    def get_paragraphs(self) -> Iterator[range]:
        """Yield the token indexes of each line of the text. Lines that a span joins are one."""
        tokens, first_index = self.tokens, 0
        span_interior_indexes = {
            index for span in self.annotations.spans for index in tokens.get_range(span.start, span.end)[1:]
        }
        for index, ((_, end), (start, _)) in enumerate(pairwise(tokens.offsets), 1):
            if start > end and "\n" in self.text[end:start] and index not in span_interior_indexes:
                yield range(first_index, index)
                first_index = index
        yield range(first_index, len(tokens))

    def get_token_texts(self) -> list[str]:
        return [self.text[start:end] for start, end in self.tokens.offsets]


_tokenize = lru_cache(maxsize=1)(tokenize_text)


def join_parts(parts: Sequence[ExportPart], offset: int) -> tuple[str, DocumentAnnotations]:
    """Return the source's text from `offset` to the end of `parts`, and its annotations.

    A missing part is replaced with white space of the same length.
    """
    if len(parts) == 1 and parts[0].offset == offset:
        return parts[0].text, parts[0].annotations
    text, shifted_annotations = "", []
    for part in parts:
        if gap_length := part.offset - offset - len(text):
            text += "\n".rjust(gap_length)
        shifted_annotations.append(part.annotations.shift_offsets(len(text), text.count("\n")))
        text += part.text
    return text, DocumentAnnotations.from_parts(shifted_annotations)


def link_across_parts(record: ExportRecord) -> ExportRecord:
    """Link each unlinked short citation to its full form in another part. Within a part, the annotator decides."""
    annotations, type_names = record.annotations, record.type_names
    starts = [part.offset - record.offset for part in record.parts]
    linked_spans = {span for chain in annotations.chains for span in chain.spans}
    original_spans = {
        replace(span, type=type): span for span in annotations.spans if (type := type_names.to_builtin_name(span.type))
    }
    links = [
        (type_names.to_configured_name(SAME_WORK), (original_spans[short], original_spans[full]))
        for short, full in find_full_citations(record.text, original_spans).items()
        if bisect_right(starts, short.start) != bisect_right(starts, full.start)
        and original_spans[short] not in linked_spans
    ]
    return replace(record, annotations=replace(annotations, chains=merge_chains([*annotations.links, *links])))


def select_spans(
    annotations: DocumentAnnotations, spans: Iterable[Span], chains: Iterable[Chain] = ()
) -> DocumentAnnotations:
    """Return only `spans`, and the parts of `chains` that consist of them."""
    selected = set(spans)
    links = ((chain.type, selected.intersection(chain.spans)) for chain in chains)
    return DocumentAnnotations(tuple(filter(selected.__contains__, annotations.spans)), merge_chains(links))


def count_annotations(annotations: DocumentAnnotations) -> Counter[str]:
    """Count the annotations under labels such as "Gene spans" and "notes"."""
    counts = Counter(f"{span.type} spans" for span in annotations.spans)
    counts.update(f"{chain.type} chains" for chain in annotations.chains)
    counts["relations"] = sum(not annotations.is_chain_link(relation) for relation in annotations.relations)
    counts.update(
        {name: len(getattr(annotations, name)) for name in ("events", "attributes", "normalizations", "notes")}
    )
    return +counts
