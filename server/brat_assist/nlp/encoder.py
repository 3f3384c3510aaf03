"""The lower eight layers of RoBERTa, frozen and in 8-bit arithmetic, run by onnxruntime.

The graph ships without weights. They are read from the publisher's safetensors file at each load.
"""

import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from brat_assist.file_status import is_file
from brat_assist.ml.arrays import FloatArray, IndexArray, Int8Array, compute_range_means, round_to_int8
from brat_assist.ml.cache import ArrayCache
from brat_assist.nlp.hub import REPOSITORY, TOKENIZER_FILE, WEIGHTS_FILE, download_encoder
from brat_assist.nlp.sentences import Token, split_sentences

_LAYER_COUNT = 8
_GRAPH_PATH = Path(__file__).parent / "pretrained" / "encoder.onnx"
MAX_PIECES = 510
MAX_PASSAGE_TOKENS = 400  # most passages of this length fit in `MAX_PIECES` word pieces
PIECE_VECTOR_SIZE = 3 * 768  # a word piece has a vector from each of three depths
STEPS_PER_DEVIATION = 16  # the int8 value of one standard deviation in quantised vectors
_START_ID, _END_ID = 0, 2
# Vectors are standardised together with those of this text, as a short passage is too small a sample.
_NORMALIZATION_TEXT = (
    "Bridges in cold regions crack when water freezes inside their joints. Earlier surveys relied on yearly "
    "inspections, which miss most of the damage. This paper describes a cheap sensor network (CSN) that "
    "listens for cracks as they form. We prove that three sensors suffice for any span, and we compare our "
    "method with two existing models on data from 40 sites. The results show that it halves the cost of repair."
)
# The CRC-32 of the tensors that the graph uses. Other weights of the same shape would silently give wrong vectors.
_CHECKSUM = 0x4BEE301E


@dataclass(frozen=True)
class Encoding:
    """The encoder's output for one passage."""

    # Three arrays with a row for each token: the embedding, a low layer, and the mean of the top three layers.
    layer_vectors: tuple[FloatArray, ...]
    _attention: Sequence[FloatArray]  # by layer, head, attending piece and attended piece
    _first_pieces: IndexArray
    _last_pieces: IndexArray

    def get_attention(self, tokens: IndexArray, targets: IndexArray) -> FloatArray:
        """Return the square root of the attention from each of `tokens` to its target, by pair and head."""
        rows = self._last_pieces[tokens] * self._attention[0].shape[-1]
        to_first, to_last = rows + self._first_pieces[targets], rows + self._last_pieces[targets]
        layers = (layer.reshape(len(layer), -1) for layer in self._attention)
        attention = np.vstack([np.maximum(layer.take(to_first, 1), layer.take(to_last, 1)) for layer in layers])
        # Quantised to 255 steps, so that the small attention that every piece receives becomes zero.
        quantized: FloatArray = np.floor(np.sqrt(attention.T) * 255) * np.float32(1 / 255)
        return quantized


class _Piece(NamedTuple):
    id: int
    start: int  # within its token
    end: int


class Encoder:
    def __init__(self, directory: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from safetensors import safe_open
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        for name in (TOKENIZER_FILE, WEIGHTS_FILE):
            if not is_file(directory / name):
                raise FileNotFoundError(f"there is no {name}")
        self._tokenizer = Tokenizer.from_file(directory / TOKENIZER_FILE).compile()
        weights = _read_graph_weights(directory / WEIGHTS_FILE)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every length of passage
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options.add_external_initializers(list(weights), values)
        self._session = onnxruntime.InferenceSession(_GRAPH_PATH.read_bytes(), options, ["CPUExecutionProvider"])

        # The embedding table is memory-mapped, so processes share the few pages that they read.
        self._file = cast(Any, safe_open(directory / WEIGHTS_FILE, "numpy"))  # its methods have no types
        self._piece_embeddings = self._file.get_slice("roberta.embeddings.word_embeddings.weight")
        self._position_embeddings = (
            self._file.get_tensor("roberta.embeddings.position_embeddings.weight")[2:]
            + self._file.get_tensor("roberta.embeddings.token_type_embeddings.weight")[0]
        )
        # Suggesters encode the same passages one after another. Attention is too large to cache more of them.
        self._get_outputs = lru_cache(maxsize=2)(self._run_network)
        self._get_word_pieces = lru_cache(maxsize=50_000)(self._split_word)
        reference = [token for sentence in split_sentences(_NORMALIZATION_TEXT) for token in sentence.tokens]
        self._reference_vectors = self._pool_pieces(self._split_and_truncate(reference))
        combined = np.hstack(self._reference_vectors)
        self._mean = combined.mean(axis=0)
        self._quantization_step = combined.std(axis=0) / STEPS_PER_DEVIATION

    def encode(self, tokens: Sequence[Token]) -> Encoding:
        pieces = self._split_and_truncate(tokens)
        firsts, lasts = _get_piece_ranges(pieces)
        layer_vectors = tuple(map(_standardize, self._pool_pieces(pieces), self._reference_vectors, strict=True))
        return Encoding(layer_vectors, self._get_outputs(_get_piece_ids(pieces))[1], firsts, lasts)

    def encode_pieces(self, tokens: Sequence[Token], cache: ArrayCache) -> tuple[Int8Array, IndexArray]:
        """Return each word piece's concatenated, standardised vectors, and its start and end in the text."""
        pieces = self._split_and_truncate(tokens)
        ids = _get_piece_ids(pieces)

        def compute_vectors() -> Int8Array:
            standardized = (np.hstack(self._get_outputs(ids)[0])[1:-1] - self._mean) / self._quantization_step
            return round_to_int8(standardized)

        offsets = [
            (token.start + piece.start, token.start + piece.end)
            for token, token_pieces in zip(tokens, pieces, strict=True)
            for piece in token_pieces
        ]
        return cache.get_or_compute(f"pieces 1 {ids}", compute_vectors), np.array(offsets)

    def count_pieces(self, tokens: Sequence[Token]) -> int:
        return sum(map(len, self._split_tokens(tokens)))

    def _run_network(self, ids: tuple[int, ...]) -> tuple[tuple[FloatArray, ...], Sequence[FloatArray]]:
        """Return the vectors of the pieces `ids` at the three depths, and the attention of each layer."""
        words = np.vstack([self._piece_embeddings[piece : piece + 1] for piece in ids])
        outputs = self._session.run(None, {"embeddings": words + self._position_embeddings[: len(ids)]})
        states, attention = outputs[:_LAYER_COUNT], outputs[_LAYER_COUNT:]
        return (words, states[2], np.mean(states[-3:], axis=0)), attention

    def _pool_pieces(self, pieces: list[list[_Piece]]) -> list[FloatArray]:
        """Return, for each depth, the mean vector of each token's `pieces`."""
        firsts, lasts = _get_piece_ranges(pieces)
        return [compute_range_means(vectors, firsts, lasts) for vectors in self._get_outputs(_get_piece_ids(pieces))[0]]

    def _split_and_truncate(self, tokens: Sequence[Token]) -> list[list[_Piece]]:
        """Split each token into word pieces.

        If there are more than `MAX_PIECES`, the longest tokens lose their last pieces.
        """
        pieces = self._split_tokens(tokens)
        for _ in range(sum(map(len, pieces)) - MAX_PIECES):
            max(pieces, key=len).pop()
        return pieces

    def _split_tokens(self, tokens: Sequence[Token]) -> list[list[_Piece]]:
        spaces = [False, *(token.has_space_after for token in tokens[:-1])]
        return [
            list(self._get_word_pieces(token.text, has_space_before))
            for has_space_before, token in zip(spaces, tokens, strict=True)
        ]

    def _split_word(self, word: str, has_space_before: bool) -> tuple[_Piece, ...]:
        text = f" {word}" if has_space_before else word
        ids = self._tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None).ids
        # The vocabulary spells a piece with one letter for each byte. A space counts as part of the next character.
        byte_offsets = accumulate((len(self._tokenizer.id_to_token(id) or "") for id in ids), initial=0)
        character_offsets = [
            offset + (character == " ")
            for offset, character in enumerate(text, -has_space_before)
            for _ in character.encode()
        ]
        return tuple(
            _Piece(id, character_offsets[start], character_offsets[end - 1] + 1)
            for id, (start, end) in zip(ids, pairwise(byte_offsets), strict=True)
        )


def _get_piece_ids(pieces: list[list[_Piece]]) -> tuple[int, ...]:
    return _START_ID, *(piece.id for token_pieces in pieces for piece in token_pieces), _END_ID


def _get_piece_ranges(pieces: list[list[_Piece]]) -> tuple[IndexArray, IndexArray]:
    """Return the indexes of each token's first and last piece in the network's input."""
    counts = np.array([len(token_pieces) for token_pieces in pieces])
    return np.cumsum(counts) - counts + 1, np.cumsum(counts)


def _standardize(vectors: FloatArray, reference: FloatArray) -> FloatArray:
    """Standardise a passage's `vectors` by the statistics of them and `reference` together.

    This scales down RoBERTa's outlier dimensions, and removes part of the passage's topic.
    """
    combined = np.vstack([vectors, reference])
    standardized: FloatArray = (vectors - combined.mean(axis=0)) / combined.std(axis=0)
    return standardized


def open_encoder(directory: Path | None, consequence: str) -> tuple[Encoder | None, tuple[str, ...]]:
    """Return this process's encoder, or None and a notice that starts with `consequence` and gives the remedy.

    It is read from `directory`, with no fallback to the network, or from the hub if `directory` is None.
    """
    try:
        return _load_shared_encoder(directory), ()
    except Exception as error:  # the tokenizer and onnxruntime raise no specific exception type
        source = f"read from {directory}" if directory else "downloaded from the Hugging Face hub"
        cause = str(error).partition("\n")[0].rstrip(".") or "no response"
        return None, (
            f"{consequence} The encoder could not be {source} "
            f"({cause}). Copy {TOKENIZER_FILE} and {WEIGHTS_FILE} from https://huggingface.co/{REPOSITORY} "
            'into a directory, and set encoder = "DIRECTORY" in assist.toml. '
            "A running sidecar retries automatically.",
        )


@lru_cache(maxsize=1)
def _load_shared_encoder(directory: Path | None) -> Encoder:
    return Encoder(directory or download_encoder())


def _read_graph_weights(path: Path) -> dict[str, NDArray[Any]]:
    from safetensors import safe_open

    prefixes = ("roberta.embeddings.LayerNorm.", *(f"roberta.encoder.layer.{layer}." for layer in range(_LAYER_COUNT)))
    weights: dict[str, NDArray[Any]] = {}
    checksum = 0
    with safe_open(path, "numpy") as file:
        for key in sorted(key for key in file.keys() if key.startswith(prefixes)):  # noqa: SIM118 (not a dict)
            name, tensor = key.removeprefix("roberta."), file.get_tensor(key)
            checksum = zlib.crc32(tensor.data, checksum)
            if tensor.ndim == 1:
                weights[name] = tensor
            else:
                # Seven bits: with eight, sums overflow on processors that have AVX2 but not VNNI.
                scale = np.maximum(np.abs(tensor).max(axis=1), 1e-9) / 63
                weights[name] = np.rint(tensor / scale[:, None]).astype(np.int8).T.copy()
                weights[name.removesuffix("weight") + "scale"] = scale
    if checksum != _CHECKSUM:
        raise ValueError(f"{path} does not hold the weights of {REPOSITORY}")
    return weights
