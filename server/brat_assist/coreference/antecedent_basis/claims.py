"""Antecedent basis, the rule by which patents are drafted: "a housing" is later "the housing" or "said housing".

The training corpus has no patents and the parser is unreliable on claims, so the rules use only words and tags.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from brat_assist.coreference.syntax.words import get_contrasting_modifiers, get_word_class, stem_word
from brat_assist.nlp.sentences import Token

_PATENT_WORDS = re.compile(
    r"\b(?:wherein|thereof|thereto|[Cc]laims? \d|invention|embodiments?|plurality|compris(?:ing|es):|"
    r"(?:is|are) disclosed|Disclosed|There is provided|characteri[sz]ed in that|configured to|"
    r"In one aspect|disposed (?:on|in|at|between)|a first (?:\w+ )?(\w+)\b.{0,200}?a second (?:\w+ )?\1|"
    r"(?:of|to|on|in|with|from|[,;.]) [Ss]aid (?!to\b|that\b))"
)
_PATENT_OPENING = re.compile(
    r"(?:\A|\n)(?:An?|Methods?|Systems?|Apparatus|Techniques) [^.\n]{0,400}?(?:\. The \w+ )?"
    r"\b(?:includ(?:es?|ing)|compris(?:es?|ing)|having|(?:is|are) provided)\b"
)
_SCHOLARLY_WORDS = re.compile(r"\b(?:[Ww]e|[Oo]ur|[Tt]his (?:paper|study|work|article|letter|note))\b")
_CLAIM_NUMBER = re.compile(r"(?:\A|\n|(?<=\.) )(?:Claim )?(\d{1,3}) ?[.:)] (?=[A-Z])")
_CLAIM_REFERENCE = re.compile(r"[^;:\n]{0,250}?\b(?:[Cc]laims? (\d{1,3})|(?:preceding|previous) claims?)")

_ADJECTIVE = re.compile(r"(?!variable|turntable)\w{3,}[ai]ble")
_ARTICLES = ("the said", "the", "said", "an", "a", "another", "each")
_QUANTIFIERS = (
    *("at least one", "at least two", "one or more", "two or more", "plurality of", "pair of"),
    *("one", "two", "three", "four", "multiple"),
)
_DRAFTING_VERBS = frozenset(
    {"comprising", "comprises", "comprise", "including", "includes", "include", "having", "has", "have"}
    | {"according", "configured", "adapted", "being", "further", "wherein", "whereby", "said", "such"}
    | {"consisting", "consists", "containing", "contains", "defining", "defines", "using", "claim", "claims"}
    | {"thereof", "therein", "thereto", "thereon", "therebetween", "therefrom", "least", "is", "are", "be"}
    | {"adjacent", "relative", "opposite", "capable", "operable", "other", "same", "more", "one"}
)
_WORDS_AFTER_NAME = frozenset(
    {"is", "are", "has", "comprises", "includes", "comprising", "including", "having", "according"}
)
_HEADS_AFTER_PLURAL = ("unit", "module", "system", "device", "network", "interface")  # "a graphics unit"
_IDIOM_NOUNS = frozenset(
    {"step", "basis", "group", "case", "range", "form", "formula", "following", "presence", "absence", "use"}
    | {"art", "example", "response", "order", "accordance", "respect", "addition", "term", "need"}
)
_MAX_NAME_TOKENS = 12
_MAX_TERMS_PER_HEAD = 20


class Basis(StrEnum):
    """The rule that puts a term in its chain. Each has its own precision."""

    INTRODUCED = "introduced"
    REPEATED = "repeated"
    REWORDED = "reworded"


@dataclass(frozen=True)
class Term:
    """A noun phrase of a patent, from the offset `start` to its `head`."""

    start: int
    head: Token
    name: tuple[str, ...]  # the modifiers' stems, then the unstemmed head, as singular and plural differ
    is_definite: bool
    owner: str  # the head of a following "of ...", if any
    numeral: str  # its reference numeral in the drawings, if any


@dataclass(frozen=True)
class Reference:
    term: Term
    antecedent: Term
    basis: Basis


def is_patent(text: str) -> bool:
    cue_count = len(_PATENT_WORDS.findall(text)) + bool(_PATENT_OPENING.search(text, 0, 700))
    return cue_count > 2 * len(_SCHOLARLY_WORDS.findall(text))


def find_references(text: str, tokens: Sequence[Token], tags: Sequence[str]) -> Iterator[Reference]:
    """Yield a link from each definite term of a patent to its antecedent basis.

    A dependent claim inherits the terms of the claims that it depends on. An independent claim starts with none.
    """
    openings = list(_CLAIM_NUMBER.finditer(text))
    dependencies = [_CLAIM_REFERENCE.match(text, opening.end()) for opening in openings]
    claims = list(zip(openings, dependencies, strict=True))[::-1] if any(dependencies) else []
    terms_by_head: dict[str, tuple[Term, ...]] = {}
    terms_by_claim: dict[str, dict[str, tuple[Term, ...]]] = {}
    for interpretations in _TermFinder(tokens, tags).iter_interpretations():
        while claims and claims[-1][0].end() <= interpretations[0].start:
            opening, dependency = claims.pop()
            terms_by_head = dict(terms_by_claim.get(dependency[1], terms_by_head)) if dependency else {}
            terms_by_claim[opening[1]] = terms_by_head
            if dependency:  # "A saw according to claim 1" is that claim's saw
                interpretations = [replace(term, is_definite=True) for term in interpretations]
        if len(interpretations[0].name) == 1 and stem_word(interpretations[0].head.text) in _IDIOM_NOUNS:
            continue
        definite = (term for term in interpretations if term.is_definite)
        matches = (_resolve_term(term, terms_by_head.get(term.name[-1], ())) for term in definite)
        if reference := next(filter(None, matches), None):
            yield reference
        else:
            term = interpretations[0]
            earlier = terms_by_head.get(term.name[-1], ())
            terms_by_head[term.name[-1]] = (term, *earlier)[:_MAX_TERMS_PER_HEAD]


def _resolve_term(term: Term, recent_terms: Sequence[Term]) -> Reference | None:
    """Return the link from `term` to one of `recent_terms`, which are latest first, or None."""
    compatible = [
        other
        for other in recent_terms
        if len({term.owner, other.owner} - {""}) < 2 and len({term.numeral, other.numeral} - {""}) < 2
    ]
    if identical := [other for other in compatible if other.name == term.name]:
        return Reference(term, identical[0], Basis.REPEATED)
    # "the lever" is ambiguous if there are a first lever and a second lever.
    longer = [other for other in compatible if set(term.name) < set(other.name)]
    if len({other.name for other in longer}) == 1:
        return Reference(term, longer[0], Basis.REWORDED)
    # "the received signal" is the signal that was received.
    unmodified = [other for other in compatible if other.name == term.name[1:]]
    if unmodified and term.name[0].endswith("ed"):
        return Reference(term, unmodified[0], Basis.REWORDED)
    return None


class _TermFinder:
    def __init__(self, tokens: Sequence[Token], tags: Sequence[str]) -> None:
        self.tokens = tokens
        self.words = [token.text.lower() for token in tokens] + [""] * 4
        self.tags = [*tags, "", "", "", ""]
        nouns = Counter(word for word, tag in zip(self.words, tags, strict=False) if tag.startswith("NN"))
        verbs = Counter(word for word, tag in zip(self.words, tags, strict=False) if tag.startswith("VB"))
        self.nouns = {word for word, count in nouns.items() if count >= verbs[word] and not _ADJECTIVE.fullmatch(word)}
        # The tagger fails on "the miter saw", so words seen between an article and a verb count as a name.
        self.certain_names: set[tuple[str, ...]] = set()
        self.likely_names: set[tuple[str, ...]] = set()
        for index, word in enumerate(self.words):
            if word in _ARTICLES:
                first = self._skip_prefix(index + 1, _QUANTIFIERS)
                stop = self._find_run_end(first)
                if self.words[stop] in _WORDS_AFTER_NAME and not self.words[stop - 1].endswith(("ed", "ly")):
                    self.certain_names.add(tuple(self.words[first:stop]))
                elif self.words[stop] in (",", ";", ".") and word in ("the", "said"):
                    self.likely_names.add(tuple(self.words[first:stop]))

    def iter_interpretations(self) -> Iterator[list[Term]]:
        """Yield the possible terms for each noun phrase, the most probable first."""
        start = 0
        while start < len(self.tokens):
            first = self._skip_prefix(self._skip_prefix(start, _ARTICLES), _QUANTIFIERS)
            heads = self._find_heads(start, first)
            if heads:
                yield [self._build_term(start, first, head) for head in heads]
            start = heads[0] + 1 if heads else start + 1

    def _skip_prefix(self, index: int, prefixes: Sequence[str]) -> int:
        """Return the index after the first of `prefixes` that starts at `index`, or `index` if none does."""
        for prefix in prefixes:
            if prefix.startswith(self.words[index]):
                words = prefix.split()
                if self.words[index : index + len(words)] == words:
                    return index + len(words)
        return index

    def _is_hyphen(self, index: int) -> bool:
        is_inner = 0 < index < len(self.tokens) - 1 and self.words[index] in ("-", "/")
        return is_inner and not any(token.has_space_after for token in self.tokens[index - 1 : index + 1])

    def _is_modifier_conjunction(self, index: int) -> bool:
        """Return whether `index` is the "and" of "upper and lower arms" or "a thin and flexible sheet"."""
        if self.words[index] != "and":
            return False
        before, after = index - 1, index + 1
        adjectives = self.tags[before].startswith("JJ") and self.tags[after].startswith("JJ")
        contrasting = self.words[after] in get_contrasting_modifiers(frozenset({self.words[before]}))
        return (adjectives or contrasting) and self._is_name_word(after + 1)

    def _is_name_word(self, index: int) -> bool:
        word = self.words[index]
        is_content = self.tags[index].startswith(("NN", "JJ", "VB", "FW")) or word in self.nouns
        return is_content and word not in _DRAFTING_VERBS and any(map(str.isalpha, word))

    def _is_plural(self, index: int) -> bool:
        return stem_word(self.tokens[index].text) != self.words[index]

    def _find_run_end(self, first: int) -> int:
        """Return the index after the longest run of words from `first` that could form one name."""
        for index in range(first, first + _MAX_NAME_TOKENS):
            word, tag = self.words[index], self.tags[index]
            if any(map(self._is_hyphen, (index - 1, index, index + 1))):
                continue
            if index == first + 1 and self._is_modifier_conjunction(index):
                continue
            if self.words[index - 1] in ("a", "the", "said") and word in ("via", "containing", "defining"):
                continue
            is_leading_modifier = index == first and (tag == "RB" or get_word_class(word) == "ordinal")
            if not (self._is_name_word(index) or (is_leading_modifier and word not in _DRAFTING_VERBS)):
                return index
        return first + _MAX_NAME_TOKENS

    def _find_heads(self, start: int, first: int) -> list[int]:
        """Return the possible heads, best first, of the phrase at `start` whose name begins at `first`."""
        run = range(first, self._find_run_end(first))
        if not run or (start == first and self.tags[first] in ("VB", "VBZ", "VBP", "VBG", "RB")):
            return []
        if self._is_hyphen(first) or self._is_hyphen(first - 1):
            return []
        is_singular = self.words[start] in ("a", "an", "each", "another") and first == start + 1
        certain_heads = [last for last in run if tuple(self.words[first : last + 1]) in self.certain_names]
        heads = certain_heads[-1:]
        is_likely_name = tuple(self.words[first : run.stop]) in self.likely_names
        conjoined = first + 3 in run and self._is_modifier_conjunction(first + 1)
        for index in range(heads[0] + 1 if heads else first + (3 if conjoined else 0), run.stop):
            word = self.words[index]
            if self._is_hyphen(index) or self._is_hyphen(index + 1):
                continue
            if heads and (
                (is_singular and self._is_plural(index))
                or (self._is_plural(heads[-1]) and word not in _HEADS_AFTER_PLURAL)
            ):
                break
            if word in self.nouns or (not heads and index == run[-1] and start < first):
                heads.append(index)
            elif heads and not is_likely_name and not _ADJECTIVE.fullmatch(word):
                break
        if heads and self.tags[heads[-1]] == "JJ" and self.words[heads[-1] + 1] in ("and", "or"):
            return []  # "the high and low sides"
        # A last word that could be a verb is ambiguous: "the latch rotates", "the arm extending".
        is_ambiguous = len(heads) > 1 and self.words[heads[-1]].endswith(("s", "ing", "ed"))
        if is_ambiguous and self.words[heads[-1] + 1] in ("a", "an", "the", "said"):
            return [heads[-2]]
        best_heads = heads[:-3:-1] if is_ambiguous else heads[-1:]
        # In "said input and output connect", the two may be nouns themselves.
        return [*best_heads, first] if conjoined and self.words[first] in self.nouns else best_heads

    def _build_term(self, start: int, first: int, head: int) -> Term:
        after = head + 1 + (self.words[head + 1] == "(")
        numeral = self.words[after] if self.words[after][:1].isdigit() else ""
        owner = ""
        if self.words[head + 1] == "of" and self.words[head + 2] in ("the", "said"):
            owner = next((self.words[index] for index in self._find_heads(head + 2, head + 3)), "")
        modifiers = (stem_word(word) for word in self.words[first:head] if word != "-")
        is_definite = self.words[start] in ("the", "said")
        name = (*modifiers, self.words[head])
        return Term(self.tokens[start].start, self.tokens[head], name, is_definite, owner, numeral)
