"""The exceptions whose messages are shown to users."""


class AssistError(Exception):
    """An error that the user can correct. The message names the cause, and is shown without a traceback."""


class UnsupportedInputError(AssistError):
    """A file or record that cannot be read. The message names the remedy."""
