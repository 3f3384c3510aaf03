"""The networks' input features for tokens, boundaries, links and spans."""
