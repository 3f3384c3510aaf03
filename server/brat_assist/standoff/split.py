"""Source digests, the train/test split that they determine, and a model's list of training sources.

A digest depends only on the text, so a copied or renamed document stays in its split.
"""

import hashlib
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from brat_assist.file_status import is_file

TEST_FRACTION = 0.2
_TRAINING_SOURCES_FILE_NAME = "sources.txt"  # in a model's directory


def compute_source_digest(text: str) -> str:
    """Return a digest of `text` that ignores white space, a BOM and Unicode normalization."""
    composed = unicodedata.normalize("NFC", text).lstrip("\ufeff")
    # Deleting the two common spaces as bytes first is three times as quick as splitting at each.
    characters = "".join(composed.encode().translate(None, b" \n").decode().split())
    return hashlib.sha256(characters.encode()).hexdigest()[:16]


def is_test_source(source_digest: str) -> bool:
    return _to_unit_interval(source_digest) < TEST_FRACTION


def is_blind_source(source_digest: str, blind_fraction: float) -> bool:
    """Return whether a source is sampled for blind annotation.

    This uses the same value as `is_test_source`, so up to `TEST_FRACTION` every blind source is a test source.
    """
    return _to_unit_interval(source_digest) < blind_fraction


def write_training_sources(model_directory: Path, source_digests: Iterable[str]) -> None:
    (model_directory / _TRAINING_SOURCES_FILE_NAME).write_text(
        "".join(sorted({f"{source}\n" for source in source_digests}))
    )


def read_training_sources(model: Path) -> frozenset[str]:
    """Read the digests of the sources that the model in the directory `model` was trained on."""
    path = model / _TRAINING_SOURCES_FILE_NAME
    return frozenset(path.read_text().split() if is_file(path) else ())


def _to_unit_interval(source_digest: str) -> float:
    return int(source_digest, 16) / 2**64
