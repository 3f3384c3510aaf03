"""The directories that suggesters use besides their model's."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Resources:
    gazetteers: Path | None = None  # custom lists of authors, journals and conferences
    encoder: Path | None = None  # a local copy of the encoder's files, instead of the Hugging Face hub
    cache: Path | None = None  # encoder output that is reused between rounds
