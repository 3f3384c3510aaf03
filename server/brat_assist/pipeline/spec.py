"""The declaration of a suggester: all that the rest of the program knows of it without importing it."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from pkgutil import resolve_name

from brat_assist.file_status import exists
from brat_assist.pipeline.protocol import Suggester
from brat_assist.resources import Resources
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.split import read_training_sources


@dataclass(frozen=True)
class Metric:
    """The score by which a round compares two models of a suggester."""

    name: str = "span F1"
    chain_type: str | None = None  # score the CoNLL F1 of these chains instead of the spans
    is_per_type: bool = False  # reject a candidate that loses on any one type, whatever its total


@dataclass(frozen=True)
class SuggesterSpec:
    name: str  # also the name of its subdirectory in a models directory
    layers: frozenset[Layer]
    class_path: str  # "module:Class" of its `Suggester`
    subject: str  # what it annotates, for messages
    _: KW_ONLY
    required_layers: frozenset[Layer] = frozenset()  # its input, whether suggested or annotated by hand
    has_pretrained_model: bool = False  # otherwise it suggests nothing until a round has trained it
    uses_encoder: bool = False  # the encoder is slow, so the suggester gets its own worker process
    is_english_only: bool = False
    is_length_limited: bool = False  # skips patent descriptions, and texts longer than `coreference_up_to`
    metric: Metric = Metric()
    min_sources: int = 3  # finished sources with spans that a round needs. Most patents cite nothing
    min_spans: int = 15  # gold or suggested spans that a round needs in them
    quick_round_interval: int | None = None  # newly finished documents that start a round before the nightly one
    suggest_job_name: str = ""  # in the health API. The default is `name`
    load_job_name: str = ""  # likewise. The default is "`name` model"

    @property
    def implementation(self) -> type[Suggester]:
        """The suggester's class, imported on first use."""
        suggester_class: type[Suggester] = resolve_name(self.class_path)
        return suggester_class

    def find_directory(self, models: Path) -> Path | None:
        """Return its model's directory under `models`, else that of its pretrained model, else None."""
        if exists(models / self.name):
            return models / self.name
        return PRETRAINED_MODELS / self.name if self.has_pretrained_model else None

    def load(self, models: Path, resources: Resources) -> Suggester:
        """Load the model that `find_directory` finds. If there is none, return one that suggests nothing."""
        if directory := self.find_directory(models):
            return self.implementation.load(directory, resources)
        return self.implementation.train([], resources)

    def read_training_sources(self, models: Path) -> frozenset[str]:
        """Read the sources that the model that `find_directory` finds was trained on."""
        directory = self.find_directory(models)
        return read_training_sources(directory) if directory else frozenset()
