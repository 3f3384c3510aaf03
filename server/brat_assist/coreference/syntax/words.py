"""Closed classes of English words, which are the only lexicalised features, and word-level string rules."""

from functools import lru_cache

_CLASSES = {
    "we": "we us ourselves i me myself",
    "our": "our ours my mine",
    "you": "you your yours yourself one's",
    "he": "he him his himself she her hers herself",
    "it": "it",
    "its": "its",
    "itself": "itself themselves",
    "they": "they them",
    "their": "their theirs",
    "which": "which who whom whose",
    "that": "that",
    "where": "where when whereby wherein while whether if because",
    "this": "this",
    "these": "these those",
    "the": "the said",
    "a": "a an",
    "such": "such",
    "each": "each every both all either",
    "some": "some many several any no most few various multiple different certain",
    "other": "other another others",
    "one": "one ones",
    "ordinal": "first second third fourth fifth sixth seventh eighth ninth tenth",
    "former": "former latter same above aforementioned resulting",
    "proposed": "proposed presented described suggested developed",
    "new": "new novel",
    "existing": "existing previous prior traditional current conventional standard classical",
    "method": "approach method technique algorithm scheme system framework model mechanism protocol solution "
    "architecture strategy methodology procedure design tool prototype implementation platform formulation",
    "problem": "problem issue task challenge question goal objective difficulty limitation drawback aim",
    "setting": "setting context domain case scenario situation environment area field application",
    "paper": "paper work study article research letter review report",
    "result": "result finding experiment evaluation analysis simulation observation contribution",
    "kind": "kind type class set number family form variety range series group collection plurality pair",
    "agent": "agent user player bidder buyer seller people person participant patient author client node",
    "present": "propose proposes present presents introduce introduces describe describes develop develops "
    "design designed implement implemented provide provides define defines",
    "consider": "consider considers study studies investigate investigates address addresses examine examines "
    "explore explores analyze analyzes focus focuses solve",
    "called": "called call named name termed term dubbed known referred refer denoted denote coined defined",
    "namely": "namely i.e. viz",
    "example": "e.g. including like",
    "be": "is are was were be been being remains become becomes",
    "of": "of",
    "for": "for",
    "to": "to",
    "as": "as",
    "in": "in on at",
    "with": "with by using",
    "and": "and or",
    "but": "but however",
    "comma": ",",
    "colon": ": -- — – =",
    "semicolon": ";",
    "quote": "\" ' “ ” ‘ ’ `` ''",
}
CLASS_NAMES = ("", *_CLASSES)
_CLASS_BY_WORD = {word: name for name, words in reversed(_CLASSES.items()) for word in words.split()}

FIRST_PERSON = frozenset({"we", "our"})
DEMONSTRATIVES = ("this", "these", "such")
SINGULAR = frozenset({"it", "its", "this", "he"})
PLURAL = frozenset({"they", "their", "these", "we", "our"})


_CONTRASTS = (
    _CLASSES["ordinal"],
    *("upper lower", "inner outer", "left right", "front rear", "top bottom", "proximal distal"),
    *("weak strong", "high low", "positive negative", "minimum maximum", "input output", "local global"),
    *("horizontal vertical", "internal external", "initial final", "primary secondary", "former latter"),
)
_CONTRASTS_BY_WORD = {word: set(words.split()) - {word} for words in _CONTRASTS for word in words.split()}


@lru_cache(maxsize=50_000)
def stem_word(word: str) -> str:
    """Return `word` in lower case, without a plural suffix."""
    if len(word) > 2 and word[-1] == "s" and word[:-1].isupper():
        return word[:-1].lower()
    lower = word.lower()
    if len(lower) < 4 or word.isupper() or lower.endswith(("ss", "us", "is")):
        return lower
    if lower.endswith("ies"):
        return lower[:-3] + "y"
    return lower[:-2] if lower.endswith(("sses", "ches", "shes", "xes")) else lower.removesuffix("s")


def get_word_class(word: str) -> str:
    if is_acronym(word):  # "US" and "IT" are not pronouns
        return ""
    return _CLASS_BY_WORD.get(word.lower()) or _CLASS_BY_WORD.get(stem_word(word), "")


def get_contrasting_modifiers(modifiers: frozenset[str]) -> frozenset[str]:
    """Return the modifiers that a phrase cannot have if it corefers with one that has `modifiers`."""
    contrasting = {contrast for word in modifiers for contrast in _CONTRASTS_BY_WORD.get(word, ())}
    negated = {word.removeprefix("non") if word.startswith("non") else f"non{word}" for word in modifiers}
    return frozenset(contrasting | negated) - modifiers


def is_acronym(word: str) -> bool:
    return sum(map(str.isupper, word)) >= 2


def is_abbreviation_of(acronym: str, words: list[str]) -> bool:
    """Return whether `acronym` has the same first letter as `words`, and its letters occur in them in order."""
    letters = [letter for letter in stem_word(acronym) if letter.isalpha()]
    long_form = " ".join(words).lower()
    if len(letters) < 2 or len(long_form) < 2 * len(letters) or long_form[0] != letters[0]:
        return False
    remaining = iter(long_form)
    return all(letter in remaining for letter in letters)
