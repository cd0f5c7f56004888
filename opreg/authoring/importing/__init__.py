"""Reads other tools' operator definitions and case lists."""
