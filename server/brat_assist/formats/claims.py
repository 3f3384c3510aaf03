"""Detecting patent claims in plain text, and splitting them by their numbers."""

import re
from itertools import pairwise

_SAMPLE_LENGTH = 20_000  # characters, at each end and in the middle
_MIN_CLAIM_FRACTION = 0.7
_SENTENCE_END = re.compile(r"(?<=\.) (?=(?:Claim )?\d{1,3} ?[.):] ?[A-Z(]|[A-Z][a-z]* [a-z]|\[\d)")
_CLAIM_REFERENCE_PATTERN = (
    r"\b(?:claims?|anspruch|ansprüche|revendications?) \d|\b(?:preceding|previous|foregoing) claims?\b"
)
_CLAIM_REFERENCE = re.compile(_CLAIM_REFERENCE_PATTERN, re.I)
_CLAIM_KEYWORD = re.compile(
    r"\b(?:compris|consisting|wherein|whereby|characteri[sz]ed|gekennzeichnet|caractérisé|includ|having)", re.I
)
_CLAIM_START = re.compile(r"\d|Claim |An? ")
_FIRST_CLAIM = re.compile(r".{0,200}?\b1 ?[.):] ?[A-Z]")
# As in "2. The", "2) The", "[Claim 2] The", "2.The" and "2-5. (canceled)", but not "2.5 mm".
_NUMBERED_LINE = re.compile(
    r"\n[^\S\n]*+[\[(【]?(?:(?i:claims?)[ \xa0]|請求項)?(\d{1,3})(?: ?[-–] ?(\d{1,3}))?"
    r"[ \xa0]?[.):\]】、．](?![\d.,;])[^\S\n]*+\S"
)
_REFERENCE_WORD = re.compile(r"\b(?:claims?|anspruch|ansprüche|revendications?|figs?\.?|figures?|no\.)\Z", re.I)


def split_numbered_claims(block: str) -> list[str]:
    """Split the wrapped lines of `block` before each numbered claim, or item of another numbered list.

    A wrapped line may also start with a number, so the number must continue a sequence or follow a finished claim.
    """
    text = f"\n{block}"
    candidates = [
        (match, preceding_text)
        for match in _NUMBERED_LINE.finditer(text)
        if not _REFERENCE_WORD.search(preceding_text := text[max(match.start() - 40, 0) : match.start()].rstrip())
    ]
    if not candidates:
        return [block]
    starts = {0, len(text)}
    latest_start_by_number: dict[int, int] = {}
    is_in_list = False
    for match, preceding_text in candidates:
        previous_start = latest_start_by_number.get(int(match[1]) - 1)
        if previous_start is not None:
            starts |= {previous_start, match.start()}
        elif is_in_list and preceding_text.endswith("."):
            starts.add(match.start())
        is_in_list = is_in_list or match.start() in starts
        latest_start_by_number[int(match[2] or match[1])] = match.start()
    return [text[start:end] for start, end in pairwise(sorted(starts))]


def is_claims_text(text: str) -> bool:
    """Return whether most sentences of `text` refer to a claim or use claim keywords, such as "wherein".

    A description has such sentences too, but only a minority.
    """
    if len(text) <= 3 * _SAMPLE_LENGTH:
        samples = [text]
    else:
        starts = (0, (len(text) - _SAMPLE_LENGTH) // 2, len(text) - _SAMPLE_LENGTH)
        samples = [text[start : start + _SAMPLE_LENGTH] for start in starts]
    samples = [" ".join(sample.split()) for sample in samples]
    is_numbered = _CLAIM_REFERENCE.search(" ".join(samples)) or _FIRST_CLAIM.match(samples[0])
    return bool(is_numbered) and all(map(_is_mostly_claims, samples))


def _is_mostly_claims(sample: str) -> bool:
    claims = (
        sentence
        for previous_sentence, sentence in pairwise(["", *_SENTENCE_END.split(sample)])
        # The first sentence of a sample may be truncated.
        if _CLAIM_REFERENCE.search(sentence)
        or (
            _CLAIM_KEYWORD.search(sentence)
            and (len(previous_sentence) <= len("Claim 100.") or _CLAIM_START.match(sentence))
        )
    )
    return sum(map(len, claims)) >= _MIN_CLAIM_FRACTION * len(sample)
