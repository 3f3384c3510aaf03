"""Parsing a citation of a scholarly work into its fields, with a second CRF."""
