"""The paper's reranker: the first of the 50 best paths whose citations all look like citations."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from brat_assist.ml.viterbi import ScoredPath

PATH_COUNT = 50
_CERTAIN_PROBABILITY = 0.99
_MIN_ALPHANUMERIC_FRACTION = 0.25
_OPENING_BRACKETS = {")": "(", "]": "[", "}": "{"}


def rerank_paths(paths: Iterator[ScoredPath], get_citations: Callable[[ScoredPath], list[list[str]]]) -> ScoredPath:
    """Return the first path whose citations are all plausible, or the best if it is nearly certain.

    `get_citations` returns the tokens of each citation in a path.
    """
    best = next(paths)
    if best.probability >= _CERTAIN_PROBABILITY:
        return best
    return next((path for path in chain([best], paths) if all(map(is_plausible, get_citations(path)))), best)


def is_plausible(tokens: Sequence[str]) -> bool:
    alphanumeric = sum(token.isalnum() for token in tokens)
    return alphanumeric > _MIN_ALPHANUMERIC_FRACTION * len(tokens) and _has_balanced_brackets(tokens)


def _has_balanced_brackets(tokens: Sequence[str]) -> bool:
    stack = []
    for token in tokens:
        if token in _OPENING_BRACKETS.values():
            stack.append(token)
        elif token in _OPENING_BRACKETS and (not stack or stack.pop() != _OPENING_BRACKETS[token]):
            return False
    return not stack
