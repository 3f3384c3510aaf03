"""CoNLL-2012: coreference chains as numbered brackets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from brat_assist.formats.writers.record import ExportRecord, select_spans
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.layers import COREFERENCE


def select_annotations(record: ExportRecord) -> DocumentAnnotations:
    """Select the coreference chains. Brackets of one number pair up by nesting, so crossing mentions are lost."""
    chains = record.annotations.get_chains(record.type_names.to_configured_name(COREFERENCE))
    selected_spans: list[Span] = []
    for chain in chains:
        span_by_range: dict[range, Span] = {}
        for span in chain.spans:
            token_range = record.tokens.get_range(span.start, span.end)
            if token_range and not any(
                other.start < token_range.start < other.stop < token_range.stop for other in span_by_range
            ):
                span_by_range.setdefault(token_range, span)
        if len(span_by_range) > 1:
            selected_spans += span_by_range.values()
    return select_spans(record.annotations, selected_spans, chains)


def encode_records(records: Iterable[ExportRecord]) -> Iterator[bytes]:
    for record in records:
        # By token index. The integer sorts opening, single-token and closing brackets in that order.
        brackets = defaultdict[int, list[tuple[int, str]]](list)
        for chain_number, chain in enumerate(record.annotations.chains):
            for indexes in (record.tokens.get_range(span.start, span.end) for span in chain.spans):
                if len(indexes) == 1:
                    brackets[indexes[0]].append((1, f"({chain_number})"))
                else:
                    brackets[indexes[0]].append((0, f"({chain_number}"))
                    brackets[indexes[-1]].append((2, f"{chain_number})"))
        words = record.get_token_texts()
        lines = [f"#begin document ({record.name}); part 000"]
        for paragraph in record.get_paragraphs():
            for position, index in enumerate(paragraph):
                column = "|".join(bracket for _, bracket in sorted(brackets.get(index, ()))) or "-"
                lines.append(f"{record.name}\t0\t{position}\t{words[index]}\t-\t*\t-\t-\t-\t-\t*\t{column}")
            lines.append("")
        yield "\n".join([*lines, "#end document\n"]).encode()
