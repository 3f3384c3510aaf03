"""brat's standoff files, and BioNLP's `.a1` and `.a2`. The labels and the text are in separate files."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import BinaryIO

from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.labels.builder import LabelBuilder, RawSpan
from brat_assist.formats.records import ReadResult, SkippedInput, SourceRecord, parse_or_skip, read_within_limit
from brat_assist.settings import Settings
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.gold import has_assisted_ids, is_finished
from brat_assist.standoff.gold.manifest import find_manifest_entry, is_exported_as_suggestions
from brat_assist.standoff.layers import DONE
from brat_assist.standoff.lines import EventLine, SpanLine, get_line_id
from brat_assist.standoff.parsing import parse_annotations
from brat_assist.standoff.provenance import read_provenance
from brat_assist.standoff.type_names import TypeNames

ANNOTATION_SUFFIXES = ("ann", "a1", "a2", "rel")
_STANDOFF_SUFFIXES = ("txt", *ANNOTATION_SUFFIXES)
_BIONLP_NORMALIZATION = re.compile(r"(?m)^(N\d+)\t\S+ Annotation:(\S+) Referent:(\S+)")


@dataclass(frozen=True)
class StandoffFile(SkippedInput):
    """A text or a file of annotations, which yields nothing until it is paired with the other."""

    content: str = ""

    @property
    def is_text(self) -> bool:
        return self.location.lower().endswith(".txt")


def read_standoff_file(stream: BinaryIO, encoding: str, location: str) -> StandoffFile:
    """Read a file verbatim, since offsets count a byte order mark as one character and CRLF as two."""
    return StandoffFile(location, "", content=read_within_limit(stream).decode(encoding))


def count_standoff_labels(file: StandoffFile) -> SkippedInput:
    label_count = sum(not line.is_blank for line in AnnFile.parse(file.content).lines)
    return SkippedInput(file.location, "it is a file of annotations", is_benign=True, ignored_label_count=label_count)


def group_standoff_files(paths: Iterable[Path], upload_names: Mapping[Path, str]) -> list[list[Path]]:
    """Group `paths` by document, adding sibling standoff files. `upload_names` has uploads' original names."""
    groups = defaultdict[object, dict[Path, None]](dict)
    for path in paths:
        stem, _, suffix = upload_names.get(path, str(path)).rpartition(".")
        if suffix.lower() in _STANDOFF_SUFFIXES:
            siblings = (
                [] if path in upload_names else [path.with_suffix(f".{extension}") for extension in _STANDOFF_SUFFIXES]
            )
            groups[stem] |= dict.fromkeys([path, *filter(os.path.lexists, siblings)])
        else:
            groups[path][path] = None
    return list(map(list, groups.values()))


def pair_standoff_files(items: Iterable[ReadResult]) -> Iterator[ReadResult]:
    """Join each text among `items` with the annotation files of the same stem. Other items pass through."""
    files = defaultdict[str, list[StandoffFile]](list)
    for item in items:
        if isinstance(item, StandoffFile):
            files[item.location.rpartition(".")[0]].append(item)
        else:
            yield item
    for stem, group in files.items():
        yield parse_or_skip(group[0].location, _parse_file_group, stem, group)


def _parse_file_group(stem: str, files: list[StandoffFile]) -> SourceRecord:
    texts = [file.content for file in files if file.is_text]
    annotation_files = sorted((file for file in files if not file.is_text), key=lambda file: file.location)
    if not texts or not annotation_files:
        raise UnsupportedInputError(f"it has no {'file of annotations' if texts else '.txt file'} beside it")
    # As in brat, an .ann file overrides all others.
    ann_files = [file for file in annotation_files if file.location.lower().endswith(".ann")]
    content = "".join(file.content.rstrip("\r\n") + "\n" for file in ann_files or annotation_files)
    return _parse_document(stem, texts[0], AnnFile.parse(_BIONLP_NORMALIZATION.sub(r"\1\tReference \2 \3\t", content)))


def _parse_document(stem: str, text: str, ann: AnnFile) -> SourceRecord:
    builder = LabelBuilder(text)
    type_names = TypeNames() if _has_only_done_markers(ann) else TypeNames().with_override(DONE, "")
    parsed = parse_annotations(ann, type_names)
    id_counts = Counter(map(get_line_id, ann))
    if duplicate_id := next((id for id in id_counts if id and id_counts[id] > 1), None):
        raise UnsupportedInputError(f"it uses the id {duplicate_id} twice")
    for line in ann.lines:
        if not line.annotation and not line.is_blank:
            builder.skip_label(f"on line {line.number}", "is not brat standoff")
    for unsupported_line in parsed.unsupported_lines:
        builder.skip_label(unsupported_line, "refers to something that is missing")

    span_lines = [line for line in ann.find_all(SpanLine) if line.id in parsed.by_id]
    builder.add_spans(
        [RawSpan(parsed.by_id[line.id], line.type, line.fragments, _get_quote(line, text)) for line in span_lines]
    )
    builder.add_non_span_annotations(parsed.annotations)
    has_suggestions = read_provenance(ann) is not None or bool(parsed.confidences)
    is_unreviewed = has_suggestions and not is_finished(ann, Settings())
    manifest_entry = find_manifest_entry(Path(f"{stem}.txt"))
    return builder.build_record(
        PurePath(stem).name,
        is_unreviewed=is_unreviewed or is_exported_as_suggestions(stem),
        is_assisted=bool(parsed.details) or has_assisted_ids(ann),
        coverage=manifest_entry.layers | manifest_entry.custom_types if manifest_entry else frozenset(),
    )


def _has_only_done_markers(ann: AnnFile) -> bool:
    """Return whether each span of the type Done is a Done marker, and not one of the corpus's labels."""
    triggers = {event.trigger for event in ann.find_all(EventLine) if not event.arguments}
    return bool(read_provenance(ann)) or all(
        span.id in triggers for span in ann.find_all(SpanLine) if span.type == DONE
    )


def _get_quote(line: SpanLine, text: str) -> str:
    """Return the text that `line` quotes. brat allows it to be omitted, or followed by a remark."""
    span_text = " ".join(text[start:end] for start, end in line.fragments)
    return span_text if not line.text or line.text.startswith((f"{span_text}\t", f"{span_text} ")) else line.text
