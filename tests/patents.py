"""Synthetic patents, annotated by a convention that the pretrained model lacks: citations include their brackets."""

import random

from brat_assist.standoff.layers import Layer
from harness import write_published

_NAMES = ["Varga", "Lindqvist", "Adeyemi", "Castellano", "Nakamori", "Ferreira", "Whitcombe", "Okafor", "Imura"]
_JOURNALS = ["J. Mol. Biol.", "Nature", "J. Immunol. Methods", "Plant Physiol.", "Nucleic Acids Res."]
_OPENINGS = ["Cells were grown as described", "The vector is known", "Binding was measured by a usual method"]
LAYERS = [Layer.CITATIONS, Layer.PATENT_CITATIONS, Layer.CITATION_CHAINS]


def make_patent(number, citation_count=6):
    """Return a text that is seeded by `number`, and its citations without their brackets."""
    rng = random.Random(number)
    citations = []
    for _ in range(citation_count):
        page = rng.randint(10, 900)
        locator = f"{rng.randint(10, 300)}:{page}-{page + 7}, {rng.randint(1980, 2015)}"
        citations.append(f"{rng.choice(_NAMES)} et al., {rng.choice(_JOURNALS)} {locator}")
    sentences = [f"{rng.choice(_OPENINGS)} ({citation}) and then washed twice." for citation in citations]
    return f"EXAMPLE {number}\n\n" + "\n\n".join(sentences) + "\n", citations


def finish_patents(root, numbers, *, brackets=True, **options):
    """Write a finished patent for each of `numbers`. `options` go to `write_published`."""
    for number in numbers:
        text, citations = make_patent(number)
        spans = [(f"({citation})" if brackets else citation, "Citation") for citation in citations]
        write_published(root / f"done-{number}.txt", text, spans, done=True, **{"layers": LAYERS} | options)
