"""The Crosscut service: routes, ingest, store and command line."""
