"""Trains a citation model from scratch."""
