"""Bearer keys."""
