"""Earlier versions of edited `.ann` files, for undoing a mistake or a truncated save."""

from dataclasses import dataclass, replace

from brat_assist.collection.database import Database
from brat_assist.collection.database.versions import list_version_metadata, read_version_contents, record_version
from brat_assist.collection.documents import Document
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.provenance import compute_content_digest

MAX_RECENT_VERSIONS = 10
MAX_HOURLY_VERSIONS = 10  # before the recent versions, the last version of each hour is retained


@dataclass(frozen=True)
class AnnVersion:
    number: int
    timestamp: float
    text_digest: str  # of the text that it annotates
    ann: AnnFile


def save_version(database: Database, document: Document, ann: AnnFile) -> None:
    """Store `ann` as a new version unless it is empty or unchanged, and prune old versions."""
    name = document.name
    history = list_version_metadata(database, name)
    latest_number, _, latest_digest = history[0] if history else (0, 0, None)
    if ann.is_empty or latest_digest == document.content_digest:
        return
    if not history:
        # Store the published suggestions first, so that the first edit can be undone too.
        published = AnnFile.parse("".join(item.lines for item in database.list_publications(name)))
        digest = compute_content_digest(published)
        if not published.is_empty and digest != document.content_digest:
            save_version(database, replace(document, content_digest=digest), published)
            save_version(database, document, ann)
            return
    older = history[MAX_RECENT_VERSIONS - 1 :]
    last_by_hour = {timestamp // 3600: number for number, timestamp, _ in reversed(older)}
    retained = sorted(last_by_hour.values())[-MAX_HOURLY_VERSIONS:]
    pruned = [number for number, _, _ in older if number not in retained]
    record_version(database, document, latest_number + 1, str(ann), pruned)


def versions(database: Database, name: str) -> list[AnnVersion]:
    """Return the stored versions of the `.ann` file of the document `name`, oldest first."""
    rows = read_version_contents(database, name)
    return [
        AnnVersion(number, timestamp, text_digest, AnnFile.parse(content))
        for number, timestamp, text_digest, content in rows
    ]
