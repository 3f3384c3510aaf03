"""The recorded state of one document, and conventions for document names."""

from dataclasses import dataclass
from enum import StrEnum

from brat_assist.settings import DOUBLE_ANNOTATION_DIRECTORY


class DocumentState(StrEnum):
    NEW = "new"
    SUGGESTED = "suggested"
    IN_PROGRESS = "in progress"
    FINISHED = "finished"

    @property
    def has_annotator_work(self) -> bool:
        """Whether a person has edited or finished the `.ann` file."""
        return self in (DocumentState.IN_PROGRESS, DocumentState.FINISHED)


@dataclass(frozen=True)
class Document:
    name: str  # the text's path within the collection, such as "batch-1/US123.txt"
    state: DocumentState = DocumentState.NEW
    problem: str | None = None
    round: int | None = None
    skipped_layers: str = ""  # with their reasons
    is_blind: bool = False
    text_length: int = 0  # in characters
    span_count: int = 0
    chain_count: int = 0
    text_digest: str = ""
    content_digest: str = ""  # of the annotations
    annotated_text_digest: str = ""  # of the text that the annotations were made on
    state_changed_at: float = 0  # when the `.ann` file entered `state`
    signature: str = ""  # of its files and configuration at the last inspection; empty while work is pending
    suggested_layers: str = ""  # from the provenance record
    part_id: str = ""  # of the imported part, from the provenance record


def is_text_file(name: str) -> bool:
    """Return whether `name` ends in .txt in any letter case. Upper case is reported, as brat does not list it."""
    return name.lower().endswith(".txt")


def get_ann_name(document_name: str) -> str:
    return document_name[: -len(".txt")] + ".ann"


def get_original_name(document_name: str) -> str | None:
    """Return the original's name if `document_name` is an annotator's copy, and otherwise None."""
    directory, *rest = document_name.split("/", 2)
    return rest[1] if directory == DOUBLE_ANNOTATION_DIRECTORY and len(rest) == 2 else None


def get_copy_annotator(document_name: str) -> str | None:
    """Return the annotator whose copy `document_name` is, or None if it is not a copy."""
    return document_name.split("/")[1] if get_original_name(document_name) else None


def escape_unprintable(text: object) -> str:
    """Escape text for a terminal or a page: a file name can hold control characters, and bytes that are not UTF-8."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))
