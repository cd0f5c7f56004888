"""What `opreg doctor` finds out about a machine."""
