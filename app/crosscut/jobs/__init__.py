"""Jobs and their units of work. The database holds the truth, and the broker only wakes workers."""
