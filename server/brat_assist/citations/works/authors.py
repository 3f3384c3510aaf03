"""Parses the authors and years of a citation, by which short forms refer to it."""

import re
from dataclasses import dataclass

from brat_assist.citations.works.short_forms import AUTHORS, ET_AL, SURNAME, YEAR

_INITIALS = r"(?:[A-Z]\b ?\.?[ -]{0,2}|[A-Z]{2,3}\b\.? ?){1,3}"
_NAME = rf"(?:{SURNAME}|[A-Z]{{4,25}})"
_PERSON = re.compile(
    rf"(?P<before>{_INITIALS}|{_NAME} (?:{_INITIALS})?(?={_NAME}(?:,| et | and | &| [a-z])))?"
    rf"(?P<surname>{_NAME})(?(before)|(?P<after>,? {_INITIALS}(?![a-z]))?)"
)
_SURNAME_FIRST = re.compile(rf"(?P<before>)(?P<surname>{_NAME})(?P<after>,? {_INITIALS}(?![a-z]))")
_SEPARATOR = re.compile(r" ?[,;]? ?(?P<last>and |& ?|und |AND )?")
_ET_AL = re.compile(rf" ?\.?(?:{ET_AL})| ?,? ?et\.? ?al")
_AFTER_TITLE = re.compile(r"""^["“][^"”]*["”],? (?:by )?|^(?:(?! et al|[A-Z]\.).)*?(?<!published)(?<!edited) by """)
_YEAR = re.compile(rf"(?<![\d:–-])({YEAR})(?![\d–-]|[a-z])")
_NAMES = re.compile(AUTHORS)
_FIRST_NAME_ENDS = re.compile(r"[,;&(]| (?:et|and|und|AND|Et)\b|\bet(?i:al)\b")
_ONLY_INITIALS = re.compile(r"-?[^\W\da-zß-ÿ]{1,3}(?:-\w)?\.?|Jr\.?|\W+")
_PARTICLES = frozenset(["van", "von", "de", "den", "der", "del", "della", "di", "da", "du", "la", "le", "ten", "ter"])


@dataclass(frozen=True)
class Byline:
    authors: tuple[str, ...]  # the recognized surnames, in lower case
    et_al: bool
    is_complete: bool  # the list ends with "and" and a name
    years: frozenset[str]

    @property
    def is_single(self) -> bool:
        return len(self.authors) == 1 and not self.et_al

    @property
    def is_pair(self) -> bool:
        return len(self.authors) == 2 and self.is_complete and not self.et_al


def parse_byline(citation: str) -> Byline:
    title = _AFTER_TITLE.match(citation)
    position = title.end() if title else 0
    authors: list[str] = []
    is_complete = et_al = is_last = False
    pattern = _PERSON
    while not (is_complete or et_al) and (
        person := pattern.match(citation, position) or _PERSON.match(citation, position)
    ):
        separator = _SEPARATOR.match(citation, person.end())
        assert separator  # it matches the empty string
        # After the first author, a bare word starts the title unless it is adjacent to "and".
        if authors and not (person["before"] or person["after"] or is_last or separator["last"]):
            break
        authors.append(person["surname"].lower())
        if person["after"]:  # then "Cho S. Iron uptake" does not name a Cho S. Iron
            pattern = _SURNAME_FIRST
        is_complete, is_last = is_last, bool(separator["last"])
        et_al = _ET_AL.match(citation, person.end()) is not None
        position = separator.end()
    return Byline(tuple(authors), et_al, is_complete, find_years(citation))


def find_years(citation: str) -> frozenset[str]:
    return frozenset(_YEAR.findall(citation))


def extract_authors(short_form: str) -> str:
    """Return the authors with which `short_form` starts."""
    names = _NAMES.match(short_form)
    return names[0].rstrip(" ,") if names else ""


def extract_first_surname(authors: str) -> str:
    """Return the surname of the first of `authors`, in its original case."""
    words = _FIRST_NAME_ENDS.split(authors, maxsplit=1)[0].replace(".", ". ").split()
    indexes = [index for index, word in enumerate(words) if not _ONLY_INITIALS.fullmatch(word)]
    if not indexes:  # a short name in capitals, as in "LI Y"
        return max(words, key=lambda word: len(word.rstrip(".")), default="")
    # Initials mark the given names. With none, the surname is the last word and its particles.
    first = indexes[0] if indexes[-1] - indexes[0] + 1 == len(indexes) < len(words) else indexes[-1]
    while first and words[first - 1].lower() in _PARTICLES:
        first -= 1
    return " ".join(words[first : indexes[-1] + 1]).rstrip(".")
