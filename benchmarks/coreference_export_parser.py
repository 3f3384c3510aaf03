"""Write the tagger and parser of spaCy's en_core_web_sm 3.8.0 as the arrays that the suggester reads.

Needs spaCy, which the product does not:

    python benchmarks/coreference_export_parser.py MODEL_DIR server/brat_assist/nlp/pretrained
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import spacy
from spacy.symbols import IDS


def find_layers(pipe, name):
    return [layer for layer in pipe.model.walk(order="dfs_pre") if layer.name == name]


def extract_tagger_arrays(nlp):
    tok2vec = nlp.get_pipe("tok2vec")
    arrays = {f"table{column}": table.get_param("E") for column, table in enumerate(find_layers(tok2vec, "hashembed"))}
    names = ["word", *(f"context{layer}" for layer in range(4))]
    for name, maxout, norm in zip(
        names, find_layers(tok2vec, "maxout"), find_layers(tok2vec, "layernorm"), strict=True
    ):
        weights = maxout.get_param("W")
        arrays[f"{name}.W"] = weights.transpose(2, 1, 0).reshape(weights.shape[2], -1)
        arrays[f"{name}.b"] = maxout.get_param("b").T.ravel()
        arrays[f"{name}.gain"], arrays[f"{name}.shift"] = norm.get_param("G"), norm.get_param("b")
    (softmax,) = find_layers(nlp.get_pipe("tagger"), "softmax")
    return arrays | {"tags.W": softmax.get_param("W"), "tags.b": softmax.get_param("b")}


def extract_parser_arrays(nlp):
    narrow, moves = find_layers(nlp.get_pipe("parser"), "linear")
    (state,) = find_layers(nlp.get_pipe("parser"), "precomputable_affine")
    return {
        "narrow.W": narrow.get_param("W"),
        "narrow.b": narrow.get_param("b"),
        "state.W": state.get_param("W").reshape(-1, state.get_dim("nI")).T,
        "state.b": state.get_param("b").ravel(),
        "state.pad": state.get_param("pad").ravel(),
        "moves.W": moves.get_param("W"),
        "moves.b": moves.get_param("b"),
    }


def export_model(model: Path, output_directory: Path) -> None:
    nlp = spacy.load(model)
    arrays = extract_tagger_arrays(nlp) | extract_parser_arrays(nlp)
    half_precision = {name: np.ascontiguousarray(array, np.float16) for name, array in arrays.items()}
    np.savez_compressed(output_directory / "parser.npz", **half_precision)
    labels = {
        "tags": nlp.get_pipe("tagger").labels,
        "moves": nlp.get_pipe("parser").move_names,
        # spaCy gives these strings fixed ids instead of hashes. Longer upper-case ones are never looked up.
        "symbols": {name: number for name, number in IDS.items() if name.islower() or 0 < len(name) <= 3},
    }
    (output_directory / "parser.json").write_text(json.dumps(labels) + "\n", encoding="utf-8")
    shutil.copyfile(model / "LICENSE", output_directory / "parser.LICENSE")


if __name__ == "__main__":
    export_model(Path(sys.argv[1]), Path(sys.argv[2]))
