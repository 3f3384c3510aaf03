"""File system access: mounts, permissions, change detection, and small JSON files."""
