"""PubMed's tagged text, which it saves as .nbib or .txt."""

import re
from collections.abc import Iterator
from typing import TextIO

from brat_assist.formats.readers.lines import parse_chunks
from brat_assist.formats.readers.plain_text import unwrap_lines
from brat_assist.formats.records import ABSTRACT, ReadResult, RecordSection, build_record_or_skip
from brat_assist.formats.revisions import encode_version

RECORD_START_PATTERN = r"PMID- *\d"
_FIELD = re.compile(r"\n(PMID|TI|BTI|AB|OAB|DP|LR) *- ?(.*(?:\n+(?![A-Z]{2,4} *-[ \n]).+)*)")
_SECTION_LABEL_PATTERN = r"[A-Z][A-Z ,/&-]{2,60}: "
_SPACE_BEFORE_LABEL = re.compile(rf" (?<=[.?!)] )(?={_SECTION_LABEL_PATTERN})")


def read_medline(stream: TextIO, location: str) -> Iterator[ReadResult]:
    return parse_chunks(stream, location, RECORD_START_PATTERN, _parse_article)


def _parse_article(text: str, location: str, default_name: str) -> ReadResult:
    fields = {tag: unwrap_lines(value) for tag, value in reversed(_FIELD.findall(f"\n{text}"))}
    abstract = fields.get("AB") or fields.get("OAB", "")
    # The parts of a structured abstract are paragraphs, as they are in PubMed's XML.
    paragraphs = _SPACE_BEFORE_LABEL.split(abstract) if re.match(_SECTION_LABEL_PATTERN, abstract) else [abstract]
    external_id, title = f"PMID{fields['PMID'].split()[0]}", fields.get("TI") or fields.get("BTI", "")
    revised_on = fields.get("LR", "")
    version = encode_version("1", revised_on[:4], revised_on[4:6], revised_on[6:8])
    return build_record_or_skip(
        location,
        default_name,
        [RecordSection.from_paragraphs(ABSTRACT, paragraphs)],
        external_id,
        title,
        fields.get("DP", ""),
        version,
    )
