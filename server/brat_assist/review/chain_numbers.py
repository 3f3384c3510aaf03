"""Chain numbers that are stable across edits, reloads and restarts."""

from collections import Counter
from collections.abc import Mapping

from brat_assist.review.editable import EditableDocument

ChainNumbers = dict[str, int]  # by the id of each span in a chain


def number_chains(annotations: EditableDocument, previous_numbers: Mapping[str, int]) -> ChainNumbers:
    """Assign a number to each chain, preserving `previous_numbers` where possible.

    A number goes to the chain with most of its former members. The other chains get the lowest unused numbers.
    """
    chains = annotations.chains
    votes = Counter(
        (previous_numbers[span.id], index)
        for index, chain in enumerate(chains)
        for span in chain
        if span.id in previous_numbers
    )
    number_by_index: dict[int, int] = {}
    used_numbers = set()
    for number, index in sorted(votes, key=lambda pair: (-votes[pair], pair)):
        if index not in number_by_index and number not in used_numbers:
            number_by_index[index] = number
            used_numbers.add(number)
    unused_numbers = (number for number in range(1, len(chains) + 1) if number not in used_numbers)
    numbers = [number_by_index.get(index) or next(unused_numbers) for index in range(len(chains))]
    return {span.id: number for chain, number in zip(chains, numbers, strict=True) for span in chain}


def diff_chain_numbers(old: ChainNumbers, new: ChainNumbers) -> tuple[ChainNumbers, ChainNumbers]:
    """Return the entries that only `old` has, and those that only `new` has."""
    return dict(old.items() - new.items()), dict(new.items() - old.items())


def restore_chain_numbers(
    annotations: EditableDocument,
    current_numbers: ChainNumbers,
    removed_numbers: ChainNumbers,
    restored_numbers: ChainNumbers,
) -> ChainNumbers:
    """Number the chains after an undo or redo, with those `restored_numbers` that no other chain has taken since."""
    unchanged = {
        id: number for id, number in current_numbers.items() if id not in removed_numbers and id not in restored_numbers
    }
    used_numbers = set(unchanged.values())
    restored = {id: number for id, number in restored_numbers.items() if number not in used_numbers}
    return number_chains(annotations, unchanged | restored)
