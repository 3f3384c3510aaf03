"""The settings of He and Meyers (2014): BIO labels, and features of the text in a window of five tokens."""

from brat_assist.citations.crf.labels import OUTSIDE
from brat_assist.citations.preset import Preset
from brat_assist.standoff.layers import CITATION

BIO_LABELS = (OUTSIDE, f"B-{CITATION}", f"I-{CITATION}")


def build_paper_preset(gazetteers: tuple[str, ...] = ()) -> Preset:
    """Return the preset with the text features and those of `gazetteers`. `l2` is the default of CRF++."""
    text = dict.fromkeys(("spelling", "shape", "first character", "last character"), (-2, -1, 0, 1, 2))
    templates = text | dict.fromkeys(gazetteers, (0,))
    return Preset((CITATION,), templates, l1=0.0, l2=0.5, iterations=100, min_count=1)
