"""Readers of labelled texts, as other annotation tools and the `export` command write them."""
