"""A module for each kind of analysis. Its `analyse` gives the tables that the request's class names, in order."""
