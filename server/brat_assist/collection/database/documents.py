"""Queries for lists of documents."""

from brat_assist.collection.database import Database
from brat_assist.collection.documents import Document, DocumentState

_DIRECTORY_PREFIX = "rtrim(name, replace(name, '/', ''))"  # `name` up to and including its last slash


def list_present_documents(database: Database) -> list[Document]:
    return database.select_documents("gone = 0")


def list_deleted_documents(database: Database) -> list[Document]:
    return database.select_documents("gone = 1")


def find_documents_by_text(database: Database, text_digest: str) -> list[Document]:
    """Return the documents, present or deleted, whose text has `text_digest`."""
    return database.select_documents("text = ?", text_digest)


def find_unlisted_by_text(database: Database, text_digest: str) -> list[Document]:
    """Return the result of `find_documents_by_text` without the documents that have an imported part's name."""
    return database.select_documents("text = ? AND name NOT IN (SELECT name FROM parts)", text_digest)


def list_unopened_from_other_rounds(database: Database, round: int) -> list[str]:
    """Return the names of the unopened documents whose suggestions are not from `round`."""
    sql = """SELECT name FROM documents WHERE gone = 0 AND state = ? AND NOT blind AND round != ?
        AND NOT EXISTS (SELECT 1 FROM actions WHERE document = name)"""
    return [name for (name,) in database.execute(sql, DocumentState.SUGGESTED, round)]


def list_unedited_without_layer(database: Database, layer: str) -> list[str]:
    """Return the names of the unedited documents that have no problem and no suggestions for `layer`."""
    sql = """SELECT name FROM documents WHERE gone = 0 AND state IN (?, ?) AND NOT blind AND problem IS NULL
        AND NOT instr(offered, ?)"""
    return [name for (name,) in database.execute(sql, DocumentState.NEW, DocumentState.SUGGESTED, layer)]


def list_document_directories(database: Database) -> list[str]:
    """Return the name prefixes of the directories that contain or once contained documents."""
    return [prefix for (prefix,) in database.execute(f"SELECT DISTINCT {_DIRECTORY_PREFIX} FROM documents")]


def list_unfinished_directories(database: Database) -> list[str]:
    """Return the name prefixes of the directories that contain unfinished documents."""
    sql = f"SELECT DISTINCT {_DIRECTORY_PREFIX} FROM documents WHERE gone = 0 AND state != ?"
    return [prefix for (prefix,) in database.execute(sql, DocumentState.FINISHED)]


def has_logged_action(database: Database) -> bool:
    """Return whether any line of brat's log has been matched to a document."""
    return bool(database.execute("SELECT 1 FROM actions WHERE source = 'log' LIMIT 1"))
