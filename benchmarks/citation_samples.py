"""Print a sample from a table that `extract` wrote, for a reader to judge.

    python benchmarks/citation_samples.py TABLE.csv suggestions --count 150     # is each an exact citation?
    python benchmarks/citation_samples.py TABLE.csv joined                      # is each pair one work?
    python benchmarks/citation_samples.py TABLE.csv alike                       # which are one work, with two ids?

A pair is two distinct full citations. `alike` pairs share most of their words, whatever their ids.
"""

import csv
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import click

from brat_assist.citations.works.short_forms import Form, classify_form
from brat_assist.standoff.layers import CITATION

Row = dict[str, str]
MIN_SHARED_FRACTION = 0.6  # of the words of the shorter citation


@click.command(help=__doc__)
@click.argument("table", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("sample_kind", type=click.Choice(["suggestions", "joined", "alike"]))
@click.option("--count", default=100)
@click.option("--seed", default=0)
def main(table: Path, sample_kind: str, count: int, seed: int) -> None:
    with table.open(newline="", encoding="utf-8") as file:
        rows = list({(row["source"], row["start"]): row for row in csv.DictReader(file)}.values())
    rng = random.Random(seed)
    if sample_kind == "suggestions":
        lines = [f"{row['type'][0]} {format_in_context(row)}" for row in rows]
    else:
        full_citations = {
            row["text"]: row for row in rows if row["type"] == CITATION and classify_form(row["text"]) is Form.FULL
        }
        pairs = (sample_joined_pairs if sample_kind == "joined" else find_similar_pairs)(
            list(full_citations.values()), rng
        )
        lines = [
            f"{'=' if first['work_id'] == second['work_id'] else '≠'} {first['text']}\n   {second['text']}"
            for first, second in pairs
        ]
    for number, line in enumerate(rng.sample(lines, min(count, len(lines))), 1):
        click.echo(f"{number}. {line}")
    click.echo(f"Drawn from {len(lines)}.")


def format_in_context(row: Row) -> str:
    before, _, after = row["context"].partition(row["text"])
    return f"{before[-40:]}⟦{row['text']}⟧{after[:40]}"


def sample_joined_pairs(rows: Sequence[Row], rng: random.Random) -> Iterator[Sequence[Row]]:
    """Return one pair for each work, so that a frequently cited work does not fill the sample."""
    by_id = defaultdict(list)
    for row in rows:
        by_id[row["work_id"]].append(row)
    return (rng.sample(group, 2) for group in by_id.values() if len(group) > 1)


def find_similar_pairs(rows: Sequence[Row], rng: random.Random) -> Iterator[Sequence[Row]]:
    """Yield disjoint pairs that share words, and either two numbers or all their numbers."""
    words = [frozenset(re.findall(r"[^\W\d]{3}(?<!\w{4})|\d+", row["text"].lower())) for row in rows]
    numbers = [frozenset(filter(str.isdigit, word_set)) for word_set in words]
    pairs = [
        (first, second)
        for first, second in combinations(range(len(rows)), 2)
        if (len(numbers[first] & numbers[second]) > 1 or numbers[first] == numbers[second])
        and len(words[first] & words[second]) >= MIN_SHARED_FRACTION * min(len(words[first]), len(words[second]))
    ]
    rng.shuffle(pairs)
    used: set[int] = set()
    for pair in pairs:
        if used.isdisjoint(pair):
            used.update(pair)
            yield [rows[index] for index in pair]


if __name__ == "__main__":
    main()
