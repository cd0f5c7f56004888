"""The aliases that a build can be asked for."""

ALIASES = ("smoke", "build", "precision", "perf", "test", "coverage", "compile_commands", "design", "wheel")
# How many of the checks each alias runs.
DEPTH = {"smoke": 1, "precision": 2, "test": 2, "coverage": 2, "perf": 3}
