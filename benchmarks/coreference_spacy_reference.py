"""Store the output of spaCy's en_core_web_sm 3.8.0 on some sentences, as the reference for testing our port.

    python benchmarks/coreference_spacy_reference.py MODEL_DIR tests/nlp/spacy_reference.jsonl

spaCy is given our tokens, as one sentence: the port covers its tagger and parser, and not its tokeniser.
"""

import json
import sys
from pathlib import Path

import spacy
from spacy.tokens import Doc

from brat_assist.nlp.sentences import split_sentences

TEXT = """
We propose a method that sorts wet sand by its color, and we test it on three beaches.
The valve, which the spring holds shut, opens when the pressure in the chamber exceeds 2.5 bar.
Although earlier parsers were slow, they made fewer errors than ours does on long sentences.
A pump comprising a housing, a rotor mounted in said housing, and a seal between the rotor and the housing.
These results suggest that IL-2 is not required for the growth of T cells in vitro.
Why did the committee decide to close the bridge?
The cells were washed twice, fixed with methanol and stained for 30 minutes.
It is hard to say whether the model's errors come from the data or from the features.
Support vector machines (SVMs) have been applied to many tasks, e.g. tagging and chunking.
She gave her brother the keys, but he didn't return them until Monday.
There are 1,024 nodes in the network, each of which stores a copy of the index.
Heat the mixture slowly and stir it until the crystals dissolve.
The more samples we draw, the narrower the interval becomes.
Okafor and Lind, two chemists from Bergen, called the compound "kelpine" in 1994.
Our algorithm runs in linear time; however, its memory grows with the square of the input.
The naïve estimator is biased because neighboring measurements are correlated.
To reduce noise, the signal is passed through a low-pass filter before being sampled.
Neither the first nor the second electrode touches the substrate on which the film was grown.
The sensor’s output rose by 40% after the lid had been taken off.
If the user presses the button, the controller sends a message to the server, which logs it.
We sort wet sand by its colour.
What did the committee decide to do about the bridge?
"""


def main(model: Path, output_path: Path) -> None:
    nlp = spacy.load(model, enable=["tok2vec", "tagger", "parser"])
    lines = []
    for text in TEXT.strip().splitlines():
        (sentence,) = split_sentences(text)
        words, spaces = (
            [token.text for token in sentence.tokens],
            [token.has_space_after for token in sentence.tokens],
        )
        parsed = nlp(Doc(nlp.vocab, words, spaces, sent_starts=[True] + [False] * (len(words) - 1)))
        record = {
            "text": text,
            "tags": [token.tag_ for token in parsed],
            "heads": [token.head.i for token in parsed],
            "relations": [token.dep_ for token in parsed],
            "first_dimension": [round(float(value), 3) for value in parsed.tensor[:, 0]],
        }
        lines.append(json.dumps(record, ensure_ascii=False) + "\n")
    output_path.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
