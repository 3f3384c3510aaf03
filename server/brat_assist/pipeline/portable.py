"""A citation model and its gazetteers, as a picklable value for workers on other machines."""

import hashlib
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from brat_assist.file_status import exists, is_file
from brat_assist.pipeline.registry import CITATION_SPEC
from brat_assist.resources import Resources
from brat_assist.shipped import PRETRAINED_MODELS

if TYPE_CHECKING:
    from brat_assist.pipeline.models import Models

_models_by_digest: dict[str, Models] = {}
_load_lock = threading.Lock()  # a Dask worker has several threads


@dataclass(frozen=True)
class PortableModel:
    digest: str  # of the files
    files: Mapping[str, bytes]  # by path, under "citations/" or "gazetteers/". A pretrained model is omitted

    @classmethod
    def read(cls, models: Path, gazetteers: Path | None) -> Self:
        """Copy `models` and `gazetteers` into memory, so that a round or an edit cannot change them during a run.

        Raises `AssistError` if either is invalid.
        """
        directories = {"gazetteers": gazetteers}
        if models != PRETRAINED_MODELS or gazetteers:
            from brat_assist.pipeline.models import Models

            Models(models, Resources(gazetteers)).load_suggesters(CITATION_SPEC.layers)
        if models != PRETRAINED_MODELS:
            directories[CITATION_SPEC.name] = models / CITATION_SPEC.name
        files = {
            f"{name}/{path.name}": path.read_bytes()
            for name, directory in directories.items()
            for path in (sorted(directory.glob("*")) if directory else ())
            if is_file(path)
        }
        digests = [(name, hashlib.sha256(content).hexdigest()) for name, content in files.items()]
        return cls(hashlib.sha256(ascii(digests).encode()).hexdigest(), files)

    def load(self) -> Models:
        """Return the models. Each process loads them once."""
        from brat_assist.pipeline.models import Models

        with _load_lock:
            if self.digest not in _models_by_digest:
                with tempfile.TemporaryDirectory() as temporary_path:
                    directory = Path(temporary_path)
                    (directory / "gazetteers").mkdir()
                    for path, content in self.files.items():
                        (directory / path).parent.mkdir(exist_ok=True)
                        (directory / path).write_bytes(content)
                    models_directory = directory if exists(directory / CITATION_SPEC.name) else PRETRAINED_MODELS
                    models = Models(models_directory, Resources(directory / "gazetteers"))
                    models.load_suggesters(CITATION_SPEC.layers)
                _models_by_digest.clear()
                _models_by_digest[self.digest] = models
            return _models_by_digest[self.digest]
