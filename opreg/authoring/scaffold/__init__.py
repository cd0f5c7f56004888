"""Writes new projects and operators, and never over a file."""
