"""The one runner of checks: cases, data, references, comparison and results.

The planner imports `declared`, so that module, and this one, must not import NumPy.
"""
