"""Creating annotators' copies for double annotation, and reassigning one to another annotator."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from brat_assist.adjudication.pairs import read_pair
from brat_assist.brat.conf import CONF_FILE_NAMES
from brat_assist.collection.database.assignments import get_active_assignment
from brat_assist.collection.database.pairs import detach_deleted_copies
from brat_assist.collection.disk.permissions import create_shared_directory, create_shared_file
from brat_assist.collection.documents import Document, DocumentState, get_copy_annotator, get_original_name
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing.file_names import generate_numbered_names
from brat_assist.collection.reconcile.reconciler import Reconciler
from brat_assist.errors import AssistError
from brat_assist.file_status import is_file
from brat_assist.settings import DOUBLE_ANNOTATION_DIRECTORY, SETTINGS_FILE_NAME

# brat and the watcher skip names that start with hidden_.
ARCHIVE_DIRECTORY = f"{DOUBLE_ANNOTATION_DIRECTORY}/hidden_replaced"
_USER_NAME = re.compile(r"(?!hidden_)\w[\w.@-]{0,63}")


@dataclass(frozen=True)
class CopyAssignmentResult:
    copied_count: int
    target_count: int  # the requested fraction of the collection, in documents
    existing_count: int  # documents that both annotators already had copies of
    document_names: Sequence[str] = ()  # the originals that were copied

    def __str__(self) -> str:
        count = self.copied_count
        message = f"{count} document{'s were' if count != 1 else ' was'} copied for each annotator."
        if self.existing_count:
            message += f" The target is {self.target_count}, and they already had {self.existing_count}."
        if (missing_count := self.target_count - self.existing_count - count) > 0:
            message += f" That is {missing_count} too few: all other documents are assigned, edited or already copied."
        return message


def assign_copies(collection: Collection, fraction: float, users: Sequence[str]) -> CopyAssignmentResult:
    """Copy unassigned, unedited documents for the two `users`, until they have `fraction` of the collection."""
    if len(set(users)) != 2 or not all(map(_USER_NAME.fullmatch, users)):
        raise AssistError("Enter the user names of two different annotators.")
    if not 0 < fraction <= 1:
        raise AssistError(f"The fraction of the collection must be above 0% and at most 100%, not {100 * fraction:g}%.")
    with collection.acquire_lock("hand-out"):
        documents = Reconciler(collection).refresh_documents()
        users_by_digest = defaultdict(set)
        for copy in (document for document in documents if get_original_name(document.name)):
            users_by_digest[copy.text_digest].add(get_copy_annotator(copy.name))
        corpus = [document for document in documents if not get_original_name(document.name)]
        edited_digests = {document.text_digest for document in corpus if document.state.has_annotator_work}
        available = {
            document.text_digest: document.name
            for document in corpus
            if not (
                document.problem
                or document.text_digest in edited_digests
                or document.text_digest in users_by_digest
                or get_active_assignment(collection.ledger, document.name)
            )
            and not any(_is_name_taken(collection, _get_copy_name(user, document.name)) for user in users)
        }
        target_count = math.ceil(round(fraction * len(corpus), 6))
        existing_count = sum(annotators >= set(users) for annotators in users_by_digest.values())
        digests = sorted(available, key=lambda digest: digest[::-1])[: max(0, target_count - existing_count)]
        for digest in digests:
            for user in users:
                _create_copy(collection, available[digest], digest, user)
        Reconciler(collection).refresh_documents()
    return CopyAssignmentResult(len(digests), target_count, existing_count, [available[digest] for digest in digests])


def reassign_copy(collection: Collection, name: str, previous_user: str, new_user: str) -> None:
    """Give `new_user` an unannotated copy of the document `name`, in place of `previous_user`'s.

    `previous_user` is empty to add the second copy of an incomplete pair. The replaced copy moves to
    `ARCHIVE_DIRECTORY`, and the other copy is unchanged. Repeating a call has no effect.
    """
    if not _USER_NAME.fullmatch(new_user):
        raise AssistError("Enter the user name of the new annotator.")
    with collection.acquire_lock("hand-out"):
        Reconciler(collection).refresh_documents()
        pair = read_pair(collection, name)
        if pair is None:
            raise AssistError(f"{name} has no copies. If it was renamed, reload the page.")
        replaced_copy = dict(zip(pair.users, pair.copies, strict=True)).get(previous_user)
        is_complete = len(pair.copies) == 2
        if new_user in pair.users:
            if replaced_copy is None and (previous_user or is_complete):
                return
            raise AssistError(f"{new_user} already has a copy of {name}. Choose another annotator.")
        if is_complete and replaced_copy is None:
            raise AssistError(f"The copies of {name} now belong to {' and '.join(pair.users)}. Reload the page.")
        if pair.original is None or pair.original.state is DocumentState.FINISHED:
            raise AssistError(f"{name} cannot get a new copy, because the original is finished, missing or changed.")
        if replaced_copy and replaced_copy.state is DocumentState.FINISHED:
            raise AssistError(
                f"{previous_user}'s copy of {name} is finished, and can be adjudicated without them. "
                "To replace it anyway, remove its Done mark first."
            )
        copy_name = _get_copy_name(new_user, name)
        if _is_name_taken(collection, copy_name):
            raise AssistError(f"{copy_name} or its .ann file already exists. Move it away first.")
        collection.check_disk_space()
        # In this order a crash leaves an incomplete pair, which a second call completes.
        if replaced_copy:
            _archive_copy(collection, replaced_copy)
        _create_copy(collection, name, pair.original.text_digest, new_user)
        Reconciler(collection).refresh_documents([copy_name])


def _get_copy_name(user: str, original_name: str) -> str:
    return f"{DOUBLE_ANNOTATION_DIRECTORY}/{user}/{original_name}"


def _is_name_taken(collection: Collection, name: str) -> bool:
    return any(map(os.path.lexists, (collection.get_text_path(name), collection.get_ann_path(name))))


def _archive_copy(collection: Collection, copy: Document) -> None:
    """Move a copy's files, and its history in the database, to an unused name in `ARCHIVE_DIRECTORY`."""
    stem = ARCHIVE_DIRECTORY + copy.name.removeprefix(DOUBLE_ANNOTATION_DIRECTORY)[: -len(".txt")]
    candidates = (f"{numbered_stem}.txt" for numbered_stem in generate_numbered_names(stem))
    archive_name = next(name for name in candidates if not _is_name_taken(collection, name))
    create_shared_directory(collection.get_text_path(archive_name).parent)
    with collection.lock_document(copy.name):
        # The text moves first, since the watcher would write new suggestions for a text with no .ann file.
        for get_path in (collection.get_text_path, collection.get_ann_path):
            if os.path.lexists(get_path(copy.name)):
                get_path(copy.name).rename(get_path(archive_name))
        collection.ledger.record_move(copy.name, archive_name)


def _create_copy(collection: Collection, name: str, text_digest: str, user: str) -> None:
    """Copy a text into `user`'s directory, with the settings and `.conf` files of its parent directories."""
    detach_deleted_copies(collection.ledger, text_digest)
    configuration_paths = [
        directory / file_name
        for directory in Path(name).parents[:-1]
        for file_name in (SETTINGS_FILE_NAME, *CONF_FILE_NAMES)
    ]
    for relative_path in (*configuration_paths, Path(name)):
        source = collection.root / relative_path
        target = collection.root / DOUBLE_ANNOTATION_DIRECTORY / user / relative_path
        if is_file(source) and not os.path.lexists(target):
            create_shared_file(target, source.read_bytes(), create_shared_directory(target.parent))
