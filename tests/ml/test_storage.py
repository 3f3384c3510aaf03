"""The stored form of models: keys, array names and checksums."""

import json

import msgspec
import numpy as np
import pytest

from brat_assist.citations import model as citation_model
from brat_assist.citations.fields.parser import FieldParser, load_parser
from brat_assist.coreference import model as coreference_model
from brat_assist.errors import AssistError
from brat_assist.ml.storage import ModelFormat, read_arrays, write_arrays
from brat_assist.shipped import PRETRAINED_MODELS

MODELS = {
    "citations": (citation_model.load_model, citation_model.save_model),
    "citations/fields": (load_parser, FieldParser.save),
    "coreference": (coreference_model.read_model, coreference_model.write_model),
}


class Description(msgspec.Struct):
    checksum: str = msgspec.field(name="sha256")


FORMAT = ModelFormat("toy", 1, Description)


@pytest.mark.parametrize("name", MODELS)
def test_saving_a_shipped_model_reproduces_its_keys_and_arrays(name, tmp_path):
    load_model, save_model = MODELS[name]
    save_model(load_model(PRETRAINED_MODELS / name), tmp_path)
    for path in (PRETRAINED_MODELS / name).glob("*.npz"):
        np.testing.assert_equal(read_arrays(tmp_path / path.name, None), read_arrays(path, None))

    unread_keys = {"checksum", "sha256", "reranking", "as_in_paper"}
    saved, shipped = (
        json.loads(
            (directory / "model.json").read_bytes(),
            object_hook=lambda values: {key: value for key, value in values.items() if key not in unread_keys},
        )
        for directory in (tmp_path, PRETRAINED_MODELS / name)
    )
    assert saved == shipped


@pytest.mark.parametrize("name", MODELS)
def test_a_valid_archive_from_another_model_is_rejected(name, tmp_path):
    load_model, save_model = MODELS[name]
    save_model(load_model(PRETRAINED_MODELS / name), tmp_path)
    path = next(tmp_path.glob("*.npz"))
    write_arrays(path, read_arrays(path, None) | {"extra": np.zeros(1)}, compress=False)
    with pytest.raises(AssistError, match="checksum"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    "content", [b"", b"\xff", b"[]", b'{"format": 1}', b'{"format": 1, "sha256": 5}', b'{"format": 2, "sha256": ""}']
)
def test_an_unreadable_description_raises(content, tmp_path):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(AssistError), FORMAT.open_description(tmp_path):
        pass


def test_a_corrupt_archive_without_a_checksum_raises(tmp_path):
    path = tmp_path / "weights.npz"
    FORMAT.write_description(tmp_path, Description(write_arrays(path, {"weights": np.arange(1000)})))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(AssistError), FORMAT.open_description(tmp_path):
        read_arrays(path, None)
