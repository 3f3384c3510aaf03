"""Times importing and extracting a weekly file, and checks that the words of every sample are imported.

    PYTHONPATH=server:tests python benchmarks/archives.py RAW_DIR [MEGABYTES]

RAW_DIR holds USPTO, EPO and PubMed XML. The weekly file is made from its uspto-weekly-*.xml.
"""

import difflib
import gzip
import html
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from brat_assist.formats.readers.fields import ReadOptions
from brat_assist.formats.reading import read_file
from brat_assist.formats.records import SourceRecord
from harness import PROGRAM

INLINE = r"</?(?:b|i|u|o|sub|sup|smallcaps|figref|claim-ref)\b[^>]*>|<!--.*?-->|<\?.*?\?>"
SECTIONS = {"abstract": "abstract|AbstractText", "claims": "claims", "description": "description"}


def count_imported_words(path):
    """Return how many words of `path` are imported in order, and the total.

    The expected words come from regular expressions alone, so that they share no code with the importer.
    """
    xml = path.read_text(encoding="utf-8")
    records = [item for item in read_file(path, ReadOptions()) if isinstance(item, SourceRecord)]
    matched_count = word_count = 0
    for kind, tags in SECTIONS.items():
        markup = " ".join(match[2] for match in re.finditer(rf"<({tags})(?: [^>]*)?>(.*?)</\1>", xml, re.S))
        plain_text = html.unescape(re.sub(r"</?[a-z][^<>]*>", " ", re.sub(INLINE, "", markup, flags=re.S)))
        expected = re.findall(r"\w+", plain_text)
        imported = re.findall(
            r"\w+", " ".join(section.text for record in records for section in record.sections if section.kind == kind)
        )
        matched_count, word_count = (
            matched_count + count_ordered_matches(expected, imported),
            word_count + len(expected),
        )
    return matched_count, word_count


def count_ordered_matches(expected, imported, window_length=2000):
    """Count the words of `expected` that `imported` has in order, aligning `window_length` words at a time."""
    matched_count = expected_index = imported_index = 0
    while expected_index < len(expected):
        matcher = difflib.SequenceMatcher(
            None,
            expected[expected_index : expected_index + window_length],
            imported[imported_index : imported_index + window_length + 200],
            False,
        )
        blocks = matcher.get_matching_blocks()[:-1]
        matched_count += sum(block.size for block in blocks)
        expected_index, imported_index = (
            expected_index + window_length,
            imported_index + (blocks[-1].b + blocks[-1].size if blocks else 0),
        )
    return matched_count


def write_weekly_file(sample, path, megabytes):
    """Write copies of `sample` with distinct numbers and texts, to avoid deduplication. Return the megabytes."""
    xml = sample.read_text(encoding="utf-8")
    with path.open("w", encoding="utf-8") as file:
        copy_number = 0
        while file.tell() < megabytes * 10**6:
            copy_number += 1
            file.write(
                xml.replace("<doc-number>", f"<doc-number>{copy_number}").replace(
                    "</description>", f"<p>{copy_number}</p></description>"
                )
            )
    return path.stat().st_size / 10**6


def time_command(label, megabytes, *arguments):
    start_time = time.monotonic()
    process = subprocess.Popen(
        [*PROGRAM, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    output = process.stdout.read().strip()
    usage = os.wait4(process.pid, 0)[2]
    seconds = time.monotonic() - start_time
    print(
        f"{label}: {megabytes:.0f} MB in {seconds:.1f} s, {megabytes / seconds:.1f} MB/s, "
        f"peak {usage.ru_maxrss / 1000:.0f} MB. {output}"
    )


def main(raw_directory, megabytes):
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        for divisor in (10, 1):
            size = write_weekly_file(
                next(raw_directory.glob("uspto-weekly-*")), directory / f"{divisor}.xml", megabytes / divisor
            )
            (directory / f"corpus-{divisor}").mkdir()
            time_command(
                "import", size, "import", directory / f"{divisor}.xml", "--collection", directory / f"corpus-{divisor}"
            )
        size = (directory / "10.xml").stat().st_size / 10**6
        with (directory / "10.xml").open("rb") as source, gzip.open(directory / "10.xml.gz", "wb", 6) as compressed:
            shutil.copyfileobj(source, compressed)
        (directory / "corpus-gz").mkdir()
        time_command(
            "import of a .gz", size, "import", directory / "10.xml.gz", "--collection", directory / "corpus-gz"
        )
        for jobs in (1, 2):
            time_command(
                f"extract --jobs {jobs}",
                size,
                "extract",
                directory / "10.xml",
                "--out",
                directory / f"{jobs}.csv",
                "--jobs",
                jobs,
            )
    for path in sorted(raw_directory.glob("*.xml")):
        matched_count, word_count = count_imported_words(path)
        print(
            f"{path.name}: {matched_count} of {word_count} words are imported in order"
            + (f", {matched_count / word_count:.2%}" if word_count else "")
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 1000)
