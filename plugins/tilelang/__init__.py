"""The TileLang backend."""
