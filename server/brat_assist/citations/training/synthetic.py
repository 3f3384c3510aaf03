"""Synthetic training documents: citation styles that the gold lacks, and real citations in new contexts."""

import itertools
import random
import re
from collections.abc import Iterator, Sequence

from brat_assist.citations.text.gazetteers import read_shipped_entries
from brat_assist.citations.training.grammar import Grammar
from brat_assist.citations.training.references import LabelledReference, generate_references
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import CITATION, PATENT_CITATION, Layer

_MARKED = re.compile("⟦([^⟧]*)⟧|⟪([^⟫]*)⟫|[^⟦⟪]+")
_AFTER_AUTHORS = re.compile(r"et al\.?,? ([A-Z][^\"“]{3,50}\d.*)")
_PLAIN_PROSE = re.compile(r"(?<=\. )[A-Z][a-z]+(?: [a-z]+,?){5,16}(?<!,)")
_LEAD = re.compile(r"(?<=[.\n]\s)[A-Z][a-z]+,?(?: [a-zäöüéè.]+,?)+(?<!\.)(?= $)")
_MAX_PER_DOCUMENT = 15  # citations, so that the style of one long list does not dominate
_PARAGRAPH_COUNT = 25
# Short documents keep the reranker from relying on other citations in the same text.
_MIXED_PARAGRAPH_COUNTS = (1, 1, 1, 1, 2, 3, 8, 25)
_GENERATED_FRACTION = 0.2
_SYLLABLES = [start + end for start in "bdfghklmnprstvwz" for end in ("a", "er", "in", "o", "el", "an", "us", "i")]


def synthesize_documents(
    gold: Sequence[GoldDocument], words: Sequence[str], count: int, seed: int
) -> list[GoldDocument]:
    """Generate `count` labelled documents from the grammar, the citations of `gold` and the prose `words`."""
    grammar = _build_grammar(gold, words, random.Random(seed))
    return [_generate_document(grammar, "paragraph", _PARAGRAPH_COUNT) for _ in range(count)]


def embed_references(
    references: Sequence[LabelledReference], gold: Sequence[GoldDocument], words: Sequence[str], seed: int
) -> Iterator[GoldDocument]:
    """Generate labelled documents that cite each reference, among text that only looks like citations."""
    if not references:
        return
    rng = random.Random(seed)
    generated = generate_references(references, int(_GENERATED_FRACTION * len(references)), seed)
    pending = [" ".join(reference.citation.text.split()) for reference in (*references, *generated)]
    rng.shuffle(pending)
    grammar = _build_grammar(gold, words, rng)
    grammar.suppliers["reference"] = lambda: pending.pop() if pending else grammar.expand("formal")
    while pending:
        yield _generate_document(grammar, "with_reference", rng.choice(_MIXED_PARAGRAPH_COUNTS))


def _build_grammar(gold: Sequence[GoldDocument], words: Sequence[str], rng: random.Random) -> Grammar:
    entries = read_shipped_entries()
    works = _sample_citations(gold, CITATION, rng)
    words = [word for word in words if word.isascii() and len(word) > 3] or ["signal", "method", "device"]
    synthetic_names = ["".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3))).title() for _ in range(900)]
    prose = (_PLAIN_PROSE.findall(document.text)[: 4 * _MAX_PER_DOCUMENT] for document in gold)
    supplied = {
        "real_work": works,
        "real_tail": [match[1] for work in works if (match := _AFTER_AUTHORS.search(work))],
        "real_patent": _sample_citations(gold, PATENT_CITATION, rng),
        "real_prose": [phrase for phrases in prose for phrase in phrases],
        "real_lead": [lead for document in gold for lead in _find_leads(document)[:_MAX_PER_DOCUMENT]],
        "word": words,
        "Word": [word.title() for word in words],
        "surname": [*entries["authors"], *synthetic_names],
        "journal": list(entries["journals"]),
        "conference": [name for name in entries["conferences"] if not name.endswith(" on")],
    }
    grammar = Grammar("synthetic.toml", supplied, rng)
    grammar.suppliers["item"] = map(str, itertools.cycle(range(1, 130))).__next__
    return grammar


def _find_leads(document: GoldDocument) -> list[str]:
    """Return the sentence openings that directly precede a citation."""
    text = document.text
    matches = (_LEAD.search(text, max(span.start - 150, 0), span.start) for span in document.annotations.spans)
    return [match[0] for match in matches if match]


def _sample_citations(gold: Sequence[GoldDocument], type: str, rng: random.Random) -> list[str]:
    sample = []
    for document in gold:
        texts = [document.text[span.start : span.end] for span in document.annotations.get_spans(type)]
        usable = [text for text in texts if re.fullmatch(r"[^\n⟦⟧⟪⟫]*\d[^\n⟦⟧⟪⟫]*", text)]
        sample += rng.sample(usable, min(len(usable), _MAX_PER_DOCUMENT))
    return sample


def _generate_document(grammar: Grammar, rule: str, paragraph_count: int) -> GoldDocument:
    marked = "\n\n".join(grammar.expand(rule) for _ in range(paragraph_count))
    pieces, spans, length = [], [], 0
    # A citation that ends in an abbreviation shares its full stop with the sentence.
    for match in _MARKED.finditer(marked.replace(".⟧.", ".⟧")):
        piece = match[match.lastindex or 0]
        if match.lastindex:
            spans.append(Span(length, length + len(piece), CITATION if match[1] else PATENT_CITATION))
        pieces.append(piece)
        length += len(piece)
    layers = frozenset({Layer.CITATIONS, Layer.PATENT_CITATIONS})
    return GoldDocument("synthetic", "".join(pieces), DocumentAnnotations(tuple(spans)), layers)
