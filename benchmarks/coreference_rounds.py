"""Score one round on a team's finished abstracts, against the pretrained model and `train` on the same abstracts.

    python benchmarks/coreference_rounds.py CORPUS PRETRAINED_DIR [--sizes 10,30,60] [--turns 4] [--train]

In each turn a round trains on a different slice of the shuffled gold. The model in use afterwards is scored on the
rest, or on `--unseen`, and the counts of all turns are pooled. The pretrained model must not have been trained on
CORPUS: `train_coreference_model.py` trains one, and accepts a corpus in the same two formats.
"""

import random
import resource
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean

import click

from annotator import open_annotator
from brat_assist.cli.console import print_message, print_table
from brat_assist.cli.options import EXISTING_DIRECTORY
from brat_assist.pipeline.models import Models, train
from brat_assist.scoring.chains import ChainScores, score_chains
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.suggestions import Confidence
from train_coreference_model import read_corpus


@dataclass
class ScoreTotals:
    chains: ChainScores = field(default_factory=ChainScores)
    high: list[bool] = field(default_factory=list)  # whether each High mention is correct

    def add_documents(self, directory: Path, documents: Sequence[GoldDocument]) -> None:
        models = Models(directory)
        for document in documents:
            suggestions = models.suggest(document.text, document.layers)
            self.chains += score_chains(document.annotations.chains, suggestions.chains)
            self.high += [
                mention.span in document.annotations.spans
                for mention in suggestions.spans
                if mention.confidence is Confidence.HIGH
            ]


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.argument("pretrained", type=EXISTING_DIRECTORY)
@click.option("--unseen", type=EXISTING_DIRECTORY, help="Score on this gold.")
@click.option("--sizes", default="10,30,60")
@click.option("--turns", default=4)
@click.option("--train", "from_scratch", is_flag=True, help="Also score `train` on the same abstracts.")
def main(corpus: Path, pretrained: Path, unseen: Path | None, sizes: str, turns: int, from_scratch: bool) -> None:
    gold = read_corpus(corpus)
    random.Random(0).shuffle(gold)
    rows = []
    for size in map(int, sizes.split(",")):
        before, after, scratch_totals, results, seconds = ScoreTotals(), ScoreTotals(), ScoreTotals(), [], []
        for first in (turn * len(gold) // turns for turn in range(turns)):
            order = gold[first:] + gold[:first]
            training, rest = order[:size], read_corpus(unseen) if unseen else order[size:]
            with open_annotator(training, pretrained) as annotator, tempfile.TemporaryDirectory() as directory:
                annotator.finish_documents(training)
                started = time.process_time()
                results.append(annotator.run_round().round.results["coreference"])
                seconds.append(time.process_time() - started)
                print_message(
                    f"{size} abstracts, {seconds[-1]:.0f} s, {results[-1].summary}: {results[-1].strategy_scores}"
                )
                before.add_documents(pretrained, rest)
                after.add_documents(annotator.get_current_models(), rest)
                if from_scratch:
                    scratch_totals.add_documents(train(training, Path(directory))[0].parent, rest)
        scores = [totals.chains.conll for totals in (before, after, scratch_totals)]
        high = [mean(totals.high) if totals.high else None for totals in (before, after)]
        rows.append(
            [size, *scores, mean(result.candidate_score.value for result in results), *high, round(max(seconds))]
        )
    columns = ["Pretrained", "Round", "`train`", "Reported", "High before", "High after", "Max CPU s"]
    print_table("CoNLL F1, and the precision of High suggestions", ["Abstracts", *columns], rows)
    print_message(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000} MB")


if __name__ == "__main__":
    main()
