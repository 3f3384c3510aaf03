"""Running rounds, which train the suggesters on finished documents, and scoring models."""
