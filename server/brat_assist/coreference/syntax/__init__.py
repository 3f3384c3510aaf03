"""Passages of parsed sentences, and the phrases that could be mentions."""
