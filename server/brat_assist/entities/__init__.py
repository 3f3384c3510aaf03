"""The suggester for custom span types."""
