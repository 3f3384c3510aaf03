"""Finds unambiguous patent numbers, which the guidelines exclude from any `Citation`."""

import re

import numpy as np

from brat_assist.citations.text.lexicon import ClassifiedTokens
from brat_assist.ml.arrays import IndexArray

_PATENT_NUMBER = re.compile(
    r"""(?: (?:US|U\.\ ?S\.|USP|USSN|WO|EP|JP|DE|FR|GB|CN|KR|PCT/[A-Z]{2})(?:[-\ ]?(?:[ABC][12]?|PS|OS|AS))?
          | (?i:pat(?:\.|ents?)|brevet|patentschrift)(?i:\ (?:application|publication|appl?n?\.|pub\.|ser\.|serial))*
        )
        [-\ ]{0,2}(?i:n[or]s?\.?\ ?)?(?:[A-Z]{2}\ ?)?
        (?!(?:19|20)\d\d(?:,\ |\.\ ))  # a year, as after "Expert Opin. Ther. Patents"
        (?:\d{5} | \d{2,4}/\ ?\d{3} | \d{1,2}[,\ ]\ ?\d{3}[,\ ]\ ?\d{3} | \d{3}[,\ ]\d{2,3}\b(?![-–]) | \d{1,2}-\d{5})
    """,
    re.VERBOSE,
)


def find_patent_numbers(text: str, classified: ClassifiedTokens) -> IndexArray:
    """Return the index of the first token of each unambiguous patent number."""
    tokens = classified.tokens
    short = tokens.ends - tokens.starts <= 2
    is_code = short & tokens.starts_with("ud")  # "U" and "DE" have other word classes
    indexes = np.flatnonzero(classified.match_classes("patent", "office") | is_code)
    starts = tokens.starts[indexes].tolist()
    return indexes[np.array([_PATENT_NUMBER.match(text, start) is not None for start in starts], np.bool_)]
