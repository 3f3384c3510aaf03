"""The dashboard's pages, and their data as JSON."""
