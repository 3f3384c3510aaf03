"""Reads and edits the entries of brat's `.conf` files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from brat_assist.standoff.conf_files import ANNOTATION_CONF

VISUAL_CONF, TOOLS_CONF, SHORTCUTS_CONF = "visual.conf", "tools.conf", "kb_shortcuts.conf"
CONF_FILE_NAMES = (ANNOTATION_CONF, VISUAL_CONF, TOOLS_CONF, SHORTCUTS_CONF)

ANNOTATION_SECTIONS = ("entities", "relations", "events", "attributes")

_SECTION_HEADER_PATTERN = re.compile(r"\s*\[(.*)\]\s*")
_SECTION_ALIASES = {"spans": "entities"}


@dataclass(frozen=True)
class ConfEntry:
    section: str
    line: str

    @property
    def name(self) -> str:
        """The name that the line declares, without the `!` that marks a type that annotators cannot choose."""
        return re.split(r"[\s|]", self.line.strip().lstrip("!"), maxsplit=1)[0]


@dataclass(frozen=True)
class ConfFile:
    """The text of a `.conf` file. Changes keep every other line, and the file's line ends."""

    text: str = ""

    @property
    def entries(self) -> list[ConfEntry]:
        return [
            ConfEntry(section, line.rstrip())
            for section, line in self._iter_lines()
            if line.strip() and not line.lstrip().startswith("#") and not _parse_section_header(line)
        ]

    def find_entry(self, section: str, name: str) -> ConfEntry | None:
        return next((entry for entry in self.entries if (entry.section, entry.name) == (section, name)), None)

    def add_entry(self, entry: ConfEntry) -> ConfFile:
        """Add a line at the end of its section."""
        newline = "\r\n" if "\r\n" in self.text else "\n"
        lines = [(section, line if line.endswith("\n") else line + newline) for section, line in self._iter_lines()]
        insert_indexes = [
            index + 1 for index, (section, line) in enumerate(lines) if section == entry.section and line.strip()
        ]
        new_text = entry.line + newline
        if entry.section and not insert_indexes:
            new_text = f"{newline if lines else ''}[{entry.section}]{newline}{new_text}"
        lines.insert(insert_indexes[-1] if insert_indexes else len(lines), (entry.section, new_text))
        return ConfFile("".join(line for _, line in lines))

    def upsert_entry(self, entry: ConfEntry) -> ConfFile:
        """Replace the entry that has the section and name of `entry`, or add `entry` if there is none."""
        existing = self.find_entry(entry.section, entry.name)
        return self.replace_entry(existing, entry.line) if existing else self.add_entry(entry)

    def replace_entry(self, old: ConfEntry, new_line: str) -> ConfFile:
        """Replace `old` with `new_line`, at the same depth of the type hierarchy."""
        lines = (
            line.replace(old.line.lstrip(), new_line.lstrip()) if ConfEntry(section, line.rstrip()) == old else line
            for section, line in self._iter_lines()
        )
        return ConfFile("".join(lines))

    def ensure_section(self, section: str) -> ConfFile:
        """Add the heading of `section` if it is missing."""
        return self if section in dict(self._iter_lines()) else self.add_entry(ConfEntry(section, ""))

    def _iter_lines(self) -> Iterator[tuple[str, str]]:
        section = ""
        for line in self.text.splitlines(keepends=True):
            section = _parse_section_header(line) or section
            yield section, line


def _parse_section_header(line: str) -> str | None:
    match = _SECTION_HEADER_PATTERN.fullmatch(line)
    return _SECTION_ALIASES.get(match[1], match[1]) if match else None
