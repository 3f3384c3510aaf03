"""The public functions that combine several packages: `extract`, `citations_in` and `evaluate`."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from brat_assist.collection.model_paths import resolve_model_paths
from brat_assist.errors import AssistError
from brat_assist.formats import extraction
from brat_assist.formats.citation_table import CitationRow, CitingSource, build_suggestion_rows
from brat_assist.formats.readers.fields import ReadOptions
from brat_assist.learning import evaluation
from brat_assist.pipeline.models import Models
from brat_assist.pipeline.registry import CITATION_SPEC, SUGGESTERS, find_available_layers, find_suggesters
from brat_assist.pipeline.requests import SuggestionRequest, handle_request
from brat_assist.resources import Resources
from brat_assist.scoring.chains import ChainScores
from brat_assist.settings import find_collection_root, load_settings
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.gold import GoldCorpus, LabelOrigin, read_gold
from brat_assist.standoff.layers import Layer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EvaluationReport:
    """The scores for a directory of gold, with the gold and the origins of its labels."""

    scores: evaluation.Evaluation
    gold_mention_scores: ChainScores | None  # if a model was scored on coreference
    origin_counts: Counter[LabelOrigin]  # how many documents have labels of each origin
    gold: GoldCorpus


def extract(
    paths: Sequence[Path | str] | Path | str,
    out: Path | str,
    *,
    fields: ReadOptions = ReadOptions(),
    jobs: int = 1,
    scheduler: str | None = None,
    collection: Path | str | None = None,
    models: Path | str | None = None,
) -> extraction.ExtractionProgress:
    """Write the citations in `paths` to the table `out`, and return the counts. An interrupted call resumes."""
    models, gazetteers = resolve_model_paths(collection, models)
    *_, final_progress = extraction.extract(
        paths, out, options=fields, jobs=jobs, scheduler=scheduler, models=models, gazetteers=gazetteers
    )
    return final_progress


def citations_in(
    text: str, source: str = "", *, collection: Path | str | None = None, models: Path | str | None = None
) -> list[CitationRow]:
    """Return the rows that `extract` would write for `text`, with `source` as its name."""
    models, gazetteers = resolve_model_paths(collection, models)
    request = SuggestionRequest(text, CITATION_SPEC.layers, models, Resources(gazetteers))
    return build_suggestion_rows(CitingSource(source, text), handle_request(request).suggestions)


def evaluate(
    folder: Path | str,
    *,
    models: Path | str | None = None,
    predicted: Path | str | None = None,
    notify: Callable[[str], None] = log.warning,
) -> EvaluationReport:
    """Score the pretrained models, other `models`, or the `predicted` files against the gold in `folder`.

    `notify` receives the suggesters' notices, such as that an encoder is unavailable.
    """
    if predicted and models:
        raise AssistError("Give predicted or models, not both.")
    directory, models = Path(folder), Path(models or PRETRAINED_MODELS)
    gold = read_gold(directory)
    if predicted:
        # Each file has its own prediction, so copies of a text are all scored.
        records = [record for record in gold.records if record.document.layers]
        gold = replace(gold, distinct_records=records, conflicts={})
    else:
        gold = _select_available_layers(gold, models, notify)
    if not gold.distinct_records:
        raise AssistError("\n".join([f"{directory} holds no gold to score these against.", *gold.exclusion_messages]))
    if predicted:
        scores = evaluation.evaluate(gold.documents, evaluation.from_folder(Path(predicted)))
        return EvaluationReport(scores, None, Counter(record.origin for record in gold.distinct_records), gold)
    root = find_collection_root(directory.absolute()) or directory
    loaded_models = Models(models, load_settings(root, root).resources)
    layers = frozenset[Layer]().union(*(document.layers for document in gold.documents))
    for suggester in loaded_models.load_suggesters(layers):
        for notice in suggester.notices:
            notify(notice)
    scores = evaluation.evaluate(gold.documents, evaluation.by_model(loaded_models))
    linking_scores = evaluation.score_linking(gold.documents, loaded_models) if scores.classes else None
    return EvaluationReport(scores, linking_scores, _count_origins(gold, models), gold)


def _select_available_layers(gold: GoldCorpus, models: Path, notify: Callable[[str], None]) -> GoldCorpus:
    """Remove from `gold` the layers that have no model in `models`, and `notify` the caller of them."""
    layers = find_available_layers(models)
    if missing_layers := sorted({layer for document in gold.documents for layer in document.layers - layers}):
        notify(
            f"The layer {', '.join(missing_layers)} has no model, and is not scored. "
            "Give --models a directory that `train` or a round wrote."
        )
    records = (replace(record, document=record.document.select_layers(layers)) for record in gold.distinct_records)
    return replace(gold, distinct_records=[record for record in records if record.document.layers])


def _count_origins(gold: GoldCorpus, models: Path) -> Counter[LabelOrigin]:
    """Count the documents by origin. One is training data if a model that is scored on it was trained on it."""
    sources = {spec: spec.read_training_sources(models) for spec in SUGGESTERS}
    return Counter(
        LabelOrigin.get_most_biased(
            record.get_origin(sources[spec]) for spec in find_suggesters(record.document.layers)
        )
        for record in gold.distinct_records
    )
