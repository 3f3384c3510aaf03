"""Checks an `.ann` file for syntax errors, and for offsets that do not match its text."""

from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.lines import EquivalenceLine, SpanLine, list_referenced_ids


def find_syntax_error(ann: AnnFile) -> str | None:
    """Describe the first unparsable line, duplicate id or undefined id in `ann`, if any."""
    ids = set()
    for line in ann.lines:
        if line.annotation is None:
            if not line.is_blank:
                return f"line {line.number} is not brat standoff: {line.raw_text.strip()[:60]!r}"
        elif not isinstance(line.annotation, EquivalenceLine):
            if line.annotation.id in ids:
                return f"line {line.number} uses the id {line.annotation.id} a second time"
            ids.add(line.annotation.id)
    for line in ann.lines:
        for target in list_referenced_ids(line.annotation) if line.annotation else ():
            if target not in ids:
                return f"line {line.number} refers to {target}, which is not in the file"
    return None


def find_offset_error(ann: AnnFile, text: str) -> str | None:
    """Describe the first span in `ann` whose offsets do not select its quoted text in `text`, if any."""
    for span in ann.find_all(SpanLine):
        if any(not start <= end <= len(text) for start, end in span.fragments):
            return f"{span.id} lies outside the text"
        actual_text = " ".join(text[start:end] for start, end in span.fragments)
        # brat allows extra text after the quoted text, and fills in a missing quotation.
        if span.text and not "".join(span.text.split()).startswith("".join(actual_text.split())):
            return f"{span.id} quotes {span.text[:40]!r} where the text has {actual_text[:40]!r}"
    return None
