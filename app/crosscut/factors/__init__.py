"""Uploaded factor returns."""
