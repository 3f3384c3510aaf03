"""Dependency trees, by the greedy arc-eager parser of spaCy's en_core_web_sm."""

import json
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from brat_assist.ml.arrays import FloatArray
from brat_assist.nlp.pos_tagger import PosTagger
from brat_assist.nlp.sentences import Sentence

_PRETRAINED_DIRECTORY = Path(__file__).parent / "pretrained"
NO_TOKEN = -1
_PARSE_CACHE_SIZE = 8000  # about 130 MB


@dataclass(frozen=True)
class Parse:
    """For each token of a sentence: its Penn Treebank tag, its parent or `NO_TOKEN`, and their relation."""

    sentence: Sentence
    tags: list[str]
    parents: list[int]
    relations: list[str]
    vectors: FloatArray


class Parser:
    def __init__(self) -> None:
        labels = json.loads((_PRETRAINED_DIRECTORY / "parser.json").read_text(encoding="utf-8"))
        with np.load(_PRETRAINED_DIRECTORY / "parser.npz", allow_pickle=False) as arrays:
            self._weights = {name: array.astype(np.float32) for name, array in arrays.items()}
        self._tagger = PosTagger(self._weights, labels["tags"], labels["symbols"])
        self.tags: list[str] = labels["tags"]
        self._moves = [(move[0], move[2:].partition("||")[0]) for move in labels["moves"]]
        self.relations = sorted({relation for _, relation in self._moves})
        self._get_move_biases = cache(self._compute_move_biases)
        # Suggesters share a document's parses, and a round reads each document several times.
        self.parse = lru_cache(maxsize=_PARSE_CACHE_SIZE)(self._parse)

    def _parse(self, sentence: Sentence) -> Parse:
        weights = self._weights
        vectors = self._tagger.compute_vectors(sentence.tokens)
        # Each token's contribution to the hidden layer from each slot of a state. The last row is for NO_TOKEN.
        contributions = (vectors @ weights["narrow.W"].T + weights["narrow.b"]) @ weights["state.W"]
        contributions = np.vstack([contributions, weights["state.pad"]]).reshape(len(vectors) + 1, 8, -1)
        slots = np.arange(8)
        state = _ParserState(len(vectors))
        while state.buffer:
            hidden = contributions[state.get_slot_tokens(), slots].sum(axis=0) + weights["state.b"]
            scores = weights["moves.W"] @ np.maximum(hidden[::2], hidden[1::2])
            state.apply_move(*self._moves[(scores + self._get_move_biases(state.get_allowed_moves())).argmax()])
        return Parse(sentence, self._tagger.predict_tags(vectors), state.parents, state.relations, vectors)

    def _compute_move_biases(self, allowed_moves: str) -> FloatArray:
        """Return the bias of each move, or negative infinity for a move that is not in `allowed_moves`."""
        return np.where([kind in allowed_moves for kind, _ in self._moves], self._weights["moves.b"], -np.inf)


@cache
def get_parser() -> Parser:
    return Parser()


class _ParserState:
    """The configuration of the arc-eager parser: stack, buffer and arcs.

    The moves are Shift, reDuce, Left arc and Right arc. Stack and buffer both have their top last.
    """

    def __init__(self, length: int) -> None:
        self.stack: list[int] = []
        self.buffer = list(reversed(range(length)))
        self.parents = [NO_TOKEN] * length
        self.relations = ["ROOT"] * length
        self._left_children: list[list[int]] = [[] for _ in range(length)]
        self._right_children: list[list[int]] = [[] for _ in range(length)]
        self._unshifted: set[int] = set()

    def get_slot_tokens(self) -> list[int]:
        """Return the tokens in the eight slots that the network reads."""
        second, first = [NO_TOKEN, *self.buffer[-2:]][-2:]
        lowest, lower, top = [NO_TOKEN, NO_TOKEN, NO_TOKEN, *self.stack[-3:]][-3:]
        children = (
            self._left_children[first],
            *((self._left_children[top], self._right_children[top]) if self.stack else ([], [])),
        )
        return [first, second, top, lower, lowest, *(nodes[-1] if nodes else NO_TOKEN for nodes in children)]

    def get_allowed_moves(self) -> str:
        if not self.stack:
            return "S"
        may_shift = len(self.buffer) > 1 and self.buffer[-1] not in self._unshifted
        return "LR" + ("S" if may_shift else "") + ("D" if len(self.stack) > 1 else "")

    def apply_move(self, move: str, relation: str) -> None:
        if move == "D":
            top = self.stack.pop()
            if self.parents[top] == NO_TOKEN:
                self._unshifted.add(top)
                self.buffer.append(top)
        elif move == "L":
            self._attach(self.stack.pop(), self.buffer[-1], relation)
            self._unshifted.discard(self.buffer[-1])
        else:
            if move == "R":
                self._attach(self.buffer[-1], self.stack[-1], relation)
            self.stack.append(self.buffer.pop())

    def _attach(self, child: int, parent: int, relation: str) -> None:
        if (previous_parent := self.parents[child]) != NO_TOKEN:
            siblings = self._left_children if child < previous_parent else self._right_children
            siblings[previous_parent].remove(child)
        (self._left_children if child < parent else self._right_children)[parent].append(child)
        self.parents[child] = parent
        self.relations[child] = relation
