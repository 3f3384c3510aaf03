"""Scores of predicted spans and chains against gold."""
