"""Readers and writers of file formats. They do not depend on collections."""
