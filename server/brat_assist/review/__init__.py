"""The review panel's commands, with undo and redo."""
