"""Commands that finish and reopen a document."""

from brat_assist.review.commands.arguments import CommandArguments
from brat_assist.review.edit import Edit
from brat_assist.review.snapshot import CommandError
from brat_assist.standoff.layers import DONE
from brat_assist.standoff.rendering import build_done_lines


def finish_document(edit: Edit, _: CommandArguments) -> str:
    snapshot = edit.snapshot
    if snapshot.is_finished:
        return "The document was finished already."
    if not snapshot.text.strip("\ufeff").strip():
        raise CommandError("The text is empty.")
    done_type = snapshot.settings.types.to_configured_name(DONE)
    edit.add_lines(build_done_lines(done_type, snapshot.text, edit.allocate_id_number()))
    return "Finished the document."


def reopen_document(edit: Edit, _: CommandArguments) -> str:
    if edit.snapshot.settings.finished:
        raise CommandError("This whole directory is set as finished, in assist.toml.")
    edit.remove_lines(edit.snapshot.done_marks)
    return "Reopened the document." if edit.snapshot.done_marks else "The document was not finished."
