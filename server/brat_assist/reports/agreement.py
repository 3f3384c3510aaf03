"""Inter-annotator agreement: F1 on spans and other annotations, kappa on tokens, and coreference scores on chains."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import astuple
from itertools import combinations, filterfalse
from pathlib import Path
from typing import Any

from brat_assist.adjudication.compared_copies import ComparedCopies
from brat_assist.adjudication.matching import group_arguments
from brat_assist.errors import AssistError
from brat_assist.nlp.tokens import tokenize_text
from brat_assist.overlaps import OverlapIndex
from brat_assist.scoring.chains import ChainScores
from brat_assist.scoring.documents import score_types
from brat_assist.scoring.precision_recall import Score
from brat_assist.scoring.token_agreement import compute_cohens_kappa, compute_krippendorffs_alpha
from brat_assist.standoff.document import Annotation, DocumentAnnotations, Event, Relation, Span, get_references
from brat_assist.standoff.gold import DocumentFiles, read_gold
from brat_assist.standoff.schema import AnnotationSchema

_SPANS, _OTHER_ANNOTATIONS, _TOKENS = "spans", "others", "tokens"
# The groups of F1 scores, each by type. `others` is by kind of annotation.
_F1_GROUPS = (_SPANS, "overlapping_spans", "relations", "arguments", "attributes", _OTHER_ANNOTATIONS)
MEASURE_NAMES = ("F1", "Overlap F1", "Token kappa", "MUC F1", "CoNLL F1")


def count_agreement(compared: ComparedCopies) -> Counter[tuple[Any, ...]]:
    """Count the matches between two annotations, keyed by type, metric and index of the `Score` field.

    The counts add up over documents, and `compute_agreement_scores` scores their sum.
    """
    first, second = compared.first.internal_annotations, compared.second.internal_annotations
    span_types = {span.type for span in first.spans + second.spans}
    type_scores = score_types(first, second, span_types, {chain.type for chain in first.chains + second.chains})
    scores = {(type, _SPANS): counts.score for type, counts in type_scores.spans.items()}
    scores |= {
        (type, metric): score for type, chains in type_scores.chains.items() for metric, score in vars(chains).items()
    }
    first_groups = _group_for_matching(first, compared.first.settings.schema)
    second_groups = _group_for_matching(second, compared.second.settings.schema)
    for key in first_groups.keys() | second_groups.keys():
        match_count = (first_groups[key] & second_groups[key]).total()
        scores[key] = Score(match_count, second_groups[key].total(), match_count, first_groups[key].total())
    tokens = tokenize_text(compared.first.text)
    for type in span_types:
        first_spans, second_spans = first.get_spans(type), second.get_spans(type)
        match_count = _count_overlapping_pairs(first_spans, second_spans)
        scores[type, "overlapping_spans"] = Score(match_count, len(second_spans), match_count, len(first_spans))
        first_tokens, second_tokens = tokens.get_indexes(first_spans), tokens.get_indexes(second_spans)
        shared_count = len(first_tokens & second_tokens)
        scores[type, _TOKENS] = Score(shared_count, len(second_tokens), shared_count, len(first_tokens))
    agreement_counts: Counter[tuple[Any, ...]] = Counter({("documents",): 1, (_TOKENS,): len(tokens)})
    agreement_counts.update(
        {(*key, index): value for key, score in scores.items() for index, value in enumerate(astuple(score))}
    )
    return agreement_counts


def _group_for_matching(
    annotations: DocumentAnnotations, schema: AnnotationSchema
) -> defaultdict[tuple[str, str], Counter[Hashable]]:
    """Count the annotations by type and score group, under keys that are equal only for matching annotations.

    An event must match in its trigger and all its arguments. As a target, it is identified by its trigger.
    """
    symmetric_types = {type.name for type in schema.relation_types if type.is_symmetric}

    def get_match_key(target: Annotation | int) -> Hashable:
        if not isinstance(target, Relation):
            return target.trigger if isinstance(target, Event) else target
        endpoints = map(get_match_key, get_references(target))
        return target.type, frozenset(endpoints) if target.type in symmetric_types else tuple(endpoints)

    groups = defaultdict[tuple[str, str], Counter[Hashable]](Counter)
    for event, arguments in group_arguments(annotations).items():
        groups["events", _OTHER_ANNOTATIONS][event.trigger, frozenset(arguments)] += 1
        for role, target in arguments:
            groups[role, "arguments"][event.trigger, target] += 1
    for relation in filterfalse(annotations.is_chain_link, annotations.relations):
        for key in ((relation.type, "relations"), ("relations", _OTHER_ANNOTATIONS)):
            groups[key][get_match_key(relation)] += 1
    for attribute in annotations.attributes:
        for key in ((attribute.type, "attributes"), ("attributes", _OTHER_ANNOTATIONS)):
            groups[key][attribute.type, attribute.value, get_match_key(attribute.target)] += 1
    for normalization in annotations.normalizations:
        groups["normalizations", _OTHER_ANNOTATIONS][normalization.reference, get_match_key(normalization.target)] += 1
    for note in annotations.notes:
        groups["notes", _OTHER_ANNOTATIONS][note.type, note.text, get_match_key(note.target)] += 1
    return groups


def _count_overlapping_pairs(first_spans: Sequence[Span], second_spans: Sequence[Span]) -> int:
    """Return the size of the largest one-to-one matching in which the spans of each pair overlap."""
    # Taking the spans by their end, and pairing each with the unmatched one that ends first, is optimal for intervals.
    sides, matched = (first_spans, second_spans), set[tuple[int, Span]]()
    indexes = [OverlapIndex(side) for side in sides]
    by_end = sorted((span.end, side, span) for side in (0, 1) for span in sides[side])
    for _, side, span in by_end:
        unmatched = [
            other
            for other in indexes[1 - side].find_overlapping(span.start, span.end)
            if (1 - side, other) not in matched
        ]
        if unmatched and (side, span) not in matched:
            matched |= {(side, span), (1 - side, min(unmatched, key=lambda other: other.end))}
    return len(matched) // 2


def compute_agreement_scores(counts: Mapping[tuple[Any, ...], float]) -> dict[str, Any]:
    """Return the scores by group and type, from the sum of `count_agreement` over documents."""

    def get_score(type: str, metric: str) -> Score:
        return Score(*(counts.get((type, metric, index), 0) for index in range(4)))

    score_keys = sorted({key[:2] for key in counts if len(key) == 3})
    chains = {
        type: ChainScores(*(get_score(type, name) for name in vars(ChainScores())))
        for type, metric in score_keys
        if metric not in (*_F1_GROUPS, _TOKENS)
    }
    return {
        "documents": round(counts.get(("documents",), 0)),
        **{
            group: {type: get_score(type, group).f1 for type, metric in score_keys if metric == group}
            for group in _F1_GROUPS
        },
        "kappa": {
            type: compute_cohens_kappa(get_score(type, metric), counts[_TOKENS,])
            for type, metric in score_keys
            if metric == _TOKENS
        },
        "chains": {
            type: {metric: score.f1 for metric, score in vars(chain_scores).items()} | {"conll": chain_scores.conll}
            for type, chain_scores in chains.items()
        },
    }


def compute_overall_scores(documents: Iterable[ComparedCopies]) -> dict[str, Any]:
    return compute_agreement_scores(sum(map(count_agreement, documents), Counter[tuple[Any, ...]]()))


def list_f1_scores(scores: Mapping[str, Any]) -> list[tuple[str, float]]:
    """Return the name and F1 of each group of annotations in `scores` other than spans and chains."""
    by_type = (
        (f"{type} ({kind})", f1)
        for kind in ("relation", "argument", "attribute")
        for type, f1 in scores[f"{kind}s"].items()
    )
    return [*scores[_OTHER_ANNOTATIONS].items(), *by_type]


def list_score_rows(scores: Mapping[str, Any]) -> list[tuple[str, dict[str, float | None]]]:
    """Return each type or annotation group in `scores`, with its values by the names in `MEASURE_NAMES`."""
    rows: list[tuple[str, dict[str, float | None]]] = []
    for type, f1 in scores[_SPANS].items():
        overlap_f1, kappa = scores["overlapping_spans"][type], scores["kappa"].get(type)
        rows.append((type, {"F1": f1, "Overlap F1": overlap_f1, "Token kappa": kappa}))
    rows += [(name, {"F1": f1}) for name, f1 in list_f1_scores(scores)]
    rows += [(type, {"MUC F1": chain["muc"], "CoNLL F1": chain["conll"]}) for type, chain in scores["chains"].items()]
    return rows


def count_token_votes(copies: Sequence[DocumentFiles]) -> Counter[tuple[Any, ...]]:
    """Count the tokens of a text by span type, by how many of `copies` mark them, and by the number of `copies`.

    The type "" counts all tokens. The counts add up over documents, and `compute_alphas` scores their sum.
    """
    tokens, votes = tokenize_text(copies[0].text), Counter[tuple[str, int]]()
    for annotations in (copy.internal_annotations for copy in copies):
        for type in {span.type for span in annotations.spans}:
            votes.update((type, index) for index in tokens.get_indexes(annotations.get_spans(type)))
    counts = Counter[tuple[Any, ...]]((type, count, len(copies)) for (type, _), count in votes.items())
    counts["", 0, len(copies)] = len(tokens)
    return counts


def compute_alphas(votes: Mapping[tuple[Any, ...], float]) -> dict[str, float | None]:
    """Return Krippendorff's alpha for each span type, from the sum of `count_token_votes` over documents."""
    totals = {(0, copy_count): count for (type, _, copy_count), count in votes.items() if not type}
    by_type = defaultdict[str, dict[tuple[int, int], float]](totals.copy)
    for (type, vote_count, copy_count), count in sorted(votes.items()):
        if type:
            by_type[type][vote_count, copy_count - vote_count] = count
            by_type[type][0, copy_count] -= count
    return {type: compute_krippendorffs_alpha(counts) for type, counts in by_type.items()}


def read_copies(directories: Sequence[Path]) -> tuple[dict[str, dict[int, DocumentFiles]], list[str]]:
    """Read the documents that are finished in at least two of `directories`.

    Returns their copies by document name and index of the directory, and why any other file was skipped.
    """
    copies_by_name, skipped = defaultdict[str, dict[int, DocumentFiles]](dict), list[str]()
    for index, gold in enumerate(map(read_gold, directories)):
        skipped += map(str, gold.file_errors)
        for record in gold.records:
            copies_by_name[record.document.name][index] = record.files
    shared = {}
    for name, copies in copies_by_name.items():
        if len({copy.text for copy in copies.values()}) > 1:
            skipped.append(f"{name}: its copies do not have the same text")
        elif len(copies) > 1:
            shared[name] = copies
    if not shared:
        raise AssistError(f"{' and '.join(map(str, directories))} have no finished text in common.")
    return shared, skipped


def score_pairs(documents: Collection[Mapping[int, DocumentFiles]], annotators: Sequence[str]) -> list[dict[str, Any]]:
    """Score each pair of `annotators` who share a document. Each of `documents` has its copies by annotator index."""
    pairs = []
    for first, second in combinations(range(len(annotators)), 2):
        shared = [copies for copies in documents if first in copies and second in copies]
        if shared:
            scores = compute_overall_scores(ComparedCopies(copies[first], copies[second]) for copies in shared)
            pairs.append({"annotators": [annotators[first], annotators[second]], **scores})
    return pairs


def score_alphas(documents: Iterable[Mapping[int, DocumentFiles]]) -> dict[str, float | None]:
    """Return Krippendorff's alpha for each span type, over all copies of `documents`."""
    votes = Counter[tuple[Any, ...]]()
    for copies in documents:
        votes.update(count_token_votes(list(copies.values())))
    return compute_alphas(votes)


def compare_folders(first: Path, second: Path) -> tuple[dict[str, ComparedCopies], list[str]]:
    """Return the documents that are finished in both directories, by name, and why any other file was skipped."""
    shared, skipped = read_copies([first, second])
    return {name: ComparedCopies(copies[0], copies[1]) for name, copies in shared.items()}, skipped
