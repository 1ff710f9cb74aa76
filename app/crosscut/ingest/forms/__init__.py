"""The forms that a table is saved in. A library parses each."""
