"""Readers for articles, and for the exports of bibliographic databases."""
