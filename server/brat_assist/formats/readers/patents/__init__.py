"""Readers for the formats of patent offices."""
