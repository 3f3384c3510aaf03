"""Training and fine-tuning the coreference model."""
