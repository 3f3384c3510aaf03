"""The disagreements between two annotators' chains, and the chains that follow from an adjudicator's choices."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cache
from itertools import islice

from brat_assist.standoff.document import Annotation, DocumentAnnotations, Node, get_sort_key

_MAX_EXCERPT_MEMBERS = 8  # limits the page size, since a long chain appears in many disagreements

type _ChainKey = tuple[str, frozenset[Node]]


@dataclass(frozen=True)
class ChainExcerpt:
    """The first members of a chain, and how many more it has."""

    members: tuple[Node, ...] = ()
    omitted_count: int = 0


@dataclass(frozen=True)
class LinkDifference:
    """Members that the two sides put in different chains, and the other members of those two chains."""

    type: str
    disputed: ChainExcerpt
    chains: tuple[ChainExcerpt, ChainExcerpt]


@dataclass(frozen=True, eq=False)
class MemberBlock:
    """Members that share a chain on both sides. The mappings have a key, 0 or 1, for each side that has them."""

    members: frozenset[Node]
    chains: dict[int, _ChainKey]  # the chain that contains `members`, by side
    destinations: dict[int, _ChainKey]  # the gold chain that each side assigns `members` to

    @property
    def is_disputed(self) -> bool:
        return len(set(self.destinations.values())) == 2


class ChainComparison:
    """Compares the chains of two annotators (the sides), and links members according to an adjudicator's choices."""

    def __init__(self, *sides: DocumentAnnotations) -> None:
        self._nodes = [frozenset[Node]((*side.spans, *side.events)) for side in sides]
        chains = [[(chain.type, frozenset(chain.members)) for chain in side.chains] for side in sides]
        self._chain_by_member = [
            {(chain[0], member): chain for chain in side for member in chain[1]} for side in chains
        ]
        self._chain_members: dict[Annotation, frozenset[Node]] = {
            member: members for side in chains for _, members in side for member in members
        }
        self._sort_members = cache(lambda members: sorted(members, key=get_sort_key))
        self._blocks = self._find_blocks()
        self.disputed_blocks = [block for block in self._blocks if block.is_disputed]

    def describe_block(self, block: MemberBlock) -> LinkDifference:
        first, second = (self._make_excerpt(block.chains[side][1], block.members) for side in (0, 1))
        return LinkDifference(block.chains[0][0], self._make_excerpt(block.members), (first, second))

    def get_other_members(self, annotation: Annotation) -> ChainExcerpt:
        """Return the rest of the chain of an `annotation` that only one side has."""
        is_one_sided = sum(annotation in nodes for nodes in self._nodes) == 1
        members = self._chain_members.get(annotation) if is_one_sided else None
        return self._make_excerpt(members, {annotation}) if members else ChainExcerpt()

    def resolve_links(
        self, choices: Mapping[MemberBlock, int | None], selected: Set[Annotation]
    ) -> Iterator[tuple[str, list[Node]]]:
        """Yield the links among `selected`, given the chosen side, or None for neither, of each disputed block.

        Members are linked only where one side has them in one chain.
        """
        links = defaultdict[tuple[str, object], list[Node]](list)
        for block in self._blocks:
            choice = choices[block] if block.is_disputed else next(iter(block.destinations))
            for side, chain in block.chains.items():
                if choice is None or block.destinations[side] == block.destinations[choice]:
                    key = block if choice is None else (side, chain)
                    links[chain[0], key] += filter(selected.__contains__, block.members)
        return ((type, members) for (type, _), members in links.items())

    def _make_excerpt(self, members: frozenset[Node], excluded: Collection[Annotation] = ()) -> ChainExcerpt:
        remaining = (member for member in self._sort_members(members) if member not in excluded)
        listed = tuple(islice(remaining, _MAX_EXCERPT_MEMBERS))
        return ChainExcerpt(listed, len(members) - len(excluded) - len(listed))

    def _find_blocks(self) -> list[MemberBlock]:
        """Partition the members into blocks, and pair the two sides' chains greedily.

        The two chains that share the most members become one gold chain. A block in two unpaired chains is disputed.
        """
        blocks = defaultdict[tuple[tuple[int, _ChainKey], ...], set[Node]](set)
        for type, member in self._chain_by_member[0].keys() | self._chain_by_member[1].keys():
            singleton = (type, frozenset([member]))
            chains = tuple(
                (side, self._chain_by_member[side].get((type, member), singleton))
                for side in (0, 1)
                if member in self._nodes[side]
            )
            blocks[chains].add(member)
        counterparts: dict[_ChainKey, _ChainKey] = {}  # from the second side's chain to the first's
        paired = set()
        largest_first = sorted(
            blocks, key=lambda key: (-len(blocks[key]), min(map(get_sort_key, blocks[key])), key[0][1][0])
        )
        for (_, first_chain), (_, second_chain) in (key for key in largest_first if len(key) == 2):
            if first_chain not in paired and second_chain not in counterparts:
                counterparts[second_chain] = first_chain
                paired.add(first_chain)
        return [
            MemberBlock(
                frozenset(members),
                dict(key),
                {side: counterparts.get(chain, chain) if side else chain for side, chain in key},
            )
            for key, members in blocks.items()
        ]
