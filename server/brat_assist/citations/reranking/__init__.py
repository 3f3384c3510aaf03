"""Reranks the CRF's candidate spans with small neural networks."""
