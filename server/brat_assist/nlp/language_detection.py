"""Language detection."""

_SAMPLE_LENGTH, _MIN_LENGTH = 5000, 150  # in characters


def is_english(text: str) -> bool:
    """Return whether `text` is English. Text that is too short to classify counts as English."""
    import py3langid

    # Upper-case text, as in old patents, misleads the classifier.
    language, _ = py3langid.classify(" ".join(text[:_SAMPLE_LENGTH].lower().split()))
    return language == "en" or len(text) < _MIN_LENGTH
