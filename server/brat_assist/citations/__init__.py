"""Suggests citations of scholarly works and of patents."""
