"""Paths of the package data, which are the same in a checkout and in the wheel."""

from pathlib import Path

PRETRAINED_MODELS = Path(__file__).parent / "models"
BRAT_PLUGIN = Path(__file__).parent / "brat_plugin"
GUIDELINES = Path(__file__).parent / "annotation_guidelines"
