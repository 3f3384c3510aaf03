"""Decoding the LaTeX in a BibTeX field. Formulas between dollar signs are kept, as in arXiv's abstracts.

pylatexenc is called on one command at a time. Given a whole abstract, it would treat a bare % as the start of a
comment, and it reads only 0.2 MB a second.
"""

import re
from functools import lru_cache

from brat_assist.formats.markup.aps_codes import GREEK_NAMES

_SCRIPT = re.compile(r"\\text(?:(sub)|super)script\{([^{}]*)\}")
# Reference managers write these, and pylatexenc lacks or misreads them.
_SYMBOLS = {
    "\\" + name: symbol
    for symbol, names in {
        "<": "textless lt",
        ">": "textgreater gt",
        "|": "textbar",
        "_": "textunderscore",
        "^": "textasciicircum",
        "{": "textbraceleft",
        "}": "textbraceright",
        '"': "textquotedbl",
        "·": "textperiodcentered",
        "−": "textminus",
        "£": "pounds",
        "©": "copyright",
    }.items()
    for name in names.split()
}
_TEXT_GREEK_PREFIX = re.compile(rf"^\\(?:text|up)(?=(?:{'|'.join(GREEK_NAMES.split())})$)", re.I)
# TeX ends a command's name at a space, and does not print that space. In abstracts a mathematical command
# often stands outside a formula with an intended space, so only letters and text symbols consume one.
_LETTER_COMMANDS = "ss|SS|ae|AE|oe|OE|aa|AA|dh|DH|dj|DJ|th|TH|ng|NG|[oOlLij]"
_RELATION_COMMANDS = "less|greater|pm|times|endash|emdash|minus|rightarrow"
_TOKEN = re.compile(
    r"""(?=[-$\\{}`'~@]) (?:
      \$(?P<symbol>\\[A-Za-z]+)\$ | \\ensuremath\{(?P<ensured>\\[A-Za-z]+ | [<>-])\}
    | (?P<formula>\$[^$]{1,500}\$(?!\d))
    | (?P<accent>\\[`'^"~=.]\s?(?:\{\\?\w\}|\\[ij]\b\ *|\w) | \\[cvuHkrdb](?:\{\\?\w\}|\ \w))
    | \\(?:text(?:it|bf|rm|sc|sl|sf|tt|normal)|emph|mbox|url|mkbibquote)(?=\{) | \\(?:it|bf|em|rm|sc|sl|tt)\b\ ?
    | (?P<call>\\[A-Za-z]+(?:\{[^{}]+\})+ | (?<!\w)@[A-Za-z]+\{[^{}\\]+\})
    """
    rf"""| (?!(?<=\s)\\text(?:{_RELATION_COMMANDS})\s)
      (?P<word>\\(?:{_LETTER_COMMANDS}|text[A-Za-z]+))(?=\s)[ \t]*+(?:\n[ \t]*+(?!\s))?
    """
    r"""| (?P<command>\\[A-Za-z]+ | \\[&%$\#_{}\ ,;] | ---? | `` | '' | (?<=[\w.])~(?=\w))
    | [{}] )""",
    re.X,
)
# Crossref's BibTeX escapes the characters of a title's HTML tags and entities as formulas.
_ESCAPED_CHARACTERS = {
    r"$\less$": "<",
    r"$\greater$": ">",
    "$<$": "<",
    "$>$": ">",
    r"$\mathsemicolon$": ";",
    r"\hspace{0.167em}": " ",
    r"\hspace{0.25em}": " ",
}
# Any other formula is matched too, so that its closing $ cannot open an escape.
_ESCAPE = re.compile(
    "|".join([*map(re.escape, _ESCAPED_CHARACTERS), r"\\\$|\$[^$]{1,500}\$(?!\d|\\less\$|\\greater\$)"])
)


def unescape_markup(text: str) -> str:
    """Restore the characters of HTML that an export has escaped as LaTeX formulas."""
    return _ESCAPE.sub(lambda match: _ESCAPED_CHARACTERS.get(match[0], match[0]), text)


def decode_latex(text: str) -> str:
    """Decode accents and symbols, drop formatting commands and braces, and convert scripts to HTML tags."""
    text = _SCRIPT.sub(lambda match: f"<sub>{match[2]}</sub>" if match[1] else f"<sup>{match[2]}</sup>", text)
    return _TOKEN.sub(_decode_token, text)


def _decode_token(match: re.Match[str]) -> str:
    if match["formula"] or match["call"]:
        return match[0]
    command = match["symbol"] or match["ensured"] or match["accent"] or match["word"] or match["command"]
    return (_decode_command(command) or match[0]) if command else ""


@lru_cache(maxsize=2000)
def _decode_command(command: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    try:
        return _SYMBOLS.get(command) or str(LatexNodes2Text().latex_to_text(_TEXT_GREEK_PREFIX.sub(r"\\", command)))
    except Exception:  # a command that lacks its arguments can raise nearly any exception
        return ""
