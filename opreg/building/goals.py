"""The aliases that a build can be asked for."""

ALIASES = ("smoke", "build", "precision", "perf", "test", "compile_commands", "design", "wheel")
DEPTH = {"smoke": 1, "precision": 2, "test": 2, "perf": 3}  # how many of the checks each alias runs
