"""The suggester for coreference chains."""
