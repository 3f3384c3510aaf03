"""Rule-based coreference for patent claims, and the precision of its rules."""
