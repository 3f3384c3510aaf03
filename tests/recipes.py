"""Synthetic laboratory procedures, annotated with custom types. The type Operation is an event."""

import random
import re

from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import Layer
from harness import write_file

TYPES = {"M": "Material", "Q": "Quantity", "E": "Equipment", "O": "Operation", "U": "Unit"}
CONF = """[entities]
Material
Quantity
Equipment
[relations]
Holds\tArg1:Equipment, Arg2:Material
[events]
Operation\tTheme*:Material
Done
[attributes]
Confidence\tArg:<ANY>, Value:High|Medium|Low
"""
_CHOICES = {
    "material": ["zinc acetate", "ethanol", "sodium chloride", "acetone", "copper sulfate", "urea", "citric acid"],
    "tool": ["flask", "beaker", "tube furnace", "steel autoclave", "crucible"],
    "verb": ["heated", "stirred", "dried", "washed", "cooled", "mixed"],
    "unit": ["g", "mL", "mg"],
}
ENGLISH = [
    "The [{material}]M was [{verb}]O in a [{tool}]E.",
    "About [{number} {unit}]Q of [{material}]M was then [{verb}]O.",
    "We [{verb}]O the [{material}]M and left it in the [{tool}]E overnight.",
    "A further [{number} {unit}]Q of [{material}]M made no difference to the colour.",
]
NESTED = [template.replace("{unit}", "[{unit}]U") for template in ENGLISH]
GERMAN = [
    "Danach wurden [{number} {unit}]Q von dem [{material}]M langsam und sehr vorsichtig zugegeben.",
    "Die Mischung mit [{material}]M blieb über Nacht in einem [{tool}]E stehen und wurde nicht gerührt.",
]


def parse_recipe(marked):
    """Return the text and the spans of `marked`, in which `[words]M` is a span of the type `TYPES["M"]`."""
    text, open_starts, spans = "", [], []
    for piece in re.split(r"(\[|\][A-Z])", marked):
        if piece == "[":
            open_starts.append(len(text))
        elif piece.startswith("]"):
            spans.append(Span(open_starts.pop(), len(text), TYPES[piece[1]]))
        else:
            text += piece
    return text, sorted(spans)


def make_recipe(number, templates=ENGLISH):
    rng = random.Random(number)

    def fill_template(template):
        words = {name: rng.choice(choices) for name, choices in _CHOICES.items()}
        return template.format(number=rng.randint(2, 900), **words)

    return parse_recipe(" ".join(map(fill_template, rng.sample(templates * 2, 2 * len(templates)))) + "\n")


def make_recipe_gold(number, templates=ENGLISH, without=()):
    text, spans = make_recipe(number, templates)
    spans = tuple(span for span in spans if span.type not in without)
    types = frozenset(span.type for span in spans)
    return GoldDocument(str(number), text, DocumentAnnotations(spans), frozenset({Layer.ENTITIES}), types)


def format_ann(text, spans, *, done=False):
    if done:
        spans = [*spans, Span(0, text.index(" "), "Done")]
    span_lines, event_lines = [], []
    for number, span in enumerate(spans, 1):
        span_lines.append(f"T{number}\t{span.type} {span.start} {span.end}\t{text[span.start : span.end]}\n")
        if span.type in ("Operation", "Done"):
            event_lines.append(f"E{number}\t{span.type}:T{number}\n")
    return "".join(span_lines + event_lines)


def write_recipe(path, number, *, done=True, without=()):
    text, spans = make_recipe(number)
    spans = [span for span in spans if span.type not in without]
    write_file(path.with_suffix(".ann"), format_ann(text, spans, done=done))
    return write_file(path, text)
