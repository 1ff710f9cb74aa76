"""Stored panels and their routes."""
