"""The cache of each round's predictions for finished documents that were not part of its cross-validation."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from brat_assist.collection.database import IN_CORPUS_CONDITION, Database
from brat_assist.standoff.document import Chain, DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.provenance import compute_digest

type StoredSpan = tuple[int, int, str]  # start, end and type. A predicted span has no gaps
type StoredChain = tuple[str, list[StoredSpan]]  # type and members


@dataclass(frozen=True)
class Prediction:
    annotations: DocumentAnnotations
    layers: frozenset[Layer]  # that were requested
    custom_types: frozenset[str]  # that the document was annotated for

    def matches(self, document: GoldDocument) -> bool:
        """Return whether it was made for the layers and custom types that `document` is annotated for now."""
        return (self.layers, self.custom_types) == (document.layers, document.custom_types)


@dataclass(frozen=True)
class PredictionTable:
    """The predictions of one suggester in one round, by text digest."""

    database: Database
    round: int
    suggester: str

    def get(self, text_digest: str) -> Prediction | None:
        sql = "SELECT markup, layers FROM predictions WHERE round = ? AND suggester = ? AND text = ?"
        for content, layers in self.database.execute(sql, self.round, self.suggester, text_digest):
            spans, chains, *custom_types = json.loads(content)
            annotations = DocumentAnnotations(tuple(map(decode_span, spans)), tuple(map(decode_chain, chains)))
            return Prediction(annotations, frozenset(map(Layer, layers.split())), frozenset(custom_types))
        return None

    def store(self, document: GoldDocument, annotations: DocumentAnnotations, version: str = "") -> None:
        """Store the `annotations` predicted for `document`. A `version` identifies the model that made them."""
        spans, chains = list(map(encode_span, annotations.spans)), list(map(encode_chain, annotations.chains))
        content = json.dumps([spans, chains, *sorted(document.custom_types)])
        row = (
            self.round,
            self.suggester,
            compute_digest(document.text),
            version,
            content,
            " ".join(sorted(document.layers)),
        )
        self.database.execute("REPLACE INTO predictions VALUES (?, ?, ?, ?, ?, ?)", *row)

    def delete_other_versions(self, version: str) -> None:
        sql = "DELETE FROM predictions WHERE round = ? AND suggester = ? AND version NOT IN ('', ?)"
        self.database.execute(sql, self.round, self.suggester, version)

    def list_documents(self, other_digests: Iterable[str]) -> list[str]:
        """List one finished document for each text that has a prediction here or is among `other_digests`."""
        sql = f"""SELECT min(name) FROM documents WHERE {IN_CORPUS_CONDITION} AND state = 'finished' AND problem IS NULL
            AND text IN (SELECT text FROM predictions WHERE round = ? AND suggester = ?
                UNION SELECT value FROM json_each(?)) GROUP BY text ORDER BY 1"""
        rows = self.database.execute(sql, self.round, self.suggester, json.dumps(list(other_digests)))
        return [name for (name,) in rows]


def encode_span(span: Span) -> StoredSpan:
    return span.start, span.end, span.type


def decode_span(span: StoredSpan) -> Span:
    return Span(*span)


def encode_chain(chain: Chain) -> StoredChain:
    return chain.type, list(map(encode_span, chain.spans))


def decode_chain(chain: StoredChain) -> Chain:
    type, members = chain
    return Chain(type, tuple(map(decode_span, members)))


def delete_predictions(database: Database, round: int) -> None:
    database.execute("DELETE FROM predictions WHERE round = ?", round)
