"""The CRF that labels the fields of a citation, and its two files."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from brat_assist.citations.crf.features import CitationPassage, Templates
from brat_assist.citations.crf.weights import Crf
from brat_assist.citations.text.lexicon import Lexicon, build_lexicon
from brat_assist.citations.text.tokens import tokenize
from brat_assist.citations.text.windows import Window, find_paragraphs
from brat_assist.ml.storage import ModelFormat, read_arrays, write_arrays
from brat_assist.ml.viterbi import decode_best_labels
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.document import Span

FIELDS = (
    *("authors", "title", "journal", "book", "date", "volume", "issue", "pages", "doi", "arxiv"),
    *("editors", "publisher", "note"),
)
# Tokens between two fields are labelled by the preceding field, so that the CRF remembers it.
LABELS = (*FIELDS, *(f"after {field}" for field in FIELDS), "before")
TEMPLATES: Templates = {
    "word": (-1, 0, 1),
    "kind": (-3, -2, -1, 0, 1, 2, 3),
    "kind pair": (0, 1),
    "outline": (0, 1, 2, 3),
    **dict.fromkeys(("stem", "shape", "journals", "words behind", "words ahead", "behind", "ahead"), (0,)),
    **dict.fromkeys(("prose distance", "enclosure", "progress", "phrase", "venue words"), (0,)),
}
PARSER_DIRECTORY = "fields"  # inside the directory of the pretrained citation model
_WEIGHTS_FILE = "weights.npz"
_BATCH_SIZE = 300  # citations, which bounds memory


class _Description(msgspec.Struct):
    common_words: Sequence[str] = msgspec.field(name="common_words")
    checksum: str | None = msgspec.field(name="sha256", default=None)


_FORMAT = ModelFormat("citation field", 1, _Description)


class FieldParser:
    def __init__(self, crf: Crf, common_words: Sequence[str]) -> None:
        self._crf, self._common_words = crf, common_words
        self._lexicon = build_lexicon(common_words)

    def parse(self, citations: Sequence[str]) -> Iterator[list[Span]]:
        """Yield the fields of each citation as spans of it. Each citation must be one non-blank line."""
        for first in range(0, len(citations), _BATCH_SIZE):
            yield from self._parse_batch(citations[first : first + _BATCH_SIZE])

    def _parse_batch(self, citations: Sequence[str]) -> list[list[Span]]:
        passage = build_passage(citations, self._lexicon)
        tokens, emissions = passage.tokens, self._crf.compute_emissions(passage.compute_columns(TEMPLATES))
        labels = decode_best_labels(emissions, self._crf.transitions, tokens.find_sequences())
        changes = np.flatnonzero(np.diff(labels)) + 1
        firsts, lasts = changes[:-1], changes[1:] - 1
        is_field = (labels[firsts] >= 0) & (labels[firsts] < len(FIELDS))
        firsts, lasts = firsts[is_field], lasts[is_field]
        origins = np.cumsum([1, *(len(citation) + 1 for citation in citations)])
        citation_indexes = origins.searchsorted(tokens.starts[firsts], "right") - 1
        starts = tokens.starts[firsts] - origins[citation_indexes]
        columns = citation_indexes, starts, tokens.ends[lasts] - origins[citation_indexes], labels[firsts]
        fields: list[list[Span]] = [[] for _ in citations]
        for index, start, end, label in zip(*(column.tolist() for column in columns), strict=True):
            fields[index].append(Span(start, end, FIELDS[label]))
        return fields

    def save(self, directory: Path) -> None:
        checksum = write_arrays(directory / _WEIGHTS_FILE, self._crf.to_arrays(np.float16))
        _FORMAT.write_description(directory, _Description(self._common_words, checksum))


def load_parser(directory: Path) -> FieldParser:
    with _FORMAT.open_description(directory) as description:
        crf = Crf.from_arrays(LABELS, TEMPLATES, read_arrays(directory / _WEIGHTS_FILE, description.checksum))
        return FieldParser(crf, description.common_words)


@cache
def load_shipped_parser() -> FieldParser:
    """Return the only parser in use. Teams do not annotate fields, and a work's id must not vary by model."""
    return load_parser(PRETRAINED_MODELS / "citations" / PARSER_DIRECTORY)


def build_passage(citations: Sequence[str], lexicon: Lexicon) -> CitationPassage:
    """Tokenize `citations`, each after a line feed and as a separate sequence.

    An empty window at either end gives the first and last citation the same context as the others, so that a parse
    never depends on its batch.
    """
    text = "".join(f"\n{citation}" for citation in citations) + "\n"
    return CitationPassage(
        lexicon.classify_tokens(tokenize(text, [Window(0, 0), *find_paragraphs(text), Window(len(text), len(text))]))
    )
