"""Converts a text to classified tokens: cues, windows to tag, word classes and gazetteers."""
