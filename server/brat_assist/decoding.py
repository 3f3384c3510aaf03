"""Detects text encodings, and converts between bytes and text."""

import codecs
from contextlib import suppress

from brat_assist.errors import UnsupportedInputError


def decode_text(data: bytes) -> tuple[str, str]:
    """Return the text, including any UTF-8 BOM, and the encoding of `data`. Raises `UnsupportedInputError`."""
    encoding = detect_encoding(data)
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError as error:
        raise UnsupportedInputError(
            f"it cannot be decoded as {encoding} at byte {error.start}; save it as UTF-8"
        ) from error


def detect_encoding(data: bytes) -> str:
    """Return "utf-8" if brat can read `data` as it is, or else chardet's guess. `data` may end inside a character."""
    with suppress(UnicodeDecodeError):
        if "\0" not in codecs.getincrementaldecoder("utf-8")().decode(data):
            return "utf-8"

    import chardet

    if encoding := chardet.detect(data, max_bytes=len(data))["encoding"]:
        return encoding
    raise UnsupportedInputError("it is binary, not text; save its text as a UTF-8 .txt file")


def encode_validated_text(text: str) -> bytes:
    """Encode `text` as UTF-8. Raises `UnsupportedInputError` if it has a NUL or a lone surrogate.

    Readers decode invalid bytes as lone surrogates, so that those invalidate one record and not the whole file.
    """
    if "\0" in text:
        raise UnsupportedInputError("it holds a NUL character, which no text does")
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise UnsupportedInputError(
            "it has characters that do not fit its file's encoding; save the file as UTF-8"
        ) from None
