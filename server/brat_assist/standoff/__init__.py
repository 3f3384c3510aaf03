"""The document model, and reading and writing brat's `.ann` files."""
