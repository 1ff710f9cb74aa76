"""From an uploaded file to checked, aligned months."""
