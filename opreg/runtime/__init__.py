"""Load a built operator and call it. Operator wheels use this package, so it needs neither SCons nor YAML."""
