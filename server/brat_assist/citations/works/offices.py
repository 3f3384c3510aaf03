"""The patent offices, by the codes and names that citations give them."""

import re

_NAMES = {
    "US": "united states|american|amerikanisch",
    "EP": "europe|europä|europé",
    "WO": "international|patent cooperation|wipo|world",
    "JP": "japan|japon|jpn|kokai|kokoku|tokkyo|特開|特表|特公|特願|特許",
    "DE": "german|deutsch|allemand|offenlegungsschrift|auslegeschrift|gebrauchsmuster",
    "GB": "british|britain|britisch|britannique|united kingdom",
    "FR": "french|france|français|französisch",
    "CN": "chinese|china",
    "KR": "korea",
    "TW": "taiwan",
    "CA": "canad",
    "AU": "australia|aust\\.",
    "AT": "austria|österreich",
    "BE": "belgi",
    "CH": "swiss|switzerland|schweiz|suisse",
    "NL": "dutch|netherlands",
    "SE": "swed",
    "DK": "danish|denmark",
    "FI": "finnish|finland",
    "NO": "norw",
    "IT": "ital",
    "ES": "spanish|spain",
    "RU": "russia",
    "SU": "soviet|ussr",
    "IN": "india",
    "IL": "israel",
    "BR": "brazil",
    "ZA": "south africa",
    "NZ": "new zealand",
    "HU": "hungar",
    "PL": "polish|poland",
}
_OTHER_CODES = ("DD", "CS", "CZ", "MX", "PT", "IE", "SG", "EA", "UA", "TR", "LU", "RO", "GR", "HK")
_SPELLINGS = {
    "US": r"U[.,]? ?S(?:\.?A|SN|P(?!P))?(?!\. ?C\b)",
    "EP": r"E\.?P(?:O\b)?|Eur\.",
    "WO": r"W[O0]|PCT",
    "DE": r"DE|D(?=[AO]S\b)",
    "GB": r"GB|U\.? ?K",
    # These are words too, as in "PATENT NO. 5,123,456", so only a code with its number counts.
    **{code: rf"{code}(?<!PATENT NO)(?<!PAT\. NO)(?=[- ]?(?:[AB][- ])?\d)" for code in ("NO", "IN", "IT")},
}


def _build_pattern(code: str) -> str:
    name_pattern = f"|(?i:{_NAMES[code]})" if code in _NAMES else ""
    return rf"(?P<{code}>(?:{_SPELLINGS.get(code, code)})(?=[^A-Za-z]|[A-Z]{{1,2}}[^A-Za-z]|$){name_pattern})"


# The name of the group that matches is the office's code.
OFFICE = re.compile(rf"(?<![A-Za-z])(?:{'|'.join(map(_build_pattern, (*_NAMES, *_OTHER_CODES)))})")
