"""Fine-tunes a citation model on a team's finished documents."""
