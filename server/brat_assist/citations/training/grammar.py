"""Generates text from a grammar in a TOML file."""

import random
import re
import string
import tomllib
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from brat_assist.citations.text.gazetteers import LISTS_DIRECTORY

_SLOT = re.compile(r"\{(\w+)\}")
_BUILTIN_LISTS = {
    "letter": list(string.ascii_uppercase),
    "digit": list(string.digits),
    "year": [str(year) for year in range(1965, 2026)],
    **{f"n{size}": [str(number) for number in range(10 ** (size - 1), 10**size)] for size in (1, 2, 3, 4)},
}


class Grammar:
    """In a rule, {name} stands for one choice from that rule, or from the supplied list of that name."""

    def __init__(self, file_name: str, supplied: Mapping[str, Sequence[str]], rng: random.Random) -> None:
        self._rng = rng
        self._rules: dict[str, list[str]] = tomllib.loads((LISTS_DIRECTORY / file_name).read_text("utf-8"))
        self.suppliers: dict[str, Callable[[], str]] = {
            name: partial(rng.choice, choices) for name, choices in {**_BUILTIN_LISTS, **supplied}.items() if choices
        }

    def expand(self, rule: str) -> str:
        """Generate one instance of `rule`. A non-empty supplied list overrides the rule of the same name."""
        if rule in self.suppliers:
            return self.suppliers[rule]()
        return _SLOT.sub(lambda slot: self.expand(slot[1]), self._rng.choice(self._rules[rule]))
