"""Registry files: strict YAML, the JSON Schema, and the index of a project."""
