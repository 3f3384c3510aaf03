"""Whole-command speed of `extract`, and the throughput of its serial part.

    python benchmarks/citation_extract_speed.py XML_FILE... [--beside OTHER/run.py]

The files, plain or gzipped, are repeated up to 100 MB. Each copy has other years, since parses are cached.
"""

import gzip
import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import click

from brat_assist.cli.console import print_table
from brat_assist.formats.extraction import extract
from citation_speed import RUN, time_script


@click.command(help=__doc__)
@click.argument("files", type=click.Path(exists=True, dir_okay=False, path_type=Path), nargs=-1, required=True)
@click.option("--beside", type=click.Path(exists=True, path_type=Path), help="Another version's run.py.")
@click.option("--megabytes", default=100)
def main(files: Sequence[Path], beside: Path | None, megabytes: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        xml_path, out = Path(name, "week.xml"), Path(name, "table.csv")
        size = write_copies(xml_path, files, megabytes)
        rows = []
        for jobs in (1, 2):
            for program in filter(None, (beside, RUN)):
                wall, cpu = time_script(program, "extract", xml_path, "--out", out, "--jobs", jobs)
                rows.append([f"{'this' if program == RUN else 'other'}, --jobs {jobs}", size / wall, size / cpu])
        print_table(f"{size:.0f} MB of XML", ["Version", "MB/s", "MB per CPU second"], rows)
        started = time.process_time()
        list(extract(xml_path, out, jobs=2))
        click.echo(f"The coordinating process can feed {size / (time.process_time() - started):.0f} MB/s.")


def write_copies(path: Path, files: Sequence[Path], megabytes: int) -> float:
    xml = b"".join(
        gzip.decompress(source.read_bytes()) if source.suffix == ".gz" else source.read_bytes() for source in files
    )
    with path.open("wb") as file:
        for copy in range(max(megabytes * 10**6 // len(xml), 1)):
            file.write(re.sub(rb"\b(?:19[6-9]|200)\d\b", lambda year, shift=copy: b"%d" % (int(year[0]) - shift), xml))
    return path.stat().st_size / 1e6


if __name__ == "__main__":
    main()
