"""Which work a citation refers to: short forms, their chains, and patent numbers."""
