"""Stored analyses: results that are too slow to compute on each read."""
