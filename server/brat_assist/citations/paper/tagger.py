"""The paper's tagger: one CRF over whole paragraphs, trained on unrepaired gold and decoded by Viterbi."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from brat_assist.citations.crf.features import CitationPassage
from brat_assist.citations.crf.labels import decode_labels
from brat_assist.citations.crf.training import CrfExample, CrfTrainer
from brat_assist.citations.feature_extraction import CitationFeatureExtractor
from brat_assist.citations.paper.preset import BIO_LABELS, build_paper_preset
from brat_assist.citations.paper.rule_reranker import PATH_COUNT, rerank_paths
from brat_assist.citations.text.gazetteers import Entries
from brat_assist.citations.text.tokens import Tokens
from brat_assist.citations.text.windows import find_paragraphs
from brat_assist.citations.training.folds import split_folds
from brat_assist.citations.training.mining import mine_common_words, mine_entries
from brat_assist.ml.crf import SequenceLayout, compute_marginals
from brat_assist.ml.viterbi import ScoredPath, decode_n_best
from brat_assist.standoff.document import Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import CITATION, Layer


class PaperTagger:
    def __init__(self, gold: Sequence[GoldDocument], gazetteers: tuple[str, ...], custom_entries: Entries) -> None:
        """Train on those documents that were annotated for citations."""
        (documents,) = split_folds([document for document in gold if Layer.CITATIONS in document.layers], 1)
        preset = build_paper_preset(gazetteers)
        self._extractor = CitationFeatureExtractor(
            preset, mine_common_words(documents), mine_entries(documents), custom_entries
        )
        examples = [
            CrfExample.from_passage(passage, document.annotations.get_spans(CITATION), BIO_LABELS, preset)
            for document in documents
            for passage in self._iter_passages(document.text)
        ]
        self._crf = CrfTrainer(examples, BIO_LABELS, preset).train()

    def tag(self, text: str, *, rerank: bool) -> list[Span]:
        """Find the citations on the best path, or with `rerank` on the best that the paper's rules allow."""
        return [span for passage in self._iter_passages(text) for span in self._tag_passage(text, passage, rerank)]

    def _iter_passages(self, text: str) -> Iterator[CitationPassage]:
        return self._extractor.iter_passages(text, find_paragraphs, split_digits=False)

    def _tag_passage(self, text: str, passage: CitationPassage, rerank: bool) -> Iterator[Span]:
        crf, tokens = self._crf, passage.tokens
        emissions = crf.compute_emissions(passage.compute_columns(crf.tables))
        marginals = compute_marginals(emissions, crf.transitions, SequenceLayout.from_gaps(tokens.gaps))
        expected_inside = np.cumsum(marginals[:, 1:].sum(axis=1))
        for sequence in tokens.find_sequences():
            # The path with no citation then has a probability above 0.5, and passes every rule.
            if expected_inside[sequence.stop] - expected_inside[sequence.start - 1] < 0.5:
                continue
            paths = decode_n_best(emissions[sequence], crf.transitions, PATH_COUNT if rerank else 1)
            best = rerank_paths(paths, partial(_extract_citation_tokens, text, tokens, sequence))
            starts, ends = tokens.starts[sequence].tolist(), tokens.ends[sequence].tolist()
            for first, last, type in decode_labels(best.path, BIO_LABELS):
                yield Span(starts[first], ends[last], type)


def _extract_citation_tokens(text: str, tokens: Tokens, sequence: slice, scored: ScoredPath) -> list[list[str]]:
    starts, ends = tokens.starts[sequence], tokens.ends[sequence]
    spans = decode_labels(scored.path, BIO_LABELS)
    return [[text[starts[i] : ends[i]] for i in range(span.first, span.last + 1)] for span in spans]
