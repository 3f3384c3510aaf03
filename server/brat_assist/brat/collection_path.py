"""Finds a collection's path in the data directory of an external brat."""

import secrets
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from brat_assist.brat.client import BratClient, BratUnavailableError

_MAX_LISTED_DIRECTORIES = 200


def find_collection_path(
    client: BratClient, root: Path, probe_directory: Path, configured_path: str, sid: str | None
) -> str:
    """Return brat's path for the collection `root`, such as "/patents/".

    Each candidate, or only `configured_path` if given, is verified with a temporary file in `probe_directory`.
    """
    probe = probe_directory / f"probe-{secrets.token_hex(8)}.ann"
    probe.touch()
    paths = (
        [_normalize_collection_path(configured_path)] if configured_path else _iter_candidate_paths(client, root, sid)
    )
    try:
        for path in paths:
            fields = {"collection": f"{path}{probe_directory.relative_to(root)}/", "document": probe.stem}
            if client.fetch_json({"action": "getDocumentTimestamp", **fields}, sid).get("mtime", -1) != -1:
                return path
    finally:
        probe.unlink()
    raise BratUnavailableError(
        "This collection was not found in that brat's data directory. Open it in brat, and start brat-assist with "
        "the whole address as --brat, from http to the collection's name after the #."
    )


def _iter_candidate_paths(client: BratClient, root: Path, sid: str | None) -> Iterator[str]:
    for index in range(len(root.parts), 0, -1):
        yield _normalize_collection_path("/".join(root.parts[index:]))
    # A symbolic link with another name appears only in brat's listings, which are slow.
    pending_paths = deque(["/"])
    for _ in range(_MAX_LISTED_DIRECTORIES):
        if not pending_paths:
            return
        parent = pending_paths.popleft()
        listing = client.fetch_json({"action": "getCollectionInformation", "collection": parent}, sid)
        for kind, _, name, *_ in listing.get("items", []):
            if kind == "c" and name != "..":
                yield f"{parent}{name}/"
                pending_paths.append(f"{parent}{name}/")


def _normalize_collection_path(path: str) -> str:
    return f"/{path.strip('/')}/" if path.strip("/") else "/"
