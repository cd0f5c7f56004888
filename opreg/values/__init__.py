"""The values of a call: its attrs, its shapes and its arrays."""
