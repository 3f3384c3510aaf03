"""Reads each document's state, and publishes the suggestions that it needs."""
