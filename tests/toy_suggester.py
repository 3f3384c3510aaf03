"""The program with one more suggester, which marks the year of each citation. Run it as you would `run.py`.

It has its own layer, requires the citation suggester's spans, and has no pretrained model: from gold, it learns
whether a team marks the first or the last four-digit number in a citation.
"""

import re
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "server"))

from brat_assist.cli import main
from brat_assist.nlp.labelling import LabellingRules
from brat_assist.pipeline.registry import register_suggester
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import Layer, register_layer
from brat_assist.standoff.suggestions import Suggestion, Suggestions


def list_candidates(text, annotations):
    """List the four-digit numbers of each citation that has any."""
    candidates = (
        [Span(*match.span(), "Year") for match in re.compile(r"\b\d{4}\b").finditer(text, citation.start, citation.end)]
        for citation in annotations.get_spans("Citation")
    )
    return list(filter(None, candidates))


@dataclass
class YearSuggester:
    index: int | None
    labelling = LabellingRules()
    notices = ()

    def suggest(self, text, layers, annotations):
        candidates = [] if self.index is None else list_candidates(text, annotations)
        return Suggestions(tuple(Suggestion(spans[self.index], 0.95) for spans in candidates))

    @classmethod
    def train(cls, documents, resources):
        votes = Counter(
            index
            for document in documents
            for spans in list_candidates(document.text, document.annotations)
            for index in (0, -1)
            if spans[index] in document.annotations.spans
        )
        return cls(max(votes, key=votes.get, default=None))

    def save(self, directory):
        (directory / "index").write_text(str(self.index))

    @classmethod
    def load(cls, directory, resources):
        return cls(int((directory / "index").read_text()))


register_suggester(
    SuggesterSpec(
        "years",
        frozenset({register_layer("years", span_types=["Year"])}),
        "__main__:YearSuggester",
        "years of citations",
        required_layers=frozenset({Layer.CITATIONS}),
        min_sources=4,
        quick_round_interval=2,
    )
)

if __name__ == "__main__":
    main()
