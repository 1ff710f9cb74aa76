"""Measurements behind docs/benchmarks.md. Run each from the repository root with `python -m benchmarks.NAME`."""
