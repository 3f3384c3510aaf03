"""URLs that preserve the filter, sort order and page of a page's tables across a form submission."""

from typing import Any

from flask import request, url_for


def build_url(endpoint: str, **arguments: Any) -> str:
    """Return the URL of `endpoint` with `arguments` and the current request's table arguments."""
    suffixes = (".filter", ".sort", ".page")
    table_arguments: dict[str, Any] = {key: value for key, value in request.args.items() if key.endswith(suffixes)}
    return url_for(endpoint, **table_arguments, **arguments)
