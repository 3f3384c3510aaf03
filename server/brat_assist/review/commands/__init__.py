"""The review commands. Each modifies an `Edit` and returns a summary for the annotator."""

from collections.abc import Callable

from brat_assist.review.commands import chains, finishing, marking, repeats, spans
from brat_assist.review.commands.arguments import CommandArguments
from brat_assist.review.edit import Edit

COMMANDS: dict[str, Callable[[Edit, CommandArguments], str]] = {
    "accept": spans.accept_span,
    "reject": spans.reject_span,
    "retype": spans.retype_span,
    "next-best": spans.cycle_boundaries,
    "next-type": spans.cycle_type,
    "grow-left": spans.extend_start,
    "grow-right": spans.extend_end,
    "shrink-left": spans.trim_start,
    "shrink-right": spans.trim_end,
    "mark": marking.mark_selection,
    "take-edges": marking.apply_selection_boundaries,
    "join": marking.join_spans,
    "take-out": chains.remove_from_chain,
    "split": chains.split_chain,
    "move": chains.move_to_chain,
    "merge": chains.merge_chains,
    "reject-chain": chains.reject_chain,
    "accept-all": repeats.accept_matching_suggestions,
    "reject-all": repeats.reject_matching_suggestions,
    "accept-high": repeats.accept_high_confidence,
    "reject-low": repeats.reject_low_confidence,
    "repeat": repeats.repeat_edit,
    "finish": finishing.finish_document,
    "reopen": finishing.reopen_document,
}
