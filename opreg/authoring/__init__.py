"""Helps to write registry files: from a starter, from another tool's files, or by tuning."""
