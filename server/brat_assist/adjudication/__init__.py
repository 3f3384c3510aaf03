"""Double annotation: creating and pairing two annotators' copies, and adjudicating them into gold."""
