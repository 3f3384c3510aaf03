"""Builds the CRF's input from a text, and the reranker's from the CRF's output, for both training and tagging."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from brat_assist.citations.crf.features import CitationPassage
from brat_assist.citations.crf.weights import Crf
from brat_assist.citations.preset import Preset
from brat_assist.citations.reranking.candidates import CandidateSpans, find_candidates
from brat_assist.citations.text.gazetteers import Entries
from brat_assist.citations.text.lexicon import build_lexicon
from brat_assist.citations.text.patent_numbers import find_patent_numbers
from brat_assist.citations.text.tokens import tokenize
from brat_assist.citations.text.windows import Window, find_cue_windows
from brat_assist.ml.crf import SequenceLayout, compute_marginals
from brat_assist.standoff.layers import CITATION

_MAX_UNPAIRED_BRACKETS = 2  # in one citation. OCR sometimes drops a bracket
_MAX_PASSAGE_LENGTH = 100_000  # characters of windows that are tagged together, which bounds memory


class CitationFeatureExtractor:
    def __init__(self, preset: Preset, common_words: Sequence[str], *entries: Entries) -> None:
        self._preset = preset
        self._lexicon = build_lexicon(common_words, *entries)

    def iter_passages(
        self,
        text: str,
        find_windows: Callable[[str], Sequence[Window]] = find_cue_windows,
        *,
        split_digits: bool = True,
    ) -> Iterator[CitationPassage]:
        """Tokenize the windows of `text`, in batches of about `_MAX_PASSAGE_LENGTH` characters."""
        for batch in _batch_windows(find_windows(text)):
            tokens = tokenize(text, batch, split_digits=split_digits)
            yield CitationPassage(self._lexicon.classify_tokens(tokens))

    def generate_candidates(self, text: str, passage: CitationPassage, crf: Crf) -> CandidateSpans:
        """Return the spans that `crf` proposes, except a `Citation` with a patent number or unpaired brackets."""
        tokens, emissions = passage.tokens, crf.compute_emissions(passage.compute_columns(crf.tables))
        marginals = compute_marginals(emissions, crf.transitions, SequenceLayout.from_gaps(tokens.gaps))
        candidates = find_candidates(marginals, crf.labels, self._preset.types)
        is_citation = np.array([type == CITATION for type in self._preset.types])[candidates.type]
        if not is_citation.any():
            return candidates
        first, last = candidates.first, candidates.last
        numbers = find_patent_numbers(text, passage.classified)
        has_patent_number = numbers.searchsorted(last, "right") > numbers.searchsorted(first)
        depth = tokens.compute_depth("(", ")")
        unpaired = np.abs(depth[last] - depth[first - 1]) > _MAX_UNPAIRED_BRACKETS
        return candidates.select_rows(~(is_citation & (has_patent_number | unpaired)))


def _batch_windows(windows: Sequence[Window]) -> Iterator[Sequence[Window]]:
    first = size = 0
    for position, window in enumerate(windows, 1):
        size += window.end - window.start
        if size >= _MAX_PASSAGE_LENGTH or position == len(windows):
            yield windows[first:position]
            first, size = position, 0
