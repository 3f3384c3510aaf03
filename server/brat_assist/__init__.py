"""A sidecar for brat that suggests citations and coreference chains.

The names here are those that most programs need. Each is imported on first use, to keep start-up quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from brat_assist.api import citations_in, evaluate, extract
    from brat_assist.collection.annotate import annotate
    from brat_assist.collection.folder import Collection
    from brat_assist.collection.importing import import_files
    from brat_assist.errors import AssistError
    from brat_assist.learning.retraining import retrain
    from brat_assist.pipeline.batch import suggest_all
    from brat_assist.reports.export import export

__all__ = [
    "AssistError",
    "Collection",
    "annotate",
    "citations_in",
    "evaluate",
    "export",
    "extract",
    "import_files",
    "retrain",
    "suggest_all",
]

_MODULE_BY_NAME = {
    "AssistError": "errors",
    "Collection": "collection.folder",
    "annotate": "collection.annotate",
    "citations_in": "api",
    "evaluate": "api",
    "export": "reports.export",
    "extract": "api",
    "import_files": "collection.importing",
    "retrain": "learning.retraining",
    "suggest_all": "pipeline.batch",
}


def __dir__() -> list[str]:
    return [*globals(), *__all__]


if not TYPE_CHECKING:  # a type checker would otherwise accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
