"""Selects the models and gazetteers for a run outside a collection."""

import logging
from pathlib import Path

from brat_assist.collection.folder import Collection
from brat_assist.errors import AssistError
from brat_assist.shipped import PRETRAINED_MODELS

log = logging.getLogger(__name__)


def resolve_model_paths(collection: Path | str | None, models: Path | str | None) -> tuple[Path, Path | None]:
    """Return the model and gazetteer directories of `collection`, or `models`, or the pretrained models."""
    if collection and models:
        raise AssistError("Give a collection or a directory of models, not both.")
    if not collection:
        return Path(models or PRETRAINED_MODELS), None
    with Collection(collection, read_only=True) as opened:
        active_models = opened.rounds.serving()
        for error in active_models.errors:
            log.warning("%s", error)
        if not active_models.round:
            log.warning("%s has no round in use, so the pretrained model is used.", collection)
        return active_models.models, opened.settings.resources.gazetteers
