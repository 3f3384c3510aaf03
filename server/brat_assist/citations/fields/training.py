"""Trains the field parser on references with labelled fields."""

import re
from collections.abc import Sequence

import numpy as np

from brat_assist.citations.crf.labels import to_token_spans
from brat_assist.citations.crf.training import CrfExample, CrfTrainer
from brat_assist.citations.fields.parser import FIELDS, LABELS, TEMPLATES, FieldParser, build_passage
from brat_assist.citations.preset import Preset
from brat_assist.citations.text.lexicon import Lexicon, build_lexicon
from brat_assist.citations.training.mining import select_frequent
from brat_assist.citations.training.references import LabelledReference, generate_references
from brat_assist.standoff.document import Span

_PRESET = Preset(types=(), templates=TEMPLATES, l1=0.1, l2=0.5, iterations=70, min_count=3)
_MERGED_FIELDS = {"institution": "publisher", "place": "publisher", "series": "book"}  # any other becomes a note
_MIN_COMMON_WORD_COUNT = 3  # references in which a common word must occur


def train_parser(references: Sequence[LabelledReference]) -> FieldParser:
    """Train on `references`, and on an equal number of synthetic ones in the styles of patents."""
    word_sets = (set(re.findall(r"\b[a-z]{2,25}\b", reference.text)) for reference in references)
    common_words = select_frequent(word_sets, _MIN_COMMON_WORD_COUNT)
    lexicon = build_lexicon(common_words)
    training_references = [*references, *generate_references(references, len(references), seed=0)]
    examples = [_build_example(reference.citation, lexicon) for reference in training_references]
    return FieldParser(CrfTrainer(examples, LABELS, _PRESET).train(), common_words)


def _build_example(reference: LabelledReference, lexicon: Lexicon) -> CrfExample:
    passage = build_passage([reference.text.replace("\n", " ")], lexicon)
    labels = np.full(len(passage.tokens), LABELS.index("before"))
    spans = (Span(span.start + 1, span.end + 1, span.type) for span in reference.fields)
    for first, last, name in to_token_spans(passage.tokens, spans):
        field = name if name in FIELDS else _MERGED_FIELDS.get(name, "note")
        labels[first:] = LABELS.index(f"after {field}")
        labels[first : last + 1] = LABELS.index(field)
    return CrfExample(passage.compute_columns(TEMPLATES), labels, passage.tokens.find_sequences())
