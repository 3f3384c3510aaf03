"""Suggesting on a batch of texts, without a collection."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from brat_assist.pipeline.executors import map_in_order, open_executor
from brat_assist.pipeline.requests import SuggestionRequest, SuggestionResponse, handle_request
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.layers import ALL_LAYERS, parse_layers


def suggest_all(
    texts: Iterable[str],
    layers: Iterable[str] = ALL_LAYERS,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    models: Path | str = PRETRAINED_MODELS,
) -> Iterator[SuggestionResponse]:
    """Yield a response for each of `texts`, in order. `models` is a directory that `train` or a round wrote."""
    if isinstance(texts, str):
        raise TypeError("texts must be an iterable of strings, not one string.")
    selected_layers = parse_layers(layers)
    with open_executor(jobs, scheduler) as (executor, max_pending):
        yield from map_in_order(
            executor,
            handle_request,
            (SuggestionRequest(text, selected_layers, Path(models).absolute()) for text in texts),
            max_pending,
        )
