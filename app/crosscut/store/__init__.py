"""The database: tables, connections and content-addressed blocks."""
