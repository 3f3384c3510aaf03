"""The language-independent tagger that needs no encoder: python-crfsuite on words and shapes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from brat_assist.entities.chunks import TextChunk
from brat_assist.entities.examples import MAX_LEVELS, TaggingExample, truncate_examples
from brat_assist.entities.lattice import BEGIN, END, INSIDE, SINGLE
from brat_assist.ml.arrays import FloatArray
from brat_assist.ml.crfsuite import CrfsuiteModel, CrfsuiteTrainer

_L2, _MAX_ITERATIONS = 0.2, 40
_MAX_WORDS = 100_000
_TEMPERATURE = 1.5


@dataclass(frozen=True)
class CrfTagger:
    """A CRF for one level of some types, with BIO labels, which train four times as fast as BIOES."""

    crf: CrfsuiteModel

    def compute_scores(self, chunk: TextChunk, type_count: int) -> FloatArray:
        """Return scores by word and BIOES label, for `lattice.find_spans`."""
        begins, insides = np.zeros((2, len(chunk) + 1, type_count), np.float32)
        for label, marginals in self.crf.compute_marginals(_extract_features(chunk)).items():
            if label != "O":
                (begins if label[0] == "B" else insides)[:-1, int(label[1:])] = marginals
        continues, begins, insides = insides[1:].sum(axis=1, keepdims=True), begins[:-1], insides[:-1]
        probabilities = np.empty((len(chunk), 1 + 4 * type_count), np.float32)
        probabilities[:, 0] = 1 - (begins + insides).sum(axis=1)
        probabilities[:, BEGIN::4], probabilities[:, SINGLE::4] = begins * continues, begins * (1 - continues)
        probabilities[:, INSIDE::4], probabilities[:, END::4] = insides * continues, insides * (1 - continues)
        return np.asarray(np.log(probabilities.clip(1e-9)) / np.float32(_TEMPERATURE))


def train_crf_taggers(examples: list[TaggingExample]) -> list[CrfTagger]:
    """Train a CRF for each level, and for each set of types that are annotated in the same `examples`."""
    examples = truncate_examples(examples, _MAX_WORDS)
    features = [_extract_features(example.chunk) for example in examples]
    types_by_indexes = defaultdict(set)
    for type, is_annotated in enumerate(np.transpose([example.is_annotated for example in examples])):
        types_by_indexes[tuple(np.flatnonzero(is_annotated).tolist())].add(type)
    taggers = []
    for (indexes, types), level in product(types_by_indexes.items(), range(MAX_LEVELS)):
        labels = {i: [_to_bio_label(label, types) for label in examples[i].labels[level]] for i in indexes}
        if any(label != "O" for row in labels.values() for label in row):
            trainer = CrfsuiteTrainer(l1=0, l2=_L2, max_iterations=_MAX_ITERATIONS)
            for index, row in labels.items():
                slices = examples[index].chunk.sentence_slices
                for words, sentence in zip(slices, features[index], strict=True):
                    trainer.add_sequence(sentence, row[words])
            taggers.append(CrfTagger(trainer.train_model()))
    return taggers


def _to_bio_label(label: int, types: set[int]) -> str:
    type, position = divmod(int(label) - 1, 4)
    return "O" if type not in types else f"{'B' if position + 1 in (BEGIN, SINGLE) else 'I'}{type}"


def _extract_features(chunk: TextChunk) -> list[list[list[str]]]:
    """Return feature names by sentence and word."""
    words = chunk.words
    return [list(_iter_word_features(words[part], chunk, part.start)) for part in chunk.sentence_slices]


def _iter_word_features(words: list[str], chunk: TextChunk, first: int) -> Iterator[list[str]]:
    lower = ["<", "<", *(word.lower() for word in words), ">", ">"]
    shapes = ["<", "<", *map(_get_shape, words), ">", ">"]
    for i in range(2, len(words) + 2):
        word, index = lower[i], first + i - 2
        has_space_before = i == 2 or chunk.ends[index - 1] < chunk.starts[index]
        yield [
            *(f"{step}={lower[i + step]}" for step in (-2, -1, 0, 1, 2)),
            *(f"{step}~{shapes[i + step]}" for step in (-1, 0, 1)),
            *(f"{step}>{lower[i + step][-3:]}" for step in (-1, 0, 1)),
            *(f">{word[-2:]}", f">{word[-4:]}", f"<{word[:4]}"),
            f"{has_space_before} {shapes[i - 1]} {shapes[i]}",
        ]


@lru_cache(maxsize=50_000)
def _get_shape(word: str) -> str:
    classes = "".join("X" if c.isupper() else "x" if c.isalpha() else "9" if c.isdigit() else c for c in word)
    return re.sub(r"(.)\1{2,}", r"\1\1", classes)
