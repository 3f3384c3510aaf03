"""Lists the disagreements between two annotations of one text, and builds the gold from an adjudicator's choices."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass

from brat_assist.adjudication.chain_differences import ChainComparison, ChainExcerpt, LinkDifference
from brat_assist.adjudication.matching import get_family, match_events, match_spans
from brat_assist.errors import AssistError
from brat_assist.standoff.document import (
    Annotation,
    Argument,
    DocumentAnnotations,
    Event,
    Relation,
    Span,
    get_anchor,
    get_references,
    get_sort_key,
)
from brat_assist.standoff.type_names import TypeNames
from brat_assist.standoff.validation import get_base_role

FIRST, SECOND, NEITHER = "first", "second", "neither"
SIDES = (FIRST, SECOND)


@dataclass(frozen=True)
class Disagreement:
    """One choice for the adjudicator: between the `first` and `second` annotations, or about a chain `link`."""

    first: tuple[Annotation, ...] = ()
    second: tuple[Annotation, ...] = ()
    link: LinkDifference | None = None

    @property
    def kind(self) -> str:
        return "link" if self.link else get_kind((self.first + self.second)[0])

    @property
    def anchor(self) -> Span:
        return min(map(get_anchor, self.link.disputed.members if self.link else self.first + self.second))

    @property
    def choices(self) -> tuple[str, ...]:
        options = [chain.members for chain in self.link.chains] if self.link else [self.first, self.second]
        return (*SIDES, NEITHER) if all(options) else SIDES

    def get_side(self, choice: str) -> tuple[Annotation, ...]:
        """Return the annotations that `choice` keeps."""
        return {FIRST: self.first, SECOND: self.second, NEITHER: ()}[choice]


class AnnotationComparison:
    """Lists the disagreements between two normalized annotations of `text`, and builds the gold from choices.

    A span that differs only in its boundaries or type is one disagreement, and annotations that refer to it follow
    the choice. Two different spans in `suggested_spans` are never matched as boundary variants of each other.
    """

    def __init__(
        self,
        text: str,
        first: DocumentAnnotations,
        second: DocumentAnnotations,
        type_names: TypeNames,
        suggested_spans: Collection[Span] = (),
    ) -> None:
        self.text = text
        groups = match_spans(first, second, type_names, suggested_spans)
        triggers = {event.trigger for event in first.events + second.events}
        pairs = [(firsts[0], seconds[0]) for firsts, seconds in groups if len(firsts) == len(seconds) == 1]
        # From here on, the first side's span represents both spans of a pair.
        self._canonical_spans: dict[Annotation, Span] = {
            second_span: first_span
            for first_span, second_span in pairs
            if (first_span in triggers) == (second_span in triggers)
        }
        second = match_events(first, second.map_spans(lambda span: self._canonical_spans.get(span, span)))
        self._sides = (frozenset(first), frozenset(second))
        self._chain_links = {link for side in (first, second) for link in filter(side.is_chain_link, side.relations)}
        # A chain's relation is kept only as the target of notes, and is never chosen itself.
        self._one_sided = (self._sides[0] ^ self._sides[1]) - self._chain_links
        self._dependents = defaultdict[Annotation | None, list[Annotation]](list)
        for annotation in sorted(self._one_sided, key=get_sort_key):
            self._dependents[_get_parent(annotation)].append(annotation)
        # For chains, spans of different families remain two: a mention that becomes an entity leaves its chain.
        self._cross_family_spans: dict[Annotation, Span] = {
            first_span: second_span
            for first_span, second_span in pairs
            if second_span in self._canonical_spans
            and get_family(first_span, type_names) != get_family(second_span, type_names)
        }
        self._chain_comparison = ChainComparison(
            first, second.map_spans(lambda span: self._cross_family_spans.get(span, span))
        )
        self._blocks = {
            Disagreement(link=self._chain_comparison.describe_block(block)): block
            for block in self._chain_comparison.disputed_blocks
        }
        rows = [*(Disagreement(*group) for group in groups), *self._find_other_differences(), *self._blocks]
        self.differences = sorted(rows, key=lambda row: (row.anchor.start, row.kind != "span", row.anchor, repr(row)))

    def get_dependents(self, annotation: Annotation) -> list[Annotation]:
        """Return the events, arguments, attributes and notes that are kept or dropped with a one-sided `annotation`."""
        children = self._dependents.get(annotation, []) if annotation in self._one_sided else []
        return [descendant for child in children for descendant in (child, *self.get_dependents(child))]

    def get_chain(self, annotation: Annotation) -> ChainExcerpt:
        """Return the other members of the chain in which a one-sided `annotation` stays if it is kept."""
        return self._chain_comparison.get_other_members(annotation)

    def build_gold(self, choices: Sequence[str]) -> DocumentAnnotations:
        """Build the gold from what both sides have, and the chosen side of each disagreement.

        An annotation that refers to a dropped one is dropped too. Raises `AssistError` if it was itself chosen.
        """
        rows = list(zip(self.differences, choices, strict=False))
        if len(choices) != len(self.differences) or any(choice not in row.choices for row, choice in rows):
            raise AssistError(f"Make a choice for each of the {len(self.differences)} differences.")
        chosen = {
            self._canonical_spans.get(annotation, annotation): annotation
            for row, choice in rows
            for annotation in row.get_side(choice)
        }
        retained = {
            *(self._sides[0] & self._sides[1]).difference(self._canonical_spans.values()),
            *chosen,
            *self._chain_links,
        }
        retained.update(dependent for annotation in chosen for dependent in self.get_dependents(annotation))

        chain_members = {
            chosen[annotation] if annotation in self._cross_family_spans else annotation for annotation in retained
        }
        side_by_block = {
            self._blocks[row]: SIDES.index(choice) if choice in SIDES else None for row, choice in rows if row.link
        }
        links = self._chain_comparison.resolve_links(side_by_block, chain_members)
        draft = DocumentAnnotations.from_annotations(
            retained,
            ((type, [self._canonical_spans.get(member, member) for member in members]) for type, members in links),
        )

        def is_supported(annotation: Annotation) -> bool:
            is_broken_link = annotation in self._chain_links and not draft.is_chain_link(annotation)
            return not is_broken_link and retained.issuperset(get_references(annotation))

        gold = draft.map_annotations(lambda annotation: annotation if is_supported(annotation) else None)
        remaining = set(gold)
        if orphan := min(chosen.keys() - remaining, key=get_sort_key, default=None):
            missing = next(target for target in get_references(orphan) if target not in remaining)
            raise AssistError(
                f"The {get_kind(orphan)} {orphan.type} needs the {get_kind(missing)} at "
                f"“{get_anchor(missing).extract_text(self.text)}”, which you did not keep."
            )
        return gold.map_annotations(
            lambda annotation: chosen.get(annotation, annotation) if isinstance(annotation, Span) else annotation
        ).normalize(self.text)

    def _find_other_differences(self) -> Iterator[Disagreement]:
        """Yield the disagreements about annotations other than spans and chains."""
        alternatives_by_key = defaultdict[Hashable, list[Annotation]](list)
        for annotation in sorted(self._one_sided, key=get_sort_key):
            if not isinstance(annotation, Span) and _get_parent(annotation) not in self._one_sided:
                alternatives_by_key[_get_alternatives_key(annotation)].append(annotation)
        for alternatives in alternatives_by_key.values():
            first, second = (tuple(filter(side.__contains__, alternatives)) for side in self._sides)
            yield Disagreement(first, second)


def get_kind(annotation: Annotation) -> str:
    return type(annotation).__name__.lower()


def _get_parent(annotation: Annotation) -> Annotation | None:
    """Return the annotation of which `annotation` is a part or a property."""
    return None if isinstance(annotation, Relation) else next(iter(get_references(annotation)), None)


def _get_alternatives_key(annotation: Annotation) -> Hashable:
    """Return a key that is equal for annotations that are alternatives to each other."""
    match annotation:
        case Span() | Event():
            return annotation
        case Relation():
            return frozenset(get_references(annotation))
        case Argument():
            return "argument", get_base_role(annotation.type), annotation.event
        case _:
            return get_kind(annotation), annotation.type, annotation.target
