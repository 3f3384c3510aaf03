import random

from brat_assist.overlaps import OverlapIndex
from brat_assist.standoff.document import Span


def test_the_index_agrees_with_a_linear_scan():
    rng = random.Random(0)

    def generate_span():
        start = rng.randrange(200)
        return Span(start, start + rng.choice([1, 2, 3, 8, 60]), "Mention")

    for count in range(60):
        spans = [generate_span() for _ in range(count)]
        index = OverlapIndex(spans)
        for query in (generate_span() for _ in range(30)):
            expected = sorted(filter(query.overlaps, spans), key=lambda span: span.start)
            assert index.find_overlapping(query.start, query.end) == expected
