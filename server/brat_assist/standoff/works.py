"""The bibliographic fields of a cited work."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class CitedWork:
    """A scholarly work or a patent. A field that the citation does not give is empty."""

    work_id: str
    first_author: str = ""  # the surname
    authors: str = ""
    year: str = ""
    title: str = ""
    venue: str = ""
    volume: str = ""
    issue: str = ""
    pages: str = ""
    doi: str = ""
    arxiv: str = ""
    number: str = ""  # a patent's office and digits
    kind: str = ""  # a patent's kind code
    is_full_citation: bool = True  # whether the citation alone identifies the work
