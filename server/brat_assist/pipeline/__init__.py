"""Running the suggesters on texts. No package above this one calls a suggester directly."""
