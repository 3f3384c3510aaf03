"""A collection on disk: its settings, its database, and the publishing of suggestions to its documents."""
