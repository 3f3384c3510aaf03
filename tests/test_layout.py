"""Rules of the layout that the import contracts cannot state."""

import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BENCHMARKS = {path.stem for path in (ROOT / "benchmarks").glob("*.py")}
BENCHMARKS_WITH_EXTRA_PACKAGES = {"coreference_export_encoder"}  # it imports onnx
SQL = re.compile(
    r"\b(SELECT|INSERT INTO|REPLACE INTO|DELETE FROM|WHERE)\b|(ledger|database)\.(execute\w*|select_documents)\("
)


@pytest.mark.parametrize("package", ["cli", "web", "reports", "adjudication", "review", "learning", "collection"])
def test_sql_occurs_only_in_the_database_package(package):
    directory = ROOT / "server" / "brat_assist" / package
    modules = [path for path in directory.rglob("*.py") if path.parent.name != "database"]
    assert modules
    assert [path.name for path in modules if SQL.search(path.read_text())] == []


@pytest.mark.parametrize("name", sorted(BENCHMARKS - BENCHMARKS_WITH_EXTRA_PACKAGES))
def test_a_benchmark_imports_without_changing_the_search_path(name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    original_path = list(sys.path)
    namespace = runpy.run_path(str(ROOT / "benchmarks" / f"{name}.py"))
    assert namespace["__doc__"]
    assert sys.path == original_path
