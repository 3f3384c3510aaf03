"""Decoding the escapes for non-ASCII text in the USPTO's APS format, as in 5 .mu.m and H.sub.2 O."""

import re

from brat_assist.formats.markup.sub_superscripts import format_script
from brat_assist.formats.markup.whitespace import collapse_whitespace
from brat_assist.formats.markup.xml_text import PARAGRAPH_SEPARATOR

GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma tau upsilon "
    "phi chi psi omega"
)
_GREEK_LETTERS = dict(zip(GREEK_NAMES.split(), "αβγδεζηθικλμνξοπρστυφχψω", strict=True))
_SYMBOL_TABLE = (
    "degree ° times × div ÷ +- ± -+ ∓ ltoreq ≤ gtoreq ≥ noteq ≠ about ~ apprxeq ≈ congruent ≅ ident ≡ tbd ≡ dbd = "
    "multidot · cndot · infin ∞ sqroot √ intg ∫ differential ∂ gradient ∇ varies ∝ perp ⊥ parallel ∥ angle ∠ "
    "fwdarw → rarw ← revreaction ⇌ uparw ↑ dwnarw ↓ vertline | ANG Å RTM ® TM ™ COPYRGT © sctn § dagger †"
)
_CHARACTER_BY_CODE = {
    **_GREEK_LETTERS,
    **{name.upper(): letter.upper() for name, letter in _GREEK_LETTERS.items()},
    **dict(zip(_SYMBOL_TABLE.split()[::2], _SYMBOL_TABLE.split()[1::2], strict=True)),
}
_CODE = re.compile(rf"\.({'|'.join(map(re.escape, _CHARACTER_BY_CODE))})\.")
# A space terminates a script. Inside a formula, as in H.sub.2 SO.sub.4, that space is dropped.
_SCRIPT = re.compile(
    r"\.su(?P<direction>[bp])\.(?P<script>(?:[^\s.,;:()\[\]]|[.,](?!su[bp]\.)(?=\w)|\([^\s()]*\))+)"
    r"(?: (?=[)\],;])|(?<=b\.\d) (?=[A-Z]{1,4}\b|[A-Z][A-Za-z]{0,3}\.sub\.|Cl\b|Br\b|--))?"
)
_IMAGE_PLACEHOLDER = re.compile(r"##[A-Z]{3}\d+##")  # replaces an omitted formula or table


def decode_aps_codes(text: str) -> str:
    text = _CODE.sub(lambda match: _CHARACTER_BY_CODE[match[1]], text)
    if "##" in text:
        text = collapse_whitespace(_IMAGE_PLACEHOLDER.sub(" ", text), preserved_character=PARAGRAPH_SEPARATOR)
    previous_script_end = -1

    def format_script_match(match: re.Match[str]) -> str:
        nonlocal previous_script_end
        start, end = match.span()
        # An adjacent script counts as a digit, so that the two are not joined.
        preceding_text = "0" if start == previous_script_end else text[max(start - 2, 0) : start]
        previous_script_end = match.end("script")
        return format_script(match["direction"] == "p", preceding_text, match["script"], text[end : end + 1])

    return _SCRIPT.sub(format_script_match, text)
