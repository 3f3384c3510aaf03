import subprocess
import sys

from brat_assist.pipeline.registry import SUGGESTERS
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.layers import ALL_LAYERS


def test_every_layer_has_exactly_one_suggester():
    assert sorted(layer for spec in SUGGESTERS for layer in spec.layers) == sorted(ALL_LAYERS)


def test_importing_the_registry_does_not_import_numpy():
    code = "import sys, brat_assist.pipeline.registry; print('numpy' in sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=PRETRAINED_MODELS.parents[2], capture_output=True, text=True
    )
    assert result.stdout == "False\n"
