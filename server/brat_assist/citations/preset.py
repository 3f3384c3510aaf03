"""The features and hyperparameters with which a citation model is trained."""

from dataclasses import dataclass

from brat_assist.citations.crf.features import Templates
from brat_assist.citations.text.gazetteers import GAZETTEERS
from brat_assist.standoff.layers import CITATION, PATENT_CITATION


@dataclass(frozen=True)
class Preset:
    types: tuple[str, ...]
    templates: Templates
    l1: float
    l2: float
    iterations: int
    min_count: int  # keys with fewer occurrences get no weights
    folds: int = 1
    synthetic_count: int = 0  # synthetic documents for each fold


DEFAULT_PRESET = Preset(
    types=(CITATION, PATENT_CITATION),
    templates={
        "word": (-1, 0, 1),
        "kind": (-2, -1, 0, 1, 2),
        "word pair": (0, 1),
        "kind pair": (-1, 0, 1, 2),
        "kind triple": (1,),
        "outline": (0, 1, 2, 3),
        "opener": (0, 1),
        **dict.fromkeys(("stem", "shape", *GAZETTEERS), (0,)),
        **dict.fromkeys(("words behind", "words ahead", "behind", "ahead", "order"), (0,)),
        **dict.fromkeys(("prose distance", "prose around", "patent words", "enclosure"), (0,)),
    },
    l1=0.05,
    l2=2.0,
    iterations=50,
    min_count=3,
    folds=4,
    synthetic_count=22,
)
