"""Listing and deleting what is stored."""
