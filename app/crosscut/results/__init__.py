"""The routes that read a finished model."""
