"""Models: their submission, the plan of their work, and the version that is served."""
