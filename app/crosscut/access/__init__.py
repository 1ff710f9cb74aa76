"""Keys, their roles, and the audit trail."""
