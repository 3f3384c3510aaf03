"""Times `import` on a large file of each format, made from renumbered copies of a sample.

    PYTHONPATH=server:tests python benchmarks/import_formats.py RAW_DIR [MEGABYTES [FORMAT...]]

The speed is given by wall-clock time and by CPU time.
"""

import csv
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import PROGRAM


def build_samples(raw_directory):
    """Return for each format its file header, the records to repeat, and the pattern that precedes an id."""

    def read_samples(pattern):
        return "".join(path.read_text(encoding="utf-8-sig") + "\n" for path in sorted(raw_directory.glob(pattern)))

    arxiv = [json.loads(line) for line in read_samples("arxiv-metadata.json").splitlines() if line]
    rows = [[record["id"], record["authors"], record["title"], record["abstract"]] for record in arxiv]
    table = io.StringIO()
    csv.writer(table).writerows([f"arXiv:{id}", *rest] for id, *rest in rows)
    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    bibtex_template = "@article{{arXiv:{},\n author={{{}}},\n title={{{}}},\n abstract={{{}}}\n}}\n\n"
    wos_template = "PT J\nUT arXiv:{}\nAU {}\nTI {}\nAB {}\nER\n\n"
    patdoc = read_samples("uspto-patdoc-*")
    return {
        "uspto-2005": ("", read_samples("uspto-weekly-*"), "<doc-number>"),
        "uspto-2002": ("", patdoc, "<B110><DNUM><PDAT>"),
        "uspto-2001-sgml": ("", patdoc.replace("/>", ">"), "<B110><DNUM><PDAT>"),
        "uspto-applications-2001": ("", read_samples("uspto-pap-*"), "<doc-number>"),
        "uspto-1976": ("", re.sub(r"(WKU  )\d{6}", r"\1", read_samples("uspto-aps-*")), "WKU  "),
        "epo-xml": ("", read_samples("epo-*-v*.xml"), 'doc-number="'),
        "epo-text": ("", read_samples("epo-text-*"), "(?m)^EP\t"),
        "jats": ("", read_samples("pmc-jats*"), '"pmc">'),
        "pubmed-xml": ("", read_samples("pubmed-*.xml"), "<PMID[^>]*>"),
        "pubmed-text": ("", read_samples("pubmed.nbib"), "PMID- "),
        "ris": ("", read_samples("embase.ris"), "DO  - "),
        "json-lines": ("", read_samples("arxiv-metadata.json"), '{"id": ?"'),
        "csv": ("id,authors,title,abstract\n", table.getvalue(), "arXiv:"),
        "web-of-science": ("", "".join(wos_template.format(*row) for row in rows), "arXiv:"),
        "bibtex": ("", "".join(bibtex_template.format(*row) for row in rows), "arXiv:"),
    }


def write_copies(path, sample, megabytes):
    header, records, id_prefix_pattern = sample
    pieces = re.sub(id_prefix_pattern, "\\g<0>\0", records).split("\0")
    with path.open("w", encoding="utf-8") as file:
        file.write(header)
        copy_number = 100_000
        while file.tell() < megabytes * 10**6:
            copy_number += 1
            file.write(str(copy_number).join(pieces))
    return path


def main(raw_directory, megabytes, format_names):
    for name, sample in build_samples(raw_directory).items():
        if format_names and name not in format_names:
            continue
        with tempfile.TemporaryDirectory() as directory:
            path = write_copies(Path(directory, name), sample, megabytes)
            command = [*PROGRAM, "import", path, "--collection", Path(directory, "corpus")]
            start_time = time.monotonic()
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
            output, usage = process.stdout.read().strip(), os.wait4(process.pid, 0)[2]
            size, seconds = path.stat().st_size / 10**6, time.monotonic() - start_time
            print(
                f"{name}: {size / seconds:.1f} MB/s, {size / (usage.ru_utime + usage.ru_stime):.1f} by CPU time, "
                f"peak {usage.ru_maxrss / 1000:.0f} MB. {output}",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 200, sys.argv[3:])
