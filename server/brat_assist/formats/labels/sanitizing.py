"""Sanitizing the names and values of imported labels, so that brat can store them."""

import re
from dataclasses import replace

import regex
from anyascii import anyascii

from brat_assist.standoff.document import (
    Annotation,
    Argument,
    Attribute,
    DocumentAnnotations,
    Normalization,
    Note,
    Relation,
)
from brat_assist.standoff.provenance import compute_digest
from brat_assist.standoff.schema import VALUE_SEPARATOR

_VALID_NAME = re.compile(r"[A-Za-z0-9_-]+")
_LATIN_WORDS = regex.compile(r"[\p{Latin}\p{M}0-9\s_-]+")


class LabelSanitizer:
    """Replaces each invalid or reserved name with a valid one that is the same in every import."""

    def __init__(self, reserved_names: set[str]) -> None:
        self._sanitized_names: dict[str, str] = {}
        self._reserved_names = reserved_names

    @property
    def changed_names(self) -> dict[str, str]:
        return {old: new for old, new in self._sanitized_names.items() if old != new}

    def sanitize_annotations(self, annotations: DocumentAnnotations) -> DocumentAnnotations:
        return annotations.rename_types(self._get_sanitized_name).map_annotations(self._sanitize_annotation)

    def _get_sanitized_name(self, name: str) -> str:
        if name not in self._sanitized_names:
            self._sanitized_names[name] = self._sanitize_name(name)
        return self._sanitized_names[name]

    def _sanitize_name(self, name: str) -> str:
        if _VALID_NAME.fullmatch(name):
            return f"{name}_label" if name in self._reserved_names else name
        stem = "_".join(_VALID_NAME.findall(anyascii(name))) or "Label"
        # Without the digest, CD4+ would merge with CD4, and a Chinese word with its homophone.
        is_unambiguous = _LATIN_WORDS.fullmatch(name) and stem not in self._reserved_names
        return stem if is_unambiguous else f"{stem}_{compute_digest(ascii(name))[:4]}"

    def _sanitize_annotation(self, annotation: Annotation) -> Annotation:
        match annotation:
            case Argument():
                sanitized: Annotation = replace(annotation, type=self._get_sanitized_name(annotation.type))
            case Relation(roles=(source, target)):
                sanitized = replace(
                    annotation, roles=(self._get_sanitized_name(source), self._get_sanitized_name(target))
                )
            case Attribute(value=str(value)):
                word = _to_single_word(value)
                word = word if word == value else _to_single_word(VALUE_SEPARATOR.sub(" ", value))
                sanitized = replace(annotation, value=word or None)
            case Normalization():
                reference = _to_single_word(annotation.reference)
                sanitized = Normalization(
                    self._get_sanitized_name(annotation.type),
                    annotation.target,
                    reference if ":" in reference else f"Id:{reference}",
                    _to_single_line(annotation.text),
                )
            case Note():
                sanitized = Note(
                    self._get_sanitized_name(annotation.type), annotation.target, _to_single_line(annotation.text)
                )
            case _:
                return annotation
        return annotation if sanitized == annotation else sanitized


def _to_single_word(value: str) -> str:
    return "_".join(_to_single_line(value).split())


def _to_single_line(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().splitlines())
